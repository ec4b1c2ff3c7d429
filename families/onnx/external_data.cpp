#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>

#include "families/onnx/proto.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> find_entry(const onnx::TensorProto& tensor, std::string_view key) {
  for (const onnx::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == key) return entry.value();
  }
  return std::nullopt;
}

std::optional<uint64_t> find_number(const onnx::TensorProto& tensor, std::string_view key) {
  const std::optional<std::string> text = find_entry(tensor, key);
  if (!text) return std::nullopt;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text->data(), text->data() + text->size(), number);
  if (error != std::errc() || end != text->data() + text->size()) {
    throw InputError("the external data of tensor '{}' has the {} '{}'", tensor.name(), key, *text);
  }
  return number;
}

class ExternalData {
 public:
  explicit ExternalData(const std::string& folder) : folder_(folder) {}

  bool any() const { return any_; }

  void load(onnx::GraphProto& graph) {
    for (onnx::TensorProto& tensor : *graph.mutable_initializer()) load(tensor);
    for (onnx::SparseTensorProto& sparse : *graph.mutable_sparse_initializer()) {
      load(*sparse.mutable_values());
      load(*sparse.mutable_indices());
    }
    for (onnx::NodeProto& node : *graph.mutable_node()) load(node);
  }

  void load(onnx::NodeProto& node) {
    for (onnx::AttributeProto& attr : *node.mutable_attribute()) {
      if (attr.has_t()) load(*attr.mutable_t());
      for (onnx::TensorProto& tensor : *attr.mutable_tensors()) load(tensor);
    }
    for_each_subgraph(node, [&](onnx::GraphProto& graph) { load(graph); });
  }

 private:
  /// Links are followed first, since one may lead out of the folder.
  fs::path locate(const onnx::TensorProto& tensor) const {
    const std::string location = find_entry(tensor, "location").value_or("");
    if (folder_.empty()) {
      throw InputError("tensor '{}' has its data in '{}', but the model has no folder", tensor.name(), location);
    }
    std::error_code error;
    const fs::path root = fs::canonical(folder_, error);
    const fs::path path = fs::weakly_canonical(root / location, error);
    if (!error && std::ranges::mismatch(root, path).in1 != root.end()) {
      throw InputError("the data of tensor '{}' is in '{}', outside the model's folder", tensor.name(), location);
    }
    if (error || !fs::is_regular_file(path, error)) {
      throw InputError("the data of tensor '{}' is in '{}', which is missing from {}", tensor.name(), location,
                       folder_);
    }
    return path;
  }

  void load(onnx::TensorProto& tensor) {
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
    const fs::path path = locate(tensor);
    const uint64_t size = fs::file_size(path);
    const uint64_t offset = find_number(tensor, "offset").value_or(0);
    const uint64_t length = find_number(tensor, "length").value_or(size - std::min(size, offset));
    if (offset > size || length > size - offset) {
      throw InputError("{} is cut short: it lacks the data of tensor '{}'", path.string(), tensor.name());
    }
    std::string& bytes = *tensor.mutable_raw_data();
    bytes.resize(length);
    std::ifstream file(path, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(offset));
    if (!file.read(bytes.data(), static_cast<std::streamsize>(length)))
      throw InputError("cannot read {}", path.string());
    tensor.clear_external_data();
    tensor.clear_data_location();
    any_ = true;
  }

  const std::string& folder_;
  bool any_ = false;
};

}  // namespace

bool load_external_data(onnx::ModelProto& model, const std::string& folder) {
  ExternalData data(folder);
  data.load(*model.mutable_graph());
  for (onnx::FunctionProto& function : *model.mutable_functions()) {
    for (onnx::NodeProto& node : *function.mutable_node()) data.load(node);
  }
  return data.any();
}

}  // namespace irvet

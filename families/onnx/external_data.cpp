#include <algorithm>
#include <charconv>
#include <filesystem>

#include "families/onnx/model_file.h"
#include "verifier/support/mapped_file.h"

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

bool is_inside(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// Hugging Face's cache has a model's files in `X/snapshots/REVISION/`, as links to `X/blobs/`.
bool is_cached_blob(const fs::path& path, const fs::path& folder) {
  const fs::path blobs = path.parent_path();
  return blobs.filename() == "blobs" && is_inside(folder, blobs.parent_path() / "snapshots");
}

class ExternalData {
 public:
  ExternalData(ModelFile& file, const FileFinder& find) : file_(file), find_(find) {}

  /// The tensor no longer refers to them.
  Bytes take_elements(onnx::TensorProto& tensor) {
    const std::string location = find_entry(tensor, "location").value_or("");
    if (!file_.files.contains(location)) file_.files.emplace(location, find_(location, tensor.name()));
    const Bytes& bytes = file_.files.at(location);
    const uint64_t size = bytes.size();
    const uint64_t offset = find_number(tensor, "offset").value_or(0);
    const uint64_t length = find_number(tensor, "length").value_or(size - std::min(size, offset));
    if (offset > size || length > size - offset)
      throw InputError("{} is cut short: it lacks the data of tensor '{}'", location, tensor.name());
    tensor.clear_external_data();
    tensor.clear_data_location();
    tensor.set_raw_data("");
    return bytes.part(offset, length);
  }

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
  void load(onnx::TensorProto& tensor) {
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL) tensor.set_raw_data(take_elements(tensor).copy());
  }

  ModelFile& file_;
  const FileFinder& find_;
};

}  // namespace

FileFinder files_in(const std::string& folder) {
  return [folder](const std::string& location, const std::string& tensor) {
    if (folder.empty())
      throw InputError("tensor '{}' has its data in '{}', but the model has no folder", tensor, location);
    // Links are followed first, since one may lead out of the folder.
    std::error_code error;
    const fs::path root = fs::canonical(folder, error);
    const fs::path named = (root / location).lexically_normal();
    const fs::path path = fs::weakly_canonical(root / location, error);
    if (!error && !is_inside(path, root) && !(is_inside(named, root) && is_cached_blob(path, root)))
      throw InputError("the data of tensor '{}' is in '{}', outside the model's folder", tensor, location);
    if (error || !fs::is_regular_file(path, error))
      throw InputError("the data of tensor '{}' is in '{}', which is missing from {}", tensor, location, folder);
    return map_file(path);
  };
}

FileFinder files_of(const Source& source) {
  return [&source](const std::string& location, const std::string& tensor) {
    const auto found = source.files.find(location);
    return found != source.files.end() ? found->second : files_in("")(location, tensor);
  };
}

void load_external_data(ModelFile& file, const FileFinder& find) {
  ExternalData data(file, find);
  onnx::GraphProto& graph = *file.model.mutable_graph();
  for (int i = 0; i < graph.initializer_size(); ++i) {
    onnx::TensorProto& tensor = *graph.mutable_initializer(i);
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL && dtype_from_onnx(tensor.data_type()))
      file.weights[i] = data.take_elements(tensor);
  }
  data.load(graph);
  for (onnx::FunctionProto& function : *file.model.mutable_functions()) {
    for (onnx::NodeProto& node : *function.mutable_node()) data.load(node);
  }
}

}  // namespace irvet

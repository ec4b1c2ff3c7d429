#include "families/onnx/model_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <set>
#include <utility>

#include "verifier/support/limits.h"
#include "verifier/support/mapped_file.h"

namespace irvet {
namespace {

using google::protobuf::io::CodedInputStream;
using Wire = google::protobuf::internal::WireFormatLite;

/// A shorter field is left to protobuf, which copies it.
constexpr size_t kLongField = 4096;

CodedInputStream wire_stream(std::string_view bytes) {
  return CodedInputStream(reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
}

bool merge_fields(google::protobuf::MessageLite& message, std::string_view bytes) {
  CodedInputStream stream = wire_stream(bytes);
  return message.MergeFromCodedStream(&stream) && stream.ConsumedEntireMessage();
}

/// Merges the bytes into the message, but hands the long fields of these numbers to `take`. Says whether all is valid.
bool merge_around(google::protobuf::MessageLite& message, const Bytes& bytes, std::initializer_list<int> numbers,
                  const std::function<bool(int number, const Bytes&)>& take) {
  CodedInputStream stream = wire_stream(bytes);
  size_t merged = 0;
  for (size_t start = 0; bytes.size() - start >= kLongField; start = stream.CurrentPosition()) {
    const uint32_t tag = stream.ReadTag();
    const int number = Wire::GetTagFieldNumber(tag);
    if (Wire::GetTagWireType(tag) != Wire::WIRETYPE_LENGTH_DELIMITED || std::ranges::count(numbers, number) == 0) {
      if (!Wire::SkipField(&stream, tag)) return false;
      continue;
    }
    int length = 0;
    if (!stream.ReadVarintSizeAsInt(&length) || !stream.Skip(length)) return false;
    if (static_cast<size_t>(length) < kLongField) continue;
    const size_t end = stream.CurrentPosition();
    if (!merge_fields(message, bytes.view().substr(merged, start - merged))) return false;
    if (!take(number, bytes.part(end - length, length))) return false;
    merged = end;
  }
  return merge_fields(message, bytes.view().substr(merged));
}

bool add_initializer(ModelFile& file, const Bytes& bytes) {
  using onnx::TensorProto;
  TensorProto& tensor = *file.model.mutable_graph()->add_initializer();
  std::vector<std::pair<int, Bytes>> taken;
  const auto take = [&](int number, const Bytes& elements) {
    taken.emplace_back(number, elements);
    return true;
  };
  // Packed floats are laid out as raw data is.
  if (!merge_around(tensor, bytes, {TensorProto::kRawDataFieldNumber, TensorProto::kFloatDataFieldNumber}, take))
    return false;
  if (taken.empty()) return true;
  const bool is_raw = taken.front().first == TensorProto::kRawDataFieldNumber;
  const bool is_all = taken.size() == 1 && !tensor.has_raw_data() && tensor.float_data().empty() &&
                      tensor.data_location() != TensorProto::EXTERNAL;
  if (!is_all || (is_raw ? !dtype_from_onnx(tensor.data_type()) : tensor.data_type() != TensorProto::FLOAT))
    return tensor.ParseFromArray(bytes.view().data(), static_cast<int>(bytes.size()));
  if (is_raw) tensor.set_raw_data("");
  file.weights[file.model.graph().initializer_size() - 1] = taken.front().second;
  return true;
}

std::string serialized(ModelFile file) {
  // An allowance for each weight's tag and lengths.
  constexpr size_t kFraming = 16;
  size_t size = file.model.ByteSizeLong();
  for (const auto& [position, elements] : file.weights) size += elements.size() + kFraming;
  if (size > kMaxFileBytes) throw PastLimit("with its external data the model is over the limit of 2 GB for one file");
  for (const auto& [position, elements] : file.weights) {
    file.model.mutable_graph()->mutable_initializer(position)->set_raw_data(elements.copy());
    drop_pages(elements);
  }
  return file.model.SerializeAsString();
}

}  // namespace

ModelFile read_model_file(const Bytes& bytes, const FileFinder& find) {
  if (bytes.empty()) throw InputError("not an ONNX model: it is empty");
  if (bytes.size() > kMaxFileBytes)
    throw InputError("over the limit of 2 GB for one ONNX file; a larger model keeps its weights as external data");
  ModelFile file;
  const auto take_graph = [&](int /*number*/, const Bytes& graph) {
    return merge_around(*file.model.mutable_graph(), graph, {onnx::GraphProto::kInitializerFieldNumber},
                        [&](int /*number*/, const Bytes& tensor) { return add_initializer(file, tensor); });
  };
  if (!merge_around(file.model, bytes, {onnx::ModelProto::kGraphFieldNumber}, take_graph))
    throw InputError("not an ONNX model, or one that is cut short");
  if (!file.model.has_graph()) throw InputError("not an ONNX model: it has no graph");
  drop_pages(bytes);
  load_external_data(file, find);
  return file;
}

std::string as_one_file(const Source& source) {
  return source.files.empty() ? source.bytes.copy() : serialized(read_model_file(source.bytes, files_of(source)));
}

std::string without_weights(const Source& source) {
  constexpr size_t kLeastWeight = size_t{64} << 10;
  ModelFile file = read_model_file(source.bytes, files_of(source));
  onnx::GraphProto& graph = *file.model.mutable_graph();
  std::set<std::string> inputs;
  for (const onnx::ValueInfoProto& input : graph.input()) inputs.insert(input.name());
  google::protobuf::RepeatedPtrField<onnx::TensorProto> initializers;
  initializers.Swap(graph.mutable_initializer());
  const std::map<int, Bytes> weights = std::exchange(file.weights, {});
  for (int i = 0; i < initializers.size(); ++i) {
    onnx::TensorProto& tensor = initializers[i];
    const auto weight = weights.find(i);
    if (weight == weights.end() || weight->second.size() < kLeastWeight) {
      if (weight != weights.end()) file.weights[graph.initializer_size()] = weight->second;
      *graph.add_initializer() = std::move(tensor);
    } else if (inputs.insert(tensor.name()).second) {
      onnx::ValueInfoProto& input = *graph.add_input();
      input.set_name(tensor.name());
      write_type(read_type(tensor.data_type(), tensor.dims()), *input.mutable_type());
    }
  }
  return serialized(std::move(file));
}

}  // namespace irvet

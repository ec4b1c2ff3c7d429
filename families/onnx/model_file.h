#pragma once

#include <functional>
#include <map>
#include <string>

#include "families/onnx/proto.h"

// A model's messages, with its weights left where they lie. For this folder's sources only.
namespace irvet {

/// The file that a tensor's external data names. Throws InputError, with the tensor's name, if there is none.
using FileFinder = std::function<Bytes(const std::string& location, const std::string& tensor)>;

/// Finds files inside the folder only, or where the links of Hugging Face's cache lead.
FileFinder files_in(const std::string& folder);
FileFinder files_of(const Source& source);

struct ModelFile {
  onnx::ModelProto model;
  /// The elements of the main graph's large initializers, by position. Their messages have none.
  std::map<int, Bytes> weights;
  /// Those that external data names.
  std::map<std::string, Bytes> files;
};

/// Throws InputError if the bytes are not a model, or its external data cannot be read.
ModelFile read_model_file(const Bytes& bytes, const FileFinder& find);

/// Finds the elements of every tensor that has external data. An initializer's become weights, where irvet has the
/// dtype, and the rest are read into their messages.
void load_external_data(ModelFile& file, const FileFinder& find);

/// The model as one file. Throws PastLimit if that would be over 2 GB.
std::string as_one_file(const Source& source);

/// The model with an input in place of each large initializer. Throws PastLimit if the rest is over 2 GB.
std::string without_weights(const Source& source);

}  // namespace irvet

#pragma once

#include <string>
#include <string_view>

#include "families/onnx/onnx.h"

namespace irvet {

/// A serialized model from the text format of a GraphProto's fields. `rest` has more of the ModelProto's.
std::string model_bytes(int opset, std::string_view graph, std::string_view rest = {});

/// A field such as `input` or `value_info` for an f32 tensor. A dim that is not a number is named.
std::string value(std::string_view field, std::string_view name, const Strings& dims, int dtype = 1);

/// A `node` field. Names are separated by commas, and `more` has its other fields.
std::string node(std::string_view op, std::string_view inputs, std::string_view outputs, std::string_view more = {});

std::string int_attr(std::string_view name, int64_t number);
std::string ints_attr(std::string_view name, const Sizes& numbers);
std::string graph_attr(std::string_view name, std::string_view graph);

/// In protobuf's text format, on one line.
std::string model_text(const std::string& bytes);

/// The label of the first fault that the importer or the checkers find, or empty.
std::string fault_of(const std::string& bytes);

/// The typed program of a valid model.
Module lifted(const std::string& bytes);

}  // namespace irvet

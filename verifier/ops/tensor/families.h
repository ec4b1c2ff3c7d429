#pragma once

#include <vector>

#include "verifier/ops/op.h"

// The records of the tensor operators. Each family has a file of its name.
namespace irvet::ops {

std::vector<Op> bitwise_ops();
std::vector<Op> convolution_ops();
std::vector<Op> einsum_ops();
std::vector<Op> elementwise_ops();
std::vector<Op> indexing_ops();
std::vector<Op> layout_ops();
std::vector<Op> matrix_ops();
std::vector<Op> normalization_ops();
std::vector<Op> pooling_ops();
std::vector<Op> quantization_ops();
std::vector<Op> reduction_ops();
std::vector<Op> resize_ops();
std::vector<Op> selection_ops();
std::vector<Op> shape_ops();
std::vector<Op> slicing_ops();
std::vector<Op> transcendental_ops();

}  // namespace irvet::ops

#include <algorithm>
#include <cmath>

#include "passes/builtin/common.h"
#include "passes/builtin/rules.h"

namespace irvet {
namespace {

bool is_zero(int64_t value) { return value == 0; }

/// What a Pad adds to each spatial axis, in the layout of the attribute `pads`. Nothing if it crops, pads another axis
/// or is not known.
std::optional<Sizes> spatial_pads(const Rewriter& rewriter, const Binding& pad) {
  const Type input = rewriter.type(pad.operand(0));
  const Tensor* amounts = rewriter.constant_value(pad.operand(1));
  const Tensor* axes = rewriter.constant_value(pad.operand(3));
  if (!input.has_rank() || amounts == nullptr || (pad.operand(3) && axes == nullptr)) return std::nullopt;
  const int64_t spatial_rank = input.rank() - 2;
  const int64_t count = amounts->size() / 2;
  Sizes pads(2 * spatial_rank);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t axis = axes != nullptr ? (axes->as_int(i) + input.rank()) % input.rank() : i;
    const int64_t begin = amounts->as_int(i);
    const int64_t end = amounts->as_int(count + i);
    if (begin == 0 && end == 0) continue;
    if (begin < 0 || end < 0 || axis < 2) return std::nullopt;
    pads[axis - 2] = begin;
    pads[spatial_rank + axis - 2] = end;
  }
  return pads;
}

/// Whether the Pad fills with what the operator itself pads with.
bool fills_alike(const Rewriter& rewriter, const Binding& pad, const Binding& reader) {
  const Tensor* given = rewriter.constant_value(pad.operand(2));
  if (pad.attr<std::string>("mode") != "constant" || (pad.operand(2) && (given == nullptr || given->size() != 1))) {
    return false;
  }
  const double fill = given != nullptr ? given->as_double(0) : 0;
  if (!reader.is("MaxPool")) return fill == 0;
  const DType dtype = rewriter.type(pad.result()).dtype();
  return fill == (is_float(dtype) ? -INFINITY : lowest_value(dtype));
}

/// Runtimes refuse or disagree on a pool that has a window of padding alone, or a last window that is cut short.
bool pool_can_take(const Binding& pool, const Type& input, const Sizes& pads) {
  const auto& kernel = pool.attr<Sizes>("kernel_shape");
  const Sizes dilations = pool.attr_or<Sizes>("dilations", Sizes(kernel.size(), 1));
  if (pool.results.size() != 1 || pool.attr<int64_t>("ceil_mode") != 0) return false;
  for (size_t i = 0; i < pads.size(); ++i) {
    const size_t axis = i % kernel.size();
    const bool has_elements = (input.dim(static_cast<int64_t>(axis) + 2) > 0).is_true();
    if (pads[i] > 0 && (pads[i] >= kernel[axis] || dilations[axis] != 1 || !has_elements)) return false;
  }
  return true;
}

}  // namespace

std::optional<Vars> fuse_pad(Rewriter& rewriter, const Binding& reader) {
  if (!reader.is("Conv") && !reader.is("AveragePool") && !reader.is("MaxPool")) return std::nullopt;
  const Binding* pad = rewriter.definition(reader.operand(0), "Pad");
  if (pad == nullptr || !rewriter.type(pad->result()).is_tensor() || !fills_alike(rewriter, *pad, reader))
    return std::nullopt;
  const auto& auto_pad = reader.attr<std::string>("auto_pad");
  std::optional<Sizes> pads = spatial_pads(rewriter, *pad);
  if (!pads || (auto_pad != "NOTSET" && auto_pad != "VALID")) return std::nullopt;

  const Sizes own_pads = auto_pad == "NOTSET" ? reader.attr_or<Sizes>("pads", {}) : Sizes();
  for (size_t i = 0; i < own_pads.size(); ++i) (*pads)[i] += own_pads[i];
  if (!reader.is("Conv") && !pool_can_take(reader, rewriter.type(pad->operand(0)), *pads)) return std::nullopt;

  Binding fused{reader.op, reader.operands, reader.attrs};
  if (reader.is("AveragePool")) {
    // The Pad's zeros count in the average, so the pool's own must too.
    if (reader.attr<int64_t>("count_include_pad") == 0 && !std::ranges::all_of(own_pads, is_zero)) return std::nullopt;
    fused.attrs.set("count_include_pad", int64_t{1});
  }
  fused.operands.front() = pad->operand(0);
  fused.attrs.erase("auto_pad");
  fused.attrs.set("pads", std::move(*pads));
  return rewriter.emit(std::move(fused));
}

PassPtr fuse_pad_pass() {
  return module_pass({.name = "fuse-pad",
                      .summary = "Fuse a Pad into the convolution or pool that reads it",
                      .contract = {.preserves = named_conditions()},
                      .opt_level = 2},
                     [](const Module& module, PassContext&) { return rewrite_and_sweep(module, fuse_pad); });
}

}  // namespace irvet

#include "verifier/ops/tensor/window.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "verifier/ops/tensor/family.h"

namespace irvet::ops {
namespace {

/// Bounding the attributes keeps the kernels' index arithmetic from overflowing.
constexpr int64_t kLargestAttr = std::numeric_limits<int32_t>::max();

Dim window_count(Checks& c, const WindowAxis& axis, bool ceil_mode) {
  const Dim room = axis.input + axis.pad_begin + axis.pad_end - axis.extent();
  require_no_overflow(c, room, {axis.input, axis.kernel});
  c.require("window.fits", ceil_mode ? room > -axis.stride : room >= 0,
            "a window of {} does not fit a dim of {} and its pads", axis.extent(), axis.input);
  if (!ceil_mode) return floor_div(room, axis.stride) + 1;
  const Dim last = ceil_div(room, axis.stride);
  return if_then_else(last * axis.stride >= axis.input + axis.pad_begin, last, last + 1);
}

WindowAxis draw_axis(Random& random, int64_t size, WindowUse use, std::string_view auto_pad, bool is_plain) {
  const bool is_same = auto_pad.starts_with("SAME");
  const bool must_fit = use != WindowUse::Transposed && !is_same;
  int64_t kernel = random.pick({1, 2, 2, 3, 3});
  const int64_t most_pad = auto_pad != "NOTSET" || is_plain ? 0 : (use == WindowUse::Conv ? 2 : kernel - 1);
  const int64_t pad_begin = random.between(0, most_pad);
  const int64_t pad_end = random.chance(0.6) ? pad_begin : random.between(0, most_pad);
  // Runtimes refuse dilations with derived pads.
  int64_t dilation = is_plain || is_same || random.chance(0.75) ? 1 : 2;
  const int64_t padded = size + pad_begin + pad_end;
  if (must_fit && (kernel - 1) * dilation >= padded) dilation = 1;
  if (must_fit) kernel = std::clamp<int64_t>(padded, 1, kernel);
  int64_t stride = random.pick({1, 1, 1, 2, 2, 3});
  // The text would have negative pads here, on which runtimes differ.
  if (is_same) stride = std::min(stride, kernel);
  return {size, kernel, stride, dilation, pad_begin, pad_end};
}

}  // namespace

std::vector<AttrSpec> window_attrs(std::vector<AttrSpec> own) {
  own.push_back(string_attr("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}));
  for (const char* name : {"dilations", "pads", "strides"}) own.push_back(optional_attr(name, AttrKind::Ints));
  return own;
}

bool pads_to_same(const Binding& binding) { return binding.attr<std::string>("auto_pad").starts_with("SAME"); }

void check_window_list(Checks& c, const char* name, size_t length, int64_t lowest) {
  if (c.binding().find_attr(name) == nullptr) return;
  const Sizes& list = c.attr<Sizes>(name);
  c.require("window.length", list.size() == length, "{} has {} elements, but must have {}", name, list.size(), length);
  for (const int64_t value : list) {
    c.require("window.value", value >= lowest && value <= kLargestAttr, "{} holds {}, which is not in [{}, {}]", name,
              value, lowest, kLargestAttr);
  }
}

void check_window(Checks& c, const Shape& kernel) {
  check_window_list(c, "kernel_shape", kernel.size(), 1);
  check_window_list(c, "strides", kernel.size(), 1);
  check_window_list(c, "dilations", kernel.size(), 1);
  check_window_list(c, "pads", 2 * kernel.size(), 0);
  c.require("window.auto-pad", c.binding().find_attr("pads") == nullptr || c.attr<std::string>("auto_pad") == "NOTSET",
            "pads and auto_pad are both given");
  for (const Dim& dim : kernel) c.require("window.empty", dim >= 1, "the kernel has a dim of {}", dim);
}

Window stated_window(const Binding& binding, const Shape& input, const Shape& kernel) {
  const auto element = [&](const char* name, size_t index, int64_t fallback) {
    const Attr* list = binding.find_attr(name);
    return list != nullptr ? std::get<Sizes>(*list)[index] : fallback;
  };
  Window window;
  for (size_t i = 0; i < kernel.size(); ++i) {
    window.push_back({input[2 + i], kernel[i], element("strides", i, 1), element("dilations", i, 1),
                      element("pads", i, 0), element("pads", kernel.size() + i, 0)});
  }
  return window;
}

Window padded_window(const Binding& binding, const Shape& input, const Shape& kernel) {
  Window window = stated_window(binding, input, kernel);
  if (!pads_to_same(binding)) return window;
  for (WindowAxis& axis : window) {
    const Dim total = max((ceil_div(axis.input, axis.stride) - 1) * axis.stride + axis.extent() - axis.input, 0);
    axis.pad_begin = binding.attr<std::string>("auto_pad") == "SAME_UPPER" ? floor_div(total, 2) : ceil_div(total, 2);
    axis.pad_end = total - axis.pad_begin;
  }
  return window;
}

Shape window_counts(Checks& c, const Shape& input, const Shape& kernel, bool ceil_mode) {
  check_window(c, kernel);
  Shape counts;
  for (const WindowAxis& axis : stated_window(c.binding(), input, kernel)) {
    counts.push_back(pads_to_same(c.binding()) ? ceil_div(axis.input, axis.stride) : window_count(c, axis, ceil_mode));
  }
  return counts;
}

Window propose_window(Proposal& p, WindowUse use, bool may_auto_pad) {
  Random& random = p.random();
  const std::string auto_pad =
      may_auto_pad && random.chance(0.25) ? random.pick({"SAME_UPPER", "SAME_LOWER", "VALID"}) : "NOTSET";
  const bool is_plain = random.chance(0.3);
  Window window;
  Sizes strides;
  Sizes dilations;
  Sizes pads;
  for (const Dim& dim : dims_from(p.subject().shape(), 2)) {
    const WindowAxis& axis = window.emplace_back(draw_axis(random, p.size(dim), use, auto_pad, is_plain));
    pads.insert(pads.begin() + std::ssize(strides), axis.pad_begin.value());
    pads.push_back(axis.pad_end.value());
    strides.push_back(axis.stride);
    dilations.push_back(axis.dilation);
  }
  if (auto_pad == "NOTSET") {
    p.leave("auto_pad");
    set_unless_all(p, "pads", pads, 0);
  } else {
    p.set("auto_pad", auto_pad);
  }
  set_unless_all(p, "strides", strides, 1);
  set_unless_all(p, "dilations", dilations, 1);
  return window;
}

Sizes kernel_sizes(const Window& window) {
  Sizes sizes;
  for (const WindowAxis& axis : window) sizes.push_back(axis.kernel.value());
  return sizes;
}

}  // namespace irvet::ops

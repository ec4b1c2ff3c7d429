#pragma once

#include <string>
#include <vector>

#include "verifier/ops/checks.h"
#include "verifier/ops/op.h"
#include "verifier/ops/proposal.h"

// The sliding window that convolutions and pools share.
namespace irvet::ops {

/// The window on one spatial axis.
struct WindowAxis {
  Dim input;
  Dim kernel;
  int64_t stride = 1;
  int64_t dilation = 1;
  Dim pad_begin;
  Dim pad_end;

  /// From the first tap to the last.
  Dim extent() const { return (kernel - 1) * dilation + 1; }
};
using Window = std::vector<WindowAxis>;

/// `auto_pad`, `dilations`, `pads` and `strides`, then the operator's own.
std::vector<AttrSpec> window_attrs(std::vector<AttrSpec> own);

/// Whether `auto_pad` is one of the two that derive the pads from the sizes.
bool pads_to_same(const Binding& binding);

/// Checks that a list attribute, if it is stated, has this length and no element below `lowest`.
void check_window_list(Checks& c, const char* name, size_t length, int64_t lowest);
/// Checks the attributes of `window_attrs`, and the kernel.
void check_window(Checks& c, const Shape& kernel);

/// The window that checked attributes state, over an input of [n, c, spatial...]. `auto_pad` is not applied.
Window stated_window(const Binding& binding, const Shape& input, const Shape& kernel);
/// The same with `auto_pad` applied, for all but ConvTranspose.
Window padded_window(const Binding& binding, const Shape& input, const Shape& kernel);

/// Checks the attributes, and gives the number of places of the window on each spatial axis.
Shape window_counts(Checks& c, const Shape& input, const Shape& kernel, bool ceil_mode);

enum class WindowUse : uint8_t { Conv, Transposed, Pool };

/// Sets the attributes of `window_attrs` to suit the subject, and returns the window that they state.
Window propose_window(Proposal& p, WindowUse use, bool may_auto_pad = true);

Sizes kernel_sizes(const Window& window);

}  // namespace irvet::ops

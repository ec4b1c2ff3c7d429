#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace irvet {

/// The base of irvet's exceptions. The subclass says whose fault it is.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : std::runtime_error(message) {}

  template <class First, class... Rest>
  Error(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest)
      : std::runtime_error(fmt::vformat(format, fmt::make_format_args(first, rest...))) {}
};

/// The user's file, flag or environment is at fault. The message names the cause.
class InputError : public Error {
  using Error::Error;
};

/// A valid request that irvet or the target does not model. It is a skip, never a pass's bug.
class Unsupported : public Error {
  using Error::Error;
};

/// One of irvet's own invariants is broken.
class InternalError : public Error {
  using Error::Error;
};

/// Asserts an invariant of irvet's own, in every build type.
inline void ensure(bool holds, std::string_view invariant) {
  if (!holds) throw InternalError("assertion failed: {}", invariant);
}

}  // namespace irvet

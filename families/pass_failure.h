#pragma once

#include <memory>
#include <string>
#include <utility>

#include "verifier/ir/module.h"
#include "verifier/support/error.h"

namespace irvet {

/// A pass broke a universal property in a way that leaves no program to judge: `no-crash`, `terminates`, or
/// `well-formed` for output that the IR cannot show.
class PassFailure : public Error {
 public:
  PassFailure(std::string broken, const std::string& message, std::string where = {})
      : Error(message), property(std::move(broken)), site(std::move(where)) {}

  std::string property;
  /// What stays the same among repeats: a signal, or the file and function that raised.
  std::string site;
  /// What the pass returned, in its target's format, if it returned anything.
  std::shared_ptr<const Source> output;
};

}  // namespace irvet

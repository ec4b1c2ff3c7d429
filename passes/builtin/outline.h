#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "verifier/ir/module.h"

namespace irvet {

/// Turns blocks into new functions of a module.
class Outliner {
 public:
  struct Outlined {
    std::string callee;
    /// The owner's variables that the function takes before the block's own parameters.
    Vars captured;
  };

  explicit Outliner(const Module& module) : module_(module) {}

  /// Constants that the block reads from `owner` are copied in, since operators take axes and sizes from them.
  /// `self` is the variable of a lambda that may call itself. The name is `stem`, made unique.
  Outlined outline(const Function& owner, Block block, std::string_view stem, Var self = {});

  /// Edits a copy of each of the module's functions, and gives the module with the new ones added and with no dead
  /// code. If nothing was outlined, it gives the module as it is.
  Module edit_functions(const std::function<void(Function&)>& edit);

 private:
  std::string unused_name(std::string_view stem);

  const Module& module_;
  std::vector<Module::FunctionPtr> added_;
  std::set<std::string> names_;
  int next_suffix_ = 1;
};

}  // namespace irvet

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "verifier/eval/value.h"
#include "verifier/ir/module.h"
#include "verifier/ops/op.h"

// A family's *own* program is one that irvet's IR cannot say. It stands in the IR as an outline: an opaque node for
// each of its steps, whose `name` is the family's operator and whose `node` lists what is unusual about it. Only its
// source means anything, so the family draws it, shrinks it and runs it.
namespace irvet {

inline constexpr std::string_view kOwnDomain = "irvet.own";

inline bool is_own_step(const Binding& binding) {
  return binding.op != nullptr && binding.kind() == OpKind::Opaque && binding.attr<std::string>("domain") == kOwnDomain;
}

inline bool is_own_program(const Module& program) {
  const Function* main = program.find_function("main");
  return main != nullptr && !main->body.bindings.empty() && is_own_step(main->body.bindings.back());
}

/// The name of a binding's operator, in irvet or else in its family.
inline const std::string& operator_of(const Binding& binding) {
  return is_own_step(binding) ? binding.attr<std::string>("name") : binding.name();
}

struct Drawing {
  /// The pass to aim at. With none, the program depends only on the parent and the seed.
  std::string pass;
  uint64_t seed = 0;
  /// The source of a program to change a little, or empty.
  std::string parent;
  /// About so many steps, or 0 for the family's choice.
  int ops = 0;
};

/// A shrunk violation on any program of the family's.
struct OwnFailure {
  const Module& program;
  Strings passes;
  std::string property;
  std::string detail;
  std::string_view numerics;
  /// Null if the family chose them.
  const Inputs* inputs = nullptr;
};

struct OwnImpact {
  /// Whether the target's usual call shows it too.
  bool is_default = false;
  /// What it has that real models seldom do.
  Strings needs;
};

/// Some of the programs that are one step smaller than another. The steps are numbered, the boldest first.
struct SmallerPrograms {
  std::vector<std::pair<size_t, Module>> by_step;
  /// The first step that was not tried, and the count of all.
  size_t next = 0;
  size_t steps = 0;
};

/// A target whose family has own programs. Passes have their full names. python/irvet/families/own is the other side.
class OwnPrograms {
 public:
  virtual ~OwnPrograms() = default;
  /// How many cases it runs for about the price of one, if all are drawn first.
  virtual int cases_at_once() const = 0;
  /// Throws Unsupported if the seed gives none.
  virtual Module draw(const Drawing& drawing) = 0;
  /// Those in a user's file that can be parents.
  virtual std::vector<Module> seeds_in(std::string_view file) = 0;
  /// A few, from the step `first` on, since most would be made in vain. That pass is about to be run on them.
  virtual SmallerPrograms smaller(const Module& own, const std::string& pass, bool structure_only, size_t first) = 0;
  virtual OwnImpact impact(const OwnFailure& failure) = 0;
  /// By name: what shows the failure without irvet.
  virtual std::map<std::string, std::string> files(const OwnFailure& failure) = 0;
};

}  // namespace irvet

#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "families/language.h"
#include "verifier/ir/module.h"
#include "verifier/ops/op.h"

namespace irvet {

/// What generated programs must keep to. A contract's needs and a target's limits compile to this.
struct Constraints {
  std::set<Feature> forbidden;
  /// Of every tensor in the program. Operands that steer, and conditions, are i64 and bool regardless.
  DTypeSet dtypes = kAnyDType;
  std::set<std::string, std::less<>> forbidden_ops;
  /// Operators with a dtype of their subject that the target cannot run. They are made rarely.
  std::set<std::pair<std::string, DType>> unwanted_kernels;
  /// Every new size is a multiple of this.
  int64_t size_multiple = 1;
  /// Conditions that the fields above cannot say, on the typed program. It is drawn again until they hold.
  std::vector<std::function<bool(const Module&)>> filters;
  /// The ways to write a program for the target.
  Spellings spellings;
  /// The last of the family's editions that the target takes, or 0 for no limit.
  int newest_edition = 0;
  /// The vendors whose operators the target takes. Most tools refuse them.
  std::set<std::string, std::less<>> domains;
  /// Of the programs. Few optimizers rewrite those operators, but a runtime has a kernel for each.
  double share_of_rare_ops = 0.08;

  bool allows(Feature feature) const { return !forbidden.contains(feature); }
  /// Also keeps to the other's.
  void merge(const Constraints& other);
};

/// What a family can express of these operators.
Constraints constraints_of(const Language& language, const OpRegistry& ops = standard_ops());

/// Whether it is a tensor whose rank, or one of whose dims, is unknown.
bool has_unknown_dims(const Type& type);

/// The features that a typed program uses.
std::set<Feature> features_of(const Module& module);

/// Whether a typed binding's tensors have these dtypes, or else the i64 and bool that steering needs.
bool keeps_dtypes(const Function& function, const Binding& binding, DTypeSet dtypes);

/// Whether main takes and gives only what a runtime can be handed from Python: no packed dtype, and no container.
bool has_plain_interface(const Module& module);

/// Whether a typed program uses only the features, dtypes and operators that are allowed.
bool keeps_to(const Module& module, const Constraints& constraints);

}  // namespace irvet

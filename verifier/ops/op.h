#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "verifier/ir/module.h"
#include "verifier/numerics/array.h"

namespace irvet {

class Arithmetic;
class Checks;
class KernelCall;
class Proposal;
class Value;
struct Composite;

using Arrays = std::vector<Array>;

enum class Presence : uint8_t { Required, Optional, Variadic };

/// How often random programs have an operator. Patterns and users' models may have any.
enum class Frequency : uint8_t {
  Usual,
  Rare,  ///< In a few of them, and in those for a pass that mentions it.
  Never,
};

struct OperandSpec {
  std::string name;
  DTypeSet dtypes = kAnyDType;
  /// Operands with the same letter have the same dtype. 0 ties it to none.
  char tie = 'T';
  /// Only the last may be variadic. It then takes one or more.
  Presence presence = Presence::Required;
  /// It gives axes, sizes or the like, so it is not data: precision and perturbation of values leave it alone.
  bool steers = false;
  /// If its elements index another operand, that operand's position. Generated inputs stay inside that table.
  int indexes = -1;
};

struct AttrSpec {
  std::string name;
  AttrKind kind = AttrKind::Int;
  /// None if the attribute is required, or if its default depends on the operands.
  std::optional<Attr> default_value;
  bool required = false;
  /// Values worth generating, for an attribute that does not depend on the operands. For a string, all that are valid.
  std::vector<Attr> choices;
  /// Otherwise it matters only for packed dtypes, which random programs lack. Such attributes come last.
  bool generated = true;
};

struct Traits {
  /// Each result element depends only on the same element of each operand, after broadcasting.
  bool elementwise = false;
  bool commutative = false;
  /// Result elements are copies of operand elements.
  bool moves_data = false;
  /// The result's shape depends on element values, as NonZero's does.
  bool data_dependent_shape = false;
  /// It may draw random numbers, so two like bindings need not agree.
  bool draws = false;
  /// On a first operand of these dtypes the specification leaves values open, so only a runtime can tell them.
  DTypeSet open_dtypes;
};

/// All that irvet knows of an operator. The parser, printer, checkers, evaluator and generator read only this.
struct Op {
  /// For a standard tensor operator, its name in ONNX, whose current specification gives its meaning. One of another
  /// domain has that in front, as in `com.microsoft.BiasGelu`.
  std::string name;
  std::string summary;
  std::vector<OperandSpec> operands;
  std::vector<AttrSpec> attrs;
  int min_results = 1;
  int max_results = 1;
  Traits traits;

  /// The result types, at least as many as the binding has. The operands' number and dtypes and the attributes' kinds
  /// are already checked. One rule serves checking, the solver, the generator and the evaluator.
  std::function<Types(Checks&)> infer;
  /// The results, at least as many as the binding has. The type rule has accepted the operands' actual values.
  std::function<Arrays(KernelCall&)> kernel;
  /// The same for the kind Container, with no value for an operand that is left out. It checks its operands itself.
  std::function<Value(const Binding&, const std::vector<Value>&, const Arithmetic&)> container_kernel;

  /// Chooses operands and attributes around a subject. Without one the subject comes first, other operands broadcast
  /// with it, and attributes come from their choices.
  std::function<void(Proposal&)> propose;
  /// The subject has a dtype of this operand, and a rank in this range.
  int subject_operand = 0;
  int min_subject_rank = 0;
  int max_subject_rank = 5;

  Frequency frequency = Frequency::Usual;

  OpKind kind = OpKind::Tensor;
  /// Its definition, if it is a composite (verifier/composites/composite.h). The other fields follow from that.
  std::shared_ptr<const Composite> composite;
  /// The version of its domain that a model must import.
  int64_t domain_version = 1;

  /// The name before its last dot, or empty.
  std::string_view domain() const;
  /// The name after its last dot.
  std::string_view bare_name() const;
  const AttrSpec* find_attr(std::string_view attr_name) const;
  /// The spec of an operand by position, with a variadic one repeated. Null past the last.
  const OperandSpec* operand_spec(size_t index) const;
};

/// A set of operators by name. To add your own, copy `standard_ops()`; records are shared and never move.
class OpRegistry {
 public:
  /// Throws InputError if the name is taken.
  const Op& add(Op op);
  const Op* find(std::string_view name) const;
  /// By name.
  std::vector<const Op*> all() const;
  /// It also has those of a registry that is slow to make, and which is not asked for until it is needed.
  void fall_back_on(const OpRegistry& (*more)()) { more_ = more; }

 private:
  const OpRegistry& (*more_)() = nullptr;
  std::map<std::string, std::shared_ptr<const Op>, std::less<>> ops_;
};

/// The language's own forms and every tensor operator that irvet models.
const OpRegistry& standard_ops();

/// A standard operator that is known to exist.
const Op* standard_op(std::string_view name);

/// The records of the language's own forms: one for each OpKind but Tensor and Container.
void add_language_ops(OpRegistry& registry);
void add_tensor_ops(OpRegistry& registry);
void add_container_ops(OpRegistry& registry);

}  // namespace irvet

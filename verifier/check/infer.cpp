#include <algorithm>
#include <map>
#include <utility>

#include "verifier/check/check.h"
#include "verifier/check/located.h"
#include "verifier/ir/analysis.h"
#include "verifier/ops/op.h"
#include "verifier/support/limits.h"

namespace irvet {
namespace {

using Constraints = std::vector<Constraint>;

Type without_constant(const Type& type) {
  auto values = type.values();
  return values ? type.plain().with_values(std::move(*values)) : type.plain();
}

/// Whether a condition tensor is true, as far as the sizes tell.
Cond truth_of(const Type& condition) {
  const auto values = condition.values();
  return values && values->size() == 1 ? values->front() != 0 : Cond::unknown();
}

/// The type of a value that comes from one branch or the other. `joined` covers both.
Type choose(const Cond& condition, const Type& a, const Type& b, const Type& joined) {
  if (condition.is_true()) return a.plain();
  if (condition.is_false()) return b.plain();
  if (condition.is_unknown() || !joined.has_rank()) return joined;
  Shape shape;
  for (int64_t axis = 0; axis < joined.rank(); ++axis)
    shape.push_back(if_then_else(condition, a.dim(axis), b.dim(axis)));
  return {joined.dtype(), std::move(shape)};
}

Type stacked(const Dim& count, const Type& item) {
  if (!item.has_rank()) return item.plain();
  Shape shape = item.shape();
  shape.insert(shape.begin(), count);
  return {item.dtype(), std::move(shape)};
}

/// Infers each function of a module once, callees on demand.
class ModuleTyper {
 public:
  struct Typed {
    Module::FunctionPtr function;
    Constraints constraints;
    /// How deep its blocks and calls go.
    int nesting = 0;
  };

  explicit ModuleTyper(const Module& module) : module(module) {}

  /// Its function is null while that is being inferred. Throws TypeError, and then sets `error`.
  const Typed& typed(const Function& function);

  void spend(int64_t steps) {
    steps_ += steps;
    if (steps_ > kMaxTypingSteps) throw PastLimit("typing the program is over the limit of {} steps", kMaxTypingSteps);
  }

  /// Notes that blocks and calls go so much deeper than where the typer is.
  void reach(int below) {
    deepest_ = std::max(deepest_, depth + below);
    if (deepest_ > kMaxNesting) throw PastLimit("blocks and calls nest over the limit of {} deep", kMaxNesting);
  }

  const Module& module;
  std::optional<Diagnostic> error;
  int depth = 0;

 private:
  int64_t steps_ = 0;
  int deepest_ = 0;
  std::map<const Function*, Typed> typed_;
};

/// Writes the types of bindings into a function's table.
class FunctionTyper {
 public:
  /// Types that `stated` has are checked against the inferred ones, if it is given.
  FunctionTyper(ModuleTyper& modules, Function& function, const Function* stated, Constraints* constraints)
      : modules_(modules), function_(function), stated_(stated), constraints_(constraints) {}

  void infer_body(const Block& body) {
    const Types results = infer_block(body);
    at_ = nullptr;
    for (size_t i = 0; i < function_.result_types.size(); ++i) {
      if (consistent(function_.result_types[i], results[i])) continue;
      throw TypeError("stale-type",
                      fmt::format("result {} is stated as {}, but is {}", i, function_.result_types[i], results[i]));
    }
  }

  Types infer(const Binding& binding) {
    const Types operands = function_.types(binding.operands);
    const size_t known = constraints_ != nullptr ? constraints_->size() : 0;
    at_ = &binding;
    Types results = infer_form(binding, operands);
    at_ = &binding;
    if (binding.blocks.empty()) guard_constraints(known);
    return results;
  }

  void store(const Binding& binding, Types types) {
    Checks(binding, types, nullptr)
        .require("result.count", types.size() == binding.results.size(), "it has {} results, but gives {}",
                 binding.results.size(), types.size());
    for (size_t i = 0; i < types.size(); ++i) store(binding.results[i], std::move(types[i]));
  }

  const Binding* at() const { return at_; }

 private:
  void store(Var var, Type type) {
    if (stated_ != nullptr && !consistent(stated_->type(var), type)) {
      throw TypeError("stale-type", fmt::format("it is stated as {}, but is {}", stated_->type(var), type));
    }
    function_.vars[var.id].type = std::move(type);
  }

  void guard_constraints(size_t first) {
    if (constraints_ == nullptr || guard_.is_true()) return;
    for (size_t i = first; i < constraints_->size(); ++i) {
      (*constraints_)[i].condition = !guard_ || (*constraints_)[i].condition;
    }
  }

  Types infer_block(const Block& block) {
    modules_.spend(std::ssize(block.bindings));
    modules_.reach(1);
    ++modules_.depth;
    for (const Binding& binding : block.bindings) store(binding, infer(binding));
    --modules_.depth;
    return function_.types(block.results);
  }

  /// A block that runs when the condition holds.
  Types infer_block(const Block& block, const Types& params, const Cond& runs) {
    const Binding* owner = at_;
    for (size_t i = 0; i < params.size(); ++i) store(block.params[i], params[i]);
    const Cond outer = std::exchange(guard_, guard_ && runs);
    Types results = infer_block(block);
    guard_ = outer;
    at_ = owner;
    return results;
  }

  Types infer_form(const Binding& binding, const Types& operands) {
    Checks c(binding, operands, constraints_);
    switch (binding.kind()) {
      case OpKind::Tensor:
      case OpKind::Container:
        return infer_tensor_op(binding, operands, constraints_);
      case OpKind::Const:
        return {Type::of(binding.attr<Tensor>("value"))};
      case OpKind::Debug:
        return {c.type(0)};
      case OpKind::Tuple:
        return {Type::tuple(operands)};
      case OpKind::Project:
        return {infer_project(c)};
      case OpKind::Let:
        return infer_let(binding);
      case OpKind::If:
        return infer_if(c, operands);
      case OpKind::Loop:
        return infer_loop(c, operands);
      case OpKind::Call:
      case OpKind::Closure:
        return infer_call(c, operands);
      case OpKind::Lambda:
        return {infer_lambda(c)};
      case OpKind::Apply:
        return infer_apply(c, operands);
      case OpKind::Construct:
        return {infer_construct(c, operands)};
      case OpKind::Match:
        return infer_match(c);
      case OpKind::Opaque:
        break;
    }
    return infer_opaque(binding);
  }

  static Type infer_project(Checks& c) {
    const Type tuple = c.type(0);
    const int64_t index = c.attr<int64_t>("index");
    c.require("project.tuple", tuple.kind() == TypeKind::Tuple, "{} is not a tuple", tuple);
    c.require("project.index", index >= 0 && index < std::ssize(tuple.fields()), "{} has no field {}", tuple, index);
    return tuple.fields()[index];
  }

  Types infer_let(const Binding& binding) {
    Types results = infer_block(binding.blocks.front(), {}, true);
    std::ranges::transform(results, results.begin(), without_constant);
    return results;
  }

  /// A scalar operand's size is checked without recording it: the evaluator checks it again.
  static void require_scalar(const Checks& c, std::string_view label, const Type& type, DType dtype) {
    if (type.is_none() || type.kind() == TypeKind::Opaque) return;
    const Types none;
    Checks unrecorded(c.binding(), none, nullptr);
    unrecorded.require(label, type.is_tensor() && type.dtype() == dtype, "expected {}[], but got {}", dtype, type);
    if (type.has_rank()) unrecorded.require(label, element_count(type.shape()) == 1, "{} is not one element", type);
  }

  static Types join_branches(Checks& c, const Types& a, const Types& b) {
    c.require("branches.count", a.size() == b.size(), "one branch gives {} results and another {}", a.size(), b.size());
    Types joined;
    for (size_t i = 0; i < a.size(); ++i) {
      joined.push_back(join(a[i], b[i]));
      c.require("branches.type", !joined.back().is_none(), "one branch gives {} and another {}", a[i], b[i]);
    }
    return joined;
  }

  Types infer_if(Checks& c, const Types& operands) {
    require_scalar(c, "if.condition", operands[0], DType::Bool);
    const Cond condition = truth_of(operands[0]);
    const Types a = infer_block(c.binding().blocks[0], {}, condition);
    const Types b = infer_block(c.binding().blocks[1], {}, !condition);
    Types results = join_branches(c, a, b);
    for (size_t i = 0; i < results.size(); ++i) results[i] = choose(condition, a[i], b[i], results[i]);
    return results;
  }

  /// Widens the carried types until the body gives back no more than it takes.
  Types infer_loop(Checks& c, const Types& operands) {
    require_scalar(c, "loop.count", operands[0], DType::I64);
    require_scalar(c, "loop.condition", operands[1], DType::Bool);
    const Block& body = c.binding().blocks.front();
    c.require("loop.results", body.results.size() + 1 >= operands.size(),
              "its block gives {} results for {} carried values", body.results.size(), operands.size() - 2);

    const auto counts = operands[0].values();
    const Dim count = counts && counts->size() == 1 ? max(counts->front(), 0) : Dim::unknown();
    const Cond starts = c.has(1) ? truth_of(operands[1]) : Cond(true);
    const Cond runs = starts && (c.has(0) ? count > 0 : Cond(true));

    Types params{Type(DType::I64, {}), c.has(1) ? c.type(1) : Type(DType::Bool, {})};
    // A sequence that starts empty takes its shapes from what the first iteration puts in.
    for (size_t i = 2; i < operands.size(); ++i)
      params.push_back(c.items(i) != nullptr && c.items(i)->empty() ? operands[i] : c.type(i));
    const Types yielded = infer_fixed_point(c, params, runs);

    const bool never_breaks = body.results[0] == body.params[1] || truth_of(yielded[0]).is_true();
    const Dim iterations = never_breaks ? if_then_else(starts, count, 0) : Dim::unknown();
    Types results(params.begin() + 2, params.end());
    for (size_t i = 0; i < results.size(); ++i) {
      // ONNX lets an optional value go in, and a sequence come out.
      if (yielded[i + 1].kind() == TypeKind::Sequence && results[i].kind() == TypeKind::Optional)
        results[i] = Type(results[i].item());
    }
    for (size_t i = params.size() - 1; i < yielded.size(); ++i) {
      const bool stackable = yielded[i].is_tensor() || yielded[i].kind() == TypeKind::Opaque;
      c.require("loop.scan", stackable, "{} cannot be stacked", yielded[i]);
      results.push_back(stacked(iterations, yielded[i]));
    }
    return results;
  }

  Types infer_fixed_point(Checks& c, Types& params, const Cond& runs) {
    const Block& body = c.binding().blocks.front();
    const size_t known = constraints_ != nullptr ? constraints_->size() : 0;
    // Stated types describe every iteration, so they are checked only against the widened ones.
    const Function* stated = std::exchange(stated_, nullptr);
    Types yielded;
    for (bool widened = true; widened;) {
      if (constraints_ != nullptr)
        constraints_->erase(constraints_->begin() + static_cast<int64_t>(known), constraints_->end());
      yielded = infer_block(body, params, runs);
      require_scalar(c, "loop.condition", yielded[0], DType::Bool);
      widened = false;
      for (size_t i = 1; i < params.size(); ++i) {
        const Type joined = join(params[i], yielded[i - 1]);
        c.require("loop.carried", !joined.is_none(), "a carried value goes in as {} and comes out as {}", params[i],
                  yielded[i - 1]);
        widened |= !identical(joined, params[i]) || params[i].items() != nullptr;
        params[i] = joined;
      }
    }
    stated_ = stated;
    for_each_binding(body, [&](const Binding& inner) {
      at_ = &inner;
      for (const Var result : inner.results) store(result, function_.type(result));
    });
    at_ = &c.binding();
    return yielded;
  }

  static void require_fits(Checks& c, const Type& given, const Type& wanted) {
    c.require("argument.type", consistent(given, wanted), "expected {}, but got {}", wanted, given);
    if (!given.has_rank() || !wanted.has_rank()) return;
    for (int64_t axis = 0; axis < wanted.rank(); ++axis) {
      if (wanted.dim(axis).is_unknown()) continue;
      c.require("argument.type", given.dim(axis) == wanted.dim(axis), "expected {}, but got {}", wanted, given);
    }
  }

  static void require_arguments(Checks& c, std::span<const Type> given, std::span<const Type> wanted) {
    c.require("argument.count", given.size() == wanted.size(), "expected {} arguments, but got {}", wanted.size(),
              given.size());
    for (size_t i = 0; i < given.size(); ++i) require_fits(c, given[i], wanted[i]);
  }

  Types infer_call(Checks& c, const Types& operands) {
    const Function* callee = modules_.module.find_function(c.attr<std::string>("callee"));
    c.require("unknown-function", callee != nullptr, "there is no function @{}", c.attr<std::string>("callee"));
    const bool is_call = c.binding().kind() == OpKind::Call;
    Types params = callee->types(callee->body.params);
    const size_t bound = is_call ? params.size() : std::min(operands.size(), params.size());
    require_arguments(c, operands, std::span(params).first(bound));

    Types results = callee->result_types;
    if (results.empty() || constraints_ != nullptr) {
      const ModuleTyper::Typed& typed = modules_.typed(*callee);
      modules_.reach(typed.nesting);
      c.require("recursion.type", typed.function || !results.empty() || callee->body.results.empty(),
                "@{} is recursive, so it must state its result types", callee->name);
      if (results.empty() && typed.function) results = typed.function->types(typed.function->body.results);
      if (typed.function) inherit(typed.constraints, is_call ? Cond(true) : Cond::unknown());
    }
    for (Type& result : results) result = result.plain();
    if (is_call) return results;
    params.erase(params.begin(), params.begin() + static_cast<int64_t>(bound));
    return {Type::function(std::move(params), std::move(results))};
  }

  void inherit(const Constraints& of_callee, const Cond& runs) {
    if (constraints_ == nullptr) return;
    // They are kept, so they cost memory too.
    modules_.spend(4 * std::ssize(of_callee));
    for (const Constraint& constraint : of_callee) {
      constraints_->push_back({constraint.label, !runs || constraint.condition, constraint.message});
    }
  }

  Type infer_lambda(Checks& c) {
    const Binding& binding = c.binding();
    const Block& body = binding.blocks.front();
    const bool recursive = is_recursive_lambda(binding);
    Type declared = recursive ? function_.type(binding.result()) : Type();
    c.require("recursion.type", !recursive || declared.kind() == TypeKind::Function,
              "a recursive lambda must state its type");
    const Types params = function_.types(body.params);
    Type inferred = Type::function(params, infer_block(body, params, Cond::unknown()));
    if (!recursive) return inferred;
    c.require("stale-type", consistent(declared, inferred), "it is stated as {}, but is {}", declared, inferred);
    return declared;
  }

  static Types infer_apply(Checks& c, const Types& operands) {
    c.require("apply.function", operands[0].kind() == TypeKind::Function, "{} is not a function", operands[0]);
    require_arguments(c, std::span(operands).subspan(1), operands[0].fields());
    return operands[0].results();
  }

  Type infer_construct(Checks& c, const Types& operands) const {
    const auto& name = c.attr<std::string>("constructor");
    const auto [type, constructor] = modules_.module.find_constructor(name);
    c.require("unknown-constructor", type != nullptr, "there is no constructor {}", name);
    require_arguments(c, operands, constructor->fields);
    return Type::data(type->name);
  }

  Types infer_match(Checks& c) {
    const Type subject = c.type(0);
    const DataType* type = subject.kind() == TypeKind::Data ? modules_.module.find_data_type(subject.name()) : nullptr;
    c.require("match.data", type != nullptr, "{} is not a data type", subject);
    const auto& cases = c.attr<Strings>("cases");
    const auto has_case = [&](const std::string& name) { return std::ranges::count(cases, name) > 0; };
    for (const Constructor& constructor : type->constructors) {
      c.require("match.exhaustive", has_case(constructor.name) || has_case("_"), "there is no case for {}",
                constructor.name);
    }

    Types results;
    for (size_t i = 0; i < cases.size(); ++i) {
      const auto [owner, constructor] = modules_.module.find_constructor(cases[i]);
      c.require("match.case", cases[i] == "_" || owner == type, "{} is not a constructor of {}", cases[i], subject);
      const Types fields = cases[i] == "_" ? Types() : constructor->fields;
      const Block& block = c.binding().blocks[i];
      c.require("block.params", block.params.size() == fields.size(), "case {} has {} fields", cases[i], fields.size());
      const Types branch = infer_block(block, fields, Cond::unknown());
      results = join_branches(c, i == 0 ? branch : results, branch);
    }
    return results;
  }

  Types infer_opaque(const Binding& binding) {
    const auto as_stated = [&](const Vars& vars) {
      Types types = function_.types(vars);
      for (Type& type : types) type = type.is_none() ? Type::opaque() : type.plain();
      return types;
    };
    for (const Block& block : binding.blocks) infer_block(block, as_stated(block.params), Cond::unknown());
    if (constraints_ != nullptr)
      constraints_->push_back({"opaque", Cond::unknown(), "irvet does not model this operator"});
    return as_stated(binding.results);
  }

  ModuleTyper& modules_;
  Function& function_;
  const Function* stated_;
  Constraints* constraints_;
  /// When the current block runs.
  Cond guard_ = true;
  const Binding* at_ = nullptr;
};

const ModuleTyper::Typed& ModuleTyper::typed(const Function& function) {
  const auto [entry, is_new] = typed_.try_emplace(&function);
  if (!is_new) return entry->second;

  auto copy = std::make_shared<Function>(function);
  Constraints constraints;
  FunctionTyper typer(*this, *copy, &function, &constraints);
  const int outer_deepest = std::exchange(deepest_, depth);
  try {
    typer.infer_body(function.body);
  } catch (const TypeError& fault) {
    if (!error) error = locate(fault, function, typer.at());
    throw;
  }
  return entry->second = {std::move(copy), std::move(constraints), std::exchange(deepest_, outer_deepest) - depth};
}

}  // namespace

Inference infer_types(const Module& module) {
  ModuleTyper typer(module);
  try {
    for (const auto& function : module.functions()) typer.typed(*function);
  } catch (const TypeError&) {
    return {.error = typer.error};
  }
  std::vector<Module::FunctionPtr> functions;
  for (const auto& function : module.functions()) functions.push_back(typer.typed(*function).function);
  return {module.with_functions(std::move(functions)).with_source(module.shared_source()),
          typer.typed(module.main()).constraints};
}

void infer_binding(const Module& module, Function& function, Binding& binding, std::vector<Constraint>* constraints) {
  ModuleTyper modules(module);
  FunctionTyper typer(modules, function, nullptr, constraints);
  Types types = typer.infer(binding);
  if (binding.results.empty()) {
    for (size_t i = 0; i < types.size(); ++i) binding.results.push_back(function.new_var());
  }
  typer.store(binding, std::move(types));
}

}  // namespace irvet

#include <algorithm>
#include <set>

#include "verifier/check/check.h"
#include "verifier/check/located.h"
#include "verifier/ir/analysis.h"
#include "verifier/ops/op.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

template <class... Args>
void require(bool holds, std::string_view label, fmt::format_string<const Args&...> message, const Args&... args) {
  if (!holds) throw TypeError(label, fmt::format(message, args...));
}

void check_type(const Module& module, const Type& type) {
  if (type.is_none()) return;
  if (type.kind() == TypeKind::Data) {
    require(module.find_data_type(type.name()) != nullptr, "unknown-type", "there is no data type {}", type.name());
  }
  for (const Dim& dim : type.shape()) require(!(dim < 0).is_true(), "negative-dim", "{} has a negative dim", type);
  for (const Types* parts : {&type.fields(), &type.results()}) {
    for (const Type& part : *parts) {
      require(!part.is_none(), "missing-type", "{} is incomplete", type);
      check_type(module, part);
    }
  }
}

/// The operands, blocks and block parameters that a form takes. -1 is any number.
struct Form {
  int min_operands = 0;
  int max_operands = -1;
  int blocks = 0;
  int block_params = -1;
};

Form form_of(const Binding& binding) {
  const int operands = static_cast<int>(binding.operands.size());
  switch (binding.kind()) {
    case OpKind::Const:
      return {0, 0};
    case OpKind::Debug:
    case OpKind::Project:
      return {1, 1};
    case OpKind::Let:
      return {0, 0, 1, 0};
    case OpKind::If:
      return {1, 1, 2, 0};
    case OpKind::Loop:
      return {2, -1, 1, operands};
    case OpKind::Lambda:
      return {0, 0, 1};
    case OpKind::Apply:
      return {1};
    case OpKind::Match:
      return {1, 1, static_cast<int>(binding.attr<Strings>("cases").size())};
    default:
      return {};
  }
}

class ScopeChecker {
 public:
  ScopeChecker(const Module& module, const Function& function)
      : module_(module), function_(function), states_(function.vars.size(), State::Unbound) {}

  void check() {
    for (const Type& type : function_.result_types) check_type(module_, type);
    const size_t count = function_.body.results.size();
    require(function_.result_types.empty() || function_.result_types.size() == count, "result.count",
            "it states {} results, but gives {}", function_.result_types.size(), count);
    require(function_.result_names.empty() || function_.result_names.size() == count, "result.count",
            "it names {} results, but gives {}", function_.result_names.size(), count);
    check_block(function_.body, /*typed_params=*/true);
  }

  /// The binding that was being checked.
  const Binding* at() const { return at_; }

 private:
  enum class State : uint8_t { Unbound, InScope, Ended };

  std::string name(Var var) const { return printed_names(function_)[var.id]; }

  State& state(Var var) {
    require(var.id < states_.size(), "unknown-variable", "a variable is missing");
    return states_[var.id];
  }

  void define(Var var) {
    if (state(var) != State::Unbound) throw TypeError("bound-twice", name(var) + " is bound twice");
    state(var) = State::InScope;
    check_type(module_, function_.type(var));
  }

  void use(Var var) {
    if (state(var) == State::InScope) return;
    if (state(var) == State::Ended) throw TypeError("escaped-local", name(var) + " is used outside its block");
    bool bound_later = false;
    for_each_definition(function_.body, [&](Var other) { bound_later |= other == var; });
    if (bound_later) throw TypeError("use-before-definition", name(var) + " is used before its definition");
    throw TypeError("undefined-variable", name(var) + " is not defined");
  }

  void check_param(Var param) {
    const VarInfo& info = function_.vars[param.id];
    if (info.type.is_none()) throw TypeError("missing-type", "parameter " + name(param) + " has no type");
    if (info.default_value && !consistent(info.type, Type::of(*info.default_value))) {
      throw TypeError("default.type", fmt::format("the default of {} is {}, not {}", name(param),
                                                  Type::of(*info.default_value), info.type));
    }
  }

  void check_block(const Block& block, bool typed_params) {
    const Binding* owner = at_;
    for (const Var param : block.params) {
      define(param);
      if (typed_params) check_param(param);
    }
    for (const Binding& binding : block.bindings) check_binding(binding);
    at_ = owner;
    for (const Var result : block.results) use(result);

    for (const Var param : block.params) state(param) = State::Ended;
    for (const Binding& binding : block.bindings) {
      for (const Var result : binding.results) state(result) = State::Ended;
    }
  }

  void check_binding(const Binding& binding) {
    require(binding.op != nullptr, "unknown-operator", "a binding has no operator");
    at_ = &binding;
    check_form(binding);
    for (const Var operand : binding.operands) {
      if (operand) use(operand);
    }
    const bool is_lambda = binding.kind() == OpKind::Lambda;
    if (is_lambda) define(binding.result());
    for (const Block& block : binding.blocks) check_block(block, is_lambda);
    if (is_lambda) return;
    for (const Var result : binding.results) define(result);
  }

  void check_form(const Binding& binding) const {
    const auto results = std::ssize(binding.results);
    require(results >= binding.op->min_results && results <= binding.op->max_results, "result.count",
            "it cannot have {} results", results);
    if (binding.kind() == OpKind::Opaque) return check_attrs(binding);
    if (binding.kind() != OpKind::Tensor && binding.kind() != OpKind::Container) check_language_form(binding);
    require(std::ssize(binding.blocks) == form_of(binding).blocks, "block.count", "it cannot have {} blocks",
            binding.blocks.size());
  }

  void check_language_form(const Binding& binding) const {
    check_attrs(binding);
    const Form form = form_of(binding);
    const auto operands = std::ssize(binding.operands);
    require(operands >= form.min_operands && (form.max_operands < 0 || operands <= form.max_operands), "operand.count",
            "it cannot have {} operands", operands);
    for (int i = binding.kind() == OpKind::Loop ? 2 : 0; i < operands; ++i) {
      require(static_cast<bool>(binding.operands[i]), "operand.missing", "operand {} is missing", i);
    }
    for (const Block& block : binding.blocks) {
      require(form.block_params < 0 || std::ssize(block.params) == form.block_params, "block.params",
              "its block has {} parameters, not {}", block.params.size(), form.block_params);
    }
    if (const Attr* callee = binding.attrs.find("callee")) {
      const auto& name = std::get<std::string>(*callee);
      require(module_.find_function(name) != nullptr, "unknown-function", "there is no function @{}", name);
    }
    if (binding.kind() == OpKind::Construct) check_constructor(binding.attr<std::string>("constructor"));
    if (binding.kind() != OpKind::Match) return;
    for (const std::string& name : binding.attr<Strings>("cases")) {
      if (name != "_") check_constructor(name);
    }
  }

  void check_constructor(const std::string& name) const {
    require(module_.find_constructor(name).first != nullptr, "unknown-constructor", "there is no constructor {}", name);
  }

  const Module& module_;
  const Function& function_;
  std::vector<State> states_;
  const Binding* at_ = nullptr;
};

void check_globals(const Module& module) {
  require(module.find_function("main") != nullptr, "no-main", "the program has no function @main");
  for (const auto& function : module.functions()) {
    require(module.find_function(function->name) == function.get(), "bound-twice", "@{} is defined twice",
            function->name);
  }
  for (const DataType& type : module.data_types()) {
    require(module.find_data_type(type.name) == &type, "bound-twice", "data type {} is defined twice", type.name);
    for (const Constructor& constructor : type.constructors) {
      require(module.find_constructor(constructor.name).second == &constructor, "bound-twice",
              "constructor {} is defined twice", constructor.name);
      check_type(module, Type::tuple(constructor.fields));
    }
  }
}

}  // namespace

std::optional<Diagnostic> check_well_formed(const Module& module) {
  try {
    check_globals(module);
  } catch (const TypeError& error) {
    return Diagnostic{error.label(), error.what()};
  }
  for (const auto& function : module.functions()) {
    ScopeChecker checker(module, *function);
    try {
      checker.check();
    } catch (const TypeError& error) {
      return locate(error, *function, checker.at());
    }
  }
  return std::nullopt;
}

}  // namespace irvet

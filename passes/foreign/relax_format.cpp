#include "passes/foreign/relax_format.h"

#include <algorithm>
#include <cmath>

#include "families/runtime.h"
#include "verifier/check/check.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

// The JSON is written as text, since building a tree of it would take a tenth of a case's time.

std::string json_text(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char c : text)
    quoted += c < ' ' || c > '~' || c == '"' || c == '\\' ? fmt::format("\\u{:04x}", c)
                                                          : std::string(1, static_cast<char>(c));
  return quoted + '"';
}

/// As Python reads it, which has words for those that JSON lacks.
std::string json_number(double number) {
  if (std::isfinite(number)) return fmt::format("{:.17e}", number);
  return std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
}

template <class Range, class Show>
std::string json_list(const Range& items, const Show& show) {
  return "[" + join(items, ",", show) + "]";
}

std::string json_vars(const Vars& vars) {
  return json_list(vars, [](Var var) { return var ? std::to_string(var.id) : "null"; });
}

std::string json_dim(const Dim& dim) {
  if (dim.is_constant()) return std::to_string(dim.value());
  if (dim.is_unknown()) return "null";
  const std::optional<std::string> name = dim.name();
  return fmt::format(R"({{"{}":{}}})", name ? "name" : "formula", json_text(name.value_or(to_text(dim))));
}

std::string json_type(const Type& type) {
  if (type.kind() == TypeKind::Tuple) return fmt::format(R"({{"fields":{}}})", json_list(type.fields(), json_type));
  if (type.kind() == TypeKind::Function) {
    return fmt::format(R"({{"params":{},"results":{}}})", json_list(type.fields(), json_type),
                       json_list(type.results(), json_type));
  }
  if (type.is_none()) return "null";
  if (!type.is_tensor()) throw Unsupported("Relax has no type like {}", type);
  std::string values;
  if (const std::optional<Shape> known = type.values()) {
    values = R"(,"values":)" + json_list(*known, json_dim);
  } else if (const Tensor* constant = type.constant(); constant != nullptr && constant->size() == 1) {
    values = fmt::format(R"(,"values":[{}])", json_number(constant->as_double(0)));
  }
  return fmt::format(R"({{"dtype":"{}","shape":{}{}}})", type.dtype(),
                     type.has_rank() ? json_list(type.shape(), json_dim) : "null", values);
}

struct JsonAttr {
  std::string operator()(int64_t number) const { return std::to_string(number); }
  std::string operator()(double number) const { return json_number(number); }
  std::string operator()(const std::string& text) const { return json_text(text); }
  std::string operator()(DType dtype) const { return json_text(to_text(dtype)); }
  std::string operator()(const Tensor& tensor) const {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string hex;
    for (const unsigned char byte : tensor.to_bytes()) hex += {kDigits[byte >> 4], kDigits[byte & 15]};
    return fmt::format(R"({{"dtype":"{}","shape":{},"hex":"{}"}})", tensor.dtype(), to_text(tensor.shape()), hex);
  }
  template <class T>
  std::string operator()(const std::vector<T>& items) const {
    return json_list(items, *this);
  }
};

class RelaxWriter {
 public:
  explicit RelaxWriter(const Module& module) : module_(module), effects_(module) {}

  std::string program(const Spelling& spelling) const {
    bool pure_values = true;
    for_each_binding(module_, [&](const Binding& binding) {
      const bool is_value = binding.kind() == OpKind::Lambda;
      pure_values &=
          !(is_value ? effects_.of(binding.blocks[0]) : binding.kind() == OpKind::Apply && effects_.of(binding));
      if (binding.kind() == OpKind::Closure) pure_values &= !effects_.of(callee(binding).body);
    });
    const auto choice = [](const auto& entry) { return json_text(entry.first) + ":" + json_text(entry.second); };
    return fmt::format(R"({{"pure_values":{},"spelling":{{{}}},"functions":{}}})", pure_values,
                       join(spelling.others, ",", choice),
                       json_list(module_.functions(), [&](const auto& each) { return function(*each); }));
  }

 private:
  const Function& callee(const Binding& binding) const {
    return *module_.find_function(binding.attr<std::string>("callee"));
  }
  bool is_recursive(const Function& function) const {
    return reachable_functions(module_, function).contains(function.name);
  }

  std::string function(const Function& function) const {
    for (const Var param : function.body.params) {
      if (function.vars[param.id].default_value) throw Unsupported("a parameter cannot have a default in Relax");
    }
    return fmt::format(
        R"({{"name":{},"pure":{},"recursive":{},"results":{},"vars":{},"body":{}}})", json_text(function.name),
        !effects_.of(function.body), is_recursive(function), json_list(function.result_types, json_type),
        json_list(function.vars, [](const VarInfo& var) { return json_type(var.type); }), block(function.body));
  }

  std::string block(const Block& block) const {
    return fmt::format(R"({{"params":{},"results":{},"bindings":{}}})", json_vars(block.params),
                       json_vars(block.results),
                       json_list(block.bindings, [&](const Binding& each) { return binding(each); }));
  }

  std::string binding(const Binding& binding) const {
    Strings attrs;
    for (const AttrSpec& spec : binding.op->attrs) {
      if (const Attr* value = binding.find_attr(spec.name))
        attrs.push_back(json_text(spec.name) + ":" + std::visit(JsonAttr(), *value));
    }
    Vars captures = binding.kind() == OpKind::Closure ? binding.operands : Vars();
    for (const Block& inner : binding.blocks) std::ranges::copy(free_vars(inner), std::back_inserter(captures));
    const bool recurs =
        is_recursive_lambda(binding) || (binding.kind() == OpKind::Call && is_recursive(callee(binding)));
    return fmt::format(
        R"({{"op":{},"args":{},"results":{},"captures":{},"pure":{},"recursive":{},"attrs":{{{}}},"blocks":{}}})",
        json_text(binding.name()), json_vars(binding.operands), json_vars(binding.results), json_vars(captures),
        !effects_.of(binding), recurs, join(attrs, ","),
        json_list(binding.blocks, [&](const Block& inner) { return block(inner); }));
  }

  const Module& module_;
  Effects effects_;
};

std::shared_ptr<const Source> recipe(std::string bytes, const Strings& more) {
  for (const std::string& part : more) bytes += part + '\0';
  return std::make_shared<const Source>(Source{std::string(kRelaxFormat), std::move(bytes)});
}

}  // namespace

std::shared_ptr<const Source> relax_source(const Module& program, const Spelling& spelling) {
  return recipe("", {"program", RelaxWriter(program).program(spelling)});
}

std::shared_ptr<const Source> saved_relax_source(const std::string& json) {
  if (json.find('\0') != std::string::npos) throw InputError("it is not JSON in UTF-8");
  return recipe("", {"saved", json});
}

std::shared_ptr<const Source> relax_source_after(const Source& source, const Strings& passes) {
  return recipe(source.bytes, passes);
}

Module lift_relax(const std::string& whole, const std::string& signature, std::shared_ptr<const Source> source) {
  try {
    if (!whole.empty()) return parse_checked(whole).with_source(std::move(source));
  } catch (const InputError&) {
    // TVM has accepted it, so the fault may be in either's reading.
  }
  if (signature.empty()) throw Unsupported("irvet cannot state the module's signature");
  Function main = parse_module(signature).main();
  if (!whole.empty()) main.body.bindings.back().attrs.set("domain", std::string(kSuspectDomain));
  return checked(Module(std::move(main))).with_source(std::move(source));
}

Constraints relax_constraints(const Strings& operators) {
  Constraints constraints{.forbidden = {Feature::Defaults, Feature::Lets, Feature::Loops, Feature::DataTypes},
                          .dtypes = kAnyDType - DTypeSet{DType::BF16}};
  for (const Op* op : standard_ops().all()) {
    if (op->kind == OpKind::Tensor && std::ranges::count(operators, op->name) == 0)
      constraints.forbidden_ops.insert(op->name);
  }
  return constraints;
}

}  // namespace irvet

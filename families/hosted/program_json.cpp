#include "families/hosted/program_json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "verifier/ir/analysis.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

using nlohmann::json;

/// JSON has no word for an infinity or a NaN.
json json_number(double number) {
  if (std::isfinite(number)) return number;
  return json::object_t{{"float", fmt::format("{}", number)}};
}

template <class Range, class Convert>
json json_list(const Range& items, const Convert& convert) {
  json::array_t list;
  list.reserve(std::size(items));
  for (const auto& item : items) list.emplace_back(convert(item));
  return list;
}

json json_vars(const Vars& vars) {
  return json_list(vars, [](Var var) { return var ? json(var.id) : json(); });
}

json json_dim(const Dim& dim) {
  if (dim.is_constant()) return dim.value();
  if (dim.is_unknown()) return nullptr;
  const std::optional<std::string> name = dim.name();
  return json::object_t{{name ? "name" : "formula", name.value_or(to_text(dim))}};
}

json json_type(const Type& type) {
  json made;
  if (type.kind() == TypeKind::Tuple) {
    made["fields"] = json_list(type.fields(), json_type);
  } else if (type.kind() == TypeKind::Function) {
    made["params"] = json_list(type.fields(), json_type);
    made["results"] = json_list(type.results(), json_type);
  } else if (type.is_tensor()) {
    made["dtype"] = to_text(type.dtype());
    made["shape"] = type.has_rank() ? json_list(type.shape(), json_dim) : json();
    if (const std::optional<Shape> known = type.values()) {
      made["values"] = json_list(*known, json_dim);
    } else if (const Tensor* constant = type.constant(); constant != nullptr && constant->size() == 1) {
      made["values"].push_back(json_number(constant->as_double(0)));
    }
  } else if (!type.is_none()) {
    throw Unsupported("a hosted family has no type like {}", to_text(type));
  }
  return made;
}

struct JsonAttr {
  json operator()(int64_t number) const { return number; }
  json operator()(double number) const { return json_number(number); }
  json operator()(const std::string& text) const { return text; }
  json operator()(DType dtype) const { return to_text(dtype); }
  json operator()(const Tensor& tensor) const {
    json made;
    made["dtype"] = to_text(tensor.dtype());
    made["shape"] = json_list(tensor.shape(), *this);
    made["hex"] = hex_of(tensor.to_bytes());
    return made;
  }
  template <class T>
  json operator()(const std::vector<T>& items) const {
    return json_list(items, *this);
  }
};

// Members are set one by one, since a braced list copies the whole tree below it.
class ProgramWriter {
 public:
  explicit ProgramWriter(const Module& module) : module_(module), effects_(module) {}

  json program(const Spelling& spelling) const {
    bool pure_values = true;
    for_each_binding(module_, [&](const Binding& binding) {
      const bool is_value = binding.kind() == OpKind::Lambda;
      pure_values &=
          !(is_value ? effects_.of(binding.blocks[0]) : binding.kind() == OpKind::Apply && effects_.of(binding));
      if (binding.kind() == OpKind::Closure) pure_values &= !effects_.of(callee(binding).body);
    });
    json made;
    made["pure_values"] = pure_values;
    made["spelling"] = spelling.choices;
    made["functions"] = json_list(module_.functions(), [&](const auto& each) { return function(*each); });
    return made;
  }

 private:
  const Function& callee(const Binding& binding) const {
    return *module_.find_function(binding.attr<std::string>("callee"));
  }
  bool is_recursive(const Function& function) const {
    return reachable_functions(module_, function).contains(function.name);
  }

  json function(const Function& function) const {
    for (const Var param : function.body.params) {
      if (function.vars[param.id].default_value)
        throw Unsupported("a parameter cannot have a default in a hosted family");
    }
    json made;
    made["name"] = function.name;
    made["pure"] = !effects_.of(function.body);
    made["recursive"] = is_recursive(function);
    made["results"] = json_list(function.result_types, json_type);
    made["vars"] = json_list(function.vars, [](const VarInfo& var) { return json_type(var.type); });
    made["body"] = block(function.body);
    return made;
  }

  json block(const Block& block) const {
    json made;
    made["params"] = json_vars(block.params);
    made["results"] = json_vars(block.results);
    made["bindings"] = json_list(block.bindings, [&](const Binding& each) { return binding(each); });
    return made;
  }

  json binding(const Binding& binding) const {
    Vars captures = binding.kind() == OpKind::Closure ? binding.operands : Vars();
    for (const Block& inner : binding.blocks) std::ranges::copy(free_vars(inner), std::back_inserter(captures));
    json made;
    made["op"] = binding.name();
    made["args"] = json_vars(binding.operands);
    made["results"] = json_vars(binding.results);
    made["captures"] = json_vars(captures);
    made["pure"] = !effects_.of(binding);
    made["recursive"] =
        is_recursive_lambda(binding) || (binding.kind() == OpKind::Call && is_recursive(callee(binding)));
    made["blocks"] = json_list(binding.blocks, [&](const Block& inner) { return block(inner); });
    json& attrs = made["attrs"] = json::object();
    for (const AttrSpec& spec : binding.op->attrs) {
      if (const Attr* value = binding.find_attr(spec.name)) attrs[spec.name] = std::visit(JsonAttr(), *value);
    }
    return made;
  }

  const Module& module_;
  Effects effects_;
};

}  // namespace

std::string program_json(const Module& program, const Spelling& spelling) {
  return ProgramWriter(program).program(spelling).dump(-1, ' ', true, json::error_handler_t::replace);
}

std::string hex_of(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  hex.reserve(2 * bytes.size());
  for (const unsigned char byte : bytes) hex += {kDigits[byte >> 4], kDigits[byte & 15]};
  return hex;
}

}  // namespace irvet

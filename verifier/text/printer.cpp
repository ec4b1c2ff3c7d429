#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "verifier/ir/analysis.h"
#include "verifier/support/strings.h"
#include "verifier/text/lexer.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

bool is_uniform(const Tensor& tensor) {
  const auto same_as_first = [&](int64_t i) {
    if (!is_float(tensor.dtype())) return tensor.as_int(i) == tensor.as_int(0);
    return identical(Attr(tensor.as_double(i)), Attr(tensor.as_double(0)));
  };
  for (int64_t i = 1; i < tensor.size(); ++i) {
    if (!same_as_first(i)) return false;
  }
  return tensor.size() <= kMaxFilledElements;
}

std::string elements_text(const Tensor& tensor, int64_t max_elements) {
  const int64_t count = is_uniform(tensor) ? std::min<int64_t>(tensor.size(), 1) : tensor.size();
  const int64_t shown = max_elements > 0 ? std::min(count, max_elements) : count;
  std::string text = "{";
  for (int64_t i = 0; i < shown; ++i) text += (i > 0 ? ", " : "") + element_text(tensor, i);
  return text + (shown < count ? ", ...}" : "}");
}

std::string types_text(const Types& types) { return to_text(Type::tuple(types)); }

struct AttrText {
  int64_t max_elements;

  std::string operator()(int64_t number) const { return std::to_string(number); }
  std::string operator()(double number) const { return element_text(Tensor::scalar(DType::F32, number), 0); }
  std::string operator()(DType dtype) const { return std::string(to_text(dtype)); }
  std::string operator()(const Tensor& tensor) const { return to_text(tensor, max_elements); }
  std::string operator()(const std::string& text) const {
    const bool cut = max_elements > 0 && std::ssize(text) > 8 * max_elements;
    return cut ? in_quotes(text.substr(0, 8 * max_elements)) + "..." : in_quotes(text);
  }
  template <class T>
  std::string operator()(const std::vector<T>& items) const {
    return "[" + join(items, ",", *this) + "]";
  }
};

class Printer {
 public:
  Printer(const Function& function, const PrintOptions& options)
      : function_(function), options_(options), names_(printed_names(function)) {}

  std::string function_text() {
    text_ = fmt::format("func @{}{}", word_or_quoted(function_.name), params_text(function_.body.params, true));
    if (!function_.result_types.empty() && (options_.types || function_.name != "main")) {
      text_ += " -> " + types_text(function_.result_types);
    }
    print_body(function_.body, 0);
    return text_ + "\n";
  }

  std::string line_text(const Binding& binding) const {
    const bool is_const = binding.kind() == OpKind::Const && binding.attrs.find("value") != nullptr;
    const bool typed = options_.types ? !is_const : binding.kind() == OpKind::Opaque || is_recursive_lambda(binding);
    std::string line = join(binding.results, ", ", [&](Var var) { return definition_text(var, typed); });
    line += (line.empty() ? "= " : " = ") + dotted_or_quoted(binding.name());
    if (is_const) return line + " " + attr_text(*binding.attrs.find("value"), options_.max_elements);

    Strings arguments;
    for (const Var operand : binding.operands) arguments.push_back(name(operand));
    for (const auto& [key, value] : binding.attrs)
      arguments.push_back(key + "=" + attr_text(value, options_.max_elements));
    return arguments.empty() ? line : line + " " + join(arguments, ", ");
  }

 private:
  std::string name(Var var) const { return var.id < names_.size() ? names_[var.id] : "_"; }

  std::string definition_text(Var var, bool typed) const {
    if (!typed || var.id >= names_.size() || function_.type(var).is_none()) return name(var);
    return name(var) + ": " + to_text(function_.type(var));
  }

  std::string param_text(Var param, bool typed) const {
    std::string text = definition_text(param, typed);
    if (param.id >= names_.size() || !function_.vars[param.id].default_value) return text;
    const Tensor& value = *function_.vars[param.id].default_value;
    const bool has_stated_type = identical(function_.type(param), Type::of(value));
    return text + " = " +
           (has_stated_type ? elements_text(value, options_.max_elements) : to_text(value, options_.max_elements));
  }

  std::string params_text(const Vars& params, bool typed) const {
    return "(" + join(params, ", ", [&](Var param) { return param_text(param, typed); }) + ")";
  }

  void print_binding(const Binding& binding, size_t indent) {
    const size_t line_start = text_.size();
    text_ += std::string(indent, ' ') + line_text(binding);
    if (&binding == options_.marked) text_.replace(line_start, 2, "=>");
    const bool typed_params = options_.types || binding.kind() == OpKind::Lambda || binding.kind() == OpKind::Opaque;
    for (const Block& block : binding.blocks) {
      if (!block.params.empty()) text_ += " " + params_text(block.params, typed_params);
      print_body(block, indent);
    }
    text_ += "\n";
  }

  void print_body(const Block& block, size_t indent) {
    text_ += " {\n";
    for (const Binding& binding : block.bindings) print_binding(binding, indent + 2);
    const bool is_body = &block == &function_.body;
    text_ += std::string(indent + 2, ' ') + (is_body ? "return" : "yield");
    for (size_t i = 0; i < block.results.size(); ++i) {
      text_ += (i > 0 ? ", " : " ") + name(block.results[i]);
      if (is_body && i < function_.result_names.size()) text_ += " as " + in_quotes(function_.result_names[i]);
    }
    text_ += "\n" + std::string(indent, ' ') + "}";
  }

  const Function& function_;
  const PrintOptions& options_;
  Strings names_;
  std::string text_;
};

}  // namespace

Strings printed_names(const Function& function) {
  Strings names(function.vars.size());
  std::unordered_set<std::string_view> taken;
  int anonymous = 0;
  const auto name = [&](Var var) {
    if (var.id >= names.size() || !names[var.id].empty()) return;
    const std::string& hint = function.vars[var.id].name;
    names[var.id] =
        "%" + (!hint.empty() && taken.insert(hint).second ? word_or_quoted(hint) : std::to_string(anonymous++));
  };
  for_each_definition(function.body, name);
  for_each_use(function.body, name);
  for (uint32_t id = 0; id < names.size(); ++id) name({id});
  return names;
}

std::string to_text(const Tensor& tensor, int64_t max_elements) {
  return fmt::format("{}{} {}", to_text(tensor.dtype()), to_text(tensor.shape()), elements_text(tensor, max_elements));
}

std::string attr_text(const Attr& attr, int64_t max_elements) { return std::visit(AttrText{max_elements}, attr); }

std::string to_text(const Function& function, const Binding& binding, const PrintOptions& options) {
  return Printer(function, options).line_text(binding);
}

std::string to_text(const Function& function, const PrintOptions& options) {
  return Printer(function, options).function_text();
}

std::string to_text(const Module& module, const PrintOptions& options) {
  const auto constructor_text = [](const Constructor& constructor) {
    return word_or_quoted(constructor.name) + types_text(constructor.fields);
  };
  Strings items;
  for (const DataType& type : module.data_types()) {
    items.push_back(
        fmt::format("data {} {{ {} }}\n", word_or_quoted(type.name), join(type.constructors, ", ", constructor_text)));
  }
  for (const auto& function : module.functions()) items.push_back(to_text(*function, options));
  return join(items, "\n");
}

std::string to_file_text(const Module& module) { return fmt::format("irvet {}\n\n{}", kTextVersion, to_text(module)); }

}  // namespace irvet

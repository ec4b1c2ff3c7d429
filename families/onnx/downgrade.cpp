#include "families/onnx/downgrade.h"

#include <algorithm>

#include "families/onnx/history.h"
#include "families/onnx/upgrade.h"
#include "verifier/ir/analysis.h"
#include "verifier/ops/op.h"
#include "verifier/support/error.h"

namespace irvet {
namespace {

/// By variable id: the value of a `const`, else null.
using Constants = std::vector<const Tensor*>;

Constants find_constants(const Function& function) {
  Constants constants(function.vars.size());
  for_each_binding(function.body, [&](const Binding& binding) {
    if (binding.kind() == OpKind::Const) constants[binding.result().id] = &binding.attr<Tensor>("value");
  });
  return constants;
}

const OpHistory& history_of(const Binding& binding) {
  const OpKind kind = binding.kind();
  const OpHistory* history = kind == OpKind::If      ? find_history("If")
                             : kind == OpKind::Loop  ? find_history("Loop")
                             : kind == OpKind::Const ? find_history("Constant")
                                                     : find_history(*binding.op);
  if (history == nullptr) throw Unsupported("ONNX has no '{}'", binding.name());
  return *history;
}

/// None unless importing the attribute gives the same constant again.
std::optional<Attr> as_attr(const Tensor* value, MovedForm form) {
  if (value == nullptr || value->size() == 0) return std::nullopt;
  if (form == MovedForm::Ints || form == MovedForm::OneInt) {
    if (value->dtype() != DType::I64 || value->rank() != 1) return std::nullopt;
    return form == MovedForm::Ints ? Attr(value->to_ints()) : Attr(value->as_int(0));
  }
  const double element = value->as_double(0);
  if (value->rank() != 0 || round_to(DType::F32, element) != element) return std::nullopt;
  if (form == MovedForm::Float && value->dtype() != DType::F32) return std::nullopt;
  return element;
}

bool is_default(const Binding& binding, const std::string& name, const Attr& value) {
  const AttrSpec* spec = binding.op->find_attr(name);
  return spec != nullptr && spec->default_value && identical(*spec->default_value, value);
}

bool has_bf16_param(const Module& module) {
  const auto is_bf16 = [](const Type& type) { return type.is_tensor() && type.dtype() == DType::BF16; };
  return std::ranges::any_of(module.functions(), [&](const auto& function) {
    return std::ranges::any_of(function->types(function->body.params), is_bf16);
  });
}

/// A binding, with all that decides which opsets can express it.
struct Demand {
  TypedBinding typed;
  const OpHistory& history;
  /// By operand.
  std::vector<const Tensor*> constants;

  bool splits_evenly() const {
    const Type& input = typed.operands[0];
    if (!input.has_rank()) return false;
    return floor_mod(input.dim(typed.binding.attr<int64_t>("axis")), std::ssize(typed.results)).is(0);
  }

  bool has_attrs(int opset) const {
    return std::ranges::all_of(typed.binding.attrs, [&](const Attrs::Entry& entry) {
      const auto& [name, value] = entry;
      if (history.has_attr(name, opset) || is_default(typed.binding, name, value)) return true;
      return name == "num_outputs" && splits_evenly();
    });
  }

  bool has_operands(int opset) const {
    for (size_t i = 0; i < constants.size(); ++i) {
      if (!typed.binding.operands[i] || history.has_operand(i, opset)) continue;
      const auto moved = std::ranges::find(history.moved, i, &MovedAttr::operand);
      if (moved == history.moved.end() || !as_attr(constants[i], moved->form)) return false;
    }
    return true;
  }

  /// Whether ceil_mode would make a window that starts in the padding, which only opset 22 says to drop.
  bool drops_last_window() const {
    const Binding& pool = typed.binding;
    if (pool.attr<int64_t>("ceil_mode") == 0) return false;
    if (!typed.operands[0].has_rank()) return true;
    const size_t axes = pool.attr<Sizes>("kernel_shape").size();
    const Sizes strides = pool.attr_or("strides", Sizes(axes, 1));
    const Sizes dilations = pool.attr_or("dilations", Sizes(axes, 1));
    const Sizes pads = pool.attr_or("pads", Sizes(2 * axes, 0));
    for (size_t i = 0; i < axes; ++i) {
      const int64_t window = (pool.attr<Sizes>("kernel_shape")[i] - 1) * dilations[i] + 1;
      const Dim slack = typed.operands[0].shape()[i + 2] + pads[i] + pads[i + axes] - window;
      if (!(typed.results[0].shape()[i + 2] == ceil_div(slack, strides[i]) + 1).is_true()) return true;
    }
    return false;
  }

  /// The first opset in which the operator takes the containers that it has here, if that is later than its own.
  int first_with_containers() const {
    const Binding& binding = typed.binding;
    const auto count = [](const Types& types, TypeKind kind) { return std::ranges::count(types, kind, &Type::kind); };
    if (binding.is("OptionalHasElement") || binding.is("OptionalGetElement"))
      return count(typed.operands, TypeKind::Optional) == 0 ? 18 : 0;
    if (binding.blocks.empty() && !binding.is("identity")) return 0;
    if (count(typed.results, TypeKind::Optional) > 0) return 16;
    return count(typed.results, TypeKind::Sequence) == 0 ? 0 : binding.blocks.empty() ? 14 : 13;
  }

  /// The first opset in which the operator means what it means now, for these operands.
  int first_with_meaning() const {
    const Binding& binding = typed.binding;
    if (const int first = first_with_containers(); first > 0) return first;
    if (binding.is("Softmax") || binding.is("LogSoftmax")) {
      return flattening_is_harmless(typed.operands[0], binding.attr<int64_t>("axis")) ? 0 : 13;
    }
    if (binding.is("QuantizeLinear") || binding.is("DequantizeLinear")) {
      return typed.operands[1].sizes() == Sizes{} ? 0 : 13;
    }
    if (binding.is("AveragePool") || binding.is("MaxPool")) return drops_last_window() ? 22 : 0;
    if (binding.is("Mod")) return is_float(typed.results[0].dtype()) && binding.attr<int64_t>("fmod") == 0 ? 28 : 0;
    if (binding.is("Dropout")) return binding.results.size() > 1 ? 10 : 0;
    if (binding.is("Gemm")) return binding.operand(2) ? 0 : 11;
    if (binding.is("Resize")) return 11;
    if (binding.kind() == OpKind::Loop) return binding.operands.size() > 2 ? 0 : 11;
    return 0;
  }

  bool fits(int opset) const {
    return opset >= std::max({history.first_opset, history.modelled_opset, first_with_meaning()}) && has_attrs(opset) &&
           has_operands(opset) && !missing_from_opset(typed, history, opset);
  }

  /// Opset 11 brought negative axes and indices, axes in any order, and branches of different shapes. Runtimes take
  /// those in older opsets too, so they only raise the wish.
  bool wants_opset_11() const {
    const Binding& binding = typed.binding;
    if (binding.kind() == OpKind::If) {
      return !std::ranges::all_of(typed.results, [](const Type& type) { return type.sizes().has_value(); });
    }
    const auto* axis = std::get_if<int64_t>(binding.find_attr("axis"));
    if (axis != nullptr && *axis < 0) return true;
    const auto axes = std::ranges::find(history.moved, "axes", &MovedAttr::name);
    if (axes == history.moved.end() && !binding.is("Gather")) return false;
    const size_t operand = binding.is("Gather") ? 1 : axes->operand;
    if (!binding.operand(operand)) return false;
    if (constants[operand] == nullptr) return true;
    const Sizes values = constants[operand]->to_ints();
    return !std::ranges::is_sorted(values) || (!values.empty() && values.front() < 0);
  }
};

std::vector<Demand> find_demands(const Module& module) {
  std::vector<Demand> demands;
  for (const Module::FunctionPtr& function : module.functions()) {
    const Constants constants = find_constants(*function);
    for_each_binding(function->body, [&](const Binding& binding) {
      if (binding.kind() == OpKind::Opaque || binding.kind() == OpKind::Call) return;
      demands.push_back(
          {{binding, function->types(binding.operands), function->types(binding.results)}, history_of(binding)});
      for (const Var var : binding.operands) demands.back().constants.push_back(var ? constants[var.id] : nullptr);
    });
  }
  return demands;
}

class Downgrader {
 public:
  Downgrader(Function& function, int opset, bool defaults)
      : function_(function), opset_(opset), defaults_(defaults), constants_(find_constants(function)) {}

  void run() {
    const std::vector<int> uses_before = count_uses(function_);
    edit_each_binding(function_.body, [&](Binding& binding) {
      if (binding.kind() != OpKind::Tensor) return;
      rewrite_attrs(binding);
      rewrite_operands(binding);
    });
    const std::vector<int> uses_after = count_uses(function_);
    fix_constants(function_.body, [&](Var var) {
      // Import leaves an old Resize's empty operands unread, and they must not pile up with each trip.
      const bool was_operand = uses_before[var.id] > 0 || (opset_ < 13 && constants_[var.id]->size() == 0);
      return was_operand && uses_after[var.id] == 0;
    });
  }

 private:
  void rewrite_attrs(Binding& binding) const {
    const OpHistory& history = history_of(binding);
    const bool old_softmax = opset_ < 13 && (binding.is("Softmax") || binding.is("LogSoftmax"));
    for (const AttrSpec& spec : binding.op->attrs) {
      if (!history.has_attr(spec.name, opset_)) {
        binding.attrs.erase(spec.name);
      } else if ((defaults_ || old_softmax) && spec.default_value && binding.attrs.find(spec.name) == nullptr) {
        binding.attrs.set(spec.name, *spec.default_value);
      }
    }
    if (opset_ >= 18 && binding.is("Split") && !binding.operand(1)) {
      binding.attrs.set("num_outputs", std::ssize(binding.results));
    }
  }

  void rewrite_operands(Binding& binding) const {
    const OpHistory& history = history_of(binding);
    for (const MovedAttr& moved : history.moved) {
      const Var operand = binding.operand(moved.operand);
      if (opset_ >= history.moved_opset || !operand) continue;
      binding.attrs.set(moved.name, *as_attr(constants_[operand.id], moved.form));
      binding.operands[moved.operand] = {};
    }
    while (!binding.operands.empty() && !binding.operands.back()) binding.operands.pop_back();
  }

  /// Drops the constants that are spent, and adds the operands that only ONNX needs.
  void fix_constants(Block& block, const std::function<bool(Var)>& is_spent) {
    for (Binding& binding : std::exchange(block.bindings, {})) {
      if (binding.kind() == OpKind::Const && is_spent(binding.result())) continue;
      for (Block& nested : binding.blocks) fix_constants(nested, is_spent);
      for (size_t i = 1; opset_ < 13 && binding.is("Resize") && i < 3; ++i) {
        if (binding.operands[i]) continue;
        binding.operands[i] = add(block, {standard_op("const"), {}, {{"value", Tensor()}}}, Type::of(Tensor()));
      }
      // The specification allows Pad's axes to be i32, but ONNX's own shape inference does not.
      if (const Var axes = binding.operand(3);
          axes && binding.is("Pad") && function_.type(axes).dtype() == DType::I32) {
        binding.operands[3] = add(block, {standard_op("Cast"), {axes}, {{"to", DType::I64}}},
                                  function_.type(axes).with_dtype(DType::I64));
      }
      block.bindings.push_back(std::move(binding));
    }
  }

  Var add(Block& block, Binding binding, Type type) {
    binding.results = {function_.new_var(std::move(type))};
    return block.bindings.emplace_back(std::move(binding)).result();
  }

  Function& function_;
  int opset_;
  bool defaults_;
  Constants constants_;
};

}  // namespace

int choose_opset(const Module& module, int wish, std::optional<int> fixed) {
  const std::vector<Demand> demands = find_demands(module);
  const auto misfit = [&](int opset) {
    return std::ranges::find_if_not(demands, [&](const Demand& demand) { return demand.fits(opset); });
  };
  if (fixed) {
    if (misfit(*fixed) == demands.end()) return *fixed;
    throw Unsupported("opaque nodes need opset {}, which cannot express a {} of the program", *fixed,
                      misfit(*fixed)->typed.binding.name());
  }
  wish = std::clamp(wish, kOldestExportedOpset, kNewestOpset);
  if (wish < 11 && std::ranges::any_of(demands, &Demand::wants_opset_11)) wish = 11;
  // An input that only becomes a result has no operator to ask for this, but may get an Identity.
  if (wish < 13 && has_bf16_param(module)) wish = 13;
  for (int opset = wish; opset <= kNewestOpset; ++opset) {
    if (misfit(opset) == demands.end()) return opset;
  }
  for (int opset = wish - 1; opset >= kOldestExportedOpset; --opset) {
    if (misfit(opset) == demands.end()) return opset;
  }
  throw Unsupported("no one opset can express both a {} and the rest of the program",
                    misfit(kNewestOpset)->typed.binding.name());
}

bool fits_opset(const Function& function, const Binding& binding, int opset) {
  const OpHistory* history = find_history(*binding.op);
  if (history == nullptr) return false;
  Demand demand{{binding, function.types(binding.operands), function.types(binding.results)}, *history};
  for (const Type& type : demand.typed.operands) demand.constants.push_back(type.constant());
  return demand.fits(opset) && (opset >= 11 || !demand.wants_opset_11());
}

void downgrade(Function& function, int opset, bool defaults) { Downgrader(function, opset, defaults).run(); }

}  // namespace irvet

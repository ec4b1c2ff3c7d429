#include "families/onnx/upgrade.h"

#include <algorithm>

#include "families/onnx/history.h"
#include "verifier/composites/composite.h"
#include "verifier/ops/checks.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

template <class T>
const T* stated(const Binding& binding, std::string_view name) {
  return std::get_if<T>(binding.attrs.find(name));
}

DType subject_dtype(const LiftedFunction& draft, const Binding& binding) {
  const Type type = draft.inferred(binding.operand(0));
  if (!type.is_tensor()) throw Unsupported("the dtype of {} is not known", binding.name());
  return type.dtype();
}

/// None if the attribute is absent, or is of a wrong kind and so stays for the checker to find.
std::optional<Tensor> as_operand(const LiftedFunction& draft, const Binding& binding, const MovedAttr& moved) {
  if (moved.form == MovedForm::Ints) {
    const auto* values = stated<Sizes>(binding, moved.name);
    return values != nullptr ? std::optional(Tensor::list(*values)) : std::nullopt;
  }
  if (moved.form == MovedForm::OneInt) {
    const auto* value = stated<int64_t>(binding, moved.name);
    return value != nullptr ? std::optional(Tensor::list({*value})) : std::nullopt;
  }
  const auto* value = stated<double>(binding, moved.name);
  if (value == nullptr) return std::nullopt;
  return Tensor::scalar(moved.form == MovedForm::Float ? DType::F32 : subject_dtype(draft, binding), *value);
}

void move_attrs_to_operands(LiftedFunction& draft, Binding& binding, const OpHistory& history) {
  for (const MovedAttr& moved : history.moved) {
    std::optional<Tensor> value = as_operand(draft, binding, moved);
    if (!value) continue;
    binding.attrs.erase(moved.name);
    if (value->size() == 0 && binding.op->operand_spec(moved.operand)->presence == Presence::Optional) continue;
    binding.operands.resize(std::max(binding.operands.size(), moved.operand + 1));
    binding.operands[moved.operand] = draft.constant(std::move(*value));
  }
}

/// The operator works on the rows of its operand flattened at the axis.
void append_old_softmax(LiftedFunction& draft, Binding binding) {
  if (binding.attrs.find("axis") == nullptr) binding.attrs.set("axis", int64_t{1});
  const auto* axis = stated<int64_t>(binding, "axis");
  const Var x = binding.operand(0);
  const Type type = draft.inferred(x);
  if (axis == nullptr || !type.is_tensor() || flattening_is_harmless(type, *axis)) {
    return draft.append(std::move(binding));
  }
  const Var rows = draft.emit("Flatten", {x}, {{"axis", *axis}});
  binding.operands[0] = rows;
  binding.attrs.erase("axis");
  const Var normalized = draft.emit(binding.name(), binding.operands, binding.attrs);

  const std::optional<Sizes> sizes = type.sizes();
  const Var shape = sizes ? draft.constant(Tensor::list(*sizes)) : draft.emit("Shape", {x});
  Binding reshape{.op = standard_op("Reshape"), .operands = {normalized, shape}, .results = binding.results};
  if (!sizes || element_count(*sizes) == 0) reshape.attrs.set("allowzero", int64_t{1});
  draft.append(std::move(reshape));
}

/// The mask had the dtype of the data.
void append_old_dropout(LiftedFunction& draft, Binding binding) {
  const DType dtype = subject_dtype(draft, binding);
  const Var mask = std::exchange(binding.results[1], draft.new_var());
  Binding cast{
      .op = standard_op("Cast"), .operands = {binding.results[1]}, .attrs = {{"to", dtype}}, .results = {mask}};
  draft.append(std::move(binding));
  draft.append(std::move(cast));
}

void upgrade_batch_normalization(Binding& binding, int opset) {
  const auto* spatial = opset < 9 ? stated<int64_t>(binding, "spatial") : nullptr;
  if ((spatial != nullptr && *spatial == 0) || (opset < 14 && binding.results.size() > 1)) {
    throw Unsupported("this form of BatchNormalization has no current one");
  }
  if (spatial != nullptr) binding.attrs.erase("spatial");
}

/// Opset 10 does not say how `nearest` rounds, and runtimes agree only on enlarging.
void upgrade_first_resize(const LiftedFunction& draft, Binding& binding, bool only_enlarges) {
  const auto* mode = stated<std::string>(binding, "mode");
  if (mode == nullptr || *mode == "nearest") {
    const Type scales = draft.inferred(binding.operand(1));
    const auto enlarges = [](double scale) { return scale >= 1; };
    if (!only_enlarges &&
        (scales.constant() == nullptr || !std::ranges::all_of(scales.constant()->to_doubles(), enlarges))) {
      throw Unsupported("opset 10 does not define this Resize");
    }
    binding.attrs.set("nearest_mode", "floor");
  }
  binding.attrs.set("coordinate_transformation_mode", "asymmetric");
  binding.operands = {binding.operand(0), Var{}, binding.operand(1)};
}

void upgrade_resize(const LiftedFunction& draft, Binding& binding, int opset) {
  if (opset < 11) return upgrade_first_resize(draft, binding, /*only_enlarges=*/opset < 10);
  const auto* transformation = stated<std::string>(binding, "coordinate_transformation_mode");
  if (opset < 13 && transformation != nullptr && *transformation == "tf_half_pixel_for_nn") {
    throw Unsupported("tf_half_pixel_for_nn has no current form");
  }
  // An empty tensor stands for an operand that is left out.
  for (size_t i = 1; i < binding.operands.size(); ++i) {
    if (draft.inferred(binding.operands[i]).sizes() == Sizes{0}) binding.operands[i] = {};
  }
  while (!binding.operands.empty() && !binding.operands.back()) binding.operands.pop_back();
}

void upgrade_dft(LiftedFunction& draft, Binding& binding) {
  const auto* axis = stated<int64_t>(binding, "axis");
  binding.operands.resize(3);
  binding.operands[2] = draft.constant(Tensor::list({axis != nullptr ? *axis : 1}).reshaped({}));
  binding.attrs.erase("axis");
}

void upgrade_grid_sample(LiftedFunction&, Binding& binding) {
  const auto* mode = stated<std::string>(binding, "mode");
  if (mode != nullptr && mode->starts_with("bi")) binding.attrs.set("mode", mode->substr(2));
}

void upgrade_hamming_window(LiftedFunction&, Binding& binding) {
  binding.attrs.set("alpha", round_to(DType::F32, 25.0 / 46));
  binding.attrs.set("beta", round_to(DType::F32, 21.0 / 46));
}

void upgrade_roi_align(LiftedFunction&, Binding& binding) {
  binding.attrs.set("coordinate_transformation_mode", "output_half_pixel");
}

/// For an operator whose form has changed as a whole. Hardmax is then treated as Softmax is.
void upgrade_reformed(LiftedFunction& draft, Binding& binding) {
  using Upgrade = std::pair<std::string_view, void (*)(LiftedFunction&, Binding&)>;
  constexpr Upgrade kUpgrades[] = {{"DFT", upgrade_dft},
                                   {"GridSample", upgrade_grid_sample},
                                   {"HammingWindow", upgrade_hamming_window},
                                   {"Hardmax", [](LiftedFunction&, Binding&) {}},
                                   {"RoiAlign", upgrade_roi_align}};
  const auto* found = std::ranges::find(kUpgrades, binding.name(), &Upgrade::first);
  if (found == std::end(kUpgrades)) throw Unsupported("this form of {} has no current one", binding.name());
  found->second(draft, binding);
}

}  // namespace

Var LiftedFunction::new_var(std::string name) {
  inferred_.emplace_back();
  return function.new_var({}, std::move(name));
}

Types LiftedFunction::inferred(const Vars& vars) const {
  Types types;
  types.reserve(vars.size());
  for (const Var var : vars) types.push_back(inferred(var));
  return types;
}

void LiftedFunction::append(Binding binding) {
  const auto is_untyped = [&](Var var) { return var && inferred(var).is_none(); };
  Types results;
  if (binding.kind() == OpKind::Const) {
    results = {Type::of(binding.attr<Tensor>("value"))};
  } else if (std::ranges::none_of(binding.operands, is_untyped)) {
    try {
      results = infer_tensor_op(binding, inferred(binding.operands));
    } catch (const TypeError& fault) {
      if (fault.label() == kUnmodelled) throw Unsupported(fault.what());
      // The checker will find it again, and say where it is.
      if (fault.label().find("dtype") == std::string::npos) ++shape_faults;
    }
  }
  for (size_t i = 0; i < std::min(results.size(), binding.results.size()); ++i) {
    set_inferred(binding.results[i], std::move(results[i]));
  }
  bindings.push_back(std::move(binding));
}

Var LiftedFunction::emit(std::string_view op, Vars operands, Attrs attrs) {
  const Var result = new_var();
  append({.op = standard_op(op), .operands = std::move(operands), .attrs = std::move(attrs), .results = {result}});
  return result;
}

Var LiftedFunction::constant(Tensor value) { return emit("const", {}, {{"value", std::move(value)}}); }

std::string_view current_name(std::string_view op, int opset) {
  if (op == "Scatter" && opset < 11) return "ScatterElements";
  return op == "Upsample" && opset < 10 ? "Resize" : op;
}

void append_upgraded(LiftedFunction& draft, Binding binding, std::string_view written_name, int opset) {
  const OpHistory& history = *find_history(written_name);
  if (opset < history.modelled_opset) upgrade_reformed(draft, binding);
  if (const auto* scales = written_name == "Upsample" ? stated<Floats>(binding, "scales") : nullptr) {
    binding.operands.push_back(draft.constant(Tensor::from_doubles(DType::F32, {std::ssize(*scales)}, *scales)));
    binding.attrs.erase("scales");
  }
  if (opset < history.no_ints_opset && is_int(subject_dtype(draft, binding))) {
    throw Unsupported("{} no longer takes integers", binding.name());
  }
  if (opset < history.moved_opset) move_attrs_to_operands(draft, binding, history);

  if (opset < 13 && (binding.is("Softmax") || binding.is("LogSoftmax") || binding.is("Hardmax"))) {
    return append_old_softmax(draft, std::move(binding));
  }
  if (opset < 10 && binding.is("Dropout") && binding.results.size() == 2) {
    return append_old_dropout(draft, std::move(binding));
  }
  if (binding.is("BatchNormalization")) upgrade_batch_normalization(binding, opset);
  if (binding.is("Resize")) upgrade_resize(draft, binding, opset);
  if (opset < 18 && binding.is("Split") && !binding.operand(1)) {
    binding.attrs.set("num_outputs", static_cast<int64_t>(binding.results.size()));
  }
  draft.append(std::move(binding));
}

bool flattening_is_harmless(const Type& type, int64_t axis) {
  if (axis == -1) return true;
  if (!type.has_rank()) return false;
  for (int64_t later = (axis < 0 ? axis + type.rank() : axis) + 1; later < type.rank(); ++later) {
    if (later < 0 || !type.dim(later).is(1)) return false;
  }
  return true;
}

}  // namespace irvet

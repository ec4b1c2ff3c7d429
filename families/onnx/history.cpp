#include "families/onnx/history.h"

#include <algorithm>
#include <map>

#include "verifier/ops/op.h"
#include "verifier/support/error.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

using Histories = std::map<std::string, OpHistory, std::less<>>;

/// A fact about several operators, whose names are separated by spaces.
template <class Fact>
struct FactRow {
  std::string_view ops;
  Fact fact;
};

/// For the oldest operators, the first opset with the form that they have in opset 7.
constexpr FactRow<int> kFirstOpsets[] = {
    {"ArgMax ArgMin Constant Conv ConvTranspose DepthToSpace Flatten Gather GlobalAveragePool GlobalMaxPool Hardmax "
     "Identity If LRN LogSoftmax Loop LpNormalization MatMul MaxPool MaxRoiPool Not RandomNormal RandomNormalLike "
     "RandomUniform RandomUniformLike ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin "
     "ReduceProd ReduceSum ReduceSumSquare Shape Size Slice Softmax Softplus Softsign SpaceToDepth Squeeze TopK "
     "Transpose Unsqueeze",
     1},
    {"GlobalLpPool LpPool Pad Split", 2},
    {"Concat", 4},
    {"Reshape", 5},
    {"Abs Cast Ceil Clip Elu Exp Floor HardSigmoid InstanceNormalization LeakyRelu Log Max Mean Min Neg Reciprocal "
     "Relu Selu Sigmoid Sqrt Sum Tanh Tile",
     6},
    {"Acos Add And Asin Atan AveragePool BatchNormalization Cos Div Dropout Equal GRU Gemm Greater LSTM Less Mul "
     "Multinomial Or PRelu Pow RNN Sin Sub Tan Upsample Xor",
     7},
    // Experimental operators, which ONNX's checker still lets through.
    {"ATen Affine ConstantFill Crop DynamicSlice GRUUnit GivenTensorFill ImageScaler ParametricSoftplus Scale "
     "ScaledTanh",
     7},
    {"Expand Scan", 8},
    {"Acosh Asinh Atanh Compress ConstantOfShape Cosh Erf EyeLike IsNaN MaxUnpool MeanVarianceNormalization NonZero "
     "OneHot Scatter Shrink Sign Sinh TfIdfVectorizer Where",
     9},
    {"ConvInteger DequantizeLinear IsInf MatMulInteger Mod NonMaxSuppression QLinearConv QLinearMatMul QuantizeLinear "
     "Resize ReverseSequence RoiAlign StringNormalizer ThresholdedRelu",
     10},
    {"BitShift ConcatFromSequence CumSum Det DynamicQuantizeLinear GatherElements GatherND Range Round ScatterElements "
     "ScatterND SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength SplitToSequence "
     "Unique",
     11},
    {"Celu Einsum GreaterOrEqual LessOrEqual NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", 12},
    {"HardSwish Trilu", 14},
    {"Bernoulli CastLike Optional OptionalGetElement OptionalHasElement", 15},
    {"GridSample", 16},
    {"BlackmanWindow DFT HammingWindow HannWindow LayerNormalization MelWeightMatrix STFT SequenceMap", 17},
    {"BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CenterCropPad Col2Im GroupNormalization Mish", 18},
    {"DeformConv", 19},
    {"AffineGrid Gelu ImageDecoder RegexFullMatch StringConcat StringSplit", 20},
    {"Attention RMSNormalization RotaryEmbedding", 23},
    {"Swish TensorScatter", 24},
    {"BitCast CumProd", 26},
    {"CausalConvWithState LinearAttention", 27},
    {"SwiGLU", 28},
    {"DequantizePacked Expm1 GeGLU GroupedMatMul Log1p LogCumSumExp Pack Unpack", 29},
};

constexpr FactRow<int> kReformed[] = {
    {"Scan", 9},
    {"Compress LpPool OneHot", 11},
    {"Hardmax", 13},
    {"DFT GridSample", 20},
    {"GroupNormalization", 21},
    {"RoiAlign", 16},
    {"HammingWindow", 29},
};

constexpr FactRow<int> kLateBf16[] = {
    {"BatchNormalization CumSum", 14},
    {"GreaterOrEqual If LeakyRelu LessOrEqual Loop PRelu Where", 16},
    {"DequantizeLinear QuantizeLinear", 19},
    {"ConstantOfShape IsInf", 20},
    {"AveragePool Conv ConvTranspose Cos Elu GlobalAveragePool GlobalMaxPool HardSigmoid HardSwish "
     "InstanceNormalization MaxPool Round Sin Softplus",
     22},
    {"QLinearMatMul", 21},
    {"Acos Acosh Asin Asinh Atan Atanh Cosh EyeLike GRU GlobalLpPool GridSample LSTM LpNormalization LpPool Mish "
     "NegativeLogLikelihoodLoss RNN Selu Sinh Softsign Tan ThresholdedRelu DeformConv Det MaxRoiPool MaxUnpool "
     "RoiAlign",
     22},
    {"SplitToSequence TopK", 24},
    {"Range", 27},
    {"Celu Compress Einsum OneHot Optional OptionalGetElement OptionalHasElement ReverseSequence Unique", 28},
    {"ConcatFromSequence SequenceAt SequenceConstruct SequenceErase SequenceInsert SequenceLength", kNewestOpset + 1},
};

constexpr FactRow<int> kDroppedInts[] = {{"Erf", 13}, {"ReduceLogSum ReduceLogSumExp", 28}};

constexpr std::string_view kLateReductions =
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare";

constexpr FactRow<int> kMovedOpsets[] = {
    {"Slice TopK", 10},    {"Clip Pad", 11}, {"Dropout", 12}, {"ReduceSum Split Squeeze Unsqueeze", 13},
    {kLateReductions, 18},
};

constexpr FactRow<MovedAttr> kMovedAttrs[] = {
    {"Clip", {"min", 1, MovedForm::Element}},        {"Clip", {"max", 2, MovedForm::Element}},
    {"Dropout", {"ratio", 1, MovedForm::Float}},     {"Pad", {"pads", 1, MovedForm::Ints}},
    {"Pad", {"value", 2, MovedForm::Element}},       {"ReduceSum Squeeze Unsqueeze", {"axes", 1, MovedForm::Ints}},
    {kLateReductions, {"axes", 1, MovedForm::Ints}}, {"Slice", {"starts", 1, MovedForm::Ints}},
    {"Slice", {"ends", 2, MovedForm::Ints}},         {"Slice", {"axes", 3, MovedForm::Ints}},
    {"Split", {"split", 1, MovedForm::Ints}},        {"TopK", {"k", 1, MovedForm::OneInt}},
};

constexpr FactRow<NewAttr> kNewAttrs[] = {
    {"ArgMax ArgMin", {"select_last_index", 12}},
    {"Attention", {"left_window_size", 25}},
    {"Attention", {"right_window_size", 25}},
    {"AveragePool MaxPool", {"ceil_mode", 10}},
    {"AveragePool", {"dilations", 19}},
    {"BatchNormalization", {"training_mode", 14}},
    {"Cast CastLike QuantizeLinear", {"saturate", 19}},
    {"Cast CastLike", {"round_mode", 24}},
    {"CausalConvWithState", {"dilation", 29}},
    {"DepthToSpace", {"mode", 11}},
    {"DequantizeLinear QuantizeLinear", {"axis", 13}},
    {"DequantizeLinear QuantizeLinear", {"block_size", 21}},
    {"DequantizeLinear", {"output_dtype", 23}},
    {"Dropout", {"seed", 12}},
    {"GatherND", {"batch_dims", 12}},
    {"GRU LSTM RNN", {"layout", 14}},
    {"LinearAttention", {"v_num_heads", 29}},
    {"LpPool", {"ceil_mode", 18}},
    {"LpPool", {"dilations", 18}},
    {"MaxPool", {"storage_order", 8}},
    {"MaxPool", {"dilations", 10}},
    {"MeanVarianceNormalization", {"epsilon", 29}},
    {"QuantizeLinear", {"output_dtype", 21}},
    {"QuantizeLinear", {"precision", 23}},
    {"Range", {"stash_type", 27}},
    {"RoiAlign", {"coordinate_transformation_mode", 16}},
    {"ReduceSum", {"noop_with_empty_axes", 13}},
    {kLateReductions, {"noop_with_empty_axes", 18}},
    {"Reshape", {"allowzero", 14}},
    {"Resize", {"coordinate_transformation_mode", 11}},
    {"Resize", {"cubic_coeff_a", 11}},
    {"Resize", {"exclude_outside", 11}},
    {"Resize", {"extrapolation_value", 11}},
    {"Resize", {"nearest_mode", 11}},
    {"Resize", {"antialias", 18}},
    {"Resize", {"axes", 18}},
    {"Resize", {"keep_aspect_ratio_policy", 18}},
    {"ScatterElements ScatterND", {"reduction", 16}},
    {"Shape", {"start", 15}},
    {"Shape", {"end", 15}},
    {"SpaceToDepth", {"mode", 28}},
    {"Split", {"num_outputs", 18}},
    {"TopK", {"largest", 11}},
    {"TopK", {"sorted", 11}},
};

constexpr FactRow<NewOperand> kNewOperands[] = {
    {"Attention", {6, 24}}, {"Dropout", {2, 12}}, {"Pad", {3, 18}},
    {"Resize", {2, 11}},    {"Resize", {3, 11}},  {"Slice", {4, 10}},
};

constexpr FactRow<NewOperand> kNewResults[] = {{"LinearAttention", {2, 29}}, {"MaxPool", {1, 8}}};

constexpr DTypeSet kInts8{DType::I8, DType::U8};
constexpr DTypeSet kInts16{DType::I16, DType::U16};

constexpr FactRow<NewDTypes> kNewDTypes[] = {
    {"Add Div Mul Sub", {0, kInts8 | kInts16, 14}},
    {"BitShift", {0, kSignedInts, 28}},
    {"Celu", {0, {DType::F16, DType::F64}, 28}},
    {"Clip Max MaxPool Min Pow", {0, kInts, 12}},
    {"CumSum", {0, {DType::F16}, 14}},
    {"DequantizeLinear", {0, kInts16, 21}},
    {"DequantizeLinear QuantizeLinear", {1, {DType::F16, DType::I32}, 19}},
    {"Dropout", {1, {DType::BF16}, 22}},
    {"Equal", {0, kNumbers - DTypeSet{DType::I32, DType::I64}, 11}},
    {"Flatten Gemm Greater Less MatMul PRelu", {0, kAnyDType - kFloats, 9}},
    {"Flatten Squeeze Transpose Unsqueeze", {0, kPackedFloat8s, 21}},
    {"GatherND ScatterND", {1, {DType::I32}, 29}},
    {"IsInf", {0, {DType::F16}, 20}},
    {"Pad TopK", {0, kInts, 11}},
    {"Pad", {0, {DType::Bool}, 13}},
    {"Pow", {1, {DType::BF16}, 15}},
    {"Pow", {1, kInts, 12}},
    {"QLinearMatMul", {1, {DType::F16}, 21}},
    {"QuantizeLinear", {0, {DType::F16}, 19}},
    {"QuantizeLinear", {2, kInts16, 21}},
    {"Range", {0, {DType::F16}, 27}},
    {"ReduceMax ReduceMin", {0, kInts8, 12}},
    {"ReduceMax ReduceMin", {0, {DType::Bool}, 20}},
    {"Relu", {0, kInts, 14}},
};

constexpr std::pair<DTypeSet, int> kPackedOpsets[] = {
    {kPackedFloat8s, 19}, {{DType::I4, DType::U4}, 21}, {{DType::F4E2M1}, 23}, {{DType::I2, DType::U2}, 25}};

struct NewValue {
  std::string_view op;
  std::string_view attr;
  std::string_view value;
  int opset;
};

constexpr NewValue kNewValues[] = {
    {"Pad", "mode", "wrap", 19},
    {"Resize", "coordinate_transformation_mode", "half_pixel_symmetric", 19},
    {"ScatterElements", "reduction", "max", 18},
    {"ScatterElements", "reduction", "min", 18},
    {"ScatterElements", "reduction", "mean", 29},
    {"ScatterND", "reduction", "mean", 29},
    {"ScatterND", "reduction", "max", 18},
    {"ScatterND", "reduction", "min", 18},
};

template <class Fact, size_t Count>
void enter(Histories& histories, const FactRow<Fact> (&rows)[Count], Fact OpHistory::* field) {
  for (const auto& [ops, fact] : rows) {
    for (const std::string& op : split(ops, ' ')) histories[op].*field = fact;
  }
}

template <class Fact, size_t Count>
void enter(Histories& histories, const FactRow<Fact> (&rows)[Count], std::vector<Fact> OpHistory::* field) {
  for (const auto& [ops, fact] : rows) {
    for (const std::string& op : split(ops, ' ')) (histories.at(op).*field).push_back(fact);
  }
}

Histories make_histories() {
  Histories histories;
  enter(histories, kFirstOpsets, &OpHistory::first_opset);
  enter(histories, kReformed, &OpHistory::modelled_opset);
  enter(histories, kLateBf16, &OpHistory::bf16_opset);
  enter(histories, kDroppedInts, &OpHistory::no_ints_opset);
  enter(histories, kMovedOpsets, &OpHistory::moved_opset);
  enter(histories, kMovedAttrs, &OpHistory::moved);
  enter(histories, kNewAttrs, &OpHistory::attrs);
  enter(histories, kNewOperands, &OpHistory::operands);
  enter(histories, kNewResults, &OpHistory::results);
  enter(histories, kNewDTypes, &OpHistory::dtypes);
  return histories;
}

std::optional<DType> operand_dtype(const TypedBinding& typed, size_t index) {
  if (index >= typed.operands.size() || !typed.operands[index].is_tensor()) return std::nullopt;
  return typed.operands[index].dtype();
}

bool holds_bf16(const Type& type) {
  if (type.is_container()) return holds_bf16(type.item());
  return type.is_tensor() && type.dtype() == DType::BF16;
}

bool has_bf16(const Types& types) { return std::ranges::any_of(types, holds_bf16); }

std::optional<DType> missing_packed_dtype(const Types& types, int opset) {
  for (const Type& type : types) {
    if (!type.is_tensor() || !kPacked.contains(type.dtype())) continue;
    for (const auto& [dtypes, first] : kPackedOpsets) {
      if (opset < first && dtypes.contains(type.dtype())) return type.dtype();
    }
  }
  return std::nullopt;
}

bool mixes_dtypes(const TypedBinding& typed, int opset) {
  const auto differs_from_first = [&](size_t index) {
    const std::optional<DType> first = operand_dtype(typed, 0);
    const std::optional<DType> other = operand_dtype(typed, index);
    return first && other && first != other;
  };
  if (typed.binding.is("Pow")) return opset < 12 && differs_from_first(1);
  if (typed.binding.is("QuantizeLinear")) return opset >= 19 && opset < 23 && differs_from_first(1);
  if (!typed.binding.is("BatchNormalization")) return false;
  return (opset < 14 && differs_from_first(3)) || (opset < 15 && differs_from_first(1));
}

std::optional<std::string> missing_value(const Binding& binding, int opset) {
  for (const NewValue& added : kNewValues) {
    if (opset >= added.opset || !binding.is(added.op)) continue;
    const auto* value = std::get_if<std::string>(binding.attrs.find(added.attr));
    if (value != nullptr && *value == added.value) return fmt::format("{}={}", added.attr, added.value);
  }
  return std::nullopt;
}

}  // namespace

bool OpHistory::has_attr(std::string_view name, int opset) const {
  const auto found = std::ranges::find(attrs, name, &NewAttr::name);
  return found == attrs.end() || opset >= found->opset;
}

bool OpHistory::has_operand(size_t index, int opset) const {
  if (opset < moved_opset && std::ranges::count(moved, index, &MovedAttr::operand) > 0) return false;
  const auto found = std::ranges::find(operands, index, &NewOperand::operand);
  return found == operands.end() || opset >= found->opset;
}

const OpHistory* find_history(std::string_view op) {
  static const Histories histories = make_histories();
  const auto found = histories.find(op);
  return found == histories.end() ? nullptr : &found->second;
}

const OpHistory* find_history(const Op& op) {
  static const OpHistory timeless{.bf16_opset = 0};
  return op.domain().empty() ? find_history(op.name == "identity" ? "Identity" : op.name) : &timeless;
}

std::optional<std::string> missing_from_opset(const TypedBinding& typed, const OpHistory& history, int opset) {
  if (opset < history.bf16_opset && (has_bf16(typed.operands) || has_bf16(typed.results))) return "bf16";
  // An initializer may have a dtype that the opset's Constant lacks, for an operator of another domain.
  const bool is_standard = typed.binding.kind() != OpKind::Const && typed.binding.op->domain().empty();
  for (const Types* types : {&typed.operands, &typed.results}) {
    if (const auto dtype = is_standard ? missing_packed_dtype(*types, opset) : std::nullopt)
      return std::string(to_text(*dtype));
  }
  for (const NewDTypes& added : history.dtypes) {
    const std::optional<DType> dtype = operand_dtype(typed, added.operand);
    if (opset < added.opset && dtype && added.dtypes.contains(*dtype)) return std::string(to_text(*dtype));
  }
  for (const NewOperand& added : history.results) {
    if (opset < added.opset && typed.results.size() > added.operand)
      return fmt::format("{} outputs", typed.results.size());
  }
  if (history.no_ints_opset != 0 && opset >= history.no_ints_opset) {
    const std::optional<DType> dtype = operand_dtype(typed, 0);
    if (dtype && is_int(*dtype)) return std::string(to_text(*dtype));
  }
  if (mixes_dtypes(typed, opset)) return "operands of different dtypes";
  if (opset < 29 && typed.binding.is("Gemm") && !typed.operands.empty()) {
    const Type& a = typed.operands.front();
    if (a.has_rank() && a.rank() != 2) return fmt::format("an A of rank {}", a.rank());
  }
  if (typed.binding.is("LayerNormalization") && typed.results.size() > 1) {
    const DType stash = typed.binding.attr<DType>("stash_type");
    if (stash != DType::F32 && stash != DType::BF16) return fmt::format("statistics in {}", to_text(stash));
  }
  return missing_value(typed.binding, opset);
}

int ir_version_of(int opset) {
  constexpr int kFirstOpsetOfVersion[] = {10, 11, 12, 15, 19, 21, 23, 24, 25, 28};
  return 4 + static_cast<int>(std::ranges::count_if(kFirstOpsetOfVersion, [&](int first) { return opset >= first; }));
}

}  // namespace irvet

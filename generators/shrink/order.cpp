#include "generators/shrink/order.h"

#include <algorithm>
#include <cmath>

#include "generators/roles.h"
#include "generators/values.h"
#include "verifier/ir/analysis.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

enum Part : uint8_t {
  Passes,
  Runs,
  Operators,
  Definitions,
  Results,
  OperatorKinds,
  Operands,
  Sharing,
  Symbols,
  Ranks,
  Dims,
  DTypes,
  LeafKinds,
  Attributes,
  Elements
};

/// Only this many elements of a tensor are weighed, so that a model's weights cost nothing.
constexpr int64_t kWeighedElements = 256;

/// 0, 1, -1, 2, -2, ..., then other numbers by how long they are to write.
double weigh_element(const Tensor& tensor, int64_t index) {
  const double value = tensor.as_double(index);
  const double sign = std::signbit(value) ? 0.5 : 0;
  if (value == std::trunc(value) && std::abs(value) <= 100) return std::abs(value) + sign;
  if (!std::isfinite(value)) return 2000 + sign;
  return 200 + 50 * static_cast<double>(element_text(tensor, index).size()) +
         std::abs(std::log10(std::abs(value))) / 10;
}

double weigh_elements(const Tensor& tensor) {
  if (is_uniform(tensor)) return weigh_element(tensor, 0);
  double weight = tensor.size() > 0 ? 3000 : 0;
  for (int64_t i = 0; i < std::min(tensor.size(), kWeighedElements); ++i) weight += weigh_element(tensor, i);
  return weight;
}

/// Any small axis is plainer than one counted from the end.
double weigh_int(int64_t value) { return (value < 0 ? 4 : 0) + std::log2(1 + std::abs(static_cast<double>(value))); }

double weigh_ints(const Sizes& values) {
  double weight = 0;
  // Early elements weigh a little more, so that of two orders the ascending one is plainer.
  for (size_t i = 0; i < values.size(); ++i)
    weight += 100 + weigh_int(values[i]) * (1 + 0.01 / static_cast<double>(i + 1));
  return weight;
}

template <class Range, class Item>
double position_in(const Range& plain, const Item& item) {
  return static_cast<double>(std::ranges::find(plain, item) - plain.begin());
}

class Scale {
 public:
  explicit Scale(const Case& test_case) {
    size_[Passes] = static_cast<double>(test_case.pipeline.size());
    size_[Runs] = static_cast<double>(test_case.inputs.size());
    size_[Definitions] =
        static_cast<double>(test_case.program.functions().size() + test_case.program.data_types().size());
    for (const auto& function : test_case.program.functions()) add(*function);
    for (const Inputs& run : test_case.inputs) {
      for (const auto& input : run) size_[Elements] += input ? 1 + weigh_elements(*input) : 0;
      const Function& main = test_case.program.main();
      for (size_t i = 0; i < run.size(); ++i) {
        if (run[i] && !main.type(main.body.params[i]).sizes()) size_[Dims] += weigh_dims(run[i]->shape());
      }
    }
  }

  const CaseSize& size() const { return size_; }

 private:
  static double weigh_dims(const Sizes& shape) {
    double weight = 1;
    for (const int64_t dim : shape) weight += dim == 0 ? 1.5 : static_cast<double>(dim);
    return weight;
  }

  void add(const Function& function) {
    const std::vector<Role> roles = find_roles(function);
    const std::vector<int> uses = count_uses(function);
    for (const int count : uses) size_[Sharing] += std::max(count - 1, 0);
    size_[Results] += static_cast<double>(function.body.results.size());
    for (const Var param : function.body.params) {
      const VarInfo& info = function.vars[param.id];
      add_leaf(info.type);
      size_[LeafKinds] += (info.default_value ? 3 : 0) + (roles[param.id].is_data() ? 0 : 1);
      size_[Symbols] += info.default_value || roles[param.id].steers ? 1 : 0;
      if (info.default_value) size_[Elements] += weigh_elements(*info.default_value);
    }
    for_each_binding(function.body, [&](const Binding& binding) {
      if (binding.kind() == OpKind::Const)
        return add_constant(binding.attr<Tensor>("value"), roles[binding.result().id]);
      ++size_[Operators];
      for (const Var result : binding.results) size_[Results] += uses[result.id] > 0 ? 1 : 1.5;
      size_[OperatorKinds] +=
          position_in(kPlainOps, binding.name()) + (family_head(binding.name()) == binding.name() ? 0 : 0.5);
      size_[Operands] +=
          static_cast<double>(std::ranges::count_if(binding.operands, [](Var var) { return static_cast<bool>(var); }));
      for (const auto& [name, value] : binding.attrs) add_attr(value);
    });
  }

  void add_leaf(const Type& type) {
    ++size_[Dims];
    if (!type.is_tensor()) return;
    size_[DTypes] += position_in(kPlainDTypes, type.dtype());
    size_[Symbols] += type.has_rank() ? 0 : 10;
    size_[Ranks] += static_cast<double>(type.rank());
    for (const Dim& dim : type.shape()) {
      if (dim.is_constant()) size_[Dims] += weigh_dims({dim.value()});
      if (!dim.is_constant()) size_[Symbols] += dim.is_unknown() ? 2 : 1;
    }
  }

  void add_constant(const Tensor& value, const Role& role) {
    if (role.steers && is_int(value.dtype())) {
      size_[Attributes] += 1 + weigh_ints(value.to_ints());
      return;
    }
    add_leaf(Type(value.dtype(), to_shape(value.shape())));
    size_[LeafKinds] += role.is_data() ? 1 : 0;
    size_[Elements] += weigh_elements(value);
  }

  void add_attr(const Attr& attr) {
    double& weight = size_[Attributes];
    weight += 100;
    if (const auto* number = std::get_if<int64_t>(&attr)) weight += weigh_int(*number);
    if (const auto* numbers = std::get_if<Sizes>(&attr)) weight += weigh_ints(*numbers);
    if (const auto* number = std::get_if<double>(&attr)) weight += weigh_elements(Tensor::scalar(DType::F32, *number));
    if (const auto* text = std::get_if<std::string>(&attr))
      weight += static_cast<double>(text->size()) + (text->empty() ? 0 : text->back() / 256.0);
    if (const auto* dtype = std::get_if<DType>(&attr)) size_[DTypes] += position_in(kPlainDTypes, *dtype);
    if (const auto* tensor = std::get_if<Tensor>(&attr)) {
      size_[DTypes] += position_in(kPlainDTypes, tensor->dtype());
      weight += weigh_elements(*tensor);
    }
  }

  CaseSize size_{};
};

}  // namespace

std::string_view family_head(std::string_view op) {
  return op.starts_with("Reduce") ? "ReduceSum" : op == "ArgMin" ? "ArgMax" : op;
}

CaseSize size_of(const Case& test_case) { return Scale(test_case).size(); }

uint64_t fingerprint(const Case& test_case) {
  uint64_t hash = hash_text(to_text(test_case.program, {.types = false, .max_elements = 1}));
  const auto add = [&](uint64_t more) { hash = hash_combine(hash, more); };
  for_each_binding(test_case.program, [&](const Binding& binding) {
    for (const auto& [name, value] : binding.attrs) {
      if (const auto* tensor = std::get_if<Tensor>(&value)) add(tensor->hash());
    }
  });
  const Function& main = test_case.program.main();
  for (const Var param : main.body.params) {
    if (const auto& value = main.vars[param.id].default_value) add(value->hash());
  }
  for (const Inputs& run : test_case.inputs) {
    for (const auto& input : run) add(input ? input->hash() : 0);
    add(run.size());
  }
  for (const std::string& pass : test_case.pipeline) add(hash_text(pass));
  add(hash_text(to_text(test_case.spelling)));
  add(test_case.program.source() != nullptr ? 1 : 0);
  return hash;
}

}  // namespace irvet

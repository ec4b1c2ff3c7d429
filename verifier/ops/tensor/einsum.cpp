#include "verifier/ops/tensor/einsum.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <string>
#include <utility>

#include "verifier/ops/tensor/family.h"
#include "verifier/support/strings.h"

namespace irvet::ops {
namespace {

/// A label for each axis: its letter, or for an axis of an ellipsis a negative number that counts from its end.
using Labels = Sizes;

constexpr std::string_view kEllipsis = "...";

struct Equation {
  Strings inputs;
  std::optional<std::string> output;
};

Equation parse_equation(const Binding& binding) {
  std::string text = binding.attr<std::string>("equation");
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  Equation equation{split(text.substr(0, arrow), ','), std::nullopt};
  if (arrow != std::string::npos) equation.output = text.substr(arrow + 2);
  return equation;
}

bool has_ellipsis(std::string_view term) { return term.find(kEllipsis) != std::string_view::npos; }

int64_t letter_count(std::string_view term) {
  return std::ssize(term) - (has_ellipsis(term) ? std::ssize(kEllipsis) : 0);
}

bool is_term(std::string_view term) {
  return std::ranges::count_if(term, [](unsigned char c) { return std::isalpha(c) != 0; }) == letter_count(term);
}

Labels labels_of(std::string_view term, int64_t ellipsis_rank) {
  Labels labels(term.begin(), term.end());
  if (!has_ellipsis(term)) return labels;
  const auto dots = std::ranges::find(labels, '.');
  const Labels spanned = counting(-ellipsis_rank, 0);
  labels.insert(labels.erase(dots, dots + kEllipsis.size()), spanned.begin(), spanned.end());
  return labels;
}

Labels input_labels(std::string_view term, int64_t rank) { return labels_of(term, rank - letter_count(term)); }

Labels output_labels(const Equation& equation, const std::vector<Labels>& inputs) {
  std::map<int64_t, int> uses;
  for (const Labels& labels : inputs) {
    for (const int64_t label : labels) ++uses[label];
  }
  if (equation.output)
    return labels_of(*equation.output, uses.empty() ? 0 : std::max<int64_t>(-uses.begin()->first, 0));
  Labels labels;
  for (const auto& [label, count] : uses) {
    if (label < 0 || count == 1) labels.push_back(label);
  }
  return labels;
}

/// Checks one operand against its labels, and broadcasts its dims into those of the labels.
void add_label_dims(Checks& c, const Labels& labels, const Shape& shape, std::map<int64_t, Dim>& dims) {
  for (size_t axis = 0; axis < labels.size(); ++axis) {
    const Dim& first = shape[std::ranges::find(labels, labels[axis]) - labels.begin()];
    if (&first != &shape[axis]) {
      c.require("einsum.diagonal", first == shape[axis], "a diagonal is taken of the dims {} and {}", first,
                shape[axis]);
    }
    Dim& dim = dims.try_emplace(labels[axis], 1).first->second;
    dim = broadcast_dims(c, dim, shape[axis]);
  }
}

Types infer_einsum(Checks& c) {
  const Equation equation = parse_equation(c.binding());
  const DType dtype = c.type(0).dtype();
  c.require("einsum.syntax", std::ranges::all_of(equation.inputs, is_term) && is_term(equation.output.value_or("")),
            "a term may hold only letters and one ellipsis");
  c.require("einsum.terms", equation.inputs.size() == c.operand_count(), "there are {} terms for {} operands",
            equation.inputs.size(), c.operand_count());
  std::vector<Labels> inputs;
  std::map<int64_t, Dim> dims;
  std::optional<int64_t> ellipsis_rank;
  for (size_t i = 0; i < c.operand_count(); ++i) {
    const std::string& term = equation.inputs[i];
    if (has_ellipsis(term) && !c.type(i).has_rank()) return {Type::unranked(dtype)};
    require_min_rank(c, i, letter_count(term));
    const Shape shape = has_ellipsis(term) ? c.type(i).shape() : shape_of_rank(c, i, letter_count(term));
    if (has_ellipsis(term)) {
      const int64_t rank = std::ssize(shape) - letter_count(term);
      c.require("einsum.ellipsis", ellipsis_rank.value_or(rank) == rank,
                "the ellipses stand for different numbers of axes");
      ellipsis_rank = rank;
    }
    add_label_dims(c, inputs.emplace_back(input_labels(term, std::ssize(shape))), shape, dims);
  }
  const Labels output = output_labels(equation, inputs);
  Shape shape;
  for (const int64_t label : output) {
    c.require("einsum.output", dims.contains(label) && std::ranges::count(output, label) == 1,
              "the output's letter {} is repeated, or is in no operand", static_cast<char>(label));
    shape.push_back(dims.at(label));
  }
  return {Type(dtype, std::move(shape))};
}

struct Factor {
  Array array;
  Labels labels;
};

using LabelSizes = std::map<int64_t, int64_t>;

bool has_label(const Labels& labels, int64_t label) { return std::ranges::count(labels, label) > 0; }

/// The factor with an axis for each group of labels. It is broadcast along those that it lacks, and its diagonal is
/// taken where it has one twice.
Array arranged(const Factor& factor, const LabelSizes& sizes, const std::vector<Labels>& groups) {
  const Sizes dense = strides_of(factor.array.shape());
  Sizes shape;
  Sizes strides;
  Sizes grouped;
  for (const Labels& group : groups) {
    for (const int64_t label : group) {
      shape.push_back(sizes.at(label));
      strides.push_back(0);
      for (size_t axis = 0; axis < dense.size(); ++axis) {
        if (factor.labels[axis] == label && factor.array.shape()[axis] != 1) strides.back() += dense[axis];
      }
    }
    grouped.push_back(element_count(std::span(shape).last(group.size())));
  }
  return reshape(strided(factor.array, shape, strides), grouped);
}

/// The product of two factors, summed over the labels that are not needed later.
Factor contracted(const Arithmetic& math, const Factor& a, const Factor& b, const LabelSizes& sizes,
                  const Labels& needed) {
  Labels shared;
  Labels left;
  Labels right;
  Labels summed;
  for (const auto& [label, size] : sizes) {
    const bool in_a = has_label(a.labels, label);
    const bool in_b = has_label(b.labels, label);
    if (!in_a && !in_b) continue;
    Labels& kept = in_a && in_b ? shared : (in_a ? left : right);
    (has_label(needed, label) ? kept : summed).push_back(label);
  }
  const Array product =
      math.matmul(arranged(a, sizes, {shared, left, summed}), arranged(b, sizes, {shared, summed, right}));
  Labels labels = shared;
  labels.insert(labels.end(), left.begin(), left.end());
  labels.insert(labels.end(), right.begin(), right.end());
  Sizes shape;
  for (const int64_t label : labels) shape.push_back(sizes.at(label));
  return {reshape(product, shape), labels};
}

Arrays einsum(KernelCall& call) {
  const Equation equation = parse_equation(call.binding());
  std::vector<Labels> inputs;
  LabelSizes sizes;
  for (size_t i = 0; i < call.operand_count(); ++i) {
    const Labels& labels = inputs.emplace_back(input_labels(equation.inputs[i], call[i].rank()));
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      int64_t& size = sizes.try_emplace(labels[axis], 1).first->second;
      if (size == 1) size = call[i].shape()[axis];
    }
  }
  const Labels output = output_labels(equation, inputs);
  Factor result{call[0], inputs[0]};
  for (size_t i = 1; i < inputs.size(); ++i) {
    Labels needed = output;
    for (const Labels& later : std::span(inputs).subspan(i + 1))
      needed.insert(needed.end(), later.begin(), later.end());
    result = contracted(call.math, result, {call[i], inputs[i]}, sizes, needed);
  }
  Labels summed;
  for (const auto& [label, size] : sizes) {
    if (has_label(result.labels, label) && !has_label(output, label)) summed.push_back(label);
  }
  Array y = arranged(result, sizes, {output, summed});
  if (!summed.empty()) y = call.math.reduce(Reduction::Sum, y, Sizes{1});
  return {reshape(y, call.result_shape())};
}

/// The letters in a random order, with some left out.
std::string draw_letters(Random& random, std::string letters) {
  std::ranges::sort(letters);
  letters.erase(std::unique(letters.begin(), letters.end()), letters.end());
  std::erase_if(letters, [&](char) { return random.chance(0.3); });
  if (random.chance(0.5)) random.shuffle(letters);
  return letters;
}

void propose_einsum(Proposal& p) {
  Random& random = p.random();
  const Shape shape = p.subject().shape();
  const bool has_batch = random.chance(0.2);
  const std::string batch(has_batch ? kEllipsis : "");
  std::map<char, Dim> dims;
  std::string letters;
  for (const Dim& dim : dims_from(shape, has_batch ? 1 : 0)) {
    const bool is_diagonal = !letters.empty() && (dims.at(letters.back()) == dim).is_true() && random.chance(0.2);
    letters.push_back(is_diagonal ? letters.back() : static_cast<char>('i' + dims.size()));
    dims.emplace(letters.back(), dim);
  }
  p.add_subject();
  std::string equation = batch + letters;
  for (int others = random.pick({0, 1, 1, 1, 2}); others > 0; --others) {
    const char fresh = static_cast<char>('A' + others);
    dims.emplace(fresh, p.draw_size(0));
    const std::string term = draw_letters(random, letters + fresh);
    Shape other = has_batch ? Shape{shape[0]} : Shape{};
    for (const char letter : term) other.push_back(dims.at(letter));
    p.add(p.subject().dtype(), other);
    equation += "," + batch + term;
    letters += term;
  }
  if (random.chance(0.85)) equation += "->" + batch + draw_letters(random, letters);
  p.set("equation", equation);
}

}  // namespace

bool widens_a_letter(const Function& function, const Binding& einsum) {
  const Equation equation = parse_equation(einsum);
  std::vector<Labels> inputs;
  std::map<int64_t, bool> starts_as_one;
  Labels widened;
  for (size_t i = 0; i < einsum.operands.size(); ++i) {
    const Type& type = function.type(einsum.operands[i]);
    if (!type.has_rank()) return false;
    const Labels& labels = inputs.emplace_back(input_labels(equation.inputs[i], type.rank()));
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      const bool is_one = type.shape()[axis].is(1);
      if (starts_as_one.try_emplace(labels[axis], is_one).first->second && !is_one) widened.push_back(labels[axis]);
    }
  }
  return std::ranges::any_of(output_labels(equation, inputs),
                             [&](int64_t label) { return label > 0 && has_label(widened, label); });
}

std::vector<Op> einsum_ops() {
  return {{.name = "Einsum",
           .summary = "A sum of products in Einstein's notation",
           .operands = {variadic(operand("Inputs", kNumbers))},
           .attrs = {required_attr("equation", AttrKind::String)},
           .infer = infer_einsum,
           .kernel = einsum,
           .propose = propose_einsum,
           .min_subject_rank = 1,
           .max_subject_rank = 4}};
}

}  // namespace irvet::ops

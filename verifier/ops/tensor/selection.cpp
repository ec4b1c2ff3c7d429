// Operators that sort or search their operand's values, and so need them to be decided.
#include <algorithm>
#include <cmath>
#include <map>

#include "verifier/ops/tensor/family.h"

namespace irvet::ops {
namespace {

/// The values of an array whose order no rounding can change.
Tensor ordered_values(const Arithmetic& math, const Array& x) {
  const Tensor values = decided_value(x);
  if (!math.is_bounded() || !is_float(x.dtype)) return values;
  const auto is_open = [](double value) { return std::isnan(value) || (value == 0 && std::signbit(value)); };
  const auto is_undecided = [](double radius) { return std::isinf(radius); };
  if (!x.lineage.exact || std::ranges::any_of(values.to_doubles(), is_open) ||
      (x.radius && std::ranges::any_of(x.radius->to_doubles(), is_undecided)))
    throw Undecided("rounding, a NaN or a -0 leaves the order of its elements open");
  return values;
}

Types infer_unique(Checks& c) {
  const Type x = c.type(0);
  const Attr* stated = c.binding().find_attr("axis");
  Type y = stated != nullptr ? x : Type(x.dtype(), {Dim::unknown()});
  Dim slices = x.has_rank() ? element_count(x.shape()) : Dim::unknown();
  if (stated != nullptr && x.has_rank()) {
    Shape shape = x.shape();
    slices = std::exchange(shape[checked_axis(c, std::get<int64_t>(*stated), x.rank())], Dim::unknown());
    y = Type(x.dtype(), std::move(shape));
  }
  const Type each(DType::I64, {Dim::unknown()});
  return {y, each, Type(DType::I64, {slices}), each};
}

Arrays unique(KernelCall& call) {
  const Attr* stated = call.binding().find_attr("axis");
  const Array x = stated != nullptr ? call[0] : reshape(call[0], {call[0].size()});
  const int64_t axis = stated != nullptr ? from_front(std::get<int64_t>(*stated), x.rank()) : 0;
  const Tensor values = ordered_values(call.math, x);
  const int64_t stride = strides_of(x.shape())[axis];

  std::vector<std::vector<long double>> slices(x.shape()[axis]);
  for (int64_t i = 0; i < values.size(); ++i) {
    const long double number = x.dtype == DType::U64 ? static_cast<long double>(static_cast<uint64_t>(values.as_int(i)))
                               : is_float(x.dtype)   ? static_cast<long double>(values.as_double(i))
                                                     : static_cast<long double>(values.as_int(i));
    slices[i / stride % std::ssize(slices)].push_back(std::isnan(number) ? INFINITY : number);
  }
  std::map<std::vector<long double>, Sizes> places;
  for (size_t i = 0; i < slices.size(); ++i) places[slices[i]].push_back(static_cast<int64_t>(i));
  std::vector<Sizes> groups;
  for (auto& [slice, group] : places) groups.push_back(std::move(group));
  if (!is_set(call.binding(), "sorted")) std::ranges::sort(groups);

  Sizes firsts;
  Sizes inverse(slices.size());
  Sizes counts;
  for (const Sizes& group : groups) {
    for (const int64_t place : group) inverse[place] = std::ssize(firsts);
    firsts.push_back(group.front());
    counts.push_back(std::ssize(group));
  }
  const auto list = [&](const Sizes& numbers) { return call.math.leaf(Tensor::list(numbers)); };
  return {take(x, axis, firsts), list(firsts), list(inverse), list(counts)};
}

Op unique_op() {
  return {.name = "Unique",
          .summary = "The distinct elements or slices, with their places and counts",
          .operands = {operand("X")},
          .attrs = {{.name = "axis", .choices = {int64_t{0}, int64_t{-1}}}, flag("sorted", true)},
          .max_results = 4,
          .traits = {.data_dependent_shape = true},
          .infer = infer_unique,
          .kernel = unique,
          .min_subject_rank = 1,
          .frequency = Frequency::Rare};
}

struct Box {
  std::array<double, 2> low;
  std::array<double, 2> high;

  double area() const { return std::max(high[0] - low[0], 0.0) * std::max(high[1] - low[1], 0.0); }
};

Box box_at(const Tensor& boxes, int64_t index, bool is_centred) {
  Box box{};
  for (int axis = 0; axis < 2; ++axis) {
    const double a = boxes.as_double(4 * index + axis);
    const double b = boxes.as_double(4 * index + axis + 2);
    box.low[axis] = is_centred ? a - b / 2 : std::min(a, b);
    box.high[axis] = is_centred ? a + b / 2 : std::max(a, b);
  }
  return box;
}

bool overlaps(const Arithmetic& math, const Box& a, const Box& b, double threshold) {
  const Box common{{std::max(a.low[0], b.low[0]), std::max(a.low[1], b.low[1])},
                   {std::min(a.high[0], b.high[0]), std::min(a.high[1], b.high[1])}};
  const double all = a.area() + b.area() - common.area();
  const auto share = static_cast<float>(common.area() == 0 ? 0 : common.area() / all);
  // Kernels work in f32, where areas far from 1 overflow or vanish.
  const bool is_extreme = !std::isnormal(static_cast<float>(all)) || !std::isnormal(static_cast<float>(common.area()));
  if (math.is_bounded() && common.area() != 0 &&
      (is_extreme || (share != threshold && std::abs(share - threshold) < 1e-4)))
    throw Undecided("rounding decides whether two boxes overlap");
  return share > threshold;
}

Types infer_suppression(Checks& c) {
  const Shape boxes = shape_of_rank(c, 0, 3);
  const Shape scores = shape_of_rank(c, 1, 3);
  c.require("suppression.boxes", boxes[2] == 4 && boxes[0] == scores[0] && boxes[1] == scores[2],
            "boxes of {} do not go with scores of {}", c.type(0), c.type(1));
  for (size_t i = 2; i < 5; ++i) require_scalar(c, i);
  return {Type(DType::I64, {Dim::unknown(), 3})};
}

Arrays suppress(KernelCall& call) {
  const Tensor boxes = ordered_values(call.math, call[0]);
  const Tensor scores = ordered_values(call.math, call[1]);
  const int64_t most = call.has(2) ? call.ints(2).front() : 0;
  const double overlap = call.has(3) ? decided_value(call[3]).as_double(0) : 0;
  if (overlap < 0 || overlap > 1) throw RunError("iou_threshold is {}, but must be from 0 to 1", overlap);
  const std::optional<double> least = call.has(4) ? std::optional(decided_value(call[4]).as_double(0)) : std::nullopt;
  const int64_t classes = scores.shape()[1];
  const int64_t count = scores.shape()[2];

  Sizes selected;
  for (int64_t row = 0; row < scores.shape()[0] * classes; ++row) {
    const auto score = [&](int64_t i) { return scores.as_double(row * count + i); };
    const auto box = [&](int64_t i) {
      return box_at(boxes, row / classes * count + i, is_set(call.binding(), "center_point_box"));
    };
    Sizes order = counting(0, count);
    std::erase_if(order, [&](int64_t i) { return std::isnan(score(i)) || (least && score(i) <= *least); });
    std::ranges::stable_sort(order, std::greater(), score);
    Sizes kept;
    for (const int64_t i : order) {
      if (std::ssize(kept) >= most) break;
      if (std::ranges::any_of(kept, [&](int64_t other) { return overlaps(call.math, box(other), box(i), overlap); }))
        continue;
      kept.push_back(i);
      selected.insert(selected.end(), {row / classes, row % classes, i});
    }
  }
  return {call.math.leaf(Tensor::from_ints(DType::I64, {std::ssize(selected) / 3, 3}, selected))};
}

Op suppression_op() {
  constexpr DTypeSet kF32{DType::F32};
  return {
      .name = "NonMaxSuppression",
      .summary = "The best boxes of each class, without those that overlap a better one",
      .operands = {operand("boxes", kF32), operand("scores", kF32), optional(steering("max_output_boxes_per_class")),
                   optional(steering("iou_threshold", kF32)), optional(steering("score_threshold", kF32))},
      .attrs = {flag("center_point_box")},
      .traits = {.data_dependent_shape = true},
      .infer = infer_suppression,
      .kernel = suppress,
      .propose =
          [](Proposal& p) {
            p.add_subject();
            p.add(DType::F32, {p.subject().dim(0), p.draw_size(1), p.subject().dim(1)});
            p.add_constant(Tensor::list({p.random().between(0, 4)}));
            p.add_constant(Tensor::filled(DType::F32, {1}, p.random().pick({0.0, 0.3, 0.7})));
            if (p.random().chance(0.5)) p.add_constant(Tensor::filled(DType::F32, {1}, 0.25));
          },
      .min_subject_rank = 3,
      .max_subject_rank = 3,
      .frequency = Frequency::Rare};
}

Types infer_ngram_counts(Checks& c) {
  if (c.binding().find_attr("pool_int64s") == nullptr) throw TypeError("ngrams.pool", "integers need pool_int64s");
  const auto& indexes = c.attr<Sizes>("ngram_indexes");
  const auto& starts = c.attr<Sizes>("ngram_counts");
  const int64_t pooled = std::ssize(c.attr<Sizes>("pool_int64s"));
  int64_t grams = 0;
  for (size_t n = 0; n < starts.size(); ++n) {
    const int64_t end = n + 1 < starts.size() ? starts[n + 1] : pooled;
    const bool fits = starts[n] >= 0 && end <= pooled && end >= starts[n] && (end - starts[n]) % (n + 1) == 0;
    c.require("ngrams.pool", fits, "the pool has no whole {}-grams from {} to {}", n + 1, starts[n], end);
    grams += (end - starts[n]) / static_cast<int64_t>(n + 1);
  }
  const size_t weights = c.binding().attr_or("weights", Floats(indexes.size())).size();
  c.require("ngrams.pool",
            grams > 0 && grams == std::ssize(indexes) && weights == indexes.size() && std::ranges::min(indexes) >= 0 &&
                std::ranges::max(indexes) < INT32_MAX,
            "each of the {} n-grams needs one index and one weight", grams);
  if (!c.type(0).has_rank()) return {Type::unranked(DType::F32)};
  Shape shape = c.type(0).shape();
  c.require("ngrams.rank", shape.size() == 1 || shape.size() == 2, "X is {}, but must have rank 1 or 2", c.type(0));
  shape.back() = std::ranges::max(indexes) + 1;
  return {Type(DType::F32, std::move(shape))};
}

/// Each n-gram of the pool, with its number there.
std::map<Sizes, size_t> pooled_ngrams(const KernelCall& call) {
  const auto& pool = call.attr<Sizes>("pool_int64s");
  const auto& starts = call.attr<Sizes>("ngram_counts");
  std::map<Sizes, size_t> grams;
  size_t number = 0;
  for (int64_t n = 1; n <= std::ssize(starts); ++n) {
    const int64_t end = n < std::ssize(starts) ? starts[n] : std::ssize(pool);
    for (int64_t at = starts[n - 1]; at < end; at += n) grams.emplace(Sizes(&pool[at], &pool[at] + n), number++);
  }
  return grams;
}

Arrays count_ngrams(KernelCall& call) {
  const std::map<Sizes, size_t> grams = pooled_ngrams(call);
  const auto& indexes = call.attr<Sizes>("ngram_indexes");
  const Sizes words = call.ints(0);
  const int64_t length = call[0].shape().back();
  const int64_t width = call.result_shape().back();
  const int64_t longest = std::min(call.attr<int64_t>("max_gram_length"), length);
  Sizes counts = index_buffer(call.result_shape());
  std::ranges::fill(counts, 0);
  for (int64_t start = 0; start < std::ssize(words); ++start) {
    for (int64_t n = std::max<int64_t>(call.attr<int64_t>("min_gram_length"), 1); n <= longest; ++n) {
      const int64_t most_skipped = n == 1 ? 0 : call.attr<int64_t>("max_skip_count");
      for (int64_t step = 1; step - 1 <= most_skipped && start % length + (n - 1) * step < length; ++step) {
        Sizes gram;
        while (std::ssize(gram) < n) gram.push_back(words[start + std::ssize(gram) * step]);
        if (const auto found = grams.find(gram); found != grams.end())
          ++counts[start / length * width + indexes[found->second]];
      }
    }
  }
  const auto& mode = call.attr<std::string>("mode");
  for (int64_t& count : counts) count = mode == "IDF" ? std::min<int64_t>(count, 1) : count;
  const Array y = call.math.leaf(Tensor::from_ints(DType::F32, call.result_shape(), counts));
  if (mode == "TF" || call.binding().find_attr("weights") == nullptr) return {y};
  Floats weights(width, 1);
  for (size_t i = 0; i < indexes.size(); ++i) weights[indexes[i]] = call.attr<Floats>("weights")[i];
  const Array weighted = call.math.mul(y, call.math.leaf(Tensor::from_doubles(DType::F32, {width}, weights)));
  // The text gives a weight to each n-gram, and kernels one to each place in the result.
  return {indexes == counting(0, width) ? weighted : left_open(call.math, weighted)};
}

Op ngram_counts_op() {
  return {.name = "TfIdfVectorizer",
          .summary = "Counts the n-grams of a pool in rows of integers",
          .operands = {operand("X", kIndexInts)},
          .attrs = {required_attr("max_gram_length", AttrKind::Int), required_attr("max_skip_count", AttrKind::Int),
                    required_attr("min_gram_length", AttrKind::Int), string_attr("mode", {"TF", "IDF", "TFIDF"}),
                    required_attr("ngram_counts", AttrKind::Ints), required_attr("ngram_indexes", AttrKind::Ints),
                    optional_attr("pool_int64s", AttrKind::Ints), optional_attr("weights", AttrKind::Floats)},
          .infer = infer_ngram_counts,
          .kernel = count_ngrams,
          .propose =
              [](Proposal& p) {
                p.add_subject();
                p.set("min_gram_length", p.random().between(1, 2));
                p.set("max_gram_length", int64_t{2});
                p.set("max_skip_count", p.random().between(0, 2));
                p.set("mode", std::string(p.random().pick({"TF", "IDF", "TFIDF"})));
                p.set("pool_int64s", Sizes{0, 1, 0, 1, 1, 1});
                p.set("ngram_counts", Sizes{0, 2});
                p.set("ngram_indexes", Sizes{0, 1, 2, 3});
                if (p.random().chance(0.5)) p.set("weights", Floats{0.5, 2, 3, 0.25});
              },
          .min_subject_rank = 1,
          .max_subject_rank = 2,
          .frequency = Frequency::Rare};
}

}  // namespace

std::vector<Op> selection_ops() { return {unique_op(), suppression_op(), ngram_counts_op()}; }

}  // namespace irvet::ops

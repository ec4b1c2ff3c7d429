#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>
#include <set>

#include "generators/shrink/reducers.h"
#include "generators/stated_types.h"
#include "generators/values.h"
#include "verifier/check/check.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/numerics/arithmetic.h"
#include "verifier/numerics/movement.h"
#include "verifier/ops/op.h"

// A dim or an axis can seldom change alone. So each edit here makes one move, and then mends the program with further
// moves of that kind, which the type checker finds at no cost to the predicate.
namespace irvet {
namespace {

/// How many sets of moves are tried for one broken binding.
constexpr int kMendingTries = 96;

struct Move {
  /// The leaf that it edits, or the first result of the binding.
  Var owner;
  Edit apply;
};
using Moves = std::vector<Move>;
/// Edits a list of integers, and says whether it applies.
using ListEdit = std::function<bool(Sizes&)>;

/// The place of the first ill-typed binding among the original's, or nothing if there is none.
std::optional<size_t> first_fault(Sketch& sketch) {
  const std::optional<Diagnostic> error = infer_types(sketch.module()).error;
  if (!error) return std::nullopt;
  const std::vector<Site>& sites = sketch.original().sites();
  const auto at = std::ranges::find_if(sites, [&](const Site& site) {
    return site.function->name == error->function && std::ranges::count(site.binding->results, error->at) > 0;
  });
  return at == sites.end() ? 0 : at - sites.begin();
}

/// Each move alone, then small sets of those that touch the binding.
std::vector<std::vector<size_t>> sets_to_try(const Moves& moves, const Binding& broken) {
  std::vector<size_t> direct;
  std::vector<std::vector<size_t>> sets;
  for (size_t i = 0; i < moves.size(); ++i) {
    const bool touches =
        std::ranges::count(broken.operands, moves[i].owner) + std::ranges::count(broken.results, moves[i].owner) > 0;
    if (touches) direct.push_back(i);
    sets.insert(touches ? sets.begin() + (std::ssize(direct) - 1) : sets.end(), {i});
  }
  for (size_t a = 0; a < direct.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      if (moves[direct[a]].owner != moves[direct[b]].owner) sets.push_back({direct[b], direct[a]});
    }
  }
  if (sets.size() > kMendingTries) sets.resize(kMendingTries);
  if (direct.size() > 2) sets.push_back(direct);
  return sets;
}

/// Applies further moves until the sketch is well-typed, each time those that get the type checker further.
bool mend(Sketch& sketch, Moves moves) {
  for (std::optional<size_t> fault = first_fault(sketch); fault;) {
    bool mended = false;
    for (const auto& set : sets_to_try(moves, *sketch.original().sites()[*fault].binding)) {
      Sketch trial = sketch;
      if (!std::ranges::all_of(set, [&](size_t i) { return moves[i].apply(trial); })) continue;
      const std::optional<size_t> next = first_fault(trial);
      mended = !next || *next > *fault;
      if (!mended) continue;
      sketch = std::move(trial);
      fault = next;
      for (size_t i = set.size(); i-- > 0;) moves.erase(moves.begin() + static_cast<int64_t>(set[i]));
      break;
    }
    if (!mended) return false;
  }
  return true;
}

bool is_list(const Leaf& leaf) {
  return leaf.role.steers && !leaf.is_param && is_int(leaf.type.dtype()) && leaf.type.rank() <= 1;
}
bool is_resizable(const Leaf& leaf) { return !leaf.role.steers && leaf.type.has_rank(); }

/// The sizes that the leaf has in the first run.
Sizes sizes_of(const Leaf& leaf) {
  if (leaf.value) return leaf.value->shape();
  Sizes sizes;
  for (const Dim& dim : leaf.type.shape()) sizes.push_back(dim.is_constant() ? dim.value() : 1);
  return sizes;
}

Edit edit_list(const Leaf& leaf, const ListEdit& edit) {
  return [&leaf, edit](Sketch& sketch) {
    bool applies = false;
    sketch.map_leaf(leaf, [&](const Tensor& value) {
      Sizes list = value.to_ints();
      applies = edit(list);
      return Tensor::from_ints(value.dtype(),
                               std::ssize(list) == value.size() ? value.shape() : Sizes{std::ssize(list)}, list);
    });
    return applies;
  };
}

Edit edit_list(const Site& site, const std::string& attr, const ListEdit& edit) {
  return [&site, attr, edit](Sketch& sketch) {
    Attrs& attrs = sketch.binding(site).attrs;
    const auto* many = std::get_if<Sizes>(attrs.find(attr));
    Sizes list = many != nullptr ? *many : Sizes{std::get<int64_t>(*attrs.find(attr))};
    if (!edit(list) || (many == nullptr && list.size() != 1)) return false;
    attrs.set(attr, many != nullptr ? Attr(list) : Attr(list.front()));
    return true;
  };
}

/// Adds the moves that `edits_for` gives for each list of integers: constants that steer, and attributes.
void add_list_moves(const Original& original, const std::function<std::vector<ListEdit>(const Sizes&)>& edits_for,
                    Moves& moves) {
  for (const Leaf& leaf : original.leaves()) {
    if (!is_list(leaf)) continue;
    for (const ListEdit& edit : edits_for(leaf.value->to_ints())) moves.push_back({leaf.var, edit_list(leaf, edit)});
  }
  for (const Site& site : original.sites()) {
    for (const auto& [name, value] : site.binding->attrs) {
      if (site.binding->kind() != OpKind::Tensor ||
          (kind_of(value) != AttrKind::Int && kind_of(value) != AttrKind::Ints))
        continue;
      const Sizes list = kind_of(value) == AttrKind::Int ? Sizes{std::get<int64_t>(value)} : std::get<Sizes>(value);
      for (const ListEdit& edit : edits_for(list))
        moves.push_back({site.binding->result(), edit_list(site, name, edit)});
    }
  }
}

/// Keeps the first elements along an axis, or the last.
Tensor resized(const Tensor& value, int64_t axis, int64_t size, bool keep_end) {
  const int64_t old = value.shape()[axis];
  if (size <= old) return slice(Arithmetic().leaf(value), axis, keep_end ? old - size : 0, size).mid;
  Sizes shape = value.shape();
  shape[axis] = size;
  return refill(value, value.dtype(), shape);
}

void edit_param_shape(Sketch& sketch, const Leaf& leaf, const std::function<void(Shape&)>& edit) {
  if (!leaf.is_param) return;
  Type& type = sketch.main().vars[leaf.var.id].type;
  Shape shape = type.shape();
  edit(shape);
  type = Type(type.dtype(), std::move(shape));
}

Edit resize(const Leaf& leaf, int64_t axis, int64_t size, bool keep_end) {
  return [=, &leaf](Sketch& sketch) {
    sketch.map_leaf(leaf, [&](const Tensor& value) { return resized(value, axis, size, keep_end); });
    if (leaf.type.dim(axis).is_constant()) edit_param_shape(sketch, leaf, [&](Shape& shape) { shape[axis] = size; });
    return true;
  };
}

/// The moves that resize each dim of a leaf that is `from`.
Moves resizings(const Original& original, int64_t from, int64_t to, bool keep_end) {
  Moves moves;
  for (const Leaf& leaf : original.leaves()) {
    const Sizes sizes = is_resizable(leaf) ? sizes_of(leaf) : Sizes();
    for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
      if (sizes[axis] == from) moves.push_back({leaf.var, resize(leaf, axis, to, keep_end)});
    }
  }
  return moves;
}

/// The moves that let multiples and sums of a size follow it.
Moves consequences(const Original& original, int64_t from, int64_t to) {
  Moves moves;
  const auto follows = [=](int64_t number) {
    return from == 0 ? number == 0 : number != 0 && number % from == 0 && std::abs(number / from) < 1 << 20;
  };
  const auto scaled = [=](int64_t number) { return from == 0 ? to : number / from * to; };
  for (const Leaf& leaf : original.leaves()) {
    const Sizes sizes = is_resizable(leaf) ? sizes_of(leaf) : Sizes();
    for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
      if (sizes[axis] != from && follows(sizes[axis]))
        moves.push_back({leaf.var, resize(leaf, axis, scaled(sizes[axis]), false)});
    }
  }
  const auto edits_for = [&](const Sizes& list) {
    std::vector<ListEdit> edits;
    const auto set = [&](size_t i, int64_t value) {
      edits.emplace_back([=](Sizes& edited) { return std::exchange(edited[i], value) != value; });
    };
    for (size_t i = 0; i < list.size(); ++i) {
      if (follows(list[i])) set(i, scaled(list[i]));
      if (from > 1 && follows(list[i]) && follows(list[i] / from)) set(i, scaled(list[i] / from) * to);
      if (list[i] > from - to && list[i] < from) set(i, list[i] - (from - to));
    }
    return edits;
  };
  add_list_moves(original, edits_for, moves);
  return moves;
}

bool resize_and_mend(Sketch& sketch, int64_t from, int64_t to, bool keep_end, std::optional<size_t> only) {
  const Moves own = resizings(sketch.original(), from, to, keep_end);
  Moves others;
  for (size_t i = 0; i < own.size(); ++i) {
    if (!only || i == *only) {
      own[i].apply(sketch);
    } else {
      others.push_back(own[i]);
    }
  }
  std::ranges::move(consequences(sketch.original(), from, to), std::back_inserter(others));
  return mend(sketch, std::move(others));
}

Edit drop_axis(const Leaf& leaf, int64_t axis) {
  return [&leaf, axis](Sketch& sketch) {
    bool applies = true;
    sketch.map_leaf(leaf, [&](const Tensor& value) {
      Sizes shape = value.shape();
      applies = applies && value.rank() == leaf.type.rank() && shape[axis] == 1;
      if (applies) shape.erase(shape.begin() + axis);
      return value.reshaped(shape);
    });
    edit_param_shape(sketch, leaf, [&](Shape& shape) {
      applies = applies && std::ssize(shape) == leaf.type.rank();
      if (applies) shape.erase(shape.begin() + axis);
    });
    return applies;
  };
}

Sizes renumbered(Sizes axes, int64_t gone) {
  for (int64_t& axis : axes) axis -= axis > gone ? 1 : 0;
  return axes;
}

/// How a list changes when an axis goes: it has an entry for each axis, or two, or it names axes.
std::vector<ListEdit> list_edits_for_fewer_axes(const Sizes& list) {
  std::vector<ListEdit> edits;
  const auto becomes = [&](Sizes edited) {
    if (edited != list) edits.emplace_back([=](Sizes& current) { return std::exchange(current, edited) == list; });
  };
  const auto without = [](Sizes edited, size_t i) {
    edited.erase(edited.begin() + static_cast<int64_t>(i));
    return edited;
  };
  for (size_t i = 0; list.size() > 1 && i < list.size(); ++i) {
    becomes(without(list, i));
    if (list[i] >= 0 && list[i] < std::ssize(list)) becomes(renumbered(without(list, i), list[i]));
    if (list.size() % 2 == 0 && i < list.size() / 2) becomes(without(without(list, i + list.size() / 2), i));
  }
  becomes(renumbered(list, 0));
  return edits;
}

/// Only the first of a run of ones is dropped, since dropping any of them gives the same.
Moves axis_drops(const Original& original) {
  Moves moves;
  for (const Leaf& leaf : original.leaves()) {
    const Sizes sizes = is_resizable(leaf) ? sizes_of(leaf) : Sizes();
    for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
      const bool repeats = axis > 0 && sizes[axis - 1] == 1 && identical(leaf.type.dim(axis - 1), leaf.type.dim(axis));
      if (sizes[axis] == 1 && !repeats) moves.push_back({leaf.var, drop_axis(leaf, axis)});
    }
  }
  return moves;
}

/// Follows an axis through each permutation in turn, where any entry that is dropped would be well-typed.
bool drop_from_permutations(Sketch& sketch, int64_t rank, int64_t axis) {
  bool dropped = false;
  for (const Site& site : sketch.original().sites()) {
    for (const auto& [name, value] : site.binding->attrs) {
      const auto* list = std::get_if<Sizes>(&value);
      if (list == nullptr || !std::ranges::is_permutation(*list, std::views::iota(int64_t{0}, rank))) continue;
      const int64_t gone = std::exchange(axis, std::ranges::find(*list, axis) - list->begin());
      dropped |= edit_list(site, name, [gone](Sizes& axes) {
        std::erase(axes, gone);
        axes = renumbered(std::move(axes), gone);
        return true;
      })(sketch);
    }
  }
  return dropped;
}

/// Drops one entry from each of the binding's lists that has an entry for each axis, or two.
bool drop_entry(Sketch& sketch, const Site& site, size_t length, size_t entry) {
  const ListEdit drop = [=](Sizes& list) {
    const size_t old_length = list.size();
    if (old_length == 2 * length) list.erase(list.begin() + static_cast<int64_t>(length + entry));
    if (old_length == 2 * length || old_length == length) list.erase(list.begin() + static_cast<int64_t>(entry));
    return list.size() < old_length;
  };
  bool dropped = false;
  for (const Leaf& leaf : sketch.original().leaves()) {
    const bool is_read =
        leaf.function_index == site.function_index && std::ranges::count(site.binding->operands, leaf.var) > 0;
    if (is_read && is_list(leaf)) dropped |= edit_list(leaf, drop)(sketch);
  }
  for (const auto& [name, value] : site.binding->attrs) {
    if (kind_of(value) == AttrKind::Ints) dropped |= edit_list(site, name, drop)(sketch);
  }
  return dropped;
}

/// The length of the binding's shortest list of more than one entry, or 0.
size_t shortest_list(const Site& site) {
  std::set<size_t> lengths;
  for (size_t i = 0; site.binding->kind() == OpKind::Tensor && i < site.binding->operands.size(); ++i) {
    const Tensor* value =
        site.binding->operands[i] ? site.function->type(site.binding->operands[i]).constant() : nullptr;
    if (value != nullptr && site.binding->op->operand_spec(i)->steers) lengths.insert(value->size());
  }
  for (const auto& [name, value] : site.binding->attrs) {
    if (const auto* list = std::get_if<Sizes>(&value)) lengths.insert(list->size());
  }
  const auto shortest = lengths.upper_bound(1);
  return shortest == lengths.end() ? 0 : *shortest;
}

bool retype(Sketch& sketch, DType from, DType to) {
  const auto cast = [&](const Tensor& value) {
    return value.dtype() == from ? refill(value, to, value.shape()) : value;
  };
  for (const Leaf& leaf : sketch.original().leaves()) {
    if (leaf.role.is_data() || leaf.is_param || from != DType::I64) sketch.map_leaf(leaf, cast);
  }
  for (const Site& site : sketch.original().sites()) {
    for (const auto& [name, value] : site.binding->attrs) {
      if (identical(value, Attr(from))) sketch.binding(site).attrs.set(name, to);
      if (const auto* tensor = std::get_if<Tensor>(&value)) sketch.binding(site).attrs.set(name, cast(*tensor));
    }
  }
  sketch.set_module(map_stated_types(
      sketch.module(), [&](const Type& type) { return type.dtype() == from ? type.with_dtype(to) : type; }));
  return true;
}

bool retype_leaf(Sketch& sketch, const Leaf& leaf, DType to) {
  sketch.map_leaf(leaf, [&](const Tensor& value) { return refill(value, to, value.shape()); });
  if (leaf.is_param) sketch.main().vars[leaf.var.id].type = leaf.type.with_dtype(to);
  return true;
}

bool set_dim(Sketch& sketch, const Leaf& leaf, int64_t axis, const Dim& dim) {
  edit_param_shape(sketch, leaf, [&](Shape& shape) { shape[axis] = dim; });
  return true;
}

}  // namespace

bool resize_dims(Sketch& sketch, int64_t from, int64_t to) {
  return resize_and_mend(sketch, from, to, false, std::nullopt);
}

Edits fix_sizes(const Original& original) {
  const Case& test_case = original.test_case();
  Random random(0);
  const SizeMap sizes = test_case.inputs.empty() ? draw_valid_sizes(test_case.program, random)
                                                 : bind_sizes(original.main(), test_case.inputs.front());
  Edits edits;
  for (const auto& [name, size] : sizes) {
    edits.emplace_back([fixed = SizeMap{{name, size}}](Sketch& sketch) {
      sketch.set_module(map_stated_types(sketch.module(), [&](const Type& type) { return type.substitute(fixed); }));
      return true;
    });
  }
  for (const Leaf& leaf : original.leaves()) {
    for (int64_t axis = 0; leaf.type.has_rank() && axis < leaf.type.rank(); ++axis) {
      if (leaf.type.dim(axis).is_constant()) continue;
      edits.emplace_back([&leaf, axis](Sketch& sketch) { return set_dim(sketch, leaf, axis, sizes_of(leaf)[axis]); });
      const Dim named = Dim::named(fmt::format("S{}_{}", leaf.var.id, axis));
      if (leaf.type.dim(axis).is_unknown())
        edits.emplace_back([&leaf, axis, named](Sketch& sketch) { return set_dim(sketch, leaf, axis, named); });
    }
  }
  return edits;
}

Edits shrink_dims(const Original& original) {
  std::map<int64_t, size_t, std::greater<>> counts;
  for (const Leaf& leaf : original.leaves()) {
    for (const int64_t size : is_resizable(leaf) ? sizes_of(leaf) : Sizes()) counts[size] += size != 1 ? 1 : 0;
  }
  Edits edits;
  for (const auto& [from, count] : counts) {
    for (const int64_t to : std::set<int64_t>{1, 2, from / 2, from > 8 ? 3 : from - 1}) {
      if (to < 1 || (to >= from && from != 0)) continue;
      const auto add = [&, from = from](bool keep_end, std::optional<size_t> only) {
        edits.emplace_back([=](Sketch& sketch) { return resize_and_mend(sketch, from, to, keep_end, only); });
      };
      add(false, std::nullopt);
      for (size_t only = 0; count > 1 && only < count; ++only) add(false, only);
      add(true, std::nullopt);
    }
  }
  return edits;
}

Edits lower_ranks(const Original& original) {
  const auto moves = std::make_shared<Moves>(axis_drops(original));
  const size_t drops = moves->size();
  add_list_moves(original, list_edits_for_fewer_axes, *moves);
  Edits edits;
  for (size_t first = 0; first < drops; ++first) {
    edits.emplace_back(
        [moves, first](Sketch& sketch) { return (*moves)[first].apply(sketch) && mend(sketch, *moves); });
  }
  for (const Leaf& leaf : original.leaves()) {
    const Sizes sizes = is_resizable(leaf) ? sizes_of(leaf) : Sizes();
    for (int64_t axis = 0; sizes.size() > 2 && axis < std::ssize(sizes); ++axis) {
      if (sizes[axis] != 1) continue;
      edits.emplace_back([&leaf, axis, moves](Sketch& sketch) {
        return drop_from_permutations(sketch, leaf.type.rank(), axis) && drop_axis(leaf, axis)(sketch) &&
               mend(sketch, *moves);
      });
    }
  }
  for (const Site& site : original.sites()) {
    const size_t length = shortest_list(site);
    for (size_t entry = 0; entry < length; ++entry) {
      edits.emplace_back([&site, moves, length, entry](Sketch& sketch) {
        return drop_entry(sketch, site, length, entry) && mend(sketch, *moves);
      });
    }
  }
  return edits;
}

Edits simplify_dtypes(const Original& original) {
  std::set<DType> used;
  for (const Leaf& leaf : original.leaves()) {
    if (!leaf.role.steers) used.insert(leaf.type.dtype());
  }
  Edits edits;
  const auto for_plainer = [](DType from, const std::function<void(DType)>& visit) {
    for (const DType to : kPlainDTypes) {
      if (to == from) break;
      if (to == DType::F32 || is_float(to) == is_float(from)) visit(to);
    }
  };
  for (const DType from : used) {
    for_plainer(from, [&](DType to) { edits.emplace_back([=](Sketch& sketch) { return retype(sketch, from, to); }); });
  }
  for (const Leaf& leaf : original.leaves()) {
    if (leaf.role.steers) continue;
    for_plainer(leaf.type.dtype(), [&](DType to) {
      edits.emplace_back([&leaf, to](Sketch& sketch) { return retype_leaf(sketch, leaf, to); });
    });
  }
  return edits;
}

}  // namespace irvet

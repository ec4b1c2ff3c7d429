#include "verifier/ir/type.h"

#include <algorithm>
#include <utility>

#include "verifier/support/limits.h"
#include "verifier/support/strings.h"
#include "verifier/text/lexer.h"

namespace irvet {
namespace {

template <class Same>
bool all_fields(const Type& a, const Type& b, const Same& same) {
  return std::ranges::equal(a.fields(), b.fields(), same) && std::ranges::equal(a.results(), b.results(), same);
}

Type join_tensors(const Type& a, const Type& b) {
  if (a.dtype() != b.dtype()) return {};
  if (!a.has_rank() || !b.has_rank() || a.rank() != b.rank()) return Type::unranked(a.dtype());
  Shape shape = a.shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!identical(shape[axis], b.shape()[axis])) shape[axis] = Dim::unknown();
  }
  return {a.dtype(), std::move(shape)};
}

/// One with no tensors says nothing of their shapes.
Type join_sequences(const Type& a, const Type& b) {
  const auto is_empty = [](const Type& type) { return type.items() != nullptr && type.items()->empty(); };
  const Type item = join(a.item(), b.item());
  if (item.is_none()) return item;
  return is_empty(a) ? b.plain() : is_empty(b) ? a.plain() : Type::sequence(item);
}

bool is_optional(const Type& type) { return type.kind() == TypeKind::Optional; }

/// A value passes for an optional one that is there.
const Type& present(const Type& type) { return is_optional(type) ? type.item() : type; }

std::optional<Types> join_each(const Types& a, const Types& b) {
  if (a.size() != b.size()) return std::nullopt;
  Types joined;
  for (size_t i = 0; i < a.size(); ++i) {
    if (joined.emplace_back(join(a[i], b[i])).is_none()) return std::nullopt;
  }
  return joined;
}

std::string list_text(const Types& types) {
  return "(" + join(types, ", ", [](const Type& type) { return to_text(type); }) + ")";
}

}  // namespace

Shape to_shape(const Sizes& sizes) { return {sizes.begin(), sizes.end()}; }

std::optional<Sizes> to_sizes(const Shape& shape) {
  if (!std::ranges::all_of(shape, &Dim::is_constant)) return std::nullopt;
  Sizes sizes(shape.size());
  std::ranges::transform(shape, sizes.begin(), &Dim::value);
  return sizes;
}

Dim element_count(const Shape& shape) {
  Dim count = 1;
  for (const Dim& dim : shape) count = count * dim;
  return count;
}

std::string to_text(const Shape& shape) {
  return "[" + join(shape, ",", [](const Dim& dim) { return to_text(dim); }) + "]";
}

Type::Type(Node node) {
  if (node.shape.size() > kMaxTensorRank)
    throw PastLimit("a tensor of rank {} is over the limit of {}", node.shape.size(), kMaxTensorRank);
  node.parts = 0;
  for (const Types* parts : {&node.fields, &node.results}) {
    for (const Type& part : *parts) {
      node.nesting = std::max(node.nesting, 1 + (part.node_ ? part.node_->nesting : 0));
      node.parts += 1 + (part.node_ ? part.node_->parts : 0);
    }
  }
  if (node.nesting > kMaxNesting || node.parts > kMaxTypeParts)
    throw PastLimit("a type is over the limit of {} levels or {} parts", kMaxNesting, kMaxTypeParts);
  node_ = std::make_shared<const Node>(std::move(node));
}

Type::Type(DType dtype, Shape shape)
    : Type(Node{.kind = TypeKind::Tensor, .dtype = dtype, .has_rank = true, .shape = std::move(shape)}) {}

Type Type::unranked(DType dtype) { return Type(Node{.kind = TypeKind::Tensor, .dtype = dtype}); }

Type Type::tuple(Types fields) {
  for (Type& field : fields) field = field.plain();
  return Type(Node{.kind = TypeKind::Tuple, .fields = std::move(fields)});
}

Type Type::function(Types params, Types results) {
  for (Type& param : params) param = param.plain();
  for (Type& result : results) result = result.plain();
  return Type(Node{.kind = TypeKind::Function, .fields = std::move(params), .results = std::move(results)});
}

Type Type::data(std::string name) { return Type(Node{.kind = TypeKind::Data, .name = std::move(name)}); }

Type Type::sequence(const Type& item) { return Type(Node{.kind = TypeKind::Sequence, .fields = {item.plain()}}); }

Type Type::sequence(DType dtype, Types items) {
  for (Type& item : items) item = item.plain();
  Type any = items.empty() ? unranked(dtype) : items.front();
  for (const Type& item : items) any = join(any, item);
  Type type = sequence(any);
  if (std::ssize(items) <= kMaxValues)
    type.contents_ = std::make_shared<const Contents>(Contents{.items = std::move(items)});
  return type;
}

Type Type::optional(const Type& item) { return Type(Node{.kind = TypeKind::Optional, .fields = {item.plain()}}); }

Type Type::opaque(std::string description) {
  return Type(Node{.kind = TypeKind::Opaque, .name = std::move(description)});
}

Type Type::of(const Tensor& constant) {
  Type type(constant.dtype(), to_shape(constant.shape()));
  type.contents_ = std::make_shared<const Contents>(Contents{.constant = constant});
  return type;
}

std::optional<Sizes> Type::sizes() const { return has_rank() ? to_sizes(shape()) : std::nullopt; }

Type Type::with_dtype(DType dtype) const { return has_rank() ? Type(dtype, shape()) : unranked(dtype); }

std::optional<Shape> Type::values() const {
  if (!contents_ || !is_tensor()) return std::nullopt;
  if (!contents_->constant) return contents_->values;
  const Tensor& tensor = *contents_->constant;
  if (is_float(tensor.dtype()) || tensor.size() > kMaxValues) return std::nullopt;
  Shape values = to_shape(tensor.to_ints());
  for (Dim& value : values) {
    if (tensor.dtype() == DType::U64 && value.value() < 0) value = Dim::unknown();
  }
  return values;
}

Type Type::with_values(Shape values) const {
  Type type = plain();
  if (std::ssize(values) <= kMaxValues) {
    type.contents_ = std::make_shared<const Contents>(Contents{.values = std::move(values)});
  }
  return type;
}

Type Type::plain() const {
  Type type;
  type.node_ = node_;
  return type;
}

Type Type::substitute(const SizeMap& sizes) const {
  if (is_none() || constant() != nullptr) return *this;
  Node node = *node_;
  for (Dim& dim : node.shape) dim = dim.substitute(sizes);
  for (Type& field : node.fields) field = field.substitute(sizes);
  for (Type& result : node.results) result = result.substitute(sizes);
  Type type(std::move(node));
  if (!contents_ || !is_tensor()) return type;
  Shape values = contents_->values;
  for (Dim& value : values) value = value.substitute(sizes);
  return type.with_values(std::move(values));
}

void Type::collect_size_names(std::set<std::string>& names) const {
  if (is_none()) return;
  for (const Dim& dim : shape()) dim.collect_names(names);
  for (const Type& field : fields()) field.collect_size_names(names);
  for (const Type& result : results()) result.collect_size_names(names);
}

bool identical(const Type& a, const Type& b) {
  if (a.node_ == b.node_) return true;
  if (a.kind() != b.kind()) return false;
  const auto same = [](const auto& x, const auto& y) { return identical(x, y); };
  return a.dtype() == b.dtype() && a.has_rank() == b.has_rank() && a.name() == b.name() &&
         std::ranges::equal(a.shape(), b.shape(), same) && all_fields(a, b, same);
}

bool consistent(const Type& a, const Type& b) {
  const auto is_open = [](const Type& type) { return type.is_none() || type.kind() == TypeKind::Opaque; };
  if (is_open(a) || is_open(b)) return true;
  if (is_optional(a) || is_optional(b)) return consistent(present(a), present(b));
  if (a.kind() != b.kind() || a.dtype() != b.dtype() || a.name() != b.name()) return false;
  const auto may_equal = [](const Dim& x, const Dim& y) { return !(x == y).is_false(); };
  if (a.has_rank() && b.has_rank()) return std::ranges::equal(a.shape(), b.shape(), may_equal);
  return all_fields(a, b, consistent);
}

Type join(const Type& a, const Type& b) {
  if (identical(a, b)) return a.plain();
  if (a.kind() == TypeKind::Opaque || b.kind() == TypeKind::Opaque) return Type::opaque();
  if (is_optional(a) || is_optional(b)) {
    const Type item = join(present(a), present(b));
    return item.is_none() ? item : Type::optional(item);
  }
  if (a.kind() != b.kind() || a.kind() == TypeKind::Data) return {};
  if (a.is_tensor()) return join_tensors(a, b);
  if (a.kind() == TypeKind::Sequence) return join_sequences(a, b);
  const auto fields = join_each(a.fields(), b.fields());
  const auto results = join_each(a.results(), b.results());
  if (!fields || !results) return {};
  return a.kind() == TypeKind::Tuple ? Type::tuple(*fields) : Type::function(*fields, *results);
}

std::string to_text(const Type& type) {
  switch (type.kind()) {
    case TypeKind::None:
      break;
    case TypeKind::Tensor:
      return std::string(to_text(type.dtype())) + (type.has_rank() ? to_text(type.shape()) : "[*]");
    case TypeKind::Tuple:
      return list_text(type.fields());
    case TypeKind::Function:
      return "fn" + list_text(type.fields()) + " -> " + list_text(type.results());
    case TypeKind::Sequence:
      return "seq" + list_text(type.fields());
    case TypeKind::Optional:
      return "optional" + list_text(type.fields());
    case TypeKind::Data:
      return word_or_quoted(type.name());
    case TypeKind::Opaque:
      return "opaque " + in_quotes(type.name());
  }
  return "_";
}

}  // namespace irvet

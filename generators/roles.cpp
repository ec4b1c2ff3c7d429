#include "generators/roles.h"

#include <algorithm>
#include <ranges>

#include "verifier/composites/composite.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

/// Records state domains only in their proposals, so this listens to one.
class DomainListener final : public Proposal {
 public:
  explicit DomainListener(Type subject) : subject_(std::move(subject)) {}

  std::vector<Domain> domains;

  Random& random() override { return random_; }
  const Type& subject() const override { return subject_; }
  int64_t size(const Dim& dim) const override { return dim.is_constant() ? dim.value() : 2; }
  int64_t draw_size(int64_t at_least) override { return std::max<int64_t>(at_least, 1); }
  DType draw_dtype(DTypeSet among) override {
    if (among.contains(subject_.dtype()) || among.empty()) return subject_.dtype();
    return *std::ranges::find_if(kAllDTypes, [&](DType dtype) { return among.contains(dtype); });
  }

  void add_subject(Domain domain) override { domains.push_back(domain); }
  void add(DType, const Shape&, Domain domain) override { domains.push_back(domain); }
  void add_broadcast(DType, const Shape&, bool, Domain domain) override { domains.push_back(domain); }
  void add_weight(DType, const Shape&, Domain domain) override { domains.push_back(domain); }
  void add_constant(Tensor) override { skip(); }
  void add_sizes(const Shape&) override { skip(); }
  void skip() override { domains.push_back(Domain::Any); }

  void set(std::string_view, Attr) override {}
  void leave(std::string_view) override {}
  void set_result_count(int) override {}
  void give_up() override {}

 private:
  Type subject_;
  Random random_{0};
};

/// The dims of a table that its indices may run along.
Shape indexed_dims(const Binding& binding, const Type& table) {
  if (!table.is_tensor() || !table.has_rank()) return {Dim(1)};
  if (const Attr* axis = binding.find_attr("axis")) return {table.dim(std::get<int64_t>(*axis))};
  return table.shape();
}

void inherit(Role& role, const Role& from) {
  if (role.domain == Domain::Any) role.domain = from.domain;
  role.steers = role.steers || from.steers;
  role.names_axes = role.names_axes || from.names_axes;
  role.tables.insert(role.tables.end(), from.tables.begin(), from.tables.end());
}

bool passes_elements_on(const Binding& binding) {
  return binding.op->traits.moves_data || binding.kind() == OpKind::Debug || binding.is("Cast");
}

void add_roles(const Function& function, const Binding& binding, std::vector<Role>& roles) {
  if (binding.kind() == OpKind::Loop && binding.operand(0)) roles[binding.operand(0).id].steers = true;
  if (binding.kind() != OpKind::Tensor && binding.kind() != OpKind::Debug) return;
  const std::vector<Domain> domains = operand_domains(function, binding);
  for (size_t i = 0; i < binding.operands.size(); ++i) {
    const OperandSpec* spec = binding.op->operand_spec(i);
    if (!binding.operands[i] || spec == nullptr) continue;
    Role& role = roles[binding.operands[i].id];
    if (spec->indexes >= 0) {
      inherit(role, {.tables = indexed_dims(binding, function.type(binding.operand(spec->indexes)))});
    } else if (spec->steers) {
      inherit(role, {.steers = true, .names_axes = names_axes(spec->name)});
    } else if (passes_elements_on(binding)) {
      inherit(role, roles[binding.result().id]);
    } else if (domains[i] != Domain::Any) {
      role.domain = domains[i];
    }
  }
}

void add_roles(const Function& function, const Block& block, std::vector<Role>& roles) {
  for (const Binding& binding : std::views::reverse(block.bindings)) {
    for (const Block& inner : binding.blocks) add_roles(function, inner, roles);
    add_roles(function, binding, roles);
  }
}

}  // namespace

std::vector<Role> find_roles(const Function& function) {
  std::vector<Role> roles(function.vars.size());
  add_roles(function, function.body, roles);
  return roles;
}

std::vector<Domain> operand_domains(const Function& function, const Binding& binding) {
  const Op& op = *binding.op;
  std::vector<Domain> domains;
  const Var subject = binding.operand(op.subject_operand);
  if (op.composite) {
    while (domains.size() < binding.operands.size()) domains.push_back(operand_domain(op, domains.size()));
  } else if (op.propose && !op.traits.moves_data && subject && function.type(subject).has_rank()) {
    const Type& type = function.type(subject);
    if (type.rank() >= op.min_subject_rank && type.rank() <= op.max_subject_rank) {
      DomainListener listener(type);
      op.propose(listener);
      domains = std::move(listener.domains);
    }
  }
  domains.resize(binding.operands.size(), Domain::Any);
  return domains;
}

}  // namespace irvet

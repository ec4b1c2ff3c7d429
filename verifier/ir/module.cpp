#include "verifier/ir/module.h"

#include <algorithm>
#include <cmath>

#include "verifier/ops/op.h"
#include "verifier/support/error.h"

namespace irvet {
namespace {

bool identical_floats(double a, double b) {
  return (std::isnan(a) && std::isnan(b)) || (a == b && std::signbit(a) == std::signbit(b));
}

}  // namespace

bool identical(const Attr& a, const Attr& b) {
  if (a.index() != b.index()) return false;
  if (const auto* number = std::get_if<double>(&a)) return identical_floats(*number, std::get<double>(b));
  if (const auto* list = std::get_if<Floats>(&a))
    return std::ranges::equal(*list, std::get<Floats>(b), identical_floats);
  return a == b;
}

void round_floats(Attr& attr) {
  if (auto* number = std::get_if<double>(&attr)) *number = round_to(DType::F32, *number);
  if (auto* list = std::get_if<Floats>(&attr)) {
    for (double& number : *list) number = round_to(DType::F32, number);
  }
}

Attrs::Attrs(std::initializer_list<Entry> entries) {
  for (const auto& [name, value] : entries) set(name, value);
}

const Attr* Attrs::find(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  return found == entries_.end() ? nullptr : &found->second;
}

void Attrs::set(std::string_view name, Attr value) {
  round_floats(value);
  const auto place = std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.first >= name; });
  if (place != entries_.end() && place->first == name) {
    place->second = std::move(value);
  } else {
    entries_.emplace(place, name, std::move(value));
  }
}

void Attrs::erase(std::string_view name) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.first == name; });
}

OpKind Binding::kind() const { return op->kind; }

const std::string& Binding::name() const { return op->name; }

bool Binding::is(std::string_view name) const { return op->name == name; }

const Attr* Binding::find_attr(std::string_view name) const {
  if (const Attr* stated = attrs.find(name)) return stated;
  const AttrSpec* spec = op->find_attr(name);
  return spec != nullptr && spec->default_value ? &*spec->default_value : nullptr;
}

const Attr& Binding::present_attr(std::string_view name) const {
  const Attr* found = find_attr(name);
  if (found == nullptr) throw InternalError("{} has no attribute {}", op->name, name);
  return *found;
}

Var Function::new_var(Type type, std::string var_name) {
  vars.push_back({std::move(type), std::move(var_name)});
  return {static_cast<uint32_t>(vars.size() - 1)};
}

Types Function::types(const Vars& of) const {
  Types types;
  types.reserve(of.size());
  for (const Var var : of) types.push_back(var ? type(var) : Type());
  return types;
}

Module::Module() : contents_(std::make_shared<const Contents>()) {}

Module::Module(Function main) : Module({std::make_shared<const Function>(std::move(main))}, {}) {}

Module::Module(std::vector<FunctionPtr> functions, std::vector<DataType> data_types) {
  constexpr size_t kFewFunctions = 16;
  Contents contents{std::move(functions), std::move(data_types)};
  if (contents.functions.size() > kFewFunctions) {
    for (const FunctionPtr& function : contents.functions) contents.sorted.push_back(function.get());
    std::ranges::stable_sort(contents.sorted, {}, &Function::name);
  }
  contents_ = std::make_shared<const Contents>(std::move(contents));
}

const Function* Module::find_function(std::string_view name) const {
  if (const auto& sorted = contents_->sorted; !sorted.empty()) {
    const auto found = std::ranges::lower_bound(sorted, name, std::less(), &Function::name);
    return found != sorted.end() && (*found)->name == name ? *found : nullptr;
  }
  const auto found = std::ranges::find(functions(), name, &Function::name);
  return found == functions().end() ? nullptr : found->get();
}

const Function& Module::main() const {
  const Function* found = find_function("main");
  if (found == nullptr) throw InputError("the program has no function @main");
  return *found;
}

const DataType* Module::find_data_type(std::string_view name) const {
  const auto found = std::ranges::find(data_types(), name, &DataType::name);
  return found == data_types().end() ? nullptr : &*found;
}

std::pair<const DataType*, const Constructor*> Module::find_constructor(std::string_view name) const {
  for (const DataType& type : data_types()) {
    const auto found = std::ranges::find(type.constructors, name, &Constructor::name);
    if (found != type.constructors.end()) return {&type, &*found};
  }
  return {};
}

Module Module::with_function(Function function) const {
  std::vector<FunctionPtr> all = functions();
  const auto namesake = std::ranges::find(all, function.name, &Function::name);
  FunctionPtr& slot = namesake == all.end() ? all.emplace_back() : *namesake;
  slot = std::make_shared<const Function>(std::move(function));
  return with_functions(std::move(all));
}

Module Module::with_functions(std::vector<FunctionPtr> functions) const { return {std::move(functions), data_types()}; }

size_t Source::size() const {
  size_t total = bytes.size();
  for (const auto& [name, file] : files) total += file.size();
  return total;
}

Module Module::with_source(std::shared_ptr<const Source> source) const {
  Module copy = *this;
  copy.source_ = std::move(source);
  return copy;
}

}  // namespace irvet

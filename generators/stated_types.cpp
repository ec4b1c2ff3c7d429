#include "generators/stated_types.h"

#include <algorithm>

#include "verifier/ir/edit.h"

namespace irvet {
namespace {

using TypeMap = std::function<Type(const Type&)>;

Types mapped(Types types, const TypeMap& map);

Type mapped(const Type& type, const TypeMap& map) {
  if (type.kind() == TypeKind::Tuple) return Type::tuple(mapped(type.fields(), map));
  if (type.kind() == TypeKind::Function) return Type::function(mapped(type.fields(), map), mapped(type.results(), map));
  return type.is_tensor() ? map(type) : type;
}

Types mapped(Types types, const TypeMap& map) {
  for (Type& type : types) type = mapped(type, map);
  return types;
}

}  // namespace

Module map_stated_types(const Module& program, const TypeMap& map) {
  std::vector<Module::FunctionPtr> functions;
  for (const auto& original : program.functions()) {
    auto function = std::make_shared<Function>(*original);
    erase_inferred_types(*function);
    for (VarInfo& info : function->vars) info.type = mapped(info.type, map);
    function->result_types = mapped(function->result_types, map);
    functions.push_back(std::move(function));
  }
  std::vector<DataType> data_types = program.data_types();
  for (DataType& type : data_types) {
    for (Constructor& constructor : type.constructors) constructor.fields = mapped(constructor.fields, map);
  }
  return {std::move(functions), std::move(data_types)};
}

bool binds_its_sizes(const Module& program) {
  const std::set<std::string> bound = size_names(program);
  std::set<std::string> named = bound;
  for (const auto& function : program.functions()) {
    for_each_definition(function->body, [&](Var var) { function->type(var).collect_size_names(named); });
  }
  for (const DataType& type : program.data_types()) {
    for (const Constructor& constructor : type.constructors) Type::tuple(constructor.fields).collect_size_names(named);
  }
  return named.size() == bound.size();
}

bool has_ranked_results(const Function& main) {
  return std::ranges::all_of(main.body.results,
                             [&](Var var) { return !main.type(var).is_tensor() || main.type(var).has_rank(); });
}

}  // namespace irvet

#include "verifier/solver/shape_cases.h"

#include "verifier/ir/analysis.h"
#include "verifier/ir/edit.h"

namespace irvet {
namespace {

Module with_sizes(const Module& module, const SizeMap& sizes) {
  std::vector<Module::FunctionPtr> functions;
  for (const Module::FunctionPtr& original : module.functions()) {
    Function function = *original;
    erase_inferred_types(function);
    for (VarInfo& var : function.vars) var.type = var.type.substitute(sizes);
    for (Type& type : function.result_types) type = type.substitute(sizes);
    functions.push_back(std::make_shared<const Function>(std::move(function)));
  }
  std::vector<DataType> data_types = module.data_types();
  for (DataType& data_type : data_types) {
    for (Constructor& constructor : data_type.constructors) {
      for (Type& field : constructor.fields) field = field.substitute(sizes);
    }
  }
  return Module(std::move(functions), std::move(data_types));
}

}  // namespace

ShapeCases checked_cases(const Inference& program, const SizeMap& sizes) {
  if (!sizes.empty()) return checked_cases(infer_types(with_sizes(program.module, sizes)));
  if (const auto& error = program.error) {
    return {{.constraints = {{error->label, false, fmt::format("{}: {}", error->op, error->message)}}}};
  }
  const Function& main = program.module.main();
  ShapeCase only{.constraints = program.constraints, .results = main.types(main.body.results)};
  // An opaque node is taken at its stated types.
  std::erase_if(only.constraints, [](const Constraint& constraint) { return constraint.label == "opaque"; });
  return {std::move(only)};
}

}  // namespace irvet

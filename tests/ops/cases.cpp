#include "tests/ops/cases.h"

#include <fmt/core.h>

#include "verifier/check/check.h"
#include "verifier/ir/builder.h"
#include "verifier/support/files.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet::test {
namespace {

Strings items_of(const std::string& text) {
  Strings items = split(text, ';');
  for (std::string& item : items) item.erase(0, item.find_first_not_of(' '));
  return items;
}

OpCase parse_case(const std::string& line) {
  const size_t name_end = line.find(' ');
  const size_t arrow = line.find(" => ");
  const Strings results = items_of(line.substr(arrow + 4));
  Strings params;
  Strings arguments;
  std::string body;
  for (const std::string& item : items_of(line.substr(name_end, arrow - name_end))) {
    const std::string var = fmt::format("%x{}", arguments.size());
    const bool is_inline = item == "_" || item.find('=') != std::string::npos;
    arguments.push_back(is_inline ? item : var);
    if (is_inline) continue;
    if (item.starts_with("dims")) {
      params.push_back(fmt::format("{}_of: f32{}", var, item.substr(4)));
      body += fmt::format("{0} = Shape {0}_of\n", var);
    } else if (item.ends_with('}')) {
      body += fmt::format("{} = const {}\n", var, item);
    } else {
      params.push_back(fmt::format("{}: {}", var, item));
    }
  }
  int count = 0;
  const std::string names = join(results, ", ", [&](const std::string&) { return fmt::format("%y{}", count++); });
  const std::string program = fmt::format("func @main({0}) {{\n{1}{2} = {3} {4}\nreturn {2}\n}}\n", join(params, ", "),
                                          body, names, line.substr(0, name_end), join(arguments, ", "));
  return {line, parse_module(program, line), results};
}

double some_element(DType dtype, Domain domain, Random& random) {
  if (is_float(dtype)) return domain == Domain::Any ? random.normal() : std::abs(random.normal()) / 4 + 0.125;
  // ONNX Runtime saturates pairs of larger products.
  if (dtype == DType::U8 || dtype == DType::I8)
    return static_cast<double>(random.between(dtype == DType::I8 ? -9 : 0, 9));
  return static_cast<double>(random.between(0, 1));
}

}  // namespace

std::pair<Module, Inputs> program_with(const CompositeUse& use, Random& random, bool hides_sizes) {
  Builder builder;
  Inputs inputs;
  Binding binding{.op = use.binding.op, .attrs = use.binding.attrs};
  for (const Type& type : use.operands) {
    const Domain domain = operand_domain(*binding.op, binding.operands.size());
    Var& operand = binding.operands.emplace_back();
    if (type.constant() != nullptr) operand = builder.constant(*type.constant());
    if (type.constant() != nullptr || type.is_none()) continue;
    std::vector<double> values(element_count(*type.sizes()));
    for (double& value : values) value = some_element(type.dtype(), domain, random);
    inputs.emplace_back(Tensor::from_doubles(type.dtype(), *type.sizes(), values));
    Shape shape = type.shape();
    for (Dim& dim : shape) {
      if (hides_sizes) dim = random.chance(0.2) ? Dim::unknown() : Dim::named(fmt::format("n{}", dim.value()));
    }
    operand = builder.param(Type(type.dtype(), shape));
  }
  while (binding.results.size() < use.binding.results.size()) binding.results.push_back(builder.new_var());
  const Vars results = builder.emit(std::move(binding));
  return {checked(Module(builder.finish(results))), inputs};
}

std::vector<OpCase> composite_cases() {
  std::vector<OpCase> cases;
  Random random(1);
  for (const Op* op : standard_ops().all()) {
    if (!op->composite) continue;
    const auto [program, inputs] = program_with(draw_use(*op, random).value(), random, false);
    Function main = program.main();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Binding constant{standard_op("const"), {}, {{"value", inputs[i].value()}}, {main.body.params[i]}};
      main.body.bindings.insert(main.body.bindings.begin(), constant);
    }
    main.body.params.clear();
    cases.push_back({to_text(main), Module(std::move(main))});
  }
  return cases;
}

std::vector<OpCase> read_cases(const std::string& file_name) {
  std::vector<OpCase> cases;
  for (const std::string& line : split(read_file("tests/ops/data/" + file_name), '\n')) {
    if (!line.empty() && !line.starts_with('#')) cases.push_back(parse_case(line));
  }
  return cases;
}

Tensor parse_tensor(const std::string& text) {
  const Module module = parse_module(fmt::format("func @main() {{\n%x = const {}\nreturn %x\n}}\n", text), text);
  return module.main().body.bindings[0].attr<Tensor>("value");
}

}  // namespace irvet::test

// From a file's text to records in a registry.
#include "verifier/composites/composite.h"
#include "verifier/composites/parser.h"
#include "verifier/composites/record.h"
#include "verifier/ops/kernel_call.h"
#include "verifier/support/embedded_file.h"
#include "verifier/text/parser.h"

namespace irvet {
namespace composite {
namespace {

Arrays kernel(KernelCall& call) {
  std::vector<const Array*> operands;
  for (size_t i = 0; i < call.operand_count(); ++i) operands.push_back(call.has(i) ? &call[i] : nullptr);
  return evaluate(call.binding(), operands, call.math);
}

class Loader {
 public:
  Loader(OpRegistry& ops, bool is_standard) : ops_(ops), is_standard_(is_standard) {}

  std::vector<const Op*> load(std::string_view text, std::string_view origin) {
    // The lexer's offsets count from after a byte order mark.
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    Lexer lexer(text, origin);
    parse_version(lexer);
    std::vector<const Op*> added;
    do {
      const bool is_private = lexer.accept("private");
      lexer.expect("op");
      Op op = parse_op_definition(lexer, text, is_private);
      if (is_private) {
        const auto record = std::make_shared<const Op>(std::move(op));
        private_ops_[record->name] = record;
      } else {
        added.push_back(&ops_.add(std::move(op)));
      }
    } while (!lexer.at_end());
    return added;
  }

 private:
  Op parse_op_definition(Lexer& lexer, std::string_view text, bool is_private) {
    const size_t offset = lexer.peek().offset;
    Parse parse{lexer, text, {.name = lexer.expect_dotted_name("the operator's name")}};
    Op& op = parse.op;
    if (op.bare_name().empty() || op.name.front() == '.') lexer.fail_at(offset, "expected NAME or DOMAIN.NAME");
    if (ops_.find(op.name) != nullptr || private_ops_.contains(op.name))
      lexer.fail_at(offset, "there is already an operator named " + op.name);
    parse.names.unknown_name = "nothing here is named";
    parse_signature(parse);
    parse_body(parse, ops_, private_ops_);
    parse.definition.is_private = is_private;

    op.composite = std::make_shared<const Composite>(std::move(parse.definition));
    op.infer = infer;
    op.kernel = kernel;
    if (is_private) return std::move(op);
    set_proposer(op);
    if (is_standard_ && op.frequency == Frequency::Usual) op.frequency = Frequency::Rare;
    if (!is_standard_ && !op.composite->draws.empty()) require_a_use(op, lexer, offset);
    return std::move(op);
  }

  /// Otherwise a slip in the body would show only later, as the fault of the pass that emits the operator.
  static void require_a_use(const Op& op, const Lexer& lexer, size_t offset) {
    Random random(0);
    std::string fault;
    if (draw_use(op, random, &fault)) return;
    lexer.fail_at(offset, fmt::format("found no operands that {} accepts; at the last try, {}. If the body is right, "
                                      "state the operands' shapes, or add a 'draw' line",
                                      op.name, fault));
  }

  OpRegistry& ops_;
  bool is_standard_;
  PrivateOps private_ops_;
};

}  // namespace
}  // namespace composite

std::vector<const Op*> load_ops(std::string_view text, std::string_view origin, OpRegistry& ops) {
  OpRegistry extended = ops;
  std::vector<const Op*> added = composite::Loader(extended, false).load(text, origin);
  ops = std::move(extended);
  return added;
}

void add_standard_composites(OpRegistry& ops) {
  composite::Loader loader(ops, true);
  for (const EmbeddedFile& file : composite_files()) loader.load(file.text, file.path);
}

bool is_custom(const Op& op) { return standard_ops().find(op.name) != &op; }

}  // namespace irvet

#include "driver/debugger.h"

#include <algorithm>
#include <istream>
#include <ostream>
#include <sstream>

#include "verifier/ir/analysis.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

constexpr int64_t kShownElements = 8;

constexpr std::string_view kHelp = R"(step       run one binding, and enter its blocks and calls
next       run one binding, with its blocks and calls
continue   run to the next debug
print %x   show a variable, or with no name all that are in scope
list       show the function, with the current binding marked
backtrace  show the calls that are under way
quit       end the run
A command's first letter is enough.
)";

std::string line_of(const Function& function, const Binding& binding) {
  return to_text(function, binding, {.types = false, .max_elements = kShownElements});
}

bool contains(const Binding& outer, const Binding& inner) {
  bool found = false;
  for (const Block& block : outer.blocks)
    for_each_binding(block, [&](const Binding& binding) { found |= &binding == &inner; });
  return found;
}

}  // namespace

Debugger::Debugger(const Module& module, std::istream& commands, std::ostream& out)
    : commands_(commands), out_(out), mode_(has_op(module, OpKind::Debug) ? Mode::Continue : Mode::Step) {}

void Debugger::attach(EvalOptions& options) {
  options.on_step = [this](const Pause& pause) {
    // A `debug` is announced by the other hook, with its value.
    if (pause.binding.kind() == OpKind::Debug || !stops_at(pause)) return;
    out_ << "@" << pause.function.name << ": " << line_of(pause.function, pause.binding) << "\n";
    prompt(pause);
  };
  options.on_debug = [this](const DebugEvent& event) {
    const Function& function = event.pause.function;
    out_ << "@" << function.name << ": " << line_of(function, event.pause.binding) << "\n";
    if (event.expression != nullptr) out_ << "  of " << line_of(function, *event.expression) << "\n";
    out_ << "  is " << to_text(event.value) << "\n";
    prompt(event.pause);
  };
}

bool Debugger::stops_at(const Pause& pause) const {
  if (mode_ != Mode::Next) return mode_ == Mode::Step;
  return pause.stack.size() < depth_ || (pause.stack.size() == depth_ && !contains(*stepping_over_, pause.binding));
}

void Debugger::prompt(const Pause& pause) {
  mode_ = Mode::Continue;
  for (std::string line; commands_ && out_ << "(irvet) " << std::flush && std::getline(commands_, line);) {
    std::istringstream words(line);
    std::string command;
    std::string argument;
    words >> command >> argument;
    if (!command.empty() && obey(command, argument, pause)) return;
  }
}

bool Debugger::obey(const std::string& command, const std::string& argument, const Pause& pause) {
  const auto is = [&](std::string_view name) { return name.starts_with(command); };
  if (is("step") || is("next") || is("continue")) {
    if (!is("continue")) mode_ = is("step") ? Mode::Step : Mode::Next;
    depth_ = pause.stack.size();
    stepping_over_ = &pause.binding;
    return true;
  }
  if (is("quit")) throw Quit();
  if (is("print")) {
    print(argument, pause);
  } else if (is("list")) {
    out_ << to_text(pause.function, {.max_elements = kShownElements, .marked = &pause.binding});
  } else if (is("backtrace") || command == "bt") {
    backtrace(pause);
  } else {
    out_ << (is("help") ? "" : "unknown command '" + command + "'\n") << kHelp;
  }
  return false;
}

void Debugger::print(const std::string& name, const Pause& pause) {
  const Strings names = printed_names(pause.function);
  const Values& values = *pause.stack.back().values;
  bool found = false;
  for (size_t id = 0; id < names.size(); ++id) {
    if (values[id].kind() == ValueKind::None || (!name.empty() && names[id] != name && names[id] != "%" + name))
      continue;
    out_ << names[id] << " = " << to_text(values[id]) << "\n";
    found = true;
  }
  if (!found)
    out_ << (name.empty() ? "no variable" : name) << " has " << (name.empty() ? "a" : "no") << " value here\n";
}

void Debugger::backtrace(const Pause& pause) {
  for (size_t i = 0; i < pause.stack.size(); ++i) {
    const StackFrame& frame = pause.stack[pause.stack.size() - 1 - i];
    out_ << "#" << i << " @" << frame.function->name << ": " << line_of(*frame.function, *frame.binding) << "\n";
  }
}

}  // namespace irvet

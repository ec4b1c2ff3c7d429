#include "driver/cli.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <sstream>

#include "driver/commands/command.h"
#include "driver/terminal.h"
#include "driver/version.h"
#include "verifier/support/embedded_file.h"
#include "verifier/support/limits.h"
#include "verifier/support/mapped_file.h"
#include "verifier/support/strings.h"
#include "verifier/tensor/workspace.h"

namespace irvet {
namespace {

CommandResult failure(ExitCode code, const std::string& message) {
  return {static_cast<int>(code), message, json_text({{"error", message}}), true};
}

std::string examples_of(const std::string& verb, size_t most = SIZE_MAX) {
  Strings lines = split(example_files().front().text, '\n');
  std::erase_if(lines, [&](const std::string& line) { return !(line + " ").starts_with("irvet " + verb + " "); });
  lines.resize(std::min(lines.size(), most));
  return "\n  " + join(lines, "\n  ");
}

/// What follows `--` may be another program's flags.
bool asks_for_json(const Strings& words) {
  return std::count(words.begin(), std::ranges::find(words, "--"), "--json") > 0;
}

CommandResult run_guarded(Command& command, const Strings& ops_files, bool json) {
  try {
    command.add_ops_files(ops_files);
    const Output output = command.run(json);
    require_mapped_files_unchanged();
    return {static_cast<int>(output.code), output.text, json_text(output.json)};
  } catch (const InputError& error) {
    return failure(ExitCode::BadInput, error.what());
  } catch (const OutOfMemory& error) {
    return failure(ExitCode::BadInput, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return failure(ExitCode::BadInput, fmt::format("{}: {}", error.path1().string(), error.code().message()));
  } catch (const PastLimit& error) {
    return failure(ExitCode::BadInput, error.what());
  } catch (const std::bad_alloc&) {
    return failure(ExitCode::BadInput, "out of memory");
  } catch (const Unsupported& gap) {
    return failure(ExitCode::Undecided, gap.what());
  } catch (const std::exception& error) {
    return failure(ExitCode::ToolFailed, fmt::format("internal error: {}", error.what()));
  }
}

}  // namespace

CommandResult run_command(const Strings& words, const Registry& registry, const WorkerOptions& workers) {
  CLI::App app("Finds the pass that breaks a program, and the smallest program that shows it.", "irvet");
  app.set_version_flag("--version", fmt::format("irvet {}", version()));
  app.require_subcommand(1, 1);
  app.footer("Examples:" + examples_of("test", 1) + examples_of("check", 1) + examples_of("init", 1) +
             examples_of("ci", 1) +
             "\n\nExit codes: 0 all held, 1 a violation, 2 bad usage or input, 3 nothing was decided, 4 irvet failed.");

  bool json = asks_for_json(words);
  const std::vector<CommandPtr> commands = all_commands();
  Strings verbs;
  Strings ops_files;
  for (const CommandPtr& command : commands) {
    command->attach(registry, workers, words);
    const Command::Help help = command->help();
    CLI::App& verb =
        *app.add_subcommand(verbs.emplace_back(help.name), help.summary)->footer("Examples:" + examples_of(help.name));
    command->declare(verb);
    if (help.reads_programs) add_repeatable(verb, "--ops-file", ops_files, "A file that defines operators of your own");
    verb.add_flag("--json", json, "Write one JSON object to stdout");
  }

  if (!words.empty() && !words[0].starts_with('-') && std::ranges::count(verbs, words[0]) == 0) {
    return failure(ExitCode::BadInput, fmt::format("unknown command '{}'{}", words[0], did_you_mean(words[0], verbs)));
  }
  try {
    app.parse(Strings(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    return {0, text.str(), json_text({{"help", text.str()}})};
  } catch (const CLI::ParseError& error) {
    return failure(ExitCode::BadInput, fmt::format("{}; see --help", error.what()));
  }
  const auto chosen = std::ranges::find(verbs, app.get_subcommands().front()->get_name());
  return run_guarded(*commands[chosen - verbs.begin()], ops_files, json);
}

int print_result(const CommandResult& result, const Strings& arguments) {
  if (result.is_error) fmt::print(stderr, "irvet: {}\n", result.text);
  const bool json = asks_for_json(arguments);
  const std::string text = json ? result.json + "\n" : result.is_error ? "" : coloured(result.text);
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
    return result.exit_code;
  std::fputs("irvet: cannot write to stdout\n", stderr);
  return static_cast<int>(ExitCode::ToolFailed);
}

int main(int argc, const char* const* argv, const Registry& registry) {
  const Strings arguments(argv + 1, argv + argc);
  return print_result(run_command(arguments, registry), arguments);
}

int run_cli(int argc, const char* const* argv) { return main(argc, argv); }

}  // namespace irvet

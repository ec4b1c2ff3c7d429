#include "driver/cli.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>

#include "driver/commands/command.h"
#include "driver/version.h"
#include "verifier/support/strings.h"
#include "verifier/tensor/workspace.h"

namespace irvet {
namespace {

struct FlagAdder {
  CLI::App& app;
  const Flag& flag;

  CLI::Option* operator()(bool* value) const { return app.add_flag(flag.names, *value, flag.help); }
  CLI::Option* operator()(std::string* value) const { return app.add_option(flag.names, *value, flag.help); }
  CLI::Option* operator()(Strings* value) const {
    return app.add_option(flag.names, *value, flag.help)
        ->allow_extra_args(flag.takes_many || !flag.names.starts_with('-'));
  }
  template <class Number>
  CLI::Option* operator()(std::optional<Number>* value) const {
    const auto refuse_sign = [](const std::string& text) {
      return text.find_first_of("0123456789.") == 0 ? ""
                                                    : "expected a number that is not negative, but got '" + text + "'";
    };
    return app.add_option_function<Number>(
                  flag.names, [value](const Number& number) { *value = number; }, flag.help)
        ->check(refuse_sign);
  }
};

Output failure(ExitCode code, const std::string& message) {
  fmt::print(stderr, "irvet: {}\n", message);
  return {code, "", {{"error", message}}};
}

Output run_guarded(Command& command, bool json) {
  try {
    return command.run(json);
  } catch (const InputError& error) {
    return failure(ExitCode::BadInput, error.what());
  } catch (const OutOfMemory& error) {
    return failure(ExitCode::BadInput, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return failure(ExitCode::BadInput, fmt::format("{}: {}", error.path1().string(), error.code().message()));
  } catch (const Unsupported& gap) {
    return failure(ExitCode::Undecided, gap.what());
  } catch (const std::exception& error) {
    return failure(ExitCode::ToolFailed, fmt::format("internal error: {}", error.what()));
  }
}

int finish(const Output& output, bool json) {
  const std::string text = json ? Json::object(output.json).text() + "\n" : output.text;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    return static_cast<int>(failure(ExitCode::ToolFailed, "cannot write to stdout").code);
  }
  return static_cast<int>(output.code);
}

}  // namespace

int run_cli(int argc, const char* const* argv) {
  CLI::App app("Finds the pass that breaks a program, and the smallest program that shows it.", "irvet");
  app.set_version_flag("--version", fmt::format("irvet {}", version()));
  app.require_subcommand(1, 1);
  app.footer("Exit codes: 0 all held, 1 a violation, 2 bad usage or input, 3 nothing was decided, 4 irvet failed.");

  const Strings words(argv + 1, argv + argc);
  bool json = std::ranges::count(words, "--json") > 0;
  const std::vector<CommandPtr> commands = all_commands();
  Strings verbs;
  for (const CommandPtr& command : commands) {
    const Command::Help help = command->help();
    CLI::App& verb =
        *app.add_subcommand(verbs.emplace_back(help.name), help.summary)->footer("Examples:\n  " + help.example);
    for (const Flag& flag : command->flags()) std::visit(FlagAdder{verb, flag}, flag.value)->required(flag.required);
    verb.add_flag("--json", json, "Write one JSON object to stdout");
  }

  if (!words.empty() && !words[0].starts_with('-') && std::ranges::count(verbs, words[0]) == 0) {
    return finish(
        failure(ExitCode::BadInput, fmt::format("unknown command '{}'{}", words[0], did_you_mean(words[0], verbs))),
        json);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return finish(failure(ExitCode::BadInput, fmt::format("{}; see --help", error.what())), json);
  }
  const auto chosen = std::ranges::find(verbs, app.get_subcommands().front()->get_name());
  return finish(run_guarded(*commands[chosen - verbs.begin()], json), json);
}

}  // namespace irvet

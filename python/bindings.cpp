// The module irvet._core. The Python API speaks to irvet as the command line does, so the two cannot drift apart.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "driver/cli.h"
#include "driver/json.h"
#include "driver/version.h"
#include "driver/watch.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace {

/// Paths need not be UTF-8, so arguments come as the file system's bytes.
irvet::Strings words_of(const std::vector<nb::bytes>& arguments) {
  irvet::Strings words;
  for (const nb::bytes& argument : arguments) words.emplace_back(argument.c_str(), argument.size());
  return words;
}

irvet::CommandResult run(const std::vector<nb::bytes>& arguments, const std::string& python,
                         const std::map<std::string, int>& servers) {
  const irvet::Strings words = words_of(arguments);
  const nb::gil_scoped_release others_may_run;
  return irvet::run_command(words, {}, {.python = python, .servers = servers});
}

void bind_watch(nb::module_& module) {
  using irvet::Strings;
  // TVM keeps its instruments, and so a Watch, past the interpreter's end.
  nb::set_leak_warnings(false);
  nb::class_<irvet::WatchedModule>(module, "WatchedModule")
      .def(nb::init<Strings, std::string, std::string>(), "unmet"_a, "lifted"_a = "", "saved"_a = "");
  nb::class_<irvet::WatchedPass>(module, "WatchedPass")
      .def(nb::init<std::string, Strings, Strings, Strings, std::string, Strings, irvet::WatchedModule,
                    irvet::WatchedModule, std::string, std::string>(),
           "name"_a, "needs"_a, "ensures"_a, "preserves"_a, "numerics"_a, "waives"_a, "before"_a, "after"_a,
           "failure"_a, "failure_detail"_a);
  nb::class_<irvet::WatchedVerdict>(module, "WatchedVerdict")
      .def_ro("verdict", &irvet::WatchedVerdict::verdict)
      .def_ro("held", &irvet::WatchedVerdict::held)
      .def_ro("was_compared", &irvet::WatchedVerdict::was_compared)
      .def_ro("broken", &irvet::WatchedVerdict::property)
      .def_ro("culprit", &irvet::WatchedVerdict::culprit)
      .def_prop_ro("detail", [](const irvet::WatchedVerdict& found) { return irvet::valid_utf8(found.detail); })
      .def_prop_ro("report", [](const irvet::WatchedVerdict& found) { return irvet::valid_utf8(found.report); });
  nb::class_<irvet::Watch>(module, "Watch")
      .def("__init__", [](irvet::Watch* watch, const std::string& family,
                          const std::string& python) { new (watch) irvet::Watch(family, {.python = python}); })
      .def("judge", &irvet::Watch::judge)
      .def("note", &irvet::Watch::note);
}

}  // namespace

NB_MODULE(_core, module) {
  module.attr("version") = std::string(irvet::version());
  bind_watch(module);
  nb::class_<irvet::CommandResult>(module, "CommandResult")
      .def_ro("exit_code", &irvet::CommandResult::exit_code)
      .def_ro("json", &irvet::CommandResult::json)
      .def_ro("is_error", &irvet::CommandResult::is_error)
      .def_prop_ro("text", [](const irvet::CommandResult& result) { return irvet::valid_utf8(result.text); });
  module.def("run", run, "arguments"_a, "python"_a, "servers"_a, "Runs one command, and prints only its progress.");
  module.def(
      "main",
      [](const std::vector<nb::bytes>& arguments, const std::string& python) {
        return irvet::print_result(run(arguments, python, {}), words_of(arguments));
      },
      "arguments"_a, "python"_a, "Runs one command, prints its result, and returns its exit code.");
}

#include "driver/gate/workflow.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "driver/gate/config.h"
#include "driver/reports/places.h"
#include "families/link.h"
#include "verifier/support/embedded_file.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

/// What a runner installs. python/irvet/worker/requirements.py finds it.
struct Installation {
  void add(const Target& target, bool of_target, const fs::path& root) {
    const WorkerReply reply =
        target.context().worker()->ask({{"verb", "requirements"}, {"of_target", of_target}}, {root.native()});
    python = reply.header.at("python");
    for (const std::string& line : reply.header.at("lines").get<Strings>()) lines.insert(line);
    for (const std::string& name : reply.header.at("unreachable").get<Strings>()) unreachable.insert(name);
    const Strings paths = reply.header.at("copies");
    for (size_t i = 0; i < paths.size(); ++i) copies[paths[i]] = reply.parts.at(i).copy();
  }

  std::string python;
  std::set<std::string> lines;
  std::set<std::string> unreachable;
  std::map<std::string, std::string> copies;
};

/// The path from the root, which goes into YAML and a shell's line as it is.
std::string plain_path(const fs::path& path, const fs::path& root) {
  const std::string text = fs::weakly_canonical(fs::absolute(path)).lexically_relative(root);
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '/'; };
  if (text.starts_with("..")) throw InputError("a workflow cannot reach {}, which is outside {}", text, root.string());
  if (text.starts_with('-') || !std::ranges::all_of(text, [&](char c) { return is_plain(c) || c == '-'; }))
    throw InputError("a workflow cannot name '{}'; use only letters, digits and _.-/ in that path", text);
  return text;
}

std::string filled(std::string_view form, const std::map<std::string, std::string>& fields) {
  const std::vector<EmbeddedFile> forms = workflow_forms();
  std::string text(std::ranges::find(forms, form, &EmbeddedFile::path)->text);
  for (const auto& [name, value] : fields) {
    const std::string mark = "@" + name + "@";
    for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at + value.size()))
      text.replace(at, mark.size(), value);
  }
  return text;
}

std::string system_packages(bool compiles) {
  Strings names = compiles ? split(build_package_files().front().text, '\n') : Strings();
  std::erase_if(names, [](const std::string& line) { return line.empty() || line.starts_with('#'); });
  names.emplace_back("graphviz");
  return join(names, " ");
}

/// A program with passes of its own is built by its project's CMake, which has to fetch irvet.
void use_own_program(const fs::path& root, std::map<std::string, std::string>& fields) {
  const std::string program = plain_path(fs::canonical("/proc/self/exe"), root);
  fs::path build = fs::path(program).parent_path();
  while (!build.empty() && !fs::exists(root / build / "CMakeCache.txt")) build = build.parent_path();
  if (build.empty()) throw InputError("a workflow can build {} only if it lies in a build folder of CMake", program);
  fields["BUILD"] = fmt::format(" && cmake -G Ninja -B {0} -DCMAKE_BUILD_TYPE=Release && ninja -C {0} {1}",
                                build.string(), fs::path(program).filename().string());
  fields["GATE"] = program + " ci";
  fields["BASE"] = ".irvet-base/" + program;
}

std::string requirements_text(const Installation& installation) {
  std::string text = "# What CI installs to run `irvet ci`. After you change a release, update the baseline.\n";
  for (const std::string& line : installation.lines) text += line + "\n";
  for (const std::string& name : installation.unreachable) text += fmt::format("# {} @ URL\n", name);
  return text;
}

}  // namespace

WorkflowFiles workflow_files(const WorkflowRequest& request, Catalog& catalog) {
  const fs::path root = fs::canonical(repository_root("."));
  std::set<std::string> targets;
  bool has_own_pass = false;
  for (const std::string& name : request.passes) {
    targets.insert(catalog.target_name(name));
    has_own_pass |= catalog.target_of(name) == nullptr && std::ranges::count(builtin_passes(), name, &Pass::name) == 0;
  }
  targets.erase("");

  Installation installation;
  installation.add(catalog.target(targets.empty() ? kPlainTarget : *targets.begin()), false, root);
  const auto is_source = [](const std::string& line) {
    return !line.ends_with(".whl") && !line.starts_with("irvet==");
  };
  const bool compiles = has_own_pass || std::ranges::any_of(installation.lines, is_source);
  if (has_own_pass) installation = {.python = installation.python};
  for (const std::string& target : targets) installation.add(catalog.target(target), true, root);

  // The base of a pass that is compiled in is a program, and not a checkout.
  std::map<std::string, std::string> fields{{"PYTHON", installation.python},
                                            {"SYSTEM_PACKAGES", system_packages(compiles)},
                                            {"BUILD", ""},
                                            {"GATE", "irvet ci"},
                                            {"BASE", targets.empty() ? ".irvet-base/.venv/bin/irvet" : ".irvet-base"},
                                            {"REPORTS", plain_path(request.reports, root)}};
  if (has_own_pass) use_own_program(root, fields);
  if (const std::string config = plain_path(kConfigFile, root); config != kConfigFile)
    fields["GATE"] += " --config " + config;

  WorkflowFiles result;
  const auto from_here = [&](const std::string& path) { return fs::proximate(root / path).string(); };
  if (request.for_github) result.files[from_here(".github/workflows/irvet.yml")] = filled("github.yml", fields);
  if (request.for_gitlab) {
    result.files[from_here(".gitlab/irvet.yml")] = filled("gitlab.yml", fields);
    result.steps.emplace_back("add `include: .gitlab/irvet.yml` to .gitlab-ci.yml");
  }
  const std::string requirements = from_here(kRequirementsFile);
  if (fs::exists(requirements)) return result;
  result.files[requirements] = requirements_text(installation);
  for (const auto& [path, bytes] : installation.copies) result.files[from_here(path)] = bytes;
  for (const std::string& name : installation.unreachable)
    result.steps.push_back(fmt::format("say in {} where CI can get {}", requirements, name));
  return result;
}

}  // namespace irvet

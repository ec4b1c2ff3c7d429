#pragma once

#include <string_view>
#include <vector>

namespace irvet {

/// A data file that the build put into the binary. The path is relative to the embedded folder.
struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

/// The files of verifier/composites/data.
std::vector<EmbeddedFile> composite_files();
/// The files of generators/patterns/data.
std::vector<EmbeddedFile> pattern_files();
/// The files of passes/builtin/simplify_rules.
std::vector<EmbeddedFile> rule_files();
/// The Python package, whose worker runs in interpreters that do not have irvet.
std::vector<EmbeddedFile> python_files();
/// The files of each family's folder `aims`.
std::vector<EmbeddedFile> aim_files();
/// examples/commands.txt.
std::vector<EmbeddedFile> example_files();
/// The files of driver/gate/workflows.
std::vector<EmbeddedFile> workflow_forms();
/// scripts/requirements/debian.txt.
std::vector<EmbeddedFile> build_package_files();

}  // namespace irvet

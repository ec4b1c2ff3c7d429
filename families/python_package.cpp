#include "families/python_package.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include "verifier/support/embedded_file.h"

namespace irvet {

std::string PythonModule::constant(std::string_view name) const {
  const std::string start = fmt::format("\n{} = \"", name);
  const size_t at = source.find(start);
  if (at == std::string_view::npos) return "";
  const std::string_view rest = source.substr(at + start.size());
  return std::string(rest.substr(0, rest.find('"')));
}

std::vector<PythonModule> python_modules(const char* glob) {
  std::vector<PythonModule> found;
  for (const EmbeddedFile& file : python_files()) {
    if (fnmatch(glob, std::string(file.path).c_str(), FNM_PATHNAME) == 0) found.push_back({file.path, file.text});
  }
  return found;
}

}  // namespace irvet

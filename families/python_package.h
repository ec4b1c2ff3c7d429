#pragma once

#include <string>
#include <string_view>
#include <vector>

// The embedded Python package, read as text: listing families and targets must not need any of them installed.
namespace irvet {

struct PythonModule {
  std::string_view path;
  std::string_view source;

  /// From a line `NAME = "text"`. Empty if there is none.
  std::string constant(std::string_view name) const;
};

/// Those whose paths match a glob.
std::vector<PythonModule> python_modules(const char* glob);

}  // namespace irvet

// The one list of families. The hosted ones are the folders of python/irvet/families that name a TOOLS_TARGET.
#include <algorithm>
#include <filesystem>

#include "families/family.h"
#include "families/hosted/family.h"
#include "families/onnx/family.h"
#include "families/python_package.h"

namespace irvet {

const Family& default_family() { return onnx_family(); }

const std::vector<const Family*>& families() {
  static const std::vector<std::unique_ptr<Family>> hosted = [] {
    std::vector<std::unique_ptr<Family>> found;
    for (const PythonModule& module : python_modules("irvet/families/*/__init__.py")) {
      if (module.constant("TOOLS_TARGET").empty()) continue;
      found.push_back(hosted_family({.name = std::filesystem::path(module.path).parent_path().filename(),
                                     .extension = module.constant("EXTENSION"),
                                     .tools_target = module.constant("TOOLS_TARGET"),
                                     .has_ops_files = !module.constant("OPS_FILES").empty()}));
    }
    return found;
  }();
  static const std::vector<const Family*> all = [] {
    std::vector<const Family*> found{&onnx_family()};
    for (const auto& family : hosted) found.push_back(family.get());
    return found;
  }();
  return all;
}

const Family* find_family(std::string_view name) {
  const auto found =
      std::ranges::find_if(families(), [&](const Family* family) { return family->info().name == name; });
  return found == families().end() ? nullptr : *found;
}

const Family* native_family(const Source* source) {
  const Family* family = source != nullptr ? find_family(source->format) : nullptr;
  return family != nullptr && family->info().is_native ? family : nullptr;
}

int edition_of(const Module& program, const Spelling& spelling) {
  const Family* family = native_family(program.source());
  const Editions* editions = family != nullptr ? family->language().spellings.editions : nullptr;
  return editions != nullptr ? editions->in(spelling) : 0;
}

}  // namespace irvet

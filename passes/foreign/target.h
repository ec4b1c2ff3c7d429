#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "families/family.h"
#include "families/own_program.h"
#include "generators/constraints.h"
#include "passes/pass.h"

namespace irvet {

/// A target with no passes, for the default family's tools and NumPy alone.
inline constexpr const char* kPlainTarget = "plain";

struct WorkerOptions {
  /// The interpreter that has the target. Empty for the one beside the running program, else `python3`.
  std::string python;
  /// Seconds that a pass may take. None for 5, and more for a large model.
  std::optional<double> pass_timeout;
  /// The folder in which workers run, and so look for a `FILE.py`. Empty for the current one.
  std::string folder;
  /// By target: the control socket of a worker that is running already, because its passes exist only in its memory.
  std::map<std::string, int> servers;
  /// Megabytes that a pass may take. None for 2,000, and more for a large model.
  std::optional<double> pass_memory;
  /// Variables to set for workers, each as `NAME=value`.
  Strings environment;
  /// The `*-opt` program, for a target that tests any such program. Empty for the one that the target finds.
  std::string tool;
  /// The absolute paths of files that define operators in a family's own language.
  Strings ops_files;
};

/// A target that irvet has an adapter for.
struct TargetInfo {
  std::string name;
  std::string summary;
  std::string install_command;
};
const std::vector<TargetInfo>& known_targets();

/// What a finding's `repro.py` must show.
struct ReproRequest {
  /// Full names, each a `TARGET:PASS`. Empty for a failure that needs no pass.
  Strings passes;
  std::string property;
  /// What the judge saw.
  std::string detail;
  Numerics numerics = Numerics::Rounding;
  std::string site;
  /// Those of the finding's folder, by their paths in it.
  std::map<std::string, std::string> files;
};

/// Tensors by name.
using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

/// A source of foreign passes, which run in a worker process: a known target, a `FILE.py:NAME` or a `cmd:COMMAND`.
/// After a fork, the child's first call gets a worker of its own, and leaves the parent's alone.
/// Passes are named `TARGET:PASS`, and those of a user's list `FILE.py:NAME#FUNCTION`.
class Target {
 public:
  virtual ~Target() = default;

  /// Its name and release.
  virtual const std::string& version() const = 0;
  /// Whether its passes are compiled code, so that a call takes about as long on a few more operators.
  virtual bool is_native() const { return false; }
  /// Every pass that the installed version has, under its full name. A module with no source in the target's family is
  /// lowered in the default spelling, and the result is lifted and keeps its source. Failures are PassFailure.
  virtual const Passes& passes() const = 0;
  /// Those that a group tests alone and in sampled orders. A pass that leaves its family on purpose is not among them.
  virtual const Passes& group() const = 0;
  /// What the target runs by default, or the user's function or list, in order.
  virtual const Passes& default_pipeline() const = 0;
  /// The default pipeline as the target itself runs it, named `TARGET:default`. Null for a user's function or list.
  virtual PassPtr whole() const = 0;
  /// One pass that runs these together as the target does, for finding the smallest set that fails. It is named
  /// `TARGET:{A+B}`, and with no passes it is the control: the target only loads and saves. Null if `whole` is.
  virtual PassPtr together(const Passes& passes) const = 0;
  /// What the target accepts.
  virtual Constraints constraints() const = 0;
  /// Null if the environment has none.
  virtual Runtime* runtime() const = 0;
  /// `TARGET:kernels`, which changes nothing: naming it tests the runtime itself. Null unless the runtime is the
  /// target.
  virtual PassPtr kernels() const = 0;
  /// The second implementation for that test. Null if `kernels` is.
  virtual Runtime* reference() const = 0;
  /// Null if the family has none.
  virtual FormatTools* tools() const = 0;
  /// Null if the family has none.
  virtual OwnPrograms* own_programs() const = 0;

  /// That of its sources.
  virtual const Family& family() const = 0;
  /// For the family's functions, with the target's worker.
  virtual const FamilyContext& context() const = 0;
  /// The program as the target's passes will see it: written in that spelling and lifted again. Throws Unsupported.
  Module spell(const Module& program, const Spelling& spelling) const {
    return family().wrote(program) ? program : family().spell(program, spelling, context());
  }

  /// As an `.npz` file.
  virtual std::string pack(const NamedTensors& tensors) const = 0;
  /// The arrays of an `.npz` file, or the one of an `.npy` file, which has no name. Throws InputError.
  virtual NamedTensors unpack(std::string_view file) const = 0;

  /// A script that imports the target but not irvet, and exits 1 while the bug is there and 0 once it is fixed.
  /// It reads the finding's other files. It is empty if the passes cannot be imported.
  virtual std::string repro_script(const ReproRequest& request) const = 0;
};

/// Whether the name is a `FILE.py:NAME` or a `cmd:COMMAND`.
bool is_users_target(const std::string& name);

/// Starts a worker for a target's name. Throws InputError, in one line, if the target is not
/// installed (with the command that installs it), or if the interpreter, the file or the name is missing or broken.
std::shared_ptr<Target> open_target(const std::string& name, const WorkerOptions& options = {},
                                    const OpRegistry& ops = standard_ops());

}  // namespace irvet

#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "generators/constraints.h"
#include "passes/pass.h"

namespace irvet {

class OnnxTools;

/// A target with no passes, for ONNX's tools and NumPy alone.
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
  /// Full names, such as `onnxoptimizer:fuse_pad_into_pool`. Empty for a failure that needs no pass.
  Strings passes;
  std::string property;
  /// What the judge saw.
  std::string detail;
  Numerics numerics = Numerics::Rounding;
  std::string site;
};

/// Tensors by name.
using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

/// A source of foreign passes, which run in a worker process: a known target, a `FILE.py:NAME` or a `cmd:COMMAND`.
/// After a fork, the child's first call gets a worker of its own, and leaves the parent's alone.
/// Passes are named `TARGET:PASS`, and those of a user's list `FILE.py:NAME#FUNCTION`.
class Target {
 public:
  virtual ~Target() = default;

  /// Such as `onnxoptimizer 0.4.2`.
  virtual const std::string& version() const = 0;
  /// Whether its passes are compiled code, so that a call takes about as long on a few more operators.
  virtual bool is_native() const { return false; }
  /// Every pass that the installed version has, under its full name. A module with no source in the target's format is
  /// exported in the default spelling, and the result is lifted and keeps its source. Failures are PassFailure.
  virtual const Passes& passes() const = 0;
  /// Those that a group tests alone and in sampled orders. A pass that leaves ONNX on purpose is not among them.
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
  /// Null for another format.
  virtual OnnxTools* onnx_tools() const = 0;

  /// That of its sources: `onnx` or `relax`.
  virtual const std::string& format() const = 0;
  /// The program as the target's passes will see it: written in that spelling and lifted again. Throws Unsupported.
  virtual Module spell(const Module& program, const Spelling& spelling) const = 0;
  /// Lifts a module that the target saved in a format of its own. Throws InputError.
  virtual Module load(std::string bytes) const = 0;
  /// A source in a format of the target's own, as the target prints it and as it saves it.
  virtual std::pair<std::string, std::string> print_and_save(const Source& source) const = 0;
  /// As an `.npz` file.
  virtual std::string pack(const NamedTensors& tensors) const = 0;
  /// The arrays of an `.npz` file, or the one of an `.npy` file, which has no name. Throws InputError.
  virtual NamedTensors unpack(std::string_view file) const = 0;

  /// A script that imports the target but not irvet, and exits 1 while the bug is there and 0 once it is fixed.
  /// Beside it lie `before.onnx` and `test_data_set_0/`. That holds `input_N.pb`, and where irvet could evaluate the
  /// model also `output_N.pb` and `tolerance_N.pb`: f64, the allowed distance of each element, infinite if undecided.
  /// For Relax they are `before.json` and `data.npz`. It is empty if the passes cannot be imported.
  virtual std::string repro_script(const ReproRequest& request) const = 0;
};

/// Whether the name is a `FILE.py:NAME` or a `cmd:COMMAND`.
bool is_users_target(const std::string& name);

/// Starts a worker for a target's name. Throws InputError, in one line, if the target is not
/// installed (with the command that installs it), or if the interpreter, the file or the name is missing or broken.
std::shared_ptr<Target> open_target(const std::string& name, const WorkerOptions& options = {});

}  // namespace irvet

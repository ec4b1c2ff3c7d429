#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "verifier/eval/value.h"
#include "verifier/support/error.h"

namespace irvet {

struct RuntimeResult {
  /// Why the program did not load or run. Empty if it did.
  std::string error;
  std::vector<Tensor> outputs;
  /// False if running it again gave other outputs, as when a kernel writes into an operand.
  bool is_steady = true;
  /// If the error is that its process died, the signal or the like.
  std::string crash_site;
};

/// The domain of an opaque node that stands for a result which the target calls valid and irvet's checker does not.
/// Such a result is run even if it is not in the sample, since only that tells who is right.
inline constexpr std::string_view kSuspectDomain = "irvet.suspect";

/// How much of a runtime a judgement may use, from the least.
enum class RuntimeUse : uint8_t {
  None,
  /// To confirm a difference that the evaluator has seen.
  Confirming,
  /// Also for the values of a program that the evaluator cannot run.
  Comparing,
  /// Also for `runs`, on a result that is another program.
  Loading,
  /// Also on one that is only written in another way.
  Full,
};

/// What a runtime saw of one property, when it ran both programs of a pair.
struct Sighting {
  std::string property;
  bool differs = false;
  /// What differs, or else why it cannot tell. Empty if the property held.
  std::string detail;
  std::string site;
  /// The name of the doubt that covers the difference, or empty.
  std::string doubt;
  int64_t elements = 0;
  int64_t decided = 0;
  /// Whether it held for all inputs, and not only for those that were run.
  bool proved = false;
};

struct Comparing {
  /// The name of the budget.
  std::string_view numerics;
  Strings waived;
  /// Whether the evaluator cannot compare the results, so that the runtime must.
  bool with_values = false;
  /// Null for those that the family chooses.
  const Inputs* inputs = nullptr;
};

/// A target's own way to run programs, with its optimizations off.
class Runtime {
 public:
  virtual ~Runtime() = default;
  /// With its version, for reports.
  virtual std::string name() = 0;
  /// Whether a run costs as much as hundreds of cases, so that a campaign makes it for a sample only.
  virtual bool is_slow() const { return false; }
  /// A result for each set of inputs. A crash or hang is an error. Throws Unsupported if the runtime is not there,
  /// or cannot be given such inputs. A run that is repeated must not depend on those before it.
  virtual std::vector<RuntimeResult> run(const Module& program, const std::vector<Inputs>& inputs) = 0;

  /// For a family that has own programs. Nothing for any other, or if the original fails on the inputs.
  virtual std::vector<Sighting> compare(const Module& /*before*/, const Module& /*after*/,
                                        const Comparing& /*comparing*/) {
    return {};
  }
  /// The original as the pass was given it, if the family had to convert it first.
  virtual std::optional<Module> as_given(const Module& /*before*/, const Module& /*after*/) { return std::nullopt; }

  /// One run, in which what the runtime does not support is an error too.
  RuntimeResult try_run(const Module& program, const Inputs& inputs) {
    try {
      return run(program, {inputs}).front();
    } catch (const Unsupported& gap) {
      return {gap.what()};
    }
  }
};

/// A tool's objection to a program.
struct Refusal {
  /// The property that it is about: `well-formed`, `well-typed` or `runs`.
  std::string property;
  std::string tool;
  std::string reason;
};

/// The checker, the loader and the type inference of a target's format. They are asked about a program as it was
/// written, if it has a source.
class FormatTools {
 public:
  virtual ~FormatTools() = default;
  /// At most one for each property. Throws Unsupported if the format cannot express the program.
  virtual std::vector<Refusal> refusals(const Module& program) = 0;
  /// What inference makes of the program's values, by their names, when no type but those of its inputs is stated.
  virtual std::map<std::string, Type> inferred_types(const Module& program) = 0;
  /// Whether inference rejects the types that irvet gives to a valid program.
  virtual bool rejects_types(const Module& program) = 0;
};

}  // namespace irvet

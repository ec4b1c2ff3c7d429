#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "families/language.h"
#include "families/runtime.h"
#include "verifier/check/check.h"
#include "verifier/ops/op.h"

namespace irvet {

class Link;
struct WorkerReply;

using SourcePtr = std::shared_ptr<const Source>;

struct FamilyInfo {
  /// As in `Source::format`.
  std::string name;
  /// Of its files, with the dot.
  std::string extension;
  /// The targets whose workers can read, check and run its files when no pass is named, the best first, with spaces.
  std::string tools_target;
  /// Whether irvet itself lowers and lifts it. If not, it is hosted: a worker does.
  bool is_native = false;
  /// Whether a file of its own can define operators, for `--ops-file`. Its worker reads that.
  bool has_ops_files = false;
};

/// What a family is lent for one call.
struct FamilyContext {
  const OpRegistry* ops = &standard_ops();
  /// A worker that has the family's Python half, or null. Starting one is slow, so it is asked for only when needed.
  std::function<Link*()> worker = [] { return nullptr; };
};

struct Lifted {
  /// It may be invalid, and has no inferred types if it is of a native family.
  Module program;
  /// The one that comes nearest to the file's.
  Spelling spelling;
  /// A breach of the family's rules that the program cannot show.
  std::optional<Diagnostic> error;
};

/// One call of a target.
struct PassCall {
  const Module& program;
  const Source& source;
  /// The target's own names.
  const Strings& passes;
};

/// A family's own files of one named tensor.
struct TensorFormat {
  std::string extension;
  /// Throws InputError for what is no such file, and Unsupported for a dtype that irvet lacks.
  std::pair<std::string, Tensor> (*read)(std::string_view bytes);
  std::string (*write)(const std::string& name, const Tensor& tensor);
  /// The same for a tensor or a container, whose file does not say which it is.
  Value (*read_value)(std::string_view bytes, const Type& type);
  std::string (*write_value)(const std::string& name, const Value& value, const Type& type);
};

/// All that irvet knows of one kind of foreign program. docs/families.md says how to add one.
class Family {
 public:
  Family(FamilyInfo info, Language language) : info_(std::move(info)), language_(std::move(language)) {}
  virtual ~Family() = default;

  const FamilyInfo& info() const { return info_; }
  const Language& language() const { return language_; }

  /// Writes a valid, typed program. Throws Unsupported if the family cannot express it.
  virtual SourcePtr lower(const Module& program, const Spelling& spelling) const = 0;
  /// The program as a pass will see it: lowered, and lifted again. Throws Unsupported.
  virtual Module spell(const Module& program, const Spelling& spelling, const FamilyContext& context) const = 0;
  /// Whether a user's file with this ending and these bytes is the family's to read.
  virtual bool claims(const std::string& extension, std::string_view /*bytes*/) const {
    return extension == info_.extension;
  }
  /// A file that it claims, as one with its own ending would be. Throws InputError.
  virtual Bytes converted(const std::string& /*extension*/, Bytes bytes, const FamilyContext& /*context*/) const {
    return bytes;
  }
  /// Lifts a user's file, which lies in that folder. Throws InputError.
  virtual Lifted read(Bytes bytes, const std::string& folder, const FamilyContext& context) const = 0;
  /// The spelling that comes nearest to that of a source, if the family can tell.
  virtual Spelling nearest_spelling(const Source& /*source*/) const { return {}; }
  /// Lifts what the worker answered to a call, unless that changed nothing. Throws PassFailure if the result breaks a
  /// rule that the IR cannot show.
  virtual std::optional<Module> lift_result(const PassCall& call, WorkerReply reply,
                                            const FamilyContext& context) const = 0;

  /// The bytes of one whole file that the family's own tools load. Throws PastLimit if none can hold it.
  virtual std::string saved(const Source& source, const FamilyContext& context) const = 0;
  /// In the family's own syntax, unless irvet's text says as much.
  virtual std::optional<std::string> printed(const Source& source, const FamilyContext& context) const = 0;

  /// The names under which the runtime takes main's parameters.
  virtual Strings input_names(const Module& program) const = 0;
  /// Its checker and inference, if a judge can ask them apart from a call. The link must outlive them.
  virtual std::unique_ptr<FormatTools> tools(Link& /*worker*/) const { return nullptr; }
  /// Null if its tensors are stored as NumPy's.
  virtual const TensorFormat* tensor_format() const { return nullptr; }

  bool wrote(const Module& program) const {
    return program.source() != nullptr && program.source()->format == info_.name;
  }
  /// The program's own source if the family wrote it, without a copy.
  SourcePtr source_of(const Module& program, const Spelling& spelling = {}) const {
    return wrote(program) ? program.shared_source() : lower(program, spelling);
  }

 private:
  FamilyInfo info_;
  Language language_;
};

/// Those that irvet ships. A hosted one here has no language: that is its target's to say.
const std::vector<const Family*>& families();

/// A native one. Its tools are used on programs that belong to no family, and its files of tensors hold inputs.
const Family& default_family();

/// Null for a family that irvet does not ship, such as one in a user's file.
const Family* find_family(std::string_view name);

/// The family of a source, if there is one and that is native.
const Family* native_family(const Source* source);

/// The edition that a spelling wishes for in the family that wrote the program, or 0 if that has none.
int edition_of(const Module& program, const Spelling& spelling);

}  // namespace irvet

#include "families/onnx/family.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "families/link.h"
#include "families/onnx/onnx.h"
#include "families/onnx/tools.h"
#include "families/pass_failure.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

bool has_untyped_result(const Module& program) {
  const Function& main = program.main();
  const std::vector<int> uses = count_uses(main);
  bool found = false;
  for_each_binding(main.body, [&](const Binding& binding) {
    for (const Var result : binding.kind() == OpKind::Opaque ? binding.results : Vars()) {
      const Type& type = main.type(result);
      found |= uses[result.id] > 0 && (type.is_tensor() ? !type.has_rank() : type.is_none() || type.name().empty());
    }
  });
  return found;
}

/// As `import_onnx`, with what only ONNX's own tools know: the operators that the runtime adds to the standard domain,
/// and the types of opaque results that the model does not state.
OnnxImport lift_with_tools(Bytes bytes, const std::string& folder, OnnxDialect dialect, const FamilyContext& context,
                           bool observes_types) {
  OnnxImport lifted = import_onnx(std::move(bytes), folder, dialect, {}, *context.ops);
  const SourcePtr source = lifted.module.shared_source();
  if (lifted.error && lifted.error->label == "onnx.opset" && context.worker() != nullptr &&
      OnnxTools(*context.worker()).needs_runtimes_operators(lifted.module))
    lifted = import_onnx(*source, dialect = OnnxDialect::Extended, {}, *context.ops);
  if (!observes_types || lifted.error || !has_untyped_result(lifted.module) || context.worker() == nullptr)
    return lifted;
  OnnxImport typed =
      import_onnx(*source, dialect, OnnxTools(*context.worker()).observed_types(lifted.module), *context.ops);
  // An observed type is nobody's claim, so it must not make the model invalid.
  const bool is_valid = !typed.error && !check_well_formed(typed.module) && !infer_types(typed.module).error;
  return is_valid ? typed : lifted;
}

/// The endings under which `onnx.load` reads text, but for `.json`, which is another family's.
bool is_text_form(const std::string& extension) {
  constexpr std::string_view kEndings[] = {".textproto", ".txtpb",   ".prototxt", ".pbtxt",
                                           ".onnxjson",  ".onnxtxt", ".onnxtext"};
  return std::ranges::count(kEndings, extension) > 0;
}

/// A FlatBuffer, whose identifier follows an offset.
bool is_ort_file(std::string_view bytes) { return bytes.size() >= 8 && bytes.substr(4, 4) == "ORTM"; }

constexpr size_t kLargestPrinted = 1 << 20;

class OnnxFamily : public Family {
 public:
  OnnxFamily()
      : Family({.name = "onnx", .extension = ".onnx", .tools_target = "plain", .is_native = true},
               {.lacks = {Feature::Tuples, Feature::Lets, Feature::Closures, Feature::Recursion, Feature::DataTypes,
                          Feature::Effects},
                .spellings = onnx_spellings()}) {}

  SourcePtr lower(const Module& program, const Spelling& spelling) const override {
    return std::make_shared<const Source>(Source{info().name, export_onnx(program, onnx_spelling(spelling))});
  }

  Module spell(const Module& program, const Spelling& spelling, const FamilyContext& context) const override {
    const OnnxImport lifted =
        import_onnx(export_onnx(program, onnx_spelling(spelling)), {},
                    has_op(program, OpKind::Opaque) ? OnnxDialect::Extended : OnnxDialect::Standard, {}, *context.ops);
    if (lifted.error) throw InternalError("irvet's own export is invalid: {}", to_text(*lifted.error));
    return checked(lifted.module);
  }

  bool claims(const std::string& extension, std::string_view bytes) const override {
    // A model begins with its IR version, and no text does with that field's tag.
    return extension == info().extension || is_text_form(extension) || is_ort_file(bytes) || bytes.starts_with('\x08');
  }

  Bytes converted(const std::string& extension, Bytes bytes, const FamilyContext& context) const override {
    if (is_ort_file(bytes))
      throw InputError("it is in ONNX Runtime's own format, which irvet cannot read; give the ONNX model instead");
    if (!is_text_form(extension)) return bytes;
    if (context.worker() == nullptr) throw InputError("ONNX's text forms are read by Python, which is not used here");
    return context.worker()->ask({{"verb", "parse"}}, {bytes, extension}).parts.at(0);
  }

  Spelling nearest_spelling(const Source& source) const override { return spelling_of(import_onnx(source).spelling); }

  Lifted read(Bytes bytes, const std::string& folder, const FamilyContext& context) const override {
    OnnxImport lifted = lift_with_tools(std::move(bytes), folder, OnnxDialect::Standard, context, true);
    return {std::move(lifted.module), spelling_of(lifted.spelling), std::move(lifted.error)};
  }

  std::optional<Module> lift_result(const PassCall& call, WorkerReply reply,
                                    const FamilyContext& context) const override {
    if (reply.parts.empty()) return std::nullopt;
    const OnnxDialect dialect = reply.header.value("extended", false) ? OnnxDialect::Extended : OnnxDialect::Standard;
    // Types behind an opaque node matter only if the original has one too. Otherwise all of the result is run at once.
    const bool observes_types = has_op(call.program, OpKind::Opaque);
    OnnxImport lifted;
    try {
      // ONNX looks for the external data of a model in memory in the current folder.
      lifted = lift_with_tools(std::move(reply.parts.front()), ".", dialect, context, observes_types);
      // The pass may write those files again on its next call.
      if (!lifted.module.source()->files.empty())
        lifted = lift_with_tools(onnx_bytes(lifted.module), {}, dialect, context, observes_types);
    } catch (const InputError& error) {
      throw PassFailure(Property::kWellFormed, fmt::format("its result is {}", error.what()), "onnx.model");
    }
    if (!lifted.error) return lifted.module;
    PassFailure failure(Property::kWellFormed, to_text(*lifted.error), lifted.error->label);
    failure.output = lifted.module.shared_source();
    throw PassFailure(std::move(failure));
  }

  std::string saved(const Source& source, const FamilyContext& /*context*/) const override {
    return onnx_bytes(source);
  }
  std::optional<std::string> printed(const Source& source, const FamilyContext& context) const override {
    if (context.worker() == nullptr || !source.files.empty() || source.size() > kLargestPrinted) return std::nullopt;
    const WorkerReply reply = context.worker()->ask({{"verb", "print"}}, {source.bytes});
    return reply.header.contains("text") ? std::optional<std::string>(reply.header.at("text")) : std::nullopt;
  }

  Strings input_names(const Module& program) const override { return onnx_input_names(program); }
  std::unique_ptr<FormatTools> tools(Link& worker) const override { return std::make_unique<OnnxTools>(worker); }
  const TensorFormat* tensor_format() const override { return &protos_; }

 private:
  TensorFormat protos_{".pb", import_onnx_tensor, export_onnx_tensor, import_onnx_value, export_onnx_value};
};

}  // namespace

const Family& onnx_family() {
  static const OnnxFamily family;
  return family;
}

}  // namespace irvet

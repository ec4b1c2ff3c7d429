#include "families/hosted/family.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "families/hosted/program_json.h"
#include "families/link.h"
#include "families/own_program.h"
#include "families/pass_failure.h"
#include "verifier/composites/composite.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/property.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

SourcePtr recipe(const std::string& family, std::string bytes, const Strings& more) {
  for (const std::string& part : more) bytes += part + '\0';
  return std::make_shared<const Source>(Source{family, std::move(bytes)});
}

/// A file that has zero bytes is written in hexadecimal, since those end a recipe's parts.
SourcePtr recipe_of_file(const std::string& family, std::string_view file) {
  if (file.find('\0') == std::string_view::npos) return recipe(family, "", {"saved", std::string(file)});
  return recipe(family, "", {"saved-hex", hex_of(file)});
}

/// What the worker lifted: the whole program, or nothing, and its signature around an opaque node. If irvet's checker
/// rejects the first, the second is used, and is marked as suspect.
Module lift_texts(const std::string& whole, const std::string& signature, SourcePtr source, const OpRegistry& ops) {
  std::string reason = "irvet cannot state the module's signature";
  try {
    if (!whole.empty()) return parse_checked(whole, "the lifted program", ops).with_source(std::move(source));
  } catch (const InputError& error) {
    // The family has accepted it, so the fault may be in either's reading.
    reason = error.what();
  }
  if (signature.empty()) throw Unsupported(reason);
  Function main = parse_module(signature).main();
  if (!whole.empty() && !is_own_step(main.body.bindings.back()))
    main.body.bindings.back().attrs.set("domain", std::string(kSuspectDomain));
  return checked(Module(std::move(main))).with_source(std::move(source));
}

class HostedFamily : public Family {
 public:
  using Family::Family;

  SourcePtr lower(const Module& program, const Spelling& spelling) const override {
    const auto is_lacking = [&](const Function& /*function*/, const Binding& binding) {
      return language().operators && std::ranges::count(*language().operators, binding.name()) == 0;
    };
    return recipe(info().name, "", {"program", program_json(expand_composites(program, is_lacking), spelling)});
  }

  Module spell(const Module& program, const Spelling& spelling, const FamilyContext& context) const override {
    Module lifted = lift(lower(program, spelling), context);
    if (has_op(lifted, OpKind::Opaque)) throw Unsupported("irvet cannot lift what it built in {}", info().name);
    return lifted;
  }

  Lifted read(Bytes bytes, const std::string& /*folder*/, const FamilyContext& context) const override {
    try {
      return {lift(recipe_of_file(info().name, bytes), context)};
    } catch (const PassFailure& failure) {
      throw InputError("it cannot be loaded as {}: {}", info().name, failure.what());
    }
  }

  std::optional<Module> lift_result(const PassCall& call, WorkerReply reply,
                                    const FamilyContext& context) const override {
    const bool is_malformed = reply.header.contains("malformed");
    if (reply.parts.empty() && !is_malformed) return std::nullopt;
    SourcePtr result = recipe(info().name, call.source.bytes.copy(), call.passes);
    if (!is_malformed)
      return lift_texts(reply.parts.at(0).copy(), reply.parts.at(1).copy(), std::move(result), *context.ops);
    PassFailure failure(Property::kWellFormed, reply.header.value("malformed", ""), reply.header.at("site"));
    failure.output = std::move(result);
    throw PassFailure(std::move(failure));
  }

  std::string saved(const Source& source, const FamilyContext& context) const override {
    try {
      return ask("save", source, context).at(0);
    } catch (const PassFailure&) {
      return "";
    }
  }

  std::optional<std::string> printed(const Source& source, const FamilyContext& context) const override {
    try {
      return ask("show", source, context).at(0);
    } catch (const PassFailure& failure) {
      return fmt::format("(it cannot be printed: {})", failure.site);
    }
  }

  Strings input_names(const Module& program) const override {
    Strings places;
    for (size_t i = 0; i < program.main().body.params.size(); ++i) places.push_back(std::to_string(i));
    return places;
  }

 private:
  Strings ask(const char* verb, const Source& source, const FamilyContext& context) const {
    Link* worker = context.worker();
    if (worker == nullptr) throw InputError("a file of {} is read by Python, which is not used here", info().name);
    const WorkerReply reply = worker->ask({{"verb", verb}}, {source.bytes});
    return {reply.parts.begin(), reply.parts.end()};
  }

  Module lift(const SourcePtr& source, const FamilyContext& context) const {
    const Strings texts = ask("lift", *source, context);
    return lift_texts(texts.at(0), texts.at(1), source, *context.ops);
  }
};

}  // namespace

std::unique_ptr<Family> hosted_family(FamilyInfo info, Language language) {
  return std::make_unique<HostedFamily>(std::move(info), std::move(language));
}

Module hosted_program(const std::string& family, const std::string& text, std::string_view file) {
  return lift_texts(text, "", recipe_of_file(family, file), standard_ops());
}

Module hosted_result(const Source& earlier, const Strings& passes, const WorkerReply& lifted, const OpRegistry& ops) {
  return lift_texts(lifted.parts.at(0).copy(), lifted.parts.at(1).copy(),
                    recipe(earlier.format, earlier.bytes.copy(), passes), ops);
}

}  // namespace irvet

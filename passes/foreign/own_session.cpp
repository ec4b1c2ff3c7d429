#include "passes/foreign/own_session.h"

#include "families/hosted/family.h"
#include "passes/foreign/request.h"
#include "passes/foreign/shortcuts.h"
#include "verifier/solver/smt.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

using nlohmann::json;

/// Drawing runs operators on odd operands, and some of those hang.
constexpr double kDrawingTimeout = 10;
constexpr double kDrawingMegabytes = 2000;

/// The parts are in pairs: a program's file, and its outline.
std::vector<Module> programs_in(const WorkerReply& reply, const std::string& family) {
  std::vector<Module> programs;
  for (size_t i = 0; i + 1 < reply.parts.size(); i += 2)
    programs.push_back(hosted_program(family, reply.parts[i + 1].copy(), reply.parts[i]));
  return programs;
}

/// python/irvet/families/own/solver.py has the form of both.
json answer_to(const json& question) {
  SmtQuery query;
  for (int i = 0; i < question.at(0).get<int>(); ++i)
    query.body += fmt::format("(define-fun s{} () Int {})\n", i, query.declare("Int"));
  query.require(question.at(1));
  const SmtAnswer answer = solve(query, {});
  json values = answer.satisfiable == Satisfiable::Yes ? json::array() : json();
  for (const SmtValue& value : answer.values) values.push_back(value.bits);
  return json::array({answer.satisfiable == Satisfiable::No, std::move(values)});
}

/// The inputs, if there are any, go after the sources.
WorkerReply ask_with_inputs(Worker& worker, json header, std::vector<std::string_view> sources, const Inputs* inputs,
                            double timeout = kPatientTimeout) {
  std::vector<Bytes> elements;
  if (inputs != nullptr) {
    header["inputs"] = json::array();
    for (const std::optional<Tensor>& input : *inputs) {
      header["inputs"].push_back(described(std::to_string(elements.size()), input.value()));
      elements.push_back(input->bytes());
    }
  }
  sources.insert(sources.end(), elements.begin(), elements.end());
  for (;;) {
    WorkerReply reply = ask(worker, header, sources, timeout);
    if (!reply.header.contains("solve")) return reply;
    for (const json& question : reply.header.at("solve"))
      header["solved"].push_back(json::array({question, answer_to(question)}));
  }
}

WorkerReply ask_about(Worker& worker, const char* verb, const OwnFailure& failure,
                      const OwnSession::OwnName& own_name) {
  json header{{"verb", verb},
              {"passes", json::array()},
              {"property", failure.property},
              {"detail", failure.detail},
              {"numerics", failure.numerics}};
  for (const std::string& pass : failure.passes) header["passes"].push_back(own_name(pass));
  return ask_with_inputs(worker, std::move(header), {failure.program.source()->bytes}, failure.inputs);
}

}  // namespace

Module OwnSession::draw(const Drawing& drawing) {
  json header{{"verb", "draw"}, {"seed", drawing.seed}, {"ops", drawing.ops}, {"pass", nullptr}};
  if (!drawing.pass.empty()) header["pass"] = own_name_(drawing.pass);
  try {
    return programs_in(ask(worker_, header, {drawing.parent}, kDrawingTimeout, kDrawingMegabytes), family_).at(0);
  } catch (const PassFailure& failure) {
    throw Unsupported("{} itself fails on the operands that were drawn: {}", family_, failure.site);
  }
}

std::vector<Module> OwnSession::seeds_in(std::string_view file) {
  try {
    return programs_in(ask(worker_, {{"verb", "seeds_in"}}, {file}), family_);
  } catch (const PassFailure& failure) {
    throw InputError("it cannot be loaded as {}: {}", family_, failure.what());
  }
}

SmallerPrograms OwnSession::smaller(const Module& own, const std::string& pass, bool structure_only, size_t first) {
  json header{{"verb", "smaller"}, {"structure_only", structure_only}, {"first", first}, {"pass", nullptr}};
  if (!pass.empty()) header["pass"] = own_name_(pass);
  try {
    const WorkerReply reply = ask(worker_, header, {own.source()->bytes});
    SmallerPrograms smaller{.next = reply.header.at("next"), .steps = reply.header.at("steps")};
    for (Module& program : programs_in(reply, family_))
      smaller.by_step.emplace_back(reply.header.at("taken").at(smaller.by_step.size()), std::move(program));
    return smaller;
  } catch (const PassFailure&) {
    return {};
  }
}

OwnImpact OwnSession::impact(const OwnFailure& failure) {
  try {
    const json reply = ask_about(worker_, "impact", failure, own_name_).header;
    return {reply.at("default"), reply.at("needs").get<Strings>()};
  } catch (const PassFailure&) {
    return {.is_default = failure.property == Property::kNoCrash};
  }
}

std::map<std::string, std::string> OwnSession::files(const OwnFailure& failure) {
  const WorkerReply reply = ask_about(worker_, "finding_files", failure, own_name_);
  std::map<std::string, std::string> files;
  for (size_t i = 0; i < reply.parts.size(); ++i) files[reply.header.at("names").at(i)] = reply.parts[i].copy();
  return files;
}

bool OwnSession::are_a_pair(const Module& before, const Module& after) const {
  const auto is_ours = [&](const Module& program) {
    return program.source() != nullptr && program.source()->format == family_;
  };
  return is_ours(before) && is_ours(after);
}

std::vector<Sighting> OwnSession::compare(const Module& before, const Module& after, const Comparing& comparing,
                                          double timeout) {
  if (!are_a_pair(before, after)) return {};
  json header{{"verb", "compare"},
              {"numerics", comparing.numerics},
              {"waived", comparing.waived},
              {"with_values", comparing.with_values},
              {"rehearses", ShortcutScope::taken().rehearses}};
  std::vector<Sighting> sightings;
  try {
    const WorkerReply reply = ask_with_inputs(
        worker_, std::move(header), {before.source()->bytes, after.source()->bytes}, comparing.inputs, timeout);
    for (const json& each : reply.header.at("sightings")) {
      sightings.push_back({each.at("property"), each.at("differs"), each.at("detail"), each.at("site"),
                           each.at("doubt"), each.at("elements"), each.at("decided"), each.at("proved")});
    }
  } catch (const PassFailure& failure) {
    return {{Property::kSameValues, false, fmt::format("running one of the two programs ended in {}", failure.site)}};
  }
  return sightings;
}

std::optional<Module> OwnSession::as_given(const Module& before, const Module& after) {
  if (!are_a_pair(before, after)) return std::nullopt;
  const WorkerReply reply = ask(worker_, {{"verb", "as_given"}, {"rehearses", ShortcutScope::taken().rehearses}},
                                {before.source()->bytes, after.source()->bytes});
  if (reply.parts.empty()) return std::nullopt;
  return hosted_result(*before.source(), reply.header.at("passes").get<Strings>(), reply, ops_);
}

}  // namespace irvet

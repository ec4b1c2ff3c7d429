#include "verifier/solver/smt.h"

#include <fmt/core.h>
#include <pthread.h>
#include <z3++.h>

#include <chrono>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "verifier/support/error.h"
#include "verifier/support/files.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

using std::chrono::seconds;

struct Strategy {
  /// Null for the plain SMT core, which starts many times faster than any tactic.
  const char* tactic = nullptr;
  unsigned arithmetic_solver = 0;
  unsigned resource_limit = 0;
  seconds backstop{0};
};

std::vector<Strategy> strategies(Theory theory) {
  switch (theory) {
    case Theory::Integers:
      // The newer arithmetic solver decides more, but under a larger limit its time is unbounded.
      return {{nullptr, 6, 20'000, seconds(2)}, {nullptr, 2, 300'000, seconds(2)}};
    case Theory::Bits:
      return {{"qffpbv", 0, 40'000'000, seconds(60)}};
    case Theory::QuickBits:
      return {{"qffpbv", 0, 2'000'000, seconds(10)}};
    case Theory::Reals:
      break;
  }
  return {{nullptr, 6, 20'000, seconds(10)}, {"qfnra-nlsat", 0, 2'000'000, seconds(10)}};
}

seconds cpu_time(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return seconds(time.tv_sec);
}

/// Z3's own time-out leaves a thread behind, which a forked child would wait for in vain. It also counts
/// wall time, so a busy machine would change answers.
z3::check_result check_within(z3::solver& solver, seconds limit) {
  clockid_t clock{};
  pthread_getcpuclockid(pthread_self(), &clock);
  const seconds deadline = cpu_time(clock) + limit;
  const std::jthread watchdog([&context = solver.ctx(), clock, deadline](const std::stop_token& finished) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    while (!finished.stop_requested() && cpu_time(clock) <= deadline) {
      std::condition_variable_any().wait_for(lock, finished, seconds(1), [] { return false; });
    }
    if (!finished.stop_requested()) context.interrupt();
  });
  return solver.check();
}

SmtValue read_value(const z3::expr& value) {
  if (value.is_bool()) return {.bits = value.is_true() ? 1 : 0};
  if (value.is_bv()) return {.bits = static_cast<int64_t>(value.get_numeral_uint64())};
  if (value.is_int()) return {.bits = value.get_numeral_int64()};
  return {.real = std::strtod(value.get_decimal_string(30).c_str(), nullptr)};
}

std::vector<SmtValue> read_model(const z3::model& model, const SmtQuery& query) {
  // An unknown that the model leaves out may be anything.
  std::vector<SmtValue> values(query.unknowns.size());
  for (unsigned i = 0; i < model.num_consts(); ++i) {
    const z3::func_decl constant = model.get_const_decl(i);
    const std::string symbol = constant.name().str();
    for (size_t k = 0; k < values.size(); ++k) {
      if (query.unknowns[k].first == symbol) values[k] = read_value(model.get_const_interp(constant));
    }
  }
  return values;
}

SmtAnswer attempt(const SmtQuery& query, const std::string& script, const Strategy& strategy) {
  z3::context context;
  z3::solver solver = strategy.tactic != nullptr ? z3::tactic(context, strategy.tactic).mk_solver()
                                                 : z3::solver(context, z3::solver::simple());
  z3::params params(context);
  params.set("rlimit", strategy.resource_limit);
  // Otherwise Z3 takes over SIGINT while it runs, and an interrupt would read as "unknown".
  params.set("ctrl_c", false);
  if (strategy.tactic == nullptr) params.set("arith.solver", strategy.arithmetic_solver);
  solver.set(params);
  solver.add(context.parse_string(script.c_str()));
  try {
    const z3::check_result result = check_within(solver, strategy.backstop);
    if (result == z3::unsat) return {Satisfiable::No};
    if (result == z3::sat) return {Satisfiable::Yes, read_model(solver.get_model(), query)};
  } catch (const z3::exception&) {
    // This is how some tactics report that they ran out of resources.
    return {};
  }
  return {};
}

SmtAnswer solve_afresh(const SmtQuery& query, const std::string& script) {
  try {
    for (const Strategy& strategy : strategies(query.theory)) {
      SmtAnswer answer = attempt(query, script, strategy);
      if (answer.satisfiable != Satisfiable::Unknown) return answer;
    }
  } catch (const z3::exception& error) {
    throw InternalError("Z3 refused a query: {}", error.msg());
  }
  return {};
}

void dump(const SmtQuery& query, const std::string& script, const std::string& folder) {
  std::string text;
  for (const std::string& comment : query.comments) text += fmt::format("; {}\n", comment);
  text += script + "(check-sat)\n";
  // Named by content, so that parallel jobs never write different queries to one file.
  write_file(fmt::format("{}/{:016x}.smt2", folder, hash_text(text)), text);
}

}  // namespace

std::string SmtQuery::declare(const std::string& sort) {
  return unknowns.emplace_back(fmt::format("v{}", unknowns.size()), sort).first;
}

SmtAnswer solve(const SmtQuery& query, const SolverOptions& options) {
  std::string script;
  for (const auto& [symbol, sort] : query.unknowns) script += fmt::format("(declare-const {} {})\n", symbol, sort);
  script += query.body;
  if (!options.dump_folder.empty()) dump(query, script, options.dump_folder);

  // Only a memo: answers are a function of the theory and the script.
  constexpr size_t kMaxRemembered = 4096;
  thread_local std::unordered_map<std::string, SmtAnswer> remembered;
  std::string key = fmt::format("{};{}", static_cast<int>(query.theory), script);
  if (const auto found = remembered.find(key); found != remembered.end()) return found->second;
  if (remembered.size() == kMaxRemembered) remembered.clear();
  return remembered.emplace(std::move(key), solve_afresh(query, script)).first->second;
}

std::string smt_integer(int64_t value) {
  return value < 0 ? fmt::format("(- {})", -static_cast<uint64_t>(value)) : fmt::format("{}", value);
}

}  // namespace irvet

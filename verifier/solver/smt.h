#pragma once

#include <cstdint>
#include <string>
#include <vector>

// The boundary to Z3. Queries cross it as SMT-LIB, so a dumped query is exactly the one that was solved.
namespace irvet {

struct SolverOptions {
  /// If not empty, each query is written to this folder as SMT-LIB.
  std::string dump_folder;
};

/// Each has a strategy and a resource limit of its own.
enum class Theory : uint8_t {
  Integers,
  Bits,
  /// As Bits, for a question that is worth a second at most.
  QuickBits,
  Reals,
};

struct SmtQuery {
  Theory theory = Theory::Integers;
  /// What is asked, for the head of a dump.
  std::vector<std::string> comments;
  /// The symbols whose values are wanted, each with its sort: Bool, Int, Real, or a bit-vector of at most 64 bits.
  std::vector<std::pair<std::string, std::string>> unknowns;
  /// Definitions and assertions.
  std::string body;

  /// Declares an unknown and returns its symbol.
  std::string declare(const std::string& sort);
  void require(const std::string& formula) { body += "(assert " + formula + ")\n"; }
};

enum class Satisfiable : uint8_t { Yes, No, Unknown };

struct SmtValue {
  /// Of an integer or a bit-vector.
  int64_t bits = 0;
  /// Of a real, rounded.
  double real = 0;
};

struct SmtAnswer {
  Satisfiable satisfiable = Satisfiable::Unknown;
  /// For each unknown, if there is a model.
  std::vector<SmtValue> values;
};

/// The answer depends on the query alone: each gets a fresh context and a deterministic limit. A clock stops only
/// those that Z3 fails to meter. No thread outlives the call, so the process may fork.
SmtAnswer solve(const SmtQuery& query, const SolverOptions& options);

/// As an SMT-LIB term of sort Int.
std::string smt_integer(int64_t value);

}  // namespace irvet

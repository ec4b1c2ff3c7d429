#pragma once

#include <functional>

#include "families/own_program.h"
#include "families/runtime.h"
#include "passes/foreign/worker.h"

namespace irvet {

/// The requests that a worker answers for a family that has own programs.
class OwnSession : public OwnPrograms {
 public:
  using OwnName = std::function<std::string(const std::string& pass)>;

  OwnSession(Worker& worker, std::string family, const OpRegistry& ops, OwnName own_name, int cases_at_once)
      : worker_(worker),
        family_(std::move(family)),
        ops_(ops),
        own_name_(std::move(own_name)),
        cases_at_once_(cases_at_once) {}

  int cases_at_once() const override { return cases_at_once_; }
  Module draw(const Drawing& drawing) override;
  std::vector<Module> seeds_in(std::string_view file) override;
  SmallerPrograms smaller(const Module& own, const std::string& pass, bool structure_only, size_t first) override;
  OwnImpact impact(const OwnFailure& failure) override;
  std::map<std::string, std::string> files(const OwnFailure& failure) override;

  // As in Runtime.
  std::vector<Sighting> compare(const Module& before, const Module& after, const Comparing& comparing, double timeout);
  std::optional<Module> as_given(const Module& before, const Module& after);

 private:
  bool are_a_pair(const Module& before, const Module& after) const;

  Worker& worker_;
  std::string family_;
  const OpRegistry& ops_;
  OwnName own_name_;
  int cases_at_once_;
};

}  // namespace irvet

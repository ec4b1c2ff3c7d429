#include "driver/campaign/coverage.h"

#include <cstring>
#include <nlohmann/json.hpp>

#include "families/link.h"
#include "verifier/support/hash.h"

namespace irvet {

CodeReached code_reached(Catalog& catalog, const Strings& pipeline, const Module& spelled) {
  CodeReached coverage;
  for (const std::string& pass : pipeline) {
    const Target* target = catalog.target_of(pass);
    if (target == nullptr || !target->family().wrote(spelled)) continue;
    const std::string own = pass.substr(std::min(pass.size(), catalog.target_name(pass).size() + 1));
    WorkerReply reply;
    try {
      reply = target->context().worker()->ask({{"verb", "trace"}, {"pass", own}}, {spelled.source()->bytes});
    } catch (const PassFailure&) {
      // Only the calls that are judged count against a pass.
      continue;
    }
    const std::string_view bytes = reply.parts.at(0);
    for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
      uint64_t branch = 0;
      std::memcpy(&branch, bytes.data() + at, sizeof branch);
      coverage.branches.push_back(mix_bits(branch));
    }
    for (const double number : reply.header.at("numbers")) coverage.numbers.push_back(number);
  }
  return coverage;
}

}  // namespace irvet

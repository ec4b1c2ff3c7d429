#include "driver/campaign/cluster.h"

#include <unistd.h>

#include <filesystem>

#include "driver/campaign/stop.h"
#include "passes/foreign/worker.h"
#include "verifier/support/strings.h"

// python/irvet/worker/cluster.py is the other side. A reply is a word for how it went, and then what goes with that.
namespace irvet {

void use_dask(const std::string& address, const Strings& arguments, const WorkerOptions& workers, bool keeps_jobs,
              CampaignOptions& options) {
  constexpr double kConnectSeconds = 120;
  constexpr double kForever = 1e8;
  const auto bridge = std::make_shared<Worker>(workers, "dask:" + address);
  const std::string folder = std::filesystem::current_path();
  const std::string command = join(arguments, std::string(1, '\0'));
  const Strings greeting = bridge->call({"connect", folder, command}, kConnectSeconds);
  if (greeting.at(0) != "threads") throw InputError("--dask {}: {}", address, greeting.at(1));
  if (!keeps_jobs) options.jobs = std::stoi(greeting.at(1));

  options.remote = [=](const std::string& request) {
    const Strings reply = bridge->call({"serve", folder, command, request}, kForever);
    if (reply.at(0) == "reply") return reply.at(1);
    // With no cluster every case would be a tool error, so the campaign ends with what it has.
    if (reply.at(0) == "lost") StopSignal::interrupt();
    // A job that died there dies here too, and the campaign tries its cases again, guarded.
    if (reply.at(0) == "died") _exit(1);
    throw InputError("--dask {}: {}", address, reply.at(1));
  };
}

}  // namespace irvet

#pragma once

#include <string>

#include "driver/campaign/campaign.h"

namespace irvet {

/// Makes the campaign's jobs run on a Dask cluster, one for each of its threads unless `keeps_jobs`. There each is
/// irvet again, in the current folder, with these arguments, which must end in `serve_campaign`. Throws InputError.
void use_dask(const std::string& address, const Strings& arguments, const WorkerOptions& workers, bool keeps_jobs,
              CampaignOptions& options);

}  // namespace irvet

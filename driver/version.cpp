#include "driver/version.h"

namespace irvet {

std::string_view version() { return IRVET_VERSION; }

}  // namespace irvet

#pragma once

namespace irvet {

/// The whole command line. Returns the exit code, and throws nothing.
int run_cli(int argc, const char* const* argv);

}  // namespace irvet

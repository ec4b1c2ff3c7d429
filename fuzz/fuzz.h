#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "verifier/support/error.h"

namespace irvet {

/// Each target defines this. It may refuse its bytes; any other exception is a bug.
void fuzz(std::string_view bytes);

}  // namespace irvet

// NOLINTNEXTLINE(misc-definitions-in-headers, readability-identifier-naming): each program has one source.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    irvet::fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const irvet::InputError&) {
    return 0;
  } catch (const irvet::Unsupported&) {
    return 0;
  }
  return 0;
}

#pragma once

#include <cstdint>
#include <string_view>

// Seeds and finding ids are stored by users, so these cannot be std::hash, which may change between libraries.
namespace irvet {

constexpr uint64_t mix_bits(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

constexpr uint64_t hash_combine(uint64_t seed, uint64_t value) {
  return mix_bits(seed * 0x9e3779b97f4a7c15 + value + 1);
}

constexpr uint64_t hash_text(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return mix_bits(hash);
}

}  // namespace irvet

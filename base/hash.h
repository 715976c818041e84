// XXH3, for checksums, filters and hash tables.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/cpu.h"

namespace tidemark::internal {

// XXH3-64. A seed ties a checksum to the place where its bytes belong.
uint64_t Hash(std::string_view bytes, uint64_t seed = 0);
// The same number, by instructions that the processor has.
uint64_t HashWith(Instructions instructions, std::string_view bytes, uint64_t seed);

// Spreads the bits of an integer. This is the finalizer of SplitMix64.
inline uint64_t Mix(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

}  // namespace tidemark::internal

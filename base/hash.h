// XXH3, for checksums, filters and hash tables.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/cpu.h"
#include "tidemark/types.h"

namespace tidemark::internal {

// XXH3-64. A seed ties a checksum to the place where its bytes belong.
uint64_t Hash(std::string_view bytes, uint64_t seed = 0);
// The same number, by instructions that the processor has.
uint64_t HashWith(Instructions instructions, std::string_view bytes, uint64_t seed);

// Of a whole key, or of its prefix. A get works it out once, for the buffer and for every file.
enum class KeyHash : uint64_t {};

// XXH3 adds its seed to a short key, so close seeds would make close keys of two vnodes collide.
inline KeyHash HashKey(Vnode vnode, std::string_view key) {
  return KeyHash{Hash(key, vnode * 0x9e3779b97f4a7c15)};
}

// Spreads the bits of an integer. This is the finalizer of SplitMix64.
inline uint64_t Mix(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

}  // namespace tidemark::internal

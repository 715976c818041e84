// A Bloom filter in which a key touches one line of 32 bytes.
//
// A line is four u64 words. The upper half of a key's hash picks the line, as (half × lines) >> 32.
// The hash times 0x9e3779b97f4a7c15 gives eight fields of 6 bits, from the top down, and each pair
// of them names two bits of one word. At 10 bits a key, under 2% of absent keys pass.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/byte_buffer.h"
#include "base/hash.h"
#include "base/prefetch.h"
#include "tidemark/types.h"

namespace tidemark::internal {

// Borrows its bytes.
class Filter {
 public:
  static constexpr size_t kLineBytes = 32;

  static size_t LinesFor(size_t keys) { return keys * kBitsPerKey / (8 * kLineBytes) + 1; }
  static void Build(std::span<const KeyHash> hashes, ByteBuffer& out,
                    Instructions instructions = BestInstructions());

  explicit Filter(std::string_view lines) : lines_(lines) {}

  void Prefetch(KeyHash hash) const { PrefetchLine(&lines_[LineOffset(hash, lines_.size())]); }
  bool MayContain(KeyHash hash,
                  [[maybe_unused]] Instructions instructions = BestInstructions()) const {
    const char* const line = &lines_[LineOffset(hash, lines_.size())];
#ifdef __x86_64__
    if (instructions == Instructions::kAvx2) return HasBitsWithAvx2(line, FieldsOf(hash));
#endif
    uint64_t missing = 0;
    for (size_t i = 0; i < kWords; ++i)
      missing |= BitsOf(hash, i) & ~LoadFixed<uint64_t>(line + 8 * i);
    return missing == 0;
  }

 private:
  static constexpr size_t kBitsPerKey = 10;
  static constexpr size_t kWords = kLineBytes / 8;

  static void SetBitsWithAvx2(std::span<const KeyHash> hashes, std::span<char> lines);
  static bool HasBitsWithAvx2(const char* at, uint64_t fields);
  static size_t LineOffset(KeyHash hash, size_t size) {
    return ((static_cast<uint64_t>(hash) >> 32) * (size / kLineBytes) >> 32) * kLineBytes;
  }
  static uint64_t FieldsOf(KeyHash hash) {
    return static_cast<uint64_t>(hash) * 0x9e3779b97f4a7c15;
  }
  static uint64_t BitsOf(KeyHash hash, size_t word) {
    const uint64_t fields = FieldsOf(hash) << 12 * word;
    return uint64_t{1} << (fields >> 58) | uint64_t{1} << (fields >> 52 & 63);
  }

  std::string_view lines_;
};

}  // namespace tidemark::internal

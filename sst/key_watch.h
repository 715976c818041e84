// The keys and markers that a new file looks out for: those of the samples beneath it. See
// version/row_samples.h. Immutable, so any thread may ask.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "base/hash.h"

namespace tidemark::internal {

class KeyWatch {
 public:
  KeyWatch(std::vector<KeyHash> hashes, uint64_t floor)
      : hashes_(std::move(hashes)), floor_(floor), words_(std::bit_ceil(hashes_.size() / 2 + 1)) {
    std::ranges::sort(hashes_);
    for (const KeyHash hash : hashes_) words_[WordOf(hash)] |= BitsOf(hash);
  }

  uint64_t floor() const { return floor_; }
  bool empty() const { return hashes_.empty(); }
  bool Contains(KeyHash hash) const {
    return (BitsOf(hash) & ~words_[WordOf(hash)]) == 0 && std::ranges::binary_search(hashes_, hash);
  }

 private:
  // By the upper half, since the lower one is small in all that are drawn.
  size_t WordOf(KeyHash hash) const {
    return static_cast<uint64_t>(hash) >> 32 & (words_.size() - 1);
  }
  static uint64_t BitsOf(KeyHash hash) {
    const auto bit = [hash](int at) {
      return uint64_t{1} << (static_cast<uint64_t>(hash) >> at & 63);
    };
    return bit(46) | bit(52) | bit(58);
  }

  std::vector<KeyHash> hashes_;
  uint64_t floor_;
  std::vector<uint64_t> words_;  // Turn away nearly all other keys with one load.
};

}  // namespace tidemark::internal

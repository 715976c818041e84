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
      : hashes_(std::move(hashes)), floor_(floor), words_(std::bit_ceil(hashes_.size() + 1)) {
    std::ranges::sort(hashes_);
    for (const KeyHash hash : hashes_) words_[WordOf(hash)] |= BitOf(hash);
  }

  uint64_t floor() const { return floor_; }
  bool empty() const { return hashes_.empty(); }
  bool Contains(KeyHash hash) const {
    return (words_[WordOf(hash)] & BitOf(hash)) != 0 && std::ranges::binary_search(hashes_, hash);
  }

 private:
  // By the upper half, since the lower one is small in all that are drawn.
  size_t WordOf(KeyHash hash) const {
    return static_cast<uint64_t>(hash) >> 32 & (words_.size() - 1);
  }
  static uint64_t BitOf(KeyHash hash) { return uint64_t{1} << (static_cast<uint64_t>(hash) >> 58); }

  std::vector<KeyHash> hashes_;
  uint64_t floor_;
  std::vector<uint64_t> words_;  // Turn away nearly all other keys with one bit.
};

}  // namespace tidemark::internal

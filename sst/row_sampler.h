// Picks the rows that stand for a file in the version: those with the lowest hashes. That is as
// good as picking at random, whatever pattern the rows have, and costs one comparison for most of
// them.
#pragma once

#include <algorithm>
#include <vector>

#include "base/prefix_rule.h"
#include "iterator/cursor.h"
#include "sst/filter.h"
#include "version/file_entry.h"

namespace tidemark::internal {

class RowSampler {
 public:
  explicit RowSampler(PrefixRule prefix) : prefix_(prefix) {}

  void Offer(Vnode vnode, const RowView& row, KeyHash hash, Epoch newer_epoch) {
    const uint64_t lot = static_cast<uint64_t>(hash) + row.epoch * 0x9e3779b97f4a7c15;
    if (heap_.size() == kSamples) {
      if (lot >= heap_.front().lot) [[likely]]
        return;
      std::ranges::pop_heap(heap_, {}, &Drawn::lot);
      heap_.pop_back();
    }
    const size_t key_bytes =
        std::clamp(prefix_.Of(row.key).size(), RowSample::kKeyBytes, RowSample::kMostKeyBytes);
    heap_.push_back({lot,
                     {vnode, std::string(row.key.substr(0, key_bytes)), row.raw_bytes(), row.epoch,
                      newer_epoch, row.time, row.is_delete}});
    std::ranges::push_heap(heap_, {}, &Drawn::lot);
  }

  std::vector<RowSample> Finish(size_t most) {
    std::ranges::sort_heap(heap_, {}, &Drawn::lot);
    heap_.resize(std::min(heap_.size(), most));
    std::vector<RowSample> samples;
    samples.reserve(heap_.size());
    for (Drawn& drawn : heap_) samples.push_back(std::move(drawn.sample));
    return samples;
  }

 private:
  static constexpr size_t kSamples =
      32;  // A share is then off by about 9 points at worst, as a rule.

  struct Drawn {
    uint64_t lot;
    RowSample sample;
  };

  const PrefixRule prefix_;
  std::vector<Drawn> heap_;
};

}  // namespace tidemark::internal

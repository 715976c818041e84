// Works out how new files are sampled, and what they look out for. See version/row_samples.h.
#pragma once

#include <span>

#include "read/table_view.h"
#include "sst/row_sampler.h"

namespace tidemark::internal {

// What new files of some vnodes will lie over. It borrows.
struct Beneath {
  uint64_t below_sequence = UINT64_MAX;  // Of the table's files.
  std::span<const Layer> layers = {};
  VnodeSet vnodes = VnodeSet::All();
};

class Watch {
 public:
  // `store_bytes` are those of all the store's files.
  Watch(const TableView& table, const Beneath& beneath, uint64_t store_bytes);

  Sampling sampling() const { return {floor_, keys_.empty() ? nullptr : &keys_}; }
  // The overwrites that layers in memory would have as files, at or below an epoch.
  RowSamples OverwritesIn(std::span<const Layer> layers, Epoch epoch) const;

 private:
  uint64_t floor_;
  KeyWatch keys_;
};

}  // namespace tidemark::internal

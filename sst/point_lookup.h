// Finds one key's newest version at or below an epoch, in one file.
#pragma once

#include <optional>

#include "sst/sst_reader.h"

namespace tidemark::internal {

class PointLookup {
 public:
  // Finds the key's partition and starts to load its filter line. A get prepares all its files
  // before it probes any, so their cache misses overlap. Borrows `reader` and `key`. If the key
  // `is_likely` there, its index is loaded as well.
  absl::Status Prepare(SstReader& reader, Vnode vnode, std::string_view key, KeyHash hash,
                       Blocking blocking, bool is_likely = false);
  bool MayContain() const {
    return place_ < reader_->top().size() && partition_.filter().MayContain(hash_);
  }
  // `max_epoch` is as the file stores epochs. The row borrows from `pin`, and has its key as that
  // does.
  absl::StatusOr<std::optional<RowView>> Find(Epoch max_epoch, Blocking blocking, DataBlock& pin);

 private:
  absl::StatusOr<BlockRef> LoadBlock(Extent extent, Blocking blocking);
  SstReader* reader_ = nullptr;
  Vnode vnode_ = 0;
  std::string_view key_;
  KeyHash hash_{};
  size_t place_ = 0;
  Partition partition_;
};

}  // namespace tidemark::internal

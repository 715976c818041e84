#include "sst/point_lookup.h"

#include "base/status.h"

namespace tidemark::internal {
namespace {

bool BeginsPast(const BlockHandle& block, Vnode vnode, std::string_view key) {
  return block.first_vnode != vnode || KeyLess(key, block.first_key);
}

}  // namespace

absl::Status PointLookup::Prepare(SstReader& reader, Vnode vnode, std::string_view key,
                                  KeyHash hash, Blocking blocking, bool is_likely) {
  TM_RETURN_IF_ERROR(reader.Open(blocking));
  reader_ = &reader;
  vnode_ = vnode;
  key_ = key;
  hash_ = hash;
  place_ = reader.top_guide().CountEndingBefore(reader.top(), vnode, key);
  if (place_ == reader.top().size()) return absl::OkStatus();
  TM_ASSIGN_OR_RETURN(partition_, reader.ReadPartition(place_, blocking));
  partition_.filter().Prefetch(hash);
  if (is_likely) partition_.PrefetchGuide();
  return absl::OkStatus();
}

absl::StatusOr<BlockRef> PointLookup::LoadBlock(Extent extent, Blocking blocking) {
  // Without waiting first, since the cache may refuse what the kernel has.
  auto block =
      reader_->LoadBlock(extent, CacheUse::kFill, std::max(blocking, Blocking::kNever), nullptr);
  if (!IsWouldBlock(block.status()) || blocking != Blocking::kAllowed) return block;
  return reader_->LoadBlock(extent, CacheUse::kFill, blocking, nullptr);
}

absl::StatusOr<std::optional<RowView>> PointLookup::Find(Epoch max_epoch, Blocking blocking,
                                                         DataBlock& pin) {
  // Goes past the first block only for a key whose versions fill several.
  while (true) {
    const Index index = partition_.index();
    for (size_t i = partition_.guide().CountEndingBefore(index, vnode_, key_); i < index.size();
         ++i) {
      const BlockHandle handle = index[i];
      if (BeginsPast(handle, vnode_, key_)) return std::nullopt;
      if (handle.min_epoch > max_epoch) continue;
      const WantedBytes wanted =
          DataBlock::WantedFor(ShareBefore(key_, handle.first_key, handle.last_key),
                               handle.rows * key_.size(), reader_->io().tuning.block_bytes);
      BlockRef bytes = reader_->FindBlock(handle.extent, CacheUse::kFill, wanted);
      const bool is_hot = static_cast<bool>(bytes) || reader_->io().storage->habits().keeps_cached;
      if (!bytes) {
        TM_ASSIGN_OR_RETURN(bytes, LoadBlock(handle.extent, blocking));
      }
      pin = DataBlock(std::move(bytes));
      const size_t first = pin.LowerBound(key_);
      for (size_t row = first; row < pin.size(); ++row) {
        if (!pin.HasKeyAt(row, key_)) return std::nullopt;
        if (pin.epoch(row) > max_epoch) continue;
        if (is_hot) pin.MarkHot(row);
        return pin.row(row);
      }
    }
    if (++place_ == reader_->top().size()) return std::nullopt;
    TM_ASSIGN_OR_RETURN(partition_, reader_->ReadPartition(place_, blocking));
  }
}

}  // namespace tidemark::internal

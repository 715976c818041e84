#include "read/key_order_scan.h"

#include <algorithm>
#include <span>

#include "base/byte_buffer.h"
#include "base/status.h"

namespace tidemark::internal {

class KeyOrderScan::Stretch final : public Cursor {
 public:
  // `edge` is the lowest key to come, or in reverse the first above them all.
  Stretch(KeyOrderScan& owner, Vnode vnode, std::optional<std::string> edge)
      : owner_(owner),
        vnode_(vnode),
        edge_(std::move(edge)),
        rows_(HeapAllocator<RowView>{&owner.heap_}) {}

  absl::Status Next(Batch& batch) override {
    const size_t before = memory_bytes();
    rows_.clear();
    chunks_.clear();
    room_ = {};
    chunk_bytes_ = 0;
    const absl::Status status = has_ended_ ? absl::OkStatus() : Fill();
    owner_.charge_.Set(owner_.charge_.bytes() - before + memory_bytes());
    batch = {rows_, owner_.reverse_ ? vnode_ : ~uint64_t{vnode_}};
    return status;
  }

 private:
  static constexpr uint64_t kFirstRows = 8;
  static constexpr size_t kLeastChunkBytes = 256;
  static constexpr size_t kMostChunkBytes = 4 * kKiB;  // Fits the gap that an evicted block leaves.

  size_t memory_bytes() const { return chunk_bytes_ + rows_.capacity() * sizeof(RowView); }

  std::string_view Copy(std::string_view bytes) {
    if (chunks_.empty() || bytes.size() > room_.size()) {
      const size_t size =
          std::max(bytes.size(), std::clamp(chunk_bytes_, kLeastChunkBytes, kMostChunkBytes));
      room_ = {chunks_.emplace_back(owner_.heap_.Allocate(size)).get(), size};
      chunk_bytes_ += size;
    }
    const std::string_view copy(room_.data(), bytes.size());
    CopyBytes(room_.data(), bytes);
    room_ = room_.subspan(bytes.size());
    return copy;
  }

  absl::Status Fill() {
    Scan& scan = owner_.scan_;
    const bool is_first = wanted_rows_ == 0;
    wanted_rows_ =
        std::min(is_first ? kFirstRows : 4 * wanted_rows_, owner_.limit_.value_or(UINT64_MAX));
    KeyRange keys;
    if (edge_) keys = owner_.reverse_ ? KeyRange{"", *edge_} : KeyRange{*edge_};
    scan.SeekWithin(vnode_, keys, wanted_rows_ * (is_first ? owner_.vnodes_.size() : 1), is_first);
    for (; scan.Valid(); scan.Next()) {
      RowView& row = rows_.emplace_back(scan.row());
      row.key = Copy(row.key);
      row.is_delete = row.value.size() > std::max(owner_.stretch_bytes_, kLeastChunkBytes);
      row.value = row.is_delete ? std::string_view() : Copy(row.value);
      if (row.is_delete || rows_.size() >= wanted_rows_ ||
          chunk_bytes_ - room_.size() + rows_.size() * sizeof(RowView) >= owner_.stretch_bytes_)
        break;
    }
    has_ended_ = !scan.Valid();
    wanted_rows_ = std::max<uint64_t>(rows_.size(), 1);
    if (!has_ended_)
      edge_ = owner_.reverse_ ? std::string(rows_.back().key) : KeyAfter(rows_.back().key);
    return scan.status();
  }

  KeyOrderScan& owner_;
  Vnode vnode_;
  std::optional<std::string> edge_;
  bool has_ended_ = false;
  uint64_t wanted_rows_ = 0;
  HeapVector<RowView> rows_;
  std::vector<BlockHeap::Bytes> chunks_;  // Hold the rows' keys and values.
  std::span<char> room_;                  // What is left of the last chunk.
  size_t chunk_bytes_ = 0;
};

KeyOrderScan::KeyOrderScan(Scan& scan, MemoryBudget& budget)
    : scan_(scan),
      heap_(budget.heap()),
      reverse_(scan.plan().selection.reverse),
      limit_(scan.plan().limit),
      charge_(budget, MemoryUse::kPrefetch) {
  const ReadPlan& plan = scan.plan();
  for (auto vnode = plan.VnodeFrom(reverse_ ? UINT16_MAX : 0); vnode;
       vnode = plan.VnodeAfter(*vnode)) {
    vnodes_.push_back(*vnode);
  }
  stretch_bytes_ =
      std::min(budget.shares().scan_by_key / std::max<size_t>(vnodes_.size(), 1), 256 * kKiB);
}

KeyOrderScan::~KeyOrderScan() = default;

void KeyOrderScan::Start(const std::optional<std::pair<Vnode, std::string>>& place) {
  status_ = absl::OkStatus();
  stretches_.clear();
  stretches_.reserve(vnodes_.size());
  charge_.Set(vnodes_.size() * sizeof(Stretch));
  scan_.ForgetPrefetch();
  std::vector<Cursor*> cursors;
  for (const Vnode vnode : vnodes_) {
    std::optional<std::string> edge;
    if (place) {
      // The place's own key is still to come in its vnode, and in those that follow it.
      const bool is_after_key = reverse_ ? vnode <= place->first : vnode < place->first;
      edge = is_after_key ? KeyAfter(place->second) : place->second;
    }
    cursors.push_back(&stretches_.emplace_back(*this, vnode, std::move(edge)));
  }
  tree_.Start(cursors, reverse_);
  if (tree_.Valid() && IsLeftOut(tree_.row())) ReadAgain();
}

void KeyOrderScan::ReadAgain() {
  key_after_ = KeyAfter(tree_.row().key);
  const std::string_view key = std::string_view(key_after_).substr(0, tree_.row().key.size());
  scan_.SeekWithin(vnode(), {key, key_after_}, 1, /*goes_on=*/false);
  status_ = scan_.status();
  if (status_.ok() && !scan_.Valid())
    status_ = DataLoss("a row was there only at its first reading");
}

}  // namespace tidemark::internal

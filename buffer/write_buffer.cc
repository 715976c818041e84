#include "buffer/write_buffer.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/catching.h"

namespace tidemark::internal {
namespace {

constexpr Epoch kUnsealedEpoch = UINT64_MAX;

}  // namespace

template <typename Change>
void WriteBuffer::MendIndexes(Change change) {
  if (!Attempt(change)) [[unlikely]]
    DropIndexes();
}

void WriteBuffer::AddIndexed(const Write& write) {
  BufferedRow* row = nullptr;
  if (index_) {
    const KeyHash hash = HashKey(write.vnode, write.key);
    RowIndex::Slot& slot = index_->Find(write.vnode, write.key, hash);
    row = slot.row;
    const bool is_private =
        row != nullptr && slot.generation == generation_ && row->ordinal >= fixed_rows_;
    if (is_private && row->value_size == write.value.size() && row->is_delete == write.is_delete) {
      row->SetValue(write);
      return;
    }
    row = active_->Append(write);
    MendIndexes([&] { index_->Set(slot, hash, row, generation_); });
  } else {
    row = active_->Append(write);
  }
  if (prefixes_) MendIndexes([&] { prefixes_->Add(row, generation_); });
}

const BufferedRow* WriteBuffer::NewerOfMarkerAnd(const RowIndex::Slot& slot, Vnode vnode,
                                                 std::string_view key) {
  const std::string_view prefix = prefix_.Of(key);
  if (prefix.empty()) return slot.row;
  const RowIndex::Slot& marker =
      index_->Find(MarkerVnode(vnode), prefix, HashKey(MarkerVnode(vnode), prefix));
  if (marker.row == nullptr || slot.row == nullptr)
    return slot.row != nullptr ? slot.row : marker.row;
  return std::pair(slot.generation, slot.row->ordinal) <
                 std::pair(marker.generation, marker.row->ordinal)
             ? marker.row
             : slot.row;
}

template <typename Visit>
void WriteBuffer::FillIndex(Visit add) {
  Generation generation = oldest_generation();
  const auto add_row = [&](BufferedRow* row) { add(row, generation); };
  for (const Kept& kept : kept_) {
    kept.arena->ForEach(add_row);
    ++generation;
  }
  if (active_) active_->ForEach(add_row);
}

void WriteBuffer::BuildIndex() {
  auto index = std::make_unique<RowIndex>(budget_);
  FillIndex([&](BufferedRow* row, Generation generation) {
    const KeyHash hash = HashKey(row->vnode, row->key());
    index->Set(index->Find(row->vnode, row->key(), hash), hash, row, generation);
  });
  indexed_above_ = indexed_above();
  index_ = std::move(index);
}

void WriteBuffer::DropIndexes() {
  index_.reset();
  prefixes_.reset();
  kept_.clear();
  kept_rows_ = 0;
  generation_ = 0;
}

void WriteBuffer::Pin(std::span<const VnodeSet::Interval> vnodes, PinnedRows& out) {
  if (!active_) return;
  // Out of its place meanwhile, so that one that is left half sorted is not used again.
  auto order = order_ ? std::move(order_) : std::make_unique<ScanOrder>(budget_);
  order->Pin(*active_, vnodes, out);
  order_ = std::move(order);
  fixed_rows_ = active_->rows();
  if (!out.arrays.empty()) out.arenas.push_back(active_);
}

std::optional<WriteBuffer::PrefixEntries> WriteBuffer::FindPrefix(Vnode vnode,
                                                                  std::string_view prefix) {
  if (!prefixes_) [[unlikely]] {
    auto prefixes = std::make_unique<PrefixIndex>(budget_, prefix_);
    prefixes->ForgetBelow(oldest_generation());
    FillIndex([&](BufferedRow* row, Generation generation) { prefixes->Add(row, generation); });
    indexed_above_ = indexed_above();
    prefixes_ = std::move(prefixes);
  }
  std::optional<PrefixEntries> entries;
  MendIndexes([&] { entries = prefixes_->Find(vnode, prefix); });
  // GCC lets Find write straight into `entries`, which after a throw is then not even empty.
  if (!prefixes_ || !entries) return std::nullopt;
  // The active rows are likely to be as large as these.
  constexpr size_t kMostAhead = 512;
  const size_t row_bytes =
      active_ && active_->rows() > 0 ? active_->bytes() / active_->rows() : kMostAhead / 2;
  const size_t ahead = std::min(row_bytes, kMostAhead);
  for (const PrefixIndex::Entry& entry : *entries) {
    entry.row->Prefetch(ahead);
    PrefetchLine(reinterpret_cast<const char*>(entry.row) + ahead - 1);
  }
  return entries;
}

void WriteBuffer::PinPrefix(Vnode vnode, std::string_view prefix, PrefixEntries entries,
                            PinnedRows& out) {
  const Generation oldest = oldest_generation();
  std::optional<Generation> pinned;
  for (const PrefixIndex::Entry& entry : entries) {
    if (std::exchange(pinned, entry.generation) == entry.generation) continue;
    out.arenas.push_back(entry.generation == generation_ ? active_
                                                         : kept_[entry.generation - oldest].arena);
  }
  out.none_above = indexed_above_;
  for (const auto& [head, row, generation] : entries) {
    if (RealVnode(row->vnode) != vnode || !row->key().starts_with(prefix)) continue;
    if (IsMarkerVnode(row->vnode)) {
      out.none_above = 0;
      continue;
    }
    out.of_prefix.push_back({KeyHead(row->key()), row});
  }
  if (active_) fixed_rows_ = active_->rows();
}

std::shared_ptr<const Segment> WriteBuffer::SortActive() {
  if (!active_ || active_->rows() == 0) return nullptr;
  order_.reset();
  auto segment = std::make_shared<const Segment>(active_, budget_);
  if (is_indexed()) std::tie(extent_.min_key, extent_.max_key) = segment->KeyBounds();
  return segment;
}

void WriteBuffer::Freeze() noexcept {
  fixed_rows_ = 0;
  has_frozen_ = true;
  frozen_through_ = kUnsealedEpoch;
  const Extent extent = std::exchange(extent_, {});
  if (is_indexed()) {
    MendIndexes([&] {
      kept_.push_back({active_, kUnsealedEpoch, extent});
      kept_rows_ += active_->rows();
      if (++generation_ == UINT32_MAX) DropIndexes();
    });
  }
  active_.reset();
}

void WriteBuffer::Seal(Epoch epoch) {
  for (auto it = kept_.rbegin(); it != kept_.rend() && it->epoch == kUnsealedEpoch; ++it)
    it->epoch = epoch;
  frozen_through_ = std::min(frozen_through_, epoch);
  indexed_above_ = std::min(indexed_above_, epoch);
}

void WriteBuffer::Discard(Epoch last_seal) {
  active_.reset();
  extent_ = {};
  order_.reset();
  fixed_rows_ = 0;
  DropIndexes();
  frozen_through_ = last_seal;
}

size_t WriteBuffer::ReleaseFlushed(size_t bytes) {
  // Generations go oldest first, so one that a reader pins goes too if a later one can be freed.
  size_t freed = 0;
  size_t count = 0;
  for (size_t i = 0; i < kept_.size() && freed < bytes; ++i) {
    if (kept_[i].arena.use_count() > 1) continue;
    freed += kept_[i].arena->bytes();
    count = i + 1;
  }
  ReleaseOldest(count);
  return freed;
}

void WriteBuffer::ReleaseExpired(absl::FunctionRef<bool(const Extent&)> is_expired) {
  const auto live = std::ranges::find_if_not(kept_, is_expired, &Kept::extent);
  ReleaseOldest(static_cast<size_t>(live - kept_.begin()));
}

void WriteBuffer::ReleaseOldest(size_t count) {
  for (; count > 0; --count, kept_.pop_front()) {
    indexed_above_ = std::max(indexed_above_, kept_.front().epoch);
    kept_rows_ -= kept_.front().arena->rows();
  }
  const auto forget = [&](auto& index) {
    index.ForgetBelow(oldest_generation());
    index.ShrinkFor(kept_rows_ + (active_ ? active_->rows() : 0));
  };
  MendIndexes([&] {
    if (index_) forget(*index_);
    if (prefixes_) forget(*prefixes_);
  });
}

}  // namespace tidemark::internal

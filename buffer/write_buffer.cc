#include "buffer/write_buffer.h"

#include <algorithm>
#include <utility>

namespace tidemark::internal {
namespace {

constexpr Epoch kUnsealedEpoch = UINT64_MAX;

}  // namespace

void WriteBuffer::AddIndexed(const Write& write) {
  const KeyHash hash = HashKey(write.vnode, write.key);
  RowIndex::Slot& slot = index_->Find(write.vnode, write.key, hash);
  BufferedRow* const row = slot.row;
  const bool is_private = row != nullptr && slot.generation == generation_ &&
                          (!order_ || row->ordinal >= order_->rows());
  if (is_private && row->value_size == write.value.size() && row->is_delete == write.is_delete) {
    row->SetValue(write);
  } else {
    index_->Set(slot, hash, active_->Append(write), generation_);
  }
}

void WriteBuffer::BuildIndex() {
  index_ = std::make_unique<RowIndex>(budget_);
  indexed_above_ = frozen_through_;
  if (!active_) return;
  active_->ForEach([&](BufferedRow* row) {
    const KeyHash hash = HashKey(row->vnode, row->key());
    index_->Set(index_->Find(row->vnode, row->key(), hash), hash, row, generation_);
  });
}

void WriteBuffer::DropIndex() {
  index_.reset();
  kept_.clear();
  kept_rows_ = 0;
  generation_ = 0;
}

void WriteBuffer::Pin(std::span<const VnodeSet::Interval> vnodes, ActiveRows& out) {
  if (!active_) return;
  if (!order_) order_ = std::make_unique<ScanOrder>(budget_);
  order_->Pin(*active_, vnodes, out);
  if (!out.arrays.empty()) out.arena = active_;
}

std::shared_ptr<const Segment> WriteBuffer::Freeze() {
  if (!active_) return nullptr;
  order_.reset();
  has_frozen_ = true;
  frozen_through_ = kUnsealedEpoch;
  if (index_) {
    kept_.push_back({active_, kUnsealedEpoch});
    kept_rows_ += active_->rows();
    if (++generation_ == 0) DropIndex();
  }
  return std::make_shared<const Segment>(std::exchange(active_, nullptr), budget_);
}

void WriteBuffer::Seal(Epoch epoch) {
  for (auto it = kept_.rbegin(); it != kept_.rend() && it->epoch == kUnsealedEpoch; ++it)
    it->epoch = epoch;
  frozen_through_ = std::min(frozen_through_, epoch);
  indexed_above_ = std::min(indexed_above_, epoch);
}

void WriteBuffer::Discard(Epoch last_seal) {
  active_.reset();
  order_.reset();
  DropIndex();
  frozen_through_ = last_seal;
}

size_t WriteBuffer::ReleaseFlushed(size_t bytes) {
  if (!index_) return 0;
  // Generations go oldest first, so one that a reader pins goes too if a later one can be freed.
  size_t freed = 0;
  auto end = kept_.begin();
  for (auto it = kept_.begin(); it != kept_.end() && freed < bytes; ++it) {
    if (it->arena.use_count() > 1) continue;
    freed += it->arena->bytes();
    end = std::next(it);
  }
  for (; kept_.begin() != end; kept_.pop_front()) {
    indexed_above_ = std::max(indexed_above_, kept_.front().epoch);
    kept_rows_ -= kept_.front().arena->rows();
  }
  index_->ForgetBelow(generation_ - static_cast<RowIndex::Generation>(kept_.size()));
  index_->ShrinkFor(kept_rows_ + (active_ ? active_->rows() : 0));
  return freed;
}

}  // namespace tidemark::internal

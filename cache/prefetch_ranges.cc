#include "cache/prefetch_ranges.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>

#include "base/mutex.h"

namespace tidemark::internal {
namespace {

constexpr size_t kRoomDivisor = 16;  // One range gets this part of what is left for prefetching.

}  // namespace

class PrefetchRanges::Range {
 public:
  enum class State : uint8_t { kQueued, kFetching, kFetched, kFailed };

  Range(std::shared_ptr<CachedFile> file, Extent extent, Decoding decoding)
      : file_(std::move(file)),
        extent_(extent),
        decoding_(std::move(decoding)),
        charge_(file_->io().budget, MemoryUse::kPrefetch,
                extent.size * (decodes() ? 1 + Decoding::kGrowth : 1)),
        bytes_(file_->io().budget.heap().Allocate(extent.size)) {}

  const Extent& extent() const { return extent_; }
  State state() const { return state_.load(std::memory_order_acquire); }
  std::string_view View(Extent part) const {
    return {&bytes_[part.offset - extent_.offset], part.size};
  }

  bool decodes() const { return !decoding_.blocks.empty(); }
  // Once it is fetched. Blocks that the reader passes over are freed.
  BlockRef TakeDecoded(Extent part) {
    const auto wanted =
        std::ranges::find(std::span(decoding_.blocks).first(decoded_.size()).subspan(taken_),
                          part.offset, &Extent::offset);
    const auto index = static_cast<size_t>(std::to_address(wanted) - decoding_.blocks.data());
    if (index == decoded_.size()) return {};
    for (; taken_ < index; ++taken_) decoded_[taken_] = {};
    // They lie in the cache of the core that decoded them.
    if (++taken_ < decoded_.size())
      decoded_[taken_].Prefetch({.head = file_->io().tuning.block_bytes + 256});
    return std::move(decoded_[index]);
  }

  bool FetchWithoutWaiting() {
    if (!file_->Fetch(extent_.offset, {bytes_.get(), extent_.size}, Blocking::kNever).ok())
      return false;
    state_ = State::kFetched;
    return true;
  }

  // Does nothing if another thread has begun. A reader that waits for it decodes for itself.
  void Fetch(bool is_ahead) {
    State queued = State::kQueued;
    if (!state_.compare_exchange_strong(queued, State::kFetching)) return;
    const bool ok =
        file_->Fetch(extent_.offset, {bytes_.get(), extent_.size}, Blocking::kAllowed).ok();
    if (!ok) Count(file_->io().stats().cache.failed_fetches);
    if (ok && is_ahead) Attempt([&] { Decode(); });  // The reader decodes what is left.
    const MutexLock lock(mutex_);
    state_ = ok ? State::kFetched : State::kFailed;
    done_.notify_all();
  }

  void Await() {
    Fetch(/*is_ahead=*/false);
    const MutexLock lock(mutex_);
    while (state() == State::kFetching) file_->io().executor->Wait(mutex_, done_);
  }

 private:
  void Decode() {
    decoded_.reserve(decoding_.blocks.size());
    size_t room = extent_.size * Decoding::kGrowth;
    for (const Extent block : decoding_.blocks) {
      BlockRef decoded = decoding_.decode(block, View(block), room);
      if (!decoded) break;
      room -= std::min(room, decoded.charge());
      decoded_.push_back(std::move(decoded));
    }
  }

  const std::shared_ptr<CachedFile> file_;
  const Extent extent_;
  const Decoding decoding_;
  const MemoryCharge charge_;
  const BlockHeap::Bytes bytes_;
  std::vector<BlockRef> decoded_;
  size_t taken_ = 0;
  std::atomic<State> state_ = State::kQueued;
  Mutex mutex_;
  std::condition_variable done_;
};

size_t PrefetchRanges::Room() const {
  const MemoryBudget& budget = file_->io().budget;
  const size_t share = budget.shares().prefetch;
  return (share - std::min(share, budget.used(MemoryUse::kPrefetch))) / kRoomDivisor;
}

bool PrefetchRanges::Add(Extent extent, Decoding decoding) {
  const auto& range =
      ranges_.emplace_back(std::make_shared<Range>(file_, extent, std::move(decoding)));
  Count(file_->io().stats().cache.range_fetches);
  if (!range->decodes() && range->FetchWithoutWaiting()) return true;
  // A range that is given up before its turn is never fetched.
  file_->io().executor->TryPost(Lane::kRead, [weak = std::weak_ptr(range)] {
    if (const auto wanted = weak.lock()) wanted->Fetch(/*is_ahead=*/true);
  });
  return false;
}

std::optional<size_t> PrefetchRanges::RangesAfter(Extent extent) const {
  for (size_t i = 0; i < ranges_.size(); ++i) {
    if (ranges_[i]->extent().Contains(extent)) return ranges_.size() - i - 1;
  }
  return std::nullopt;
}

absl::StatusOr<std::optional<std::string_view>> PrefetchRanges::Take(Extent extent,
                                                                     Blocking blocking) {
  const std::optional<size_t> after = RangesAfter(extent);
  if (!after) return std::nullopt;
  ranges_.erase(ranges_.begin(), ranges_.end() - static_cast<ptrdiff_t>(*after + 1));
  Range& range = *ranges_.front();
  if (range.state() < Range::State::kFetched) {
    if (blocking != Blocking::kAllowed) return WouldBlock();
    range.Await();
  }
  if (range.state() == Range::State::kFailed) return std::nullopt;
  return range.View(extent);
}

BlockRef PrefetchRanges::TakeDecoded(Extent extent, Blocking blocking) {
  if (!Take(extent, blocking).value_or(std::nullopt)) return {};
  BlockRef block = ranges_.front()->TakeDecoded(extent);
  if (block) Count(file_->io().stats().cache.range_hits);
  return block;
}

}  // namespace tidemark::internal

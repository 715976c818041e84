#include "engine/write_pool.h"

#include <algorithm>

namespace tidemark::internal {

WritePool::Ticket::Ticket(WritePool& pool, size_t bytes) : pool_(pool), bytes_(bytes) {
  pool_.draining_ += bytes_;
}

WritePool::Ticket::~Ticket() {
  pool_.draining_ -= bytes_;
  pool_.stuck_at_ = 0;
  pool_.Wake();
}

WritePool::WritePool(MemoryBudget& budget, Executor& executor, Clock& clock)
    : budget_(budget),
      executor_(executor),
      clock_(clock) {}

void WritePool::Add(BufferOwner& owner) {
  const std::lock_guard lock(owners_mutex_);
  owners_.push_back(&owner);
}

void WritePool::Remove(BufferOwner& owner) {
  const std::lock_guard lock(owners_mutex_);
  std::erase(owners_, &owner);
}

void WritePool::Wake() {
  const std::lock_guard lock(progress_mutex_);
  ++progress_;
  progressed_.notify_all();
}

absl::Status WritePool::MakeRoom(BufferOwner& owner, Counters& counters) {
  is_growing_.store(true, std::memory_order_relaxed);
  if (used() <= soft_limit()) {
    stuck_at_.store(0, std::memory_order_relaxed);
    return absl::OkStatus();
  }
  if (used() <= hard_limit()) {
    if (used() > std::max(soft_limit() + draining_, stuck_at_ + budget_.limit() / 64)) {
      Relieve(soft_limit() - soft_limit() / 16, /*is_urgent=*/false);
    }
    return absl::OkStatus();
  }

  // Each round waits for one buffer. Rounds are few, in case those of another store keep failing.
  constexpr int kMaxRounds = 64;
  const Duration start = clock_.Steady();
  absl::Status status;
  int round = 0;
  for (; round < kMaxRounds && status.ok() && used() > hard_limit(); ++round) {
    std::unique_lock lock(progress_mutex_);
    const uint64_t seen = progress_;
    lock.unlock();
    Relieve(soft_limit(), /*is_urgent=*/true);
    lock.lock();
    if (used() <= hard_limit() || (draining_ == 0 && progress_ == seen)) break;
    executor_.WaitUntil(lock, progressed_, [&] { return progress_ != seen || draining_ == 0; });
    lock.unlock();
    status = owner.Trouble();
  }
  if (round > 0) {
    WriteStats& stats = counters.Local().write;
    Count(stats.memory_stalls);
    Count(stats.memory_stall_micros,
          static_cast<uint64_t>((clock_.Steady() - start).count()) / 1000);
  }
  return status;
}

void WritePool::YieldToReads() {
  if (!is_growing_.exchange(false) && used() > budget_.limit() / 16)
    Relieve(budget_.limit() / 16, /*is_urgent=*/false);
}

void WritePool::Relieve(size_t target, bool is_urgent) {
  const std::lock_guard lock(owners_mutex_);
  const auto excess = [&](size_t allowed) { return std::max(used(), allowed) - allowed; };
  for (BufferOwner* owner : owners_) {
    if (const size_t bytes = excess(target); bytes > 0) owner->ReleaseFlushed(bytes);
  }
  if (excess(target + draining_) == 0) return;

  std::vector<BufferOwner::Drainable> buffers;
  for (BufferOwner* owner : owners_) owner->ListDrainable(is_urgent, buffers);
  size_t drainable = 0;
  for (const auto& buffer : buffers) drainable += buffer.bytes;
  // Then it is readers who hold the memory, and a file for every few rows would not get it back.
  if (drainable < budget_.limit() / 16) {
    stuck_at_ = used();
    return;
  }
  std::ranges::stable_sort(buffers, std::greater(), &BufferOwner::Drainable::bytes);
  size_t wanted = excess(target + draining_);
  for (size_t i = 0; i < buffers.size() && wanted > 0; ++i) {
    buffers[i].start();
    wanted -= std::min(wanted, buffers[i].bytes);
  }
}

}  // namespace tidemark::internal

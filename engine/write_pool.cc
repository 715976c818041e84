#include "engine/write_pool.h"

#include <algorithm>

namespace tidemark::internal {

WritePool::Ticket::Ticket(WritePool& pool, std::shared_ptr<Drain> drain, size_t bytes)
    : pool_(pool), drain_(std::move(drain)), bytes_(bytes) {
  drain_->bytes += bytes_;
  pool_.draining_ += bytes_;
}

WritePool::Ticket::~Ticket() {
  drain_->bytes -= bytes_;
  pool_.draining_ -= bytes_;
  pool_.stuck_at_ = 0;
  pool_.Wake();
}

WritePool::WritePool(MemoryBudget& budget, Executor& executor, Clock& clock)
    : budget_(budget), executor_(executor), clock_(clock) {}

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
      Relieve(soft_limit() - soft_limit() / 16);
    }
    return absl::OkStatus();
  }

  // Each round waits for one buffer.
  const uint64_t failures_before = owner.drain().failures;
  const Duration start = clock_.Steady();
  absl::Status status;
  int round = 0;
  for (; status.ok() && used() > hard_limit(); ++round) {
    std::unique_lock lock(progress_mutex_);
    const uint64_t seen = progress_;
    lock.unlock();
    const size_t awaited = Relieve(soft_limit(), &owner);
    lock.lock();
    if (used() <= hard_limit() || (awaited == 0 && progress_ == seen)) break;
    executor_.WaitUntil(lock, progressed_, [&] { return progress_ != seen; });
    lock.unlock();
    status = owner.Trouble(failures_before);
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
  if (!is_growing_.exchange(false) && used() > budget_.limit() / 16) Relieve(budget_.limit() / 16);
}

size_t WritePool::Relieve(size_t target, const BufferOwner* stalled) {
  const std::lock_guard lock(owners_mutex_);
  const auto counts = [&](const BufferOwner* owner) {
    return owner == stalled || !owner->drain().is_failing;
  };
  const auto draining = [&] {
    size_t bytes = 0;
    for (const BufferOwner* owner : owners_)
      bytes += counts(owner) ? owner->drain().bytes.load() : 0;
    return bytes;
  };
  const auto excess = [&](size_t allowed) { return std::max(used(), allowed) - allowed; };
  for (BufferOwner* owner : owners_) {
    if (const size_t bytes = excess(target); bytes > 0) owner->ReleaseFlushed(bytes);
  }
  if (excess(target + draining()) == 0) return draining();

  std::vector<BufferOwner::Drainable> buffers;
  for (BufferOwner* owner : owners_) {
    if (stalled == nullptr || counts(owner)) owner->ListDrainable(owner == stalled, buffers);
  }
  size_t drainable = 0;
  for (const auto& buffer : buffers) drainable += buffer.bytes;
  // Then it is readers who hold the memory, and a file for every few rows would not get it back.
  if (drainable < budget_.limit() / 16) {
    stuck_at_ = used();
    return draining();
  }
  std::ranges::stable_sort(buffers, std::greater(), &BufferOwner::Drainable::bytes);
  size_t wanted = excess(target + draining());
  for (size_t i = 0; i < buffers.size() && wanted > 0; ++i) {
    buffers[i].start();
    wanted -= std::min(wanted, buffers[i].bytes);
  }
  return draining();
}

}  // namespace tidemark::internal

#include "engine/runtime/write_pool.h"

#include <algorithm>
#include <utility>

#include "base/status.h"

namespace tidemark::internal {

namespace {

size_t BytesOf(const std::vector<Drainable>& buffers) {
  size_t bytes = 0;
  for (const Drainable& buffer : buffers) bytes += buffer.bytes;
  return bytes;
}

}  // namespace

uint64_t Drain::failures() const {
  const MutexLock lock(mutex_);
  return failures_;
}

absl::Status Drain::FailureAfter(uint64_t failures) const {
  const MutexLock lock(mutex_);
  return failures_ > failures ? last_failure_ : absl::OkStatus();
}

void Drain::NoteOutcome(const absl::Status& status) {
  const MutexLock lock(mutex_);
  is_failing_ = !status.ok();
  if (status.ok()) return;
  last_failure_ = status;
  ++failures_;
}

WritePool::Ticket::Ticket(WritePool& pool, std::shared_ptr<Drain> drain, size_t bytes)
    : pool_(pool), drain_(std::move(drain)), bytes_(bytes) {
  drain_->bytes_ += bytes_;
  pool_.draining_ += bytes_;
}

WritePool::Ticket::~Ticket() {
  drain_->bytes_ -= bytes_;
  pool_.draining_ -= bytes_;
  pool_.stuck_at_ = 0;
  pool_.Wake();
}

// Keeps the present members from leaving.
class WritePool::Visit {
 public:
  explicit Visit(WritePool& pool) : pool_(pool) {
    const MutexLock lock(pool.mutex_);
    for (Member& member : pool.members_) {
      if (!member.is_leaving) members_.push_back(&member);
    }
    for (Member* member : members_) ++member->visitors;
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    const MutexLock lock(pool_.mutex_);
    for (Member* member : members_) {
      if (--member->visitors == 0 && member->is_leaving) pool_.changed_.notify_all();
    }
  }

  const std::vector<Member*>& members() const { return members_; }

 private:
  WritePool& pool_;
  std::vector<Member*> members_;
};

void WritePool::Add(BufferOwner& owner) {
  const MutexLock lock(mutex_);
  members_.push_back({&owner});
}

void WritePool::Remove(BufferOwner& owner) {
  const MutexLock lock(mutex_);
  const auto member = std::ranges::find(members_, &owner, &Member::owner);
  if (member == members_.end()) return;
  member->is_leaving = true;
  while (member->visitors > 0) executor_.Wait(mutex_, changed_);
  members_.erase(member);
}

void WritePool::Wake() {
  const MutexLock lock(mutex_);
  ++progress_;
  changed_.notify_all();
}

uint64_t WritePool::Progress() {
  const MutexLock lock(mutex_);
  return progress_;
}

bool WritePool::AwaitProgress(uint64_t seen, const Drain& drain) {
  const MutexLock lock(mutex_);
  if (progress_ == seen && drain.bytes() == 0) return false;
  while (progress_ == seen) executor_.Wait(mutex_, changed_);
  return true;
}

absl::Status WritePool::MakeRoom(BufferOwner& owner, Counters& counters) {
  is_growing_.store(true, std::memory_order_relaxed);
  if (used() <= soft_limit()) {
    stuck_at_.store(0, std::memory_order_relaxed);
    return absl::OkStatus();
  }
  if (used() <= hard_limit()) {
    if (used() > std::max(soft_limit() + draining_, stuck_at_ + budget_.shares().buffer_step))
      Relieve(soft_limit() - soft_limit() / 16);
    return absl::OkStatus();
  }

  // Each round waits for one buffer.
  const uint64_t failures_before = owner.drain().failures();
  const Duration start = clock_.Steady();
  absl::Status status;
  int round = 0;
  for (;; ++round) {
    const uint64_t seen = Progress();
    status = owner.CheckWritable();
    status.Update(owner.drain().FailureAfter(failures_before));
    if (!status.ok() || used() <= hard_limit()) break;
    Relieve(soft_limit(), &owner);
    if (used() <= hard_limit() || !MakeOwnWay(owner) || !AwaitProgress(seen, owner.drain())) break;
  }
  if (round > 0) {
    WriteStats& stats = counters.Local().write;
    Count(stats.memory_stalls);
    Count(stats.memory_stall_micros, Micros(clock_.Steady() - start));
  }
  return status;
}

bool WritePool::MakeOwnWay(BufferOwner& owner) {
  std::vector<Drainable> buffers;
  owner.ListDrainable(/*is_urgent=*/true, buffers);
  const size_t draining = owner.drain().bytes();
  {
    const MutexLock lock(mutex_);
    const size_t stores = std::max<size_t>(members_.size(), 1);
    if (draining + BytesOf(buffers) <= budget_.shares().AssuredBuffers(stores)) return false;
  }
  if (draining == 0) std::ranges::max_element(buffers, {}, &Drainable::bytes)->start();
  return true;
}

void WritePool::YieldToReads() {
  const size_t few = budget_.shares().few_buffers;
  if (!is_growing_.exchange(false) && used() > few) Relieve(few);
}

void WritePool::Relieve(size_t target, const BufferOwner* stalled) {
  const Visit visit(*this);
  const auto counts = [&](const BufferOwner* owner) {
    return owner == stalled || !owner->drain().is_failing();
  };
  const auto excess = [&](size_t allowed) { return std::max(used(), allowed) - allowed; };
  size_t draining = 0;
  for (const Member* member : visit.members()) {
    if (const size_t bytes = excess(target); bytes > 0) member->owner->ReleaseFlushed(bytes);
    if (counts(member->owner)) draining += member->owner->drain().bytes();
  }
  size_t wanted = excess(target + draining);
  if (wanted == 0) return;

  std::vector<Drainable> buffers;
  for (const Member* member : visit.members()) {
    if (stalled == nullptr || counts(member->owner))
      member->owner->ListDrainable(member->owner == stalled, buffers);
  }
  // Then it is readers who hold the memory, and a file for every few rows would not get it back.
  if (BytesOf(buffers) < budget_.shares().few_buffers) {
    stuck_at_ = used();
    return;
  }
  std::ranges::stable_sort(buffers, std::greater(), &Drainable::bytes);
  for (size_t i = 0; i < buffers.size() && wanted > 0; ++i) {
    buffers[i].start();
    wanted -= std::min(wanted, buffers[i].bytes);
  }
}

}  // namespace tidemark::internal

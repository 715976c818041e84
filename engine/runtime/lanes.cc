#include "engine/runtime/lanes.h"

#include <algorithm>
#include <utility>

namespace tidemark::internal {

namespace {

bool TakesTurns(Lane lane) { return lane == Lane::kFlush || lane == Lane::kCompaction; }

}  // namespace

thread_local Lanes::Worker* Lanes::current_worker = nullptr;

class Lanes::StoreExecutor final : public Executor {
 public:
  explicit StoreExecutor(Lanes& lanes) : lanes_(lanes) {
    Queues made;
    for (size_t i = 0; i < kLanes; ++i)
      queues_[i] = made.insert(made.end(), {static_cast<Lane>(i)});
    const MutexLock lock(lanes.mutex_);
    for (const Queues::iterator queue : queues_) {
      Queues& round = lanes.RoundOf(queue->lane).queues;
      round.splice(round.begin(), made, queue);
    }
  }
  StoreExecutor(const StoreExecutor&) = delete;
  StoreExecutor& operator=(const StoreExecutor&) = delete;
  ~StoreExecutor() override {
    const MutexLock lock(lanes_.mutex_);
    for (const Queues::iterator queue : queues_) {
      queue->has_store = false;
      lanes_.DropIfUnused(queue);
    }
  }

  void Post(Lane lane, Task task) override {
    lanes_.Post(queues_[static_cast<size_t>(lane)], std::move(task));
  }
  void PostAfter(Duration delay, Lane lane, Task task) override {
    lanes_.threads_.PostAfter(delay, lane, std::move(task));
  }
  size_t Width(Lane lane) const override { return lanes_.threads_.Width(lane); }
  void Wait(Mutex& mutex, std::condition_variable& changed) override TM_REQUIRES(mutex) {
    const Aside aside;
    lanes_.threads_.Wait(mutex, changed);
  }
  void OfferTurn() override {
    Worker* const worker = std::exchange(current_worker, nullptr);
    if (worker != nullptr) worker->lanes.OfferTurn(worker->queue);
    current_worker = worker;
  }
  void Shutdown() override { lanes_.Shutdown(); }

 private:
  Lanes& lanes_;
  std::array<Queues::iterator, kLanes> queues_;
};

Lanes::Aside::Aside() : worker_(std::exchange(current_worker, nullptr)) {
  if (worker_ == nullptr) return;
  const MutexLock lock(worker_->lanes.mutex_);
  --worker_->lanes.RoundOf(worker_->queue->lane).turns_taken;
  worker_->lanes.Serve(worker_->queue->lane);
}

Lanes::Aside::~Aside() {
  current_worker = worker_;
  if (worker_ == nullptr) return;
  const MutexLock lock(worker_->lanes.mutex_);
  ++worker_->lanes.RoundOf(worker_->queue->lane).turns_taken;
}

std::shared_ptr<Executor> Lanes::NewExecutor() { return std::make_shared<StoreExecutor>(*this); }

void Lanes::Shutdown() {
  std::list<Task> dropped;
  {
    const MutexLock lock(mutex_);
    is_stopping_ = true;
    for (Round& round : rounds_) {
      for (Queue& queue : round.queues) dropped.splice(dropped.end(), queue.tasks);
    }
    resumed_.notify_all();
  }
  threads_.Shutdown();
}

bool Lanes::Wants(const Queue& queue) const {
  return queue.paused > 0 ||
         (queue.tasks.size() > queue.promised && queue.begun < threads_.Width(queue.lane));
}

void Lanes::Post(Queues::iterator queue, Task task) {
  std::list<Task> posted;  // What stays here is destroyed after the lock is released.
  posted.push_back(std::move(task));
  const MutexLock lock(mutex_);
  if (is_stopping_) return;
  // With a turn to spare nobody waits for one, so no other queue needs a look.
  if (queue->begun < threads_.Width(queue->lane) &&
      (!TakesTurns(queue->lane) ||
       RoundOf(queue->lane).turns_taken < threads_.Width(queue->lane))) {
    threads_.Post(queue->lane, [this, queue] { Work(queue); });
    Promise(*queue);
  }
  queue->tasks.splice(queue->tasks.end(), posted);
}

void Lanes::Promise(Queue& queue) {
  ++queue.promised;
  ++queue.begun;
  ++RoundOf(queue.lane).turns_taken;
}

bool Lanes::Serve(Lane lane) noexcept {
  Round& round = RoundOf(lane);
  while (!TakesTurns(lane) || round.turns_taken < threads_.Width(lane)) {
    const auto queue = std::ranges::find_if(round.queues, [&](const Queue& q) { return Wants(q); });
    if (queue == round.queues.end()) break;
    if (queue->paused > 0) {
      --queue->paused;
      ++queue->resumed;
      ++round.turns_taken;
      resumed_.notify_all();
    } else if (threads_.TryPost(lane, [this, queue] { Work(queue); })) {
      Promise(*queue);
    } else {
      round.queues.splice(round.queues.begin(), round.queues, queue);
      return false;
    }
    round.queues.splice(round.queues.end(), round.queues, queue);
  }
  return true;
}

void Lanes::Work(Queues::iterator queue) {
  const MutexLock lock(mutex_);
  const Lane lane = queue->lane;
  while (!is_stopping_) {
    Task task = std::move(queue->tasks.front());
    queue->tasks.pop_front();
    --queue->promised;
    {
      const MutexUnlock unlock(mutex_);
      Worker worker{*this, queue};
      current_worker = TakesTurns(lane) ? &worker : nullptr;
      Attempt(std::exchange(task, nullptr));
      current_worker = nullptr;
    }
    --queue->begun;
    --RoundOf(lane).turns_taken;
    DropIfUnused(queue);
    if (Serve(lane)) return;
    queue = RoundOf(lane).queues.begin();  // This thread takes it.
    Promise(*queue);
  }
}

void Lanes::OfferTurn(Queues::iterator queue) {
  const MutexLock lock(mutex_);
  Round& round = RoundOf(queue->lane);
  round.queues.splice(round.queues.end(), round.queues, queue);
  ++queue->paused;
  --round.turns_taken;
  // With no memory or no thread to start another's task, this one goes on.
  if (!Serve(queue->lane) || threads_.IsShortOfThreads(queue->lane)) {
    if (queue->paused > 0) ++round.turns_taken;
    --(queue->paused > 0 ? queue->paused : queue->resumed);
    return;
  }
  while (queue->resumed == 0 && !is_stopping_) threads_.Wait(mutex_, resumed_);
  if (queue->resumed > 0) --queue->resumed;
}

void Lanes::DropIfUnused(Queues::iterator queue) {
  if (!queue->has_store && queue->begun == 0 && queue->tasks.empty())
    RoundOf(queue->lane).queues.erase(queue);
}

}  // namespace tidemark::internal

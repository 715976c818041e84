// Shares a runtime's threads among its stores, so that none holds up another. Thread-safe.
//
// Each store has an executor of its own, which runs as many tasks of a lane at once as the lane is
// wide. Flushes and merges compute, so these also need one of the lane's turns, of which all stores
// together have that many. Turns go round the stores. A task gives up its turn while it waits, and
// at OfferTurn if another store wants it. Coming back from a wait it never waits for one, since it
// may hold a lock: the next OfferTurn makes up for that.
#pragma once

#include <array>
#include <list>
#include <memory>

#include "base/executor.h"

namespace tidemark::internal {

class Lanes {
 private:
  struct Queue;
  struct Worker;

 public:
  // While one lives, the task that this thread runs has no turn. For whatever may wait long outside
  // of Executor::Wait: storage, and users' callbacks.
  class Aside {
   public:
    Aside();
    Aside(const Aside&) = delete;
    Aside& operator=(const Aside&) = delete;
    ~Aside();

   private:
    Worker* const worker_;
  };

  // Borrows `threads`, which runs any number of tasks at once.
  explicit Lanes(Executor& threads) : threads_(threads) {}

  // For one store. It does not outlive this.
  std::shared_ptr<Executor> NewExecutor();
  // Waits for running tasks and destroys the others.
  void Shutdown();

 private:
  class StoreExecutor;

  // One store's tasks in one lane.
  struct Queue {
    Lane lane;
    std::list<Task> tasks = {};
    size_t promised = 0;  // Of those, how many have a thread on its way.
    size_t begun = 0;     // The promised ones, and all that have been taken and not ended.
    size_t paused = 0;    // In OfferTurn.
    size_t resumed = 0;   // They have a turn again, and have yet to notice.
    bool has_store = true;
  };
  using Queues = std::list<Queue>;
  struct Worker {
    Lanes& lanes;
    Queues::iterator queue;
  };
  struct Round {
    Queues queues;  // The next to be served comes first.
    size_t turns_taken = 0;
  };

  Round& RoundOf(Lane lane) TM_REQUIRES(mutex_) { return rounds_[static_cast<size_t>(lane)]; }
  bool Wants(const Queue& queue) const;
  void Post(Queues::iterator queue, Task task);
  // Hands out the lane's free turns. False if a task is left waiting for lack of memory.
  bool Serve(Lane lane) noexcept TM_REQUIRES(mutex_);
  void Promise(Queue& queue) TM_REQUIRES(mutex_);
  void Work(Queues::iterator queue);
  void OfferTurn(Queues::iterator queue);
  void DropIfUnused(Queues::iterator queue) TM_REQUIRES(mutex_);

  static thread_local Worker* current_worker;  // Null unless it has a turn.

  Executor& threads_;
  Mutex mutex_;
  std::condition_variable resumed_;
  std::array<Round, kLanes> rounds_ TM_GUARDED_BY(mutex_);
  bool is_stopping_ TM_GUARDED_BY(mutex_) = false;
};

}  // namespace tidemark::internal

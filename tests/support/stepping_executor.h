// Time, randomness and scheduling that follow from a seed. All are for one thread.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "base/clock.h"
#include "base/executor.h"
#include "base/hash.h"

namespace tidemark::test {

class Fiber;

// Moves only when told to, or when someone sleeps.
class FakeClock final : public internal::Clock {
 public:
  WallTime Now() override {
    return kStart + std::chrono::duration_cast<WallTime::duration>(elapsed_);
  }
  internal::Duration Steady() override { return elapsed_; }
  void Sleep(internal::Duration duration) override { elapsed_ += duration; }

 private:
  static constexpr WallTime kStart{std::chrono::seconds(1'700'000'000)};
  internal::Duration elapsed_{};
};

// The same numbers with every compiler and library.
class SeededRandom final : public internal::Random {
 public:
  explicit SeededRandom(uint64_t seed) : state_(internal::Mix(seed)) {}
  uint64_t Next() override { return internal::Mix(state_ += 0x9e3779b97f4a7c15); }
  uint64_t Below(uint64_t bound) { return Next() % bound; }
  bool OneIn(uint64_t n) { return Below(n) == 0; }

 private:
  uint64_t state_;
};

// Has no threads. Tasks run, in random order, when the test steps them or the store waits. Each has
// a stack of its own, so several can be under way at once, stopped in Wait or in Yield.
//
// When the store waits and only delayed tasks are left, the clock jumps to the first of them. When
// none is left, that is a deadlock, and the program ends with a message.
class SteppingExecutor final : public internal::Executor {
 public:
  SteppingExecutor(uint64_t seed, std::shared_ptr<FakeClock> clock, size_t width = 2);
  SteppingExecutor(const SteppingExecutor&) = delete;
  SteppingExecutor& operator=(const SteppingExecutor&) = delete;
  ~SteppingExecutor() override;

  void Post(internal::Lane lane, internal::Task task) override;
  void PostAfter(internal::Duration delay, internal::Lane lane, internal::Task task) override;
  size_t Width(internal::Lane /*lane*/) const override { return width_; }
  void Wait(internal::Mutex& mutex, std::condition_variable& changed) override TM_REQUIRES(mutex);
  void Shutdown() override;

  // Runs one task until it ends, waits or yields. False if none can get on at the present time.
  bool Step();
  void RunUntilIdle();
  // Step, but moves the clock if that helps. For waiting on a future.
  void StepOrSleep();
  // A place where a thread could be preempted. By chance, lets other tasks run. No lock may be
  // held.
  void Yield();

  // Holds up the caller alone: other tasks go on.
  void Pause(internal::Duration duration);

  size_t pending() const { return queue_.size() + running_.size(); }  // Delayed ones included.

 private:
  struct Running {
    std::unique_ptr<Fiber> fiber;
    bool waiting = false;
  };

  void Start(internal::Task task);
  // Whether the task is known to have got on: not so if it went from one wait to another.
  bool Resume(size_t index);

  const uint64_t seed_;
  const std::shared_ptr<FakeClock> clock_;
  const size_t width_;
  SeededRandom random_;
  std::multimap<internal::Duration, internal::Task> queue_;
  std::vector<Running> running_;
  std::vector<std::unique_ptr<Fiber>> idle_;
  Running* current_ = nullptr;
  int futile_waits_ = 0;
  bool stopping_ = false;
};

}  // namespace tidemark::test

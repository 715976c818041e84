#include "base/clock.h"

#include <mutex>
#include <random>
#include <thread>

namespace tidemark::internal {
namespace {

class SystemClock final : public Clock {
 public:
  WallTime Now() override { return std::chrono::system_clock::now(); }
  Duration Steady() override { return std::chrono::steady_clock::now().time_since_epoch(); }
  void Sleep(Duration duration) override { std::this_thread::sleep_for(duration); }
};

// Asks the system each time, so that a forked process repeats no number.
class SystemRandom final : public Random {
 public:
  uint64_t Next() override {
    const std::lock_guard lock(mutex_);
    return std::uniform_int_distribution<uint64_t>()(device_);
  }

 private:
  std::mutex mutex_;
  std::random_device device_;
};

}  // namespace

std::shared_ptr<Clock> NewSystemClock() { return std::make_shared<SystemClock>(); }
std::shared_ptr<Random> NewSystemRandom() { return std::make_shared<SystemRandom>(); }

}  // namespace tidemark::internal

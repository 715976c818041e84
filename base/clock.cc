#include "base/clock.h"

#include <sys/random.h>

#include <cerrno>
#include <system_error>
#include <thread>

namespace tidemark::internal {
namespace {

class SystemClock final : public Clock {
 public:
  WallTime Now() override { return std::chrono::system_clock::now(); }
  Duration Steady() override { return std::chrono::steady_clock::now().time_since_epoch(); }
  void Sleep(Duration duration) override { std::this_thread::sleep_for(duration); }
};

// Asks the kernel each time, so that a forked process repeats no number. std::random_device would
// ask the processor, and some of those answer with zeros.
class SystemRandom final : public Random {
 public:
  uint64_t Next() override {
    uint64_t number = 0;
    while (getrandom(&number, sizeof number, 0) != sizeof number) {
      if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "getrandom");
    }
    return number;
  }
};

}  // namespace

std::shared_ptr<Clock> NewSystemClock() { return std::make_shared<SystemClock>(); }
std::shared_ptr<Random> NewSystemRandom() { return std::make_shared<SystemRandom>(); }

}  // namespace tidemark::internal

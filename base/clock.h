// Time and randomness, as things that are handed in. Both are thread-safe.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "tidemark/types.h"

namespace tidemark::internal {

using Duration = std::chrono::nanoseconds;

inline uint64_t Micros(Duration duration) {
  return static_cast<uint64_t>(duration / std::chrono::microseconds(1));
}

class Clock {
 public:
  virtual ~Clock() = default;
  virtual WallTime Now() = 0;
  virtual Duration Steady() = 0;  // Since some fixed moment; never goes back.
  virtual void Sleep(Duration duration) = 0;
};

class Random {
 public:
  virtual ~Random() = default;
  virtual uint64_t Next() = 0;
};

std::shared_ptr<Clock> NewSystemClock();
std::shared_ptr<Random> NewSystemRandom();

}  // namespace tidemark::internal

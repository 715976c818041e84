// What is measured of a run. All of it comes from the clock and the kernel, none from the engine.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "bench/rows.h"

namespace tidemark::bench {

class Stopwatch {
 public:
  double Seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  // The seconds so far. Starts again.
  double Lap() {
    const Clock::time_point before = start_;
    start_ = Clock::now();
    return std::chrono::duration<double>(start_ - before).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// The value that `fraction` of them do not exceed, or 0 of none.
double Quantile(std::vector<double> values, double fraction);
inline double Median(const std::vector<double>& values) { return Quantile(values, 0.5); }

// What one thread has seen. Times are in seconds.
struct Observations {
  // Runs `operation`, and times one in `stride`. The clock costs a quarter of a put, so the others
  // are timed together.
  template <typename Operation>
  void Sample(const Operation& operation) {
    if (--until_sample != 0) {
      operation();
      return;
    }
    until_sample = stride;
    Pause();
    operation();
    Lap();
  }
  // Notes the time since the last of these calls, as that of one operation.
  void Lap() { slowest = std::max(slowest, latencies.emplace_back(watch.Lap())); }
  // Whatever happens between these two is no operation.
  void Pause() { slowest = std::max(slowest, watch.Lap()); }
  void Resume() { watch.Lap(); }

  uint32_t stride = 61;  // A prime, so as to keep step with no workload's pattern.
  Digest digest = {};
  std::vector<double> latencies = {};
  double slowest = 0;  // Of the timed operations, and of the stretches between them.
  uint32_t until_sample = 1;
  Stopwatch watch = {};
};

struct Measurement {
  double seconds = 0;
  double cpu_seconds = 0;  // Of all threads, the kernel's work included.
  double p50_micros = 0;
  double p99_micros = 0;
  double slowest_millis = 0;
  uint64_t bytes_written = 0;  // Handed to write calls.
  uint64_t disk_bytes = 0;     // Allocated, at the end.
  uint64_t sst_bytes = 0;
  uint64_t peak_memory_bytes = 0;  // Growth of the resident set since before the engine opened.
  uint64_t depth = 0;
  Digest digest;
};

// The most that the resident set has grown since this was made. One at a time in a process.
class MemoryGrowth {
 public:
  MemoryGrowth();
  uint64_t PeakBytes() const;

 private:
  uint64_t baseline_bytes_;
};

// Measures the process from its construction to Stop.
class Meter {
 public:
  Meter();
  Measurement Stop(const Observations& seen) const;

 private:
  double cpu_seconds_;
  uint64_t bytes_written_;
  Stopwatch watch_;
};

// Makes the kernel forget what it has cached of the SSTs in `directory`.
void DropCachedSsts(const std::filesystem::path& directory);

// Fills in `disk_bytes` and `sst_bytes`.
void MeasureDisk(const std::filesystem::path& directory, Measurement& measurement);

}  // namespace tidemark::bench

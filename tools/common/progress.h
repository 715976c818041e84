// One line on a terminal that says how far long work has come.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>

namespace tidemark::tools {

// Shows nothing unless standard error is a terminal and the work lasts half a second. Destroying it
// wipes the line. Thread-safe.
class Progress {
 public:
  explicit Progress(std::string label);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { Finish(); }

  // Cheap enough for every row. A total of 0 is unknown.
  void SetBytes(uint64_t done, uint64_t total) {
    done_.store(done, std::memory_order_relaxed);
    total_.store(total, std::memory_order_relaxed);
  }
  // Wipes the line for good. For the thread that made it.
  void Finish();

 private:
  void Draw();

  const std::string label_;
  std::atomic<uint64_t> done_ = 0;
  std::atomic<uint64_t> total_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool finished_ = false;
  std::thread drawer_;
};

}  // namespace tidemark::tools

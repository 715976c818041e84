// Storage whose reads a test can list, hold back and fail, one by one.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "storage/storage.h"

namespace tidemark::test {

struct WatchedRead {
  std::string name;
  uint64_t offset = 0;
  size_t size = 0;
  std::thread::id thread;
  bool is_only_started = false;
};

// Thread-safe. While it is remote, every read has to wait, as on S3.
class ReadWatch : public std::enable_shared_from_this<ReadWatch> {
 public:
  using Hook = std::function<absl::Status(const WatchedRead&)>;

  explicit ReadWatch(bool is_remote) : is_remote_(is_remote) {}

  // For Environment::wrap_storage.
  std::function<std::shared_ptr<internal::Storage>(std::shared_ptr<internal::Storage>)> Wrapper();

  // Whether the kernel has nothing of a local file.
  void set_is_cold(bool is_cold) { is_cold_ = is_cold; }
  // Called before each read, with no lock held. It may wait, and an error fails the read.
  void SetHook(Hook hook);
  // Likewise before a file is made.
  void SetCreateHook(std::function<absl::Status()> hook);
  // The reads since the last call, in the order they began.
  std::vector<WatchedRead> Take();

 private:
  class Wrapped;
  class File;

  const bool is_remote_;
  std::atomic<bool> is_cold_ = false;
  std::mutex mutex_;
  Hook hook_;
  std::function<absl::Status()> create_hook_;
  std::vector<WatchedRead> reads_;
};

// Holds threads back until it is opened.
class Gate {
 public:
  void Pass();
  void Open();
  // False if they have not come after a long time.
  bool AwaitArrivals(size_t count);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t arrivals_ = 0;
  bool is_open_ = false;
};

}  // namespace tidemark::test

// How the engine's threads reach Python's callbacks without the GIL: they post letters, and a
// thread of Python's takes them.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/process.h"
#include "tidemark/options.h"

namespace tidemark::python {

struct Letter {
  std::string text = {};
  std::shared_ptr<std::promise<absl::StatusOr<S3Credentials>>> reply = {};
};

// Thread-safe. In a forked child it is closed and empty.
class Mailbox {
 public:
  // Dropped if the box is closed, or if the callback is thousands of letters behind.
  void Post(Letter letter) {
    if (!birthplace_.is_here()) return;
    const std::lock_guard lock(mutex_);
    if (!is_closed_ && letters_.size() < kMaxLetters) letters_.push_back(std::move(letter));
    changed_.notify_all();
  }

  // Waits. Nothing once the box is closed and empty.
  std::optional<Letter> Take() {
    if (!birthplace_.is_here()) return std::nullopt;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_closed_ || !letters_.empty(); });
    if (letters_.empty()) return std::nullopt;
    Letter letter = std::move(letters_.front());
    letters_.pop_front();
    return letter;
  }

  void Close() {
    if (!birthplace_.is_here()) return;
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    changed_.notify_all();
  }

 private:
  static constexpr size_t kMaxLetters = 4096;

  const internal::Birthplace birthplace_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Letter> letters_;
  bool is_closed_ = false;
};

}  // namespace tidemark::python

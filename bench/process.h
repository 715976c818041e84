// Each run has a process and a directory of its own, so that it inherits no heap, cache or file.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace tidemark::bench {

// Says why and ends the process. A run that meets an error has nothing to report.
[[noreturn]] void Fail(std::string_view message);

inline void Check(const absl::Status& status) {
  if (!status.ok()) Fail(status.ToString());
}

template <typename T>
T Take(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// From now on SIGINT and SIGTERM end the run under way, and it and all later ones give CANCELLED.
// So the program returns as usual, and removes its stores on the way.
void CancelRunsOnSignal();

// Runs `fill` in a forked child, and copies what it left in `result` back. The caller must have
// started no thread.
absl::Status FillInChild(std::span<std::byte> result, const std::function<void()>& fill);

inline absl::Status RunInChild(const std::function<void()>& work) {
  std::byte done{};
  return FillInChild({&done, 1}, work);
}

template <typename Function, typename Result = std::invoke_result_t<Function>>
absl::StatusOr<Result> InChild(const Function& function) {
  static_assert(std::is_trivially_copyable_v<Result>);
  Result result{};
  absl::Status status =
      FillInChild(std::as_writable_bytes(std::span(&result, 1)), [&] { result = function(); });
  if (!status.ok()) return status;
  return result;
}

// A new directory under `parent`, removed with all in it.
class Scratch {
 public:
  explicit Scratch(const std::filesystem::path& parent);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }
  // Becomes a copy of a closed store. SSTs never change, so they are linked.
  void CopyStore(const Scratch& source) const;
  // Waits for the file system's pending writes, so that the next run does not pay for them.
  void Sync() const;

 private:
  std::filesystem::path path_;
};

}  // namespace tidemark::bench

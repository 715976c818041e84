// What the S3 tests are put together from.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/executor.h"
#include "base/hash.h"
#include "storage/s3/s3_storage.h"
#include "tests/s3/fake_s3.h"
#include "tests/support/status_matchers.h"
#include "tests/support/stepping_executor.h"
#include "tests/support/store_rig.h"

namespace tidemark::test {

using internal::Cat;
using internal::Duration;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// For servers that are called directly. No socket is opened to it.
inline constexpr const char* kUnusedEndpoint = "http://127.0.0.1:1";

// Time passes only by sleeping, which takes none. Unlike FakeClock, thread-safe.
class SkippingClock final : public internal::Clock {
 public:
  WallTime Now() override { return WallTime(std::chrono::hours(480'000)) + Steady(); }
  Duration Steady() override {
    const std::lock_guard lock(mutex_);
    return elapsed_;
  }
  void Sleep(Duration duration) override {
    const std::lock_guard lock(mutex_);
    elapsed_ += duration;
  }

 private:
  std::mutex mutex_;
  Duration elapsed_{};
};

// Serves ForEach, on the caller's thread, and nothing else.
class CallerExecutor final : public internal::Executor {
 public:
  void Post(internal::Lane, internal::Task) override { TM_CHECK(false); }
  void PostAfter(Duration, internal::Lane, internal::Task) override { TM_CHECK(false); }
  size_t Width(internal::Lane) const override { return 1; }
  void Wait(internal::Mutex&, std::condition_variable&) override { TM_CHECK(false); }
  void Shutdown() override {}
};

// Only these variables and files exist.
inline internal::Surroundings MadeUpSurroundings(std::map<std::string, std::string> variables = {},
                                                 std::map<std::string, std::string> files = {}) {
  return {[variables = std::move(variables)](const std::string& name) {
            return variables.contains(name) ? variables.at(name) : "";
          },
          [files = std::move(files)](const std::string& path) {
            return files.contains(path) ? std::optional(files.at(path)) : std::nullopt;
          }};
}

inline std::shared_ptr<internal::ObjectStorage> StorageThrough(
    std::shared_ptr<HttpClient> http, std::string_view location = "s3://bucket/store",
    const S3Options& options = OptionsFor(kUnusedEndpoint),
    std::shared_ptr<internal::Clock> clock = std::make_shared<SkippingClock>()) {
  return Must(internal::NewS3Storage(
      location, options,
      {std::move(http), std::move(clock), internal::NewSystemRandom(), MadeUpSurroundings()}));
}

inline absl::Status WriteObject(internal::Storage& storage, std::string_view name,
                                std::string_view bytes) {
  constexpr size_t kPieceBytes = 700'000;
  TM_ASSIGN_OR_RETURN(const auto file, storage.Create(name));
  for (size_t i = 0; i < bytes.size(); i += kPieceBytes) {
    TM_RETURN_IF_ERROR(file->Append(bytes.substr(i, kPieceBytes)));
  }
  return file->Finish();
}

inline std::vector<std::string> NamesIn(internal::Storage& storage, std::string_view folder) {
  std::vector<std::string> names;
  for (const internal::StoredFile& file : Must(storage.List(folder))) names.push_back(file.name);
  return names;
}

}  // namespace tidemark::test

// Named, write-once files under one location: a directory, or a prefix in a bucket.
//
// Names are relative, like "sst/<id>.sst". Errors carry the status that a user should see and name
// the file: NOT_FOUND for a missing one, DATA_LOSS for one that ends too soon, RESOURCE_EXHAUSTED
// for lack of room, PERMISSION_DENIED, and UNAVAILABLE for the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace tidemark::internal {

enum class Blocking : uint8_t {
  kAllowed,
  kNever,  // Only bytes that are in memory, ours or the kernel's.
  kLater,  // The same, but the kernel starts to fetch the others: the caller will be back.
};

// What the last two give instead of waiting. It costs no allocation.
inline absl::Status WouldBlock() { return {absl::StatusCode::kDeadlineExceeded, ""}; }
inline bool IsWouldBlock(const absl::Status& status) {
  return status.code() == absl::StatusCode::kDeadlineExceeded;
}

// Thread-safe. May outlive its Storage.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;
  // Fills all of `out`.
  virtual absl::Status Read(uint64_t offset, std::span<char> out, Blocking blocking) = 0;
};

// For one thread at a time. If it is destroyed unfinished, the caller removes the name.
class WritableFile {
 public:
  virtual ~WritableFile() = default;
  virtual absl::Status Append(std::string_view bytes) = 0;  // Callers append large pieces.
  // Does some of Finish's waiting beforehand, and may run on another thread beside Append. After a
  // failure the file must not be finished.
  virtual absl::Status SyncSoFar() { return absl::OkStatus(); }
  // Makes the contents durable. The name is durable after Storage::SyncFolder.
  virtual absl::Status Finish() = 0;
};

struct StoredFile {
  std::string name;  // Without its folder.
  uint64_t size = 0;
  std::string tag = {};  // In a bucket: it differs for other bytes under the same name.
};

struct StoredPath {
  std::string name;  // With its folder.
  uint64_t size = 0;
};

// All that depends on whether a request costs milliseconds, whatever its size.
struct Habits {
  bool is_remote;
  bool prefetches_widely = is_remote;
  bool always_warms_ahead = is_remote;  // A run's next file, before the scan has had to wait.
  bool reads_file_blocks = is_remote;   // More than was asked for, to save later requests.
  bool needs_threads = is_remote;       // For reads to overlap; otherwise Blocking::kLater does it.
  // All that was read stays cached through merges, and new files' indexes too; not just what is
  // hot.
  bool keeps_cached = is_remote;
  bool prefers_zstd = is_remote;
  bool syncs_early = !is_remote;  // While a file is being written.
  size_t copy_bytes = is_remote ? size_t{4} << 20 : size_t{512} << 10;  // Read at a time.
  // Without a lock, an earlier owner may still delete what it took for garbage, so no name may come
  // back; and a later one collects what it needs no more, pinned here or not.
  bool has_lock = !is_remote;
  bool fails_slowly = is_remote;  // After retries, so a closing store tries no more after one.
};

// Thread-safe.
class Storage {
 public:
  virtual ~Storage() = default;

  // For messages: the location and `name` together, as safe text.
  virtual std::string Describe(std::string_view name) const = 0;
  virtual bool is_remote() const = 0;
  Habits habits() const { return {is_remote()}; }

  // Does no I/O: the first read finds out whether the file is there.
  virtual std::unique_ptr<ReadableFile> NewReader(std::string_view name) = 0;
  virtual absl::StatusOr<std::unique_ptr<WritableFile>> Create(std::string_view name) = 0;
  virtual absl::Status SyncFolder(std::string_view folder) = 0;
  // Sorted by name. A missing folder is empty.
  virtual absl::StatusOr<std::vector<StoredFile>> List(std::string_view folder) = 0;
  // A missing file is no error.
  virtual absl::Status Remove(std::span<const std::string> names) = 0;

  // Makes the new file `name` from one of `source`, without reading it: by a hard link, or a copy
  // within the server. False, with nothing done, if there is no such way between the two.
  virtual absl::StatusOr<bool> Adopt(const Storage& /*source*/, const StoredPath& /*from*/,
                                     std::string_view /*name*/) {
    return false;
  }
};

inline constexpr std::string_view kSstFolder = "sst";
inline constexpr std::string_view kJournalFolder = "journal";
inline constexpr std::string_view kManifestFolder = "manifest";

}  // namespace tidemark::internal

// A file system in memory that promises what POSIX does and no more.
//
// It knows what is synced, separately for each file's pages, its size, and each folder's names. A
// power loss keeps that, and a random part of the rest: any version that each 4 KiB page has had
// since, any size, and any of the changes to a folder, each whole. A failed sync forgets the pages
// that it did not write while reads still show them, as Linux does.
//
// Paths are plain: no symbolic links or "..". Its own allocations never fail. Thread-safe.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/file_system.h"
#include "tests/support/stepping_executor.h"

namespace tidemark::test {

enum class Call : uint8_t {
  kOpen,
  kList,
  kRead,
  kSize,
  kLock,
  // These change what a power loss can leave.
  kCreate,
  kWrite,
  kAllocate,
  kSync,
  kSyncFolder,
  kMakeFolder,
  kRemove,
  kRename,
  kLink,
};

inline bool Mutates(Call call) { return call >= Call::kCreate; }
std::string_view NameOf(Call call);

struct SystemCall {
  Call call;
  std::string_view path;
  uint64_t bytes = 0;  // Of a read or a write.
};

// What becomes of a call.
struct Outcome {
  internal::Errno error = internal::kNoError;
  uint64_t max_bytes = UINT64_MAX;  // Shortens a read or a write.
  bool skip = false;                // Succeeds without being done: a bug, for a harness to catch.
};

class SimulatedFileSystem final : public internal::FileSystem {
 public:
  // Runs before each call, with no lock held. It may take an image, or run other tasks.
  using Hook = std::function<Outcome(const SystemCall&)>;

  explicit SimulatedFileSystem(uint64_t seed = 0);

  internal::SystemResult<std::unique_ptr<internal::File>> Open(const internal::FilePath& path,
                                                               internal::OpenMode mode) override;
  internal::SystemResult<uint32_t> BootId() override { return {boot_id_}; }
  internal::SystemResult<internal::FileStatus> Stat(const internal::FilePath& path) override;
  internal::SystemResult<std::vector<internal::StoredFile>> List(
      const internal::FilePath& folder) override;
  internal::Errno MakeFolder(const internal::FilePath& path) override;
  internal::Errno Remove(const internal::FilePath& path) override;
  internal::Errno Rename(const internal::FilePath& from, const internal::FilePath& to) override;
  internal::Errno Link(const internal::FilePath& from, const internal::FilePath& to) override;

  void SetHook(Hook hook);
  // Files may hold this many bytes together. Overwriting takes no room.
  void SetCapacity(uint64_t bytes);
  void SetDescriptorLimit(size_t limit);
  // As between two hosts on NFS: the lock on a folder keeps nobody out.
  void IgnoreFolderLocks() { locks_folders_ = false; }

  // Images. This file system goes on as it was; the new one has no hook, limit or open file.
  std::shared_ptr<SimulatedFileSystem> AfterPowerLoss(uint64_t seed) const;
  std::shared_ptr<SimulatedFileSystem> AfterKill() const;  // What is not synced stays so.

  // Behind the back of hooks and limits, and durable at once.
  std::map<std::string, std::string> Files() const;               // By path.
  void PutFile(const std::string& path, std::string_view bytes);  // Makes its folders.
  void EraseFile(const std::string& path);

  uint64_t used_bytes() const;
  size_t open_descriptors() const;

 private:
  struct Node;
  class OpenFile;
  struct Place;

  Outcome Intercept(const SystemCall& call) const;
  Place Find(const internal::FilePath& where) const;
  // For hooks. Of a name in an open folder: where that was when it was opened.
  static std::string FullPath(const internal::FilePath& path);
  uint64_t UsedBytes() const;

  mutable std::mutex mutex_;
  std::shared_ptr<Node> root_;
  std::shared_ptr<const Hook> hook_;
  SeededRandom random_;
  uint64_t capacity_ = UINT64_MAX;
  size_t descriptor_limit_ = SIZE_MAX;
  bool locks_folders_ = true;
  uint32_t boot_id_ = 1;
  std::vector<const Node*> open_;
};

}  // namespace tidemark::test

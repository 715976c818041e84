// Local files, at the level of system calls. All local I/O goes through here, so a simulated file
// system can put the real storage and journal code through any failure.
//
// Each function is one call of the kernel's, with its errors, except that EINTR is retried.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "storage/storage.h"

namespace tidemark::internal {

// A value of errno.
using Errno = std::errc;
inline constexpr Errno kNoError{};

template <typename T>
struct [[nodiscard]] SystemResult {
  bool ok() const { return error == kNoError; }

  T value = {};
  Errno error = kNoError;
};

enum class OpenMode : uint8_t {
  kRead,
  kWrite,    // Of a file that exists.
  kCreate,   // For writing. EEXIST if the name is taken.
  kPrivate,  // The same, also for reading, and no other user can open it.
  kFolder,   // For Sync and TryLock.
};

// An open descriptor. It is never 0, 1 or 2, and no child program inherits it. Thread-safe.
class File {
 public:
  virtual ~File() = default;

  virtual const File& bare() const { return *this; }  // What a wrapper stands for.

  // May read less than was asked, and reads nothing at the end of the file. Unless it may block,
  // EAGAIN if the bytes are not in memory. A file system that cannot tell reads them for kNever,
  // and gives EAGAIN for kLater. The kernel reads no more than it is asked for.
  virtual SystemResult<size_t> Read(uint64_t offset, std::span<char> out, Blocking blocking) = 0;
  // May write less than was asked.
  virtual SystemResult<size_t> Write(uint64_t offset, std::string_view bytes) = 0;
  // Takes room on the disk, and extends the file with zeros if need be. May be EOPNOTSUPP.
  [[nodiscard]] virtual Errno Allocate(uint64_t offset, uint64_t size) = 0;
  virtual SystemResult<uint64_t> Size() = 0;
  // A hint that promises nothing.
  virtual void StartWriteBack(uint64_t offset, uint64_t size) = 0;
  // Makes a file's bytes and size durable, or a folder's names. After a failure, bytes written
  // earlier may stay readable and yet never reach the disk, even if a later Sync succeeds.
  [[nodiscard]] virtual Errno Sync() = 0;
  // Exclusive, until this is destroyed or the process ends; a forked child has no share in it.
  // EWOULDBLOCK if another descriptor holds it.
  [[nodiscard]] virtual Errno TryLock() = 0;
};

// A name within an open folder, wherever that has been moved; or else an absolute path.
struct FilePath {
  std::string name;
  std::shared_ptr<const File> folder = {};
};

struct FileStatus {
  uint64_t inode = 0;
  uint64_t links = 0;
};

// Thread-safe.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // What stands behind a wrapper that does not sync. The two take each other's paths.
  virtual const FileSystem& bare() const { return *this; }
  bool syncs() const { return &bare() == this; }
  // Never 0. It changes when what was not synced may have been lost.
  virtual SystemResult<uint32_t> BootId() = 0;

  virtual SystemResult<std::unique_ptr<File>> Open(const FilePath& path, OpenMode mode) = 0;
  virtual SystemResult<FileStatus> Stat(const FilePath& path) = 0;
  // In no order, without "." and "..". An entry that vanishes meanwhile is left out.
  virtual SystemResult<std::vector<StoredFile>> List(const FilePath& folder) = 0;
  [[nodiscard]] virtual Errno MakeFolder(const FilePath& path) = 0;
  [[nodiscard]] virtual Errno Remove(const FilePath& path) = 0;
  // Replaces `to`, atomically.
  [[nodiscard]] virtual Errno Rename(const FilePath& from, const FilePath& to) = 0;
  // A second name for the same file. EEXIST if it is taken, EXDEV across file systems.
  [[nodiscard]] virtual Errno Link(const FilePath& from, const FilePath& to) = 0;
};

std::shared_ptr<FileSystem> NewPosixFileSystem();

}  // namespace tidemark::internal

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "base/hash.h"
#include "base/process.h"
#include "storage/file_system.h"

namespace tidemark::internal {
namespace {

Errno LastError() { return static_cast<Errno>(errno); }

template <typename Call>
auto Uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

template <typename Call>
Errno ErrorOf(Call call) {
  return Uninterrupted(call) < 0 ? LastError() : kNoError;
}

template <typename Call>
SystemResult<size_t> CountOf(Call call) {
  const ssize_t count = Uninterrupted(call);
  if (count < 0) return {.error = LastError()};
  return {.value = static_cast<size_t>(count)};
}

off_t Offset(uint64_t value) { return static_cast<off_t>(value); }

class PosixFile final : public File {
 public:
  PosixFile(int descriptor, OpenMode mode) : descriptor_(descriptor), mode_(mode) {
    if (mode != OpenMode::kRead) return;
    // Both only save time, and the second is for the file's owner.
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_RANDOM);
    fcntl(descriptor, F_SETFL, O_NONBLOCK | O_NOATIME);
  }
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile() override {
    if (locked_) {
      flock(descriptor_, LOCK_UN);  // A child that is just being started may still share it.
      locked_.reset();
    }
    close(descriptor_);
  }

  int descriptor() const { return descriptor_; }

  SystemResult<size_t> Read(uint64_t offset, std::span<char> out, Blocking blocking) override {
    if (blocking != Blocking::kAllowed && knows_nowait_.load(std::memory_order_relaxed)) {
      const iovec piece{out.data(), out.size()};
      const auto result =
          CountOf([&] { return preadv2(descriptor_, &piece, 1, Offset(offset), RWF_NOWAIT); });
      // Linux 5.9 and 5.10 may report the end of the file too early, so that is asked again.
      const bool would_block = result.error == Errno::operation_would_block;
      if (result.value > 0 || (would_block && blocking == Blocking::kNever)) return result;
      if (!result.ok() && !would_block) knows_nowait_.store(false, std::memory_order_relaxed);
    }
    if (blocking == Blocking::kLater) {
      posix_fadvise(descriptor_, Offset(offset), Offset(out.size()), POSIX_FADV_WILLNEED);
      return {.error = Errno::operation_would_block};
    }
    return CountOf([&] { return pread(descriptor_, out.data(), out.size(), Offset(offset)); });
  }

  SystemResult<size_t> Write(uint64_t offset, std::string_view bytes) override {
    return CountOf([&] { return pwrite(descriptor_, bytes.data(), bytes.size(), Offset(offset)); });
  }

  Errno Allocate(uint64_t offset, uint64_t size) override {
    return ErrorOf([&] { return fallocate(descriptor_, 0, Offset(offset), Offset(size)); });
  }

  SystemResult<uint64_t> Size() override {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0) return {.error = LastError()};
    return {.value = static_cast<uint64_t>(status.st_size)};
  }

  void StartWriteBack(uint64_t offset, uint64_t size) override {
    sync_file_range(descriptor_, Offset(offset), Offset(size), SYNC_FILE_RANGE_WRITE);
  }

  Errno Sync() override {
    if (mode_ != OpenMode::kFolder) return ErrorOf([&] { return fdatasync(descriptor_); });
    // Some file systems have no such operation on a folder, and nothing more can be done there.
    const Errno error = ErrorOf([&] { return fsync(descriptor_); });
    return error == Errno::invalid_argument ? kNoError : error;
  }

  Errno TryLock() override {
    const Errno error = ErrorOf([&] { return flock(descriptor_, LOCK_EX | LOCK_NB); });
    if (error == kNoError) locked_.emplace(descriptor_);
    return error;
  }

 private:
  const int descriptor_;
  const OpenMode mode_;
  std::atomic<bool> knows_nowait_ = true;
  std::optional<ClosedInChildren> locked_;
};

int FlagsOf(OpenMode mode) {
  switch (mode) {
    case OpenMode::kRead:
      return O_RDONLY | O_NONBLOCK;  // A pipe in a file's place must not hang us.
    case OpenMode::kWrite:
      return O_WRONLY;
    case OpenMode::kCreate:
      return O_WRONLY | O_CREAT | O_EXCL;
    case OpenMode::kPrivate:
      return O_RDWR | O_CREAT | O_EXCL;
    case OpenMode::kFolder:
      break;
  }
  return O_RDONLY | O_DIRECTORY;
}

struct FolderCloser {
  void operator()(DIR* folder) const { closedir(folder); }
};

int FolderOf(const FilePath& path) {
  return path.folder ? static_cast<const PosixFile&>(path.folder->bare()).descriptor() : AT_FDCWD;
}

SystemResult<int> OpenDescriptor(const FilePath& path, OpenMode mode) {
  const StandardDescriptorsGuard guard;
  const int descriptor = Uninterrupted([&] {
    return openat(FolderOf(path), path.name.c_str(), FlagsOf(mode) | O_CLOEXEC,
                  mode == OpenMode::kPrivate ? 0600 : 0666);
  });
  return {descriptor, descriptor < 0 ? LastError() : kNoError};
}

class PosixFileSystem final : public FileSystem {
 public:
  SystemResult<std::unique_ptr<File>> Open(const FilePath& path, OpenMode mode) override {
    const SystemResult<int> opened = OpenDescriptor(path, mode);
    if (!opened.ok()) return {.error = opened.error};
    absl::Cleanup closer = [&] { close(opened.value); };
    auto file = std::make_unique<PosixFile>(opened.value, mode);
    std::move(closer).Cancel();
    return {.value = std::move(file)};
  }

  SystemResult<uint32_t> BootId() override {
    const auto file = Open({"/proc/sys/kernel/random/boot_id"}, OpenMode::kRead);
    if (!file.ok()) return {.error = file.error};
    std::array<char, 36> uuid{};
    const Errno error = file.value->Read(0, uuid, Blocking::kAllowed).error;
    return {static_cast<uint32_t>(Hash({uuid.data(), uuid.size()})) | 1U, error};
  }

  SystemResult<FileStatus> Stat(const FilePath& path) override {
    // Once a file's times have been asked for, Linux dirties its inode at the next write.
    struct statx status{};
    const Errno error = ErrorOf([&] {
      return statx(FolderOf(path), path.name.c_str(), 0, STATX_INO | STATX_NLINK, &status);
    });
    return {{status.stx_ino, status.stx_nlink}, error};
  }

  SystemResult<std::vector<StoredFile>> List(const FilePath& folder) override {
    const SystemResult<int> opened = OpenDescriptor(folder, OpenMode::kFolder);
    if (!opened.ok()) return {.error = opened.error};
    const std::unique_ptr<DIR, FolderCloser> stream(fdopendir(opened.value));
    if (stream == nullptr) {
      const Errno error = LastError();
      close(opened.value);
      return {.error = error};
    }
    std::vector<StoredFile> files;
    while (true) {
      errno = 0;
      // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream.
      const dirent* entry = readdir(stream.get());
      if (entry == nullptr) return {.value = std::move(files), .error = LastError()};
      const std::string_view name = entry->d_name;
      if (name == "." || name == "..") continue;
      struct stat status{};
      if (fstatat(dirfd(stream.get()), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        files.push_back({std::string(name), static_cast<uint64_t>(status.st_size)});
      } else if (errno != ENOENT) {
        return {.error = LastError()};
      }
    }
  }

  Errno MakeFolder(const FilePath& path) override {
    return ErrorOf([&] { return mkdirat(FolderOf(path), path.name.c_str(), 0777); });
  }

  Errno Remove(const FilePath& path) override {
    return ErrorOf([&] { return unlinkat(FolderOf(path), path.name.c_str(), 0); });
  }

  Errno Rename(const FilePath& from, const FilePath& to) override {
    return ErrorOf(
        [&] { return renameat(FolderOf(from), from.name.c_str(), FolderOf(to), to.name.c_str()); });
  }

  Errno Link(const FilePath& from, const FilePath& to) override {
    return ErrorOf([&] {
      return linkat(FolderOf(from), from.name.c_str(), FolderOf(to), to.name.c_str(), 0);
    });
  }
};

}  // namespace

std::shared_ptr<FileSystem> NewPosixFileSystem() { return std::make_shared<PosixFileSystem>(); }

}  // namespace tidemark::internal

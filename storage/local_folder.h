// The directory of a local store: whole operations in place of system calls, and statuses that name
// the file in place of errno. The statuses are those of storage.h.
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
#include "storage/descriptor_cache.h"
#include "storage/file_system.h"

namespace tidemark::internal {

// "cannot `action` `path`: reason". OK if there is no error.
absl::Status FileError(Errno error, std::string_view action, std::string_view path);

// These go on after a short count, and tell how far they got. Reading ends where the file does.
SystemResult<size_t> ReadFully(File& file, uint64_t offset, std::span<char> out,
                               Blocking blocking = Blocking::kAllowed);
SystemResult<size_t> WriteFully(File& file, uint64_t offset, std::string_view bytes);
// DATA_LOSS if the file has more than `most` bytes.
absl::StatusOr<std::string> ReadWhole(File& file, std::string_view path, uint64_t most);

// Thread-safe but for Pin, and cheap to copy. Names are relative; the empty name is the directory
// itself.
class LocalFolder {
 public:
  // For a user's location. A relative one is fixed now, so the host may change its directory later.
  static absl::StatusOr<LocalFolder> At(std::string_view location,
                                        std::shared_ptr<DescriptorCache> descriptors);
  LocalFolder(std::shared_ptr<DescriptorCache> descriptors, std::string_view path);

  const std::shared_ptr<DescriptorCache>& descriptors() const { return descriptors_; }
  // From now on, this and all its copies stay with the directory that is at the path now, wherever
  // it is moved and whatever takes its place.
  absl::Status Pin() const;
  FilePath Locate(std::string_view name) const;
  std::string Path(std::string_view name = {}) const;      // For messages.
  std::string Describe(std::string_view name = {}) const;  // The path, as safe text.

  bool syncs() const { return descriptors_->file_system().syncs(); }
  absl::StatusOr<uint32_t> BootId() const;

  absl::StatusOr<std::unique_ptr<File>> Open(std::string_view name, OpenMode mode) const;
  absl::StatusOr<FileStatus> Stat(std::string_view name) const;
  absl::StatusOr<std::string> ReadAll(std::string_view name, uint64_t most) const;
  // Makes the file anew, with its contents durable. A file of that name is removed, not
  // overwritten.
  absl::Status WriteAll(std::string_view name, std::string_view bytes) const;
  // Sorted by name. A missing folder is empty.
  absl::StatusOr<std::vector<StoredFile>> List(std::string_view folder) const;
  absl::Status Remove(std::string_view name) const;  // A missing file is no error.
  absl::Status Rename(std::string_view from, std::string_view to) const;
  absl::Status MakeFolder(std::string_view folder) const;  // One that exists is no error.
  absl::Status SyncFolder(std::string_view folder) const;

  // Makes the directory and whatever parents it lacks. They are durable after SyncParents.
  absl::Status MakeWithParents() const;
  absl::Status SyncParents() const;

 private:
  std::shared_ptr<DescriptorCache> descriptors_;
  std::string path_;
  std::shared_ptr<std::shared_ptr<const File>> pinned_ =
      std::make_shared<std::shared_ptr<const File>>();
};

}  // namespace tidemark::internal

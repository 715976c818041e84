// Keeps every other writer out of a local store, until it is destroyed.
//
// It locks the directory, which is all that a writer of format 1 looks at, and a regular file in
// it: over NFS or FUSE, the lock on a directory may hold on this host alone.
#pragma once

#include <memory>

#include "absl/status/status.h"
#include "storage/local_folder.h"

namespace tidemark::internal {

class FolderLock {
 public:
  explicit FolderLock(LocalFolder folder) : folder_(std::move(folder)) {}

  // Each gives FAILED_PRECONDITION if another writer has the lock.
  // Pins the folder too. NOT_FOUND if there is none.
  absl::Status LockDirectory();
  absl::Status LockFile();
  // Whether LockFile would change nothing in the folder.
  bool HasOwnFile() const;

  // ABORTED if the locked file is no longer in the folder. Thread-safe.
  absl::Status Confirm() const;

 private:
  absl::Status Lock(File& file) const;

  const LocalFolder folder_;
  std::unique_ptr<File> directory_;
  std::unique_ptr<File> file_;
  uint64_t inode_ = 0;
};

// ABORTED unless `name` is still the file with this inode. Gives how many names that has.
absl::StatusOr<uint64_t> LinksOfOwnFile(const LocalFolder& folder, std::string_view name,
                                        uint64_t inode);

}  // namespace tidemark::internal

#include "journal/folder_lock.h"

#include "base/status.h"
#include "journal/local_layout.h"

namespace tidemark::internal {

absl::Status FolderLock::Lock(File& file) const {
  const Errno error = file.TryLock();
  if (error != Errno::operation_would_block) return FileError(error, "lock", folder_.Path());
  return FailedPrecondition(folder_.Describe(), " is locked by another writer; close that one, ",
                            "or open the store read-only");
}

absl::Status FolderLock::LockDirectory() {
  if (directory_ != nullptr) return absl::OkStatus();
  const absl::Status pinned = folder_.Pin();
  if (absl::IsNotFound(pinned)) return NotFound("there is no store at ", folder_.Describe());
  TM_RETURN_IF_ERROR(pinned);
  // Not the pinned descriptor: that lives as long as any handle does.
  TM_ASSIGN_OR_RETURN(auto directory, folder_.Open("", OpenMode::kFolder));
  TM_RETURN_IF_ERROR(Lock(*directory));
  directory_ = std::move(directory);
  return absl::OkStatus();
}

bool FolderLock::HasOwnFile() const {
  return folder_.Stat(kLockFile).value_or(FileStatus()).links == 1;
}

absl::Status FolderLock::LockFile() {
  if (file_ != nullptr) return absl::OkStatus();
  const absl::StatusOr<FileStatus> found = folder_.Stat(kLockFile);
  if (!absl::IsNotFound(found.status())) TM_RETURN_IF_ERROR(found.status());
  // Through a file with another name, a copy of the store would lock this one out.
  const bool is_shared = found.ok() && found->links > 1;
  if (is_shared) TM_RETURN_IF_ERROR(folder_.Remove(kLockFile));
  const OpenMode mode = found.ok() && !is_shared ? OpenMode::kWrite : OpenMode::kCreate;
  TM_ASSIGN_OR_RETURN(auto file, folder_.Open(kLockFile, mode));
  TM_RETURN_IF_ERROR(Lock(*file));
  TM_ASSIGN_OR_RETURN(const FileStatus status, folder_.Stat(kLockFile));
  inode_ = status.inode;
  file_ = std::move(file);
  return absl::OkStatus();
}

absl::Status FolderLock::Confirm() const {
  return LinksOfOwnFile(folder_, kLockFile, inode_).status();
}

absl::StatusOr<uint64_t> LinksOfOwnFile(const LocalFolder& folder, std::string_view name,
                                        uint64_t inode) {
  const absl::StatusOr<FileStatus> found = folder.Stat(name);
  if (found.ok() && found->inode == inode) return found->links;
  if (!found.ok() && !absl::IsNotFound(found.status())) return found.status();
  return Aborted(folder.Describe(name), " has been removed or replaced while the store was open");
}

}  // namespace tidemark::internal

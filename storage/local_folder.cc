#include "storage/local_folder.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {
namespace {

absl::StatusCode CodeOf(Errno error) {
  switch (static_cast<int>(error)) {
    case ENOENT:
      return absl::StatusCode::kNotFound;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case ENOMEM:
      return absl::StatusCode::kResourceExhausted;
    case EACCES:
    case EPERM:
    case EROFS:
      return absl::StatusCode::kPermissionDenied;
    case ENOTDIR:
      return absl::StatusCode::kFailedPrecondition;
    case ENAMETOOLONG:
      return absl::StatusCode::kInvalidArgument;
    case EISDIR:  // Where one of our files should be.
      return absl::StatusCode::kDataLoss;
    default:
      return absl::StatusCode::kUnavailable;
  }
}

// Empty for "/" and ".".
std::string ParentOf(const std::string& path) {
  if (path == "/" || path == ".") return "";
  const size_t slash = path.rfind('/');
  if (slash == std::string::npos) return ".";
  return path.substr(0, std::max<size_t>(slash, 1));
}

}  // namespace

absl::Status FileError(Errno error, std::string_view action, std::string_view path) {
  if (error == kNoError) return absl::OkStatus();
  return {CodeOf(error),
          Cat("cannot ", action, " ", Quote(path), ": ", std::make_error_code(error).message())};
}

SystemResult<size_t> ReadFully(File& file, uint64_t offset, std::span<char> out,
                               Blocking blocking) {
  size_t done = 0;
  while (done < out.size()) {
    const auto [count, error] = file.Read(offset + done, out.subspan(done), blocking);
    if (count == 0) return {done, error};
    done += count;
  }
  return {done};
}

SystemResult<size_t> WriteFully(File& file, uint64_t offset, std::string_view bytes) {
  size_t done = 0;
  while (done < bytes.size()) {
    const auto [count, error] = file.Write(offset + done, bytes.substr(done));
    if (count == 0) return {done, error == kNoError ? Errno::no_space_on_device : error};
    done += count;
  }
  return {done};
}

absl::StatusOr<std::string> ReadWhole(File& file, std::string_view path, uint64_t most) {
  const auto size = file.Size();
  TM_RETURN_IF_ERROR(FileError(size.error, "read", path));
  if (size.value > most) {
    return DataLoss(Quote(path), " is damaged: it has ", size.value, " bytes, and the limit is ",
                    most);
  }
  std::string bytes(size.value, '\0');
  const auto read = ReadFully(file, 0, bytes);
  TM_RETURN_IF_ERROR(FileError(read.error, "read", path));
  bytes.resize(read.value);
  return bytes;
}

absl::StatusOr<LocalFolder> LocalFolder::At(std::string_view location,
                                            std::shared_ptr<DescriptorCache> descriptors) {
  if (location.empty() || location.find('\0') != std::string_view::npos) {
    return InvalidArgument(Quote(location), " is not a path");
  }
  if (location.starts_with('/')) return LocalFolder(std::move(descriptors), location);
  std::error_code error;
  const std::string current = std::filesystem::current_path(error);
  TM_RETURN_IF_ERROR(FileError(static_cast<Errno>(error.value()), "find", location));
  return LocalFolder(std::move(descriptors), Cat(current, current == "/" ? "" : "/", location));
}

LocalFolder::LocalFolder(std::shared_ptr<DescriptorCache> descriptors, std::string_view path)
    : descriptors_(std::move(descriptors)), path_(path) {
  while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
}

absl::Status LocalFolder::Pin() const {
  if (*pinned_ != nullptr) return absl::OkStatus();
  TM_ASSIGN_OR_RETURN(*pinned_, Open("", OpenMode::kFolder));
  return absl::OkStatus();
}

FilePath LocalFolder::Locate(std::string_view name) const {
  if (*pinned_ == nullptr) return {Path(name)};
  return {std::string(name.empty() ? "." : name), *pinned_};
}

std::string LocalFolder::Path(std::string_view name) const {
  return name.empty() ? path_ : Cat(path_, "/", name);
}

std::string LocalFolder::Describe(std::string_view name) const { return Quote(Path(name)); }

absl::StatusOr<std::unique_ptr<File>> LocalFolder::Open(std::string_view name,
                                                        OpenMode mode) const {
  const std::string path = Path(name);
  auto [file, error] = descriptors_->Open(Locate(name), mode);
  TM_RETURN_IF_ERROR(FileError(error, mode == OpenMode::kCreate ? "create" : "open", path));
  return std::move(file);
}

absl::StatusOr<uint32_t> LocalFolder::BootId() const {
  const auto [id, error] = descriptors_->file_system().BootId();
  if (error == kNoError) return id;
  return Unavailable(Describe(), " has no durability, and the machine's boot id cannot be read: ",
                     std::make_error_code(error).message());
}

absl::StatusOr<FileStatus> LocalFolder::Stat(std::string_view name) const {
  const auto [status, error] = descriptors_->file_system().Stat(Locate(name));
  if (error != kNoError) return FileError(error, "find", Path(name));
  return status;
}

absl::StatusOr<std::string> LocalFolder::ReadAll(std::string_view name, uint64_t most) const {
  TM_ASSIGN_OR_RETURN(const auto file, Open(name, OpenMode::kRead));
  return ReadWhole(*file, Path(name), most);
}

absl::Status LocalFolder::WriteAll(std::string_view name, std::string_view bytes) const {
  TM_RETURN_IF_ERROR(Remove(name));
  TM_ASSIGN_OR_RETURN(const auto file, Open(name, OpenMode::kCreate));
  TM_RETURN_IF_ERROR(FileError(WriteFully(*file, 0, bytes).error, "write", Path(name)));
  return FileError(file->Sync(), "sync", Path(name));
}

absl::StatusOr<std::vector<StoredFile>> LocalFolder::List(std::string_view folder) const {
  const std::string path = Path(folder);
  auto [files, error] = descriptors_->List(Locate(folder));
  if (error != Errno::no_such_file_or_directory) TM_RETURN_IF_ERROR(FileError(error, "list", path));
  std::ranges::sort(files, {}, &StoredFile::name);
  return std::move(files);
}

absl::Status LocalFolder::Remove(std::string_view name) const {
  const std::string path = Path(name);
  const Errno error = descriptors_->file_system().Remove(Locate(name));
  return FileError(error == Errno::no_such_file_or_directory ? kNoError : error, "remove", path);
}

absl::Status LocalFolder::Rename(std::string_view from, std::string_view to) const {
  return FileError(descriptors_->file_system().Rename(Locate(from), Locate(to)), "rename",
                   Path(from));
}

absl::Status LocalFolder::MakeFolder(std::string_view folder) const {
  const std::string path = Path(folder);
  const Errno error = descriptors_->file_system().MakeFolder(Locate(folder));
  return FileError(error == Errno::file_exists ? kNoError : error, "create", path);
}

absl::Status LocalFolder::SyncFolder(std::string_view folder) const {
  TM_ASSIGN_OR_RETURN(const auto file, Open(folder, OpenMode::kFolder));
  return FileError(file->Sync(), "sync", Path(folder));
}

absl::Status LocalFolder::MakeWithParents() const {
  absl::Status status = MakeFolder("");
  const std::string parent = ParentOf(path_);
  if (!absl::IsNotFound(status) || parent.empty()) return status;
  TM_RETURN_IF_ERROR(LocalFolder(descriptors_, parent).MakeWithParents());
  return MakeFolder("");
}

// All of them, since a process that was killed may have made some and synced none.
absl::Status LocalFolder::SyncParents() const {
  for (std::string parent = ParentOf(path_); !parent.empty(); parent = ParentOf(parent)) {
    absl::Status status = LocalFolder(descriptors_, parent).SyncFolder("");
    // One that we may not open is not one that we made.
    if (!status.ok() && !absl::IsPermissionDenied(status)) return status;
  }
  return absl::OkStatus();
}

}  // namespace tidemark::internal

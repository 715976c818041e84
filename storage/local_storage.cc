#include "storage/local_storage.h"

#include <utility>

#include "base/shares.h"
#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {
namespace {

class LocalReadableFile final : public ReadableFile {
 public:
  LocalReadableFile(const LocalFolder& folder, std::string_view name)
      : slot_(folder.descriptors(), folder.Locate(name)), path_(folder.Path(name)) {}

  absl::Status Read(uint64_t offset, std::span<char> out, Blocking blocking) override {
    const auto file = slot_.Get();
    if (!file.ok()) return FileError(file.error, "open", path_);
    const auto [count, error] = ReadFully(*file.value, offset, out, blocking);
    if (count == out.size()) return absl::OkStatus();
    if (error == Errno::operation_would_block && blocking != Blocking::kAllowed)
      return WouldBlock();
    if (error != kNoError) return FileError(error, "read", path_);
    return DataLoss(Quote(path_), " is cut short: it ends before byte ", offset + out.size());
  }

 private:
  DescriptorCache::Slot slot_;
  const std::string path_;
};

class LocalWritableFile final : public WritableFile {
 public:
  LocalWritableFile(std::unique_ptr<File> file, std::string path)
      : file_(std::move(file)), path_(std::move(path)) {}

  absl::Status Append(std::string_view bytes) override {
    TM_RETURN_IF_ERROR(status_);
    status_ = FileError(WriteFully(*file_, size_, bytes).error, "write", path_);
    TM_RETURN_IF_ERROR(status_);
    size_ += bytes.size();
    // The disk works while the caller makes the next piece, which leaves little for Finish. The
    // page that the next piece goes on in is held back, so that it is written once.
    if (const uint64_t end = size_ - size_ % kWriteBackBytes; end > written_back_) {
      file_->StartWriteBack(written_back_, end - written_back_);
      written_back_ = end;
    }
    return absl::OkStatus();
  }

  absl::Status SyncSoFar() override { return FileError(file_->Sync(), "sync", path_); }

  absl::Status Finish() override {
    if (status_.ok()) status_ = SyncSoFar();
    return status_;
  }

 private:
  static constexpr uint64_t kWriteBackBytes = 256 * kKiB;

  const std::unique_ptr<File> file_;
  const std::string path_;
  uint64_t size_ = 0;
  uint64_t written_back_ = 0;
  absl::Status status_;  // A failure is final: a second sync could succeed without the bytes.
};

class LocalStorage final : public Storage {
 public:
  explicit LocalStorage(LocalFolder folder) : folder_(std::move(folder)) {}

  std::string Describe(std::string_view name) const override { return folder_.Describe(name); }
  bool is_remote() const override { return false; }

  std::unique_ptr<ReadableFile> NewReader(std::string_view name) override {
    return std::make_unique<LocalReadableFile>(folder_, name);
  }

  absl::StatusOr<std::unique_ptr<WritableFile>> Create(std::string_view name) override {
    auto file = folder_.Open(name, OpenMode::kCreate);
    TM_RETURN_IF_ERROR(InFolder(file.status()));
    return std::make_unique<LocalWritableFile>(*std::move(file), folder_.Path(name));
  }

  absl::Status SyncFolder(std::string_view folder) override {
    return InFolder(folder_.SyncFolder(folder));
  }

  absl::StatusOr<std::vector<StoredFile>> List(std::string_view folder) override {
    return folder_.List(folder);
  }

  absl::Status Remove(std::span<const std::string> names) override {
    absl::Status status;
    for (const std::string& name : names) status.Update(folder_.Remove(name));
    return status;
  }

  absl::StatusOr<bool> Adopt(const Storage& source, const StoredPath& from,
                             std::string_view name) override {
    const auto* other = dynamic_cast<const LocalStorage*>(&source);
    if (other == nullptr) return false;
    FileSystem& file_system = folder_.descriptors()->file_system();
    // Many things rule out a link. If a copy cannot be made either, that gives the error.
    if (&other->folder_.descriptors()->file_system().bare() != &file_system.bare() ||
        file_system.Link(other->folder_.Locate(from.name), folder_.Locate(name)) != kNoError) {
      return false;
    }
    // Whoever wrote the file may not have synced it.
    TM_ASSIGN_OR_RETURN(const auto file, folder_.Open(name, OpenMode::kRead));
    TM_RETURN_IF_ERROR(FileError(file->Sync(), "sync", folder_.Path(name)));
    return true;
  }

 private:
  // Of a step that lacks nothing unless it lacks its folder.
  static absl::Status InFolder(const absl::Status& status) {
    if (!absl::IsNotFound(status)) return status;
    return Aborted(status.message(), "; the store's folder has been removed");
  }

  const LocalFolder folder_;
};

}  // namespace

std::shared_ptr<Storage> NewLocalStorage(LocalFolder folder) {
  return std::make_shared<LocalStorage>(std::move(folder));
}

}  // namespace tidemark::internal

#include "storage/temporary_storage.h"

#include <map>
#include <utility>

#include "base/status.h"

namespace tidemark::internal {
namespace {

class TemporaryStorage final : public Storage,
                               public std::enable_shared_from_this<TemporaryStorage> {
 public:
  TemporaryStorage(std::unique_ptr<File> file, std::string path)
      : file_(std::move(file)), path_(std::move(path)) {}

  std::string Describe(std::string_view /*name*/) const override { return "a temporary file"; }
  bool is_remote() const override { return false; }
  std::unique_ptr<ReadableFile> NewReader(std::string_view name) override {
    return std::make_unique<Part>(shared_from_this(), starts_.at(std::string(name)));
  }
  absl::StatusOr<std::unique_ptr<WritableFile>> Create(std::string_view name) override {
    starts_.emplace(name, size_);
    return std::make_unique<Part>(shared_from_this(), size_);
  }
  absl::Status SyncFolder(std::string_view /*folder*/) override { return absl::OkStatus(); }
  absl::StatusOr<std::vector<StoredFile>> List(std::string_view /*folder*/) override {
    return std::vector<StoredFile>();
  }
  absl::Status Remove(std::span<const std::string> /*names*/) override { return absl::OkStatus(); }

 private:
  class Part final : public ReadableFile, public WritableFile {
   public:
    Part(std::shared_ptr<TemporaryStorage> whole, uint64_t start)
        : whole_(std::move(whole)), start_(start) {}

    absl::Status Read(uint64_t offset, std::span<char> out, Blocking /*blocking*/) override {
      const auto [count, error] = ReadFully(*whole_->file_, start_ + offset, out);
      TM_RETURN_IF_ERROR(FileError(error, "read", whole_->path_));
      return count == out.size() ? absl::OkStatus() : DataLoss("it is cut short");
    }
    absl::Status Append(std::string_view bytes) override {
      const uint64_t offset = std::exchange(whole_->size_, whole_->size_ + bytes.size());
      return FileError(WriteFully(*whole_->file_, offset, bytes).error, "write", whole_->path_);
    }
    absl::Status Finish() override { return absl::OkStatus(); }

   private:
    const std::shared_ptr<TemporaryStorage> whole_;
    const uint64_t start_;
  };

  const std::unique_ptr<File> file_;
  const std::string path_;
  // These two are for the thread that writes the files, and makes their readers.
  std::map<std::string, uint64_t> starts_;
  uint64_t size_ = 0;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Storage>> NewTemporaryStorage(const LocalFolder& folder,
                                                             std::string_view name) {
  TM_ASSIGN_OR_RETURN(std::unique_ptr<File> file, folder.Open(name, OpenMode::kPrivate));
  TM_RETURN_IF_ERROR(folder.Remove(name));
  return std::make_shared<TemporaryStorage>(std::move(file), folder.Path(name));
}

}  // namespace tidemark::internal

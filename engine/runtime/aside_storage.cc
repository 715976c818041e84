#include "engine/runtime/aside_storage.h"

#include <utility>

#include "base/status.h"
#include "engine/runtime/lanes.h"

namespace tidemark::internal {

namespace {

template <typename Call>
auto Aside(Call call) {
  const Lanes::Aside aside;
  return call();
}

class AsideReader final : public ReadableFile {
 public:
  explicit AsideReader(std::unique_ptr<ReadableFile> file) : file_(std::move(file)) {}
  AsideReader(const AsideReader&) = delete;
  AsideReader& operator=(const AsideReader&) = delete;
  ~AsideReader() override {
    Aside([&] { file_.reset(); });
  }
  // Also a read that is not to wait may have to open the file.
  absl::Status Read(uint64_t offset, std::span<char> out, Blocking blocking) override {
    return Aside([&] { return file_->Read(offset, out, blocking); });
  }

 private:
  std::unique_ptr<ReadableFile> file_;
};

class AsideWriter final : public WritableFile {
 public:
  explicit AsideWriter(std::unique_ptr<WritableFile> file) : file_(std::move(file)) {}
  AsideWriter(const AsideWriter&) = delete;
  AsideWriter& operator=(const AsideWriter&) = delete;
  ~AsideWriter() override {
    Aside([&] { file_.reset(); });  // It may abort an upload.
  }
  absl::Status Append(std::string_view bytes) override {
    return Aside([&] { return file_->Append(bytes); });
  }
  absl::Status SyncSoFar() override {
    return Aside([&] { return file_->SyncSoFar(); });
  }
  absl::Status Finish() override {
    return Aside([&] { return file_->Finish(); });
  }

 private:
  std::unique_ptr<WritableFile> file_;
};

class AsideStorage final : public Storage {
 public:
  explicit AsideStorage(std::shared_ptr<Storage> storage) : storage_(std::move(storage)) {}
  std::string Describe(std::string_view name) const override { return storage_->Describe(name); }
  bool is_remote() const override { return storage_->is_remote(); }
  std::unique_ptr<ReadableFile> NewReader(std::string_view name) override {
    return std::make_unique<AsideReader>(storage_->NewReader(name));
  }
  absl::StatusOr<std::unique_ptr<WritableFile>> Create(std::string_view name) override {
    TM_ASSIGN_OR_RETURN(auto file, Aside([&] { return storage_->Create(name); }));
    return std::make_unique<AsideWriter>(std::move(file));
  }
  absl::Status SyncFolder(std::string_view folder) override {
    return Aside([&] { return storage_->SyncFolder(folder); });
  }
  absl::StatusOr<std::vector<StoredFile>> List(std::string_view folder) override {
    return Aside([&] { return storage_->List(folder); });
  }
  absl::Status Remove(std::span<const std::string> names) override {
    return Aside([&] { return storage_->Remove(names); });
  }

 private:
  const std::shared_ptr<Storage> storage_;
};

}  // namespace

std::shared_ptr<Storage> NewAsideStorage(std::shared_ptr<Storage> storage) {
  return std::make_shared<AsideStorage>(std::move(storage));
}

}  // namespace tidemark::internal

#include "storage/unsynced_file_system.h"

#include <utility>

namespace tidemark::internal {
namespace {

class UnsyncedFile final : public File {
 public:
  explicit UnsyncedFile(std::unique_ptr<File> bare) : bare_(std::move(bare)) {}

  const File& bare() const override { return *bare_; }
  SystemResult<size_t> Read(uint64_t offset, std::span<char> out, Blocking blocking) override {
    return bare_->Read(offset, out, blocking);
  }
  SystemResult<size_t> Write(uint64_t offset, std::string_view bytes) override {
    return bare_->Write(offset, bytes);
  }
  Errno Allocate(uint64_t offset, uint64_t size) override { return bare_->Allocate(offset, size); }
  SystemResult<uint64_t> Size() override { return bare_->Size(); }
  void StartWriteBack(uint64_t /*offset*/, uint64_t /*size*/) override {}
  Errno Sync() override { return kNoError; }
  Errno TryLock() override { return bare_->TryLock(); }

 private:
  const std::unique_ptr<File> bare_;
};

class UnsyncedFileSystem final : public FileSystem {
 public:
  explicit UnsyncedFileSystem(std::shared_ptr<FileSystem> bare) : bare_(std::move(bare)) {}

  const FileSystem& bare() const override { return *bare_; }
  SystemResult<uint32_t> BootId() override { return bare_->BootId(); }
  SystemResult<std::unique_ptr<File>> Open(const FilePath& path, OpenMode mode) override {
    SystemResult<std::unique_ptr<File>> opened = bare_->Open(path, mode);
    if (opened.ok()) opened.value = std::make_unique<UnsyncedFile>(std::move(opened.value));
    return opened;
  }
  SystemResult<FileStatus> Stat(const FilePath& path) override { return bare_->Stat(path); }
  SystemResult<std::vector<StoredFile>> List(const FilePath& folder) override {
    return bare_->List(folder);
  }
  Errno MakeFolder(const FilePath& path) override { return bare_->MakeFolder(path); }
  Errno Remove(const FilePath& path) override { return bare_->Remove(path); }
  Errno Rename(const FilePath& from, const FilePath& to) override {
    return bare_->Rename(from, to);
  }
  Errno Link(const FilePath& from, const FilePath& to) override { return bare_->Link(from, to); }

 private:
  const std::shared_ptr<FileSystem> bare_;
};

}  // namespace

std::shared_ptr<FileSystem> NewUnsyncedFileSystem(std::shared_ptr<FileSystem> bare) {
  return std::make_shared<UnsyncedFileSystem>(std::move(bare));
}

}  // namespace tidemark::internal

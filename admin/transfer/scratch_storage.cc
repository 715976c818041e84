#include "admin/transfer/scratch_storage.h"

#include <map>
#include <utility>

#include "base/mutex.h"
#include "base/status.h"

namespace tidemark::internal {
namespace {

class ScratchStorage final : public Storage, public std::enable_shared_from_this<ScratchStorage> {
 public:
  explicit ScratchStorage(MemoryBudget& budget) : charge_(budget, MemoryUse::kCompaction) {}

  std::string Describe(std::string_view name) const override { return Cat(name, " in memory"); }
  bool is_remote() const override { return false; }

  std::unique_ptr<ReadableFile> NewReader(std::string_view name) override {
    return std::make_unique<Handle>(shared_from_this(), name);
  }
  absl::StatusOr<std::unique_ptr<WritableFile>> Create(std::string_view name) override {
    return std::make_unique<Handle>(shared_from_this(), name);
  }
  absl::Status SyncFolder(std::string_view /*folder*/) override { return absl::OkStatus(); }

  absl::StatusOr<std::vector<StoredFile>> List(std::string_view folder) override {
    const MutexLock lock(mutex_);
    const std::string stem = Cat(folder, "/");
    std::vector<StoredFile> files;
    for (const auto& [name, bytes] : files_) {
      if (name.starts_with(stem)) files.push_back({name.substr(stem.size()), bytes.size()});
    }
    return files;
  }

  absl::Status Remove(std::span<const std::string> names) override {
    const MutexLock lock(mutex_);
    for (const std::string& name : names) {
      if (const auto file = files_.extract(name))
        charge_.Set(charge_.bytes() - file.mapped().size());
    }
    return absl::OkStatus();
  }

 private:
  class Handle final : public ReadableFile, public WritableFile {
   public:
    Handle(std::shared_ptr<ScratchStorage> storage, std::string_view name)
        : storage_(std::move(storage)), name_(name) {}

    absl::Status Read(uint64_t offset, std::span<char> out, Blocking /*blocking*/) override {
      const MutexLock lock(storage_->mutex_);
      const auto file = storage_->files_.find(name_);
      if (file == storage_->files_.end()) return NotFound(storage_->Describe(name_), " is missing");
      if (offset > file->second.size() ||
          file->second.copy(out.data(), out.size(), offset) < out.size()) {
        return DataLoss(storage_->Describe(name_), " is cut short");
      }
      return absl::OkStatus();
    }

    absl::Status Append(std::string_view bytes) override {
      unfinished_ += bytes;
      return absl::OkStatus();
    }

    absl::Status Finish() override {
      const MutexLock lock(storage_->mutex_);
      storage_->charge_.Add(unfinished_.size());
      storage_->files_[name_] = std::move(unfinished_);
      return absl::OkStatus();
    }

   private:
    const std::shared_ptr<ScratchStorage> storage_;
    const std::string name_;
    std::string unfinished_;
  };

  Mutex mutex_;
  std::map<std::string, std::string> files_ TM_GUARDED_BY(mutex_);
  MemoryCharge charge_ TM_GUARDED_BY(mutex_);
};

}  // namespace

std::shared_ptr<Storage> NewScratchStorage(MemoryBudget& budget) {
  return std::make_shared<ScratchStorage>(budget);
}

}  // namespace tidemark::internal

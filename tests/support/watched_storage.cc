#include "tests/support/watched_storage.h"

#include <utility>

#include "base/status.h"

namespace tidemark::test {

class ReadWatch::File final : public internal::ReadableFile {
 public:
  File(std::shared_ptr<ReadWatch> watch, std::string_view name, std::unique_ptr<ReadableFile> file)
      : watch_(std::move(watch)), name_(name), file_(std::move(file)) {}

  absl::Status Read(uint64_t offset, std::span<char> out, internal::Blocking blocking) override {
    if (watch_->is_remote_ && blocking != internal::Blocking::kAllowed)
      return internal::WouldBlock();
    if (watch_->is_cold_ && blocking == internal::Blocking::kNever) return internal::WouldBlock();
    const WatchedRead read{name_, offset, out.size(), std::this_thread::get_id(),
                           watch_->is_cold_ && blocking == internal::Blocking::kLater};
    std::unique_lock lock(watch_->mutex_);
    watch_->reads_.push_back(read);
    const Hook hook = watch_->hook_;
    lock.unlock();
    if (read.is_only_started) return internal::WouldBlock();
    if (hook) TM_RETURN_IF_ERROR(hook(read));
    return file_->Read(offset, out, internal::Blocking::kAllowed);
  }

 private:
  const std::shared_ptr<ReadWatch> watch_;
  const std::string name_;
  const std::unique_ptr<ReadableFile> file_;
};

class ReadWatch::Wrapped final : public internal::Storage {
 public:
  Wrapped(std::shared_ptr<ReadWatch> watch, std::shared_ptr<Storage> inner)
      : watch_(std::move(watch)), inner_(std::move(inner)) {}

  std::string Describe(std::string_view name) const override { return inner_->Describe(name); }
  bool is_remote() const override { return watch_->is_remote_; }
  std::unique_ptr<internal::ReadableFile> NewReader(std::string_view name) override {
    return std::make_unique<File>(watch_, name, inner_->NewReader(name));
  }
  absl::StatusOr<std::unique_ptr<internal::WritableFile>> Create(std::string_view name) override {
    std::unique_lock lock(watch_->mutex_);
    const auto hook = watch_->create_hook_;
    lock.unlock();
    if (hook) TM_RETURN_IF_ERROR(hook());
    return inner_->Create(name);
  }
  absl::Status SyncFolder(std::string_view folder) override { return inner_->SyncFolder(folder); }
  absl::StatusOr<std::vector<internal::StoredFile>> List(std::string_view folder) override {
    return inner_->List(folder);
  }
  absl::Status Remove(std::span<const std::string> names) override { return inner_->Remove(names); }

 private:
  const std::shared_ptr<ReadWatch> watch_;
  const std::shared_ptr<Storage> inner_;
};

std::function<std::shared_ptr<internal::Storage>(std::shared_ptr<internal::Storage>)>
ReadWatch::Wrapper() {
  return [self = shared_from_this()](std::shared_ptr<internal::Storage> inner) {
    return std::make_shared<Wrapped>(self, std::move(inner));
  };
}

void ReadWatch::SetHook(Hook hook) {
  const std::lock_guard lock(mutex_);
  hook_ = std::move(hook);
}

void ReadWatch::SetCreateHook(std::function<absl::Status()> hook) {
  const std::lock_guard lock(mutex_);
  create_hook_ = std::move(hook);
}

std::vector<WatchedRead> ReadWatch::Take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(reads_, {});
}

void Gate::Pass() {
  std::unique_lock lock(mutex_);
  ++arrivals_;
  changed_.notify_all();
  changed_.wait(lock, [&] { return is_open_; });
}

void Gate::Open() {
  const std::lock_guard lock(mutex_);
  is_open_ = true;
  changed_.notify_all();
}

bool Gate::AwaitArrivals(size_t count) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, std::chrono::seconds(30), [&] { return arrivals_ >= count; });
}

}  // namespace tidemark::test

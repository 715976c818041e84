#include "engine/state/lifecycle.h"

namespace tidemark::internal {

absl::Status Lifecycle::CheckWritable() const {
  if (!refuses_writes_) return absl::OkStatus();
  if (is_closing()) return ClosedError();
  return is_read_only_ ? FailedPrecondition("the store was opened read-only") : stopped();
}

absl::Status Lifecycle::CheckRunning() const {
  if (!refuses_writes_) return absl::OkStatus();
  const MutexLock lock(mutex_);
  return stopped_.ok() ? given_up_ : stopped_;
}

absl::Status Lifecycle::stopped() const {
  const MutexLock lock(mutex_);
  return stopped_;
}

bool Lifecycle::is_closing() const {
  const MutexLock lock(mutex_);
  return is_closing_;
}

bool Lifecycle::Stop(const absl::Status& status) {
  TM_CHECK(!status.ok());
  const MutexLock lock(mutex_);
  if (!stopped_.ok()) return false;
  stopped_ = status;
  return refuses_writes_ = true;
}

void Lifecycle::BeginClosing() {
  const MutexLock lock(mutex_);
  is_closing_ = true;
  refuses_writes_ = true;
}

void Lifecycle::Close() {
  const MutexLock lock(mutex_);
  is_closing_ = true;
  closed_ = refuses_writes_ = true;
}

void Lifecycle::NoteOutage(const absl::Status& status) {
  const MutexLock lock(mutex_);
  if (is_closing_) given_up_.Update(status);
}

}  // namespace tidemark::internal

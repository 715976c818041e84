#include "tests/durability/fault_injector.h"

#include <utility>

namespace tidemark::test {

using absl::StatusCode;

void FaultInjector::Arm(const step::Fail& fault) {
  fault_ = fault;
  calls_ = 0;
}

void FaultInjector::NoteFullDisk() {
  full_disk_ = true;
  excused_.insert(StatusCode::kResourceExhausted);
}

void FaultInjector::Heal() {
  fault_.reset();
  // The calls that a full disk has refused are not counted, and some may yet be reported.
  if (std::exchange(full_disk_, false)) unreported_ += 3;
}

void FaultInjector::Forgive() {
  excused_.clear();
  unreported_ = 0;
  if (full_disk_) NoteFullDisk();
}

Outcome FaultInjector::OnCall(const SystemCall& call) {
  if (!fault_ || !CanStrike(fault_->kind, call.call) || ++calls_ < fault_->nth) return {};
  ++strikes_;
  const bool in_journal = call.path.ends_with(".journal");
  if (fault_->kind == FaultKind::kShortWrite && calls_ == fault_->nth && call.bytes > 1) {
    const uint64_t written = 1 + random_.Below(call.bytes - 1);
    // A record that lacks only a few bytes may have got them from what was there before.
    if (in_journal && call.bytes - written < 48) excused_.insert(StatusCode::kUnknown);
    return {.max_bytes = written};
  }
  const internal::Errno error = ErrorOf(fault_->kind);
  const bool for_room =
      error == internal::Errno::no_space_on_device || error == internal::Errno::file_too_large;
  excused_.insert(for_room ? StatusCode::kResourceExhausted : StatusCode::kUnavailable);
  if (in_journal && call.call == Call::kSync) excused_.insert(StatusCode::kUnknown);
  ++unreported_;
  if (!fault_->persistent) fault_.reset();
  return {error};
}

bool FaultInjector::Excuse(const absl::Status& status) {
  if (!excused_.contains(status.code())) return false;
  if (full_disk_ || absl::IsUnknown(status)) return true;
  if (unreported_ == 0) return false;
  --unreported_;
  return true;
}

}  // namespace tidemark::test

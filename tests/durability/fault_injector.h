// Makes the calls of a simulated disk fail, and knows which errors that entitles the store to.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "absl/status/status.h"
#include "tests/durability/script.h"

namespace tidemark::test {

class FaultInjector {
 public:
  explicit FaultInjector(uint64_t seed) : random_(seed) {}

  void Arm(const step::Fail& fault);
  void NoteFullDisk();
  void Heal();
  // From now on, only new faults excuse an error.
  void Forgive();

  Outcome OnCall(const SystemCall& call);
  // Each failed call excuses one error, and UNKNOWN lasts until the store is reopened. So a store
  // that goes on failing after its disk has recovered is found out.
  bool Excuse(const absl::Status& status);
  bool may_be_in_doubt() const { return excused_.contains(absl::StatusCode::kUnknown); }

  uint64_t strikes() const { return strikes_; }
  bool striking() const { return full_disk_ || (fault_ && calls_ >= fault_->nth); }

 private:
  SeededRandom random_;
  std::optional<step::Fail> fault_;
  uint64_t calls_ = 0;
  uint64_t strikes_ = 0;
  uint64_t unreported_ = 0;
  bool full_disk_ = false;
  std::set<absl::StatusCode> excused_;
};

}  // namespace tidemark::test

// What a read-only store has made of the journal so far. For one thread at a time.
//
// Records wait until the end of a catching up, or until they are many, so that rows which were
// flushed meanwhile are seldom decoded. Rows beyond the budget's share go to temporary files.
#pragma once

#include <memory>
#include <vector>

#include "engine/state/recovery.h"
#include "engine/state/store_context.h"

namespace tidemark::internal {

class Follower final : private JournalTail::Listener {
 public:
  // It borrows both.
  Follower(StoreContext& context, Journal& journal) : context_(context), journal_(journal) {}

  absl::Status CatchUp();  // After a failure, the next call begins anew.
  VersionNumber number() const { return versions_.version().number; }
  Recovered state() { return {versions_.version(), rows_->layers()}; }
  uint64_t rollbacks() const { return versions_.rollbacks(); }
  size_t manifest_bytes() const { return manifest_bytes_; }

 private:
  absl::Status Restart(JournalEntry manifest) override;
  absl::Status Add(JournalEntry record) override;
  absl::Status ReadOn();
  absl::Status TakeRows();
  absl::Status Spill(const Version& version);
  bool HasMarkersOfAnotherPrefix();

  StoreContext& context_;
  Journal& journal_;
  std::unique_ptr<JournalTail> tail_;
  VersionReplay versions_;
  std::optional<RowReplay> rows_;
  std::vector<JournalEntry> waiting_;
  MemoryCharge waiting_charge_{context_.resources.budget(), MemoryUse::kPrefetch};
  std::map<TableId, PrefixRule> prefixes_;  // When each table's layers were begun.
  std::optional<Version> known_;  // A later version than the replay's, whose flushes it can trust.
  bool has_news_ = false;
  bool can_spill_ = true;
  size_t manifest_bytes_ = 0;
};

// Whether the store, as it now is, has let go of the file. One that is gone or damaged has not.
absl::StatusOr<bool> IsReleased(Journal& journal, std::string_view path, const Shares& shares);

}  // namespace tidemark::internal

// From what a journal holds to exactly its last commit. Reads no SST.
#pragma once

#include <map>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/state/layer_fuser.h"
#include "engine/state/store_state.h"
#include "journal/journal.h"

namespace tidemark::internal {

struct Recovered {
  Version version;
  JournalLayers layers;  // They are charged to the budget, and must not outlive it.
};

// All of these give DATA_LOSS, naming the file, for contents that do not make a valid version.
absl::StatusOr<Version> RecoverVersion(const JournalContents& contents);
absl::StatusOr<Recovered> Recover(const JournalContents& contents, MemoryBudget& budget);

// The same, for records that come one by one.
class VersionReplay {
 public:
  absl::Status Restart(const JournalEntry& manifest);
  absl::Status Add(const JournalEntry& record);  // One that the manifest covers is passed over.
  absl::Status Check();                          // Of what records have made of it.

  const Version& version() const { return version_; }
  uint64_t rollbacks() const { return rollbacks_; }  // Restarts count too.

 private:
  Version version_;
  RecordNumber manifest_number_ = 0;
  uint64_t rollbacks_ = 0;
  std::optional<JournalEntry> unchecked_;  // The last record, without its payload.
};

// The rows of records, as layers. Where a flush is learnt of late, a layer may hold some that are
// in files too, which changes no answer while the table keeps its prefix.
class RowReplay {
 public:
  explicit RowReplay(MemoryBudget& budget) : budget_(budget) {}

  // Those that `version` has flushed are not decoded, and the layers that hold no others go.
  absl::Status Add(std::span<const JournalEntry> records, const Version& version);
  // In place of a table's layers in memory.
  void Spill(TableId table, std::shared_ptr<const FileSet> files);
  JournalLayers& layers() { return layers_; }  // A table stays in it, also with none.

 private:
  absl::Status TakeRows(const JournalEntry& record, const Version& version);
  void RollBack(Epoch epoch);

  MemoryBudget& budget_;
  JournalLayers layers_;
  std::map<TableId, LayerFuser> fusers_;
};

}  // namespace tidemark::internal

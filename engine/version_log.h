// The one place where a store's state changes: a delta is written to the journal, and then the
// state that it makes is published. Thread-safe.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "engine/core.h"
#include "engine/file_registry.h"
#include "engine/layer_merger.h"
#include "journal/journal.h"

namespace tidemark::internal {

struct Change {
  Delta delta;
  bool sync = true;
  JournalLayers rows = {};  // What the delta's rows decode to.
  // Called with the core's mutex held, in the same moment as the new state appears.
  std::function<void()> on_publish = {};
};

class VersionLog {
 public:
  // The right to write the next record. While it is held the state does not change. Only those who
  // want it wait for it, so it may be held during I/O.
  class Turn {
   public:
    explicit Turn(VersionLog& log);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    const StoreState& state() const { return *state_; }
    // At most once.
    absl::Status Write(Change change) const { return log_.Write(*state_, std::move(change)); }

   private:
    VersionLog& log_;
    std::shared_ptr<const StoreState> state_;
  };

  // `wake` is called when a change has made background work due.
  VersionLog(Core& core, FileRegistry& files, std::shared_ptr<Journal> journal,
             VersionNumber manifest_number, std::function<void()> wake)
      : core_(core),
        files_(files),
        journal_(std::move(journal)),
        wake_(std::move(wake)),
        manifest_number_(manifest_number) {}

  // Whether files that the state has let go of by now may be deleted: the records that release them
  // are made durable, and the store is still ours.
  absl::Status PrepareToDelete();
  // Before an SST is made: the journal must durably account for this opening's files.
  absl::Status PrepareToCreate();
  // They have no file any more, so manifests leave them out.
  void ForgetSessions(std::set<uint64_t> sessions);
  // The record below which the journal wants no rows to remain.
  std::optional<RecordNumber> WantedCut() const { return journal_->WantedCut(); }
  // Whether the records since the manifest have added twice the files that a new one would hold, so
  // that opening would spend longer on the store's past than on its present.
  bool WantsManifest() const { return files_since_manifest_ >= files_for_manifest_; }
  // Writes a manifest, unless the last one is of the current version. One call at a time.
  absl::Status Checkpoint();
  absl::Status Sync();
  void Wake() const { wake_(); }
  void Close();  // Gives up the store. Later writes fail.
  std::weak_ptr<Journal> journal() const { return journal_; }  // Before any other call.

 private:
  absl::Status Write(const StoreState& state, Change change);
  void CountAddedFiles(const Delta& delta, const Version& next);
  JournalLayers LayersAfter(const StoreState& state, const Version& next, Change& change);
  bool Publish(std::shared_ptr<const StoreState> next, const Change& change);
  // For calls that write to the journal. None is made once the store has stopped, and the store
  // stops if one throws, or gives UNKNOWN or ABORTED.
  absl::Status Writing(absl::FunctionRef<absl::Status()> call);

  Core& core_;
  FileRegistry& files_;
  std::shared_ptr<Journal> journal_;
  const std::function<void()> wake_;
  // Turns go in order, or a stream of commits would starve the flushes. Guarded by the core's
  // mutex.
  uint64_t turns_asked_ = 0;
  uint64_t turns_ended_ = 0;
  std::set<uint64_t> spent_sessions_;
  std::atomic<bool> may_create_ = false;
  std::map<TableId, LayerMerger> mergers_;  // Guarded by the turn.
  VersionNumber manifest_number_;
  std::atomic<size_t> files_since_manifest_ = 0;
  std::atomic<size_t> files_for_manifest_ = SIZE_MAX;
};

}  // namespace tidemark::internal

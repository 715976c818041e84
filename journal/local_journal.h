// The journal of a local store. A lock keeps out a second writer.
//
// Invariants:
// - All volumes but the last are synced and end with a link, which was written after the next
//   volume was durable.
// - A record that is not allowed the reserve leaves all of it behind itself.
// - A volume is used again or removed only when a durable manifest begins after it.
// - No file is written that has another hard link, or that the folder has lost.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/tuning.h"
#include "journal/folder_lock.h"
#include "journal/journal.h"
#include "journal/local_reader.h"
#include "journal/local_tail.h"
#include "journal/sync_mark.h"
#include "journal/volume_writer.h"
#include "storage/local_folder.h"

namespace tidemark::internal {

class LocalJournal final : public Journal {
 public:
  LocalJournal(LocalFolder folder, std::shared_ptr<Random> random, const Tuning& tuning);
  LocalJournal(const LocalJournal&) = delete;
  LocalJournal& operator=(const LocalJournal&) = delete;
  ~LocalJournal() override;

  absl::StatusOr<JournalContents> Read() override;
  std::unique_ptr<JournalTail> NewTail(uint64_t /*bytes*/) override {
    return NewLocalTail(folder_);
  }
  absl::StatusOr<JournalRemains> ReadRemains() override { return ReadLocalRemains(folder_); }
  absl::StatusOr<JournalContents> OpenForWriting(
      std::optional<std::string_view> first_manifest) override;
  absl::Status Append(std::string_view payload, const AppendOptions& options) override;
  absl::Status Sync() override;
  absl::Status Checkpoint(std::string_view payload, RecordNumber number,
                          RecordNumber keep_from) override;
  void SetLimits(uint64_t bytes, size_t /*objects*/) override { max_bytes_ = bytes; }
  std::optional<RecordNumber> WantedCut() const override;
  absl::Status ConfirmOwner() override;
  absl::StatusOr<std::optional<JournalContents>> Reserve() override;
  absl::Status Install(std::string_view first_manifest) override;

 private:
  // Nothing if a store can be made here, which with `may_create` is no error.
  absl::StatusOr<std::optional<JournalContents>> LockAndRecover(bool may_create);
  absl::StatusOr<JournalContents> Recover(LocalJournalState state);
  // What has to precede any write to the last volume.
  absl::Status PrepareToWrite();
  absl::Status Unshare();
  absl::Status Repair();
  absl::Status RaiseFormat();
  void RemoveLeftovers(uint64_t first_volume, uint64_t last_volume);

  absl::Status MakeRoom(uint64_t record_bytes, uint64_t reserve);
  absl::Status Grow(uint64_t size, VolumeWriter::Fill fill);
  absl::Status MoveToNextVolume();
  absl::StatusOr<VolumeWriter> PrepareVolume(VolumeId id);
  absl::Status Write(RecordKind kind, std::string_view payload);
  absl::Status SyncVolume();

  void NoteSynced();
  absl::Status Failure() const;
  absl::Status Stop(const absl::Status& status);
  absl::Status FailForGood(const absl::Status& cause);
  std::vector<VolumeInfo> Cut(uint64_t first_volume);

  const LocalFolder folder_;
  const std::shared_ptr<Random> random_;
  const Tuning tuning_;
  std::atomic<uint64_t> max_bytes_ = tuning_.journal_bytes;
  FolderLock lock_{folder_};
  std::string_view creation_mark_;  // While there is no store yet.
  uint64_t store_id_ = 0;
  uint32_t boot_id_ = 0;  // Unless the folder syncs.

  // Used by Append and Sync alone.
  std::optional<VolumeWriter> writer_;
  bool is_unsharing_ = false;  // `writer_` may have a file that was replaced.
  std::vector<VolumeWrite> repairs_;

  SyncMarkWriter mark_{folder_};
  RecordNumber next_number_ = 1;
  RecordNumber synced_ = 0;
  uint64_t appended_bytes_ = 0;

  std::atomic<bool> has_older_format_ = false;
  Mutex manifest_mutex_;  // Held while the manifest is written.
  ManifestFile older_manifest_ TM_GUARDED_BY(manifest_mutex_);

  mutable Mutex mutex_;
  std::deque<VolumeInfo> volumes_ TM_GUARDED_BY(mutex_);
  // Cut, and waiting under their old names to be used again.
  std::vector<VolumeInfo> spares_ TM_GUARDED_BY(mutex_);
  absl::Status failure_ TM_GUARDED_BY(mutex_);
};

}  // namespace tidemark::internal

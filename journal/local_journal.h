// The journal of a local store. A lock on the directory keeps out a second writer.
//
// Invariants:
// - All segments but the last are synced and end with a link, which was written after the next
//   segment was durable.
// - A record that is not allowed the reserve leaves all of it behind itself.
// - A segment is used again or removed only when a durable manifest begins after it.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/tuning.h"
#include "journal/journal.h"
#include "journal/local_reader.h"
#include "journal/segment_writer.h"
#include "storage/local_folder.h"

namespace tidemark::internal {

class LocalJournal final : public Journal {
 public:
  LocalJournal(LocalFolder folder, std::shared_ptr<Random> random, const Tuning& tuning);
  LocalJournal(const LocalJournal&) = delete;
  LocalJournal& operator=(const LocalJournal&) = delete;
  ~LocalJournal() override;

  absl::StatusOr<JournalContents> Read() override;
  absl::StatusOr<JournalContents> OpenForWriting(
      std::optional<std::string_view> first_manifest) override;
  absl::Status Append(std::string_view payload, const AppendOptions& options) override;
  absl::Status Sync() override;
  absl::Status Checkpoint(std::string_view payload, RecordNumber number,
                          RecordNumber keep_from) override;
  void SetMaxBytes(uint64_t bytes) override { max_bytes_ = bytes; }
  std::optional<RecordNumber> WantedCut() const override;
  absl::Status ConfirmOwner() override;
  absl::StatusOr<std::optional<JournalContents>> Claim() override;
  absl::Status Install(std::string_view first_manifest) override;

 private:
  absl::Status Lock();
  absl::StatusOr<JournalContents> Recover(LocalJournalState state);
  absl::Status Repair();
  void RemoveLeftovers();

  absl::Status MakeRoom(uint64_t record_bytes, uint64_t reserve);
  absl::Status Grow(uint64_t size, SegmentWriter::Fill fill);
  absl::Status MoveToNextSegment();
  absl::StatusOr<SegmentWriter> PrepareSegment(SegmentId id);
  absl::Status Write(RecordKind kind, std::string_view payload);
  absl::Status SyncSegment();

  absl::Status Failure() const;
  absl::Status FailForGood(const absl::Status& cause);
  std::vector<SegmentInfo> Cut(uint64_t first_segment);

  const LocalFolder folder_;
  const std::shared_ptr<Random> random_;
  const Tuning tuning_;
  std::atomic<uint64_t> max_bytes_ = tuning_.journal_bytes;
  std::unique_ptr<File> lock_;
  bool creating_ = false;
  uint64_t store_id_ = 0;

  // Used by Append and Sync alone.
  std::optional<SegmentWriter> writer_;
  std::vector<SegmentWrite> repairs_;
  RecordNumber next_number_ = 1;
  RecordNumber synced_ = 0;
  uint64_t appended_bytes_ = 0;

  mutable std::mutex mutex_;
  std::deque<SegmentInfo> segments_;
  std::vector<SegmentInfo> spares_;  // Cut, and waiting under their old names to be used again.
  absl::Status failure_;
};

}  // namespace tidemark::internal

#include "journal/local_reader.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/status.h"
#include "journal/local_layout.h"
#include "journal/segment_format.h"

namespace tidemark::internal {
namespace {

// The largest payload, and ample room around it.
constexpr uint64_t kMaxJournalFileBytes = 2 * kMaxPayloadBytes;

class LocalJournalReader {
 public:
  explicit LocalJournalReader(const LocalFolder& folder) : folder_(folder) {}

  absl::StatusOr<LocalJournalState> Read() && {
    TM_RETURN_IF_ERROR(ReadManifest());
    SegmentId id{state_.manifest.store_id, state_.manifest.first_segment};
    for (;; ++id.sequence) {
      TM_ASSIGN_OR_RETURN(const SegmentScan scan, ReadSegment(id));
      Take(id, scan);
      if (!scan.link) break;
    }
    TM_RETURN_IF_ERROR(CheckEnd(id));
    return std::move(state_);
  }

 private:
  // Leaves the file open in `file_`, and its contents in `bytes_`.
  absl::Status Load(std::string_view name) {
    file_ = nullptr;
    TM_ASSIGN_OR_RETURN(file_, folder_.Open(name, OpenMode::kRead));
    const auto size = file_->Size();
    TM_RETURN_IF_ERROR(FileError(size.error, "read", folder_.Path(name)));
    if (size.value > kMaxJournalFileBytes) {
      return DataLoss(folder_.Describe(name), " is damaged: it has ", size.value,
                      " bytes, and the limit is ", kMaxJournalFileBytes);
    }
    bytes_.resize(size.value);
    const auto read = ReadFully(*file_, 0, bytes_);
    bytes_.resize(read.value);
    return FileError(read.error, "read", folder_.Path(name));
  }

  absl::Status ReadManifest() {
    absl::Status status = Load(kCurrentManifest);
    if (absl::IsNotFound(status)) return ExplainMissingManifest(folder_);
    TM_RETURN_IF_ERROR(status);
    const std::string file = folder_.Describe(kCurrentManifest);
    TM_ASSIGN_OR_RETURN(ManifestFile manifest, DecodeManifestFile(bytes_, file));
    state_.manifest = manifest.header;
    state_.contents.manifest = {manifest.header.number, std::move(manifest.payload), file};
    return absl::OkStatus();
  }

  absl::StatusOr<SegmentScan> ReadSegment(SegmentId id) {
    const std::string name = SegmentName(id.sequence);
    const std::string file = folder_.Describe(name);
    absl::Status status = Load(name);
    if (absl::IsNotFound(status)) return DataLoss(file, " is missing");
    TM_RETURN_IF_ERROR(status);
    TM_ASSIGN_OR_RETURN(SegmentScan scan, ScanSegment(bytes_, id, file));
    const bool first = state_.segments.empty();
    const RecordNumber wanted = first ? state_.manifest.keep_from : state_.next_number;
    if (first ? scan.first_number > wanted : scan.first_number != wanted) {
      return DataLoss(file, " begins at record ", scan.first_number, " in place of ", wanted);
    }
    return scan;
  }

  void Take(SegmentId id, const SegmentScan& scan) {
    const std::string file = folder_.Describe(SegmentName(id.sequence));
    state_.segments.push_back({id.sequence, scan.first_number, bytes_.size()});
    state_.next_number = scan.first_number + scan.records.size();
    state_.end = scan.end;
    for (const SegmentRecord& record : scan.records) {
      state_.contents.records.push_back({record.number, std::string(record.payload), file});
    }

    // A segment gets its first record only when the one before it is synced to its end.
    RecordNumber synced = state_.manifest.number;
    if (!scan.records.empty()) {
      state_.repairs.clear();
      synced = std::max(synced, scan.records.back().synced);
    }
    const auto unsynced =
        std::ranges::upper_bound(scan.records, synced, {}, &SegmentRecord::number);
    const uint64_t from = unsynced == scan.records.end() ? scan.end : unsynced->offset;
    const uint64_t to = scan.link ? scan.end + RecordBytes(0) : scan.end;
    if (from < to) state_.repairs.push_back({id.sequence, from, bytes_.substr(from, to - from)});

    for (const uint64_t offset : scan.torn) {
      state_.repairs.push_back({id.sequence, offset, std::string(kRecordHeadBytes, '\0')});
    }
    if (!scan.torn.empty()) {
      state_.contents.torn_tail = Cat(file, " has a torn tail: passed over an incomplete write of ",
                                      "record ", state_.next_number, " at byte ", scan.end);
    }
  }

  // Whether the journal may end where it seems to, in the segment that was loaded last.
  absl::Status CheckEnd(SegmentId id) {
    const std::string name = SegmentName(id.sequence);
    const auto damaged = [&](std::string_view evidence) {
      return DataLoss(folder_.Describe(name), " is damaged: it has no valid record ",
                      state_.next_number, " at byte ", state_.end, ", but ", evidence);
    };
    if (state_.next_number <= state_.manifest.number) {
      return damaged(Cat("the manifest reaches record ", state_.manifest.number));
    }

    // A writer that uses a segment again begins with the header. If that still stands, no record
    // was overwritten while we read.
    std::string header(kSegmentHeaderBytes, '\0');
    TM_RETURN_IF_ERROR(FileError(ReadFully(*file_, 0, header).error, "read", folder_.Path(name)));
    if (!bytes_.starts_with(header)) {
      return DataLoss(folder_.Describe(name), " changed while it was read");
    }

    ++id.sequence;
    absl::Status status = Load(SegmentName(id.sequence));
    if (absl::IsNotFound(status)) return absl::OkStatus();
    TM_RETURN_IF_ERROR(status);
    return HoldsAnyRecord(bytes_, id) ? damaged("the next segment is in use") : absl::OkStatus();
  }

  const LocalFolder& folder_;
  LocalJournalState state_;
  std::unique_ptr<File> file_;
  std::string bytes_;
};

}  // namespace

absl::StatusOr<LocalJournalState> ReadLocalJournal(const LocalFolder& folder) {
  return LocalJournalReader(folder).Read();
}

}  // namespace tidemark::internal

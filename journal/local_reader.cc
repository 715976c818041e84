#include "journal/local_reader.h"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "base/coding.h"
#include "base/status.h"
#include "journal/local_layout.h"
#include "journal/sync_mark.h"
#include "journal/volume_format.h"

namespace tidemark::internal {
namespace {

class LocalJournalReader {
 public:
  LocalJournalReader(const LocalFolder& folder, JournalTail::Listener* listener)
      : folder_(folder), listener_(listener) {}

  absl::StatusOr<LocalJournalState> Read() && {
    // First, or a live writer's mark could be ahead of what is read.
    TM_ASSIGN_OR_RETURN(mark_, ReadSyncMark(folder_));
    TM_RETURN_IF_ERROR(ReadManifest());
    if (listener_ != nullptr)
      TM_RETURN_IF_ERROR(listener_->Restart(std::move(state_.contents.manifest)));
    VolumeId id{state_.manifest.store_id, state_.manifest.first_volume};
    for (;; ++id.sequence) {
      TM_ASSIGN_OR_RETURN(const VolumeScan scan, ReadVolume(id));
      Take(id, scan);
      TM_RETURN_IF_ERROR(Tell(id, scan));
      if (!scan.link) break;
    }
    TM_RETURN_IF_ERROR(CheckEnd(id));
    state_.contents.may_be_cut_short =
        !state_.contents.torn_tail.empty() && !(mark_ && mark_->store_id == id.store_id);
    return std::move(state_);
  }

 private:
  // Leaves the file open in `file_`, and its contents in `bytes_`.
  absl::Status Load(std::string_view name) {
    file_ = nullptr;
    std::string().swap(bytes_);
    TM_ASSIGN_OR_RETURN(file_, folder_.Open(name, OpenMode::kRead));
    TM_ASSIGN_OR_RETURN(bytes_, ReadWhole(*file_, folder_.Path(name), kMaxJournalFileBytes));
    return absl::OkStatus();
  }

  absl::Status ReadManifest() {
    absl::Status status = Load(kCurrentManifest);
    if (absl::IsNotFound(status)) return ExplainMissingManifest(folder_);
    TM_RETURN_IF_ERROR(status);
    const std::string file = folder_.Describe(kCurrentManifest);
    TM_ASSIGN_OR_RETURN(ManifestFile manifest, DecodeManifestFile(bytes_, file));
    if (manifest.header.boot_id != 0) {
      TM_ASSIGN_OR_RETURN(const uint32_t boot_id, folder_.BootId());
      if (boot_id != manifest.header.boot_id) {
        return FailedPrecondition(folder_.Describe(), " was written without durability, before ",
                                  "this machine last started; delete it, and restore a checkpoint");
      }
    }
    state_.manifest = manifest.header;
    state_.contents.format = manifest.format;
    state_.contents.manifest = {manifest.header.number, std::move(manifest.payload), file};
    return absl::OkStatus();
  }

  absl::StatusOr<VolumeScan> ReadVolume(VolumeId id) {
    const std::string name = VolumeName(id.sequence);
    const std::string file = folder_.Describe(name);
    absl::Status status = Load(name);
    if (absl::IsNotFound(status)) return DataLoss(file, " is missing");
    TM_RETURN_IF_ERROR(status);
    TM_ASSIGN_OR_RETURN(VolumeScan scan, ScanVolume(bytes_, id, file));
    const bool first = state_.volumes.empty();
    const RecordNumber wanted = first ? state_.manifest.keep_from : state_.next_number;
    if (first ? scan.first_number > wanted : scan.first_number != wanted) {
      return DataLoss(file, " begins at record ", scan.first_number, " in place of ", wanted);
    }
    return scan;
  }

  absl::Status Tell(VolumeId id, const VolumeScan& scan) {
    const std::string file = folder_.Describe(VolumeName(id.sequence));
    for (const VolumeRecord& record : scan.records) {
      JournalEntry entry{record.number, std::string(record.payload), file};
      if (listener_ != nullptr) {
        TM_RETURN_IF_ERROR(listener_->Add(std::move(entry)));
      } else {
        state_.contents.records.push_back(std::move(entry));
      }
    }
    return absl::OkStatus();
  }

  void Take(VolumeId id, const VolumeScan& scan) {
    const std::string file = folder_.Describe(VolumeName(id.sequence));
    state_.volumes.push_back({id.sequence, scan.first_number, bytes_.size()});
    state_.next_number = scan.first_number + scan.records.size();
    state_.end = scan.end;
    state_.last_word = LoadFixed<uint64_t>(&bytes_[scan.end - sizeof(uint64_t)]);

    // A volume gets its first record only when the one before it is synced to its end.
    RecordNumber synced = state_.manifest.number;
    if (!scan.records.empty()) {
      state_.repairs.clear();
      synced = std::max(synced, scan.records.back().synced);
    }
    const auto unsynced = std::ranges::upper_bound(scan.records, synced, {}, &VolumeRecord::number);
    const uint64_t from = unsynced == scan.records.end() ? scan.end : unsynced->offset;
    const uint64_t to = scan.link ? scan.end + RecordBytes(0) : scan.end;
    if (from < to && listener_ == nullptr)
      state_.repairs.push_back({id.sequence, from, bytes_.substr(from, to - from)});

    for (const uint64_t offset : scan.torn) {
      state_.repairs.push_back({id.sequence, offset, std::string(kRecordHeadBytes, '\0')});
    }
    if (!scan.torn.empty()) {
      state_.contents.torn_tail = Cat(file, " has a torn tail: passed over an incomplete write of ",
                                      "record ", state_.next_number, " at byte ", scan.end);
    }
  }

  // Whether the journal may end where it seems to, in the volume that was loaded last.
  absl::Status CheckEnd(VolumeId id) {
    const std::string name = VolumeName(id.sequence);
    const auto damaged = [&](std::string_view evidence) {
      return DataLoss(folder_.Describe(name), " is damaged: it has no valid record ",
                      state_.next_number, " at byte ", state_.end, ", but ", evidence);
    };
    if (state_.next_number <= state_.manifest.number) {
      return damaged(Cat("the manifest reaches record ", state_.manifest.number));
    }

    if (mark_ && mark_->store_id == id.store_id && state_.next_number <= mark_->number) {
      return damaged(Cat(folder_.Describe(kSyncMarkFile), " says that record ", mark_->number,
                         " was synced; `tidemark salvage` saves what is left"));
    }
    // A writer that uses a volume again begins with the header. If that still stands, no record
    // was overwritten while we read.
    std::string header(kVolumeHeaderBytes, '\0');
    TM_RETURN_IF_ERROR(FileError(ReadFully(*file_, 0, header).error, "read", folder_.Path(name)));
    if (!bytes_.starts_with(header)) {
      return DataLoss(folder_.Describe(name), " changed while it was read");
    }

    ++id.sequence;
    absl::Status status = Load(VolumeName(id.sequence));
    if (absl::IsNotFound(status)) return absl::OkStatus();
    TM_RETURN_IF_ERROR(status);
    return HoldsAnyRecord(bytes_, id) ? damaged("the next volume is in use") : absl::OkStatus();
  }

  const LocalFolder& folder_;
  JournalTail::Listener* const listener_;
  std::optional<SyncMark> mark_;
  LocalJournalState state_;
  std::unique_ptr<File> file_;
  std::string bytes_;
};

}  // namespace

absl::StatusOr<LocalJournalState> ReadLocalJournal(const LocalFolder& folder,
                                                   JournalTail::Listener* listener) {
  return LocalJournalReader(folder, listener).Read();
}

absl::StatusOr<LocalJournalState> ReadBesideWriter(const LocalFolder& folder,
                                                   JournalTail::Listener* listener) {
  constexpr int kAttempts = 100;
  absl::Status last;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    absl::StatusOr<LocalJournalState> state = ReadLocalJournal(folder, listener);
    if (!absl::IsDataLoss(state.status()) || state.status() == last) return state;
    last = state.status();
  }
  return Unavailable("the journal of ", folder.Describe(), " changes faster than it can be read");
}

absl::StatusOr<JournalRemains> ReadLocalRemains(const LocalFolder& folder) {
  const auto load = [&](std::string_view name) -> absl::StatusOr<std::string> {
    absl::StatusOr<std::string> bytes = folder.ReadAll(name, kMaxJournalFileBytes);
    return absl::IsNotFound(bytes.status()) || absl::IsDataLoss(bytes.status()) ? "" : bytes;
  };
  JournalRemains remains;
  const std::optional<SyncMark> mark = ReadSyncMark(folder).value_or(std::nullopt);
  uint64_t store_id = mark.value_or(SyncMark()).store_id;  // 0 while it is not known.
  uint64_t first_volume = 0;
  const std::string manifest_file = folder.Describe(kCurrentManifest);
  TM_ASSIGN_OR_RETURN(const std::string manifest_bytes, load(kCurrentManifest));
  if (auto manifest = DecodeManifestFile(manifest_bytes, manifest_file); manifest.ok()) {
    remains.manifest = {manifest->header.number, std::move(manifest->payload), manifest_file};
    remains.keep_from = manifest->header.keep_from;
    store_id = manifest->header.store_id;
    first_volume = manifest->header.first_volume;
  }
  if (mark && mark->store_id == store_id) remains.last = mark->number;

  std::map<RecordNumber, JournalEntry> records;
  TM_ASSIGN_OR_RETURN(const std::vector<uint64_t> sequences, ListVolumes(folder));
  for (const uint64_t sequence : sequences) {
    if (sequence < first_volume) continue;
    TM_ASSIGN_OR_RETURN(const std::string bytes, load(VolumeName(sequence)));
    if (store_id == 0) store_id = StoreOfVolume(bytes).value_or(0);
    for (const VolumeRecord& record : FindRecords(bytes, {store_id, sequence})) {
      records.try_emplace(record.number, record.number, std::string(record.payload),
                          folder.Describe(VolumeName(sequence)));
    }
  }
  for (auto& [number, record] : records) remains.records.push_back(std::move(record));
  return remains;
}

}  // namespace tidemark::internal

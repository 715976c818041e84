#include "journal/local_journal.h"

#include <algorithm>
#include <utility>

#include "base/catching.h"
#include "base/coding.h"
#include "base/status.h"
#include "journal/local_layout.h"
#include "journal/manifest_file.h"

namespace tidemark::internal {
namespace {

using Fill = VolumeWriter::Fill;

constexpr uint64_t kPageBytes = 4 * kKiB;
constexpr uint64_t kMaxGrowthBytes = 1 * kMiB;
// Above this, writing zeros ahead of a record costs more than it saves in the record's sync.
constexpr uint64_t kZeroAheadRecordBytes = 64 * kKiB;

template <typename Volumes>
uint64_t SizeOfVolumes(const Volumes& volumes) {
  uint64_t size = 0;
  for (const VolumeInfo& volume : volumes) size += volume.size;
  return size;
}

}  // namespace

LocalJournal::LocalJournal(LocalFolder folder, std::shared_ptr<Random> random, const Tuning& tuning)
    : folder_(std::move(folder)), random_(std::move(random)), tuning_(tuning) {}

LocalJournal::~LocalJournal() {
  Attempt([this] {
    const MutexLock lock(mutex_);
    if (spares_.empty() || !lock_.Confirm().ok()) return;
    for (const VolumeInfo& spare : spares_)
      folder_.Remove(VolumeName(spare.sequence)).IgnoreError();
  });
}

absl::StatusOr<JournalContents> LocalJournal::Read() {
  TM_ASSIGN_OR_RETURN(LocalJournalState state, ReadBesideWriter(folder_));
  return std::move(state.contents);
}

absl::StatusOr<JournalContents> LocalJournal::OpenForWriting(
    std::optional<std::string_view> first_manifest) {
  TM_ASSIGN_OR_RETURN(std::optional<JournalContents> existing,
                      LockAndRecover(first_manifest.has_value()));
  if (existing) return *std::move(existing);
  TM_ASSIGN_OR_RETURN(const bool is_export, HoldsUnfinishedExport(folder_));
  if (is_export)
    return FailedPrecondition("there is no store at ", folder_.Describe(), kUnfinishedExport);
  creation_mark_ = kFirstManifest;
  TM_RETURN_IF_ERROR(BeginCreation(folder_, creation_mark_));
  TM_RETURN_IF_ERROR(Install(first_manifest.value_or("")));
  JournalContents contents;
  contents.manifest = {0, std::string(first_manifest.value_or("")),
                       folder_.Describe(kCurrentManifest)};
  return contents;
}

absl::StatusOr<std::optional<JournalContents>> LocalJournal::Reserve() {
  TM_ASSIGN_OR_RETURN(std::optional<JournalContents> existing, LockAndRecover(/*may_create=*/true));
  if (existing) return existing;
  creation_mark_ = kExportManifest;
  TM_RETURN_IF_ERROR(BeginCreation(folder_, creation_mark_));
  TM_RETURN_IF_ERROR(folder_.Remove(kFirstManifest));
  return std::nullopt;
}

absl::Status LocalJournal::Install(std::string_view first_manifest) {
  TM_RETURN_IF_ERROR(CheckPayloadSize("a manifest", first_manifest));
  TM_RETURN_IF_ERROR(ConfirmOwner());
  TM_ASSIGN_OR_RETURN(const auto existing, ListVolumes(folder_));
  const VolumeId id{random_->Next(), existing.empty() ? 1 : existing.back() + 1};
  next_number_ = 1;
  synced_ = 0;
  repairs_.clear();
  TM_ASSIGN_OR_RETURN(writer_, PrepareVolume(id));
  const ManifestHeader header{
      .store_id = id.store_id, .first_volume = id.sequence, .boot_id = boot_id_};
  TM_RETURN_IF_ERROR(
      PutManifest(folder_, EncodeManifestFile(header, first_manifest), creation_mark_));
  creation_mark_ = {};
  has_older_format_ = false;
  store_id_ = id.store_id;
  RemoveLeftovers(id.sequence, id.sequence);
  const MutexLock lock(mutex_);
  volumes_ = {{id.sequence, next_number_, writer_->size()}};
  return absl::OkStatus();
}

absl::StatusOr<std::optional<JournalContents>> LocalJournal::LockAndRecover(bool may_create) {
  const auto read = [&]() -> absl::StatusOr<std::optional<LocalJournalState>> {
    absl::StatusOr<LocalJournalState> state = ReadLocalJournal(folder_);
    if (may_create && absl::IsNotFound(state.status())) return std::nullopt;
    if (!state.ok() || state->manifest.boot_id == boot_id_) return state;
    return FailedPrecondition(
        folder_.Describe(),
        boot_id_ != 0 ? " is a durable store, and is written only as one"
                      : " has no durability; open it so, or export it to a durable store");
  };
  if (!folder_.syncs()) {
    TM_ASSIGN_OR_RETURN(boot_id_, folder_.BootId());
  }
  if (may_create) TM_RETURN_IF_ERROR(folder_.MakeWithParents());
  TM_RETURN_IF_ERROR(lock_.LockDirectory());
  // What is going to be refused is refused before it gets a lock file.
  if (!lock_.HasOwnFile()) TM_RETURN_IF_ERROR(read().status());
  TM_RETURN_IF_ERROR(lock_.LockFile());
  TM_ASSIGN_OR_RETURN(std::optional<LocalJournalState> state, read());
  if (!state) return std::nullopt;
  return Recover(*std::move(state));
}

absl::StatusOr<JournalContents> LocalJournal::Recover(LocalJournalState state) {
  store_id_ = state.manifest.store_id;
  {
    const MutexLock lock(mutex_);
    volumes_.assign(state.volumes.begin(), state.volumes.end());
  }
  next_number_ = state.next_number;
  synced_ = next_number_ - 1;
  const VolumeInfo& last = state.volumes.back();
  TM_ASSIGN_OR_RETURN(
      writer_, VolumeWriter::Open(folder_, OpenMode::kWrite, {store_id_, last.sequence}, last.size,
                                  state.end));
  has_older_format_ = state.contents.format < kFormatVersion;
  if (has_older_format_) {
    const MutexLock lock(manifest_mutex_);
    older_manifest_ = {state.manifest, state.contents.manifest.payload};
  }

  // The last writer may have been killed between any step and its sync.
  TM_RETURN_IF_ERROR(folder_.SyncFolder(kManifestFolder));
  TM_RETURN_IF_ERROR(folder_.SyncFolder(kJournalFolder));
  RemoveLeftovers(state.volumes.front().sequence, last.sequence);
  repairs_ = std::move(state.repairs);
  // Where even overwriting takes room, a full disk must not keep the store from opening.
  if (absl::Status status = repairs_.empty() ? absl::OkStatus() : PrepareToWrite();
      !status.ok() && !absl::IsResourceExhausted(status)) {
    return status;
  }
  TM_RETURN_IF_ERROR(writer_->Sync());
  if (repairs_.empty()) NoteSynced();
  // Some ways of copying a store leave out an empty folder.
  if (!folder_.Open(kSstFolder, OpenMode::kFolder).ok()) {
    TM_RETURN_IF_ERROR(folder_.MakeFolder(kSstFolder));
    TM_RETURN_IF_ERROR(folder_.SyncFolder(""));
  }
  return std::move(state.contents);
}

absl::Status LocalJournal::PrepareToWrite() {
  TM_RETURN_IF_ERROR(ConfirmOwner());
  if (!is_unsharing_) {
    const absl::StatusOr<uint64_t> links = writer_->CountLinks(folder_);
    if (absl::IsAborted(links.status())) return Stop(links.status());
    TM_RETURN_IF_ERROR(links.status());
    is_unsharing_ = *links > 1;
  }
  if (is_unsharing_) TM_RETURN_IF_ERROR(Unshare());
  return Repair();
}

absl::Status LocalJournal::Unshare() {
  TM_RETURN_IF_ERROR(UnshareVolume(folder_, writer_->id().sequence));
  TM_RETURN_IF_ERROR(folder_.SyncFolder(kJournalFolder));
  TM_ASSIGN_OR_RETURN(writer_, VolumeWriter::Open(folder_, OpenMode::kWrite, writer_->id(),
                                                  writer_->size(), writer_->end()));
  is_unsharing_ = false;
  return absl::OkStatus();
}

// Not at opening, so that a full disk keeps no store shut.
absl::Status LocalJournal::RaiseFormat() {
  if (!has_older_format_) return absl::OkStatus();
  const MutexLock lock(manifest_mutex_);
  if (!has_older_format_) return absl::OkStatus();
  TM_RETURN_IF_ERROR(
      PutManifest(folder_, EncodeManifestFile(older_manifest_.header, older_manifest_.payload)));
  older_manifest_ = {};
  has_older_format_ = false;
  return absl::OkStatus();
}

absl::Status LocalJournal::Repair() {
  for (auto write = repairs_.begin(); write != repairs_.end();) {
    const uint64_t sequence = write->sequence;
    const std::string name = VolumeName(sequence);
    if (sequence != writer_->id().sequence) {
      TM_RETURN_IF_ERROR(UnshareVolume(folder_, sequence));
      TM_RETURN_IF_ERROR(folder_.SyncFolder(kJournalFolder));
    }
    TM_ASSIGN_OR_RETURN(const auto file, folder_.Open(name, OpenMode::kWrite));
    for (; write != repairs_.end() && write->sequence == sequence; ++write) {
      const Errno error = WriteFully(*file, write->offset, write->bytes).error;
      TM_RETURN_IF_ERROR(FileError(error, "write", folder_.Path(name)));
    }
    TM_RETURN_IF_ERROR(FileError(file->Sync(), "sync", folder_.Path(name)));
  }
  repairs_.clear();
  return absl::OkStatus();
}

// They do no harm, and the next open tries again.
void LocalJournal::RemoveLeftovers(uint64_t first_volume, uint64_t last_volume) {
  for (const std::string_view name : {kNextManifest, kFirstManifest, kVolumeCopy})
    folder_.Remove(name).IgnoreError();
  for (const uint64_t sequence : ListVolumes(folder_).value_or(std::vector<uint64_t>())) {
    if (sequence < first_volume || sequence > last_volume) {
      folder_.Remove(VolumeName(sequence)).IgnoreError();
    }
  }
}

absl::Status LocalJournal::Append(std::string_view payload, const AppendOptions& options) {
  TM_RETURN_IF_ERROR(CheckPayloadSize("a journal record", payload));
  TM_RETURN_IF_ERROR(PrepareToWrite());

  if (absl::Status status = RaiseFormat();
      !status.ok() && !(options.suits_any_format && absl::IsResourceExhausted(status))) {
    return status;
  }
  const uint64_t record_bytes = RecordBytes(payload.size());
  if (absl::Status status = MakeRoom(record_bytes, tuning_.journal_reserve_bytes); !status.ok()) {
    if (!options.use_reserve || !absl::IsResourceExhausted(status)) return status;
    TM_RETURN_IF_ERROR(Grow(writer_->end() + record_bytes + VolumeWriter::kLinkRoom, Fill::kZeros));
  }
  TM_RETURN_IF_ERROR(Write(RecordKind::kPayload, payload));
  ++next_number_;
  appended_bytes_ += record_bytes;
  if (!options.sync) return absl::OkStatus();
  if (options.meanwhile) {
    writer_->StartWriteBack(record_bytes);
    options.meanwhile();
    mark_.Prepare().IgnoreError();
  }
  return SyncVolume();
}

absl::Status LocalJournal::Sync() {
  TM_RETURN_IF_ERROR(Failure());
  if (synced_ + 1 == next_number_ && repairs_.empty()) return absl::OkStatus();
  TM_RETURN_IF_ERROR(PrepareToWrite());
  return SyncVolume();
}

absl::Status LocalJournal::MakeRoom(uint64_t record_bytes, uint64_t reserve) {
  const uint64_t room = record_bytes + VolumeWriter::kLinkRoom + reserve;
  if (writer_->end() + room <= writer_->size()) return absl::OkStatus();
  if (writer_->end() + room > tuning_.journal_volume_bytes && writer_->end() > kVolumeHeaderBytes) {
    TM_RETURN_IF_ERROR(MoveToNextVolume());
  }
  const uint64_t needed = writer_->end() + room;
  if (needed <= writer_->size()) return absl::OkStatus();

  // In step with what has been written, so that a quiet store stays small.
  const uint64_t step = std::min(appended_bytes_, kMaxGrowthBytes);
  const uint64_t ample = std::min<uint64_t>((needed + step + kPageBytes) / kPageBytes * kPageBytes,
                                            tuning_.journal_volume_bytes);
  const Fill fill = record_bytes > kZeroAheadRecordBytes ? Fill::kAllocate : Fill::kZeros;
  if (ample > needed) {
    absl::Status status = Grow(ample, fill);
    if (!absl::IsResourceExhausted(status)) return status;
  }
  return Grow(needed, fill);
}

absl::Status LocalJournal::Grow(uint64_t size, Fill fill) {
  if (size <= writer_->size()) return absl::OkStatus();
  TM_RETURN_IF_ERROR(writer_->Grow(size, fill));
  TM_RETURN_IF_ERROR(SyncVolume());
  const MutexLock lock(mutex_);
  volumes_.back().size = writer_->size();
  return absl::OkStatus();
}

absl::Status LocalJournal::MoveToNextVolume() {
  // The file may have been cut within its spare room.
  TM_RETURN_IF_ERROR(Grow(writer_->end() + VolumeWriter::kLinkRoom, Fill::kZeros));
  const VolumeId id{store_id_, writer_->id().sequence + 1};
  TM_ASSIGN_OR_RETURN(VolumeWriter next, PrepareVolume(id));
  TM_RETURN_IF_ERROR(Write(RecordKind::kLink, {}));
  if (const absl::Status status = writer_->Sync(); !status.ok()) return FailForGood(status);
  NoteSynced();
  writer_ = std::move(next);
  const MutexLock lock(mutex_);
  volumes_.push_back({id.sequence, next_number_, writer_->size()});
  return absl::OkStatus();
}

// Gives a durable volume that holds the reserve, and no record.
absl::StatusOr<VolumeWriter> LocalJournal::PrepareVolume(VolumeId id) {
  std::optional<VolumeInfo> spare;
  if (const MutexLock lock(mutex_); !spares_.empty()) {
    spare = spares_.back();
    spares_.pop_back();
  }
  const std::string name = VolumeName(id.sequence);
  const auto prepare = [&]() -> absl::StatusOr<VolumeWriter> {
    if (spare && (folder_.Stat(VolumeName(spare->sequence)).value_or(FileStatus()).links != 1 ||
                  !folder_.Rename(VolumeName(spare->sequence), name).ok())) {
      folder_.Remove(VolumeName(spare->sequence)).IgnoreError();
      spare.reset();
    }
    if (!spare) TM_RETURN_IF_ERROR(folder_.Remove(name));
    TM_ASSIGN_OR_RETURN(VolumeWriter volume,
                        VolumeWriter::Open(folder_, spare ? OpenMode::kWrite : OpenMode::kCreate,
                                           id, spare ? spare->size : 0, kVolumeHeaderBytes));
    TM_RETURN_IF_ERROR(
        volume.Grow(kVolumeHeaderBytes + VolumeWriter::kLinkRoom + tuning_.journal_reserve_bytes,
                    Fill::kZeros));
    TM_RETURN_IF_ERROR(volume.WriteHeader(next_number_));
    TM_RETURN_IF_ERROR(volume.Sync());
    TM_RETURN_IF_ERROR(folder_.SyncFolder(kJournalFolder));
    return volume;
  };
  auto volume = prepare();
  if (!volume.ok()) folder_.Remove(name).IgnoreError();
  return volume;
}

absl::Status LocalJournal::Write(RecordKind kind, std::string_view payload) {
  absl::Status status =
      writer_->Write({.kind = kind, .number = next_number_, .synced = synced_, .payload = payload});
  return absl::IsUnknown(status) ? FailForGood(status) : status;
}

absl::Status LocalJournal::SyncVolume() {
  absl::Status status = writer_->Sync();
  if (status.ok() && synced_ + 1 < next_number_) NoteSynced();
  // The kernel may have dropped records that were waiting, and will not say so again.
  return synced_ + 1 == next_number_ ? status : FailForGood(status);
}

void LocalJournal::NoteSynced() {
  synced_ = next_number_ - 1;
  mark_.Write({store_id_, synced_}).IgnoreError();
}

absl::Status LocalJournal::Checkpoint(std::string_view payload, RecordNumber number,
                                      RecordNumber keep_from) {
  TM_RETURN_IF_ERROR(ConfirmOwner());
  TM_RETURN_IF_ERROR(CheckPayloadSize("a manifest", payload));
  ManifestHeader header{
      .store_id = store_id_, .number = number, .keep_from = keep_from, .boot_id = boot_id_};
  {
    const MutexLock lock(mutex_);
    const auto after = std::ranges::upper_bound(volumes_, keep_from, {}, &VolumeInfo::first_number);
    TM_CHECK(after != volumes_.begin() && keep_from <= number + 1);
    header.first_volume = std::prev(after)->sequence;
  }
  {
    const MutexLock lock(manifest_mutex_);
    TM_RETURN_IF_ERROR(PutManifest(folder_, EncodeManifestFile(header, payload)));
    has_older_format_ = false;
  }
  for (const VolumeInfo& volume : Cut(header.first_volume)) {
    folder_.Remove(VolumeName(volume.sequence)).IgnoreError();
  }
  return absl::OkStatus();
}

// Makes spares of the volumes before `first_volume`, and gives those that are not worth keeping.
std::vector<VolumeInfo> LocalJournal::Cut(uint64_t first_volume) {
  const MutexLock lock(mutex_);
  std::vector<VolumeInfo> unwanted;
  // A journal that was widened for many tables has larger records, and so keeps larger spares.
  const uint64_t largest =
      tuning_.journal_volume_bytes * std::max<uint64_t>(max_bytes_ / tuning_.journal_bytes, 1);
  for (; volumes_.front().sequence < first_volume; volumes_.pop_front()) {
    const VolumeInfo& volume = volumes_.front();
    (volume.size > largest ? unwanted : spares_).push_back(volume);
  }
  // Leaves room for the last volume to grow.
  const uint64_t live = SizeOfVolumes(volumes_) + tuning_.journal_volume_bytes;
  while (!spares_.empty() && live + SizeOfVolumes(spares_) > max_bytes_) {
    unwanted.push_back(spares_.back());
    spares_.pop_back();
  }
  return unwanted;
}

std::optional<RecordNumber> LocalJournal::WantedCut() const {
  const MutexLock lock(mutex_);
  uint64_t size = SizeOfVolumes(volumes_);
  if (volumes_.size() < 2 || size <= max_bytes_ / 4 * 3) return std::nullopt;
  size_t first = 0;
  while (first + 1 < volumes_.size() && size > max_bytes_ / 2) {
    size -= volumes_[first++].size;
  }
  return volumes_[first].first_number;
}

absl::Status LocalJournal::ConfirmOwner() {
  TM_RETURN_IF_ERROR(Failure());
  absl::Status status = lock_.Confirm();
  return absl::IsAborted(status) ? Stop(status) : status;
}

absl::Status LocalJournal::Failure() const {
  const MutexLock lock(mutex_);
  return failure_;
}

absl::Status LocalJournal::Stop(const absl::Status& status) {
  const MutexLock lock(mutex_);
  failure_.Update(status);
  return failure_;
}

absl::Status LocalJournal::FailForGood(const absl::Status& cause) {
  return Stop(Unknown(cause.message(), "; the last records may or may not be durable: reopen the ",
                      "store and read its last commit"));
}

}  // namespace tidemark::internal

#include "journal/object_journal.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <utility>

#include "base/mutex.h"
#include "base/status.h"
#include "journal/manifest_file.h"
#include "journal/object_layout.h"
#include "journal/object_tail.h"

namespace tidemark::internal {
namespace {

// Each earlier writer can get in the way of the opening record once.
constexpr int kMaxOpeningPuts = 32;

class ObjectJournal final : public Journal {
 public:
  ObjectJournal(std::shared_ptr<ObjectStorage> storage, Executor& executor, Clock& clock,
                Random& random, const Tuning& tuning)
      : storage_(std::move(storage)),
        executor_(executor),
        clock_(clock),
        random_(random),
        manifest_life_(tuning.manifest_life),
        max_records_(tuning.journal_objects),
        max_bytes_(tuning.journal_bytes) {}

  absl::StatusOr<JournalContents> Read() override {
    ObjectReader reader(*storage_, executor_);
    TM_ASSIGN_OR_RETURN(const bool found, reader.CatchUp());
    TM_RETURN_IF_ERROR(CheckHasStore(reader, *storage_, found));
    return reader.TakeContents();
  }

  std::unique_ptr<JournalTail> NewTail(uint64_t bytes) override {
    return NewObjectTail(*storage_, executor_, bytes);
  }

  absl::StatusOr<JournalRemains> ReadRemains() override {
    return ObjectReader(*storage_, executor_).ReadRemains();
  }

  absl::StatusOr<JournalContents> OpenForWriting(
      std::optional<std::string_view> first_manifest) override {
    TM_ASSIGN_OR_RETURN(std::optional<JournalContents> existing,
                        TakeOver(first_manifest ? Purpose::kOpenOrCreate : Purpose::kOpen));
    if (existing) return *std::move(existing);
    if (!first_manifest) return NoStore();
    // It does no harm if it arrives after all.
    const absl::Status installed = Install(*first_manifest);
    TM_RETURN_IF_ERROR(absl::IsUnknown(installed) ? Unavailable(installed.message()) : installed);
    JournalContents contents;
    const MutexLock lock(mutex_);
    contents.manifest = {0, std::string(*first_manifest),
                         storage_->Describe(RecordName{origin_}.Path())};
    return contents;
  }

  absl::StatusOr<std::optional<JournalContents>> Reserve() override {
    return TakeOver(Purpose::kExport);
  }

  // As a record, since a manifest could arrive after a successor has built on the old store.
  absl::Status Install(std::string_view first_manifest) override {
    TM_ASSIGN_OR_RETURN(const RecordNumber number, PutRecord(ObjectKind::kInstall, first_manifest));
    {
      const MutexLock lock(mutex_);
      origin_ = number;
    }
    Checkpoint(first_manifest, 0, 1).IgnoreError();  // It only tidies up.
    return absl::OkStatus();
  }

  absl::Status Append(std::string_view payload, const AppendOptions& /*options*/) override {
    return PutRecord(ObjectKind::kRecord, payload).status();
  }

  absl::Status Sync() override {
    TM_RETURN_IF_ERROR(Failure());
    if (!refused_) return absl::OkStatus();
    const std::string path = refused_->Path();
    absl::Status found = storage_->Get(path).status();
    if (found.ok()) {
      TM_RETURN_IF_ERROR(ConfirmOwner());  // It may be a successor's.
      return Stop(Unknown("the server refused ", storage_->Describe(path), ", and yet has it"));
    }
    if (!absl::IsNotFound(found)) return found;
    refused_.reset();
    return absl::OkStatus();
  }

  absl::Status Checkpoint(std::string_view payload, RecordNumber number,
                          RecordNumber keep_from) override {
    const MutexLock lock(mutex_);
    TM_RETURN_IF_ERROR(failure_);
    // What is below `keep_from_` may be gone.
    const ManifestName name = {origin_ + number, std::max(origin_ + keep_from, keep_from_)};
    TM_CHECK(name.number <= last_ && name.keep_from <= name.number + 1);
    const ManifestHeader header = {store_id_, name.number, name.keep_from, origin_};
    {
      const MutexUnlock unlock(mutex_);
      TM_RETURN_IF_ERROR(
          storage_->PutHarmless(name.Path(), EncodeManifestFile(header, payload)).status());
    }
    for (; keep_from_ < name.keep_from; ++keep_from_) sizes_.pop_front();
    const MutexUnlock unlock(mutex_);
    const std::optional<ManifestName> kept = OldestToKeep(name);
    return kept ? RemoveWhatPrecedes(*kept) : absl::OkStatus();
  }

  void BeginClosing() override { manifest_life_ = Duration(); }

  void SetLimits(uint64_t bytes, size_t objects) override {
    max_bytes_ = bytes;
    max_records_ = objects;
  }

  std::optional<RecordNumber> WantedCut() const override {
    const MutexLock lock(mutex_);
    if (RecordsWithin(max_records_, max_bytes_) == sizes_.size()) return std::nullopt;
    return std::max(last_ - RecordsWithin(max_records_ / 2, max_bytes_ / 2), origin_) + 1 - origin_;
  }

  absl::Status ConfirmOwner() override {
    TM_RETURN_IF_ERROR(Failure());
    return ListDeposedOwners().status();
  }

 private:
  enum class Purpose : uint8_t { kOpen, kOpenOrCreate, kExport };

  absl::Status CheckFinished(const ObjectReader& reader, absl::StatusCode code) const {
    TM_ASSIGN_OR_RETURN(const bool is_unfinished, reader.HasUnfinishedExport());
    return is_unfinished ? absl::Status(code, Cat(NoStore().message(), kUnfinishedExport))
                         : absl::OkStatus();
  }

  absl::Status Failure() const {
    const MutexLock lock(mutex_);
    return failure_;
  }

  RecordNumber Last() const {
    const MutexLock lock(mutex_);
    return last_;
  }

  absl::Status NoStore() const { return NotFound("there is no store at ", storage_->Describe("")); }

  // Makes every later write fail too.
  absl::Status Stop(const absl::Status& status) {
    const MutexLock lock(mutex_);
    failure_.Update(status);
    return failure_;
  }

  absl::StatusOr<std::optional<JournalContents>> TakeOver(Purpose purpose) {
    // What is going to be refused is refused before it can depose anyone.
    ObjectReader reader(*storage_, executor_);
    TM_ASSIGN_OR_RETURN(const bool found, reader.CatchUp());
    const auto check_finished = [&] {
      if (purpose == Purpose::kExport) return absl::OkStatus();
      return CheckFinished(reader, purpose == Purpose::kOpen
                                       ? absl::StatusCode::kNotFound
                                       : absl::StatusCode::kFailedPrecondition);
    };
    if (found) TM_RETURN_IF_ERROR(check_finished());
    if (purpose == Purpose::kOpen && !(found && reader.HasStore())) return NoStore();
    TM_RETURN_IF_ERROR(PutClaim());
    if (!found) {
      const ManifestHeader header = {random_.Next(), kReservation.number, kReservation.keep_from};
      TM_RETURN_IF_ERROR(
          storage_->PutHarmless(kReservation.Path(), EncodeManifestFile(header, "")).status());
    }
    TM_RETURN_IF_ERROR(PutOpeningRecord(reader, purpose));
    if (reader.last() > 1) TM_RETURN_IF_ERROR(check_finished());  // One may have begun meanwhile.

    const MutexLock lock(mutex_);
    origin_ = reader.Origin();
    last_ = reader.last();
    keep_from_ = reader.records().begin()->first;
    for (const auto& [number, record] : reader.records()) sizes_.push_back(record.payload.size());
    if (!reader.HasStore()) return std::nullopt;
    return reader.TakeContents();
  }

  absl::Status PutClaim() {
    TM_ASSIGN_OR_RETURN(const auto owners, ListNames<OwnerName>(*storage_, kOwnerFolder));
    owner_ = {owners.empty() ? 1 : owners.back().generation + 1, random_.Next()};
    const std::string path = owner_.Path();
    const std::string bytes = EncodeObject({.kind = ObjectKind::kClaim, .token = owner_.token}, "");
    TM_ASSIGN_OR_RETURN(const PutOutcome first, storage_->PutHarmless(path, bytes));
    TM_ASSIGN_OR_RETURN(const PutOutcome again, storage_->PutHarmless(path, bytes));
    if (first == PutOutcome::kTaken || again == PutOutcome::kTaken) return absl::OkStatus();
    // A successor may have deleted the claim between the two.
    TM_RETURN_IF_ERROR(ListDeposedOwners().status());
    storage_->Remove({&path, 1}).IgnoreError();
    return FailedPrecondition("the server of ", storage_->Describe(""), " ignores If-None-Match, ",
                              "so two writers could overwrite each other; use one that honours it");
  }

  // The fence: ABORTED unless our claim is the highest.
  absl::StatusOr<std::vector<OwnerName>> ListDeposedOwners() {
    TM_ASSIGN_OR_RETURN(auto owners, ListNames<OwnerName>(*storage_, kOwnerFolder));
    if (owners.empty() || owners.back() != owner_) {
      return Stop(Aborted("another process has taken over ", storage_->Describe(""),
                          owners.empty() ? ", or deleted it" : ""));
    }
    owners.pop_back();
    return owners;
  }

  absl::Status PutOpeningRecord(ObjectReader& reader, Purpose purpose) {
    for (int attempt = 0; attempt < kMaxOpeningPuts; ++attempt) {
      TM_ASSIGN_OR_RETURN(const bool found, reader.CatchUp());
      // Or we might have read a successor's records, and would take its next number.
      TM_RETURN_IF_ERROR(ConfirmOwner());
      if (!found && purpose == Purpose::kOpen) return NoStore();
      if (!found)
        return Unavailable("the server does not list the manifest that it took for ",
                           storage_->Describe(""));
      store_id_ = reader.manifest().store_id;
      const bool begins_export = purpose == Purpose::kExport && !reader.HasStore();
      const ObjectHeader header = {begins_export ? ObjectKind::kExport : ObjectKind::kRecord,
                                   store_id_, reader.last() + 1, owner_.token};
      TM_ASSIGN_OR_RETURN(
          const PutOutcome outcome,
          storage_->PutHarmless(RecordName{header.number}.Path(), EncodeObject(header, "")));
      if (outcome == PutOutcome::kCreated) {
        reader.Add({header, ""});
        return absl::OkStatus();
      }
    }
    return Unavailable("the journal of ", storage_->Describe(""), " has no free number");
  }

  absl::StatusOr<RecordNumber> PutRecord(ObjectKind kind, std::string_view payload) {
    TM_RETURN_IF_ERROR(CheckPayloadSize("a record", payload));
    TM_RETURN_IF_ERROR(Failure());
    const RecordNumber number = Last() + 1;

    const std::string path = RecordName{number}.Path();
    const std::string bytes = EncodeObject({kind, store_id_, number, owner_.token}, payload);
    const absl::StatusOr<PutOutcome> outcome = storage_->PutIfAbsent(path, bytes);
    if (absl::IsUnknown(outcome.status())) return Stop(outcome.status());
    if (absl::IsPermissionDenied(outcome.status())) refused_ = {number};
    TM_RETURN_IF_ERROR(outcome.status());
    refused_.reset();
    const absl::Status held =
        *outcome == PutOutcome::kTaken ? CheckHolds(path, bytes) : absl::OkStatus();
    absl::Status status = ConfirmOwner();
    if (absl::IsAborted(status)) {
      if (*outcome == PutOutcome::kCreated) WithdrawIfForeign(path);
      return status;
    }
    // The fence's failure comes first: another's record may be a successor's, and no fault.
    status.Update(held);
    if (!status.ok()) {
      return Stop(
          Unknown("cannot tell whether ", storage_->Describe(path), " counts: ", status.message()));
    }
    const MutexLock lock(mutex_);
    last_ = number;
    sizes_.push_back(payload.size());
    return number;
  }

  // A successor may have read our record, so it stays. But to another store it would be damage.
  void WithdrawIfForeign(const std::string& path) {
    const auto manifests = ListNames<ManifestName>(*storage_, kManifestFolder);
    if (!manifests.ok()) return;
    if (!manifests->empty()) {
      const auto manifest =
          DecodeManifestFile(storage_->Get(manifests->back().Path()).value_or(""), "");
      if (!manifest.ok() || manifest->header.store_id == store_id_) return;
    }
    storage_->Remove({&path, 1}).IgnoreError();
  }

  // A number that is taken may be our own put, whose reply was lost.
  absl::Status CheckHolds(const std::string& path, std::string_view bytes) {
    TM_ASSIGN_OR_RETURN(const std::string stored, storage_->Get(path));
    return stored == bytes ? absl::OkStatus() : Unknown("it holds another record");
  }

  // Nothing if it is the same as before.
  std::optional<ManifestName> OldestToKeep(const ManifestName& newest) {
    const Duration now = clock_.Steady();
    young_.emplace_back(newest, now);
    const size_t before = young_.size();
    while (young_.size() > 1 && now - young_.front().second >= manifest_life_.load())
      young_.pop_front();
    return before > 1 && young_.size() == before ? std::nullopt
                                                 : std::optional(young_.front().first);
  }

  // Goes by listings, so that it also finds what earlier writers left, or put too late.
  absl::Status RemoveWhatPrecedes(const ManifestName& kept) {
    TM_ASSIGN_OR_RETURN(const auto records, ListNames<RecordName>(*storage_, kJournalFolder));
    TM_ASSIGN_OR_RETURN(const auto manifests, ListNames<ManifestName>(*storage_, kManifestFolder));
    TM_ASSIGN_OR_RETURN(const auto owners, ListDeposedOwners());
    if (!std::ranges::binary_search(manifests, kept)) {
      return Unavailable("the server does not list ", storage_->Describe(kept.Path()),
                         ", which it said it had");
    }
    std::vector<std::string> garbage;
    for (const ManifestName& manifest : manifests) {
      if (manifest < kept) garbage.push_back(manifest.Path());
    }
    // First, since readers take a manifest that is listed to have its records.
    TM_RETURN_IF_ERROR(storage_->Remove(std::exchange(garbage, {})));
    for (const RecordName& record : records) {
      // The last record stays, so that a store that loses its manifest is not taken for none.
      if (record.number < std::min(kept.keep_from, kept.number)) garbage.push_back(record.Path());
    }
    for (const OwnerName& owner : owners) garbage.push_back(owner.Path());
    return storage_->Remove(garbage);
  }

  // How many of the newest records fit both limits.
  size_t RecordsWithin(size_t max_count, uint64_t max_bytes) const TM_REQUIRES(mutex_) {
    size_t count = 0;
    uint64_t bytes = 0;
    for (auto size = sizes_.rbegin(); size != sizes_.rend() && count < max_count; ++size) {
      bytes += *size;
      if (bytes > max_bytes) break;
      ++count;
    }
    return count;
  }

  const std::shared_ptr<ObjectStorage> storage_;
  Executor& executor_;
  Clock& clock_;
  Random& random_;
  std::atomic<Duration> manifest_life_;
  std::deque<std::pair<ManifestName, Duration>> young_;  // With when each was put. For Checkpoint.
  std::atomic<size_t> max_records_;
  std::atomic<uint64_t> max_bytes_;
  OwnerName owner_;  // This and the next are set while opening.
  uint64_t store_id_ = 0;
  std::optional<RecordName> refused_;  // And not yet seen to be absent. For Append and Sync.

  mutable Mutex mutex_;
  absl::Status failure_ TM_GUARDED_BY(mutex_);
  // These three count objects. The first is the one that callers know as number 0.
  RecordNumber origin_ TM_GUARDED_BY(mutex_) = 0;
  RecordNumber last_ TM_GUARDED_BY(mutex_) = 0;
  RecordNumber keep_from_ TM_GUARDED_BY(mutex_) = 1;
  std::deque<uint64_t> sizes_
      TM_GUARDED_BY(mutex_);  // Of the payloads from `keep_from_` to `last_`.
};

}  // namespace

std::unique_ptr<Journal> NewObjectJournal(std::shared_ptr<ObjectStorage> storage,
                                          Executor& executor, Clock& clock, Random& random,
                                          const Tuning& tuning) {
  return std::make_unique<ObjectJournal>(std::move(storage), executor, clock, random, tuning);
}

}  // namespace tidemark::internal

// The one durable order of a store's changes: numbered records, and manifests that sum them up.
// Payloads are opaque here.
//
// Records are numbered without gaps. A manifest with number N stands for all records up to N. It
// also says which is the oldest record that must still be kept, since records carry rows.
// A journal may add records of its own. Their payload is empty, which means that nothing changed.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status.h"

namespace tidemark::internal {

using RecordNumber = uint64_t;

inline constexpr uint64_t kMaxPayloadBytes = uint64_t{1} << 30;

struct JournalEntry {
  RecordNumber number = 0;
  std::string payload;
  std::string file;  // Where it lies, for messages.
};

struct JournalContents {
  JournalEntry manifest;
  // Without gaps, from the manifest's `keep_from` or earlier to the last whole record. Those up to
  // the manifest's number are already part of it.
  std::vector<JournalEntry> records;
  std::string torn_tail;          // If an incomplete write was passed over: a line for the log.
  bool may_be_cut_short = false;  // Nothing tells that torn tail from a synced record's damage.
  uint32_t format = 0;            // The store's: a release of an earlier one refuses it.
};

inline absl::Status CheckPayloadSize(std::string_view what, std::string_view payload) {
  if (payload.size() <= kMaxPayloadBytes) return absl::OkStatus();
  return InvalidArgument(what, " of ", payload.size(), " bytes is over the limit of ",
                         kMaxPayloadBytes);
}

// All that can still be read of a damaged journal.
struct JournalRemains {
  std::optional<JournalEntry> manifest;
  RecordNumber keep_from = 1;         // The manifest's.
  std::vector<JournalEntry> records;  // Rising, perhaps with gaps.
  std::optional<RecordNumber> last;   // The journal's last durable record, if that is known.
};

// Reads a journal bit by bit, beside a live writer. For one thread at a time.
class JournalTail {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // All that came before is void. The records that follow are as in JournalContents.
    virtual absl::Status Restart(JournalEntry manifest) = 0;
    virtual absl::Status Add(JournalEntry record) = 0;
  };

  virtual ~JournalTail() = default;
  // Gives what has come since the last call, or else restarts, perhaps several times. It fails as
  // Journal::Read does, and is then good only for destroying. Returns a `torn_tail`.
  virtual absl::StatusOr<std::string> CatchUp(Listener& listener) = 0;
};

struct AppendOptions {
  bool sync = true;
  // Lets the record use the room that is set aside, so that a full disk can still be emptied.
  bool use_reserve = false;
  // Every release reads the record rightly, so it need not wait for room to raise the format.
  bool suits_any_format = false;
  // Work to do while the record is on its way to the disk. A journal calls it at most once, and the
  // append may still fail afterwards.
  std::function<void()> meanwhile = {};
};

// Completes "there is no store at X", for a place that was claimed and never installed.
inline constexpr std::string_view kUnfinishedExport =
    ": an export, merge, rescale or salvage into it is unfinished; run that again, or delete it";

// After an exception from a call that writes, the journal is good only for destroying.
//
// Append and Sync are called one at a time, and so is Checkpoint, but it runs beside them. The rest
// is thread-safe. Destroying the journal gives up the store.
class Journal {
 public:
  virtual ~Journal() = default;

  // Takes no lock and writes nothing; works beside a live writer, any number of times. NOT_FOUND if
  // there is no store. DATA_LOSS names the damaged file, and never gives way to an older state.
  virtual absl::StatusOr<JournalContents> Read() = 0;

  // The same, with about `bytes` or one volume in memory at a time. It does not outlive the
  // journal.
  virtual std::unique_ptr<JournalTail> NewTail(uint64_t bytes) = 0;

  // As Read, for a journal that gives DATA_LOSS. It fails only if storage does.
  virtual absl::StatusOr<JournalRemains> ReadRemains() = 0;

  // Becomes the only writer, and makes all that it returns durable. Where there is no store, it
  // makes one with `first_manifest` as number 0, or else fails with NOT_FOUND and leaves no trace.
  // FAILED_PRECONDITION if the store is locked or of a newer format, or the location holds other
  // things or an unfinished export. Only after this may the calls below be made.
  //
  // Before it holds anything of this release's format, a journal makes older releases refuse it.
  virtual absl::StatusOr<JournalContents> OpenForWriting(
      std::optional<std::string_view> first_manifest) = 0;

  // Opening in two steps, for those who put files in place between them. Reserve becomes the only
  // writer, and gives the store that is there, if any. Until Install, the location holds that store
  // or an unfinished export, whatever files are added to it.
  virtual absl::StatusOr<std::optional<JournalContents>> Reserve() = 0;
  // Atomically makes `first_manifest`, as number 0, all that the store is. After a failure, the
  // store may be the old one or the new one.
  virtual absl::Status Install(std::string_view first_manifest) = 0;

  // Writes the next record. After UNKNOWN (it may be there, and may not last) or ABORTED (there is
  // a later owner), every write fails the same way. After any other error the record is not there,
  // and the call can be repeated.
  virtual absl::Status Append(std::string_view payload, const AppendOptions& options) = 0;
  // Makes all records durable. Free if they are. Fails as Append does.
  virtual absl::Status Sync() = 0;

  // Writes the manifest for record `number`, which is synced and not below the last manifest's.
  // Then frees older manifests, and what it can of the records below `keep_from`, which is at most
  // `number` + 1. A failure leaves the store as good as it was.
  virtual absl::Status Checkpoint(std::string_view payload, RecordNumber number,
                                  RecordNumber keep_from) = 0;
  // The next checkpoint is the last, and so keeps nothing back for slow readers.
  virtual void BeginClosing() {}
  // In place of Tuning::journal_bytes and journal_objects.
  virtual void SetLimits(uint64_t bytes, size_t objects) = 0;
  // If the journal has grown too long: the `keep_from`, or more, that would mend that.
  virtual std::optional<RecordNumber> WantedCut() const = 0;

  // ABORTED if there is a later owner, or the store was removed. Called after choosing files to
  // delete, before deleting them.
  virtual absl::Status ConfirmOwner() = 0;
};

}  // namespace tidemark::internal

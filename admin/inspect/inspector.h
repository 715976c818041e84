// Looks at a store's files as they lie, without opening the store. It takes no lock and writes
// nothing, so it works beside a live writer, and on a store too damaged to open.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "cache/io_context.h"
#include "journal/journal.h"
#include "sst/sst_reader.h"
#include "tidemark/options.h"
#include "version/delta.h"
#include "version/version.h"

namespace tidemark::internal {

struct JournalDelta {
  VersionNumber number = 0;  // Of the version that it made.
  std::string file;
  uint64_t bytes = 0;
  Delta delta;
};

struct JournalRows {
  const JournalDelta* record;
  const EpochRows* rows;
};

// As much as could be read of a store's metadata.
struct StoreSurvey {
  // The table's committed rows that are in no SST yet, newest first. They borrow from `deltas`.
  std::vector<JournalRows> UnflushedRows(const TableVersion& table) const;

  // If the journal is damaged: the manifest's, or none.
  std::optional<Version> version;
  VersionNumber manifest = 0;
  uint32_t format = 0;               // As in JournalContents; 0 if the journal is damaged.
  std::vector<JournalDelta> deltas;  // Oldest first.
  std::map<TableId, std::string> table_names;  // Of dropped tables too, where they are known.
  std::string torn_tail;
  bool may_be_cut_short = false;  // As in JournalContents.
  absl::Status journal_damage;    // Of the manifest or the journal.

  std::map<FileId, absl::Status> file_damage;  // Files that are missing, or of another size.
  std::vector<StoredFile> unnamed_files;       // In the SST folder, but not in the version.
};

// For one thread at a time.
class Inspector {
 public:
  // Does no I/O. Of `options`, the runtime and the S3 settings apply.
  static absl::StatusOr<std::unique_ptr<Inspector>> Open(std::string_view location,
                                                         const Options& options);

  // Damage is part of the survey. It fails if there is no store, or if storage fails.
  absl::StatusOr<StoreSurvey> Survey();
  // The same without the SSTs, which it does not list.
  absl::StatusOr<StoreSurvey> ReadMetadata();
  // Whether the store's current version lacks `file`: then a writer was right to remove it.
  bool WasCollected(FileId file);

  Journal& journal() const { return *journal_; }
  const std::shared_ptr<IoContext>& io() const { return io_; }

 private:
  Inspector(std::shared_ptr<Runtime> runtime, std::shared_ptr<IoContext> io,
            std::unique_ptr<Journal> journal)
      : runtime_(std::move(runtime)), io_(std::move(io)), journal_(std::move(journal)) {}

  std::shared_ptr<Runtime> runtime_;  // Outlives the rest.
  std::shared_ptr<IoContext> io_;
  std::unique_ptr<Journal> journal_;
};

}  // namespace tidemark::internal

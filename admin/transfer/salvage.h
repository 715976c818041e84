// Makes a new store of all that can still be read in a damaged one, which it never changes.
//
// The new store has one commit: the last that is left. Sound files are copied, and of a damaged one
// the sound blocks are written anew. Where the record of a file's table is lost, its rows go into a
// table of their own, named lost+found/ and the file's id.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "admin/transfer/salvage_journal.h"
#include "tidemark/options.h"

namespace tidemark::internal {

// These keys are lost, or show an older value than they had.
struct LostKeys {
  std::string table;
  VnodeSet vnodes;
  std::optional<std::pair<std::string, std::string>> keys;  // The first and the last; or else any.
  std::string cause;
  KeyFormat key_format = {};
};

struct SalvageReport {
  bool is_whole() const {
    return has_manifest && records.empty() && keys.empty() && found_tables.empty();
  }

  CommitInfo commit;  // Of the new store.
  uint64_t tables = 0;
  std::vector<std::string> found_tables;  // Those among them whose names were lost.

  absl::Status journal_damage;
  bool has_manifest = true;
  std::vector<LostRecords> records;
  std::vector<LostKeys> keys;
};

// `destination` is new. Of `options`, the runtime and the S3 settings apply.
absl::StatusOr<SalvageReport> SalvageStore(std::string_view location, std::string_view destination,
                                           const Options& options = {});

}  // namespace tidemark::internal

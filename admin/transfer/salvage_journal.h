// Replays whatever is left of a journal, going round the records that are not.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "admin/inspect/inspector.h"

namespace tidemark::internal {

// Tables whose names are lost get one that begins so.
inline constexpr std::string_view kLostAndFound = "lost+found/";

// Records that could not be read or applied, and the commits on either side of them.
struct LostRecords {
  RecordNumber first = 0;
  std::optional<RecordNumber> last;  // Nothing if it is not known where the journal ended.
  std::optional<Epoch> commit_before;
  std::optional<Epoch> commit_after;
};

struct SalvagedJournal {
  StoreSurvey survey;  // Always with a version, whose tables are of its last commit.
  bool has_manifest = true;
  std::vector<LostRecords> lost;
};

// Fails if there is no store, if it has a newer format, or if storage fails.
absl::StatusOr<SalvagedJournal> SalvageJournal(Inspector& inspector);

}  // namespace tidemark::internal

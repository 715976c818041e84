// Weighs markers by the bytes beneath them: it looks up the prefix of each row that stands for a
// file in the version. A lookup that fails finds nothing.
#pragma once

#include <vector>

#include "compaction/picker.h"
#include "read/table_view.h"

namespace tidemark::internal {

struct HiddenRows {
  std::vector<Hidden> in_files;  // For each entry, by markers in files; empty if there are none.
  double by_journal = 0;         // The share of the files' bytes that markers in the journal hide.
};

// By markers at or below the safe epoch.
HiddenRows WeighHiddenRows(const TableView& view, Epoch safe_epoch);

}  // namespace tidemark::internal

// What the statistics and the log are told of a merge that is done.
#pragma once

#include <string>

#include "compaction/picker.h"
#include "engine/state/store_context.h"

namespace tidemark::internal {

class MergeReport {
 public:
  MergeReport(std::string table, const MergePick& pick);

  void Count(const StoreContext& context) const noexcept;
  void Log(const StoreContext& context) const noexcept;  // With no mutex held.

 private:
  std::string table_;
  MergeReason reason_;
  std::string_view cause_;
  size_t files_;
  uint64_t bytes_ = 0;
};

}  // namespace tidemark::internal

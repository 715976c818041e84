#include "engine/background/merge_report.h"

#include <utility>

#include "base/text.h"

namespace tidemark::internal {

MergeReport::MergeReport(std::string table, const MergePick& pick)
    : table_(std::move(table)),
      reason_(pick.reason),
      cause_(pick.cause),
      files_(pick.inputs.size()) {
  for (const FileEntryPtr& entry : pick.inputs) bytes_ += entry->usage.bytes;
}

void MergeReport::Count(const StoreContext& context) const noexcept {
  CompactionStats& stats = context.io->stats().compaction;
  internal::Count(stats.merges);
  if (reason_ == MergeReason::kReadDepth) internal::Count(stats.merges_for_reads);
  if (reason_ == MergeReason::kSpace) internal::Count(stats.merges_for_space);
  if (reason_ == MergeReason::kFileCount) internal::Count(stats.merges_for_file_count);
}

void MergeReport::Log(const StoreContext& context) const noexcept {
  Attempt([&] {
    context.Log("merged ", files_, files_ == 1 ? " file" : " files", " of table ", Quote(table_),
                " (", bytes_, " bytes) for ", NameOf(reason_), ", because ", cause_);
  });
}

}  // namespace tidemark::internal

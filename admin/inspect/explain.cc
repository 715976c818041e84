#include "admin/inspect/explain.h"

#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "buffer/row_codec.h"
#include "iterator/visibility.h"

namespace tidemark::internal {
namespace {

// Gathers the versions newest first, and judges each by those before it.
class VersionFinder {
 public:
  VersionFinder(const Question& question, const Alive& alive, Explanation& explanation)
      : question_(question), alive_(alive), explanation_(explanation) {}

  absl::Status SearchJournal(const JournalRows& place, const TableOptions& table,
                             MemoryBudget& budget) {
    TM_ASSIGN_OR_RETURN(auto segment, DecodeRows(place.rows->encoded, table, budget));
    const EpochSegment rows{std::move(segment), place.rows->epoch, place.rows->epoch};
    if (const std::optional<RowView> row = rows.Find(question_.vnode, question_.key, kMaxEpoch)) {
      Add(*row, InJournal{place.record->number}, kMaxEpoch);
    }
    return absl::OkStatus();
  }

  // The filter is not asked: this is to show what is there.
  absl::Status SearchFile(const FileEntry& entry, const std::shared_ptr<IoContext>& io) {
    SstReader reader(io, entry.file, io->cache.NewFileId());
    TM_RETURN_IF_ERROR(reader.Open(Blocking::kAllowed));
    for (auto [place, end] = PartsWithKey(reader.top()); place < end; ++place) {
      TM_ASSIGN_OR_RETURN(const Partition partition,
                          reader.ReadPartition(place, Blocking::kAllowed));
      const Index index = partition.index();
      for (auto [i, last] = PartsWithKey(index); i < last; ++i) {
        TM_ASSIGN_OR_RETURN(BlockRef bytes, reader.LoadBlock(index.extent(i), CacheUse::kBypass,
                                                             Blocking::kAllowed, nullptr));
        const DataBlock block(std::move(bytes), entry.is_spill ? entry.min_epoch : 0);
        for (size_t row = block.LowerBound(question_.key);
             row < block.size() && block.key(row) == question_.key; ++row) {
          Add(block.row(row), InFile{entry.file->id, index.extent(i).offset}, entry.max_epoch);
        }
      }
    }
    return absl::OkStatus();
  }

 private:
  std::pair<size_t, size_t> PartsWithKey(const Index& index) const {
    return {index.CountEndingBefore(question_.vnode, question_.key),
            index.CountStartingBefore(question_.vnode, KeyAfter(question_.key))};
  }

  void Add(const RowView& row, std::variant<InJournal, InFile> place, Epoch ceiling) {
    KeyVersion version{row.epoch, std::nullopt, place, Judge(row, ceiling)};
    if (!row.is_delete) version.row = Row{std::string(row.value), row.time};
    explanation_.versions.push_back(std::move(version));
  }

  Fate Judge(const RowView& row, Epoch ceiling) {
    if (row.epoch > ceiling) return Fate::kRolledBack;
    if (row.epoch > explanation_.epoch) return Fate::kLater;
    if (std::exchange(found_newest_, true)) return Fate::kOverwritten;
    if (!explanation_.is_key_dead && IsPresent(row, alive_.min_time)) return Fate::kVisible;
    return row.is_delete ? Fate::kDelete : Fate::kExpired;
  }

  const Question& question_;
  const Alive& alive_;
  Explanation& explanation_;
  bool found_newest_ = false;
};

absl::StatusOr<Epoch> EpochOf(const Question& question, const Version& version) {
  if (question.time) return version.EpochAt(*question.time);
  const Epoch epoch = question.epoch.value_or(version.committed_epoch());
  TM_RETURN_IF_ERROR(version.CheckReadable(epoch));
  return epoch;
}

}  // namespace

absl::StatusOr<Explanation> Explain(Inspector& inspector, const Question& question) {
  TM_ASSIGN_OR_RETURN(const StoreSurvey survey, inspector.ReadMetadata());
  TM_RETURN_IF_ERROR(survey.journal_damage);
  TM_ASSIGN_OR_RETURN(const TableVersion* const table, survey.version->TableNamed(question.table));
  if (const VnodeSet held = survey.version->VnodesOf(*table); !held.Contains(question.vnode)) {
    return InvalidArgument("table ", Quote(table->name), " has vnodes ", held.ToString(), ", not ",
                           question.vnode);
  }
  Explanation explanation;
  TM_ASSIGN_OR_RETURN(explanation.epoch, EpochOf(question, *survey.version));
  const auto watermarks = table->watermarks.At(explanation.epoch);
  const Alive& alive = watermarks->AliveIn(question.vnode);
  explanation.kind = table->options.watermark;
  explanation.watermark = watermarks->BoundOf(question.vnode);
  explanation.is_key_dead = !alive.keys.Contains(question.key);
  explanation.hashed_vnode = VnodeOf(question.key, table->options.vnode_count);

  VersionFinder finder(question, alive, explanation);
  for (const JournalRows& rows : survey.UnflushedRows(*table)) {
    TM_RETURN_IF_ERROR(WithContext(
        finder.SearchJournal(rows, table->options, inspector.io()->budget), rows.record->file));
  }
  for (const FileEntryPtr& entry : *table->files) {
    if (!entry->Covers(question.vnode, question.key)) continue;
    const absl::Status status = finder.SearchFile(*entry, inspector.io());
    if (!absl::IsDataLoss(status)) {
      TM_RETURN_IF_ERROR(status);
    } else if (inspector.WasCollected(entry->file->id)) {
      return Explain(inspector, question);
    } else {
      explanation.damage.push_back(status);
    }
  }
  return explanation;
}

}  // namespace tidemark::internal

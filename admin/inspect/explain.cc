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
  VersionFinder(const Question& question, std::string_view prefix, const Alive& alive,
                Explanation& explanation)
      : question_(question), prefix_(prefix), alive_(alive), explanation_(explanation) {}

  absl::Status SearchJournal(const JournalRows& place, const TableOptions& table,
                             MemoryBudget& budget) {
    TM_ASSIGN_OR_RETURN(auto segment, DecodeRows(place.rows->encoded, table, budget));
    const EpochSegment rows{std::move(segment), place.rows->epoch, place.rows->epoch};
    for (const auto& [vnode, key] : {RowPlace(), MarkerPlace()}) {
      if (const std::optional<RowView> row = rows.Find(vnode, key, kMaxEpoch))
        Add(*row, vnode, InJournal{place.record->number});
    }
    JudgeSource(kMaxEpoch);
    return absl::OkStatus();
  }

  absl::Status SearchFile(const FileEntry& entry, const std::shared_ptr<IoContext>& io) {
    SstReader reader(io, entry.file, io->cache.NewFileId());
    absl::Status status;
    if (entry.Covers(question_.vnode, explanation_.key))
      status = SearchSection(entry, reader, RowPlace());
    if (entry.has_markers() && !prefix_.empty() && entry.Covers(question_.vnode, prefix_))
      status.Update(SearchSection(entry, reader, MarkerPlace()));
    JudgeSource(entry.max_epoch);
    return status;
  }

 private:
  RowKey RowPlace() const { return {question_.vnode, explanation_.key}; }
  RowKey MarkerPlace() const { return {MarkerVnode(question_.vnode), prefix_}; }

  // The filter is not asked: this is to show what is there.
  absl::Status SearchSection(const FileEntry& entry, SstReader& reader, const RowKey& wanted) {
    const auto parts_with_key = [&](const Index& index) {
      return std::pair(index.CountEndingBefore(wanted.vnode, wanted.key),
                       index.CountStartingBefore(wanted.vnode, KeyAfter(wanted.key)));
    };
    TM_RETURN_IF_ERROR(reader.Open(Blocking::kAllowed));
    for (auto [place, end] = parts_with_key(reader.top()); place < end; ++place) {
      TM_ASSIGN_OR_RETURN(const Partition partition,
                          reader.ReadPartition(place, Blocking::kAllowed));
      const Index index = partition.index();
      for (auto [i, last] = parts_with_key(index); i < last; ++i) {
        TM_ASSIGN_OR_RETURN(BlockRef bytes, reader.LoadBlock(index.extent(i), CacheUse::kBypass,
                                                             Blocking::kAllowed, nullptr));
        const DataBlock block(std::move(bytes), entry.is_spill ? entry.min_epoch : 0);
        for (size_t row = block.LowerBound(wanted.key);
             row < block.size() && block.HasKeyAt(row, wanted.key); ++row) {
          Add(block.row(row), wanted.vnode, InFile{entry.file->id, index.extent(i).offset});
        }
      }
    }
    return absl::OkStatus();
  }

  void Add(const RowView& row, Vnode stored, std::variant<InJournal, InFile> place) {
    KeyVersion& version = explanation_.versions.emplace_back(
        KeyVersion{row.epoch, std::nullopt, place, Fate::kOverwritten, IsMarkerVnode(stored)});
    if (!row.is_delete) version.row = Row{std::string(row.value), row.time};
  }

  // Those just added. In one source, a row is newer than a marker of its epoch.
  void JudgeSource(Epoch ceiling) {
    const auto added = std::span(explanation_.versions).subspan(judged_);
    std::ranges::stable_sort(added, std::greater(), &KeyVersion::epoch);
    for (KeyVersion& version : added) {
      version.fate =
          Judge({{}, {}, version.epoch, version.row ? version.row->time : 0, !version.row, false},
                ceiling);
    }
    judged_ = explanation_.versions.size();
  }

  Fate Judge(const RowView& row, Epoch ceiling) {
    if (row.epoch > ceiling) return Fate::kRolledBack;
    if (row.epoch > explanation_.epoch) return Fate::kLater;
    if (std::exchange(found_newest_, true)) return Fate::kOverwritten;
    if (!explanation_.is_key_dead && IsPresent(row, alive_.min_time)) return Fate::kVisible;
    return row.is_delete ? Fate::kDelete : Fate::kExpired;
  }

  const Question& question_;
  const std::string_view prefix_;
  const Alive& alive_;
  Explanation& explanation_;
  size_t judged_ = 0;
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
  explanation.table = table->options;
  TM_ASSIGN_OR_RETURN(explanation.key, question.key(table->options.key_format));
  explanation.watermark = watermarks->BoundOf(question.vnode);
  explanation.is_key_dead = !alive.keys.Contains(explanation.key);
  explanation.hashed_vnode = VnodeOf(explanation.key, table->options.vnode_count);

  VersionFinder finder(question, PrefixRule(table->options).Of(explanation.key), alive,
                       explanation);
  for (const JournalRows& rows : survey.UnflushedRows(*table)) {
    TM_RETURN_IF_ERROR(WithContext(
        finder.SearchJournal(rows, table->options, inspector.io()->budget), rows.record->file));
  }
  for (const FileEntryPtr& entry : *table->files) {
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

#include "admin/transfer/salvage_journal.h"

#include <algorithm>
#include <set>

#include "base/status.h"
#include "buffer/row_codec.h"
#include "engine/state/recovery.h"
#include "version/codec.h"

namespace tidemark::internal {
namespace {

class LenientReplay {
 public:
  explicit LenientReplay(MemoryBudget& budget) : budget_(budget) {}

  SalvagedJournal Run(const JournalRemains& remains) && {
    absl::StatusOr<Version> base = NotFound("there is no manifest");
    if (remains.manifest) base = RecoverVersion({*remains.manifest, {}, {}});
    out_.has_manifest = base.ok();
    version_ = base.value_or(Version::Empty(0));
    const RecordNumber covered = version_.number;
    next_ = base.ok() ? std::max<RecordNumber>(remains.keep_from, 1) : 1;
    if (next_ > covered) last_commit_ = version_.committed_epoch();

    for (const JournalEntry& record : remains.records) {
      if (record.number < next_) continue;
      absl::StatusOr<Delta> delta = DecodeDelta(record.payload);
      if (!delta.ok()) continue;
      if (record.number > covered && !Replay(record.number, *delta)) continue;
      NoteLostBefore(record.number);
      ++next_;
      if (delta->commit) NoteCommit(delta->commit->epoch);
      out_.survey.deltas.push_back(
          {record.number, record.file, record.payload.size(), *std::move(delta)});
    }
    NoteLostBefore(std::max(covered, remains.last.value_or(0)) + 1);
    if (!remains.last)
      out_.lost.push_back({next_, std::nullopt, version_.committed_epoch(), std::nullopt});
    out_.survey.version = std::move(version_);
    return std::move(out_);
  }

 private:
  void NoteLostBefore(RecordNumber number) {
    if (number <= next_) return;
    out_.lost.push_back({next_, number - 1, last_commit_, std::nullopt});
    next_ = number;
  }

  void NoteCommit(Epoch epoch) {
    last_commit_ = epoch;
    for (auto it = out_.lost.rbegin(); it != out_.lost.rend() && !it->commit_after; ++it)
      it->commit_after = epoch;
  }

  // Makes the delta fit a version that lacks some of those before it, and applies it.
  bool Replay(RecordNumber number, Delta& delta) {
    has_gap_ = has_gap_ || !out_.has_manifest || number != version_.number + 1;
    if (delta.created_id && *delta.created_id >= version_.next_table_id) {
      version_.next_table_id = *delta.created_id;
    } else if (has_gap_) {
      delta.created_table.reset();  // It might get another table's id, and so its rows.
    }
    // A lost record may have dropped the table that had the name.
    if (delta.created_table) {
      if (const TableVersion* earlier = version_.FindTable(delta.created_table->name))
        delta.dropped_table = earlier->id;
    }
    if (delta.dropped_table && version_.FindTable(*delta.dropped_table) == nullptr)
      delta.dropped_table.reset();
    // Or it may have rolled back, to let this epoch come again.
    if (delta.commit && delta.commit->epoch <= version_.committed_epoch())
      delta.rollback = delta.commit->epoch - 1;
    if (delta.rollback) delta.rollback = CommitAtOrBefore(*delta.rollback);
    delta.safe_epoch.reset();
    for (TableDelta& table : delta.tables) Fit(table);

    absl::StatusOr<Version> next = Apply(version_, delta);
    if (!next.ok()) return false;
    version_ = *std::move(next);
    version_.number = number;
    return true;
  }

  Epoch CommitAtOrBefore(Epoch epoch) const {
    size_t i = version_.commits.size() - 1;
    while (i > 0 && version_.commits[i].epoch > epoch) --i;
    return version_.commits[i].epoch;
  }

  void Fit(TableDelta& delta) {
    if (version_.FindTable(delta.table) == nullptr) AddNamelessTable(delta);
    const TableVersion& table = *version_.FindTable(delta.table);
    if (nameless_.contains(table.id)) delta.watermarks.clear();  // Their direction is not known.
    std::erase_if(delta.removed, [&](const FileId& id) {
      return std::ranges::none_of(*table.files,
                                  [&](const FileEntryPtr& entry) { return entry->file->id == id; });
    });
  }

  void AddNamelessTable(const TableDelta& delta) {
    TableOptions options{.vnode_count = kMaxVnodeCount};
    const bool has_times =
        std::ranges::any_of(delta.added,
                            [](const FileEntryPtr& entry) { return entry->max_time != 0; }) ||
        (!delta.rows.empty() && !DecodeRows(delta.rows[0].encoded, options, budget_).ok());
    if (has_times) options.watermark = WatermarkKind::kTime;
    const auto id = static_cast<uint64_t>(delta.table);
    version_.tables.insert(
        std::ranges::lower_bound(version_.tables, delta.table, {}, &TableVersion::id),
        std::make_shared<TableVersion>(delta.table,
                                       TableInfo{Cat(kLostAndFound, "table-", id), options}));
    version_.next_table_id = std::max(version_.next_table_id, TableId{id + 1});
    nameless_.insert(delta.table);
  }

  MemoryBudget& budget_;
  SalvagedJournal out_;
  Version version_;
  RecordNumber next_ = 1;
  std::optional<Epoch> last_commit_;
  bool has_gap_ = false;
  std::set<TableId> nameless_;
};

}  // namespace

absl::StatusOr<SalvagedJournal> SalvageJournal(Inspector& inspector) {
  TM_ASSIGN_OR_RETURN(StoreSurvey survey, inspector.ReadMetadata());
  if (survey.journal_damage.ok()) {
    std::vector<LostRecords> lost;
    if (survey.may_be_cut_short) {
      lost.push_back({survey.version->number + 1, std::nullopt, survey.version->committed_epoch(),
                      std::nullopt});
    }
    return SalvagedJournal{std::move(survey), true, std::move(lost)};
  }
  if (!absl::IsDataLoss(survey.journal_damage)) return survey.journal_damage;
  TM_ASSIGN_OR_RETURN(const JournalRemains remains, inspector.journal().ReadRemains());
  SalvagedJournal salvaged = LenientReplay(inspector.io()->budget).Run(remains);
  salvaged.survey.journal_damage = survey.journal_damage;
  return salvaged;
}

}  // namespace tidemark::internal

#include "engine/state/recovery.h"

#include "base/status.h"
#include "buffer/row_codec.h"
#include "engine/state/layer_fuser.h"
#include "version/check.h"
#include "version/codec.h"

namespace tidemark::internal {
namespace {

absl::Status InRecord(const absl::Status& status, const JournalEntry& record) {
  return status.ok() ? status : WithContext(status, Cat(record.file, ", record ", record.number));
}

absl::Status ApplyRecord(const JournalEntry& record, Version& version) {
  if (record.number != version.number + 1)
    return DataLoss("it does not follow record ", version.number);
  TM_ASSIGN_OR_RETURN(const Delta delta, DecodeDelta(record.payload));
  TM_ASSIGN_OR_RETURN(version, Apply(version, delta));
  for (const TableDelta& table : delta.tables) version.AddSessionsOf(table.added);
  return absl::OkStatus();
}

// The final version says which rows are still needed, so those that were flushed are not decoded.
absl::Status TakeRows(const JournalEntry& record, MemoryBudget& budget,
                      std::map<TableId, LayerFuser>& fusers, Recovered& out) {
  TM_ASSIGN_OR_RETURN(const Delta delta, DecodeDeltaWithoutFiles(record.payload));
  if (delta.rollback) {
    fusers.clear();
    for (auto& [table, layers] : out.layers) RollBackLayers(layers, *delta.rollback);
  }
  for (const TableDelta& change : delta.tables) {
    const TableVersion* table = out.version.FindTable(change.table);
    if (table == nullptr || record.number <= table->flushed_through) continue;
    for (const auto& [epoch, encoded] : change.rows) {
      std::vector<Layer>& layers = out.layers[table->id];
      if (!delta.commit || epoch == 0 || epoch > delta.commit->epoch ||
          (!layers.empty() && epoch < layers.back().rows.max_epoch)) {
        return DataLoss("it has rows of epoch ", epoch, " out of their place");
      }
      TM_ASSIGN_OR_RETURN(auto segment, DecodeRows(encoded, table->options, budget));
      layers.push_back({{std::move(segment), epoch, epoch}, nullptr, record.number});
      // A later rollback may yet remove a row, so none is taken to hide another.
      fusers.try_emplace(table->id, budget).first->second.Advance(layers, 0, 0);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Version> RecoverVersion(const JournalContents& contents) {
  absl::StatusOr<Version> version = DecodeVersion(contents.manifest.payload);
  if (!version.ok()) return WithContext(version.status(), contents.manifest.file);
  if (version->number != contents.manifest.number) {
    return DataLoss(contents.manifest.file, ": it holds version ", version->number, ", not ",
                    contents.manifest.number);
  }
  // A file that was ever named accounts for its session. Format 1 has no other record of them.
  for (const auto& table : version->tables) version->AddSessionsOf(*table->files);
  for (const JournalEntry& record : contents.records) {
    if (record.number > contents.manifest.number)
      TM_RETURN_IF_ERROR(InRecord(ApplyRecord(record, *version), record));
  }
  if (version->number != contents.manifest.number)
    TM_RETURN_IF_ERROR(InRecord(CheckVersion(*version), contents.records.back()));
  return version;
}

absl::StatusOr<Recovered> Recover(const JournalContents& contents, MemoryBudget& budget) {
  Recovered recovered;
  TM_ASSIGN_OR_RETURN(recovered.version, RecoverVersion(contents));
  std::map<TableId, LayerFuser> fusers;
  for (const JournalEntry& record : contents.records)
    TM_RETURN_IF_ERROR(InRecord(TakeRows(record, budget, fusers, recovered), record));
  return recovered;
}

}  // namespace tidemark::internal

#include "engine/state/recovery.h"

#include "base/status.h"
#include "buffer/row_codec.h"
#include "version/check.h"
#include "version/codec.h"

namespace tidemark::internal {
namespace {

absl::Status InRecord(const absl::Status& status, const JournalEntry& record) {
  return status.ok() ? status : WithContext(status, Cat(record.file, ", record ", record.number));
}

// The last record of the table's spills, which come first.
VersionNumber SpilledThrough(std::span<const Layer> layers) {
  const auto in_memory = std::ranges::partition_point(
      layers, [](const Layer& layer) { return layer.spill != nullptr; });
  return in_memory == layers.begin() ? 0 : in_memory[-1].last_record;
}

}  // namespace

absl::Status VersionReplay::Restart(const JournalEntry& manifest) {
  absl::StatusOr<Version> version = DecodeVersion(manifest.payload);
  if (!version.ok()) return WithContext(version.status(), manifest.file);
  if (version->number != manifest.number)
    return DataLoss(manifest.file, ": it holds version ", version->number, ", not ",
                    manifest.number);
  version_ = *std::move(version);
  // A file that was ever named accounts for its session. Format 1 has no other record of them.
  for (const auto& table : version_.tables) version_.AddSessionsOf(*table->files);
  manifest_number_ = manifest.number;
  ++rollbacks_;
  unchecked_.reset();
  return absl::OkStatus();
}

absl::Status VersionReplay::Add(const JournalEntry& record) {
  if (record.number <= manifest_number_) return absl::OkStatus();
  const auto apply = [&] {
    if (record.number != version_.number + 1)
      return DataLoss("it does not follow record ", version_.number);
    TM_ASSIGN_OR_RETURN(const Delta delta, DecodeDelta(record.payload));
    TM_ASSIGN_OR_RETURN(version_, Apply(version_, delta));
    for (const TableDelta& table : delta.tables) version_.AddSessionsOf(table.added);
    if (delta.rollback) ++rollbacks_;
    return absl::OkStatus();
  };
  unchecked_ = {record.number, "", record.file};
  return InRecord(apply(), record);
}

absl::Status VersionReplay::Check() {
  const std::optional<JournalEntry> last = std::exchange(unchecked_, std::nullopt);
  return last ? InRecord(CheckVersion(version_), *last) : absl::OkStatus();
}

absl::Status RowReplay::Add(std::span<const JournalEntry> records, const Version& version) {
  for (auto& [id, layers] : layers_) {
    const TableVersion* table = version.FindTable(id);
    const VersionNumber through = table == nullptr ? UINT64_MAX : table->flushed_through;
    if (std::erase_if(layers, [&](const Layer& layer) { return layer.last_record <= through; }) > 0)
      fusers_.erase(id);
  }
  std::erase_if(layers_,
                [&](const auto& table) { return version.FindTable(table.first) == nullptr; });
  for (const JournalEntry& record : records)
    TM_RETURN_IF_ERROR(InRecord(TakeRows(record, version), record));
  return absl::OkStatus();
}

absl::Status RowReplay::TakeRows(const JournalEntry& record, const Version& version) {
  TM_ASSIGN_OR_RETURN(const Delta delta, DecodeDeltaWithoutFiles(record.payload));
  if (delta.rollback) RollBack(*delta.rollback);
  for (const TableDelta& change : delta.tables) {
    const TableVersion* table = version.FindTable(change.table);
    if (table == nullptr || record.number <= table->flushed_through) continue;
    for (const auto& [epoch, encoded] : change.rows) {
      std::vector<Layer>& layers = layers_[table->id];
      if (!delta.commit || epoch == 0 || epoch > delta.commit->epoch ||
          (!layers.empty() && epoch < layers.back().rows.max_epoch)) {
        return DataLoss("it has rows of epoch ", epoch, " out of their place");
      }
      TM_ASSIGN_OR_RETURN(auto segment, DecodeRows(encoded, table->options, budget_));
      layers.push_back({{std::move(segment), epoch, epoch}, nullptr, record.number});
      // A later rollback may yet remove a row, so none is taken to hide another.
      fusers_.try_emplace(table->id, budget_)
          .first->second.Advance(layers, SpilledThrough(layers), 0);
    }
  }
  return absl::OkStatus();
}

void RowReplay::RollBack(Epoch epoch) {
  fusers_.clear();
  for (auto& [table, layers] : layers_) {
    RollBackLayers(layers, epoch);
    for (Layer& layer : layers) {
      if (!layer.spill) continue;
      const FileSet& files = *layer.spill;
      layer.spill =
          std::make_shared<const FileSet>(FilesUpTo(files.entries(), epoch), [&](const auto& info) {
            const auto entry = std::ranges::find(files.entries(), info, &FileEntry::file);
            return files.reader(static_cast<FileIndex>(entry - files.entries().begin()));
          });
    }
  }
}

void RowReplay::Spill(TableId table, std::shared_ptr<const FileSet> files) {
  fusers_.erase(table);
  std::vector<Layer>& layers = layers_.at(table);
  const auto first = std::ranges::find(layers, nullptr, &Layer::spill);
  *first = {{nullptr, first->rows.min_epoch, layers.back().rows.max_epoch},
            std::move(files),
            first->first_record,
            layers.back().last_record};
  layers.erase(first + 1, layers.end());
}

absl::StatusOr<Version> RecoverVersion(const JournalContents& contents) {
  VersionReplay replay;
  TM_RETURN_IF_ERROR(replay.Restart(contents.manifest));
  for (const JournalEntry& record : contents.records) TM_RETURN_IF_ERROR(replay.Add(record));
  TM_RETURN_IF_ERROR(replay.Check());
  return replay.version();
}

absl::StatusOr<Recovered> Recover(const JournalContents& contents, MemoryBudget& budget) {
  TM_ASSIGN_OR_RETURN(Version version, RecoverVersion(contents));
  RowReplay rows(budget);
  TM_RETURN_IF_ERROR(rows.Add(contents.records, version));
  return Recovered{std::move(version), std::move(rows.layers())};
}

}  // namespace tidemark::internal

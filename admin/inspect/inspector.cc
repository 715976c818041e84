#include "admin/inspect/inspector.h"

#include <algorithm>

#include "base/status.h"
#include "engine/runtime/access.h"
#include "engine/runtime/backend.h"
#include "engine/runtime/resources.h"
#include "engine/state/recovery.h"
#include "version/codec.h"

namespace tidemark::internal {
namespace {

// What is left of a journal that does not replay is its manifest.
absl::Status ReplayInto(StoreSurvey& survey, const JournalContents& contents,
                        MemoryBudget& budget) {
  survey.manifest = contents.manifest.number;
  absl::StatusOr<Recovered> recovered = Recover(contents, budget);
  if (!recovered.ok()) {
    if (auto version = RecoverVersion({contents.manifest, {}, {}}); version.ok()) {
      survey.version = *std::move(version);
    }
    return recovered.status();
  }
  survey.version = std::move(recovered->version);
  for (const JournalEntry& record : contents.records) {
    TM_ASSIGN_OR_RETURN(Delta delta, DecodeDelta(record.payload));
    survey.deltas.push_back({record.number, record.file, record.payload.size(), std::move(delta)});
  }

  for (const auto& table : survey.version->tables) survey.table_names[table->id] = table->name;
  // Tables are numbered in the order of their making.
  auto id = static_cast<uint64_t>(survey.version->next_table_id);
  for (size_t i = survey.deltas.size(); i-- > 0;) {
    const std::optional<TableInfo>& created = survey.deltas[i].delta.created_table;
    if (created) survey.table_names[TableId{--id}] = created->name;
  }
  return absl::OkStatus();
}

std::map<FileId, uint64_t> SizesOfFiles(const std::optional<Version>& version) {
  std::map<FileId, uint64_t> sizes;
  if (!version) return sizes;
  for (const auto& table : version->tables) {
    for (const FileEntryPtr& entry : *table->files) sizes[entry->file->id] = entry->file->bytes;
  }
  return sizes;
}

}  // namespace

std::vector<JournalRows> StoreSurvey::UnflushedRows(const TableVersion& table) const {
  std::vector<JournalRows> found;
  Epoch ceiling = kMaxEpoch;  // The lowest epoch that a later record rolls back to.
  for (size_t i = deltas.size(); i-- > 0;) {
    if (deltas[i].number <= table.flushed_through) break;
    const Delta& delta = deltas[i].delta;
    for (const TableDelta& part : delta.tables) {
      if (part.table != table.id) continue;
      for (size_t j = part.rows.size(); j-- > 0;) {
        if (part.rows[j].epoch <= ceiling) found.push_back({&deltas[i], &part.rows[j]});
      }
    }
    ceiling = std::min(ceiling, delta.rollback.value_or(kMaxEpoch));
  }
  return found;
}

absl::StatusOr<std::unique_ptr<Inspector>> Inspector::Open(std::string_view location,
                                                           const Options& options) {
  TM_ASSIGN_OR_RETURN(std::shared_ptr<Runtime> runtime, RuntimeOf(options));
  Resources& resources = Access::ResourcesOf(*runtime);
  TM_ASSIGN_OR_RETURN(Backend backend, NewBackend(location, {.s3 = options.s3}, resources));
  return std::unique_ptr<Inspector>(
      new Inspector(std::move(runtime), std::move(backend.io), std::move(backend.journal)));
}

absl::StatusOr<StoreSurvey> Inspector::Survey() {
  TM_ASSIGN_OR_RETURN(StoreSurvey survey, ReadMetadata());
  TM_ASSIGN_OR_RETURN(std::vector<StoredFile> listed, io_->storage->List(kSstFolder));
  std::map<FileId, uint64_t> unseen = SizesOfFiles(survey.version);
  for (StoredFile& file : listed) {
    const auto named = unseen.find(FileId::FromFileName(file.name).value_or(FileId()));
    if (named == unseen.end()) {
      survey.unnamed_files.push_back(std::move(file));
      continue;
    }
    if (const auto [id, size] = *named; size != file.size) {
      survey.file_damage[id] = DataLoss(io_->storage->Describe(id.Path()), " has ", file.size,
                                        " bytes, but was written with ", size);
    }
    unseen.erase(named);
  }
  if (unseen.empty()) return survey;

  // A live writer may have released them since.
  TM_ASSIGN_OR_RETURN(const StoreSurvey later, ReadMetadata());
  for (const auto& [id, size] : SizesOfFiles(later.version)) {
    if (!unseen.contains(id)) continue;
    survey.file_damage[id] = DataLoss(io_->storage->Describe(id.Path()), " is missing");
  }
  return survey;
}

bool Inspector::WasCollected(FileId file) {
  const absl::StatusOr<StoreSurvey> now = ReadMetadata();
  return now.ok() && now->journal_damage.ok() && !SizesOfFiles(now->version).contains(file);
}

absl::StatusOr<StoreSurvey> Inspector::ReadMetadata() {
  StoreSurvey survey;
  const absl::StatusOr<JournalContents> contents = journal_->Read();
  if (contents.ok()) {
    survey.format = contents->format;
    survey.torn_tail = contents->torn_tail;
    survey.may_be_cut_short = contents->may_be_cut_short;
    survey.journal_damage = ReplayInto(survey, *contents, io_->budget);
    return survey;
  }
  if (!absl::IsDataLoss(contents.status())) return contents.status();
  survey.journal_damage = contents.status();
  if (std::optional<JournalEntry> manifest =
          journal_->ReadRemains().value_or(JournalRemains()).manifest) {
    survey.journal_damage.Update(ReplayInto(survey, {*std::move(manifest), {}, {}}, io_->budget));
  }
  return survey;
}

}  // namespace tidemark::internal

#include "tools/dump/version_dump.h"

#include <algorithm>

#include "tools/common/errors.h"

namespace tidemark::tools {

absl::StatusOr<VersionDump> VersionDump::Make(std::string location, internal::StoreSurvey survey,
                                              const std::optional<std::string>& only_table) {
  VersionDump dump{std::move(location), std::move(survey), {}, {}};
  const std::optional<internal::Version>& version = dump.survey.version;
  if (!version) return dump;
  if (only_table) {
    const auto table = version->TableNamed(*only_table);
    if (!table.ok() && dump.survey.journal_damage.ok()) return table.status();
    dump.only_table = table.ok() ? (*table)->id : internal::TableId{};
  }
  for (const auto& table : version->tables) {
    if (dump.Concerns(table->id)) dump.tables.push_back(ReportTable(dump.survey, table));
  }
  std::ranges::sort(dump.tables, {}, [](const internal::TableReport& report) -> const std::string& {
    return report.table->name;
  });
  return dump;
}

std::vector<absl::Status> VersionDump::Damage() const {
  std::vector<absl::Status> damage;
  if (!survey.journal_damage.ok()) damage.push_back(survey.journal_damage);
  for (const auto& [id, status] : survey.file_damage) damage.push_back(status);
  return damage;
}

uint64_t VersionDump::UnnamedBytes() const {
  uint64_t bytes = 0;
  for (const internal::StoredFile& file : survey.unnamed_files) bytes += file.size;
  return bytes;
}

bool VersionDump::Concerns(const internal::Delta& delta) const {
  if (!only_table || delta.commit || delta.rollback || delta.retention || delta.safe_epoch) {
    return true;
  }
  if (delta.created_table) return delta.created_table->name == NameOf(*only_table);
  return std::ranges::find(delta.tables, *only_table, &internal::TableDelta::table) !=
         delta.tables.end();
}

KeyFormat VersionDump::FormatOf(internal::TableId table) const {
  const internal::TableVersion* found = survey.version ? survey.version->FindTable(table) : nullptr;
  return found != nullptr ? found->options.key_format : KeyFormat();
}

std::string VersionDump::NameOf(internal::TableId table) const {
  const auto found = survey.table_names.find(table);
  return found != survey.table_names.end() ? found->second : Cat("#", static_cast<uint64_t>(table));
}

}  // namespace tidemark::tools

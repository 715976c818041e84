// A store's version, as text, as JSON and as a web page.
#pragma once

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "admin/inspect/inspector.h"
#include "admin/inspect/table_report.h"

namespace tidemark::tools {

struct VersionDump {
  // With `only_table`, the dump leaves the others out, and NOT_FOUND if a sound store lacks it.
  static absl::StatusOr<VersionDump> Make(std::string location, internal::StoreSurvey survey,
                                          const std::optional<std::string>& only_table);

  std::vector<absl::Status> Damage() const;
  uint64_t UnnamedBytes() const;
  // Whether `delta` belongs in the dump: it is about the whole store, or about a table in it.
  bool Concerns(const internal::Delta& delta) const;
  bool Concerns(internal::TableId table) const { return !only_table || table == *only_table; }
  // A table that was dropped before the manifest has only its number.
  std::string NameOf(internal::TableId table) const;
  KeyFormat FormatOf(internal::TableId table) const;  // As it is now.

  std::string location;
  internal::StoreSurvey survey;
  std::optional<internal::TableId> only_table;
  std::vector<internal::TableReport> tables;  // By name.
};

struct DumpDetail {
  bool deltas = false;
  bool all = false;  // Text only: shortens no list and no key.
};

void PrintVersionText(const VersionDump& dump, DumpDetail detail, std::ostream& out);
void PrintVersionJson(const VersionDump& dump, DumpDetail detail, std::ostream& out);
// One page that needs nothing else.
void PrintVersionPage(const VersionDump& dump, std::ostream& out);

}  // namespace tidemark::tools

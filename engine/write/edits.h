// The changes to a store that are one record and no commit. Each runs inside Engine::Edit.
#pragma once

#include <string_view>

#include "engine/state/version_log.h"

namespace tidemark::internal {

absl::Status CreateTable(const VersionLog::Turn& turn, std::string_view name,
                         const TableOptions& options);
absl::Status DropTable(const VersionLog::Turn& turn, const PendingTables& pending,
                       std::string_view name);
enum class Alteration : uint8_t {
  kDone,
  kFilesLackFilters,  // It is done, and they were written for another prefix.
  kMarkersInTheWay,   // Nothing is done: under another prefix they would not be found.
};
absl::StatusOr<Alteration> AlterTable(const VersionLog::Turn& turn, const PendingTables& pending,
                                      std::string_view name, const TableOptions& options);

absl::Status SetRetention(const VersionLog::Turn& turn, const Retention& retention);
absl::Status AdvanceSafeEpoch(const VersionLog::Turn& turn, Epoch epoch);
absl::Status Rollback(const VersionLog::Turn& turn, const PendingTables& pending, Epoch epoch);

}  // namespace tidemark::internal

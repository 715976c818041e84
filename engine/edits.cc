#include "engine/edits.h"

#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {
namespace {

absl::Status CheckNoWriter(Core& core, const TableVersion& table) {
  const std::lock_guard lock(core.mutex);
  const auto& writers = core.FindTable(table.id)->writers;
  if (writers.empty()) return absl::OkStatus();
  return FailedPrecondition("table ", Quote(table.name), " has an open writer, of vnodes ",
                            writers[0]->vnodes.ToString(), "; destroy that first");
}

}  // namespace

absl::Status CreateTable(const VersionLog::Turn& turn, std::string_view name,
                         const TableOptions& options) {
  TM_RETURN_IF_ERROR(CheckTableInfo(name, options));
  if (const TableVersion* table = turn.state().version.FindTable(name)) {
    if (table->options == options) return absl::OkStatus();
    return AlreadyExists("table ", Quote(name),
                         " exists with other options; drop it, or give the same ones");
  }
  return turn.Write({{.created_table = TableInfo{std::string(name), options},
                      .created_id = turn.state().version.next_table_id}});
}

absl::Status DropTable(const VersionLog::Turn& turn, Core& core, std::string_view name) {
  TM_ASSIGN_OR_RETURN(const TableVersion* table, turn.state().version.TableNamed(name));
  TM_RETURN_IF_ERROR(CheckNoWriter(core, *table));
  return turn.Write({{.dropped_table = table->id}});
}

absl::Status SetRetention(const VersionLog::Turn& turn, const Retention& retention) {
  if (retention.commits == 0) return InvalidArgument("a retention keeps at least 1 commit, not 0");
  if (retention.age.count() < 0)
    return InvalidArgument("a retention's age is 0 or more, not ", retention.age.count(), " s");
  const Version& version = turn.state().version;
  if (retention == version.retention) return absl::OkStatus();
  return turn.Write({{.retention = retention, .safe_epoch = version.SafeEpochUnder(retention)}});
}

absl::Status AdvanceSafeEpoch(const VersionLog::Turn& turn, Epoch epoch) {
  if (epoch <= turn.state().version.safe_epoch) return absl::OkStatus();
  TM_RETURN_IF_ERROR(turn.state().version.CheckReadable(epoch));
  return turn.Write({{.safe_epoch = epoch}});
}

absl::Status Rollback(const VersionLog::Turn& turn, Core& core, Epoch epoch) {
  const Version& version = turn.state().version;
  for (const auto& table : version.tables) TM_RETURN_IF_ERROR(CheckNoWriter(core, *table));
  TM_RETURN_IF_ERROR(version.CommitAt(epoch).status());
  Change change{{.rollback = epoch}};
  change.on_publish = [&core] {
    ++core.rollbacks;
    core.incomplete_after.reset();
    for (auto& [id, table] : core.tables) {
      table.pieces.clear();
      table.watermarks.clear();
      table.last_seals.clear();
    }
  };
  return turn.Write(std::move(change));
}

}  // namespace tidemark::internal

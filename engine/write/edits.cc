#include "engine/write/edits.h"

#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {
absl::Status CreateTable(const VersionLog::Turn& turn, std::string_view name,
                         const TableOptions& options) {
  TM_RETURN_IF_ERROR(CheckTableInfo(name, options));
  if (const TableVersion* table = turn.state().version.FindTable(name)) {
    if (table->options == options) return absl::OkStatus();
    return AlreadyExists("table ", Quote(name),
                         " exists with other options; alter it, drop it, or give the same ones");
  }
  return turn.Write({{.created_table = TableInfo{std::string(name), options},
                      .created_id = turn.state().version.next_table_id}});
}

absl::Status DropTable(const VersionLog::Turn& turn, const PendingTables& pending,
                       std::string_view name) {
  TM_ASSIGN_OR_RETURN(const TableVersion* table, turn.state().version.TableNamed(name));
  TM_RETURN_IF_ERROR(pending.Find(table->id)->CheckNoWriter());
  return turn.Write({{.dropped_table = table->id}});
}

absl::StatusOr<Alteration> AlterTable(const VersionLog::Turn& turn, const PendingTables& pending,
                                      std::string_view name, const TableOptions& options) {
  TM_ASSIGN_OR_RETURN(const TableVersion* table, turn.state().version.TableNamed(name));
  TM_RETURN_IF_ERROR(CheckAlteration(*table, options));
  const std::shared_ptr<PendingRows> rows = pending.Find(table->id);
  TM_RETURN_IF_ERROR(rows->CheckNoWriter());
  if (table->options == options) return Alteration::kDone;
  const TableView& view = *turn.state().ViewOf(table->id);
  const PrefixRule prefix(options);
  if (prefix != view.prefix) {
    if (std::ranges::any_of(rows->ListLayers(/*with_unsealed=*/false), &Layer::has_markers)) {
      return FailedPrecondition("table ", Quote(name),
                                " has deletes of its present prefix that are ",
                                "sealed and not committed; commit them first");
    }
    if (view.files->has_markers() || std::ranges::any_of(view.layers, &Layer::has_markers))
      return Alteration::kMarkersInTheWay;
  }
  TM_RETURN_IF_ERROR(turn.Write({{.tables = {{.table = table->id, .options = options}}}}));
  return prefix == view.prefix || prefix.empty() || table->files->empty()
             ? Alteration::kDone
             : Alteration::kFilesLackFilters;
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

absl::Status Rollback(const VersionLog::Turn& turn, const PendingTables& pending, Epoch epoch) {
  for (const auto& rows : pending.List()) TM_RETURN_IF_ERROR(rows->CheckNoWriter());
  TM_RETURN_IF_ERROR(turn.state().version.CommitAt(epoch).status());
  return turn.Write({{.rollback = epoch}});
}

}  // namespace tidemark::internal

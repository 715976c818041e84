// `tidemark load`: the records of a file become rows of a table, in one commit or none.
//
// With --key, any record will do. Without it, records are rows as `scan --json` writes them.

#include <iostream>

#include "tools/cli/commands.h"
#include "tools/cli/open_store.h"
#include "tools/cli/row_loader.h"
#include "tools/common/names.h"
#include "tools/common/process.h"
#include "tools/common/progress.h"

namespace tidemark::tools {
namespace {

std::optional<TableOptions> FindTable(const Store& store, std::string_view name) {
  for (const TableInfo& table : store.ListTables()) {
    if (table.name == name) return table.options;
  }
  return std::nullopt;
}

absl::StatusOr<std::unique_ptr<RecordReader>> OpenRecords(const LoadFlags& flags) {
  std::vector<WantedColumn> columns = {{flags.key_column.value_or("key"), "--key"}};
  if (flags.value_column) columns.push_back({*flags.value_column, "--value"});
  if (flags.time_column) columns.push_back({*flags.time_column, "--time"});
  return RecordReader::Open(flags.file, columns, flags.input);
}

// What the table has, or is to be made with. `first` may be null.
absl::StatusOr<TableOptions> ChooseOptions(const LoadFlags& flags, const Record* first,
                                           const std::optional<TableOptions>& existing) {
  TableOptions options = existing.value_or(TableOptions());
  const bool rows_have_times = !flags.key_column && first != nullptr && IsTime(first->Find("time"));
  if (flags.time_column || (!existing && rows_have_times)) options.watermark = WatermarkKind::kTime;
  options.watermark = flags.watermark.value_or(options.watermark);
  options.vnode_count = flags.vnode_count.value_or(options.vnode_count);
  if (!existing || options == *existing) return options;
  return InvalidArgument("table ", Quote(flags.table), " is there with ", existing->vnode_count,
                         " vnodes and a watermark of kind ",
                         kWatermarkKinds.Of(existing->watermark),
                         "; leave out --vnodes, --watermark and --time");
}

// Gives the number of records. `record` is the first, or null.
absl::StatusOr<uint64_t> LoadAndCommit(const LoadFlags& flags, RecordReader& records,
                                       const Record* record, const TableOptions& table,
                                       Store& store) {
  const CommitInfo last = store.LastCommit();
  if (last.epoch == UINT64_MAX) return FailedPrecondition("no epoch is above ", last.epoch);
  TM_ASSIGN_OR_RETURN(Writer writer, store.NewWriter(flags.table));
  RowLoader loader(flags, table, writer);
  Progress progress("loading");
  uint64_t count = 0;
  for (; record != nullptr; ++count) {
    TM_RETURN_IF_ERROR(loader.Put(*record));
    progress.SetBytes(records.bytes_read(), records.size());
    TM_ASSIGN_OR_RETURN(record, records.Next());
  }
  // Ctrl-C also stops whoever feeds a pipe, and that is not the end of the input.
  TM_RETURN_IF_ERROR(CheckInterrupt());
  TM_RETURN_IF_ERROR(writer.Seal(last.epoch + 1));
  TM_RETURN_IF_ERROR(
      store.Commit(last.epoch + 1, {.metadata = flags.metadata.value_or(last.metadata)}));
  progress.Finish();
  loader.WarnOfEmptyKeys();
  return count;
}

absl::StatusOr<uint64_t> CountRows(const Store& store, std::string_view table) {
  TM_ASSIGN_OR_RETURN(const Snapshot snapshot, store.NewSnapshot());
  TM_ASSIGN_OR_RETURN(const Reader reader, snapshot.Read(table));
  uint64_t count = 0;
  Iterator row = reader.Scan(VnodeSet::All());
  for (; row.Valid(); row.Next(), ++count) TM_RETURN_IF_ERROR(CheckInterrupt());
  TM_RETURN_IF_ERROR(row.status());
  return count;
}

}  // namespace

absl::Status Run(const LoadFlags& flags, const Options& options) {
  // The input comes first, so that a wrong file name or column makes no store.
  TM_ASSIGN_OR_RETURN(const auto records, OpenRecords(flags));
  TM_ASSIGN_OR_RETURN(const Record* const first, records->Next());
  Options opening = options;
  opening.create_if_missing = true;
  TM_ASSIGN_OR_RETURN(const auto store, Store::Open(flags.store, opening));
  const std::optional<TableOptions> existing = FindTable(*store, flags.table);
  TM_ASSIGN_OR_RETURN(const TableOptions table, ChooseOptions(flags, first, existing));
  TM_RETURN_IF_ERROR(store->CreateTable(flags.table, table));

  const absl::StatusOr<uint64_t> count = LoadAndCommit(flags, *records, first, table, *store);
  if (!count.ok()) {
    if (!existing) store->DropTable(flags.table).IgnoreError();
    return count.status();
  }
  std::cout << "loaded " << Plural(*count, "record") << " into " << Quote(flags.table)
            << " at epoch " << store->LastCommit().epoch << std::flush;
  // The commit stands, whatever becomes of the count.
  if (const absl::StatusOr<uint64_t> rows = CountRows(*store, flags.table); rows.ok())
    std::cout << "; it now has " << Plural(*rows, "row");
  std::cout << '\n';
  if (const uint64_t late = store->GetStats().write.late_writes; late > 0) {
    std::cerr << "warning: the table's watermark hides " << CountText(late) << " of them\n";
  }
  return store->Close();
}

}  // namespace tidemark::tools

// `tidemark load`: the records of a file become rows of a table, in one commit or none.
//
// With --key, any record will do. Without it, records are rows as `scan --json` writes them.

#include <iostream>

#include "tools/cli/commands.h"
#include "tools/cli/open_store.h"
#include "tools/common/names.h"
#include "tools/common/parse.h"
#include "tools/common/process.h"
#include "tools/common/progress.h"

namespace tidemark::tools {
namespace {

bool IsTime(const Field* field) {
  return field != nullptr && field->kind != Field::Kind::kNull && !field->text.empty();
}

// Turns records into puts.
class RowLoader {
 public:
  RowLoader(const LoadFlags& flags, const TableOptions& table, Writer& writer)
      : flags_(flags), table_(table), writer_(writer) {}

  absl::Status Put(const Record& record) {
    if (!flags_.key_column) TM_RETURN_IF_ERROR(CheckIsRow(record));
    TM_ASSIGN_OR_RETURN(const std::string key, KeyOf(record));
    if (key.empty() && flags_.key_column && empty_keys_++ == 0) first_empty_key_line_ = record.line;
    TM_ASSIGN_OR_RETURN(const std::string value, ValueOf(record));
    TM_ASSIGN_OR_RETURN(const Vnode vnode, VnodeFor(record, key));
    TM_ASSIGN_OR_RETURN(const std::optional<EventTime> time, TimeOf(record));
    const absl::Status status =
        time ? writer_.Put(vnode, key, value, *time) : writer_.Put(vnode, key, value);
    return status.ok() ? status : WithContext(status, Cat(record.file, ": line ", record.line));
  }

  // An empty key is a key, but in a column it is more often a row of totals or of units.
  void WarnOfEmptyKeys() const {
    if (empty_keys_ == 0) return;
    std::cerr << "warning: the key is empty in " << Plural(empty_keys_, "record")
              << ", first in line " << first_empty_key_line_ << '\n';
  }

 private:
  // Any other field would be lost.
  absl::Status CheckIsRow(const Record& record) const {
    for (const Field& field : record.fields) {
      const std::string name = NormalName(field.name);
      if (name.empty() || name == "vnode" || name == "key" || name == "value" || name == "time" ||
          name == NormalName(flags_.time_column.value_or(""))) {
        continue;
      }
      return record.Locate(InvalidArgument("a row has vnode, key, value and time; to load other "
                                           "records, name their key's column with --key"),
                           &field);
    }
    return absl::OkStatus();
  }

  std::string BytesOf(const Record& record, const Field& field) const {
    const bool escaped = !flags_.key_column && record.is_json() && field.kind == Field::Kind::kText;
    return escaped ? Unescape(field.text) : field.text;
  }

  absl::StatusOr<std::string> KeyOf(const Record& record) const {
    const std::string column = flags_.key_column.value_or("key");
    TM_RETURN_IF_ERROR(record.Text(column).status());
    return BytesOf(record, *record.Find(column));
  }

  absl::StatusOr<std::string> ValueOf(const Record& record) const {
    if (flags_.key_column && !flags_.value_column) return record.ToJson();
    if (!flags_.key_column && record.Find("value") == nullptr) {
      return ErrorAt(record.file, record.line, 1,
                     "there is no field value; to load whole records, pass --key");
    }
    TM_ASSIGN_OR_RETURN(const Field* const field,
                        record.Get(flags_.value_column.value_or("value")));
    return BytesOf(record, *field);
  }

  absl::StatusOr<Vnode> VnodeFor(const Record& record, std::string_view key) const {
    const Field* const field = flags_.key_column ? nullptr : record.Find("vnode");
    if (field == nullptr) return VnodeOf(key, table_.vnode_count);
    absl::StatusOr<Vnode> vnode = ParseInteger<Vnode>(field->text, "a vnode");
    if (vnode.ok() && *vnode >= table_.vnode_count) {
      vnode = InvalidArgument("the table has ", table_.vnode_count, " vnodes, and so no vnode ",
                              *vnode, "; --vnodes sets the number for a new table");
    }
    TM_RETURN_IF_ERROR(record.Locate(vnode.status(), field));
    return vnode;
  }

  absl::StatusOr<std::optional<EventTime>> TimeOf(const Record& record) const {
    if (table_.watermark != WatermarkKind::kTime) {
      const Field* const field = flags_.key_column ? nullptr : record.Find("time");
      if (!IsTime(field) || field->text == "0") return std::optional<EventTime>();
      return record.Locate(InvalidArgument("only a time table has times"), field);
    }
    const std::string column = flags_.time_column.value_or("time");
    if (record.Find(column) == nullptr) {
      return ErrorAt(record.file, record.line, 1,
                     Cat("there is no field ", Excerpt(column),
                         "; a time table needs a time, whose column --time names"));
    }
    TM_ASSIGN_OR_RETURN(const std::string_view text, record.Text(column));
    if (!flags_.time_format.covers_numbers()) {
      if (const auto own = ParseInteger<EventTime>(text, "it"); own.ok())
        return std::optional(*own);
    }
    const absl::StatusOr<absl::Time> time = flags_.time_format.Parse(text);
    TM_RETURN_IF_ERROR(record.Locate(time.status(), record.Find(column)));
    return std::optional(absl::ToUnixMillis(*time));
  }

  const LoadFlags& flags_;
  const TableOptions table_;
  Writer& writer_;
  uint64_t empty_keys_ = 0;
  uint64_t first_empty_key_line_ = 0;
};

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
  if (flags.time_column && options.watermark != WatermarkKind::kTime) {
    return InvalidArgument("--time goes with --watermark time only");
  }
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
            << " at epoch " << store->LastCommit().epoch << '\n';
  if (const uint64_t late = store->GetStats().write.late_writes; late > 0) {
    std::cerr << "warning: the table's watermark hides " << CountText(late) << " of them\n";
  }
  return store->Close();
}

}  // namespace tidemark::tools

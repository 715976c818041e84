// `tidemark get`, `tidemark scan` and `tidemark follow`.

#include <unistd.h>

#include <iostream>

#include "tools/cli/commands.h"
#include "tools/cli/open_store.h"
#include "tools/common/json_writer.h"
#include "tools/common/process.h"
#include "tools/common/progress.h"

namespace tidemark::tools {
namespace {

void PrintRowJson(Vnode vnode, std::string_view key, const KeyFormat& format,
                  std::string_view value, std::optional<EventTime> time,
                  std::string_view change = {}) {
  JsonWriter json(std::cout);
  json.BeginObject();
  if (!change.empty()) json.Name("change").Text(change);
  json.Name("vnode").Number(vnode).Name("key").Bytes(key);
  WriteFields(json, "fields", key, format);
  json.Name("value").Bytes(value);
  if (time) json.Name("time").Number(*time);
  json.EndObject();
  std::cout << '\n';
}

absl::Status GetRow(const GetFlags& flags, const Snapshot& snapshot) {
  TM_ASSIGN_OR_RETURN(const Reader reader, snapshot.Read(flags.table));
  const TableOptions table = reader.table_options();
  TM_ASSIGN_OR_RETURN(const std::string key, flags.key.In(table.key_format));
  Row row;
  TM_ASSIGN_OR_RETURN(const bool found, reader.Get(flags.vnode, key, &row.value, &row.time));
  if (!found) {
    return NotFound("vnode ", flags.vnode, " of table ", Quote(flags.table), " has no key ",
                    ShortKeyText(key, table.key_format), " at epoch ", snapshot.epoch(),
                    "; `tidemark explain` says why");
  }
  const auto time =
      table.watermark == WatermarkKind::kTime ? std::optional(row.time) : std::nullopt;
  if (flags.json) {
    PrintRowJson(flags.vnode, key, table.key_format, row.value, time);
  } else {
    std::cout << ValueText(row.value, time) << '\n';
  }
  return absl::OkStatus();
}

absl::StatusOr<ScanOptions> ScanOptionsOf(const ScanFlags& flags, const KeyFormat& format) {
  ScanOptions options = flags.scan;
  TM_ASSIGN_OR_RETURN(options.prefix, flags.prefix.In(format));
  if (flags.from) {
    TM_ASSIGN_OR_RETURN(options.from, flags.from->In(format));
  }
  if (flags.to) {
    TM_ASSIGN_OR_RETURN(options.to, flags.to->In(format));
  }
  return options;
}

absl::Status ScanRows(const ScanFlags& flags, const Snapshot& snapshot) {
  TM_ASSIGN_OR_RETURN(const Reader reader, snapshot.Read(flags.table));
  const TableOptions table = reader.table_options();
  const bool has_times = table.watermark == WatermarkKind::kTime;
  TM_ASSIGN_OR_RETURN(const ScanOptions options, ScanOptionsOf(flags, table.key_format));
  Progress progress("scanning");
  // Rows on a terminal show their own progress, and so may those in a pipe to a pager.
  if (!flags.count && lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0) progress.Finish();

  uint64_t count = 0;
  uint64_t bytes = 0;
  Iterator row = reader.Scan(flags.vnodes, options);
  for (; row.Valid(); row.Next(), ++count) {
    TM_RETURN_IF_ERROR(CheckOutput(std::cout));
    progress.SetBytes(bytes += row.key().size() + row.value().size(), 0);
    if (flags.count) continue;
    const auto time = has_times ? std::optional(row.time()) : std::nullopt;
    if (flags.json) {
      PrintRowJson(row.vnode(), row.key(), table.key_format, row.value(), time);
    } else {
      std::cout << RowText(row.vnode(), row.key(), table.key_format, row.value(), time) << '\n';
    }
  }
  progress.Finish();
  if (flags.count && row.status().ok()) std::cout << count << '\n';
  if (absl::IsOutOfRange(row.status()) && count > 0 && !flags.count) {
    // Starting over would print them twice.
    return ReportErrors({WithContext(row.status(), Cat("after ", Plural(count, "row")))});
  }
  return row.status();
}

// Prints what turns a copy of the table at `seen`, or an empty one, into the snapshot's.
absl::Status PrintBatch(const FollowFlags& flags, const Snapshot& snapshot,
                        const std::optional<CommitInfo>& seen) {
  TM_ASSIGN_OR_RETURN(const Reader reader, snapshot.Read(flags.table));
  const TableOptions table = reader.table_options();
  const auto print = [&](std::string_view sign, const auto& at, std::string_view value,
                         EventTime time) {
    const auto shown = table.watermark == WatermarkKind::kTime ? std::optional(time) : std::nullopt;
    if (flags.json) return PrintRowJson(at.vnode(), at.key(), table.key_format, value, shown, sign);
    std::cout << sign << ' ' << RowText(at.vnode(), at.key(), table.key_format, value, shown)
              << '\n';
  };
  if (seen) {
    TM_ASSIGN_OR_RETURN(ChangeIterator change, snapshot.ChangesSince(flags.table, *seen));
    for (; change.Valid(); change.Next()) {
      TM_RETURN_IF_ERROR(CheckOutput(std::cout));
      if (const auto& row = change.before()) print("-", change, row->value, row->time);
      if (const auto& row = change.after()) print("+", change, row->value, row->time);
    }
    TM_RETURN_IF_ERROR(change.status());
  } else {
    Iterator row = reader.Scan(VnodeSet::All());
    for (; row.Valid(); row.Next()) {
      TM_RETURN_IF_ERROR(CheckOutput(std::cout));
      print("+", row, row.value(), row.time());
    }
    TM_RETURN_IF_ERROR(row.status());
  }
  std::cout << (flags.json ? Cat(R"({"epoch": )", snapshot.epoch(), "}\n")
                           : Cat("epoch: ", snapshot.epoch(), "\n"))
            << std::flush;
  return CheckOutput(std::cout);
}

absl::Status Follow(const FollowFlags& flags, Store& store) {
  constexpr std::chrono::milliseconds kBetweenLooksForCtrlC(500);
  std::optional<CommitInfo> seen;
  if (flags.since) {
    TM_ASSIGN_OR_RETURN(const Snapshot start, store.NewSnapshot(flags.since));
    TM_ASSIGN_OR_RETURN(seen, start.Commit());
  }
  while (true) {
    {
      TM_ASSIGN_OR_RETURN(const Snapshot snapshot, store.NewSnapshot());
      TM_RETURN_IF_ERROR(PrintBatch(flags, snapshot, seen));
      TM_ASSIGN_OR_RETURN(seen, snapshot.Commit());
    }
    absl::Status waited;
    do {
      TM_RETURN_IF_ERROR(CheckInterrupt());
      waited = store.WaitForCommit(*seen, kBetweenLooksForCtrlC).status();
    } while (absl::IsDeadlineExceeded(waited));
    TM_RETURN_IF_ERROR(waited);
  }
}

}  // namespace

absl::Status Run(const FollowFlags& flags, const Options& options) {
  Options read_only = options;
  read_only.read_only = true;
  TM_ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, Store::Open(flags.store, read_only));
  const absl::Status end = Follow(flags, *store);
  return absl::IsOutOfRange(end) ? WithContext(end, "lost its place") : end;
}

absl::Status Run(const GetFlags& flags, const Options& options) {
  return ReadPast(flags.store, flags.view, options, std::bind_front(GetRow, std::cref(flags)));
}

absl::Status Run(const ScanFlags& flags, const Options& options) {
  return ReadPast(flags.store, flags.view, options, std::bind_front(ScanRows, std::cref(flags)));
}

}  // namespace tidemark::tools

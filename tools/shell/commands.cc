#include "tools/shell/commands.h"

#include <algorithm>
#include <chrono>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "tools/common/format.h"
#include "tools/common/key_text.h"
#include "tools/common/names.h"
#include "tools/common/parse.h"
#include "tools/common/process.h"

namespace tidemark::tools {
namespace {

absl::StatusOr<Epoch> ParseEpoch(std::string_view text) {
  return ParseInteger<Epoch>(text, "an epoch");
}

absl::StatusOr<Vnode> ParseVnode(std::string_view text) {
  return ParseInteger<Vnode>(text, "a vnode");
}

absl::StatusOr<WallTime> ParseUnixMillis(std::string_view text) {
  constexpr auto kFurthest =
      std::chrono::floor<std::chrono::milliseconds>(WallTime::duration::max());
  TM_ASSIGN_OR_RETURN(const int64_t count, ParseInteger<int64_t>(text, "a time in milliseconds"));
  const std::chrono::milliseconds millis(count);
  if (millis > kFurthest || millis < -kFurthest) {
    return InvalidArgument("a time is within ", kFurthest.count(), " ms of 1970, not ", count);
  }
  return WallTime(millis);
}

template <std::integral T>
absl::StatusOr<std::optional<T>> IntegerOption(const Arguments& arguments, std::string_view name) {
  const std::optional<std::string_view> text = arguments.Option(name);
  if (!text) return std::optional<T>();
  TM_ASSIGN_OR_RETURN(const T value, ParseInteger<T>(*text, name));
  return std::optional(value);
}

// The table in the first argument, under the view in the options.
absl::StatusOr<Session::Source> SourceOf(const Session& session, const Arguments& arguments) {
  TM_ASSIGN_OR_RETURN(const auto epoch, IntegerOption<Epoch>(arguments, "at"));
  return session.Read(arguments[0], {epoch, arguments.Option("snapshot")});
}

absl::StatusOr<TableOptions> WithGivenOptions(TableOptions options, const Arguments& arguments) {
  TM_ASSIGN_OR_RETURN(const auto vnodes, IntegerOption<uint32_t>(arguments, "vnodes"));
  TM_ASSIGN_OR_RETURN(const auto length, IntegerOption<uint32_t>(arguments, "prefix"));
  TM_ASSIGN_OR_RETURN(const auto fields, IntegerOption<uint32_t>(arguments, "prefix-fields"));
  options.vnode_count = vnodes.value_or(options.vnode_count);
  if (length || fields) {
    options.prefix_length = length.value_or(0);
    options.prefix_fields = fields.value_or(0);
  }
  if (const auto format = arguments.Option("key")) {
    TM_ASSIGN_OR_RETURN(options.key_format, KeyFormat::Parse(*format));
  }
  if (const auto kind = arguments.Option("watermark")) {
    TM_ASSIGN_OR_RETURN(options.watermark, kWatermarkKinds.Parse(*kind));
  }
  if (const auto compression = arguments.Option("compression")) {
    TM_ASSIGN_OR_RETURN(options.compression, kCompressions.Parse(*compression));
  }
  return options;
}

absl::Status Create(Session& session, const Arguments& arguments) {
  TM_ASSIGN_OR_RETURN(const TableOptions options, WithGivenOptions({}, arguments));
  return session.CreateTable(arguments[0], options);
}

absl::Status Alter(Session& session, const Arguments& arguments) {
  TM_ASSIGN_OR_RETURN(const TableOptions before, session.OptionsOf(arguments[0]));
  TM_ASSIGN_OR_RETURN(const TableOptions options, WithGivenOptions(before, arguments));
  return session.AlterTable(arguments[0], options);
}

// Serves `put`, `append`, `delete` and `delete-prefix`.
absl::Status Write(Session& session, const Arguments& arguments) {
  TM_ASSIGN_OR_RETURN(const Vnode vnode, ParseVnode(arguments[1]));
  TM_ASSIGN_OR_RETURN(const auto time, IntegerOption<EventTime>(arguments, "time"));
  return session.Write(arguments[0], [&](Writer& writer, const KeyFormat& format) {
    TM_ASSIGN_OR_RETURN(const std::string key, arguments.KeyAt(2, format));
    if (arguments.command() == "delete") return writer.Delete(vnode, key);
    if (arguments.command() == "delete-prefix") return writer.DeletePrefix(vnode, key);
    const std::string& value = arguments[3];
    if (arguments.command() == "append")
      return (time ? writer.Append(vnode, key, value, *time) : writer.Append(vnode, key, value))
          .status();
    return time ? writer.Put(vnode, key, value, *time) : writer.Put(vnode, key, value);
  });
}

absl::Status SetWatermark(Session& session, const Arguments& arguments) {
  Watermark watermark;
  TM_ASSIGN_OR_RETURN(watermark.vnodes, VnodeSet::Parse(arguments[1]));
  TM_ASSIGN_OR_RETURN(const TableOptions options, session.OptionsOf(arguments[0]));
  if (options.watermark == WatermarkKind::kTime) {
    TM_ASSIGN_OR_RETURN(watermark.bound,
                        ParseInteger<EventTime>(arguments[2], "a time table's bound"));
  } else {
    TM_ASSIGN_OR_RETURN(watermark.bound, arguments.KeyAt(2, options.key_format));
  }
  return session.SetWatermark(arguments[0], std::move(watermark));
}

absl::Status Seal(Session& session, const Arguments& arguments) {
  TM_ASSIGN_OR_RETURN(const Epoch epoch, ParseEpoch(arguments[0]));
  return session.Seal(epoch);
}

absl::Status Commit(Session& session, const Arguments& arguments) {
  TM_ASSIGN_OR_RETURN(const Epoch epoch, ParseEpoch(arguments[0]));
  CommitOptions options{.metadata = std::string(arguments.Option("meta").value_or(""))};
  if (const auto clock = arguments.Option("clock")) {
    TM_ASSIGN_OR_RETURN(options.time, ParseUnixMillis(*clock));
  }
  return session.Commit(epoch, options);
}

absl::Status TakeSnapshot(Session& session, const Arguments& arguments) {
  TM_ASSIGN_OR_RETURN(const auto epoch, IntegerOption<Epoch>(arguments, "at"));
  return session.TakeSnapshot(arguments[0], epoch);
}

absl::Status Retain(Session& session, const Arguments& arguments) {
  Retention retention{.commits = Retention::kAll};
  if (arguments[0] != "all") {
    TM_ASSIGN_OR_RETURN(retention.commits,
                        ParseInteger<uint64_t>(arguments[0], "a count of commits"));
  }
  if (const auto age = arguments.Option("age")) {
    TM_ASSIGN_OR_RETURN(retention.age, ParseDuration(*age));
  }
  return session.store().SetRetention(retention);
}

absl::Status Advance(Session& session, const Arguments& arguments) {
  TM_ASSIGN_OR_RETURN(const Epoch epoch, ParseEpoch(arguments[0]));
  return session.store().AdvanceSafeEpoch(epoch);
}

absl::Status Rollback(Session& session, const Arguments& arguments) {
  TM_ASSIGN_OR_RETURN(const Epoch epoch, ParseEpoch(arguments[0]));
  return session.Rollback(epoch);
}

absl::Status Get(const Session& session, const Arguments& arguments, std::ostream& out) {
  TM_ASSIGN_OR_RETURN(const Vnode vnode, ParseVnode(arguments[1]));
  TM_ASSIGN_OR_RETURN(const Session::Source source, SourceOf(session, arguments));
  TM_ASSIGN_OR_RETURN(const std::string key, arguments.KeyAt(2, source.options.key_format));
  Row row;
  TM_ASSIGN_OR_RETURN(const bool found, source.reader().Get(vnode, key, &row.value, &row.time));
  out << (found ? ValueText(row.value, source.TimeOf(row.time)) : "(none)") << '\n';
  return absl::OkStatus();
}

absl::StatusOr<ScanOptions> ScanOptionsOf(const Arguments& arguments, const KeyFormat& format) {
  ScanOptions options{.reverse = arguments.Flag("reverse"), .by_key = arguments.Flag("by-key")};
  TM_ASSIGN_OR_RETURN(options.from, arguments.KeyOption("from", format));
  TM_ASSIGN_OR_RETURN(options.to, arguments.KeyOption("to", format));
  TM_ASSIGN_OR_RETURN(const std::optional<Key> prefix, arguments.KeyOption("prefix", format));
  options.prefix = prefix.value_or(Key());
  TM_ASSIGN_OR_RETURN(options.since, IntegerOption<EventTime>(arguments, "since"));
  TM_ASSIGN_OR_RETURN(options.limit, IntegerOption<uint64_t>(arguments, "limit"));
  if (const auto warmup = arguments.Option("warmup")) {
    TM_ASSIGN_OR_RETURN(options.warmup, kWarmups.Parse(*warmup));
  }
  return options;
}

// Serves `count` too.
absl::Status Scan(const Session& session, const Arguments& arguments, std::ostream& out) {
  TM_ASSIGN_OR_RETURN(const VnodeSet vnodes, VnodeSet::Parse(arguments[1]));
  TM_ASSIGN_OR_RETURN(const Session::Source source, SourceOf(session, arguments));
  const KeyFormat& format = source.options.key_format;
  TM_ASSIGN_OR_RETURN(const ScanOptions options, ScanOptionsOf(arguments, format));
  const bool show_rows = arguments.command() == "scan";
  uint64_t count = 0;
  Iterator row = source.reader().Scan(vnodes, options);
  for (; row.Valid(); row.Next(), ++count) {
    TM_RETURN_IF_ERROR(CheckOutput(out));
    if (!show_rows) continue;
    out << RowText(row.vnode(), row.key(), format, row.value(), source.TimeOf(row.time())) << '\n';
  }
  TM_RETURN_IF_ERROR(row.status());
  out << "rows: " << count << '\n';
  return absl::OkStatus();
}

absl::Status GetWatermark(const Session& session, const Arguments& arguments, std::ostream& out) {
  TM_ASSIGN_OR_RETURN(const Vnode vnode, ParseVnode(arguments[1]));
  TM_ASSIGN_OR_RETURN(const Session::Source source, SourceOf(session, arguments));
  TM_ASSIGN_OR_RETURN(const std::optional<Bound> bound, source.reader().GetWatermark(vnode));
  out << (bound ? BoundText(*bound, source.options.key_format) : "(none)") << '\n';
  return absl::OkStatus();
}

absl::Status Changes(const Session& session, const Arguments& arguments, std::ostream& out) {
  TM_ASSIGN_OR_RETURN(const Epoch from, ParseEpoch(arguments[1]));
  TM_ASSIGN_OR_RETURN(const Epoch to, ParseEpoch(arguments[2]));
  TM_ASSIGN_OR_RETURN(const Session::Source source, session.Read(arguments[0], {to, {}}));
  TM_ASSIGN_OR_RETURN(const Snapshot snapshot, session.store().NewSnapshot(to));
  TM_ASSIGN_OR_RETURN(ChangeIterator change, snapshot.Changes(arguments[0], from));
  uint64_t count = 0;
  const auto show = [&](std::string_view sign, const std::optional<Row>& row) {
    if (!row) return;
    out << sign
        << RowText(change.vnode(), change.key(), source.options.key_format, row->value,
                   source.TimeOf(row->time))
        << '\n';
    ++count;
  };
  for (; change.Valid(); change.Next()) {
    TM_RETURN_IF_ERROR(CheckOutput(out));
    show("- ", change.before());
    show("+ ", change.after());
  }
  TM_RETURN_IF_ERROR(change.status());
  out << "rows: " << count << '\n';
  return absl::OkStatus();
}

absl::Status Epochs(const Session& session, const Arguments& /*none*/, std::ostream& out) {
  const CommitInfo last = session.store().LastCommit();
  out << "safe=" << session.store().SafeEpoch() << " committed=" << last.epoch
      << " meta=" << Quote(last.metadata) << '\n';
  return absl::OkStatus();
}

absl::Status EpochAt(const Session& session, const Arguments& arguments, std::ostream& out) {
  TM_ASSIGN_OR_RETURN(const int64_t millis,
                      ParseInteger<int64_t>(arguments[0], "a time in milliseconds"));
  TM_ASSIGN_OR_RETURN(const Epoch epoch,
                      session.store().EpochAt(EndOfMillisecond(absl::FromUnixMillis(millis))));
  out << epoch << '\n';
  return absl::OkStatus();
}

absl::Status Tables(const Session& session, const Arguments& /*none*/, std::ostream& out) {
  const std::vector<TableInfo> tables = session.store().ListTables();
  for (const auto& [name, options] : tables) {
    out << Quote(name) << " vnodes=" << options.vnode_count
        << " watermark=" << kWatermarkKinds.Of(options.watermark)
        << " prefix=" << options.prefix_length
        << " compression=" << kCompressions.Of(options.compression);
    if (!options.key_format.empty()) out << " key=" << options.key_format.ToString();
    if (options.prefix_fields > 0) out << " prefix-fields=" << options.prefix_fields;
    out << '\n';
  }
  out << "rows: " << tables.size() << '\n';
  return absl::OkStatus();
}

absl::Status ShowStats(const Session& session, const Arguments& /*none*/, std::ostream& out) {
  const std::vector<Metric> metrics = session.store().GetStats().ToMetrics({.vnodes = true});
  for (const Metric& metric : metrics) {
    // A space in a table's name would make a third word.
    out << absl::StrReplaceAll(metric.name, {{" ", "\\x20"}})
        << absl::StrFormat(" %.15g\n", metric.value);
  }
  out << "rows: " << metrics.size() << '\n';
  return absl::OkStatus();
}

absl::Status Help(const Session& /*session*/, const Arguments& arguments, std::ostream& out) {
  if (arguments.size() == 1) {
    TM_ASSIGN_OR_RETURN(const ShellCommand* const command, FindShellCommand(arguments[0]));
    out << command->synopsis << "\n  " << command->summary << '\n';
    return absl::OkStatus();
  }
  TextTable table({"command", "does"});
  for (const ShellCommand& command : ShellCommands()) {
    std::string required(command.synopsis.substr(0, command.synopsis.find(" [")));
    if (required.size() < command.synopsis.size()) required += " ...";
    table.Add({required, std::string(command.summary)});
  }
  table.Add({"exit", "leaves, and gives up what is not committed"});
  table.Print(out, "");
  out << R"(VNODES is `all` or like 0-3,7. Bytes are bare, or in double quotes with \", \\ and \xNN.)"
      << "\nWith a FORMAT like string,int64 a key is like (ada,-5), and its leading part (ada).\n";
  return absl::OkStatus();
}

constexpr ShellCommand kCommands[] = {
    {"create T [vnodes=N] [watermark=ascending|descending|time] [prefix=N] "
     "[compression=auto|none|lz4|zstd] [key=FORMAT] [prefix-fields=N]",
     "makes a table", Create},
    {"alter T [vnodes=N] [watermark=ascending|descending|time] [prefix=N] "
     "[compression=auto|none|lz4|zstd] [key=FORMAT] [prefix-fields=N]",
     "changes the prefix, the compression or the key format", Alter},
    {"drop T", "removes a table, and its unsealed writes",
     +[](Session& session, const Arguments& arguments) { return session.DropTable(arguments[0]); }},
    {"tables", "lists the tables and their options", Tables},
    {"put T VNODE KEY VALUE [time=N]", "writes a row; with time= in time tables only", Write},
    {"append T VNODE PREFIX VALUE [time=N]", "adds a row at the end of a list", Write},
    {"delete T VNODE KEY", "deletes a row", Write},
    {"delete-prefix T VNODE PREFIX", "deletes all rows under one whole prefix", Write},
    {"watermark T VNODES BOUND", "expires rows, from the next seal on", SetWatermark},
    {"seal EPOCH", "labels the unsealed writes of all tables", Seal},
    {"commit EPOCH [meta=BYTES] [clock=UNIX_MS]", "seals if need be, and makes it durable", Commit},
    {"get T VNODE KEY [at=EPOCH] [snapshot=NAME]", "reads a row", Get},
    {"scan T VNODES [from=K] [to=K] [prefix=K] [since=N] [reverse] [by-key] [limit=N] "
     "[warmup=none|raw|decoded] [at=EPOCH] [snapshot=NAME]",
     "reads rows in order", Scan},
    {"count T VNODES [from=K] [to=K] [prefix=K] [since=N] [reverse] [by-key] [limit=N] "
     "[warmup=none|raw|decoded] [at=EPOCH] [snapshot=NAME]",
     "counts the rows that scan would give", Scan},
    {"get-watermark T VNODE [at=EPOCH] [snapshot=NAME]", "reads a vnode's bound", GetWatermark},
    {"changes T FROM TO", "lists what differs between two epochs", Changes},
    {"snapshot NAME [at=EPOCH]", "holds on to an epoch, by default the last commit", TakeSnapshot},
    {"release NAME", "lets a snapshot go",
     +[](Session& session, const Arguments& arguments) {
       return session.ReleaseSnapshot(arguments[0]);
     }},
    {"epochs", "shows the safe epoch and the last commit", Epochs},
    {"epoch-at UNIX_MS", "finds the last commit at or before a time", EpochAt},
    {"retain N|all [age=DURATION]", "sets how many commits stay readable", Retain},
    {"advance EPOCH", "moves the safe epoch forward", Advance},
    {"rollback EPOCH", "returns to a retained commit, and discards all after it", Rollback},
    {"flush", "moves committed rows from the journal to SSTs",
     +[](Session& session, const Arguments&) { return session.store().Flush(); }},
    {"compact T", "leaves one run, of what the retained epochs need",
     +[](Session& session, const Arguments& arguments) {
       return session.store().Compact(arguments[0]);
     }},
    {"settle", "waits until no background work is due",
     +[](Session& session, const Arguments&) { return session.store().WaitForIdle(); }},
    {"refresh", "with --read-only, catches up with the writer",
     +[](Session& session, const Arguments&) { return session.Refresh(); }},
    {"reopen", "closes and opens the store; releases snapshots",
     +[](Session& session, const Arguments&) { return session.Open(); }},
    {"stats", "lists every metric", ShowStats},
    {"help [COMMAND]", "lists the commands, or the options of one", Help},
};

}  // namespace

std::span<const ShellCommand> ShellCommands() { return kCommands; }

absl::StatusOr<const ShellCommand*> FindShellCommand(std::string_view name) {
  const ShellCommand* found = std::ranges::find(kCommands, name, &ShellCommand::name);
  if (found != std::end(kCommands)) return found;
  return InvalidArgument("there is no command ", Excerpt(name), "; `help` lists them");
}

}  // namespace tidemark::tools

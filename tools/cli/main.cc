// The `tidemark` program: its command line, and the help that goes with it.

#include <algorithm>
#include <memory>

#include "tools/cli/commands.h"
#include "tools/common/flags.h"

namespace tidemark::tools {
namespace {

constexpr const char* kOverview =
    R"(STORE is a directory or s3://bucket/prefix. Only shell and load create one. Commands
that only read work beside a running job, and change no byte.
Bytes are bare, or in double quotes with \", \\ and \xNN. In a table with a key
format, a key is like '(ada,-5)', and its leading part '(ada)'.
Exit status: 0 done, 1 failed, 2 wrong usage.

Examples:
  tidemark load state flights flights.csv --key origin
  tidemark scan state flights --limit 10
  tidemark version-dump state
  tidemark scan --help)";

class CommandLine {
 public:
  CommandLine() : app_("Inspects and changes Tidemark stores.", "tidemark") {
    app_.footer(kOverview);
    app_.set_version_flag("--version", Cat("tidemark ", LibraryVersion()));
    app_.require_subcommand(0, 1);
    AddSharedFlags(app_);
  }

  // The command's flags last as long as this does.
  template <typename Flags>
  std::pair<CLI::App&, Flags&> Add(const std::string& name, const std::string& summary,
                                   const std::vector<std::string>& examples) {
    const auto flags = std::make_shared<Flags>();
    CLI::App& command = *app_.add_subcommand(name, summary)->group("Commands");
    std::string footer = "Examples:";
    for (const std::string& example : examples) footer += Cat("\n  tidemark ", name, " ", example);
    command.footer(footer);
    command.callback([this, flags] {
      chosen_ = [flags](const Options& options) { return Run(*flags, options); };
    });
    return {command, *flags};
  }

  int Main(int argc, char** argv) {
    for (CLI::App* command : app_.get_subcommands({})) AddSharedFlags(*command);
    // `help COMMAND` is `COMMAND --help`.
    std::string help = "--help";
    if (argc > 1 && argv[1] == std::string_view("help")) {
      std::rotate(argv + 1, argv + 2, argv + argc);
      argv[argc - 1] = help.data();
    }
    if (const std::optional<int> status = ParseCommandLine(app_, argc, argv)) return *status;
    if (!chosen_) return ReportUsageError("a command is required", "tidemark");
    return RunProgram([&] {
      Options options{.create_if_missing = false, .s3 = s3_};
      TM_ASSIGN_OR_RETURN(options.runtime, Runtime::Create(runtime_));
      return chosen_(options);
    });
  }

 private:
  void AddSharedFlags(CLI::App& command) {
    const auto parse_seconds =
        [](std::string_view text) -> absl::StatusOr<std::chrono::milliseconds> {
      TM_ASSIGN_OR_RETURN(const uint32_t seconds, ParseInteger<uint32_t>(text, "it"));
      return std::chrono::seconds(seconds);
    };
    AddMemoryFlag(command, runtime_);
    for (CLI::Option* flag : {
             AddFlag(command, "--cache-dir", "DIR", runtime_.cache_directory, ParseText,
                     "Keeps copies of the store's files here"),
             AddFlag(command, "--cache-size", "SIZE", runtime_.cache_bytes, ParseSize,
                     Cat("Of those copies (default: ", runtime_.cache_bytes >> 30, "GiB)")),
             AddFlag(command, "--kms-key", "ID", s3_.kms_key_id, ParseText,
                     "Encrypts what is written"),
             AddFlag(command, "--timeout", "SECONDS", s3_.timeout, parse_seconds,
                     "Of silence that fails a request (default: 10)"),
             AddFlag(command, "--retry-for", "SECONDS", s3_.retry_for, parse_seconds,
                     "After a request's first failure (default: 20)"),
         }) {
      flag->group("On S3");
    }
  }

  CLI::App app_;
  RuntimeOptions runtime_;
  S3Options s3_ = {.discover_credentials = true};
  std::function<absl::Status(const Options&)> chosen_;
};

absl::StatusOr<absl::Time> ParseMoment(std::string_view text) {
  // A number is in the unit of the shell's `epoch-at`.
  const auto millis = ParseInteger<int64_t>(text, "it");
  if (millis.ok()) return absl::FromUnixMillis(*millis);
  if (auto time = TimeFormat().Parse(text); time.ok()) return time;
  return InvalidArgument(Excerpt(text),
                         " is no time, or has two readings; write it like 2001-03-04T05:06:07Z");
}

// STORE or STORE=SET. A location may hold '=' itself, so only what looks like a set is one.
absl::StatusOr<MergeSource> ParseMergeSource(std::string_view text) {
  const size_t equals = text.rfind('=');
  const std::string_view set = equals == std::string_view::npos ? "" : text.substr(equals + 1);
  if (set.empty() || (set != "all" && set.find_first_not_of("0123456789,-") != std::string::npos)) {
    return MergeSource{std::string(text)};
  }
  TM_ASSIGN_OR_RETURN(VnodeSet vnodes, VnodeSet::Parse(set));
  return MergeSource{std::string(text.substr(0, equals)), std::move(vnodes)};
}

absl::StatusOr<std::pair<uint32_t, uint32_t>> ParseShare(std::string_view text) {
  const size_t slash = text.find('/');
  const auto index = ParseInteger<uint32_t>(text.substr(0, slash), "it");
  const auto count = ParseInteger<uint32_t>(text.substr(slash + 1), "it");
  if (slash != std::string_view::npos && index.ok() && count.ok() && *index < *count)
    return std::pair(*index, *count);
  return InvalidArgument(Excerpt(text), " is no share; those of four workers are 0/4 to 3/4");
}

void AddStore(CLI::App& command, std::string& store) {
  AddFlag(command, "STORE", "", store, ParseText, "A directory or s3://bucket/prefix")->required();
}

void AddTable(CLI::App& command, std::string& table) {
  AddFlag(command, "TABLE", "", table, ParseBytes, "The table's name")->required();
}

void AddView(CLI::App& command, ViewFlags& view) {
  CLI::Option* const at = AddFlag(command, "--at", "EPOCH", view.at, ParseCount,
                                  "A retained epoch (default: the last commit)");
  AddFlag(command, "--as-of", "TIME", view.as_of, ParseMoment,
          "The last commit at or before a date and time, or Unix milliseconds")
      ->excludes(at);
}

void AddRow(CLI::App& command, RowFlags& flags) {
  const auto parse_vnode = [](std::string_view text) { return ParseInteger<Vnode>(text, "it"); };
  AddStore(command, flags.store);
  AddTable(command, flags.table);
  AddFlag(command, "VNODE", "", flags.vnode, parse_vnode, "The row's vnode")->required();
  AddFlag(command, "KEY", "", flags.key, KeyArgument::Parse, "The row's key")->required();
  AddView(command, flags.view);
  command.add_flag("--json", flags.json, "As JSON");
}

void DefineVersionDump(CommandLine& line) {
  auto [command, flags] =
      line.Add<VersionDumpFlags>("version-dump", "Shows epochs, watermarks, files and dead bytes",
                                 {"state", "state --table windows --deltas",
                                  "state --json | jq .safe_epoch", "state --html state.html"});
  AddStore(command, flags.store);
  AddFlag(command, "--table", "TABLE", flags.table, ParseBytes, "Just this table");
  command.add_flag("--json", flags.json, "As JSON, in full");
  command.add_flag("--deltas", flags.deltas, "Also what each version in the journal changed");
  command.add_flag("--all", flags.all, "Shortens no list and no key");
  AddFlag(command, "--html", "FILE", flags.html, ParseText,
          "Writes a page that draws the files; - is standard output");
  command.parse_complete_callback([&given = flags] {
    if (given.html == "-" && (given.json || given.deltas))
      throw CLI::ValidationError("--html - leaves no room for --json or --deltas; name a file");
  });
}

void DefineSstDump(CommandLine& line) {
  auto [command, flags] = line.Add<SstDumpFlags>(
      "sst-dump", "Shows what is physically in one SST",
      {"state/sst/5f0c6e1a9b3d7c42-000007.sst", "state/sst/5f0c6e1a9b3d7c42-000007.sst --rows"});
  AddFlag(command, "FILE", "", flags.file, ParseText, "Like STORE/sst/ID.sst")->required();
  command.add_flag("--blocks", flags.blocks, "Lists the data blocks");
  command.add_flag("--rows", flags.rows, "Lists every stored version, visible or not");
  command.add_flag("--json", flags.json, "As JSON");
}

void DefineGet(CommandLine& line) {
  auto [command, flags] =
      line.Add<GetFlags>("get", "Reads one row; exits with 1 if it is absent",
                         {"state users 17 alice", "state windows 3 '(1767226140,ada)'",
                          R"(state users 17 '"\x00\xff"' --at 42 --json)"});
  AddRow(command, flags);
}

void DefineScan(CommandLine& line) {
  auto [command, flags] = line.Add<ScanFlags>(
      "scan", "Reads rows in order, as lines of VNODE KEY VALUE",
      {"state users --prefix al --by-key --limit 10",
       "state users --vnodes 0-63 --as-of 2026-01-02T03:04:05Z --json > users.jsonl"});
  const auto parse_time = [](std::string_view text) { return ParseInteger<EventTime>(text, "it"); };
  const auto parse_warmup = [](std::string_view text) { return kWarmups.Parse(text); };
  AddStore(command, flags.store);
  AddTable(command, flags.table);
  AddFlag(command, "--vnodes", "SET", flags.vnodes, VnodeSet::Parse, "Like 0-3,7 (default: all)");
  AddFlag(command, "--from", "KEY", flags.from, KeyArgument::Parse, "Keys from this one");
  AddFlag(command, "--to", "KEY", flags.to, KeyArgument::Parse, "Keys below this one");
  AddFlag(command, "--prefix", "KEY", flags.prefix, KeyArgument::Parse,
          "Keys that start like this");
  AddFlag(command, "--since", "N", flags.scan.since, parse_time, "Event times from this one");
  command.add_flag("--reverse", flags.scan.reverse, "From the last row to the first");
  command.add_flag("--by-key", flags.scan.by_key, "By key and then vnode");
  AddFlag(command, "--limit", "N", flags.scan.limit, ParseCount, "At most so many rows");
  AddFlag(command, "--warmup", kWarmups.Choices(), flags.scan.warmup, parse_warmup,
          "What is fetched ahead (default: decoded)");
  AddView(command, flags.view);
  command.add_flag("--json", flags.json, "As JSON Lines, which `load` takes back");
  command.add_flag("--count", flags.count, "Just the number of rows");
}

void DefineFollow(CommandLine& line) {
  auto [command, flags] =
      line.Add<FollowFlags>("follow", "Prints a table's rows, and then each commit's changes",
                            {"state users", "s3://bucket/job users --since 41 --json"});
  AddStore(command, flags.store);
  AddTable(command, flags.table);
  AddFlag(command, "--since", "EPOCH", flags.since, ParseCount,
          "Begins with the changes since this retained commit");
  command.add_flag("--json", flags.json, "As JSON Lines");
}

void DefineExplain(CommandLine& line) {
  auto [command, flags] = line.Add<ExplainFlags>(
      "explain", "Shows each stored version of a key, and why it is visible or not",
      {"state users 17 alice", "state users 17 alice --at 41"});
  AddRow(command, flags);
}

void DefineVerify(CommandLine& line) {
  auto [command, flags] = line.Add<VerifyFlags>("verify", "Checks every checksum and invariant",
                                                {"state", "s3://bucket/backup"});
  AddStore(command, flags.store);
}

void DefineLoad(CommandLine& line) {
  auto [command, flags] = line.Add<LoadFlags>(
      "load", "Writes CSV or JSON Lines to a table, in one commit or none",
      {"state users users.csv --key id", "state clicks clicks.jsonl --key id --time ts",
       "copy users users.jsonl    # as `scan --json` wrote it"});
  const auto parse_count = [](std::string_view text) -> absl::StatusOr<uint32_t> {
    const uint64_t count = ParseCount(text).value_or(0);
    if (count >= 1 && count <= kMaxVnodeCount) return static_cast<uint32_t>(count);
    return InvalidArgument("a table has 1 to ", kMaxVnodeCount, " vnodes, not ", Excerpt(text));
  };
  const auto parse_kind = [](std::string_view text) { return kWatermarkKinds.Parse(text); };
  AddStore(command, flags.store);
  AddTable(command, flags.table);
  AddFlag(command, "FILE", "", flags.file, ParseText, "- is standard input")->required();
  CLI::Option* const key = AddFlag(command, "--key", "COLUMN", flags.key_column, ParseText,
                                   "The key; of records with one key, the last wins");
  AddFlag(command, "--value", "COLUMN", flags.value_column, ParseText,
          "The value (default: the record as JSON)")
      ->needs(key);
  AddFlag(command, "--time", "COLUMN", flags.time_column, ParseText,
          "The event time: a whole number, or a date as Unix milliseconds");
  AddFlag(command, "--meta", "BYTES", flags.metadata, ParseBytes,
          "The commit's metadata (default: the last commit's)");
  AddFlag(command, "--vnodes", "N", flags.vnode_count, parse_count,
          "Of a new table (default: 256)");
  AddFlag(command, "--watermark", kWatermarkKinds.Choices(), flags.watermark, parse_kind,
          "Of a new table (default: time if rows have one, else ascending)");
  AddInputFlags(command, flags.input, flags.time_format);
  command.parse_complete_callback([&given = flags] {
    if (given.time_column && given.watermark.value_or(WatermarkKind::kTime) != WatermarkKind::kTime)
      throw CLI::ValidationError("--time goes with --watermark time only");
  });
}

void DefineCompact(CommandLine& line) {
  auto [command, flags] = line.Add<CompactFlags>(
      "compact", "Leaves one run, of what the retained epochs need", {"state", "state users"});
  AddStore(command, flags.store);
  AddFlag(command, "TABLE", "", flags.table, ParseBytes, "Default: every table");
}

void DefineRollback(CommandLine& line) {
  auto [command, flags] = line.Add<RollbackFlags>(
      "rollback", "Returns to a retained commit, and discards all after it", {"state 41"});
  AddStore(command, flags.store);
  AddFlag(command, "EPOCH", "", flags.epoch, ParseCount, "version-dump lists them")->required();
}

void DefineExport(CommandLine& line) {
  auto [command, flags] = line.Add<ExportFlags>(
      "export", "Makes a store of one commit: a backup, a savepoint or a part",
      {"state s3://bucket/backup", "state lower-half --at 41 --vnodes 0-127"});
  AddStore(command, flags.store);
  AddFlag(command, "DEST", "", flags.destination, ParseText, "New, or an earlier export of STORE")
      ->required();
  AddView(command, flags.view);
  AddFlag(command, "--vnodes", "SET", flags.vnodes, VnodeSet::Parse, "Like 0-3,7 (default: all)");
}

void DefineMerge(CommandLine& line) {
  auto [command, flags] = line.Add<MergeFlags>(
      "merge", "Makes one store from the vnodes of several",
      {"whole --from lower-half --from upper-half",
       "middle --from lower-half=64-127 --from upper-half=128-191 --meta offset:17"});
  AddFlag(command, "DEST", "", flags.destination, ParseText, "The new store")->required();
  AddFlag(command, "--from", "STORE[=SET]", flags.sources, ParseMergeSource,
          "Stores at one epoch, with no vnode in common")
      ->required()
      ->expected(1, -1);
  AddFlag(command, "--meta", "BYTES", flags.metadata, ParseBytes,
          "The commit's metadata; needed if the sources' differ");
}

void DefineRescale(CommandLine& line) {
  auto [command, flags] =
      line.Add<RescaleFlags>("rescale", "Makes one worker's store: its share of every table",
                             {"new-0 --from old-0 old-1 --share 0/3",
                              "whole --from old-0 --from old-1 --share 0/1 --meta offset:17"});
  AddFlag(command, "NEW", "", flags.destination, ParseText, "The new store")->required();
  AddFlag(command, "--from", "STORE", flags.sources, ParseText,
          "Stores at one epoch, with no vnode in common")
      ->required()
      ->expected(1, -1)
      ->allow_extra_args();
  AddFlag(command, "--share", "I/N", flags.share, ParseShare, "Worker I of N, counted from 0")
      ->required();
  AddFlag(command, "--meta", "BYTES", flags.metadata, ParseBytes,
          "The commit's metadata; needed if the sources' differ");
}

void DefineSalvage(CommandLine& line) {
  auto [command, flags] = line.Add<SalvageFlags>(
      "salvage", "Saves what can be read of a damaged store; exits with 1 if not all",
      {"state state-salvaged", "s3://bucket/backup rescued"});
  AddStore(command, flags.store);
  AddFlag(command, "DEST", "", flags.destination, ParseText, "The new store")->required();
}

void DefineShell(CommandLine& line) {
  auto [command, flags] = line.Add<ShellFlags>(
      "shell", "Runs commands from a terminal or standard input; `help` lists them",
      {"state", "state < script.txt", "state --read-only"});
  AddStore(command, flags.store);
  command.add_flag("--read-only", flags.read_only, "Works beside a running job");
}

}  // namespace
}  // namespace tidemark::tools

int main(int argc, char** argv) {
  namespace tools = tidemark::tools;
  tools::CommandLine line;
  for (const auto define :
       {tools::DefineVersionDump, tools::DefineSstDump, tools::DefineGet, tools::DefineScan,
        tools::DefineFollow, tools::DefineExplain, tools::DefineVerify, tools::DefineLoad,
        tools::DefineCompact, tools::DefineRollback, tools::DefineExport, tools::DefineMerge,
        tools::DefineRescale, tools::DefineSalvage, tools::DefineShell}) {
    define(line);
  }
  return line.Main(argc, argv);
}

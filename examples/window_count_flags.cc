#include "examples/window_count_flags.h"

#include "tools/common/flags.h"

namespace window_count {
namespace {

namespace tools = tidemark::tools;

constexpr const char* kExamples = R"(Examples:
  tidemark-window-count --store state --input flights.csv --time date --key origin --window 1d
  tidemark-window-count --store state --input clicks.jsonl --time ts --key page \
      --window 5m --lateness 30s > counts.jsonl

Stop it in any way and run the same command again: it goes on from its last commit.)";

absl::StatusOr<std::chrono::seconds> ParseWindow(std::string_view text) {
  auto window = tools::ParseDuration(text);
  if (window.ok() && window->count() == 0) return absl::InvalidArgumentError("it is at least 1s");
  return window;
}

}  // namespace

std::optional<int> ParseFlags(int argc, char** argv, Flags& flags) {
  using tools::AddFlag;
  using tools::ParseText;
  CLI::App app("Counts events for each key in tumbling windows, and prints them as JSON Lines.",
               "tidemark-window-count");
  app.footer(kExamples);
  app.set_version_flag("--version", app.get_name() + " " + std::string(tidemark::LibraryVersion()));
  AddFlag(app, "--store", "DIR", flags.store, ParseText, "Holds the job's state")->required();
  AddFlag(app, "--input", "FILE", flags.input, ParseText, "CSV or JSON Lines; - is standard input")
      ->required();
  AddFlag(app, "--time", "COLUMN", flags.time_column, ParseText, "Without a zone, UTC")->required();
  AddFlag(app, "--key", "COLUMN", flags.key_column, ParseText, "What to count by")->required();
  AddFlag(app, "--window", "DURATION", flags.window, ParseWindow, "Like 30s, 5m, 1h or 1d")
      ->required();
  AddFlag(app, "--lateness", "DURATION", flags.lateness, tools::ParseDuration,
          "How long a window waits for late events (default: 0s)");
  AddFlag(app, "--commit-every", "N", flags.commit_every, tools::ParsePositive,
          "Events in one commit (default: 1000)");
  AddFlag(app, "--pause-after", "N", flags.pause_after, tools::ParsePositive,
          "Stops once N events are counted, and leaves their windows open");
  tools::AddMemoryFlag(app, flags.runtime);
  tools::AddInputFlags(app, flags.input_options, flags.time_format);
  return tools::ParseCommandLine(app, argc, argv);
}

}  // namespace window_count

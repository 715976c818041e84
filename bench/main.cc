// tidemark-bench: measures Tidemark beside RocksDB. docs/benchmarks.md has the method.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "base/status.h"
#include "bench/page.h"
#include "bench/peer_config.h"
#include "bench/steps.h"
#include "nlohmann/json.hpp"

namespace tidemark::bench {
namespace {

struct Flags {
  bool quick = false;
  bool list = false;
  int pairs = 3;
  std::vector<std::string> only;
  std::string json;
  std::vector<std::string> render;
  std::string engine;
  std::vector<std::string> peer_configs;
  std::string directory = std::filesystem::temp_directory_path();

  Size size() const { return quick ? Size::kQuick : Size::kFull; }
};

void List() {
  std::string section;
  for (const Step& step : AllSteps(Size::kFull, 0)) {
    if (step.section != section) std::printf("%s\n", step.section.c_str());
    section = step.section;
    std::printf("  %s\n", step.name.c_str());
  }
}

absl::Status Render(const Flags& flags) {
  const Json report = Json::parse(std::ifstream(flags.json), nullptr, /*allow_exceptions=*/false);
  if (!report.is_object())
    return internal::InvalidArgument(flags.json, " is missing, or is no report");
  for (const std::string& page : flags.render) TM_RETURN_IF_ERROR(RenderPage(report, page));
  return absl::OkStatus();
}

absl::Status RunOneEngine(const Flags& flags) {
  for (const std::string& config : flags.peer_configs)
    TM_RETURN_IF_ERROR(PeerConfig::Parse(config).status());
  TM_ASSIGN_OR_RETURN(const std::vector<Step> steps, SelectSteps(flags.only, flags.size(), 1));
  const std::vector<Case> cases = Catalog(flags.size());
  Runner runner(flags.directory);
  for (const Step& step : steps) {
    const auto c = std::ranges::find(cases, step.name, &Case::name);
    if (c == cases.end())
      return internal::InvalidArgument(step.name, " has no peer; leave out --engine");
    std::vector<Contender> contenders = {kTidemark};
    if (flags.engine == "rocksdb") {
      const auto& configs = flags.peer_configs.empty() ? c->peer_configs : flags.peer_configs;
      contenders.assign(configs.begin(), configs.end());
    }
    for (const Contender& contender : contenders) {
      TM_ASSIGN_OR_RETURN(const Measurement run, runner.RunOnce(*c, contender));
      std::printf("%s, %s: %s\n", c->name.c_str(), contender.value_or("Tidemark").c_str(),
                  Describe(*c, run).c_str());
    }
  }
  return absl::OkStatus();
}

absl::Status RunSteps(const Flags& flags) {
  TM_ASSIGN_OR_RETURN(const std::vector<Step> steps,
                      SelectSteps(flags.only, flags.size(), flags.pairs));
  Report report;
  std::error_code no_file;
  if (!flags.only.empty() && std::filesystem::file_size(flags.json, no_file) > 0 && !no_file) {
    TM_RETURN_IF_ERROR(report.Load(flags.json));
    if (!report.IsOfThisSetup()) {
      return internal::FailedPrecondition(flags.json,
                                          " is of another machine or RocksDB; name a new file");
    }
  }
  const auto save = [&] { return flags.json.empty() ? absl::OkStatus() : report.Save(flags.json); };
  TM_RETURN_IF_ERROR(save());  // A bad path should show before the work, not after.

  std::printf("Against %s. Each ratio is RocksDB's time over Tidemark's: median (range).\n\n",
              RocksDbVersion().c_str());
  Runner runner(flags.directory);
  std::string failed;
  for (const Step& step : steps) {
    const Stopwatch watch;
    report.Remove(step.name);
    const absl::StatusOr<std::string> lines = step.run(runner, report);
    if (absl::IsCancelled(lines.status())) return lines.status();
    if (lines.ok()) {
      std::printf("%s  measured in %.0f s\n", lines->c_str(), watch.Seconds());
    } else {
      std::printf("%s: FAILED: %s\n", step.name.c_str(),
                  std::string(lines.status().message()).c_str());
      failed += (failed.empty() ? "" : ", ") + step.name;
    }
    TM_RETURN_IF_ERROR(save());
  }
  return failed.empty() ? absl::OkStatus() : internal::Aborted("no result for ", failed);
}

int Main(int argc, char** argv) {
  Flags flags;
  CLI::App app("Measures Tidemark beside RocksDB. docs/benchmarks.md has the method.",
               "tidemark-bench");
  app.add_flag("--quick", flags.quick, "Smaller runs, against RocksDB's best known configuration");
  auto* only = app.add_option("--only", flags.only, "Just these workloads or sections")
                   ->delimiter(',')
                   ->type_name("NAME");
  auto* json = app.add_option("--json", flags.json,
                              "Write the results here; with --only, add to those that are there")
                   ->type_name("FILE");
  app.add_option("--pairs", flags.pairs, "Runs of each engine (default: 3)")
      ->check(CLI::Range(1, 99));
  app.add_option("--dir", flags.directory, "Where the stores go (default: $TMPDIR)")
      ->check(CLI::ExistingDirectory);
  app.add_flag("--list", flags.list, "Print the sections and their workloads");
  auto* engine =
      app.add_option("--engine", flags.engine, "Run only this engine, once, as for a profile")
          ->check(CLI::IsMember({"tidemark", "rocksdb"}))
          ->needs(only)
          ->excludes(json);
  app.add_option("--peer-config", flags.peer_configs,
                 "RocksDB configurations to try, like universal+wal")
      ->delimiter(',')
      ->needs(engine);
  app.add_option("--render", flags.render,
                 "Measure nothing: put the results of --json, or Nexmark's, into these pages")
      ->type_name("PAGE")
      ->needs(json)
      ->excludes(only);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (flags.list) {
    List();
    return 0;
  }
  CancelRunsOnSignal();
  const absl::Status status = !flags.render.empty()   ? Render(flags)
                              : !flags.engine.empty() ? RunOneEngine(flags)
                                                      : RunSteps(flags);
  if (status.ok()) return 0;
  std::fflush(stdout);
  std::fprintf(stderr, "tidemark-bench: %s\n", std::string(status.message()).c_str());
  return absl::IsInvalidArgument(status) ? 2 : 1;
}

}  // namespace
}  // namespace tidemark::bench

int main(int argc, char** argv) {
  try {
    return tidemark::bench::Main(argc, argv);
  } catch (const std::exception& error) {  // From the file system, or from a damaged report.
    tidemark::bench::Fail(error.what());
  }
}

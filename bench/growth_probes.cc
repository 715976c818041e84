// What size does to speed and to recovery.
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "bench/probes.h"
#include "bench/tidemark_subject.h"

namespace tidemark::bench {
namespace {

constexpr uint64_t kSmallCommits = 200;

// Ingests, makes small commits that stay in the journal, and dies in the middle of an epoch.
absl::StatusOr<Epoch> IngestAndCrash(const Scratch& directory, const Shape& shape) {
  return InChild([&] {
    // Static, as the child ends without destroying those: the store is never closed.
    static auto subject = OpenTidemark(directory.path(), shape, Phase::kMeasure);
    Session& session = subject->session(0);
    Values values(shape.value_bytes);
    uint64_t id = 0;
    const auto put = [&](uint64_t rows) {
      for (const uint64_t end = id + rows; id < end; ++id) {
        session.Put(RandomRow(shape, id), values.Make(id));
      }
    };
    const Epoch large_commits = shape.operations / shape.checkpoint_every;
    for (Epoch epoch = 1; epoch <= large_commits + kSmallCommits; ++epoch) {
      put(epoch <= large_commits ? shape.checkpoint_every : 100);
      session.Seal(epoch, std::nullopt);
      subject->Commit(epoch);
    }
    put(shape.checkpoint_every / 2);
    return subject->LastEpoch();
  });
}

absl::StatusOr<double> TimeOpen(Runner& runner, const Scratch& crashed, Epoch last_epoch) {
  const Scratch copy(runner.directory());
  copy.CopyStore(crashed);
  copy.Sync();
  return InChild([&] {
    const Stopwatch watch;
    static auto store = Take(Store::Open(copy.path().string()));
    const double seconds = watch.Seconds();
    if (store->LastCommit().epoch != last_epoch) Fail("the last commit was lost");
    return seconds;
  });
}

double NanosEach(const Measurement& run, const Shape& shape) {
  return run.seconds / static_cast<double>(shape.operations) * 1e9;
}

}  // namespace

absl::StatusOr<Figures> MeasureRecovery(Runner& runner, Size size) {
  const uint64_t rows = size == Size::kQuick ? 500'000 : Shape().operations;
  const Scratch usual(runner.directory());
  const Scratch tenfold(runner.directory());
  TM_ASSIGN_OR_RETURN(const Epoch usual_epoch, IngestAndCrash(usual, {.operations = rows}));
  TM_ASSIGN_OR_RETURN(const Epoch tenfold_epoch,
                      IngestAndCrash(tenfold, {.operations = 10 * rows}));
  Figure slowdown = {
      "open after a crash at ten times the size, against at the usual", {}, "×", {}, 2};
  Figure millis = {
      absl::StrCat("open after a crash with ", 10 * rows, " rows"), {}, "ms", {}, 1000};
  for (int pair = 0; pair < 7; ++pair) {
    TM_ASSIGN_OR_RETURN(const double small, TimeOpen(runner, usual, usual_epoch));
    TM_ASSIGN_OR_RETURN(const double large, TimeOpen(runner, tenfold, tenfold_epoch));
    slowdown.samples.push_back(large / small);
    millis.samples.push_back(large * 1e3);
  }
  return Figures{slowdown, millis};
}

absl::StatusOr<Figures> MeasureOverwrites(Runner& runner, Size size) {
  constexpr uint64_t kPasses = 10;
  const uint64_t rows = size == Size::kQuick ? 400'000 : 2'000'000;
  const Case once{"overwrites", "", &kOverwrite, {.operations = rows, .rows = rows}, {}};
  Case steady = once;
  steady.shape.operations *= kPasses;
  Figures figures;
  std::optional<Digest> agreed;
  for (const Contender& contender :
       {Contender(kTidemark), Contender("universal"), Contender("leveled")}) {
    TM_ASSIGN_OR_RETURN(const Measurement copy, runner.RunOnce(once, contender));
    TM_ASSIGN_OR_RETURN(const Measurement run, runner.RunOnce(steady, contender));
    if (std::exchange(agreed, run.digest).value_or(run.digest) != run.digest)
      return absl::DataLossError("the stores disagree");
    const std::string engine = contender ? "RocksDB, " + *contender : "Tidemark";
    const auto live = static_cast<double>(copy.sst_bytes);
    figures.push_back({engine + ": SSTs at the end, against the live rows'",
                       {static_cast<double>(run.sst_bytes) / live},
                       "×",
                       {},
                       contender ? std::nullopt : std::optional(1.5)});
    figures.push_back({engine + ": bytes written, against each row once",
                       {static_cast<double>(run.bytes_written) / (live * kPasses)},
                       "×"});
  }
  return figures;
}

absl::StatusOr<Figures> MeasureTenfold(Runner& runner, const Case& usual) {
  std::vector<double> usual_nanos;
  for (int round = 0; round < 3; ++round) {
    TM_ASSIGN_OR_RETURN(const Measurement run, runner.RunOnce(usual, kTidemark));
    usual_nanos.push_back(NanosEach(run, usual.shape));
  }
  Case tenfold = usual;
  tenfold.shape.operations *= 10;
  tenfold.shape.rows *= 10;
  TM_ASSIGN_OR_RETURN(const Measurement run, runner.RunOnce(tenfold, kTidemark));
  const double nanos = NanosEach(run, tenfold.shape);
  const double growth =
      static_cast<double>(run.peak_memory_bytes) / static_cast<double>(usual.shape.memory_bytes);
  return Figures{
      {"time for each operation, against at the usual size",
       {nanos / Median(usual_nanos)},
       "×",
       {},
       2},
      {absl::StrCat("time for each of ", tenfold.shape.operations, " operations"), {nanos}, "ns"},
      {"process growth", {growth}, "budgets", {}, kMostGrowth}};
}

}  // namespace tidemark::bench

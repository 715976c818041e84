// What size does to speed, to recovery and to memory.
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "bench/probes.h"
#include "bench/tidemark_subject.h"

namespace tidemark::bench {
namespace {

// Beside the budget, the process has thread stacks and the allocator's slack.
constexpr double kMostGrowth = 1.25;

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

struct MemoryScenario {
  std::string what;
  size_t budget_mib;
  uint32_t stores;
  uint32_t tables;
  std::optional<double> at_most;
};

void ScanInEveryOrder(const Store& store, const Shape& shape) {
  const Snapshot snapshot = Take(store.NewSnapshot());
  for (const bool by_key : {false, true}) {
    for (const bool reverse : {false, true}) {
      uint64_t rows = 0;
      for (uint32_t table = 0; table < shape.tables; ++table) {
        const Reader reader = Take(snapshot.Read(TableName(table)));
        Iterator it = reader.Scan(VnodeSet::All(), {.reverse = reverse, .by_key = by_key});
        for (; it.Valid(); it.Next()) ++rows;
        Check(it.status());
      }
      if (rows != shape.rows) Fail(absl::StrCat("scanned ", rows, " rows of ", shape.rows));
    }
  }
}

// One thread writes one epoch to all stores and tables in turn, scans it, and compacts it.
uint64_t PeakGrowth(const Scratch& directory, const MemoryScenario& scenario, uint64_t bytes) {
  Shape shape = {.tables = scenario.tables};
  shape.rows = bytes / (kKeyBytes + shape.value_bytes) / scenario.stores;
  const MemoryGrowth growth;
  const auto runtime = Take(Runtime::Create({.memory_bytes = scenario.budget_mib * kMiB}));
  std::vector<std::unique_ptr<Store>> stores;
  std::vector<Writer> writers;
  for (uint32_t store = 0; store < scenario.stores; ++store) {
    stores.push_back(OpenStore(directory.path() / std::to_string(store), shape, runtime));
    for (uint32_t table = 0; table < shape.tables; ++table) {
      writers.push_back(Take(stores.back()->NewWriter(TableName(table))));
    }
  }
  Values values(shape.value_bytes);
  for (uint64_t id = 0; id < shape.rows * scenario.stores; ++id) {
    const Address row = RandomRow(shape, id);
    Check(writers[id % writers.size()].Put(row.vnode, row.key(), values.Make(id)));
  }
  for (Writer& writer : writers) Check(writer.Seal(1));
  for (const auto& store : stores) Check(store->Commit(1));
  for (const auto& store : stores) ScanInEveryOrder(*store, shape);
  for (const auto& store : stores) {
    for (uint32_t table = 0; table < shape.tables; ++table) Check(store->Compact(TableName(table)));
    Check(store->WaitForIdle());
  }
  return growth.PeakBytes();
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

absl::StatusOr<Figures> MeasureMemory(Runner& runner, Size size) {
  const uint64_t megabytes = size == Size::kQuick ? 128 : 512;
  const std::vector<MemoryScenario> scenarios = {{"one table", 64, 1, 1, kMostGrowth},
                                                 {"16 stores", 64, 16, 1, kMostGrowth},
                                                 {"1,000 tables", 64, 1, 1000, kMostGrowth},
                                                 {"one table", 16, 1, 1, std::nullopt}};
  Figures figures;
  for (const MemoryScenario& scenario : scenarios) {
    const Scratch directory(runner.directory());
    const auto measure = [&] { return PeakGrowth(directory, scenario, megabytes * 1'000'000); };
    TM_ASSIGN_OR_RETURN(const uint64_t peak, InChild(measure));
    figures.push_back(
        {absl::StrCat("process growth: ", megabytes, " MB in ", scenario.what, ", budget ",
                      scenario.budget_mib, " MiB"),
         {static_cast<double>(peak) / static_cast<double>(scenario.budget_mib * kMiB)},
         "budgets",
         {},
         scenario.at_most});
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

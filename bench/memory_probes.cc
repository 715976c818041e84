// How much the process grows, for rows and jobs of many shapes.
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "bench/probes.h"
#include "bench/tidemark_subject.h"

namespace tidemark::bench {
namespace {

// The process may also grow by so many of the largest row, the job's own copy included.
constexpr double kRowsInHand = 8;

struct Scenario {
  std::string what;
  size_t budget_mib = 32;
  uint32_t stores = 1;
  uint32_t tables = 1;
  uint32_t writers = 1;  // Of each table.
  uint32_t vnodes = 256;
  size_t key_head = 0;  // Bytes that all keys begin with,
  size_t key_tail = 0;  // and bytes that follow what tells them apart.
  size_t value_bytes = 100;
  bool grows_one_value = false;
  uint64_t snapshots = 0;  // Each of a commit of its own. Otherwise all is one epoch.
};

void ScanInEveryOrder(const Store& store, uint64_t expected_rows) {
  const Snapshot snapshot = Take(store.NewSnapshot());
  for (const bool by_key : {false, true}) {
    for (const bool reverse : {false, true}) {
      // By key, a scan of very many vnodes seeks for nearly every row.
      const uint64_t most = by_key ? 40'000 : expected_rows;
      uint64_t rows = 0;
      for (const TableInfo& table : store.ListTables()) {
        const Reader reader = Take(snapshot.Read(table.name));
        Iterator it =
            reader.Scan(VnodeSet::All(), {.reverse = reverse, .by_key = by_key, .limit = most});
        for (; it.Valid(); it.Next()) ++rows;
        Check(it.status());
      }
      if (rows < std::min(most, expected_rows) || rows > expected_rows)
        Fail(absl::StrCat("scanned ", rows, " rows of ", expected_rows));
    }
  }
}

std::string Noise(size_t size) {
  std::string bytes(size, '\0');
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(Mix(i));
  return bytes;
}

// One thread writes to all stores, tables and writers in turn, scans the rows, and compacts them.
uint64_t PeakGrowth(const Scratch& directory, const Scenario& scenario, uint64_t bytes) {
  const MemoryGrowth growth;
  const auto runtime = Take(Runtime::Create({.memory_bytes = scenario.budget_mib * kMiB}));
  std::vector<std::unique_ptr<Store>> stores;
  std::vector<std::pair<Writer, VnodeSet::Interval>> writers;
  for (uint32_t store = 0; store < scenario.stores; ++store) {
    stores.push_back(OpenStore(directory.path() / std::to_string(store),
                               {.vnodes = scenario.vnodes, .tables = scenario.tables},
                               {.runtime = runtime}));
    for (uint32_t i = 0; i < scenario.tables * scenario.writers; ++i) {
      const VnodeSet share =
          VnodeSet::Share(i % scenario.writers, scenario.writers, scenario.vnodes);
      writers.emplace_back(Take(stores.back()->NewWriter(TableName(i / scenario.writers), {share})),
                           share.intervals()[0]);
    }
  }
  Epoch epoch = 0;
  const auto commit = [&] {
    ++epoch;
    for (auto& [writer, vnodes] : writers) Check(writer.Seal(epoch));
    for (const auto& store : stores) Check(store->Commit(epoch, {.sync = false}));
  };

  std::string key = std::string(scenario.key_head + kKeyBytes, 'k') + Noise(scenario.key_tail);
  std::string value = Noise(scenario.value_bytes);
  const uint64_t rows = bytes / (key.size() + value.size()) / writers.size() * writers.size();
  std::vector<Snapshot> snapshots;
  for (uint64_t id = 0; id < rows; ++id) {
    auto& [writer, vnodes] = writers[id % writers.size()];
    if (scenario.grows_one_value) {
      Check(writer.Put(0, key, std::string_view(value).substr(0, value.size() * (id + 1) / rows)));
      continue;
    }
    key.replace(scenario.key_head, kKeyBytes, RandomRow({}, id).key());
    for (size_t i = 0; i < std::min<size_t>(value.size(), 48); ++i)
      value[i] = static_cast<char>(Mix(id + i));
    Check(writer.Put(static_cast<Vnode>(vnodes.begin + Mix(id) % (vnodes.end - vnodes.begin)), key,
                     value));
    if (scenario.snapshots == 0 || id % (rows / scenario.snapshots) != 0) continue;
    commit();
    snapshots.push_back(Take(stores[0]->NewSnapshot()));
  }
  commit();
  for (const auto& store : stores)
    ScanInEveryOrder(*store, scenario.grows_one_value ? 1 : rows / stores.size());
  for (const auto& store : stores) {
    for (const TableInfo& table : store->ListTables()) Check(store->Compact(table.name));
    Check(store->WaitForIdle());
  }
  return growth.PeakBytes();
}

}  // namespace

absl::StatusOr<Figures> MeasureMemory(Runner& runner, Size size) {
  const uint64_t megabytes = size == Size::kQuick ? 128 : 512;
  const std::vector<Scenario> scenarios = {
      {.what = "one table"},
      {.what = "one table", .budget_mib = 64},
      {.what = "16 stores", .budget_mib = 64, .stores = 16},
      {.what = "1,000 tables", .tables = 1000},
      {.what = "1,000 writers", .writers = 1000, .vnodes = 4000},
      {.what = "32,768 vnodes", .vnodes = kMaxVnodeCount},
      {.what = "keys of 4 KiB", .key_tail = 4080},
      {.what = "keys of 4 KiB that differ only at their end", .key_head = 4080},
      {.what = "values of 1 MiB", .value_bytes = kMiB},
      {.what = "values of 8 MiB", .value_bytes = 8 * kMiB},
      {.what = "one value that grows to 8 MiB", .value_bytes = 8 * kMiB, .grows_one_value = true},
      {.what = "2,000 commits, each with an open snapshot", .snapshots = 2000}};
  Figures figures;
  for (const Scenario& scenario : scenarios) {
    const Scratch directory(runner.directory());
    const auto measure = [&] { return PeakGrowth(directory, scenario, megabytes * 1'000'000); };
    TM_ASSIGN_OR_RETURN(const uint64_t peak, InChild(measure));
    const auto budget = static_cast<double>(scenario.budget_mib * kMiB);
    const auto row =
        static_cast<double>(scenario.key_head + scenario.key_tail + scenario.value_bytes);
    figures.push_back({absl::StrCat("process growth: ", megabytes, " MB in ", scenario.what,
                                    ", budget ", scenario.budget_mib, " MiB"),
                       {static_cast<double>(peak) / budget},
                       "budgets",
                       {},
                       kMostGrowth + kRowsInHand * row / budget});
  }
  return figures;
}

}  // namespace tidemark::bench

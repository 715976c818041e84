// What history, slow storage and warmup do to reads.
#include <array>
#include <chrono>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "bench/probes.h"
#include "bench/tidemark_subject.h"
#include "engine/runtime/environment.h"

namespace tidemark::bench {
namespace {

using internal::Blocking;
using internal::ReadableFile;
using internal::Storage;

constexpr std::chrono::duration<double> kRoundTrip = std::chrono::milliseconds(20);

class DistantFile final : public ReadableFile {
 public:
  explicit DistantFile(std::unique_ptr<ReadableFile> file) : file_(std::move(file)) {}

  absl::Status Read(uint64_t offset, std::span<char> out, Blocking blocking) override {
    if (blocking != Blocking::kAllowed) return internal::WouldBlock();
    std::this_thread::sleep_for(kRoundTrip);
    return file_->Read(offset, out, blocking);
  }

 private:
  std::unique_ptr<ReadableFile> file_;
};

// Local storage that behaves as if each read crossed a network.
class DistantStorage final : public Storage {
 public:
  explicit DistantStorage(std::shared_ptr<Storage> local) : local_(std::move(local)) {}

  std::string Describe(std::string_view name) const override { return local_->Describe(name); }
  bool is_remote() const override { return true; }
  std::unique_ptr<ReadableFile> NewReader(std::string_view name) override {
    return std::make_unique<DistantFile>(local_->NewReader(name));
  }
  absl::StatusOr<std::unique_ptr<internal::WritableFile>> Create(std::string_view name) override {
    return local_->Create(name);
  }
  absl::Status SyncFolder(std::string_view folder) override { return local_->SyncFolder(folder); }
  absl::StatusOr<std::vector<internal::StoredFile>> List(std::string_view folder) override {
    return local_->List(folder);
  }
  absl::Status Remove(std::span<const std::string> names) override { return local_->Remove(names); }

 private:
  std::shared_ptr<Storage> local_;
};

std::shared_ptr<Runtime> NewDistantRuntime() {
  internal::Environment environment;
  environment.wrap_storage = [](std::shared_ptr<Storage> local) {
    return std::make_shared<DistantStorage>(std::move(local));
  };
  return Take(internal::NewRuntime({}, std::move(environment)));
}

Case EightRuns(uint64_t rows) {
  return {"", "", &kCompaction, {.operations = rows, .rows = rows, .runs = 8}, {}};
}

// Calls `read(reader)` in a child process, on a copy of `loaded` of which nothing is cached.
template <typename Read>
auto ReadCopy(Runner& runner, const Scratch& loaded, std::shared_ptr<Runtime> (*new_runtime)(),
              const Read& read) {
  const Scratch copy(runner.directory());
  copy.CopyStore(loaded);
  return InChild([&] {
    const auto store = OpenStore(copy.path(), {}, {.runtime = new_runtime()});
    return read(Take(Take(store->NewSnapshot()).Read(TableName(0))));
  });
}

std::shared_ptr<Runtime> NewDefaultRuntime() { return Take(Runtime::Create()); }

void GetPresent(const Reader& reader, const Address& row, std::string& value) {
  if (!Take(reader.Get(row.vnode, row.key(), &value))) Fail("a row is missing");
}

void ReadToEnd(Iterator it, Digest& digest) {
  for (; it.Valid(); it.Next()) digest.AddRow(it.key(), it.value());
  Check(it.status());
}

constexpr uint64_t kMvccKeys = 200'000;

// All keys, and then 100 commits that each update one in 20.
void LoadHistory(const Scratch& directory, uint64_t retained) {
  const Shape shape;
  const auto store = OpenStore(directory.path(), shape, {.runtime = NewDefaultRuntime()});
  Check(store->SetRetention({.commits = retained}));
  Writer writer = Take(store->NewWriter(TableName(0)));
  Values values(shape.value_bytes);
  uint64_t written = 0;
  for (Epoch epoch = 1; epoch <= 101; ++epoch) {
    for (uint64_t i = 0; i < (epoch == 1 ? kMvccKeys : kMvccKeys / 20); ++i, ++written) {
      const Address row = RandomRow(shape, epoch == 1 ? i : Below(Mix(written), kMvccKeys));
      Check(writer.Put(row.vnode, row.key(), values.Make(written)));
    }
    Check(writer.Seal(epoch));
    Check(store->Commit(epoch));
  }
  Check(store->Flush());
  Check(store->WaitForIdle());
}

Measurement TimeGets(const Reader& reader, uint64_t gets) {
  const Shape shape;
  std::string value;
  for (uint64_t id = 0; id < kMvccKeys; ++id) GetPresent(reader, RandomRow(shape, id), value);
  Observations seen;
  const Meter meter;
  for (uint64_t i = 0; i < gets; ++i) {
    const Address row = RandomRow(shape, Below(Mix(~i), kMvccKeys));
    GetPresent(reader, row, value);
    seen.digest.AddRow(row.key(), value);
  }
  return meter.Stop(seen);
}

struct ScanTimes {
  double first_row = 0;
  double whole = 0;
};

ScanTimes TimeScan(const Reader& reader, Warmup warmup, uint64_t rows) {
  const Stopwatch watch;
  Iterator it = reader.Scan(VnodeSet::All(), {.warmup = warmup});
  const double first_row = watch.Seconds();
  Digest digest;
  ReadToEnd(std::move(it), digest);
  if (digest.rows() != rows) Fail(absl::StrCat("scanned ", digest.rows(), " rows of ", rows));
  return {first_row, watch.Seconds()};
}

double TimeMultiGet(const Reader& reader, const Shape& shape) {
  constexpr size_t kKeys = 64;
  std::vector<Address> addresses;
  addresses.reserve(kKeys);  // The keys point into it.
  std::vector<RowKey> keys;
  for (uint64_t i = 0; i < kKeys; ++i) {
    addresses.push_back(OrderedRows(shape).Present(Below(Mix(i), shape.rows)));
    keys.push_back({addresses.back().vnode, addresses.back().key()});
  }
  std::vector<std::optional<Row>> rows(kKeys);
  const Stopwatch watch;
  Check(reader.MultiGet(keys, rows));
  if (std::ranges::count(rows, std::optional<Row>()) > 0) Fail("a row is missing");
  return watch.Seconds();
}

// Scans with the default warmup against scans with none. They take turns in short rounds, since the
// machine's speed drifts by more than the difference.
double WarmupCostPercent(const Reader& reader, const Shape& shape, uint64_t limit, int scans) {
  const OrderedRows rows(shape);
  Digest digest;
  uint64_t draws = 0;
  const auto time_scans = [&](Warmup warmup) {
    const Stopwatch watch;
    for (int scan = 0; scan < scans; ++scan) {
      // From the first half of a vnode, so that no scan ends before its limit.
      const Address from = rows.Present(Below(Mix(++draws), shape.rows / 2));
      ReadToEnd(reader.Scan(from.vnode, {.from = from.key(), .limit = limit, .warmup = warmup}),
                digest);
    }
    return watch.Seconds();
  };
  std::vector<double> ratios(201);
  for (double& ratio : ratios) {
    const double without = time_scans(Warmup::kNone);
    const double with = time_scans(Warmup::kDecoded) + time_scans(Warmup::kDecoded);
    ratio = with / (without + time_scans(Warmup::kNone));
  }
  if (digest.rows() != draws * limit) Fail("a scan ended early");
  return (Median(ratios) - 1) * 100;
}

}  // namespace

absl::StatusOr<Figures> MeasureMvcc(Runner& runner, Size size) {
  const uint64_t gets = size == Size::kQuick ? 500'000 : 2'000'000;
  const Scratch one(runner.directory());
  const Scratch hundred(runner.directory());
  TM_RETURN_IF_ERROR(RunInChild([&] { LoadHistory(one, 1); }));
  TM_RETURN_IF_ERROR(RunInChild([&] { LoadHistory(hundred, 100); }));
  Figure slowdown = {"gets with 100 commits retained, against with one", {}, "×", {}, 1.5};
  Figure micros = {"a get with 100 commits retained", {}, "µs"};
  const auto read = [&](const Reader& reader) { return TimeGets(reader, gets); };
  for (int pair = 0; pair < 3; ++pair) {
    TM_ASSIGN_OR_RETURN(const Measurement plain, ReadCopy(runner, one, NewDefaultRuntime, read));
    TM_ASSIGN_OR_RETURN(const Measurement deep, ReadCopy(runner, hundred, NewDefaultRuntime, read));
    if (plain.digest != deep.digest) return absl::DataLossError("the two stores disagree");
    slowdown.samples.push_back(deep.seconds / plain.seconds);
    micros.samples.push_back(deep.seconds / static_cast<double>(gets) * 1e6);
  }
  return Figures{slowdown, micros};
}

absl::StatusOr<Figures> MeasureRemoteScan(Runner& runner, Size size) {
  const Case c = EightRuns(size == Size::kQuick ? 500'000 : 2'000'000);
  TM_ASSIGN_OR_RETURN(const Scratch* loaded, runner.Loaded(c, kTidemark));
  const std::array<std::pair<Warmup, std::string>, 3> levels = {
      {{Warmup::kNone, "none"}, {Warmup::kRaw, "raw"}, {Warmup::kDecoded, "decoded"}}};
  Figures first_rows;
  Figures wholes;
  for (const auto& level : levels) {
    first_rows.push_back({"first row, warmup " + level.second, {}, "ms"});
    wholes.push_back(
        {absl::StrCat("all ", c.shape.rows, " rows, warmup ", level.second), {}, "ms"});
  }
  Figure sooner = {"first row sooner with warmup than without", {}, "×", 4};
  Figure trips = {"multi-get of 64 cold keys", {}, "round trips"};
  for (int round = 0; round < 3; ++round) {
    for (size_t i = 0; i < levels.size(); ++i) {
      const auto scan = [&](const Reader& r) { return TimeScan(r, levels[i].first, c.shape.rows); };
      TM_ASSIGN_OR_RETURN(const ScanTimes times,
                          ReadCopy(runner, *loaded, NewDistantRuntime, scan));
      first_rows[i].samples.push_back(times.first_row * 1e3);
      wholes[i].samples.push_back(times.whole * 1e3);
    }
    sooner.samples.push_back(first_rows.front().samples.back() / first_rows.back().samples.back());
    const auto get = [&](const Reader& reader) { return TimeMultiGet(reader, c.shape); };
    TM_ASSIGN_OR_RETURN(const double seconds, ReadCopy(runner, *loaded, NewDistantRuntime, get));
    trips.samples.push_back(seconds / kRoundTrip.count());
  }
  Figures figures = {sooner};
  figures.insert(figures.end(), first_rows.begin(), first_rows.end());
  figures.insert(figures.end(), wholes.begin(), wholes.end());
  figures.push_back(trips);
  return figures;
}

absl::StatusOr<Figures> MeasureCachedWarmup(Runner& runner, Size /*size*/) {
  const Case c = EightRuns(600'000);
  TM_ASSIGN_OR_RETURN(const Scratch* loaded, runner.Loaded(c, kTidemark));
  const auto measure = [&](const Reader& reader) {
    std::string value;
    const OrderedRows rows(c.shape);
    for (uint64_t id = 0; id < c.shape.rows; ++id) GetPresent(reader, rows.Present(id), value);
    return std::array{WarmupCostPercent(reader, c.shape, 10, 100),
                      WarmupCostPercent(reader, c.shape, 1000, 10)};
  };
  Figures figures = {{"cost of warmup to cached scans of 10 rows", {}, "%", {}, 3},
                     {"cost of warmup to cached scans of 1,000 rows", {}, "%", {}, 3}};
  for (int round = 0; round < 3; ++round) {
    TM_ASSIGN_OR_RETURN(const auto costs, ReadCopy(runner, *loaded, NewDefaultRuntime, measure));
    for (size_t i = 0; i < costs.size(); ++i) figures[i].samples.push_back(costs[i]);
  }
  return figures;
}

}  // namespace tidemark::bench

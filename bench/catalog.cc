#include "bench/catalog.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bench/process.h"

namespace tidemark::bench {
namespace {

using Configs = std::vector<std::string>;

// Each of `configs`, with the words that they share.
Configs Each(Configs configs, const std::string& shared) {
  for (std::string& config : configs) absl::StrAppend(&config, "+", shared);
  return configs;
}

std::vector<Case> MainCases(Size size) {
  const auto count = [&](uint64_t quick, uint64_t full = Shape().operations) {
    return size == Size::kQuick ? quick : full;
  };
  const uint64_t merged = count(3'000'000);
  const uint64_t scanned = Shape().operations;
  const std::string section(kMainSection);
  return {
      {"window",
       section,
       &kWindow,
       {.operations = count(3'000'000), .expiry = Expiry::kByKey, .kept_epochs = 10},
       Each({"fifo+sst", "fifo+sorted", "fifo+hint", "universal+filter+hint+wal",
             "leveled+delete-range+hint+wal"},
            "no-bloom+block=64"),
       2.5,
       5},
      {"aggregate",
       section,
       &kAggregate,
       {.operations = count(2'000'000)},
       Each({"universal+write-back+wal+buffer=8+trigger=4+prepopulate",
             "universal+write-back+wal+buffer=16+prepopulate", "universal+write-back+sst+trigger=4",
             "leveled"},
            "hash-index+restart=4+interpolate"),
       3.5,
       6},
      {"join",
       section,
       &kJoin,
       {.operations = count(700'000), .tables = 2, .expiry = Expiry::kByTime, .kept_epochs = 5},
       Each({"universal+filter+wal+buffer=96", "leveled+filter+wal+trigger=2", "fifo"},
            "hash+prepopulate+hash-index+restart=4"),
       3.5,
       6},
      {"timers",
       section,
       &kTimers,
       {.operations = count(1'200'000)},
       Each({"leveled+trigger=2", "leveled+trigger=2+wal+buffer=16", "universal+wal"},
            "single-delete+prepopulate+no-bloom"),
       3.5,
       10},
      {"ingest",
       section,
       &kIngest,
       {.operations = count(3'000'000)},
       Each({"universal+sst", "leveled+sst+trigger=7", "universal+sorted+wal+buffer=96",
             "universal+sorted"},
            "block=16"),
       2.5,
       4},
      {"get",
       section,
       &kGet,
       {.operations = count(1'000'000), .rows = 1'000'000},
       {"leveled+hash-index+restart=1+interpolate",
        "leveled+hash-index+restart=2+interpolate+block=16", "leveled+lru"},
       2.5,
       4},
      {"get-cold",
       section,
       &kGet,
       {.operations = count(200'000), .rows = count(7'000'000, 10'000'000)},
       Each({"leveled+mmap+block=2", "leveled+mmap", "leveled+block=2"},
            "hash-index+restart=4+interpolate"),
       1.6,
       3},
      {"scan",
       section,
       &kScan,
       {.operations = scanned, .rows = scanned},
       Each({"leveled+block=64+mmap", "leveled+block=64", "leveled+block=16"}, "no-bloom"),
       3,
       5},
      {"compaction",
       section,
       &kCompaction,
       {.operations = merged, .rows = merged, .expiry = Expiry::kByKey, .runs = 8},
       {"leveled+block=64+mmap", "leveled+block=64", "universal+block=16"},
       2,
       4},
      {"compaction-expired",
       section,
       &kCompaction,
       {.operations = merged,
        .rows = merged,
        .expiry = Expiry::kByKey,
        .runs = 8,
        .expired_percent = 80},
       {"leveled+filter+block=16", "universal+filter+block=64+mmap",
        "leveled+delete-range+block=16"},
       2,
       5},
      {"wal",
       section,
       &kWal,
       {.operations = count(1'000'000), .rows = 400'000, .checkpoint_every = 100},
       Each({"universal+recycle+vector+buffer=16", "universal+recycle+vector+buffer=32",
             "universal+recycle+buffer=16"},
            "wal+block=16"),
       1.3,
       2},
  };
}

std::vector<Case> CasesWithPrefixes(Size size) {
  const auto count = [&](uint64_t quick) {
    return size == Size::kQuick ? quick : Shape().operations;
  };
  const std::string section(kMainSection);
  return {
      {"lists",
       section,
       &kLists,
       {.operations = count(2'000'000), .collection = Collection::kList},
       Each({"universal+hash+wal", "universal+hash", "leveled+wal", "universal"},
            "prepopulate+hash-index+restart=4"),
       3,
       5},
      {"maps",
       section,
       &kMaps,
       {.operations = count(1'000'000), .collection = Collection::kMap},
       Each({"leveled+delete-range", "universal+hash+wal+buffer=16+trigger=4", "leveled+hash",
             "universal+hash+wal"},
            "prepopulate+hash-index+restart=4"),
       2.5,
       4},
      {"wide-keys",
       section,
       &kJoin,
       {.operations = count(700'000),
        .value_bytes = 5,
        .tables = 2,
        .expiry = Expiry::kByTime,
        .kept_epochs = 5,
        .has_wide_keys = true},
       Each({"universal+filter+wal+buffer=96", "leveled+filter+wal+trigger=2", "fifo"},
            "hash+prepopulate+hash-index"),
       2.5,
       4},
  };
}

// Their rows take four times the memory.
std::vector<Case> CasesBeyondMemory(Size size) {
  const auto count = [&](uint64_t quick) { return size == Size::kQuick ? quick : 4 * quick; };
  const auto shape = [&](uint64_t operations, size_t value_bytes) {
    const size_t memory = count(64) * kMiB;
    return Shape{.operations = count(operations),
                 .rows = 4 * memory / (kKeyBytes + value_bytes),
                 .value_bytes = value_bytes,
                 .memory_bytes = memory};
  };
  Shape one_epoch = shape(600'000, 500);
  one_epoch.checkpoint_every = one_epoch.operations;
  const Configs disk =
      Each({"block=2", "block=2+direct", "async"}, "leveled+hash-index+restart=4+interpolate");
  const std::string section(kMainSection);
  return {
      {"long-epoch", section, &kUpdate, one_epoch,
       Each({"universal+buffer=24+block=2", "universal+buffer=16", "leveled+buffer=24"},
            "mmap+hold+hash-index+restart=4+interpolate"),
       2.3, 4},
      {"range", section, &kRange, shape(200'000, 500),
       Each({"block=16+mmap", "block=32+mmap", "block=16"},
            "leveled+wal+buffer=16+no-bloom+interpolate"),
       2, 3},
      {"get-disk", section, &kGetDisk, shape(16'384, 100), disk, 0.95, 1.2},
      {"multi-get-disk", section, &kMultiGetDisk, shape(16'384, 100), disk, 2, 4},
  };
}

Case Find(const std::vector<Case>& cases, std::string_view name) {
  const auto found = std::ranges::find(cases, name, &Case::name);
  if (found == cases.end()) Fail("no case is named " + std::string(name));
  return *found;
}

// Adds the variants of the main cases. Most use only the configuration that is best for the main
// one.
class Variants {
 public:
  explicit Variants(std::vector<Case>& cases) : cases_(cases) {}

  void AddThreadsLayersAndZstd() {
    for (const char* base : {"ingest", "aggregate"}) {
      Add("variants", base, absl::StrCat(base, "-2-threads")).shape.threads = 2;
    }
    // Merging early costs nothing here, as loading is off the clock.
    Case& get = Add("variants", "get", "get-layered");
    get.workload = &kGetLayered;
    get.peer_configs[0] += "+sst+trigger=2";
    Case& scan = Add("variants", "scan", "scan-layered");
    scan.workload = &kScanLayered;
    scan.peer_configs[0] += "+sst+trigger=4";
    Add("variants", "compaction", "compaction-zstd").shape.codec = Compression::kZstd;
  }

  void AddShapes() {
    for (const std::string base : {"window", "ingest", "aggregate"}) {
      AddSmall(base, "-8-byte-values").shape.value_bytes = 8;
      AddSmall(base, "-4096-vnodes").shape.vnodes = 4096;
      // Each epoch has about as many bytes as usual.
      Shape& large = AddSmall(base, "-64k-values").shape;
      large.value_bytes = 65'536;
      large.checkpoint_every = 200;
      large.operations = 6000;
      if (base == "ingest") {
        AddSmall(base, "-10-tables").shape.tables = 10;
        AddSmall(base, "-250-tables").shape.tables = 250;
      }
      if (base != "window") AddSmall(base, "-1000-tables").shape.tables = 1000;
    }
  }

  void AddCommits() {
    for (const auto& [rows, operations] :
         {std::pair{1, 10'000}, {100, 1'000'000}, {10'000, 2'000'000}}) {
      for (const bool sync : {true, false}) {
        Case& c = Add("commits", "wal", absl::StrCat("wal-", rows, sync ? "-synced" : "-unsynced"));
        c.shape.checkpoint_every = rows;
        c.shape.operations = rows == 1 && !sync ? 300'000 : operations;
        c.shape.sync = sync;
        if (rows == 10'000)
          c.peer_configs.emplace_back("universal+wal+recycle+sorted+buffer=16+block=16");
      }
    }
  }

  void AddMerges() {
    for (const auto& codec : {std::pair{Compression::kLz4, "lz4"},
                              {Compression::kZstd, "zstd"},
                              {Compression::kNone, "none"}}) {
      for (const auto& layout :
           {std::pair{Layout::kOverlapping, "overlapping"}, {Layout::kDisjoint, "disjoint"}}) {
        for (const uint32_t runs : {2, 8, 64}) {
          for (const uint32_t expired : {0, 50, 90}) {
            Case& c = Add(
                "merges", expired == 0 ? "compaction" : "compaction-expired",
                absl::StrCat("merge-", runs, "-", layout.second, "-", expired, "-", codec.second));
            c.shape.operations = c.shape.rows = 1'000'000;
            c.shape.runs = runs;
            c.shape.layout = layout.first;
            c.shape.expired_percent = expired;
            c.shape.codec = codec.first;
            c.peer_configs.emplace_back("leveled+filter+block=64+mmap");
          }
        }
      }
    }
  }

 private:
  Case& Add(const std::string& section, std::string_view base, std::string name) {
    Case& c = cases_.emplace_back(Find(cases_, base));
    c.name = std::move(name);
    c.section = section;
    c.reach = c.aim = 0;
    c.peer_configs.resize(1);
    return c;
  }

  Case& AddSmall(const std::string& base, const char* suffix) {
    Case& c = Add("shapes", base, base + suffix);
    c.shape.operations = 2'000'000;
    return c;
  }

  std::vector<Case>& cases_;
};

}  // namespace

std::vector<Case> Catalog(Size size) {
  std::vector<Case> cases = MainCases(size);
  std::ranges::move(CasesWithPrefixes(size), std::back_inserter(cases));
  std::ranges::move(CasesBeyondMemory(size), std::back_inserter(cases));
  if (size == Size::kQuick) {
    for (Case& c : cases) c.peer_configs.resize(1);
  }
  Variants variants(cases);
  variants.AddThreadsLayersAndZstd();
  variants.AddShapes();
  variants.AddCommits();
  variants.AddMerges();
  return cases;
}

Case CaseNamed(std::string_view name, Size size) { return Find(Catalog(size), name); }

}  // namespace tidemark::bench

#include "tests/admin/stores.h"

#include <array>
#include <map>
#include <vector>

#include "engine/runtime/environment.h"
#include "tests/support/stepping_executor.h"

namespace tidemark::test {
namespace {

using internal::Cat;

std::string WatermarkLine(std::string_view table, Vnode vnode, const Bound& bound) {
  const auto text = [](const auto& value) { return Cat(value); };
  return Cat(table, " ", vnode, " watermark ", std::visit(text, bound), "\n");
}

std::string RowLine(std::string_view table, Vnode vnode, std::string_view key, const Row& row) {
  return Cat(table, " ", vnode, " ", key, "=", row.value, "@", row.time, "\n");
}

class RandomRescaling {
 public:
  RandomRescaling(uint64_t seed, Options options,
                  std::function<std::string(const std::string&)> locate)
      : random_(seed), options_(std::move(options)), locate_(std::move(locate)) {}

  void Run() {
    parts_.push_back({Locate(), VnodeSet::Range(0, kVnodes), nullptr});
    // Tables of unlike sizes can move only by shares.
    if (by_shares_)
      counts_ = {kVnodes, static_cast<uint32_t>(1 + random_.Below(kVnodes)),
                 1 + static_cast<uint32_t>(random_.Below(2))};
    for (int stage = 0; stage < 5 && !testing::Test::HasFailure(); ++stage) {
      for (Part& part : parts_) Open(part);
      State before;
      for (uint64_t commits = 1 + random_.Below(6); commits > 0; --commits) {
        before = state_;
        ++epoch_;
        for (Part& part : parts_) Commit(part);
      }
      for (const Part& part : parts_) Compare(part);
      if (!by_shares_ && random_.OneIn(2)) {
        Redistribute(CommitAllAsFiles());
        continue;
      }
      if (random_.OneIn(2)) {
        if (random_.OneIn(2)) {  // Rows and watermarks of the last commit must not come along.
          state_ = before;
          --epoch_;
        }
        for (Part& part : parts_) MoveToExport(part);
      }
      for (Part& part : parts_) ThrowIfError(part.store->Close());
      by_shares_ ? Rescale() : Redistribute();
    }
  }

 private:
  static constexpr Vnode kVnodes = 12;
  static constexpr std::array<const char*, 3> kTables = {"ascending", "descending", "time"};

  struct VnodeState {
    std::map<std::string, Row> rows;
    std::optional<int> watermark;
  };
  using State = std::array<std::array<VnodeState, kVnodes>, kTables.size()>;

  struct Part {
    std::string location;
    VnodeSet vnodes;
    std::unique_ptr<Store> store;
    uint32_t index = 0;
    uint32_t workers = 1;
    std::optional<Epoch> assembled_at = {};
  };

  VnodeSet VnodesOf(const Part& part, size_t table) const {
    VnodeSet share;
    for (uint32_t vnode = 0; vnode < counts_[table]; ++vnode) {
      if (vnode * part.workers / counts_[table] == part.index) share.Add(vnode, vnode + 1);
    }
    return share & part.vnodes;
  }

  static WatermarkKind KindOf(size_t table) { return static_cast<WatermarkKind>(table); }
  // Places rise with time. In a descending table, their keys fall.
  static std::string KeyAt(size_t table, int place) {
    return Cat(KindOf(table) == WatermarkKind::kDescending ? 999 - place : 100 + place);
  }
  static Bound BoundAt(size_t table, int place) {
    return KindOf(table) == WatermarkKind::kTime ? Bound(place) : Bound(KeyAt(table, place));
  }

  std::string Locate() { return locate_(Cat("store-", ++locations_)); }

  void Open(Part& part) {
    part.store = Must(Store::Open(part.location, options_));
    for (size_t table = 0; table < kTables.size(); ++table) {
      ThrowIfError(part.store->CreateTable(
          kTables[table],
          {.vnode_count = counts_[table], .watermark = KindOf(table), .prefix_length = 2}));
    }
    ASSERT_EQ(part.store->LastCommit().epoch, part.assembled_at.value_or(epoch_));
    if (part.store->LastCommit().epoch < epoch_) ThrowIfError(part.store->Commit(epoch_));
    Compare(part);
  }

  void Commit(Part& part) {
    for (size_t table = 0; table < kTables.size(); ++table) {
      Writer writer = Must(part.store->NewWriter(kTables[table]));
      const uint64_t most_rows = random_.OneIn(4) ? 60 : 4;
      SealOptions seal;
      for (const Vnode vnode : VnodesOf(part, table)) {
        for (uint64_t i = random_.Below(most_rows); i > 0; --i) Write(writer, table, vnode);
        if (!random_.OneIn(3)) continue;
        const auto place = static_cast<int>(epoch_ + random_.Below(8));
        seal.watermarks.push_back({VnodeSet::Of({vnode}), BoundAt(table, place)});
        std::optional<int>& watermark = state_[table][vnode].watermark;
        watermark = std::max(watermark.value_or(place), place);
      }
      ThrowIfError(writer.Seal(epoch_, seal));
    }
    ThrowIfError(part.store->Commit(epoch_));
    if (random_.OneIn(4)) ThrowIfError(part.store->Flush());
    if (random_.OneIn(6)) ThrowIfError(part.store->Compact(kTables[random_.Below(3)]));
  }

  void Write(Writer& writer, size_t table, Vnode vnode) {
    const auto place = [&] { return static_cast<int>(epoch_ + random_.Below(30)); };
    const std::string key = KeyAt(table, place());
    std::map<std::string, Row>& rows = state_[table][vnode].rows;
    if (random_.OneIn(15)) {
      std::erase_if(rows, [&](const auto& row) { return row.first.starts_with(key.substr(0, 2)); });
      ThrowIfError(writer.DeletePrefix(vnode, key.substr(0, 2)));
    } else if (random_.OneIn(3)) {
      rows.erase(key);
      ThrowIfError(writer.Delete(vnode, key));
    } else if (KindOf(table) == WatermarkKind::kTime) {
      const Row& row = rows[key] = {Cat(random_.Next()), place()};
      ThrowIfError(writer.Put(vnode, key, row.value, row.time));
    } else {
      const Row& row = rows[key] = {Cat(random_.Next())};
      ThrowIfError(writer.Put(vnode, key, row.value));
    }
  }

  static bool IsDead(size_t table, int watermark, const std::string& key, const Row& row) {
    if (KindOf(table) == WatermarkKind::kTime) return row.time < watermark;
    const std::string bound = KeyAt(table, watermark);
    return KindOf(table) == WatermarkKind::kAscending ? key < bound : key > bound;
  }

  void Compare(const Part& part) const {
    std::string expected;
    for (size_t table = 0; table < kTables.size(); ++table) {
      for (const Vnode vnode : VnodesOf(part, table)) {
        const auto& [rows, watermark] = state_[table][vnode];
        if (watermark) expected += WatermarkLine(kTables[table], vnode, BoundAt(table, *watermark));
        for (const auto& [key, row] : rows) {
          if (watermark && IsDead(table, *watermark, key, row)) continue;
          expected += RowLine(kTables[table], vnode, key, row);
        }
      }
    }
    EXPECT_EQ(RowsIn(*part.store), expected) << part.location << " at epoch " << epoch_;
  }

  void MoveToExport(Part& part) {
    part.location = Locate();
    if (random_.OneIn(2)) ThrowIfError(ExportLast(*part.store, part.location));  // Is replaced.
    ThrowIfError(Must(part.store->NewSnapshot(epoch_))
                     .Export(part.location, by_shares_ ? VnodeSet::All() : part.vnodes));
  }

  void Rescale() {
    std::vector<std::string> sources;
    for (const Part& part : std::exchange(parts_, {})) sources.push_back(part.location);
    if (random_.OneIn(4)) {  // By way of one store that holds all their shares.
      std::vector<MergeSource> whole;
      for (const std::string& source : std::exchange(sources, {Locate()}))
        whole.push_back({source});
      ThrowIfError(Store::Merge(sources[0], whole, std::nullopt, options_));
    }
    const auto workers = static_cast<uint32_t>(1 + random_.Below(4));
    for (uint32_t i = 0; i < workers; ++i) {
      parts_.push_back({Locate(), VnodeSet::All(), nullptr, i, workers});
      ThrowIfError(
          Store::Rescale(parts_.back().location, sources, i, workers, std::nullopt, options_));
    }
  }

  // As a host does that keeps the checkpoints. The stores go on, so only the pins hold the files.
  std::vector<CommitFiles> CommitAllAsFiles() {
    epoch_ += 2;
    std::vector<CommitFiles> commits;
    for (const Part& part : parts_) {
      auto commit = part.store->CommitAsFiles(epoch_ - random_.Below(2));
      ThrowIfError(part.store->Commit(epoch_ + 1));
      commits.push_back(Must(commit.get()));
      ThrowIfError(part.store->Compact(kTables[random_.Below(3)]));
    }
    return commits;
  }

  void Redistribute(std::span<const CommitFiles> commits = {}) {
    std::map<uint64_t, VnodeSet> shares;
    const uint64_t workers = 1 + random_.Below(3);
    const bool scattered = random_.OneIn(2);
    for (Vnode vnode = 0; vnode < kVnodes; ++vnode) {
      shares[scattered ? random_.Below(workers) : vnode * workers / kVnodes].Add(vnode, vnode + 1);
    }
    std::vector<Part> next;
    for (const auto& [worker, vnodes] : shares) {
      std::vector<MergeSource> sources;
      std::vector<StorePart> pieces;
      next.push_back({Locate(), vnodes, nullptr});
      for (size_t i = 0; i < parts_.size(); ++i) {
        const VnodeSet taken = parts_[i].vnodes & vnodes;
        if (taken.empty()) continue;
        sources.push_back({parts_[i].location, taken});
        if (commits.empty()) continue;
        pieces.push_back({std::string(commits[i].manifest()), parts_[i].location, taken});
        next.back().assembled_at =
            std::max(next.back().assembled_at.value_or(0), commits[i].epoch());
      }
      const AssembleOptions assembly{.mix_epochs = true, .check_files = random_.OneIn(2)};
      ThrowIfError(commits.empty()
                       ? Store::Merge(next.back().location, sources, std::nullopt, options_)
                       : Store::Assemble(next.back().location, pieces, assembly, options_));
    }
    parts_ = std::move(next);
  }

  SeededRandom random_;
  const Options options_;
  const std::function<std::string(const std::string&)> locate_;
  const bool by_shares_ = random_.OneIn(2);
  std::array<uint32_t, kTables.size()> counts_ = {kVnodes, kVnodes, kVnodes};
  int locations_ = 0;
  Epoch epoch_ = 0;
  State state_;
  std::vector<Part> parts_;
};

}  // namespace

internal::Tuning SmallSizes() {
  internal::Tuning tuning;
  tuning.block_bytes = 256;
  tuning.file_bytes = 4096;
  tuning.slice_bytes = 4096;
  tuning.spill_bytes = 16384;
  tuning.buffer_block_bytes = 1024;
  tuning.large_commit_bytes = 2048;
  tuning.small_file_bytes = 512;
  tuning.journal_volume_bytes = 16384;
  tuning.journal_reserve_bytes = 1024;
  tuning.journal_objects = 6;
  tuning.max_depth = 4;
  tuning.check_versions = true;
  return tuning;
}

Options OnSimulatedDisk(std::shared_ptr<SimulatedFileSystem> disk, uint64_t seed) {
  const auto clock = std::make_shared<FakeClock>();
  return {.runtime = Must(
              internal::NewRuntime({}, {.file_system = std::move(disk),
                                        .clock = clock,
                                        .random = std::make_shared<SeededRandom>(seed),
                                        .executor = std::make_shared<SteppingExecutor>(seed, clock),
                                        .tuning = SmallSizes()}))};
}

absl::Status CommitKeys(Store& store, Epoch epoch, int first, int count, std::string_view value) {
  TM_RETURN_IF_ERROR(store.CreateTable("t", {.vnode_count = 8}));
  TM_ASSIGN_OR_RETURN(Writer writer, store.NewWriter("t"));
  for (int i = first; i < first + count; ++i) {
    const auto vnode = static_cast<Vnode>(i % 8);
    if (!store.HeldVnodes().Contains(vnode)) continue;
    const std::string key = Cat("k", 100000 + i);
    TM_RETURN_IF_ERROR(value.empty() ? writer.Delete(vnode, key) : writer.Put(vnode, key, value));
  }
  TM_RETURN_IF_ERROR(writer.Seal(epoch));
  return store.Commit(epoch, {.metadata = Cat("at ", epoch)});
}

std::string RowsIn(const Store& store, const VnodeSet& vnodes, std::optional<Epoch> epoch) {
  const Snapshot snapshot = Must(store.NewSnapshot(epoch));
  std::string text;
  for (const auto& [name, options] : store.ListTables()) {
    const Reader reader = Must(snapshot.Read(name));
    for (const Vnode vnode : vnodes& Must(store.VnodesOf(name))) {
      if (const auto bound = Must(reader.GetWatermark(vnode))) {
        text += WatermarkLine(name, vnode, *bound);
      }
      Iterator row = reader.Scan(vnode);
      for (; row.Valid(); row.Next()) {
        text += RowLine(name, vnode, row.key(), {std::string(row.value()), row.time()});
      }
      ThrowIfError(row.status());
    }
  }
  return text;
}

std::string RowsAt(std::string_view location, Options options) {
  options.read_only = true;
  const auto store = Store::Open(location, options);
  return store.ok() ? RowsIn(**store) : absl::StatusCodeToString(store.status().code());
}

void RunRandomRescaling(uint64_t seed, const Options& options,
                        const std::function<std::string(const std::string& name)>& locate) {
  SCOPED_TRACE(Cat("TIDEMARK_SEED=", seed));
  RandomRescaling(seed, options, locate).Run();
}

}  // namespace tidemark::test

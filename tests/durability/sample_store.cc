#include "tests/durability/sample_store.h"

#include <utility>

#include "base/status.h"
#include "tests/durability/ledger.h"

namespace tidemark::test {
namespace {

using internal::Cat;

constexpr uint32_t kSampleVnodes = 4;

internal::Tuning SampleTuning() {
  internal::Tuning tuning = SmallTuning(0);
  tuning.block_bytes = 256;
  tuning.partition_blocks = 2;
  tuning.buffer_block_bytes = 512;
  tuning.spill_bytes = 4096;
  tuning.flush_bytes = 16384;
  tuning.large_commit_bytes = 1024;
  tuning.small_file_bytes = 1;
  tuning.max_depth = tuning.max_patient_depth = 6;
  tuning.journal_volume_bytes = 1536;
  tuning.journal_bytes = 65536;
  tuning.journal_reserve_bytes = 64;
  return tuning;
}

struct SampleWrite {
  std::string_view table;
  int rows;
  size_t value_bytes = 4;
  std::vector<Watermark> watermarks = {};
};

absl::Status CommitSample(Store& store, Epoch epoch, const std::vector<SampleWrite>& writes) {
  for (const SampleWrite& write : writes) {
    TM_ASSIGN_OR_RETURN(Writer writer, store.NewWriter(write.table));
    for (int i = 0; i < write.rows; ++i) {
      const auto vnode = static_cast<Vnode>(i % 2 * 2);
      const std::string key = Cat("k", (i + epoch / 10) % 10);
      const std::string value = Cat(epoch, std::string(write.value_bytes, 'v'));
      if (i == 2) {
        TM_RETURN_IF_ERROR(writer.Delete(vnode, key));
      } else if (write.table == "time") {
        TM_RETURN_IF_ERROR(writer.Put(vnode, key, value, i - 3));
      } else {
        TM_RETURN_IF_ERROR(writer.Put(vnode, key, value));
      }
    }
    TM_RETURN_IF_ERROR(writer.Seal(epoch, {write.watermarks}));
  }
  return store.Commit(epoch, {.metadata = Cat("offset:", epoch)});
}

// Clears one list, and adds to both.
absl::Status SealLists(Store& store, Epoch epoch) {
  const Key users[] = {Key().String("ada"), Key().String("someone with a name that is long")};
  TM_ASSIGN_OR_RETURN(Writer writer, store.NewWriter("lists"));
  TM_RETURN_IF_ERROR(writer.DeletePrefix(0, users[epoch / 10 % 2]));
  for (int i = 0; i < 4; ++i)
    TM_RETURN_IF_ERROR(writer.Append(0, users[i % 2], Cat(epoch)).status());
  return writer.Seal(epoch);
}

absl::Status WriteFirstHalf(Store& store) {
  TM_RETURN_IF_ERROR(store.SetRetention({.commits = 3}));
  TM_RETURN_IF_ERROR(store.CreateTable(
      "ascending", {kSampleVnodes, WatermarkKind::kAscending, 1, Compression::kLz4}));
  TM_RETURN_IF_ERROR(store.CreateTable(
      "descending", {kSampleVnodes, WatermarkKind::kDescending, 0, Compression::kNone}));
  TM_RETURN_IF_ERROR(
      store.CreateTable("time", {kSampleVnodes, WatermarkKind::kTime, 0, Compression::kZstd}));
  TM_RETURN_IF_ERROR(store.CreateTable("dropped", {.vnode_count = kSampleVnodes}));
  TM_RETURN_IF_ERROR(
      store.CreateTable("lists", {.vnode_count = kSampleVnodes, .prefix_length = 2}));
  // One table spills, one makes a large commit, and two go through the journal.
  TM_RETURN_IF_ERROR(CommitSample(store, 10,
                                  {{"ascending", 8, 900, {{VnodeSet::All(), "k2"}}},
                                   {"time", 8, 200, {{VnodeSet::Of({0, 2}), EventTime{-2}}}},
                                   {"descending", 6},
                                   {"dropped", 1}}));
  return CommitSample(store, 20, {{"descending", 4, 4, {{VnodeSet::Range(0, 2), "k4"}}}});
}

absl::Status WriteSecondHalf(Store& store) {
  TM_RETURN_IF_ERROR(store.DropTable("dropped"));
  TM_RETURN_IF_ERROR(store.CreateTable("empty", {.vnode_count = kSampleVnodes}));
  TM_RETURN_IF_ERROR(store.SetRetention({.commits = 4, .age = std::chrono::hours(1)}));
  TM_RETURN_IF_ERROR(store.AlterTable("lists", {.vnode_count = kSampleVnodes,
                                                .key_format = {Field::kString, Field::kRest},
                                                .prefix_fields = 1}));
  TM_RETURN_IF_ERROR(SealLists(store, 30));
  TM_RETURN_IF_ERROR(CommitSample(store, 30, {{"descending", 4}, {"time", 4}}));
  TM_RETURN_IF_ERROR(store.Compact("time"));
  // The flushed file keeps rows above its ceiling, since no background work is run from here on.
  TM_RETURN_IF_ERROR(SealLists(store, 35));
  TM_RETURN_IF_ERROR(CommitSample(store, 35, {{"time", 4}}));
  TM_RETURN_IF_ERROR(CommitSample(store, 40, {{"time", 4}}));
  TM_RETURN_IF_ERROR(store.Flush());
  TM_RETURN_IF_ERROR(store.Rollback(35));
  TM_RETURN_IF_ERROR(store.AdvanceSafeEpoch(30));
  for (const Epoch epoch : {50, 60}) {
    const auto bound = static_cast<EventTime>(epoch / 10 - 6);
    TM_RETURN_IF_ERROR(SealLists(store, epoch));
    TM_RETURN_IF_ERROR(CommitSample(store, epoch,
                                    {{"ascending", 4, 100, {{VnodeSet::Of({2}), "k3"}}},
                                     {"time", 6, 4, {{VnodeSet::All(), bound}}}}));
  }
  return absl::OkStatus();
}

FileImages MovedToStorePath(const FileImages& files, std::string_view from) {
  FileImages moved;
  for (const auto& [path, bytes] : files) {
    if (path.starts_with(from)) moved[Cat(kStorePath, path.substr(from.size()))] = bytes;
  }
  return moved;
}

}  // namespace

absl::StatusOr<SampleStore> BuildSampleStore(uint64_t seed) {
  SampleStore sample;
  Machine machine(std::make_shared<SimulatedFileSystem>(), seed, SampleTuning());
  TM_ASSIGN_OR_RETURN(auto store, machine.Open());
  TM_RETURN_IF_ERROR(WriteFirstHalf(*store));
  TM_RETURN_IF_ERROR(store->Close());
  sample.earlier = machine.disk->Files();

  TM_ASSIGN_OR_RETURN(store, machine.Open());
  TM_RETURN_IF_ERROR(WriteSecondHalf(*store));
  sample.killed = machine.disk->Files();
  TM_ASSIGN_OR_RETURN(sample.description, Describe(*store));
  TM_RETURN_IF_ERROR(store->Close());
  sample.closed = machine.disk->Files();

  TM_ASSIGN_OR_RETURN(store, machine.Open());
  TM_ASSIGN_OR_RETURN(const Snapshot snapshot, store->NewSnapshot());
  TM_RETURN_IF_ERROR(snapshot.Export("/export", VnodeSet::Range(0, 2)));
  sample.exported = MovedToStorePath(machine.disk->Files(), "/export");
  return sample;
}

Disk DiskWith(const FileImages& files) {
  Disk disk = std::make_shared<SimulatedFileSystem>();
  for (const auto& [path, bytes] : files) disk->PutFile(path, bytes);
  return disk;
}

}  // namespace tidemark::test

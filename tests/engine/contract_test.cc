// Every wrong call gets its status and changes nothing; and handles end in any order.
#include <gtest/gtest.h>

#include "tests/support/store_rig.h"
#include "tests/support/tiny.h"

namespace tidemark::test {
namespace {

// Each test makes wrong calls on a store with one committed row and one unsealed. Afterwards the
// store must be as it was, and go on working.
class WrongCallTest : public testing::Test {
 protected:
  void SetUp() override {
    rig.Put(0, "a", "old");
    rig.epoch = 4;
    rig.Commit();
    rig.Put(1, "b", "new");
    records = store.GetStats().journal.records;
  }
  void TearDown() override {
    EXPECT_EQ(store.GetStats().journal.records, records);
    EXPECT_EQ(Must(writer.GetWatermark(0)), std::nullopt);
    rig.Commit();
    rig.Reopen();
    EXPECT_EQ(rig.epoch, 6);
    EXPECT_EQ(Show(Drain(rig.At().Scan(VnodeSet::All()))), "0:a=old 1:b=new");
  }

  StoreRig rig{{.table = {.vnode_count = 4}}};
  Store& store = *rig.store;
  Writer& writer = *rig.writer;
  uint64_t records = 0;
};

TEST_F(WrongCallTest, Tables) {
  EXPECT_CODE(store.CreateTable(""), kInvalidArgument, "1 to 255");
  EXPECT_CODE(store.CreateTable(std::string(256, 'n')), kInvalidArgument, "1 to 255");
  EXPECT_CODE(store.CreateTable("u", {.vnode_count = 0}), kInvalidArgument, "32768");
  EXPECT_CODE(store.CreateTable("u", {.vnode_count = 32769}), kInvalidArgument, "32768");
  EXPECT_CODE(store.CreateTable("u", {.prefix_length = 70000}), kInvalidArgument, "65536");
  EXPECT_CODE(store.CreateTable("t", {.vnode_count = 5}), kAlreadyExists);
  EXPECT_OK(store.CreateTable("t", {.vnode_count = 4}));
  EXPECT_CODE(store.DropTable("u\n"), kNotFound, R"("u\x0a")");
  EXPECT_CODE(store.DropTable("t"), kFailedPrecondition, "open writer");
  EXPECT_CODE(store.Compact("u"), kNotFound);
  EXPECT_CODE(Must(store.NewSnapshot()).Read("u"), kNotFound);
}

TEST_F(WrongCallTest, Writers) {
  EXPECT_CODE(store.NewWriter("u"), kNotFound);
  EXPECT_CODE(store.NewWriter("t", {VnodeSet::Of({2})}), kFailedPrecondition, "vnodes 2");
  EXPECT_CODE(store.NewWriter("t", {VnodeSet::Of({4})}), kInvalidArgument, "0-3");
  EXPECT_CODE(store.NewWriter("t", {VnodeSet()}), kInvalidArgument);
  EXPECT_CODE(store.NewWriter("t", {VnodeSet::Range(70000, 70001)}), kInvalidArgument);
}

TEST_F(WrongCallTest, Rows) {
  const std::string long_key(kMaxKeyBytes + 1, 'k');
  EXPECT_CODE(writer.Put(4, "k", "v"), kInvalidArgument, "vnode 4");
  EXPECT_CODE(writer.Delete(4, "k"), kInvalidArgument, "vnode 4");
  EXPECT_CODE(writer.Put(0, long_key, "v"), kInvalidArgument, "64 KiB");
  EXPECT_CODE(writer.Delete(0, long_key), kInvalidArgument, "64 KiB");
  EXPECT_CODE(writer.Put(0, "k", std::string(kMaxValueBytes + 1, 'v')), kInvalidArgument, "64 MiB");
  EXPECT_CODE(writer.Put(0, "k", "v", 7), kInvalidArgument, "time table");
}

TEST_F(WrongCallTest, Reads) {
  const Reader snapshot = rig.At();
  for (const Reader* reader : {&snapshot, static_cast<const Reader*>(&writer)}) {
    EXPECT_CODE(reader->Get(4, "k", nullptr), kInvalidArgument);
    EXPECT_CODE(reader->Get(0, std::string(kMaxKeyBytes + 1, 'k'), nullptr), kInvalidArgument);
    EXPECT_CODE(reader->GetWatermark(4), kInvalidArgument);
    EXPECT_CODE(reader->Scan(4).status(), kInvalidArgument);
    EXPECT_CODE(reader->Scan(VnodeSet::Range(3, 5)).status(), kInvalidArgument);
    EXPECT_CODE(reader->Scan(0, {.since = 1}).status(), kInvalidArgument, "since");
    const RowKey keys[] = {{0, "a"}, {4, "a"}};
    std::vector<std::optional<Row>> rows(2);
    EXPECT_CODE(reader->MultiGet(keys, rows), kInvalidArgument, "vnode 4");
    EXPECT_CODE(reader->MultiGet(std::span(keys, 1), rows), kInvalidArgument, "as many");
  }
}

TEST_F(WrongCallTest, Seals) {
  const Watermark good{VnodeSet::All(), "z"};
  EXPECT_CODE(writer.Seal(5, {{good}}), kFailedPrecondition, "above 5");
  EXPECT_CODE(writer.Seal(6, {{good, {VnodeSet::All(), 7}}}), kInvalidArgument, "is a key");
  EXPECT_CODE(writer.Seal(6, {{good, {VnodeSet::Of({4}), "z"}}}), kInvalidArgument, "vnode 4");
  EXPECT_CODE(writer.Seal(6, {{{VnodeSet::All(), std::string(kMaxKeyBytes + 1, 'k')}}}),
              kInvalidArgument);
}

TEST_F(WrongCallTest, CommitsAndHistory) {
  EXPECT_CODE(store.Commit(5), kFailedPrecondition, "above the last commit");
  EXPECT_CODE(store.Commit(6), kFailedPrecondition, "can still seal");
  EXPECT_CODE(store.CommitAsync(6).get(), kFailedPrecondition, "can still seal");
  EXPECT_CODE(store.Commit(6, {std::string(kMaxMetadataBytes + 1, 'm')}), kInvalidArgument,
              "16 MiB");
  EXPECT_CODE(store.NewSnapshot(4), kOutOfRange, "5 to 5");
  EXPECT_CODE(store.NewSnapshot(6), kOutOfRange, "5 to 5");
  EXPECT_CODE(store.EpochAt(WallTime()), kOutOfRange, "retained commits are from");
  EXPECT_CODE(store.SetRetention({0}), kInvalidArgument);
  EXPECT_CODE(store.SetRetention({1, std::chrono::seconds(-1)}), kInvalidArgument);
  EXPECT_CODE(store.AdvanceSafeEpoch(6), kOutOfRange);
  EXPECT_OK(store.AdvanceSafeEpoch(2));
  EXPECT_CODE(store.Rollback(5), kFailedPrecondition, "open writer");
  EXPECT_CODE(Must(store.NewSnapshot()).Changes("t", 4), kOutOfRange);
  EXPECT_CODE(Must(store.NewSnapshot()).Changes("t", 6), kInvalidArgument);
  EXPECT_CODE(Must(store.NewSnapshot()).Changes("t", 5, VnodeSet::Of({9})), kInvalidArgument);
}

TEST_F(WrongCallTest, Opening) {
  EXPECT_CODE(Store::Open(rig.location()), kFailedPrecondition);
  EXPECT_CODE(Store::Open(rig.dir / "none", {.create_if_missing = false}), kNotFound);
  EXPECT_CODE(Store::Open(rig.dir / "none", {.read_only = true}), kNotFound);
  EXPECT_FALSE(std::filesystem::exists(rig.dir / "none"));
  EXPECT_CODE(Store::Open(rig.dir.path()), kFailedPrecondition);
  EXPECT_CODE(Runtime::Create({.memory_bytes = 1 << 20}), kInvalidArgument, "8 MiB");

  const auto reader = Must(Store::Open(rig.location(), {.read_only = true}));
  for (const absl::Status& status :
       {reader->CreateTable("u"), reader->DropTable("t"), reader->NewWriter("t").status(),
        reader->Commit(9), reader->SetRetention({}), reader->AdvanceSafeEpoch(5),
        reader->Rollback(5), reader->Flush(), reader->Compact("t")}) {
    EXPECT_CODE(status, kFailedPrecondition, "read-only");
  }
}

TEST(ContractTest, TimeTableWantsTimes) {
  StoreRig rig({.table = {.vnode_count = 1, .watermark = WatermarkKind::kTime}});
  EXPECT_CODE(rig.writer->Put(0, "k", "v"), kInvalidArgument, "needs a time");
  EXPECT_CODE(rig.writer->Seal(1, {{{VnodeSet::All(), "k"}}}), kInvalidArgument, "is a time");
}

TEST(ContractTest, RowsAtTheLimitsAndTheLastEpochSurvive) {
  StoreRig rig({.table = {.vnode_count = kMaxVnodeCount}});
  const std::string key(kMaxKeyBytes, '\xff');
  const std::string value(Scaled(kMaxValueBytes, 1 << 20), 'v');
  rig.Put(kMaxVnodeCount - 1, key, value);
  rig.epoch = UINT64_MAX - 1;
  rig.Commit();
  EXPECT_CODE(rig.writer->Seal(UINT64_MAX), kFailedPrecondition);
  rig.Reopen();
  EXPECT_EQ(rig.epoch, UINT64_MAX);
  EXPECT_TRUE(ValueOf(*rig.writer, kMaxVnodeCount - 1, key) == value);
  EXPECT_EQ(CountRows(rig.At().Scan(VnodeSet::All(), {.reverse = true})), 1);
}

TEST(ContractTest, WriterDestroyedWithUnsealedWritesBlocksLaterCommitsUntilRollback) {
  StoreRig rig({.retained = 2});
  rig.Put(0, "a", "1");
  ASSERT_OK(rig.writer->Seal(1));
  rig.Put(0, "b", "2");
  rig.writer.reset();
  EXPECT_CODE(rig.store->Commit(2), kFailedPrecondition, "roll back or reopen");
  EXPECT_OK(rig.store->Commit(1));
  EXPECT_CODE(rig.store->Rollback(7), kOutOfRange);
  EXPECT_OK(rig.store->Rollback(1));
  EXPECT_OK(rig.store->Commit(2));
  EXPECT_EQ(Show(Drain(rig.At().Scan(0))), "0:a=1");
}

TEST(ContractTest, NewWriterStartsAboveTheLastSealOfItsOwnVnodes) {
  StoreRig rig({.table = {.vnode_count = 3}});
  rig.writer = std::nullopt;
  ASSERT_OK(Must(rig.store->NewWriter("t", {VnodeSet::Of({0})})).Seal(7));
  Writer heir = Must(rig.store->NewWriter("t", {VnodeSet::Of({0})}));
  Writer other = Must(rig.store->NewWriter("t", {VnodeSet::Of({1})}));
  const Writer joiner = Must(rig.store->NewWriter("t", {VnodeSet::Of({2}), 5}));
  EXPECT_CODE(heir.Seal(7), kFailedPrecondition);
  EXPECT_CODE(other.Put(0, "k", "v"), kInvalidArgument);
  EXPECT_OK(other.Seal(5));
  EXPECT_OK(rig.store->Commit(4));
  EXPECT_CODE(rig.store->Commit(5), kFailedPrecondition, "vnodes 2");
}

TEST(ContractTest, HandlesOutliveTheirStoreAndItsRuntime) {
  StoreRig rig({.tuning = TinyTuning()});
  for (int i = 0; i < 200; ++i) rig.Put(0, NumberKey(i), "v");
  rig.Commit();
  const Snapshot snapshot = Must(rig.store->NewSnapshot());
  const Reader reader = rig.At();
  Iterator rows = rig.writer->Scan(0);
  const ChangeIterator changes = Must(snapshot.Changes("t", 1));
  ASSERT_OK(rig.writer->Seal(2));
  std::future<absl::Status> last = rig.store->CommitAsync(2);
  ASSERT_OK(rig.store->Close());
  EXPECT_OK(last.get());
  for (const absl::Status& status :
       {rig.store->Commit(3), rig.store->Flush(), rig.store->CreateTable("u"),
        rig.store->WaitForIdle(), rig.store->NewSnapshot().status(),
        rig.store->NewWriter("t").status()}) {
    EXPECT_CODE(status, kFailedPrecondition, "closed");
  }
  rig.store.reset();
  rig.runtime.reset();
  rows.Next();
  EXPECT_FALSE(rows.Valid());
  for (const absl::Status& status :
       {rows.status(), changes.status(), snapshot.Read("t").status(), reader.Scan(0).status(),
        reader.Get(0, "k", nullptr).status(), rig.writer->Put(0, "k", "v"), rig.writer->Seal(3)}) {
    EXPECT_CODE(status, kFailedPrecondition, "closed");
  }
}

TEST(ContractTest, WritersOnSeveralThreadsCommitTogether) {
  StoreRig rig({.table = {.vnode_count = 8}, .tuning = TinyTuning(), .memory_bytes = 64 << 10});
  rig.writer.reset();
  std::vector<Writer> writers;
  writers.reserve(4);
  for (uint32_t i = 0; i < 4; ++i)
    writers.push_back(Must(rig.store->NewWriter("t", {VnodeSet::Share(i, 4, 8)})));
  std::vector<std::future<absl::Status>> commits;
  for (Epoch epoch = 1; epoch <= 10; ++epoch) {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (Vnode i = 0; i < 4; ++i) {
      threads.emplace_back([&, i] {
        for (int k = 0; k < 50; ++k)
          EXPECT_OK(writers[i].Put(2 * i + k % 2, NumberKey(epoch * 25 + k), "v"));
        EXPECT_OK(writers[i].Seal(epoch));
      });
    }
    threads.clear();
    commits.push_back(rig.store->CommitAsync(epoch));
  }
  for (auto& commit : commits) EXPECT_OK(commit.get());
  EXPECT_EQ(CountRows(rig.At().Scan(VnodeSet::All())), 4 * 10 * 50);
}

}  // namespace
}  // namespace tidemark::test

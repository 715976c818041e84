// verify and explain. Damage that checksums find is easy; these also forge files that pass them.

#include <filesystem>
#include <fstream>
#include <random>

#include "admin/inspect/explain.h"
#include "admin/inspect/verify.h"
#include "engine/runtime/access.h"
#include "engine/runtime/backend.h"
#include "engine/runtime/resources.h"
#include "sst/sst_builder.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"
#include "tests/support/tiny.h"
#include "tests/support/workload.h"
#include "version/codec.h"

namespace tidemark::internal {
namespace {

using test::Must;

class InspectionTest : public testing::Test {
 protected:
  struct ForgedRow {
    Vnode vnode;
    std::string_view key;
    Epoch epoch;
    bool repeats_key = false;
  };

  static Options TinyBlocks() {
    Tuning tuning;
    tuning.block_bytes = 32;
    tuning.partition_blocks = 2;
    return {.runtime = Must(NewRuntime({}, {.tuning = tuning}))};
  }

  // A new store with one table, whose one file has `rows` and an entry that `edit` has changed.
  std::string Forge(const std::vector<ForgedRow>& rows,
                    const std::function<void(FileEntry&, FileInfo&)>& edit = {}) {
    std::string location = dir_ / Cat(++stores_);
    {
      const auto store = Must(Store::Open(location, options_));
      EXPECT_OK(store->CreateTable("t", {.vnode_count = 4}));
      EXPECT_OK(store->Commit(9));
    }
    AddFile(location, kForgedId, rows, edit);
    return location;
  }

  // The id's number is also the entry's sequence.
  void AddFile(const std::string& location, FileId id, const std::vector<ForgedRow>& rows,
               const std::function<void(FileEntry&, FileInfo&)>& edit = {}) const {
    Resources& resources = Access::ResourcesOf(*options_.runtime);
    const Backend backend = Must(NewBackend(location, {}, resources));
    const auto io = backend.io;
    SstBuilder builder(*io, Must(backend.storage->Create(id.Path())), {.id = id});
    for (const auto& [vnode, key, epoch, repeats_key] : rows) {
      builder.Add(vnode, {key, "twenty bytes of value", epoch, 0, false, false}, repeats_key);
    }
    FileEntry entry = Must(builder.Finish(false))[0];
    FileInfo info = *entry.file;
    entry.sequence = id.number;
    if (edit) edit(entry, info);
    entry.file = std::make_shared<const FileInfo>(info);
    EXPECT_OK(backend.journal->OpenForWriting(std::nullopt));
    const Delta delta{.tables = {{.table = TableId{1}, .added = {Share(entry)}}}};
    EXPECT_OK(backend.journal->Append(EncodeDelta(delta), {}));
  }

  absl::Status FirstDamage(const std::string& location) const {
    const VerifyReport report = Must(VerifyStore(location, options_));
    return report.damage.empty() ? absl::OkStatus() : report.damage[0];
  }

  static constexpr FileId kForgedId = {7, 1};
  const std::vector<ForgedRow> sound_ = {{0, "a", 3}, {0, "a", 2, true}, {0, "b", 1},
                                         {0, "c", 1}, {1, "a", 2},       {3, "", 5}};
  const test::TempDir dir_;
  const Options options_ = TinyBlocks();
  int stores_ = 0;
};

TEST_F(InspectionTest, VerifyFindsAFlipInAnyByteOfAFile) {
  const std::string location = Forge(sound_);
  EXPECT_OK(FirstDamage(location));
  EXPECT_EQ(Must(VerifyStore(location, options_)).rows, sound_.size());
  const std::string path = location + "/" + kForgedId.Path();
  std::fstream file(path);
  const auto size = static_cast<std::streamoff>(std::filesystem::file_size(path));
  for (std::streamoff at = 0; at < size; ++at) {
    const int byte = file.seekg(at).get();
    file.seekp(at).put(static_cast<char>(byte ^ (1 << at % 8))).flush();
    EXPECT_CODE(FirstDamage(location), kDataLoss, kForgedId.Path()) << at;
    file.seekp(at).put(static_cast<char>(byte)).flush();
  }
  file.seekp(size).put('x').flush();
  EXPECT_CODE(FirstDamage(location), kDataLoss, "was written with");
}

TEST_F(InspectionTest, VerifyFindsRowsThatReadsWouldMiss) {
  // The builder notices disorder at the ends of blocks.
  EXPECT_THROW(Forge({{0, "a", 1}, {0, "c", 1}, {0, "b", 1}}), std::exception);
  EXPECT_CODE(
      FirstDamage(Forge({{0, "a", 1}, {0, "c", 1, true}, {0, "b", 1, true}, {0, "d", 1, true}})),
      kDataLoss, "order");
  EXPECT_CODE(FirstDamage(Forge({{0, "a", 1}, {0, "a", 2, true}})), kDataLoss, "order");
  EXPECT_CODE(FirstDamage(Forge({{0, "a", 2}, {0, "b", 1, true}})), kDataLoss, "filter");
  // The third version starts a block that does not say it goes on from the one before.
  EXPECT_CODE(FirstDamage(Forge({{0, "a", 3}, {0, "a", 2, true}, {0, "a", 1}})), kDataLoss,
              "index");
}

TEST_F(InspectionTest, VerifyFindsAnEntryThatDisagreesWithItsFile) {
  const auto damage_after = [&](void (*edit)(FileEntry&, FileInfo&)) {
    return FirstDamage(Forge(sound_, edit));
  };
  EXPECT_CODE(damage_after([](FileEntry& entry, FileInfo&) { entry.min_epoch = 2; }), kDataLoss,
              "outside the bounds");
  EXPECT_CODE(
      damage_after([](FileEntry& entry, FileInfo&) { entry.min_time = entry.max_time = 1; }),
      kDataLoss, "outside the bounds");
  EXPECT_CODE(damage_after([](FileEntry&, FileInfo& info) { ++info.vnodes[1].rows; }), kDataLoss,
              "its entry counts");
  EXPECT_CODE(damage_after([](FileEntry&, FileInfo& info) { ++info.checksum; }), kDataLoss,
              "not the file");
  EXPECT_CODE(damage_after([](FileEntry& entry, FileInfo&) { entry.max_epoch = 10; }), kDataLoss,
              "not committed");
  EXPECT_CODE(damage_after([](FileEntry& entry, FileInfo&) { entry.max_key = "b"; }), kDataLoss,
              "outside the bounds");
  // Narrowing is no damage.
  EXPECT_OK(damage_after([](FileEntry& entry, FileInfo&) {
    entry.vnodes = VnodeSet::Range(0, 1);
    entry.min_key = "b";
    entry.max_epoch = 2;
  }));
}

TEST_F(InspectionTest, VerifyFindsANewerVersionBehindAnOlderOne) {
  const std::string location = Forge(sound_);
  AddFile(location, {7, 2}, {{0, "b", 2}, {1, "a", 2}});
  EXPECT_OK(FirstDamage(location));
  AddFile(location, {7, 3}, {{3, "", 4}});
  EXPECT_CODE(FirstDamage(location), kDataLoss, kForgedId.Path() + " has epoch 5");
}

TEST_F(InspectionTest, VerifyFindsNoFaultInWhatTheEngineWrites) {
  const Options options{.runtime = Must(NewRuntime({}, {.tuning = test::TinyTuning()}))};
  uint64_t files = 0;
  for (uint64_t seed = test::BaseSeed(); files < static_cast<uint64_t>(test::Scaled(500, 50));
       ++seed) {
    const std::string location = dir_ / Cat(seed);
    ASSERT_LT(seed - test::BaseSeed(), 100U) << "the workload leaves no files";
    int steps = 0;
    test::RandomWorkload(seed, location, options, [&] {
      if (++steps % 40 != 0) return;
      const VerifyReport report = Must(VerifyStore(location, options));
      EXPECT_EQ(report.damage, std::vector<absl::Status>()) << seed;
      files += report.files;
    }).Run(400);
  }
}

TEST_F(InspectionTest, VerifyPassesOverFilesThatALiveWriterCollects) {
  const auto store = Must(Store::Open(dir_ / "live", options_));
  for (const char* table : {"first", "second"}) {
    ASSERT_OK(store->CreateTable(table));
    Writer writer = Must(store->NewWriter(table));
    ASSERT_OK(writer.Put(0, "k", "v"));
    const Epoch epoch = store->LastCommit().epoch + 1;
    ASSERT_OK(writer.Seal(epoch));
    ASSERT_OK(store->Commit(epoch));
    ASSERT_OK(store->Flush());
  }
  const auto drop_second = [&](uint64_t, uint64_t) {
    store->DropTable("second").IgnoreError();
    return store->WaitForIdle();
  };
  const VerifyReport report = Must(VerifyStore(dir_ / "live", options_, drop_second));
  EXPECT_TRUE(report.damage.empty());
  EXPECT_EQ(report.files, 1U);
}

TEST_F(InspectionTest, ExplainAgreesWithGetAtEveryEpoch) {
  const auto store = Must(Store::Open(dir_ / "random", options_));
  ASSERT_OK(store->CreateTable("t", {.vnode_count = 2, .watermark = WatermarkKind::kTime}));
  ASSERT_OK(store->SetRetention({.commits = 8}));
  const auto inspector = Must(Inspector::Open(dir_ / "random", options_));
  std::mt19937 random(1);
  const auto pick = [&](unsigned count) { return static_cast<Vnode>(random() % count); };
  std::map<Fate, int> fates;
  for (int step = 0; step < 60; ++step) {
    const Epoch epoch = store->LastCommit().epoch + 1;
    {
      Writer writer = Must(store->NewWriter("t"));
      for (int i = 0; i < 4; ++i) {
        const std::string key = Cat(pick(2));
        ASSERT_OK(pick(4) == 0
                      ? writer.Delete(pick(2), key)
                      : writer.Put(pick(2), key, Cat("written in step ", step), step + pick(6)));
      }
      ASSERT_OK(writer.Seal(epoch, {{{VnodeSet::Of({pick(2)}), EventTime{step + 1}}}}));
    }
    ASSERT_OK(store->Commit(epoch, {.sync = false}));
    if (pick(5) == 0) {
      ASSERT_OK(store->Flush());
    }
    if (pick(5) == 0) {
      ASSERT_OK(store->Rollback(epoch - 1));
    }
    const Epoch at = std::max<Epoch>(store->SafeEpoch() + pick(8), 1);
    if (at > store->LastCommit().epoch) continue;
    std::string key = Cat(pick(2));
    const Question question{"t", pick(2), [&](const KeyFormat&) { return key; }, at};
    std::optional<Row> explained;
    for (const KeyVersion& version : Must(Explain(*inspector, question)).versions) {
      if (version.fate == Fate::kVisible) explained = version.row;
      ++fates[version.fate];
    }
    Row row;
    const Reader reader = Must(Must(store->NewSnapshot(at)).Read("t"));
    const bool found = Must(reader.Get(question.vnode, key, &row.value, &row.time));
    EXPECT_EQ(explained, found ? std::optional(row) : std::nullopt) << step;
  }
  EXPECT_EQ(fates.size(), 6U);
  EXPECT_OK(FirstDamage(dir_ / "random"));
}

}  // namespace
}  // namespace tidemark::internal

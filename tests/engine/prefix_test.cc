// Maps and lists: where a prefix's delete, taken for a row, would go wrong; and what they cost.
#include <gtest/gtest.h>

#include <fstream>

#include "admin/inspect/explain.h"
#include "admin/inspect/verify.h"
#include "sst/format.h"
#include "tests/support/store_rig.h"
#include "tests/support/tiny.h"

namespace tidemark::test {
namespace {

constexpr TableOptions kByName = {
    .vnode_count = 1, .key_format = {Field::kString, Field::kRest}, .prefix_fields = 1};

TableOptions TwoBytes(WatermarkKind kind = WatermarkKind::kAscending) {
  return {.vnode_count = 2, .watermark = kind, .prefix_length = 2};
}
Key Named(std::string_view name) { return Key().String(name); }
std::string All(const Reader& reader, const ScanOptions& options = {}) {
  return Show(Drain(reader.Scan(VnodeSet::All(), options)));
}

// Runs `check` with the last writes unsealed, in the journal, in a file, and merged.
void AtEveryStage(StoreRig& rig, const std::function<void(const Reader&)>& check) {
  check(*rig.writer);
  rig.Commit();
  const std::function<void()> stages[] = {[] {}, [&] { rig.Reopen(); },
                                          [&] { ThrowIfError(rig.store->Flush()); },
                                          [&] { ThrowIfError(rig.store->Compact("t")); }};
  for (const auto& stage : stages) {
    SCOPED_TRACE(&stage - stages);
    stage();
    check(*rig.writer);
    check(rig.At());
  }
  EXPECT_TRUE(Must(internal::VerifyStore(rig.location(), {})).damage.empty());
}

void Flush(StoreRig& rig, const SealOptions& seal = {}) {
  rig.Commit(seal);
  ThrowIfError(rig.store->Flush());
}

TEST(Prefix, APutOfThePrefixItselfLeavesItsDeleteInPlace) {
  StoreRig rig({.table = TwoBytes()});
  rig.Put(0, "a/1", "old");
  Flush(rig);
  ASSERT_OK(rig.writer->DeletePrefix(0, "a/"));
  rig.Put(0, "a/", "head");
  AtEveryStage(rig, [](const Reader& reader) {
    EXPECT_EQ(All(reader), "0:a/=head");
    EXPECT_EQ(ValueOf(reader, 0, "a/1"), "(none)");
  });
}

TEST(Prefix, ScansThatEnterFromTheFarEndOrTheMiddleSeeTheDelete) {
  StoreRig rig({.table = TwoBytes()});
  for (const char* key : {"a/1", "b/1", "b/2", "b/9", "c/1"}) rig.Put(0, key, "old");
  rig.Put(1, "b/2", "other");
  Flush(rig);
  ASSERT_OK(rig.writer->DeletePrefix(0, "b/"));
  rig.Put(0, "b/5", "new");
  AtEveryStage(rig, [](const Reader& reader) {
    EXPECT_EQ(All(reader, {.reverse = true}), "1:b/2=other 0:c/1=old 0:b/5=new 0:a/1=old");
    EXPECT_EQ(All(reader, {.from = "b/2", .by_key = true}), "1:b/2=other 0:b/5=new 0:c/1=old");
    Iterator rows = reader.Scan(0);
    rows.Seek(0, "b/6");
    EXPECT_EQ(Show(Drain(rows)), "0:c/1=old");
  });
}

TEST(Prefix, APutOfTheSameSizeAfterTheDeleteIsNewerThanIt) {
  StoreRig rig({.table = TwoBytes()});
  rig.Put(0, "a/1", "one");
  rig.Put(0, "a/2", "one");
  // These make the writer's indexes.
  EXPECT_EQ(ValueOf(*rig.writer, 0, "a/1"), "one");
  EXPECT_EQ(CountRows(rig.writer->Scan(0, {.prefix = "b/"})), 0);
  rig.Put(0, "a/3", "one");
  ASSERT_OK(rig.writer->DeletePrefix(0, "a/"));
  rig.Put(0, "a/3", "two");
  AtEveryStage(rig, [](const Reader& reader) {
    EXPECT_EQ(ValueOf(reader, 0, "a/1"), "(none)");
    EXPECT_EQ(ValueOf(reader, 0, "a/3"), "two");
    EXPECT_EQ(Show(Drain(reader.Scan(0, {.prefix = "a/"}))), "0:a/3=two");
  });
}

TEST(Prefix, ADeleteReachesRowsInManyFilesAndPastAKeyWatermark) {
  for (const WatermarkKind kind : {WatermarkKind::kAscending, WatermarkKind::kDescending}) {
    StoreRig rig({.table = TwoBytes(kind), .tuning = TinyTuning(), .retained = 2});
    for (int i = 0; i < 200; ++i) rig.Put(0, "b/" + NumberKey(i), Noise(i, 20));
    Flush(rig);
    ASSERT_OK(rig.writer->DeletePrefix(0, "b/"));
    Flush(rig, {{{VnodeSet::All(), "b/" + NumberKey(100)}}});
    rig.Settle();
    for (int i = 0; i < 200; i += 2) rig.Put(0, "b/" + NumberKey(i), Noise(i, 20));
    AtEveryStage(rig, [&](const Reader& reader) {
      EXPECT_EQ(CountRows(reader.Scan(0)), kind == WatermarkKind::kAscending ? 50 : 51);
      for (const int odd : {1, 199}) EXPECT_EQ(ValueOf(reader, 0, "b/" + NumberKey(odd)), "(none)");
    });
  }
}

TEST(Prefix, ADeleteDoesNotExpireBeforeWhatItHides) {
  StoreRig rig({.table = TwoBytes(WatermarkKind::kTime), .tuning = FileForEachCommit()});
  for (int i = 0; i < 1000; ++i) rig.Put(0, "z/" + NumberKey(i), "stays", 900);
  rig.Put(0, "a/1", "late", 900);
  rig.Commit();
  ASSERT_OK(rig.writer->DeletePrefix(0, "a/"));
  rig.Put(0, "c/1", "early", 5);
  rig.Commit();
  rig.CommitWithWatermark(EventTime{100});
  rig.Settle();
  AtEveryStage(rig, [](const Reader& reader) {
    EXPECT_EQ(All(reader, {.to = "z", .since = 500}), "");
    EXPECT_EQ(ValueOf(reader, 0, "a/1"), "(none)");
  });
}

TEST(Prefix, ChangesListEachRowThatADeleteTook) {
  StoreRig rig({.table = TwoBytes(), .retained = 5});
  for (const char* key : {"a/1", "a/2", "a/3", "b/1"}) rig.Put(0, key, "old");
  Flush(rig);
  ASSERT_OK(rig.writer->DeletePrefix(0, "a/"));
  rig.Put(0, "a/2", "old");
  rig.Put(0, "a/3", "new");
  Flush(rig);
  EXPECT_EQ(
      Drain(Must(Must(rig.store->NewSnapshot()).Changes("t", 1))),
      (std::vector<ChangedRow>{{0, "a/1", Row{"old"}, {}}, {0, "a/3", Row{"old"}, Row{"new"}}}));
}

TEST(Prefix, DeletesAndTheOrderOfAppendsOutliveARescale) {
  StoreRig rig({.table = TwoBytes(), .retained = 5});
  for (const Vnode vnode : {0, 1}) ASSERT_OK(rig.writer->Append(vnode, "a/", "gone").status());
  Flush(rig);
  for (const Vnode vnode : {0, 1}) {
    ASSERT_OK(rig.writer->DeletePrefix(vnode, "a/"));
    for (int i = 0; i < 300; ++i) ASSERT_OK(rig.writer->Append(vnode, "a/", "kept").status());
    if (vnode == 0) Flush(rig);
  }
  rig.Commit();
  ASSERT_OK(rig.store->Close());
  for (const Vnode vnode : {0, 1}) {
    const std::string part = rig.dir / std::to_string(vnode);
    ASSERT_OK(Store::Rescale(part, std::vector{rig.location()}, vnode, 2));
    const auto store = Must(Store::Open(part));
    Writer writer = Must(store->NewWriter("t"));
    const Key last = Must(writer.Append(vnode, "a/", "last"));
    const std::vector<ScannedRow> rows = Drain(writer.Scan(VnodeSet::All()));
    ASSERT_EQ(rows.size(), 301);
    EXPECT_EQ(rows.back().key, last.view());
  }
}

TEST(Prefix, ExplainNamesTheDelete) {
  StoreRig rig({.table = TwoBytes(), .retained = 5});
  rig.Put(0, "a/1", "old");
  Flush(rig);
  ASSERT_OK(rig.writer->DeletePrefix(0, "a/"));
  rig.Commit();
  for (int stage = 0; stage < 2; ++stage) {
    const auto versions = Must(Explain(*Must(internal::Inspector::Open(rig.location(), {})),
                                       {"t", 0, [](const KeyFormat&) { return "a/1"; }}))
                              .versions;
    ASSERT_EQ(versions.size(), 2);
    EXPECT_TRUE(versions[0].is_marker && versions[0].fate == internal::Fate::kDelete);
    EXPECT_EQ(versions[1].fate, internal::Fate::kOverwritten);
    ASSERT_OK(rig.store->Compact("t"));
  }
}

TEST(Prefix, ErrorsSayWhatWouldFit) {
  StoreRig rig({.table = kByName});
  Writer& writer = *rig.writer;
  EXPECT_CODE(writer.Put(0, "ada", ""), kInvalidArgument, "begins with the fields string");
  EXPECT_CODE(writer.DeletePrefix(0, ""), kInvalidArgument, "exactly the fields string");
  EXPECT_CODE(writer.Append(0, Named("ada").Rest("x"), "").status(), kInvalidArgument, "has more");
  EXPECT_CODE(StoreRig({.table = TwoBytes()}).writer->DeletePrefix(0, "a"), kInvalidArgument,
              "exactly 2 bytes");
  EXPECT_CODE(StoreRig().writer->DeletePrefix(0, "a"), kInvalidArgument, "has no prefix");
  Store& store = *rig.store;
  EXPECT_CODE(store.CreateTable("u", {.prefix_fields = 1}), kInvalidArgument, "needs a key format");
  EXPECT_CODE(store.CreateTable("u", {.key_format = kByName.key_format, .prefix_fields = 2}),
              kInvalidArgument, "rest is in no prefix");
  EXPECT_CODE(store.CreateTable("u", {.key_format = {Field::kRest, Field::kInt64}}),
              kInvalidArgument, "last field");
  EXPECT_CODE(store.CreateTable("u", {.key_format = KeyFormat(std::vector<Field>(17))}),
              kInvalidArgument, "at most 16");
  EXPECT_CODE(store.AlterTable("t", {.vnode_count = 2}), kInvalidArgument, "never changes");
  EXPECT_CODE(store.AlterTable("t", {.vnode_count = 1}), kFailedPrecondition, "writer");
}

TEST(PrefixCost, ClearingAMillionElementsIsOneSmallRecordAndTheirSpaceComesBack) {
  StoreRig rig({.table = kByName});
  const int count = Scaled(1'000'000, 100'000);
  ASSERT_OK(rig.writer->Append(0, Named("abe"), "before").status());
  for (int i = 0; i < count; ++i)
    ASSERT_OK(rig.writer->Append(0, Named("ada"), Noise(i, 16)).status());
  ASSERT_OK(rig.writer->Append(0, Named("adam"), "after").status());
  Flush(rig);
  ASSERT_OK(rig.store->SetRetention({.commits = 2}));
  const Stats before = rig.Settle();
  ASSERT_GT(rig.BytesIn("sst"), count * 16);

  ASSERT_OK(rig.writer->DeletePrefix(0, Named("ada")));
  EXPECT_EQ(rig.store->GetStats().storage.reads, before.storage.reads);
  ASSERT_OK(rig.writer->Append(0, Named("ada"), "new").status());
  const auto read = [](const Reader& reader) {
    EXPECT_EQ(CountRows(reader.Scan(0, {.prefix = Named("ada")})), 1);
    for (const bool reverse : {false, true})
      EXPECT_EQ(CountRows(reader.Scan(0, {.reverse = reverse})), 3);
  };
  read(*rig.writer);
  rig.Commit();
  read(*rig.writer);
  read(rig.At());
  const Stats after = rig.Settle();
  EXPECT_LT(after.journal.bytes_written - before.journal.bytes_written, 200);
  EXPECT_EQ(after.storage.bytes_written, before.storage.bytes_written);
  EXPECT_LE(after.read.rows_skipped, 9 * 4);

  rig.Commit();
  rig.Settle();
  EXPECT_LT(rig.BytesIn("sst"), 4096);
  read(*rig.writer);
}

TEST(PrefixCost, ClearingAndRefillingDoesNotGetDearer) {
  StoreRig rig({.table = kByName});
  const int rounds = Scaled(100'000, 10'000);
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < 3; ++i) ASSERT_OK(rig.writer->Append(0, Named("ada"), "v").status());
    ASSERT_EQ(CountRows(rig.writer->Scan(0, {.prefix = Named("ada")})), 3);
    ASSERT_OK(rig.writer->DeletePrefix(0, Named("ada")));
    if (round % 3000 == 2999) rig.Commit();
  }
  EXPECT_LE(rig.Settle().read.rows_skipped, rounds);
}

TEST(PrefixCost, ChangesLookOnlyAtRowsSinceTheDeleteBefore) {
  StoreRig rig({.table = kByName, .retained = Retention::kAll});
  for (int epoch = 1; epoch <= 500; ++epoch) {
    ASSERT_OK(rig.writer->DeletePrefix(0, Named("ada")));
    for (int i = 0; i < 5; ++i) ASSERT_OK(rig.writer->Append(0, Named("ada"), "v").status());
    rig.Commit();
  }
  ASSERT_OK(rig.store->Compact("t"));
  const uint64_t before = rig.Settle().read.filter_probes;
  EXPECT_EQ(Drain(Must(Must(rig.store->NewSnapshot()).Changes("t", 499))).size(), 10);
  EXPECT_LE(rig.Settle().read.filter_probes - before, 30);
}

TEST(PrefixCost, AScanOfAnAbsentPrefixReadsNoBlockAlsoInATableThatGainedItsPrefix) {
  for (const bool is_altered : {false, true}) {
    StoreRig rig({.table = is_altered ? TableOptions{.vnode_count = 1} : kByName,
                  .tuning = FileForEachCommit(),
                  .retained = 5});
    const auto user = [](int i) { return Named(std::string(i / 2 % 40, 'u') + std::to_string(i)); };
    for (int run = 0; run < 3; ++run) {
      for (int i = 0; i < 4000; i += 2) rig.Put(0, user(i).Uint64(run), "v");
      rig.Commit();
    }
    rig.writer.reset();
    ASSERT_OK(rig.store->AlterTable("t", kByName));
    rig.options.table = kByName;
    rig.Reopen();
    for (int i = 1; i < 4000; i += 2) {
      ASSERT_EQ(CountRows(rig.writer->Scan(0, {.prefix = user(i)})), 0);
      ASSERT_EQ(
          CountRows(rig.At().Scan(0, {.from = user(i), .to = user(i).Uint64(9), .reverse = true})),
          0);
    }
    const CacheStats cache = rig.Settle().cache;
    EXPECT_LE(cache.block_hits + cache.block_misses, 3 * 4000 / 40);
    EXPECT_EQ(CountRows(rig.At(1).Scan(0, {.prefix = user(2)})), 1);
  }
}

TEST(PrefixCost, BlocksAndIndexesHoldWhatKeysShareOnce) {
  StoreRig rig({.table = {.vnode_count = 1, .compression = Compression::kNone}});
  for (int i = 0; i < 20'000; ++i) rig.Put(0, Noise(i / 1000, 200) + NumberKey(i), "v");
  Flush(rig);
  EXPECT_LT(rig.BytesIn("sst"), 20'000 * 60);

  StoreRig unlike({.table = {.vnode_count = 1}});
  for (int i = 0; i < 2000; ++i) unlike.Put(0, Noise(i, 2000), "v");
  Flush(unlike);
  EXPECT_LT(unlike.BytesIn("sst"), 2000 * 2200);
}

// The block's checksum holds, so only a faulty writer could have made it.
TEST(PrefixTest, ScanEndsThoughAHiddenRowIsOutOfOrder) {
  StoreRig rig({.table = {.vnode_count = 1, .prefix_length = 1, .compression = Compression::kNone},
                .tuning = FileForEachCommit(),
                .retained = 2});
  for (int i = 10; i < 40; ++i) {
    for (const char* prefix : {"a-", "b-"}) rig.Put(0, internal::Cat(prefix, i), "");
  }
  rig.Commit();
  const std::filesystem::path path = *std::filesystem::directory_iterator(rig.location() + "/sst");
  ASSERT_OK(rig.writer->DeletePrefix(0, "a"));
  rig.Commit();

  std::string sound(std::filesystem::file_size(path), '\0');
  std::ifstream(path).read(sound.data(), std::ssize(sound));
  const internal::FileId id = *internal::FileId::FromFileName(path.filename().string());
  size_t frame_bytes = internal::kFrameTrailerBytes;
  while (!internal::CheckFrame(sound.substr(0, frame_bytes), id, 0).ok()) ++frame_bytes;
  int refusals = 0;
  for (int i = 10; i < 40; ++i) {
    std::string block = sound.substr(0, frame_bytes - internal::kFrameTrailerBytes);
    for (int j = i; j < std::min(i + 12, 40); ++j)
      block.at(block.find(internal::Cat("b-", j))) = 'a';
    internal::ByteBuffer frame;
    internal::AppendFrame(block, internal::Codec::kNone, id, 0, frame);
    std::ofstream(path) << frame.view() << sound.substr(frame_bytes);
    const auto store = Must(Store::Open(rig.location(), {.read_only = true}));
    Iterator rows = Must(Must(store->NewSnapshot()).Read("t")).Scan(0);
    for (int steps = 0; rows.Valid(); rows.Next()) ASSERT_LT(++steps, 100);
    refusals += absl::IsDataLoss(rows.status()) ? 1 : 0;
  }
  EXPECT_GT(refusals, 0);
}

}  // namespace
}  // namespace tidemark::test

// What reading a bucket costs beside its writer, in requests and round trips.

#include "tests/s3/world.h"

namespace tidemark::test {
namespace {

using std::chrono::milliseconds;

class S3FollowTest : public testing::Test {
 protected:
  std::shared_ptr<FakeS3> server = std::make_shared<FakeS3>();
  SimulatedHost host{server, 1, internal::Tuning()};
  SimulatedHost other{server, 2, internal::Tuning()};
};

// Each file spans all keys, and is too long for the read of its tail to hold all of it.
TEST_F(S3FollowTest, AColdGetFromTheOldestOfEightFilesTakesThreeRoundTrips) {
  internal::Tuning unmerged;
  unmerged.max_depth = unmerged.max_patient_depth = 16;
  unmerged.small_file_bytes = 0;
  const SimulatedHost loader(server, 3, unmerged);
  const auto store = loader.Open();
  ASSERT_OK(store->CreateTable("t", {.vnode_count = 1, .compression = Compression::kNone}));
  Writer writer = Must(store->NewWriter("t"));
  for (Epoch epoch = 1; epoch <= 8; ++epoch) {
    for (Epoch i = epoch; i < 24'000; i += 8)
      ASSERT_OK(writer.Put(0, Cat(100'000 + i), std::string(500, 'v')));
    ASSERT_OK(writer.Seal(epoch));
    ASSERT_OK(store->Commit(epoch));
    ASSERT_OK(store->Flush());
  }
  const auto cold = other.OpenReadOnly();
  ASSERT_EQ(cold->GetStats().tables[0].depth, 8);
  const Reader reader = Must(Must(cold->NewSnapshot()).Read("t"));
  std::string value;
  EXPECT_LE(other.RoundTripsOf([&] { EXPECT_TRUE(Must(reader.Get(0, "108001", &value))); }), 3);
}

TEST_F(S3FollowTest, WhatReadersHadCachedStaysCachedThroughMerges) {
  for (const bool scans : {false, true}) {
    const auto store = host.Open(Cat("s3://bucket/", scans));
    const auto read = [&] {
      const Reader reader = Must(Must(store->NewSnapshot()).Read("t"));
      std::string value;
      Iterator row = reader.Scan(3);
      for (; row.Valid() && scans; row.Next()) value = row.value();
      EXPECT_TRUE(scans || Must(reader.Get(3, row.key(), &value)));
    };
    ASSERT_OK(CommitKeys(*store, 1, 0, 30'000, std::string(100, 'v')));
    ASSERT_OK(store->Compact("t"));
    read();
    for (Epoch epoch = 2; epoch <= 6; ++epoch) {
      ASSERT_OK(CommitKeys(*store, epoch, 0, 100, "w"));
      ASSERT_OK(store->Compact("t"));
    }
    ASSERT_OK(store->WaitForIdle());
    host.wire->TakeCounts();
    read();
    EXPECT_THAT(host.wire->TakeCounts(), IsEmpty()) << scans;
  }
}

TEST_F(S3FollowTest, RefreshAsksOnlyForWhatIsNew) {
  const auto store = host.Open();
  for (Epoch epoch = 1; epoch <= 40; ++epoch) ASSERT_OK(CommitKeys(*store, epoch, 0, 10, "v"));
  const auto follower = other.OpenReadOnly();
  other.wire->TakeCounts();
  ASSERT_OK(follower->Refresh());
  Interceptor::Counts counts = other.wire->TakeCounts();
  EXPECT_LE(counts["LIST"], 2);
  EXPECT_EQ(counts["GET"], 0);
  ASSERT_OK(CommitKeys(*store, 41, 0, 10, "new"));
  EXPECT_EQ(Must(follower->WaitForCommit(follower->LastCommit(), milliseconds(0))).epoch, 41);
  EXPECT_EQ(other.wire->TakeCounts()["GET"], 1);
  EXPECT_EQ(RowsIn(*follower), RowsIn(*store));
}

TEST_F(S3FollowTest, AStoreThatIsReplacedByItsLikeIsNoticed) {
  const auto store = host.Open();
  std::unique_ptr<Store> follower;
  for (Epoch epoch = 1; epoch <= 2; ++epoch) {
    FakeS3::Objects objects = server->objects();
    std::erase_if(objects,
                  [](const auto& object) { return object.first.starts_with("bucket/copy/"); });
    server->SetObjects(objects);
    ASSERT_OK(CommitKeys(*store, epoch, 0, 10, Cat("value ", epoch)));
    ASSERT_OK(ExportLast(*store, "s3://bucket/copy"));
    if (!follower) follower = other.OpenReadOnly("s3://bucket/copy");
    ASSERT_OK(follower->Refresh());
    EXPECT_EQ(RowsIn(*follower), RowsIn(*store));
  }
}

TEST_F(S3FollowTest, AConsumerGoesOnInAWholeExportButNotInAPart) {
  const auto store = host.Open();
  ASSERT_OK(CommitKeys(*store, 1, 0, 10, "v"));
  const auto changes_in = [&](std::string_view location, const VnodeSet& vnodes) {
    ThrowIfError(ExportLast(*store, location, vnodes));
    const auto opened = other.OpenReadOnly(location);
    return Must(opened->NewSnapshot()).ChangesSince("t", store->LastCommit()).status();
  };
  EXPECT_OK(changes_in("s3://bucket/whole", VnodeSet::All()));
  EXPECT_CODE(changes_in("s3://bucket/part", VnodeSet::Range(0, 4)), kOutOfRange,
              "not this store's");
}

// The writer commits 300 times in each second of the slow link's time.
TEST_F(S3FollowTest, OpeningOverASlowLinkEndsBesideABusyWriter) {
  for (const bool takes_over : {false, true}) {
    const std::string location = Cat("s3://bucket/", takes_over);
    const auto store = host.Open(location);
    Epoch committed = 0;
    bool is_deposed = false;
    Duration served = other.clock->Steady();
    const auto let_the_writer_run = [&] {
      for (constexpr std::chrono::microseconds kBetween(3333);
           served < other.clock->Steady() && !is_deposed; served += kBetween) {
        host.Pause(kBetween);
        is_deposed = !CommitKeys(*store, committed + 1, 0, 1, "v").ok();
        committed += is_deposed ? 0 : 1;
      }
    };
    other.wire->SetHandler([&](const HttpRequest& request, HttpClient& real) {
      other.Pause(milliseconds(400));
      let_the_writer_run();
      return real.Send(request);
    });
    const Duration start = other.clock->Steady();
    const auto opened = takes_over ? other.Open(location) : other.OpenReadOnly(location);
    other.wire->SetHandler({});
    EXPECT_LE(other.clock->Steady() - start, 20 * milliseconds(400));
    EXPECT_EQ(is_deposed, takes_over);
    EXPECT_GE(opened->LastCommit().epoch, takes_over ? committed : 1);
  }
}

}  // namespace
}  // namespace tidemark::test

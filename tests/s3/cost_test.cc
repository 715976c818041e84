// What a store on S3 costs in requests and round trips, at its default sizes.

#include "tests/s3/cold_scan.h"
#include "tests/s3/world.h"

namespace tidemark::test {
namespace {

class S3CostTest : public testing::Test {
 protected:
  using Requests = Interceptor::Counts;

  std::shared_ptr<FakeS3> server = std::make_shared<FakeS3>();
  SimulatedHost host{server, 1, internal::Tuning()};
};

TEST_F(S3CostTest, SmallCommitIsOnePutAndTheFenceCheck) {
  const auto store = host.Open();
  ASSERT_OK(CommitKeys(*store, 1, 0, 10, "v"));
  ASSERT_OK(store->WaitForIdle());
  host.wire->TakeCounts();
  ASSERT_OK(CommitKeys(*store, 2, 0, 100, "v"));
  ASSERT_OK(store->WaitForIdle());
  EXPECT_EQ(host.wire->TakeCounts(), (Requests{{"LIST", 1}, {"PUT", 1}}));
}

TEST_F(S3CostTest, UpkeepAddsLittleToAThousandCommits) {
  const auto store = host.Open();
  host.wire->TakeCounts();
  for (Epoch epoch = 1; epoch <= 1000; ++epoch) {
    ASSERT_OK(CommitKeys(*store, epoch, static_cast<int>(epoch) * 10, 10, "v"));
    ASSERT_OK(store->WaitForIdle());
  }
  int total = 0;
  for (const auto& [kind, count] : host.wire->TakeCounts()) {
    RecordProperty(kind, count);
    total += count;
  }
  EXPECT_LE(total, 2400);
}

TEST_F(S3CostTest, LateCommitsWriteWhatEarlyOnesDoHoweverMuchMetadataIsRetained) {
  const auto store = host.Open();
  ASSERT_OK(store->SetRetention({.commits = Retention::kAll}));
  const std::string metadata(2000, 'm');
  for (Epoch epoch = 1; epoch <= 1600; ++epoch) {
    ASSERT_OK(store->Commit(epoch, {.metadata = metadata}));
    host.executor->RunUntilIdle();
    EXPECT_LE(store->GetStats().journal.bytes_written, epoch * 5 * metadata.size());
  }
  EXPECT_GT(store->GetStats().journal.manifests, 3);
}

TEST_F(S3CostTest, IdleHourCostsNothing) {
  const auto store = host.Open();
  const auto follower = host.OpenReadOnly();
  ASSERT_OK(CommitKeys(*store, 1, 0, 100, "v"));
  ASSERT_OK(store->WaitForIdle());
  host.wire->TakeCounts();
  host.Pause(std::chrono::hours(1));
  EXPECT_THAT(host.wire->TakeCounts(), IsEmpty());
}

TEST_F(S3CostTest, RoundTripsOfAnOpeningDoNotGrow) {
  const auto store = host.Open();
  ASSERT_OK(store->SetRetention({.commits = Retention::kAll}));
  Epoch epoch = 0;
  for (const Epoch commits : {1, 40, 700}) {
    while (epoch < commits) {
      ASSERT_OK(CommitKeys(*store, ++epoch, 0, 20, "v"));
      host.executor->RunUntilIdle();
    }
    // The writer has not closed. And there are more files than one page of a listing holds.
    const auto copy = std::make_shared<FakeS3>();
    FakeS3::Objects objects = server->objects();
    for (Epoch i = 0; i < 4 * commits; ++i) {
      objects[Cat("bucket/store/sst/00000000000000aa-", 100000 + i, ".sst")] = "x";
    }
    copy->SetObjects(objects);
    const SimulatedHost other(copy, 2, internal::Tuning());
    std::unique_ptr<Store> opened;
    EXPECT_EQ(other.RoundTripsOf([&] { opened = other.OpenReadOnly(); }), 3) << commits;
    EXPECT_EQ(opened->LastCommit().epoch, commits);
    EXPECT_LE(other.wire->TakeCounts()["GET"], internal::Tuning().journal_objects + 2);
    EXPECT_EQ(other.RoundTripsOf([&] { opened = other.Open(); }), 9) << commits;
  }
}

TEST_F(S3CostTest, OpeningAfterACleanCloseMakesAFixedNumberOfRequests) {
  {
    const auto store = host.Open();
    ASSERT_OK(CommitKeys(*store, 1, 0, 100, "v"));
    ASSERT_OK(store->Flush());
  }
  host.wire->TakeCounts();
  const auto follower = host.OpenReadOnly();
  EXPECT_EQ(host.wire->TakeCounts(), (Requests{{"GET", 1}, {"LIST", 3}}));
  const auto store = host.Open();
  ASSERT_OK(store->WaitForIdle());
  EXPECT_EQ(host.wire->TakeCounts(), (Requests{{"GET", 1}, {"LIST", 8}, {"PUT", 3}}));
}

TEST_F(S3CostTest, ColdScanMakesFewGetsAndWarmupSavesRoundTrips) {
  for (const uint32_t vnode_count : {1, 256}) {
    const std::string location = Cat("s3://bucket/", vnode_count);
    ASSERT_OK(WriteColdScanFiles(location, host.options, vnode_count));
    std::map<Warmup, int64_t> round_trips;
    for (const Warmup warmup : {Warmup::kNone, Warmup::kDecoded}) {
      std::map<std::string, int> gets;
      const auto count = [&](const HttpRequest& request, HttpClient& real) {
        if (SubjectOf(request).ends_with(".sst")) ++gets[SubjectOf(request)];
        return real.Send(request);
      };
      const SimulatedHost cold(std::make_shared<Interceptor>(server, count), 2, internal::Tuning());
      const auto store = cold.OpenReadOnly(location);
      round_trips[warmup] = cold.RoundTripsOf([&] { EXPECT_OK(ScanColdFiles(*store, warmup)); });
      RecordProperty(Cat("round_trips_", vnode_count, "_", static_cast<int>(warmup)),
                     Cat(round_trips[warmup]));
      EXPECT_EQ(gets.size(), kColdScanFiles);
      EXPECT_THAT(gets, testing::Each(testing::Pair(testing::_, testing::Le(8))));
    }
    EXPECT_GE(10 * round_trips[Warmup::kNone], 14 * round_trips[Warmup::kDecoded]) << vnode_count;
  }
}

}  // namespace
}  // namespace tidemark::test

// A whole store in a bucket keeps the contract.

#include "absl/strings/str_replace.h"
#include "tests/s3/minio.h"
#include "tests/s3/world.h"
#include "tests/support/tiny.h"
#include "tests/support/workload.h"

namespace tidemark::test {
namespace {

TEST_F(MinioTest, RandomWorkloadAgreesWithTheModel) {
  const auto runtime = Must(internal::NewRuntime({}, {.tuning = TinyTuning()}));
  RandomWorkload(BaseSeed(), Location("a"), {.runtime = runtime, .s3 = S3()}).Run(Scaled(400, 100));
}

// No failure lasts, so the client hides them all.
TEST(S3StoreTest, RandomWorkloadAgreesWithTheModelThoughRepliesAreLost) {
  for (int i = 0; i < Scaled(4, 1); ++i) {
    const uint64_t seed = BaseSeed() + i;
    SeededRandom random(seed);
    const SimulatedHost host(std::make_shared<FakeS3>(S3Quirks{.page_size = 20}), seed,
                             TinyTuning());
    host.wire->SetHandler([&](const HttpRequest& request, HttpClient& server) {
      host.executor->Yield();
      if (random.OneIn(20)) return S3Error(503, "SlowDown");
      return random.OneIn(20) ? LoseReply(request, server) : server.Send(request);
    });
    const auto step = [&] { host.executor->Step(); };
    RandomWorkload(seed, std::string(kStoreOnS3), host.options, step).Run(500);
  }
}

// The record names an SST, which the store deletes if it believes that the commit has failed.
TEST(S3StoreTest, NoAnswerToARecordThatWasStoredMakesTheStoreLoseIt) {
  for (int answer = 400; answer < 600; answer += answer % 100 < 30 ? 1 : 23) {
    for (const bool refuses_reads : {false, true}) {
      SCOPED_TRACE(Cat(answer, refuses_reads ? " to all" : " to writes"));
      const auto server = std::make_shared<FakeS3>();
      const SimulatedHost host(server, 1);
      auto store = host.Open();
      ASSERT_OK(CommitKeys(*store, 1, 0, 300, "first rows"));
      ASSERT_OK(store->WaitForIdle());
      const std::string first = RowsIn(*store);
      bool is_down = false;
      host.wire->SetHandler([&](const HttpRequest& request, HttpClient& real) {
        const bool is_record = request.method == "PUT" && SubjectOf(request).ends_with(".record");
        is_down = is_down || (is_record && refuses_reads);
        const HttpResponse response = real.Send(request);
        if (is_record) return S3Error(answer, "Trouble");
        return is_down ? S3Error(answer == 404 ? 500 : answer, "Trouble") : response;
      });
      const absl::Status status = CommitKeys(*store, 2, 0, 300, "second rows");
      host.wire->SetHandler({});
      const bool is_denied = refuses_reads && (answer == 401 || answer == 403);
      EXPECT_TRUE(status.ok() || absl::IsUnknown(status) || is_denied) << status;
      store->WaitForIdle().IgnoreError();
      store.reset();

      store = host.Open();
      EXPECT_EQ(store->LastCommit().epoch, 2);
      EXPECT_EQ(RowsIn(*store), absl::StrReplaceAll(first, {{"first", "second"}}));
    }
  }
}

TEST(S3StoreTest, AWriterLeavesNothingInAPrefixThatWasEmptied) {
  for (const bool is_reused : {false, true}) {
    const auto server = std::make_shared<FakeS3>();
    const SimulatedHost host(server, 1);
    const auto old = host.Open();
    for (Epoch epoch = 1; epoch <= 3; ++epoch) ASSERT_OK(old->Commit(epoch));
    ASSERT_OK(old->WaitForIdle());
    server->SetObjects({});
    if (is_reused) host.Open();
    const FakeS3::Objects before = server->objects();
    EXPECT_CODE(old->Commit(4), kAborted);
    EXPECT_TRUE(server->objects() == before);
  }
}

TEST_F(MinioTest, SecondWriterTakesOver) {
  const Options options = {.s3 = S3()};
  const auto old = Must(Store::Open(Location("a"), options));
  ASSERT_OK(CommitKeys(*old, 1, 0, 10, "old"));
  const auto successor = Must(Store::Open(Location("a"), options));
  EXPECT_EQ(RowsIn(*successor), RowsIn(*old));
  ASSERT_OK(CommitKeys(*successor, 2, 0, 10, "new"));
  ASSERT_OK(successor->Flush());
  const std::string rows = RowsIn(*successor);
  ASSERT_OK(successor->Close());
  EXPECT_CODE(CommitKeys(*old, 2, 0, 10, "stray"), kAborted);
  EXPECT_EQ(RowsAt(Location("a"), options), rows);
}

TEST(S3StoreTest, LogShowsNoSecretThatTheServerEchoes) {
  SimulatedHost host(std::make_shared<FakeS3>(), 1);
  std::string log;
  host.options.log = [&](std::string_view line) { log += line; };
  const auto store = host.Open();
  ASSERT_OK(CommitKeys(*store, 1, 0, 10, "v"));
  const std::string secret = host.options.s3.credentials->secret_access_key;
  host.wire->SetHandler(AnswerWith(S3Error(403, "AccessDenied", "signed with " + secret)));
  store->CommitAsync(2, {}, nullptr);
  store->WaitForIdle().IgnoreError();
  EXPECT_THAT(log, HasSubstr("signed with"));
  EXPECT_THAT(log, Not(HasSubstr(secret)));
}

TEST(LocationTest, OtherSchemesAreNotTakenForPaths) {
  const SimulatedHost host(std::make_shared<FakeS3>(), 1);
  for (const char* location : {"gs://bucket/a", "S3://bucket/a", "s3a://bucket/a"}) {
    EXPECT_CODE(Store::Open(location, host.options), kInvalidArgument, "s3://bucket/prefix");
  }
}

}  // namespace
}  // namespace tidemark::test

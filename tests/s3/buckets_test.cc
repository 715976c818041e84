// Buckets and servers as companies set them up, and what they answer on a bad day.

#define OPENSSL_SUPPRESS_DEPRECATED

#include <fcntl.h>
#include <openssl/engine.h>

#include <filesystem>
#include <future>
#include <thread>

#include "absl/time/time.h"
#include "tests/s3/loopback_server.h"
#include "tests/s3/minio.h"
#include "tests/s3/world.h"

namespace tidemark::test {
namespace {

using std::chrono::seconds;

std::string HeaderOf(const HttpRequest& request, const std::string& name) {
  return request.headers.contains(name) ? request.headers.at(name) : "";
}

class BucketTest : public testing::Test {
 protected:
  // Nothing comes for as long as the client cares to wait.
  HttpResponse Silence(const HttpRequest& request) const {
    host.Pause(request.patience);
    return {.failure = HttpFailure::kNoReply, .failure_text = "timed out", .was_silent = true};
  }
  // Small and large objects, a copy and deletions.
  void DoEveryKindOfWrite() const {
    const auto store = host.Open();
    ThrowIfError(CommitKeys(*store, 1, 0, 500, "v"));
    ThrowIfError(CommitKeys(*store, 2, 0, 500, "w"));
    ThrowIfError(store->Compact("t"));
    ThrowIfError(store->WaitForIdle());
    ThrowIfError(ExportLast(*store, "s3://bucket/backup"));
    ThrowIfError(WriteObject(*StorageThrough(host.wire, "s3://bucket/large", host.options.s3), "a",
                             std::string(6 << 20, 'x')));
    Interceptor::Counts counts = host.wire->TakeCounts();
    for (const char* kind : {"PUT", "COPY", "MULTIPART", "DELETE"})
      EXPECT_GT(counts[kind], 0) << kind;
  }

  std::shared_ptr<FakeS3> server = std::make_shared<FakeS3>();
  SimulatedHost host{server, 1};
};

TEST_F(BucketTest, EveryNewObjectNamesTheKmsKeyAndNoOtherRequestDoes) {
  host.options.s3.kms_key_id = "alias/state";
  host.wire->SetHandler([](const HttpRequest& request, HttpClient& real) {
    const bool creates = request.target.ends_with("?uploads=") ||
                         (request.method == "PUT" && request.target.find('?') == std::string::npos);
    EXPECT_EQ(HeaderOf(request, "x-amz-server-side-encryption"), creates ? "aws:kms" : "");
    EXPECT_EQ(HeaderOf(request, "x-amz-server-side-encryption-aws-kms-key-id"),
              creates ? "alias/state" : "");
    return real.Send(request);
  });
  DoEveryKindOfWrite();
}

TEST_F(BucketTest, PutsAndDeletesHaveChecksumsThatNeedNoMd5) {
  host.wire->SetHandler([](const HttpRequest& request, HttpClient& real) {
    EXPECT_EQ(request.headers.contains("x-amz-checksum-sha256"),
              KindOf(request) == "PUT" || KindOf(request) == "DELETE")
        << request.target;
    return real.Send(request);
  });
  DoEveryKindOfWrite();
}

// As libcrypto is in FIPS mode. An engine stands in for a provider that lacks the digest.
class WithoutMd5 {
 public:
  WithoutMd5() {
    ENGINE_set_digests(engine_, [](ENGINE*, const EVP_MD** digest, const int** ids, int /*id*/) {
      static constexpr int kMd5 = NID_md5;
      if (digest != nullptr) return 0;
      *ids = &kMd5;
      return 1;
    });
    ENGINE_set_default_digests(engine_);
  }
  WithoutMd5(const WithoutMd5&) = delete;
  WithoutMd5& operator=(const WithoutMd5&) = delete;
  ~WithoutMd5() {
    ENGINE_unregister_digests(engine_);
    ENGINE_free(engine_);
  }

 private:
  ENGINE* const engine_ = ENGINE_new();
};

TEST_F(BucketTest, DeletesWorkWhereLibcryptoHasNoMd5) {
  const WithoutMd5 fips;
  ASSERT_EQ(internal::Md5Base64("x"), "");
  host.wire->SetHandler([](const HttpRequest& request, HttpClient& real) {
    EXPECT_FALSE(request.headers.contains("content-md5"));
    return real.Send(request);
  });
  DoEveryKindOfWrite();
}

TEST_F(BucketTest, ThrottlingIsRetriedWhateverItsStatus) {
  const auto store = host.Open();
  Epoch epoch = 0;
  for (const char* code :
       {"ThrottlingException", "Throttling", "RequestLimitExceeded", "KMS.ThrottlingException"}) {
    for (const char* kind : {"PUT", "LIST"}) {
      host.wire->Meddle(kind, 3, AnswerWith(S3Error(400, code)));
      EXPECT_OK(store->Commit(++epoch)) << code;
    }
  }
}

TEST_F(BucketTest, AWrongClockIsCorrectedFromTheServersDate) {
  const absl::Time now = absl::FromChrono(host.clock->Now()) + absl::Hours(3);
  int refusals = 0;
  host.wire->SetHandler([&](const HttpRequest& request, HttpClient& real) {
    absl::Time signed_at;
    EXPECT_TRUE(
        absl::ParseTime("%E4Y%m%dT%H%M%SZ", HeaderOf(request, "x-amz-date"), &signed_at, nullptr));
    if (absl::AbsDuration(signed_at - now) < absl::Minutes(15)) return real.Send(request);
    ++refusals;
    HttpResponse refusal = S3Error(403, "RequestTimeTooSkewed");
    refusal.headers["date"] =
        absl::FormatTime("%a, %d %b %Y %H:%M:%S GMT", now, absl::UTCTimeZone());
    return refusal;
  });
  EXPECT_OK(host.Open()->Commit(1));
  EXPECT_EQ(refusals, 1);
}

TEST_F(BucketTest, TheWrongRegionIsNamed) {
  HttpResponse refusal = S3Error(400, "IllegalLocationConstraintException");
  refusal.headers["x-amz-bucket-region"] = "me-south-1";
  host.wire->SetHandler(AnswerWith(refusal));
  EXPECT_CODE(Store::Open(kStoreOnS3, host.options), kInvalidArgument, "region is me-south-1");
}

TEST_F(BucketTest, ARefusalBehindAMissingKeyInABatchDeleteIsReported) {
  host.wire->SetHandler(
      AnswerWith({.status = 200,
                  .body = "<DeleteResult><Error><Code>NoSuchKey</Code></Error>"
                          "<Error><Code>AccessDenied</Code></Error></DeleteResult>"}));
  const std::vector<std::string> names = {"a", "b"};
  EXPECT_CODE(StorageThrough(host.wire)->Remove(names), kPermissionDenied, "AccessDenied");
}

TEST_F(BucketTest, ListingsThatTakeFifteenSecondsWork) {
  host.wire->SetHandler([&](const HttpRequest& request, HttpClient& real) {
    if (KindOf(request) != "LIST") return real.Send(request);
    if (request.patience < seconds(15)) return Silence(request);
    host.Pause(seconds(15));
    return real.Send(request);
  });
  EXPECT_OK(host.Open()->Commit(1));
}

TEST_F(BucketTest, ALostReplyToACompletionCostsHalfAMinute) {
  const auto storage = StorageThrough(host.wire, kStoreOnS3, host.options.s3, host.clock);
  bool is_lost = false;
  host.wire->SetHandler([&](const HttpRequest& request, HttpClient& real) {
    const HttpResponse response = real.Send(request);
    return request.slow && !std::exchange(is_lost, true) ? Silence(request) : response;
  });
  EXPECT_OK(WriteObject(*storage, "a", std::string(6 << 20, 'x')));
  EXPECT_TRUE(is_lost);
  EXPECT_LE(host.clock->Steady(), seconds(31));
}

TEST_F(BucketTest, DeadlinesCanBeSet) {
  host.options.s3.timeout = seconds(1);
  host.options.s3.retry_for = seconds(2);
  host.wire->SetHandler([&](const HttpRequest& request, HttpClient&) { return Silence(request); });
  const auto storage = StorageThrough(host.wire, kStoreOnS3, host.options.s3, host.clock);
  EXPECT_CODE(storage->Get("a"), kUnavailable, "2 attempts");
  EXPECT_LE(host.clock->Steady(), seconds(4));
  host.options.s3.timeout = {};
  EXPECT_CODE(Store::Open(kStoreOnS3, host.options), kInvalidArgument, "timeout");
}

TEST_F(BucketTest, KindsThatCannotWorkAreRefusedByName) {
  EXPECT_CODE(Store::Open("s3://state--usw2-az1--x-s3/a", host.options), kInvalidArgument,
              "directory bucket");
  EXPECT_CODE(Store::Open("s3://mfzwi23gnjvgw.mrap/a", host.options), kInvalidArgument,
              "Multi-Region");
  EXPECT_THAT(host.wire->TakeCounts(), IsEmpty());
}

TEST(CurlTest, SilenceIsTimedAlsoForSlowRequests) {
  std::promise<void> given_up;
  const LoopbackServer mute(std::make_shared<Interceptor>(std::make_shared<FakeS3>(),
                                                          [&](const HttpRequest&, HttpClient&) {
                                                            given_up.get_future().wait();
                                                            return NoReply();
                                                          }));
  const HttpResponse response =
      internal::NewCurlClient()->Send({.method = "POST",
                                       .origin = mute.endpoint(),
                                       .target = "/",
                                       .patience = std::chrono::milliseconds(200),
                                       .slow = true});
  given_up.set_value();
  EXPECT_TRUE(response.was_silent);
}

// Those that a program which the host starts would inherit.
int InheritedSockets() {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code ignored;
    const int descriptor = std::stoi(entry.path().filename());
    count +=
        std::filesystem::is_socket(entry, ignored) && (fcntl(descriptor, F_GETFD) & FD_CLOEXEC) == 0
            ? 1
            : 0;
  }
  return count;
}

TEST_F(MinioTest, RequestsAtOnceShareOneHandleAndTheirConnectionsCloseOnExec) {
  const int before = InheritedSockets();
  const auto storage =
      StorageThrough(internal::NewCurlClient(), Location("a"), S3(), internal::NewSystemClock());
  std::vector<std::thread> threads;
  threads.reserve(24);
  for (int i = 0; i < 24; ++i) {
    threads.emplace_back([&, i] {
      EXPECT_OK(WriteObject(*storage, Cat(i), Cat("bytes ", i)));
      for (int read = 0; read < 5; ++read) EXPECT_EQ(Must(storage->Get(Cat(i))), Cat("bytes ", i));
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_LE(InheritedSockets() - before, 2);  // The pair by which libcurl is woken.
}

TEST_F(MinioTest, AStoreLivesInAVersionedBucketWithObjectLock) {
  const auto http = internal::NewCurlClient();
  const auto put = [&](const std::string& target, internal::HttpHeaders headers,
                       std::string_view body) {
    headers["host"] = S3().endpoint.substr(S3().endpoint.rfind('/') + 1);
    HttpRequest request = {"PUT", S3().endpoint, target, std::move(headers), body};
    internal::Sign(request, *S3().credentials, S3().region, std::chrono::system_clock::now());
    return http->Send(request).status;
  };
  const std::string rule =
      "<ObjectLockConfiguration><ObjectLockEnabled>Enabled</"
      "ObjectLockEnabled><Rule><DefaultRetention>"
      "<Mode>COMPLIANCE</Mode><Days>1</Days></DefaultRetention></Rule></ObjectLockConfiguration>";
  ASSERT_EQ(put("/locked", {{"x-amz-bucket-object-lock-enabled", "true"}}, ""), 200);
  ASSERT_EQ(put("/locked?object-lock=", {{"content-md5", internal::Md5Base64(rule)}}, rule), 200);

  const Options options = {.runtime = Must(internal::NewRuntime({}, {.tuning = SmallSizes()})),
                           .s3 = S3()};
  const std::string location = Location("a", "locked");
  std::string rows;
  for (Epoch epoch = 1; epoch <= 3; ++epoch) {
    const auto store = Must(Store::Open(location, options));
    ASSERT_OK(CommitKeys(*store, epoch, 0, 300, Cat("value ", epoch)));
    ASSERT_OK(store->Compact("t"));
    ASSERT_OK(store->WaitForIdle());
    rows = RowsIn(*store);
  }
  EXPECT_EQ(RowsAt(location, options), rows);
  EXPECT_OK(
      WriteObject(*StorageThrough(http, Location("b", "locked"), S3(), internal::NewSystemClock()),
                  "a", std::string(6 << 20, 'x')));
}

}  // namespace
}  // namespace tidemark::test

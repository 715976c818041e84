// S3 storage through libcurl: against a mock on loopback for faults, and against MinIO.

#include <cstdlib>
#include <future>
#include <latch>
#include <set>
#include <thread>

#include "storage/s3/upload.h"
#include "tests/s3/loopback_server.h"
#include "tests/s3/minio.h"
#include "tests/s3/rig.h"

namespace tidemark::test {
namespace {

using internal::Blocking;
using internal::kS3PartBytes;
using internal::NewCurlClient;
using internal::ObjectStorage;
using internal::PutOutcome;
using Counts = Interceptor::Counts;

absl::StatusOr<std::string> ReadRange(internal::Storage& storage, std::string_view name,
                                      uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  TM_RETURN_IF_ERROR(storage.NewReader(name)->Read(offset, bytes, Blocking::kAllowed));
  return bytes;
}

// What holds on any server. `other` is another location on the same one.
void CheckStorageContract(ObjectStorage& storage, ObjectStorage& other) {
  EXPECT_THAT(Must(storage.ListTop()), IsEmpty());
  const std::string big = Noise(0, 2 * kS3PartBytes + 17);
  ASSERT_OK(WriteObject(storage, "sst/b big", big));
  ASSERT_OK(WriteObject(storage, "sst/a+small", "0123456789"));
  ASSERT_OK(WriteObject(storage, "sst/empty", ""));
  ASSERT_OK(WriteObject(storage, "sst-not/x", "x"));
  EXPECT_THAT(NamesIn(storage, "sst"), ElementsAre("a+small", "b big", "empty"));
  EXPECT_EQ(Must(storage.List("sst"))[1].size, big.size());
  EXPECT_THAT(Must(storage.ListTop()), testing::UnorderedElementsAre("sst", "sst-not"));

  EXPECT_TRUE(Must(storage.Get("sst/b big")) == big);
  EXPECT_EQ(Must(ReadRange(storage, "sst/b big", kS3PartBytes - 2, 5)),
            big.substr(kS3PartBytes - 2, 5));
  EXPECT_CODE(ReadRange(storage, "sst/a+small", 8, 3), kDataLoss, "a+small");
  EXPECT_CODE(ReadRange(storage, "sst/a+small", 10, 1), kDataLoss, "a+small");
  EXPECT_CODE(ReadRange(storage, "sst/empty", 0, 1), kDataLoss, "empty");
  EXPECT_CODE(ReadRange(storage, "sst/gone", 0, 1), kNotFound, "sst/gone");
  EXPECT_CODE(storage.Get("sst/b"), kNotFound, "sst/b");

  EXPECT_EQ(Must(storage.PutIfAbsent("journal/1", "first")), PutOutcome::kCreated);
  EXPECT_EQ(Must(storage.PutIfAbsent("journal/1", "second")), PutOutcome::kTaken);
  EXPECT_EQ(Must(storage.Get("journal/1")), "first");

  EXPECT_TRUE(Must(other.Adopt(storage, {"sst/a+small", 10}, "sst/copy")));
  EXPECT_EQ(Must(other.Get("sst/copy")), "0123456789");
  EXPECT_FALSE(Must(other.Adopt(storage, {"sst/gone", 10}, "sst/none")));

  std::vector<std::string> doomed = {"sst/a+small"};
  for (int i = 0; i < 1000; ++i) doomed.push_back(Cat("sst/never-", i));
  doomed.emplace_back("sst/b big");
  ASSERT_OK(storage.Remove(doomed));
  EXPECT_THAT(NamesIn(storage, "sst"), ElementsAre("empty"));
}

class MockedS3Test : public testing::Test {
 protected:
  explicit MockedS3Test(const S3Quirks& quirks = {}) : server(std::make_shared<FakeS3>(quirks)) {}

  std::shared_ptr<ObjectStorage> Connect(std::string_view location = "s3://bucket/store") {
    return StorageThrough(NewCurlClient(), location, OptionsFor(socket.endpoint()), clock);
  }

  std::shared_ptr<FakeS3> server;
  std::shared_ptr<Interceptor> wire = std::make_shared<Interceptor>(server);
  LoopbackServer socket{wire};
  std::shared_ptr<SkippingClock> clock = std::make_shared<SkippingClock>();
  std::shared_ptr<ObjectStorage> storage = Connect();
};

TEST_F(MockedS3Test, KeepsTheContract) {
  CheckStorageContract(*Connect("s3://bucket/day=1 a+b & <é> 100%"), *Connect("s3://other"));
}

class QuirkyS3Test : public MockedS3Test {
 protected:
  QuirkyS3Test()
      : MockedS3Test({.page_size = 2,
                      .lists_backwards = true,
                      .encodes_keys = false,
                      .hides_missing_keys = true}) {}
};

TEST_F(QuirkyS3Test, KeepsTheContractWithUnsortedPagesAnd403ForMissingKeys) {
  CheckStorageContract(*Connect("s3://bucket/a+b & 100%41"), *Connect("s3://other"));
}

TEST_F(MockedS3Test, KeyThatIsThereButForbiddenIsNotMissing) {
  ASSERT_OK(WriteObject(*storage, "sst/a", "x"));
  wire->Meddle("GET", 1, AnswerWith(S3Error(403, "AccessDenied")));
  EXPECT_CODE(storage->Get("sst/a"), kPermissionDenied, "s3://bucket/store/sst/a");
}

TEST_F(MockedS3Test, ReadThatMayNotBlockMakesNoRequest) {
  char byte = 0;
  EXPECT_TRUE(
      internal::IsWouldBlock(storage->NewReader("sst/a")->Read(0, {&byte, 1}, Blocking::kNever)));
  EXPECT_THAT(wire->TakeCounts(), IsEmpty());
}

TEST_F(MockedS3Test, ManyRequestsAreInFlightOnConnectionsThatAreKept) {
  constexpr int kAtOnce = 64;
  ASSERT_OK(WriteObject(*storage, "sst/a", "x"));
  for (int round = 0; round < 3; ++round) {
    std::latch all_arrived(kAtOnce);
    wire->SetHandler([&](const HttpRequest& request, HttpClient& real) {
      all_arrived.arrive_and_wait();
      return real.Send(request);
    });
    std::vector<std::jthread> readers(kAtOnce);
    for (auto& reader : readers) {
      reader = std::jthread([&] { EXPECT_OK(ReadRange(*storage, "sst/a", 0, 1)); });
    }
  }
  EXPECT_EQ(socket.connections(), kAtOnce);
}

TEST_F(MockedS3Test, BacksOffWithJitterAndGivesUpAtTheDeadline) {
  std::vector<Duration> times;
  wire->SetHandler([&](const HttpRequest&, HttpClient&) {
    times.push_back(clock->Steady());
    return S3Error(503, "SlowDown");
  });
  EXPECT_CODE(storage->Get("a"), kUnavailable, "503 SlowDown");
  EXPECT_EQ(clock->Steady(), S3Options().retry_for);
  std::set<Duration> pauses;
  for (size_t i = 1; i < times.size(); ++i) pauses.insert(times[i] - times[i - 1]);
  EXPECT_EQ(pauses.size(), times.size() - 1);
  EXPECT_LT(times[1] - times[0], std::chrono::milliseconds(21));
  EXPECT_GT(*pauses.rbegin(), std::chrono::seconds(1));
  EXPECT_LT(times.size(), 30);
}

TEST_F(MockedS3Test, PassingFailuresAreRetried) {
  int number = 0;
  for (const HttpResponse& failure :
       {S3Error(409, "ConditionalRequestConflict"), S3Error(500, "InternalError"),
        S3Error(503, "SlowDown"), S3Error(400, "RequestTimeout"), HttpResponse{.status = 429},
        HttpResponse{.status = 502, .body = "<html>"}, HttpResponse{.status = 404}, NoReply()}) {
    wire->Meddle("PUT", 3, AnswerWith(failure));
    EXPECT_EQ(Must(storage->PutIfAbsent(Cat(++number), "x")), PutOutcome::kCreated);
    EXPECT_EQ(wire->TakeCounts(), (Counts{{"PUT", 4}})) << failure.status;
  }
}

TEST_F(MockedS3Test, LastingFailuresAreNotRetriedAndSayWhatToDo) {
  const auto fails = [&](HttpResponse response) {
    wire->SetHandler(AnswerWith(std::move(response)));
    const absl::Status status = storage->PutHarmless("a", "x").status();
    EXPECT_EQ(wire->TakeCounts(), (Counts{{"PUT", 1}})) << status;
    return status;
  };
  EXPECT_CODE(fails(S3Error(403, "SignatureDoesNotMatch")), kPermissionDenied, "store/a");
  EXPECT_CODE(fails(S3Error(404, "NoSuchBucket")), kNotFound, "NoSuchBucket");
  EXPECT_CODE(fails(S3Error(507, "XMinioStorageFull")), kResourceExhausted);
  EXPECT_CODE(fails(S3Error(501, "NotImplemented")), kFailedPrecondition, "If-None-Match");
  EXPECT_CODE(fails(S3Error(400, "Odd", "a\x1b[2J")), kUnavailable, "a\\x1b[2J");
}

TEST_F(MockedS3Test, FailedPutIsUnknownOnlyIfItMayHaveArrived) {
  const auto outcome = [&](HttpResponse first) {
    wire->SetHandler([&first, seen = std::make_shared<bool>()](const HttpRequest&, HttpClient&) {
      return std::exchange(*seen, true) ? S3Error(503, "SlowDown") : first;
    });
    return storage->PutIfAbsent("a", "x").status();
  };
  EXPECT_CODE(outcome(S3Error(500, "InternalError")), kUnknown);
  EXPECT_CODE(outcome({.status = 503}), kUnknown);
  EXPECT_CODE(outcome(S3Error(503, "SlowDown")), kUnknown);
  EXPECT_CODE(outcome(S3Error(408, "RequestTimeout")), kUnknown);
  // On this kept connection, libcurl sends the request again without telling.
  EXPECT_CODE(outcome(NoReply()), kUnknown);

  const LoopbackPort closed;
  const auto nobody =
      StorageThrough(NewCurlClient(), "s3://b", OptionsFor("http://" + closed.address));
  EXPECT_CODE(nobody->PutIfAbsent("a", "x"), kUnavailable, closed.address);
}

TEST_F(MockedS3Test, ServerThatStandsStillIsGivenUpOn) {
  std::promise<void> retried;
  std::atomic<int> arrivals = 0;
  wire->SetHandler([&](const HttpRequest& request, HttpClient& real) {
    const HttpResponse response = real.Send(request);
    if (++arrivals == 1) {
      retried.get_future().wait();
    } else {
      retried.set_value();
    }
    return response;
  });
  LoopbackServer slow(wire);
  S3Options options = OptionsFor(slow.endpoint());
  options.timeout = std::chrono::seconds(1);
  const auto impatient = StorageThrough(NewCurlClient(), "s3://b", options);
  EXPECT_EQ(Must(impatient->PutIfAbsent("a", "x")), PutOutcome::kTaken);
}

TEST_F(MockedS3Test, BodyThatEndsEarlyIsFetchedAgain) {
  const std::string bytes = Noise(0, 100'000);
  ASSERT_OK(WriteObject(*storage, "sst/a", bytes));
  const auto cut = [](const HttpRequest& request, HttpClient& real) {
    HttpResponse response = real.Send(request);
    response.failure = HttpFailure::kNoReply;
    return response;
  };
  wire->Meddle("GET", 2, cut);
  EXPECT_TRUE(Must(ReadRange(*storage, "sst/a", 5, 90'000)) == bytes.substr(5, 90'000));
  wire->Meddle("GET", 2, cut);
  EXPECT_TRUE(Must(storage->Get("sst/a")) == bytes);
  wire->Meddle("GET", 2, [](const HttpRequest& request, HttpClient& real) {
    HttpResponse response = real.Send(request);
    response.body.resize(100);  // As when only the closing of the connection ends a body.
    return response;
  });
  EXPECT_TRUE(Must(ReadRange(*storage, "sst/a", 5, 90'000)) == bytes.substr(5, 90'000));
  wire->SetHandler(cut);
  EXPECT_CODE(ReadRange(*storage, "sst/a", 5, 90'000), kUnavailable);
}

TEST_F(MockedS3Test, ServerThatIgnoresRangeGivesNoWrongBytes) {
  wire->SetHandler(AnswerWith({.status = 200, .body = "0123456789"}));
  EXPECT_EQ(Must(ReadRange(*storage, "sst/a", 0, 3)), "012");
  EXPECT_CODE(ReadRange(*storage, "sst/a", 2, 3), kUnavailable, "Range");
}

TEST_F(MockedS3Test, SuccessThatHoldsAnErrorIsNoSuccess) {
  ASSERT_OK(WriteObject(*storage, "sst/a", "x"));
  for (const HttpResponse& hollow : {S3Error(200, "InternalError"), HttpResponse{.status = 200},
                                     HttpResponse{.status = 200, .body = "<CopyObjectResult>"}}) {
    ASSERT_OK(storage->Remove({{"sst/b"}}));
    wire->Meddle("COPY", 2, AnswerWith(hollow));
    EXPECT_TRUE(Must(storage->Adopt(*storage, {"sst/a", 1}, "sst/b")));
    EXPECT_OK(storage->Get("sst/b"));
  }

  const auto file = Must(storage->Create("sst/big"));
  ASSERT_OK(file->Append(Noise(0, kS3PartBytes + 1)));
  wire->Meddle("MULTIPART", 2, AnswerWith(S3Error(200, "InternalError")));
  ASSERT_OK(file->Finish());
  EXPECT_THAT(NamesIn(*storage, "sst"), ElementsAre("a", "b", "big"));

  const auto refusal = [](std::string_view code) {
    return AnswerWith(
        {.status = 200, .body = Cat("<DeleteResult>", S3Error(0, code).body, "</DeleteResult>")});
  };
  wire->Meddle("DELETE", 1, refusal("AccessDenied"));
  EXPECT_CODE(storage->Remove({{"sst/a"}}), kPermissionDenied, "sst/a");
  wire->Meddle("DELETE", 1, refusal("InternalError"));
  ASSERT_OK(storage->Remove({{"sst/a"}}));
  EXPECT_THAT(NamesIn(*storage, "sst"), ElementsAre("b", "big"));
}

TEST_F(MockedS3Test, ListingThatMakesNoSenseIsNotTakenForEmpty) {
  for (const char* body :
       {"", "<html/>", "<ListBucketResult>",
        "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>",
        "<ListBucketResult><Contents><Key>elsewhere</Key></Contents></ListBucketResult>",
        ("<ListBucketResult><IsTruncated>true</IsTruncated>"
         "<NextContinuationToken>same</NextContinuationToken></ListBucketResult>")}) {
    wire->SetHandler(AnswerWith({.status = 200, .body = body}));
    EXPECT_CODE(storage->List("sst"), kUnavailable, "s3://bucket/store/sst") << body;
  }
}

TEST_F(MockedS3Test, UploadSendsPartsAsTheyFillAndFreesThemIfUnfinished) {
  auto file = Must(storage->Create("sst/big"));
  ASSERT_OK(file->Append(Noise(0, 2 * kS3PartBytes + 1)));
  EXPECT_EQ(wire->TakeCounts(), (Counts{{"MULTIPART", 1}, {"PUT", 2}}));
  EXPECT_EQ(server->open_uploads(), 1);
  file.reset();
  EXPECT_EQ(server->open_uploads(), 0);
  EXPECT_THAT(server->Keys(), IsEmpty());
}

TEST_F(MockedS3Test, UploadSurvivesTheLostReplyToItsCompletion) {
  const auto file = Must(storage->Create("sst/big"));
  ASSERT_OK(file->Append(Noise(0, kS3PartBytes + 1)));
  wire->Meddle("MULTIPART", 1, LoseReply);
  EXPECT_OK(file->Finish());

  const auto forgotten = Must(storage->Create("sst/forgotten"));
  ASSERT_OK(forgotten->Append(Noise(0, kS3PartBytes + 1)));
  wire->Meddle("MULTIPART", 1, AnswerWith(S3Error(404, "NoSuchUpload")));
  EXPECT_CODE(forgotten->Finish(), kUnavailable, "sst/forgotten");
}

TEST_F(MockedS3Test, ContactsNothingButTheEndpoint) {
  const LoopbackServer elsewhere(server);
  for (const char* name : {"http_proxy", "all_proxy"})
    setenv(name, elsewhere.endpoint().c_str(), 1);
  wire->SetHandler(AnswerWith({.status = 307,
                               .headers = {{"location", elsewhere.endpoint() + "/bucket/store/a"},
                                           {"x-amz-bucket-region", "eu-west-1"}}}));
  const absl::Status status = Connect()->Get("a").status();
  for (const char* name : {"http_proxy", "all_proxy"}) unsetenv(name);
  EXPECT_CODE(status, kInvalidArgument, "region is eu-west-1");
  EXPECT_EQ(elsewhere.connections(), 0);
}

TEST_F(MockedS3Test, CredentialsThatTheServerCallsExpiredAreRenewedAndNeverShown) {
  int issued = 0;
  S3Options options = {.endpoint = socket.endpoint(), .region = "r"};
  options.refresh_credentials = [&] {
    ++issued;
    return S3Credentials{"id", "hush-secret", Cat("hush-token-", issued)};
  };
  const auto renewing = StorageThrough(NewCurlClient(), "s3://b", options);
  const auto expire = [](const HttpRequest& request, HttpClient&) {
    return S3Error(400, "ExpiredToken",
                   request.headers.at("x-amz-security-token") + " hush-secret");
  };
  wire->Meddle("PUT", 1, expire);
  EXPECT_OK(renewing->PutIfAbsent("a", "x"));
  EXPECT_EQ(issued, 2);

  wire->SetHandler(expire);
  const absl::Status status = renewing->Get("a").status();
  EXPECT_CODE(status, kPermissionDenied, "ExpiredToken");
  EXPECT_THAT(status.ToString(), Not(HasSubstr("hush")));
}

std::shared_ptr<ObjectStorage> OnMinio(std::string_view location, const S3Options& options) {
  return StorageThrough(NewCurlClient(), location, options, internal::NewSystemClock());
}

TEST_F(MinioTest, StorageKeepsTheContract) {
  CheckStorageContract(*OnMinio(Location("a"), S3()),
                       *OnMinio(Location("b", Minio::kOtherBucket), S3()));
}

TEST_F(MinioTest, ListingGoesOnPastTheFirstPage) {
  const auto small_pages = [](HttpRequest request, HttpClient& server) {
    if (KindOf(request) == "LIST") {
      request.target.insert(request.target.find("&prefix="), "&max-keys=2");
      request.headers.erase("authorization");
      internal::Sign(request, *S3().credentials, S3().region, std::chrono::system_clock::now());
    }
    return server.Send(request);
  };
  const auto wire = std::make_shared<Interceptor>(NewCurlClient(), small_pages);
  const auto storage = StorageThrough(wire, Location("a"), S3(), internal::NewSystemClock());
  for (const char* name : {"e", "d+", "c", "b ", "a"}) {
    ASSERT_OK(WriteObject(*storage, Cat("sst/", name), "x"));
  }
  EXPECT_THAT(NamesIn(*storage, "sst"), ElementsAre("a", "b ", "c", "d+", "e"));
  EXPECT_EQ(wire->TakeCounts()["LIST"], 3);
}

TEST_F(MinioTest, WrongKeyAndWrongBucketAreNamed) {
  S3Options options = S3();
  options.credentials->secret_access_key = "hush-wrong";
  const absl::Status status = OnMinio(Location("a"), options)->List("sst").status();
  EXPECT_CODE(status, kPermissionDenied, "SignatureDoesNotMatch");
  EXPECT_THAT(status.ToString(), Not(HasSubstr("hush")));
  EXPECT_CODE(OnMinio("s3://absent/a", S3())->List("sst"), kNotFound, "NoSuchBucket");
}

TEST_F(MinioTest, CertificateIsVerified) {
  const Minio secure(Minio::Transport::kTls);
  EXPECT_CODE(OnMinio(Location("a"), secure.options())->PutIfAbsent("a", "x"), kUnavailable,
              "certificate");
  const auto trusting = Must(internal::NewS3Storage(
      Location("a"), secure.options(),
      {NewCurlClient(), internal::NewSystemClock(), internal::NewSystemRandom(),
       MadeUpSurroundings({{"AWS_CA_BUNDLE", secure.certificate_file()}})}));
  EXPECT_EQ(Must(trusting->PutIfAbsent("a", "x")), PutOutcome::kCreated);
}

}  // namespace
}  // namespace tidemark::test

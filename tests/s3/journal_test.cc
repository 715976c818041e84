// The journal in a bucket, case by case. journal_simulation_test.cc tries the rest at random.

#include "base/coding.h"
#include "journal/object_journal.h"
#include "tests/s3/rig.h"

namespace tidemark::test {
namespace {

using internal::Journal;
using internal::JournalContents;

// Like "manifest@2 3:a 4:".
std::string Summary(const absl::StatusOr<JournalContents>& contents) {
  if (!contents.ok()) return contents.status().ToString();
  std::string text = Cat(contents->manifest.payload, "@", contents->manifest.number);
  for (const auto& record : contents->records) text += Cat(" ", record.number, ":", record.payload);
  return text;
}

class ObjectJournalTest : public testing::Test {
 protected:
  ObjectJournalTest() { tuning.manifest_life = {}; }
  std::unique_ptr<Journal> Through(std::shared_ptr<HttpClient> http) {
    return NewObjectJournal(StorageThrough(std::move(http)), executor, clock, random, tuning);
  }
  std::unique_ptr<Journal> Open(std::shared_ptr<HttpClient> http) {
    auto journal = Through(std::move(http));
    Must(journal->OpenForWriting("first"));
    return journal;
  }
  std::string Stored() { return Summary(Through(server)->Read()); }

  // A second writer takes over, writes, and cuts all that came before.
  void TakeOverAndCut() {
    const auto successor = Through(server);
    const uint64_t last = Must(successor->OpenForWriting({})).records.back().number;
    EXPECT_OK(successor->Append("theirs", {}));
    EXPECT_OK(successor->Checkpoint("cut", last + 1, last + 2));
  }

  FakeClock clock;
  std::shared_ptr<FakeS3> server = std::make_shared<FakeS3>();
  std::shared_ptr<Interceptor> wire = std::make_shared<Interceptor>(server);
  CallerExecutor executor;
  SeededRandom random{1};
  internal::Tuning tuning;
};

TEST_F(ObjectJournalTest, KeepsRecordsFromTheCutOnAndAddsOneForEachOpening) {
  const auto journal = Through(server);
  EXPECT_EQ(Summary(journal->OpenForWriting("first")), "first@0");
  for (const char* payload : {"a", "b", "c"}) ASSERT_OK(journal->Append(payload, {}));
  EXPECT_EQ(Stored(), "first@0 1:a 2:b 3:c");
  ASSERT_OK(journal->Checkpoint("second", 2, 2));
  EXPECT_EQ(Summary(Through(server)->OpenForWriting("unused")), "second@2 2:b 3:c 4:");
  EXPECT_EQ(server->Keys("bucket/store/journal/").size(), 3);
  EXPECT_EQ(server->Keys("bucket/store/manifest/").size(), 1);
}

TEST_F(ObjectJournalTest, RecordCostsOnePutAndOneListing) {
  const auto journal = Open(wire);
  wire->TakeCounts();
  ASSERT_OK(journal->Append("a", {}));
  ASSERT_OK(journal->Sync());
  EXPECT_EQ(wire->TakeCounts(), (Interceptor::Counts{{"LIST", 1}, {"PUT", 1}}));
}

TEST_F(ObjectJournalTest, WantsACutAtTooManyRecordsOrBytes) {
  tuning.journal_objects = 8;
  tuning.journal_bytes = 100;
  const auto journal = Open(server);
  for (int i = 0; i < 8; ++i) ASSERT_OK(journal->Append("a", {}));
  EXPECT_EQ(journal->WantedCut(), std::nullopt);
  const auto reopened = Open(server);
  EXPECT_EQ(reopened->WantedCut(), 6);
  ASSERT_OK(reopened->Checkpoint("m", 9, 6));
  EXPECT_EQ(reopened->WantedCut(), std::nullopt);
  ASSERT_OK(reopened->Append(std::string(101, 'x'), {}));
  EXPECT_EQ(reopened->WantedCut(), 11);
}

TEST_F(ObjectJournalTest, MissingStoreLeavesNoTraceAndOtherContentIsRefused) {
  EXPECT_CODE(Through(server)->Read(), kNotFound, "s3://bucket/store");
  EXPECT_CODE(Through(server)->OpenForWriting({}), kNotFound, "s3://bucket/store");
  EXPECT_THAT(server->Keys(), IsEmpty());
  for (const std::string name : {"photo.jpg", "notes/today", "journal/2024.txt", "sst/a.png"}) {
    server->SetObjects({{"bucket/store/" + name, "x"}});
    EXPECT_CODE(Through(server)->OpenForWriting("first"), kFailedPrecondition, name.substr(0, 5));
    EXPECT_EQ(server->Keys().size(), 1);
  }
  server->SetObjects({{"bucket/store/", ""}, {"bucket/store-2/x", ""}});
  EXPECT_OK(Through(server)->OpenForWriting("first"));
}

TEST_F(ObjectJournalTest, ServerThatIgnoresIfNoneMatchIsRefused) {
  const auto careless = std::make_shared<FakeS3>(S3Quirks{.ignores_if_none_match = true});
  EXPECT_CODE(Through(careless)->OpenForWriting("first"), kFailedPrecondition, "If-None-Match");
  EXPECT_THAT(careless->Keys(), IsEmpty());

  Open(server);
  careless->SetObjects(server->objects());
  EXPECT_CODE(Through(careless)->OpenForWriting({}), kFailedPrecondition, "If-None-Match");
  EXPECT_TRUE(careless->objects() == server->objects());
}

TEST_F(ObjectJournalTest, ConflictWithOwnLostPutIsASuccess) {
  const auto journal = Open(wire);
  wire->Meddle("PUT", 1, LoseReply);
  ASSERT_OK(journal->Append("a", {}));
  ASSERT_OK(journal->Append("b", {}));
  EXPECT_EQ(Stored(), "first@0 1:a 2:b");
}

TEST_F(ObjectJournalTest, RecordThatWasTurnedAwayCanBeRetried) {
  const auto journal = Open(wire);
  wire->SetHandler(AnswerWith(NotSent()));
  EXPECT_CODE(journal->Append("a", {}), kUnavailable);
  EXPECT_CODE(journal->ConfirmOwner(), kUnavailable);
  wire->Meddle("PUT", 1000, AnswerWith(S3Error(429, "TooManyRequests")));
  EXPECT_CODE(journal->Append("a", {}), kUnavailable);
  wire->SetHandler(AnswerWith(S3Error(403, "AccessDenied")));
  EXPECT_CODE(journal->Append("a", {}), kPermissionDenied);
  wire->SetHandler({});
  ASSERT_OK(journal->Append("b", {}));
  EXPECT_EQ(Stored(), "first@0 1:b");
}

TEST_F(ObjectJournalTest, RecordInDoubtStopsWritesAndDeletions) {
  for (const char* lost : {"PUT", "LIST"}) {
    const auto journal = Open(wire);
    wire->Meddle(lost, 1000, LoseReply);
    EXPECT_CODE(journal->Append(lost, {}), kUnknown);
    wire->SetHandler({});
    EXPECT_CODE(journal->Append("no", {}), kUnknown);
    EXPECT_CODE(journal->Sync(), kUnknown);
    EXPECT_CODE(journal->ConfirmOwner(), kUnknown);
    EXPECT_CODE(journal->Checkpoint("no", 0, 1), kUnknown);
  }
  EXPECT_EQ(Stored(), "first@0 1:PUT 2: 3:LIST");
}

TEST_F(ObjectJournalTest, WriterWhoseNumberWasCutIsStillFenced) {
  const auto old = Open(wire);
  wire->Meddle("PUT", 1, [&](const HttpRequest& request, HttpClient& real) {
    TakeOverAndCut();
    HttpResponse response = real.Send(request);
    EXPECT_EQ(response.status, 200);
    return response;
  });
  EXPECT_CODE(old->Append("stray", {}), kAborted, "taken over");
  EXPECT_CODE(old->ConfirmOwner(), kAborted);
  EXPECT_EQ(Stored(), "cut@2");
}

TEST_F(ObjectJournalTest, DeposedWriterThatCannotSeeTheFenceBlamesThat) {
  const auto old = Open(wire);
  const auto successor = Open(server);
  wire->SetHandler([](const HttpRequest& request, HttpClient& real) {
    return KindOf(request) == "LIST" ? S3Error(503, "SlowDown") : real.Send(request);
  });
  EXPECT_CODE(old->Append("stray", {}), kUnknown, "SlowDown");
}

TEST_F(ObjectJournalTest, WriterOfADeletedStoreIsFenced) {
  const auto old = Open(server);
  server->SetObjects({});
  Open(server);
  EXPECT_CODE(old->ConfirmOwner(), kAborted);
}

TEST_F(ObjectJournalTest, ReaderIsNotFooledByAStrayRecordUnderACutNumber) {
  const auto old = Open(server);
  const auto successor = Open(server);
  wire->Meddle("GET", 2, [&, gets = std::make_shared<int>()](const auto& request, auto& real) {
    if (++*gets == 2) {  // The reader has the manifest, and is about to fetch record 1.
      EXPECT_OK(successor->Append("theirs", {}));
      EXPECT_OK(successor->Checkpoint("cut", 2, 3));
      EXPECT_CODE(old->Append("stray", {}), kAborted);
    }
    return real.Send(request);
  });
  EXPECT_EQ(Summary(Through(wire)->Read()), "cut@2");
}

TEST_F(ObjectJournalTest, ReservedLocationHoldsNoStoreUntilOneIsInstalled) {
  EXPECT_FALSE(Must(Through(server)->Reserve()));
  ASSERT_OK(WriteObject(*StorageThrough(server), "sst/a.sst", "x"));
  EXPECT_CODE(Through(server)->Read(), kNotFound);

  const auto journal = Through(server);
  EXPECT_FALSE(Must(journal->Reserve()));
  ASSERT_OK(journal->Install("one"));
  ASSERT_OK(journal->Append("a", {}));
  EXPECT_EQ(Stored(), "one@0 1:a");

  const auto next = Through(wire);
  EXPECT_EQ(Summary(*Must(next->Reserve())), "one@0 1:a 2:");
  wire->SetHandler([](const HttpRequest& request, HttpClient& real) {
    return SubjectOf(request).ends_with(".manifest") ? NotSent() : real.Send(request);
  });
  ASSERT_OK(next->Install("two"));
  EXPECT_EQ(Summary(Through(server)->OpenForWriting({})), "two@0 1:");
}

TEST_F(ObjectJournalTest, DamageIsNamedAndDeposesNobody) {
  const auto journal = Open(server);
  for (const char* payload : {"a", "b", "c"}) ASSERT_OK(journal->Append(payload, {}));
  const FakeS3::Objects whole = server->objects();
  const std::vector<std::string> records = server->Keys("bucket/store/journal/");
  const std::string manifest = server->Keys("bucket/store/manifest/").at(0);
  const auto expect_loss = [&](const FakeS3::Objects& objects, const std::string& file) {
    server->SetObjects(objects);
    EXPECT_CODE(Through(server)->Read(), kDataLoss, file);
    EXPECT_CODE(Through(server)->OpenForWriting("first"), kDataLoss, file);
    EXPECT_TRUE(server->objects() == objects);
  };
  for (const std::string& file : {manifest, records[2], records.back()}) {
    for (size_t i = 0; i < whole.at(file).size(); i += 3) {
      FakeS3::Objects objects = whole;
      objects[file][i] ^= 1;
      expect_loss(objects, file);
      objects[file].resize(i);
      expect_loss(objects, file);
    }
  }
  FakeS3::Objects objects = whole;
  objects[records[2]] = objects[records[1]];
  expect_loss(objects, records[2]);
  objects.erase(records[2]);
  expect_loss(objects, records[2]);
  objects = whole;
  objects.erase(manifest);
  expect_loss(objects, "store/manifest");
}

TEST_F(ObjectJournalTest, NewerFormatIsRefused) {
  ASSERT_OK(Open(server)->Append("a", {}));
  FakeS3::Objects objects = server->objects();
  std::string& record = objects[server->Keys("bucket/store/journal/").back()];
  record.resize(record.size() - sizeof(uint64_t));
  internal::StoreFixed(&record[8], internal::kFormatVersion + 1);
  internal::AppendFixed(record, internal::Hash(record));
  server->SetObjects(objects);
  EXPECT_CODE(Through(server)->OpenForWriting("first"), kFailedPrecondition, "newer");
}

}  // namespace
}  // namespace tidemark::test

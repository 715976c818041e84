// Buckets that released versions wrote must open for ever. Never change a folder under fixtures/
// once its format is released: add one for the next.
#include <filesystem>
#include <fstream>
#include <sstream>

#include "admin/inspect/inspector.h"
#include "admin/inspect/verify.h"
#include "base/coding.h"
#include "tests/s3/world.h"
#include "tests/support/every_feature.h"

namespace tidemark::test {
namespace {

std::filesystem::path BucketFixtures() {
  return std::filesystem::path(TIDEMARK_SOURCE_DIR) / "tests/s3/fixtures";
}

std::string ContentsOf(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

FakeS3::Objects ObjectsOf(const std::filesystem::path& release) {
  FakeS3::Objects objects;
  for (const auto& file : std::filesystem::recursive_directory_iterator(release / "bucket")) {
    if (file.is_regular_file()) objects[file.path().lexically_relative(release)] = ContentsOf(file);
  }
  return objects;
}

std::string HistoryIn(const Store& store) {
  std::string text;
  for (const CommitInfo& commit : store.ListCommits())
    text += Cat(commit.metadata, "\n", RowsIn(store, VnodeSet::All(), commit.epoch));
  return text;
}

TEST(S3FormatTest, TheStoresWithEveryFeatureOpenWithTheirHistory) {
  const std::filesystem::path release = BucketFixtures() / "format-2";
  const auto server = std::make_shared<FakeS3>();
  server->SetObjects(ObjectsOf(release));
  const SimulatedHost host(server, 2);
  EXPECT_EQ(MissingFeatures("s3://bucket/featured", host.options), "");
  for (const std::string name : {"featured", "rescaled"}) {
    const std::string location = "s3://bucket/" + name;
    EXPECT_THAT(Must(internal::VerifyStore(location, host.options)).damage, IsEmpty());
    const auto store = host.Open(location);
    EXPECT_EQ(HistoryIn(*store), ContentsOf(release / (name + ".txt")));
    for (const TableInfo& table : store->ListTables()) ASSERT_OK(store->Compact(table.name));
    EXPECT_EQ(HistoryIn(*store), ContentsOf(release / (name + ".txt")));
  }
}

TEST(S3FormatTest, TheBucketOfEveryReleaseOpensWithItsContents) {
  ASSERT_TRUE(exists(BucketFixtures() / Cat("format-", internal::kFormatVersion)));
  for (const auto& release : std::filesystem::directory_iterator(BucketFixtures())) {
    const FakeS3::Objects objects = ObjectsOf(release);
    const auto server = std::make_shared<FakeS3>();
    server->SetObjects(objects);
    const SimulatedHost host(server, 2);
    EXPECT_THAT(Must(internal::VerifyStore(kStoreOnS3, host.options)).damage, IsEmpty());
    EXPECT_EQ(RowsAt(kStoreOnS3, host.options), ContentsOf(release.path() / "rows.txt"));
    EXPECT_TRUE(server->objects() == objects);
    const auto format = [&] {
      return Must(Must(internal::Inspector::Open(kStoreOnS3, host.options))->Survey()).format;
    };
    EXPECT_EQ(Cat("format-", format()), release.path().filename());

    const auto store = host.Open();
    EXPECT_EQ(format(), internal::kFormatVersion);
    // Every release reads the last record, and refuses one of a later format.
    const std::string last = server->objects().at(server->Keys("bucket/store/journal/").back());
    EXPECT_EQ(internal::LoadFixed<uint32_t>(&last[8]), internal::kFormatVersion);
    EXPECT_EQ(RowsIn(*store), ContentsOf(release.path() / "rows.txt"));
    EXPECT_OK(CommitKeys(*store, store->LastCommit().epoch + 1, 0, 1, "new"));
  }
}

// Run with --gtest_also_run_disabled_tests, when the format has been raised. The store is left
// open, so that it has a claim, and records on both sides of its manifest.
TEST(S3FormatTest, DISABLED_WriteTheFixture) {
  const std::filesystem::path folder = BucketFixtures() / Cat("format-", internal::kFormatVersion);
  ASSERT_FALSE(exists(folder));
  const auto server = std::make_shared<FakeS3>();
  const SimulatedHost host(server, 1);
  ASSERT_OK(CommitKeys(*host.Open(), 1, 0, 20, std::string(120, 'l')));
  const auto store = host.Open();
  ASSERT_OK(CommitKeys(*store, 2, 0, 15, ""));
  ASSERT_OK(CommitKeys(*store, 3, 10, 2, "small"));
  const SimulatedHost other(server, 3, FeatureSizes());
  const auto featured = other.Open("s3://bucket/featured");
  WriteEveryFeature(*featured);
  ASSERT_OK(
      Store::Rescale("s3://bucket/rescaled", {{"s3://bucket/featured"}}, 1, 2, {}, other.options));
  for (const auto& [key, bytes] : server->objects()) {
    create_directories((folder / key).parent_path());
    std::ofstream(folder / key, std::ios::binary) << bytes;
  }
  std::ofstream(folder / "rows.txt") << RowsIn(*store);
  std::ofstream(folder / "featured.txt") << HistoryIn(*featured);
  std::ofstream(folder / "rescaled.txt") << HistoryIn(*other.OpenReadOnly("s3://bucket/rescaled"));
}

}  // namespace
}  // namespace tidemark::test

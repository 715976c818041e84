// Stores that released versions wrote must open for ever. Never change a folder under fixtures/
// once its format is released: add one for the next.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "admin/inspect/verify.h"
#include "base/coding.h"
#include "tests/durability/ledger.h"
#include "tests/durability/sample_store.h"
#include "tests/support/every_feature.h"
#include "tests/support/status_matchers.h"

namespace tidemark::test {
namespace {

namespace fs = std::filesystem;
using internal::Cat;

fs::path FixtureFolder() { return fs::path(TIDEMARK_SOURCE_DIR) / "tests/durability/fixtures"; }
fs::path CurrentFixture() { return FixtureFolder() / Cat("format-", internal::kFormatVersion); }

std::string ReadFixtureFile(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

FileImages ReadFixtureStore(const fs::path& folder) {
  FileImages files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    files[kStorePath / entry.path().lexically_relative(folder)] = ReadFixtureFile(entry.path());
  }
  return files;
}

// Adds what the ledger leaves out.
std::string DescribeInFull(const Store& store) {
  std::string text =
      Cat("held ", store.HeldVnodes().ToString(), " age ", store.GetRetention().age.count(), "\n");
  for (const CommitInfo& commit : store.ListCommits()) {
    text += Cat("time ", commit.epoch, " ", commit.time.time_since_epoch().count(), "\n");
  }
  return text + Must(Describe(store));
}

void CheckFixtureStore(const fs::path& folder) {
  SCOPED_TRACE(folder);
  const std::string expected = ReadFixtureFile(folder.string() + ".txt");
  // With the seed that wrote the store, it would draw the same file ids again.
  Machine machine(DiskWith(ReadFixtureStore(folder)), /*seed=*/1);
  EXPECT_TRUE(Must(internal::VerifyStore(kStorePath, {.runtime = machine.runtime})).damage.empty());
  EXPECT_OK(ExpectSameText(DescribeInFull(*Must(machine.Open({.read_only = true}))), expected));
  EXPECT_TRUE(machine.disk->Files() == ReadFixtureStore(folder));

  // Every release reads the manifest first, and refuses one of a later format. So that is what must
  // have changed, for good, before anything else of this format is written.
  machine.disk->SetHook([&](const SystemCall& call) {
    if (call.call == Call::kCreate && call.path.ends_with(".sst")) {
      const std::string manifest =
          machine.disk->AfterPowerLoss(0)->Files().at(Cat(kStorePath, "/manifest/current"));
      EXPECT_EQ(internal::LoadFixed<uint32_t>(&manifest[8]), internal::kFormatVersion);
    }
    return Outcome();
  });

  auto store = Must(machine.Open({.create_if_missing = false}));
  for (const TableInfo& table : store->ListTables()) ASSERT_OK(store->Compact(table.name));
  ASSERT_OK(store->Close());
  store = Must(machine.Open());
  EXPECT_OK(ExpectSameText(DescribeInFull(*store), expected));
  EXPECT_OK(store->Commit(store->LastCommit().epoch + 1));
}

TEST(Format, TheStoresOfEveryReleaseOpenWithTheirContents) {
  ASSERT_TRUE(fs::exists(CurrentFixture())) << "see DISABLED_WriteTheFixture";
  for (const auto& release : fs::directory_iterator(FixtureFolder())) {
    for (const auto& store : fs::directory_iterator(release)) {
      if (fs::exists(store.path() / "manifest")) CheckFixtureStore(store);
    }
  }
}

TEST(Format, TheFixtureHasEveryFeature) {
  const Machine machine(DiskWith(ReadFixtureStore(CurrentFixture() / "featured")), /*seed=*/1);
  EXPECT_EQ(MissingFeatures(kStorePath, {.runtime = machine.runtime}), "");
}

TEST(Format, ACommitThatAHostHasKeptIsAssembled) {
  const fs::path folder = FixtureFolder() / "format-2/part";
  Machine machine(DiskWith(ReadFixtureStore(folder)), /*seed=*/1);
  const Options options = {.runtime = machine.runtime};
  const StorePart part = {ReadFixtureFile(folder / "commit"), std::string(kStorePath)};
  ASSERT_OK(Store::Assemble("/assembled", {&part, 1}, {.check_files = true}, options));
  EXPECT_OK(ExpectSameText(DescribeInFull(*Must(Store::Open("/assembled", options))),
                           ReadFixtureFile(folder.string() + ".txt")));
}

TEST(Format, AnOlderStoreOnAFullDiskCanBeEmptied) {
  Machine machine(DiskWith(ReadFixtureStore(FixtureFolder() / "format-1/closed")), /*seed=*/1);
  const uint64_t full = machine.disk->used_bytes();
  machine.disk->SetCapacity(full);
  const auto store = Must(machine.Open());
  for (const TableInfo& table : store->ListTables()) ASSERT_OK(store->DropTable(table.name));
  store->WaitForIdle().IgnoreError();
  EXPECT_LT(machine.disk->used_bytes(), full);
}

// Writes those of `files` that lie under `location`.
void WriteFixtureFiles(const std::string& name, const FileImages& files,
                       std::string_view location) {
  for (const auto& [path, bytes] : files) {
    if (!path.starts_with(location)) continue;
    const fs::path target = CurrentFixture() / name / fs::path(path).lexically_relative(location);
    fs::create_directories(target.parent_path());
    std::ofstream(target, std::ios::binary) << bytes;
  }
}

void WriteFixtureStore(const std::string& name, const FileImages& files,
                       std::string_view location = kStorePath) {
  WriteFixtureFiles(name, files, location);
  Machine machine(DiskWith(ReadFixtureStore(CurrentFixture() / name)), /*seed=*/2);
  std::ofstream(CurrentFixture() / (name + ".txt")) << DescribeInFull(*Must(machine.Open()));
}

// Run with --gtest_also_run_disabled_tests, when the format has been raised.
TEST(Format, DISABLED_WriteTheFixture) {
  ASSERT_FALSE(fs::exists(CurrentFixture()));
  const SampleStore sample = Must(BuildSampleStore());
  WriteFixtureStore("killed", sample.killed);
  WriteFixtureStore("closed", sample.closed);
  WriteFixtureStore("exported", sample.exported);

  Machine machine(std::make_shared<SimulatedFileSystem>(), /*seed=*/0, FeatureSizes());
  const Options options = {.runtime = machine.runtime};
  const auto store = Must(machine.Open());
  WriteEveryFeature(*store);
  WriteFixtureStore("featured", machine.disk->Files());
  ASSERT_OK(Store::Rescale("/rescaled", {{std::string(kStorePath)}}, 1, 2, {}, options));
  WriteFixtureStore("rescaled", machine.disk->Files(), "/rescaled");

  auto pending = store->CommitAsFiles(5);
  ASSERT_OK(store->Commit(6));  // Runs the commit that is queued before it.
  const CommitFiles commit = Must(pending.get());
  const StorePart part = {std::string(commit.manifest()), std::string(kStorePath)};
  FileImages files = {{Cat(kStorePath, "/commit"), part.manifest}};
  for (const CommitFile& file : commit.files())
    files[file.path] = machine.disk->Files().at(file.path);
  WriteFixtureFiles("part", files, kStorePath);
  ASSERT_OK(Store::Assemble("/assembled", {&part, 1}, {}, options));
  std::ofstream(CurrentFixture() / "part.txt")
      << DescribeInFull(*Must(Store::Open("/assembled", options)));
}

}  // namespace
}  // namespace tidemark::test

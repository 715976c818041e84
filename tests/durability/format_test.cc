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
    for (const char* name : {"killed", "closed", "exported"})
      CheckFixtureStore(release.path() / name);
  }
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

// Run with --gtest_also_run_disabled_tests, when the format has been raised.
TEST(Format, DISABLED_WriteTheFixture) {
  ASSERT_FALSE(fs::exists(CurrentFixture()));
  const SampleStore sample = Must(BuildSampleStore());
  for (const auto& [name, files] : {std::pair{"killed", sample.killed},
                                    {"closed", sample.closed},
                                    {"exported", sample.exported}}) {
    const fs::path folder = CurrentFixture() / name;
    for (const auto& [path, bytes] : files) {
      const fs::path target = folder / fs::path(path).lexically_relative(kStorePath);
      fs::create_directories(target.parent_path());
      std::ofstream(target, std::ios::binary) << bytes;
    }
    Machine machine(DiskWith(files));
    std::ofstream(folder.string() + ".txt") << DescribeInFull(*Must(machine.Open()));
  }
}

}  // namespace
}  // namespace tidemark::test

// What salvage makes of each kind of loss. tests/durability holds it against damage at every byte.
#include "admin/transfer/salvage.h"

#include <gmock/gmock.h>

#include "tests/admin/stores.h"
#include "tests/host/files.h"

namespace tidemark::test {
namespace {

using internal::Cat;
using testing::HasSubstr;

class SalvageTest : public testing::Test {
 protected:
  // Goes on with a copy of the store, as a kill would leave it.
  void Kill() {
    ASSERT_OK(store->WaitForIdle());
    std::filesystem::copy(dir / "s", dir / "damaged", std::filesystem::copy_options::recursive);
  }
  // Flips a bit in the first file under `folder` that holds `text`.
  void Damage(const std::string& folder, std::string_view text) {
    for (auto [name, bytes] : FilesUnder(dir / "damaged/" + folder)) {
      const size_t at = bytes.find(text);
      if (at == std::string::npos) continue;
      bytes[at] ^= 1;
      std::ofstream(dir / internal::Cat("damaged/", folder, "/", name), std::ios::binary) << bytes;
      return;
    }
    FAIL() << "no file holds " << text;
  }
  internal::SalvageReport Salvage() {
    return Must(internal::SalvageStore(dir / "damaged", dir / "saved"));
  }

  const TempDir dir;
  const std::unique_ptr<Store> store = Must(Store::Open(dir / "s"));
};

TEST_F(SalvageTest, ASoundStoreLosesNothing) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 100, "flushed"));
  ASSERT_OK(store->Flush());
  ASSERT_OK(CommitKeys(*store, 2, 50, 100, ""));
  Kill();
  EXPECT_TRUE(Salvage().is_whole());
  EXPECT_EQ(RowsAt(dir / "saved"), RowsIn(*store));
  EXPECT_EQ(Must(Store::Open(dir / "saved"))->LastCommit(), store->LastCommit());
  EXPECT_CODE(internal::SalvageStore(dir / "damaged", dir / "saved"), kAlreadyExists);
  EXPECT_CODE(internal::SalvageStore(dir / "nothing", dir / "other"), kNotFound);
}

TEST_F(SalvageTest, ADamagedBlockCostsItsKeysAloneWhichShowOlderValues) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 16, "older"));
  ASSERT_OK(store->Flush());
  ASSERT_OK(CommitKeys(*store, 2, 0, 16, "newer"));
  ASSERT_OK(store->Flush());
  Kill();
  Damage("sst", "newer");
  const internal::SalvageReport report = Salvage();
  ASSERT_EQ(report.keys.size(), 1);
  EXPECT_EQ(report.keys[0].vnodes.ToString(), "0");
  EXPECT_EQ(report.keys[0].keys, (std::pair<std::string, std::string>("k100000", "k100008")));
  EXPECT_EQ(RowsAt(dir / "saved"),
            RowsIn(*store, VnodeSet::Of({0}), 1) + RowsIn(*store, VnodeSet::Range(1, 8)));
}

TEST_F(SalvageTest, CommitsOnEitherSideOfALostOneAreKept) {
  for (int i = 1; i <= 3; ++i) ASSERT_OK(CommitKeys(*store, i, i, 1, Cat("value-", i)));
  Kill();
  Damage("journal", "value-2");
  const internal::SalvageReport report = Salvage();
  ASSERT_EQ(report.records.size(), 1);
  EXPECT_EQ(report.records[0].commit_before, 1);
  EXPECT_EQ(report.records[0].commit_after, 3);
  EXPECT_EQ(report.commit, store->LastCommit());
  EXPECT_EQ(RowsAt(dir / "saved"), RowsIn(*store, VnodeSet::Of({1, 3})));
}

TEST_F(SalvageTest, TheFilesOfALostLastCommitAreSetApart) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 1, "small"));
  ASSERT_OK(CommitKeys(*store, 2, 1, 1, std::string(kLargeValueBytes, 'L')));
  Kill();
  Damage("journal", "at 2");
  const internal::SalvageReport report = Salvage();
  EXPECT_EQ(report.commit.metadata, "at 1");
  ASSERT_EQ(report.records.size(), 1);
  EXPECT_EQ(report.records[0].commit_after, std::nullopt);
  ASSERT_FALSE(report.found_tables.empty());
  const std::string rows = RowsAt(dir / "saved");
  EXPECT_TRUE(rows.ends_with(RowsIn(*store, VnodeSet::All(), 1)));
  EXPECT_NE(rows.find(" 1 k100001=LLL"), std::string::npos);
}

TEST_F(SalvageTest, SoAreRowsOfOneThatWereFlushedSince) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 1, "first"));
  ASSERT_OK(CommitKeys(*store, 2, 1, 1, "second"));
  ASSERT_OK(store->Flush());
  Kill();
  Damage("journal", "at 2");
  EXPECT_FALSE(Salvage().is_whole());
  EXPECT_THAT(RowsAt(dir / "saved"), HasSubstr(" 1 k100001=second"));
}

TEST_F(SalvageTest, WithoutTheMarkOfSyncsATornTailCountsAsALoss) {
  for (int i = 1; i <= 2; ++i) ASSERT_OK(CommitKeys(*store, i, i, 1, Cat("value-", i)));
  Kill();
  std::filesystem::remove(dir / "damaged/synced");
  Damage("journal", "value-2");
  const internal::SalvageReport report = Salvage();
  ASSERT_EQ(report.records.size(), 1);
  EXPECT_EQ(report.records[0].commit_before, 1);
}

TEST_F(SalvageTest, AMarkThatCannotBeReadStopsNothing) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 100, "value"));
  Kill();
  std::filesystem::remove(dir / "damaged/synced");
  std::filesystem::create_directory(dir / "damaged/synced");
  Salvage();
  EXPECT_EQ(RowsAt(dir / "saved"), RowsIn(*store));
}

TEST_F(SalvageTest, FilesOfOpeningsThatAnOlderCopyKnowsNothingOfAreSetApart) {
  namespace fs = std::filesystem;
  ASSERT_OK(CommitKeys(*store, 1, 0, 1, "first"));
  ASSERT_OK(store->Close());
  fs::copy(dir / "s", dir / "damaged", fs::copy_options::recursive);
  const auto later = Must(Store::Open(dir / "s"));
  ASSERT_OK(CommitKeys(*later, 2, 1, 1, "second"));
  ASSERT_OK(later->Flush());
  fs::copy(dir / "s/sst", dir / "damaged/sst",
           fs::copy_options::recursive | fs::copy_options::skip_existing);
  EXPECT_FALSE(Salvage().is_whole());
  EXPECT_THAT(RowsAt(dir / "saved"), HasSubstr(" 1 k100001=second"));
}

TEST_F(SalvageTest, AJournalThatIsStillWholeStandsInForTheManifest) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 100, "flushed"));
  ASSERT_OK(store->Flush());
  ASSERT_OK(CommitKeys(*store, 2, 50, 100, "in the journal"));
  ASSERT_OK(store->Close());
  std::filesystem::copy(dir / "s", dir / "damaged", std::filesystem::copy_options::recursive);
  std::filesystem::remove(dir / "damaged/manifest/current");
  EXPECT_FALSE(Salvage().has_manifest);
  EXPECT_EQ(RowsAt(dir / "saved"), RowsAt(dir / "s"));
}

TEST_F(SalvageTest, RowsNeverPassToAnotherTableForALostCreation) {
  ASSERT_OK(store->CreateTable("forgotten"));
  ASSERT_OK(CommitKeys(*store, 1, 0, 1, "of t"));
  Writer writer = Must(store->NewWriter("forgotten"));
  ASSERT_OK(writer.Put(5, "key", "of the other"));
  ASSERT_OK(writer.Seal(2));
  ASSERT_OK(store->Commit(2));
  Kill();
  Damage("journal", "forgotten");
  EXPECT_FALSE(Salvage().is_whole());
  EXPECT_EQ(RowsAt(dir / "saved"), "lost+found/table-1 5 key=of the other@0\nt 0 k100000=of t@0\n");
}

}  // namespace
}  // namespace tidemark::test

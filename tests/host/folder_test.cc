// What operators do to a store's folder: move, remove, copy, restore and damage it.
#include <fcntl.h>
#include <sys/file.h>

#include "admin/inspect/verify.h"
#include "tests/host/child.h"
#include "tests/host/files.h"

namespace tidemark::test {
namespace {

namespace fs = std::filesystem;

class Folder : public testing::Test {
 protected:
  void Copy(std::string_view from, std::string_view to,
            fs::copy_options how = fs::copy_options::overwrite_existing) {
    fs::copy(dir / from, dir / to, fs::copy_options::recursive | how);
  }
  void Restore(std::string_view to) {
    const auto backup = Must(Store::Open(dir / "backup"));
    ASSERT_OK(CommitValue(*backup, "restored"));
    ASSERT_OK(Must(backup->NewSnapshot()).Export(dir / to));
  }
  // Changes the journal's one volume, up to where it has been written.
  void DamageJournal(std::string_view name, const std::function<void(std::span<char>)>& damage) {
    auto [file, bytes] = *FilesUnder(dir / name + "/journal").begin();
    damage({bytes.data(), bytes.find_last_not_of('\0') + 1});
    std::ofstream(dir / name + "/journal/" + file, std::ios::binary) << bytes;
  }
  void ExpectRefusedUntouched(std::string_view name) {
    const auto files = FilesUnder(dir / name);
    EXPECT_CODE(Store::Open(dir / name), kDataLoss, "was synced");
    EXPECT_CODE(Store::Open(dir / name, {.read_only = true}), kDataLoss);
    EXPECT_FALSE(Must(internal::VerifyStore(dir / name)).damage.empty());
    EXPECT_TRUE(FilesUnder(dir / name) == files);
  }

  const TempDir dir;
  const std::string large = Noise(1, kLargeValueBytes);
  std::unique_ptr<Store> store = Must(Store::Open(dir / "s"));
};

TEST_F(Folder, AWriterStaysWithOneThatIsMoved) {
  ASSERT_OK(CommitValue(*store, "first"));
  fs::rename(dir / "s", dir / "s.old");
  Restore("s");
  const auto restored = FilesUnder(dir / "s");
  ASSERT_OK(CommitValue(*store, large));
  ASSERT_OK(store->Compact("t"));
  ASSERT_OK(store->Close());
  EXPECT_TRUE(FilesUnder(dir / "s") == restored);
  EXPECT_TRUE(ValueAt(dir / "s.old") == large);
}

TEST_F(Folder, AWriterDoesNotFollowASymbolicLinkThatIsRepointed) {
  store.reset();
  fs::create_directory_symlink(dir / "s", dir / "link");
  store = Must(Store::Open(dir / "link"));
  Restore("new");
  fs::remove(dir / "link");
  fs::create_directory_symlink(dir / "new", dir / "link");
  ASSERT_OK(CommitValue(*store, "old"));
  ASSERT_OK(store->Close());
  EXPECT_EQ(ValueAt(dir / "new"), "restored");
  EXPECT_EQ(ValueAt(dir / "s"), "old");
}

TEST_F(Folder, CommitsAreAbortedOnceItIsRemoved) {
  for (const std::string& value : {std::string("small"), large}) {
    const std::string name = internal::Cat("removed-", value.size());
    store = Must(Store::Open(dir / name));
    ASSERT_OK(CommitValue(*store, value));
    fs::remove_all(dir / name);
    Restore(name);
    const auto restored = FilesUnder(dir / name);
    EXPECT_CODE(CommitValue(*store, value), kAborted, "removed");
    store.reset();
    EXPECT_TRUE(FilesUnder(dir / name) == restored);
  }
}

TEST_F(Folder, AWriterLeavesAloneAStoreThatIsCopiedIntoItsEmptiedFolder) {
  ASSERT_OK(CommitValue(*store, "first"));
  Restore("new");
  for (const auto& entry : fs::directory_iterator(dir / "s")) fs::remove_all(entry);
  Copy("new", "s");
  EXPECT_CODE(store->Close(), kAborted);
  EXPECT_TRUE(FilesUnder(dir / "s") == FilesUnder(dir / "new"));
}

TEST_F(Folder, ACopyMadeWithHardLinksIsAStoreOfItsOwn) {
  for (const bool is_closed : {true, false}) {
    const std::string name = is_closed ? "of-closed" : "of-open";
    ASSERT_OK(CommitValue(*store, "shared"));
    const Epoch shared = store->LastCommit().epoch;
    ASSERT_OK(store->WaitForIdle());
    if (is_closed) store.reset();
    Copy("s", name, fs::copy_options::create_hard_links);
    const auto copied = FilesUnder(dir / name);
    if (is_closed) store = Must(Store::Open(dir / "s"));
    ASSERT_OK(CommitValue(*store, "original"));
    EXPECT_TRUE(FilesUnder(dir / name) == copied);

    const auto copy = Must(Store::Open(dir / name));
    ASSERT_OK(copy->Rollback(shared));
    ASSERT_OK(CommitValue(*copy, "copy"));
    EXPECT_EQ(ValueAt(dir / "s"), "original");
    EXPECT_EQ(ValueAt(dir / name), "copy");
  }
}

TEST_F(Folder, SyncedCommitsThatAreZeroedAreNotTakenForATornTail) {
  for (int i = 0; i < 115; ++i) ASSERT_OK(CommitValue(*store, std::string(100, 'v')));
  Copy("s", "killed");
  DamageJournal("killed",
                [](std::span<char> written) { std::ranges::fill(written.last(4096), '\0'); });
  ExpectRefusedUntouched("killed");
}

TEST_F(Folder, NorIsADamagedLastRecord) {
  ASSERT_OK(CommitValue(*store, large));
  ASSERT_OK(store->WaitForIdle());
  Copy("s", "killed");
  DamageJournal("killed", [](std::span<char> written) { written[written.size() - 30] ^= 1; });
  ExpectRefusedUntouched("killed");
}

TEST_F(Folder, AnOlderManifestAndJournalCostNoFile) {
  ASSERT_OK(CommitValue(*store, "old"));
  store.reset();
  Copy("s", "older");
  store = Must(Store::Open(dir / "s"));
  ASSERT_OK(CommitValue(*store, large));
  store.reset();
  const auto files = FilesUnder(dir / "s/sst");
  ASSERT_FALSE(files.empty());

  Copy("older/manifest", "s/manifest");
  Copy("older/journal", "s/journal");
  ExpectRefusedUntouched("s");

  // All of the older store, over the newer one.
  Copy("older", "s");
  for (int opening = 0; opening < 2; ++opening) {
    std::string log;
    store = Must(Store::Open(dir / "s", {.log = [&](std::string_view line) { log += line; }}));
    ASSERT_OK(CommitValue(*store, "goes on"));
    store.reset();
    EXPECT_NE(log.find("knows nothing of"), std::string::npos) << log;
    EXPECT_TRUE(FilesUnder(dir / "s/sst") == files);
  }
}

// Over NFS or FUSE, another host's lock on the directory is not seen.
TEST_F(Folder, ARegularFileIsLockedToo) {
  int locked = 0;
  for (const auto& [name, bytes] : FilesUnder(dir / "s")) {
    const int descriptor = open((dir / "s/" + name).c_str(), O_WRONLY | O_CLOEXEC);
    locked += flock(descriptor, LOCK_EX | LOCK_NB) != 0;
    close(descriptor);
  }
  EXPECT_EQ(locked, 1);
}

// As a writer on another host does with one that has a second name.
TEST_F(Folder, AWriterStopsOnceItsLockFileIsReplaced) {
  std::filesystem::remove(dir / "s/lock");
  std::ofstream(dir / "s/lock").close();
  EXPECT_CODE(store->Commit(store->LastCommit().epoch + 1), kAborted);
}

}  // namespace
}  // namespace tidemark::test

// A commit as files, a store from such parts, and stores without durability.
#include <filesystem>
#include <set>

#include "engine/runtime/environment.h"
#include "tests/admin/stores.h"
#include "tests/support/temp_dir.h"
#include "tests/support/tiny.h"

namespace tidemark::test {
namespace {

using internal::Cat;

// The stepping executor runs the first commit while this thread waits for the second.
CommitFiles CommitTwice(Store& store) {
  const Epoch epoch = store.LastCommit().epoch + 1;
  auto commit = store.CommitAsFiles(epoch, {.metadata = "m"});
  ThrowIfError(store.Commit(epoch + 1));
  return Must(commit.get());
}

std::set<std::string> NamesOf(std::span<const CommitFile> files) {
  std::set<std::string> names;
  for (const CommitFile& file : files) names.insert(file.name);
  return names;
}

class PartsTest : public testing::Test {
 protected:
  static StorePart PartOf(const CommitFiles& commit, std::string location,
                          const VnodeSet& vnodes = VnodeSet::All()) {
    return {std::string(commit.manifest()), std::move(location), vnodes};
  }
  absl::Status Assemble(std::string_view location, const std::vector<StorePart>& parts,
                        const AssembleOptions& assembly = {}) const {
    return Store::Assemble(location, parts, assembly, options);
  }
  Options Unsynced() const { return {.runtime = options.runtime, .durable = false}; }
  void Damage(const CommitFile& file) const {
    std::string bytes = disk->Files().at(file.path);
    bytes[3] ^= 1;
    disk->PutFile(file.path, bytes);
  }

  static inline const VnodeSet kLow = VnodeSet::Range(0, 4);
  static inline const VnodeSet kHigh = VnodeSet::Range(4, 8);
  std::shared_ptr<SimulatedFileSystem> disk = std::make_shared<SimulatedFileSystem>();
  Options options = OnSimulatedDisk(disk);
  std::unique_ptr<Store> store = Must(Store::Open("/store", Unsynced()));
};

TEST_F(PartsTest, CommitHasRowsOfTheJournalAndOutlastsRetentionAndMerges) {
  ASSERT_OK(store->SetRetention({.commits = 1}));
  ASSERT_OK(CommitKeys(*store, 1, 0, 10, "in the journal"));
  const std::string rows = RowsIn(*store);
  const CommitFiles commit = CommitTwice(*store);
  ASSERT_OK(CommitKeys(*store, 4, 0, 10, "later"));
  ASSERT_OK(store->Compact("t"));
  ASSERT_OK(store->WaitForIdle());

  for (const CommitFile& file : commit.files()) {
    EXPECT_EQ(disk->Files().at(file.path).size(), file.bytes);
    EXPECT_OK(commit.Check(file.name));
  }
  ASSERT_OK(Assemble("/new", {PartOf(commit, "/store")}));
  const auto made = Must(Store::Open("/new", options));
  EXPECT_EQ(RowsIn(*made), rows);
  EXPECT_EQ(made->LastCommit().epoch, 2);
  EXPECT_EQ(made->LastCommit().metadata, "m");
  EXPECT_EQ(NamesOf(CommitTwice(*made).files()), NamesOf(commit.files()));
}

TEST_F(PartsTest, FilesGoOnceTheCommitIsLetGo) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 10, "v"));
  std::optional commit = CommitTwice(*store);
  const std::string path = commit->files()[0].path;
  ASSERT_OK(store->DropTable("t"));
  ASSERT_OK(store->WaitForIdle());
  EXPECT_TRUE(disk->Files().contains(path));
  commit.reset();
  ASSERT_OK(store->WaitForIdle());
  EXPECT_FALSE(disk->Files().contains(path));
}

TEST_F(PartsTest, PartNeedsOnlyTheFilesOfItsVnodes) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 800, std::string(40, 'v')));
  const CommitFiles commit = CommitTwice(*store);
  const std::vector<CommitFile> needed = Must(Store::FilesOf(PartOf(commit, "/got", kLow)));
  ASSERT_LT(needed.size(), commit.files().size());
  for (const CommitFile& file : needed) {
    EXPECT_TRUE(kLow.Contains(file.vnodes));
    disk->PutFile(file.path, disk->Files().at("/store/" + file.name));
  }
  ASSERT_OK(Assemble("/low", {PartOf(commit, "/got", kLow)}));
  EXPECT_EQ(RowsAt("/low", options), RowsIn(*store, kLow));
  EXPECT_CODE(Assemble("/high", {PartOf(commit, "/got", kHigh)}), kDataLoss, "/got/sst/");
}

TEST_F(PartsTest, EveryTableHoldsAllVnodesAndAFileOfTwoPartsIsTakenOnce) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 10, "v"));
  const CommitFiles whole = CommitTwice(*store);
  ASSERT_OK(Assemble("/low", {PartOf(whole, "/store", kLow)}));
  const auto low = Must(Store::Open("/low", options));
  ASSERT_OK(low->CreateTable("only low", {.vnode_count = 8}));
  const CommitFiles later = CommitTwice(*low);
  const std::vector parts = {PartOf(later, "/low"), PartOf(whole, "/store", VnodeSet::Of({4, 5}))};

  EXPECT_CODE(Assemble("/new", parts), kInvalidArgument, "different epochs, 3 and 2");
  ASSERT_OK(Assemble("/new", parts, {.empty_vnodes = VnodeSet::Of({7}), .mix_epochs = true}));
  const auto made = Must(Store::Open("/new", options));
  ASSERT_OK(made->CreateTable("later", {.vnode_count = 8}));
  for (const char* table : {"t", "only low", "later"})
    EXPECT_EQ(Must(made->VnodesOf(table)).ToString(), "0-5,7");
  EXPECT_EQ(made->LastCommit().epoch, 3);
  EXPECT_EQ(RowsIn(*made), RowsIn(*store, VnodeSet::Range(0, 6)));
  EXPECT_EQ(NamesOf(CommitTwice(*made).files()), NamesOf(whole.files()));
}

TEST_F(PartsTest, PartsThatOverlapOrAreDamagedMakeNoStore) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 10, "v"));
  const CommitFiles commit = CommitTwice(*store);
  const StorePart low = PartOf(commit, "/store", kLow);
  EXPECT_CODE(Assemble("/new", {low, low}), kInvalidArgument, "overlap in vnodes 0-3");
  EXPECT_CODE(Assemble("/new", {}), kInvalidArgument, "at least one");
  EXPECT_CODE(Assemble("/new", {{disk->Files().at("/store/manifest/current"), "/store"}}),
              kInvalidArgument, "a store's own");
  for (size_t i = 0; i < low.manifest.size(); ++i) {
    StorePart damaged = low;
    damaged.manifest[i] ^= 1;
    EXPECT_CODE(Store::FilesOf(damaged), kDataLoss, "manifest");
  }
  EXPECT_CODE(Assemble("/new", {low}, {.is_cancelled = [] { return true; }}), kAborted, "cancel");
  Damage(commit.files()[0]);
  EXPECT_CODE(commit.Check(commit.files()[0].name), kDataLoss, commit.files()[0].name);
  EXPECT_CODE(Assemble("/new", {low}, {.check_files = true}), kDataLoss, commit.files()[0].name);
  EXPECT_EQ(RowsAt("/new", options), "NOT_FOUND");
}

TEST(PartsManifestTest, IsSmallYetTheNewStoreKnowsItsFiles) {
  const TempDir dir;
  const auto store = Must(Store::Open(dir / "store"));
  ASSERT_OK(store->CreateTable("t", {.vnode_count = 1024}));
  Writer writer = Must(store->NewWriter("t"));
  for (const Vnode vnode : VnodeSet::Range(0, 1024)) {
    for (const char key : {'a', 'b', 'c', 'd'})
      ASSERT_OK(writer.Put(vnode, std::string(50, key), ""));
  }
  ASSERT_OK(writer.Seal(1));
  ASSERT_OK(store->Commit(1));
  ASSERT_OK(store->Flush());
  ASSERT_OK(store->SetRetention({.commits = 1}));
  ASSERT_OK(writer.Seal(2, {{{VnodeSet::All(), "b"}}}));
  const CommitFiles commit = Must(store->CommitAsFiles(2).get());
  ASSERT_EQ(commit.files().size(), 1);
  EXPECT_LT(commit.manifest().size(), 400);

  const std::vector<StorePart> parts = {{std::string(commit.manifest()), dir / "store"}};
  ASSERT_OK(Store::Assemble(dir / "new", parts));
  const TableStats before = store->GetStats().tables.at(0);
  const TableStats after =
      Must(Store::Open(dir / "new", {.read_only = true}))->GetStats().tables.at(0);
  EXPECT_EQ(after.rows, 4096);
  EXPECT_EQ(after.vnodes.size(), 1024);
  EXPECT_GT(after.dead_bytes, 0);
  EXPECT_EQ(after.dead_bytes, before.dead_bytes);
}

TEST_F(PartsTest, StoreWithoutDurabilitySyncsNothingAndIsRefusedAfterAPowerLoss) {
  store.reset();
  int syncs = 0;
  disk->SetHook([&](const SystemCall& call) {
    syncs += call.call == Call::kSync || call.call == Call::kSyncFolder ? 1 : 0;
    return Outcome();
  });
  store = Must(Store::Open("/other", Unsynced()));
  for (Epoch epoch = 1; epoch < 30; ++epoch)
    ASSERT_OK(CommitKeys(*store, epoch, 0, 60, Cat(epoch)));
  ASSERT_OK(store->Compact("t"));
  const std::string rows = RowsIn(*store);
  EXPECT_EQ(RowsAt("/other", options), rows);
  EXPECT_EQ(RowsAt("/other", OnSimulatedDisk(disk->AfterKill())), rows);
  ASSERT_OK(store->Close());
  EXPECT_EQ(syncs, 0);
  disk->SetHook({});

  std::set<std::string> seen;
  for (uint64_t seed = 0; seed < 60; ++seed)
    seen.insert(RowsAt("/other", OnSimulatedDisk(disk->AfterPowerLoss(seed))));
  EXPECT_TRUE(seen.contains("FAILED_PRECONDITION"));
  for (const char* refusal : {"FAILED_PRECONDITION", "DATA_LOSS", "NOT_FOUND"}) seen.erase(refusal);
  EXPECT_TRUE(seen.empty());
}

TEST_F(PartsTest, StoreIsWrittenOnlyTheWayItWasMade) {
  store.reset();
  EXPECT_CODE(Store::Open("/store", options), kFailedPrecondition, "no durability");
  EXPECT_OK(Store::Open("/store", Unsynced()));
  ASSERT_OK(Store::Open("/durable", options));
  EXPECT_CODE(Store::Open("/durable", Unsynced()), kFailedPrecondition, "is a durable store");
  EXPECT_CODE(Store::Open("s3://bucket/store", Unsynced()), kInvalidArgument, "only a local");
}

TEST_F(PartsTest, DurableStoreSyncsTheFilesThatItLinks) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 200, "v"));
  ASSERT_OK(Assemble("/assembled", {PartOf(CommitTwice(*store), "/store")}));
  ASSERT_OK(CommitKeys(*store, 4, 0, 200, "v"));
  ASSERT_OK(ExportLast(*store, "/exported"));
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Options after = OnSimulatedDisk(disk->AfterPowerLoss(seed));
    EXPECT_EQ(RowsAt("/assembled", after), RowsIn(*store));
    EXPECT_EQ(RowsAt("/exported", after), RowsIn(*store));
  }
}

}  // namespace
}  // namespace tidemark::test

#include "tests/support/every_feature.h"

#include <algorithm>

#include "admin/inspect/inspector.h"
#include "tests/support/status_matchers.h"

namespace tidemark::test {
namespace {

Key FeatureUser(int user) {
  return Key().String(internal::Cat("a long head that all share, ", user));
}

void CommitFeatures(Store& store, int epoch, int rows, std::chrono::hours clock) {
  Writer fields = Must(store.NewWriter("fields"));
  Writer lists = Must(store.NewWriter("lists"));
  ASSERT_OK(lists.DeletePrefix(0, FeatureUser(epoch % 2 * 2)));
  for (int i = 0; i < rows; ++i) {
    const Key key = Key()
                        .Sized("one head for all")
                        .Int64(-i)
                        .Uint64(i)
                        .Double(i / 4.0)
                        .String({"\0", 1})
                        .Rest("r");
    ASSERT_OK(i % 9 == epoch ? fields.Delete(i % 3, key)
                             : fields.Put(i % 3, key, std::string(40, 'a' + epoch)));
    ASSERT_OK(
        lists.Append(i % 2 * 7, FeatureUser(i % 4), internal::Cat(epoch, "/", i), 100 * epoch + i));
  }
  if (epoch == 3) {
    ASSERT_OK(store.WaitForIdle());  // Lets the spill run.
  }
  ASSERT_OK(fields.Seal(epoch));
  ASSERT_OK(lists.Seal(epoch, {{{VnodeSet::Of({7}), EventTime{100 * epoch - 80}}}}));
  ASSERT_OK(
      store.Commit(epoch, {.metadata = internal::Cat("at ", epoch), .time = WallTime(clock)}));
}

}  // namespace

internal::Tuning FeatureSizes() {
  internal::Tuning tuning;
  tuning.block_bytes = 256;
  tuning.partition_blocks = 4;
  tuning.sample_bytes = 256;
  tuning.buffer_block_bytes = 512;
  tuning.spill_bytes = 3072;
  tuning.large_commit_bytes = 1024;
  tuning.small_file_bytes = 1;
  tuning.journal_volume_bytes = 8192;
  tuning.journal_reserve_bytes = 64;
  return tuning;
}

void WriteEveryFeature(Store& store) {
  using enum Field;
  using std::chrono::hours;
  ASSERT_OK(store.SetRetention({.commits = 4}));
  ASSERT_OK(store.CreateTable("lists"));
  ASSERT_OK(store.DropTable("lists"));
  ASSERT_OK(store.CreateTable("lists", {.vnode_count = 8,
                                        .watermark = WatermarkKind::kTime,
                                        .key_format = {kString, kRest},
                                        .prefix_fields = 1}));
  ASSERT_OK(store.CreateTable("fields", {.vnode_count = 3, .prefix_length = 4}));
  CommitFeatures(store, 1, 45, hours(1));
  CommitFeatures(store, 2, 45, hours(2));
  ASSERT_OK(
      store.AlterTable("fields", {.vnode_count = 3,
                                  .compression = Compression::kZstd,
                                  .key_format = {kSized, kInt64, kUint64, kDouble, kString, kRest},
                                  .prefix_fields = 2}));
  ASSERT_OK(store.Compact("fields"));
  CommitFeatures(store, 3, 45, hours(9));
  CommitFeatures(store, 4, 3, hours(4));  // This clock, or the last, is wrong.
}

std::string MissingFeatures(std::string_view location, const Options& options) {
  using internal::FileEntry;
  const internal::StoreSurvey survey =
      Must(Must(internal::Inspector::Open(location, options))->Survey());
  const internal::Version& version = survey.version.value();
  std::string missing;
  const auto expect = [&](const char* name, bool is_there) {
    missing += is_there ? "" : internal::Cat(name, "; ");
  };
  const auto in_some_file = [&](const auto& has) {
    return std::ranges::any_of(version.tables, [&](const auto& table) {
      return std::ranges::any_of(*table->files, has, [](const auto& entry) { return *entry; });
    });
  };
  expect("markers", in_some_file([](const FileEntry& entry) { return entry.has_markers(); }));
  expect("history", in_some_file([](const FileEntry& entry) { return entry.is_history(); }));
  expect("a spill", in_some_file([](const FileEntry& entry) { return entry.is_spill; }));
  expect("a profile",
         in_some_file([](const FileEntry& entry) { return entry.file->profile_bytes > 0; }));
  expect("overwrites", in_some_file([](const FileEntry& entry) {
           return !entry.file->samples.overwrites.empty();
         }));
  expect("a drop", version.last_drop && version.tables.front()->follows_drop);
  expect("a doubted clock", version.clock_doubt.commits > 0);
  expect("ids of commits", version.commits.back().id != 0);
  expect("rows in the journal", !survey.UnflushedRows(*version.tables.front()).empty());
  return missing;
}

}  // namespace tidemark::test

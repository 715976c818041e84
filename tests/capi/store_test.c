// Opening, tables, commits, history, export and statistics.
#include <stdio.h>
#include <string.h>

#include "tests/capi/harness.h"

enum { kNotesSize = 256 };

// The callbacks below append to a string of kNotesSize.
static void NoteTable(void* notes, const tidemark_slice* name,
                      const tidemark_table_options* table) {
  const size_t used = strlen(notes);
  snprintf((char*)notes + used, kNotesSize - used, "%.*s:%u,%u,%u,%u ", (int)name->size, name->data,
           table->vnode_count, table->watermark, table->prefix_length, table->compression);
}

static void NoteCommit(void* notes, const tidemark_commit_info* commit) {
  const size_t used = strlen(notes);
  snprintf((char*)notes + used, kNotesSize - used, "%d=%.*s ", (int)commit->epoch,
           (int)commit->metadata.size, commit->metadata.data);
}

static void KeepCode(void* code, const tidemark_error* error) {
  *(int*)code = tidemark_error_code(error);
}

static bool Holds(const tidemark_store* store, const char* rows) {
  tidemark_snapshot* snapshot = NULL;
  tidemark_reader* reader = NULL;
  OK(tidemark_store_new_snapshot(store, NULL, &snapshot));
  OK(tidemark_snapshot_read(snapshot, Text("t"), &reader));
  const bool holds = Scans(reader, NULL, rows);
  tidemark_reader_free(reader);
  tidemark_snapshot_free(snapshot);
  return holds;
}

static double MetricOf(const tidemark_store* store, const char* name) {
  tidemark_stats* stats = NULL;
  OK(tidemark_store_get_stats(store, &stats));
  size_t count = 0;
  const tidemark_metric* metrics = tidemark_stats_metrics(stats, &count);
  double value = -1;
  for (size_t i = 0; i < count; ++i) {
    if (strcmp(metrics[i].name, name) == 0) value = metrics[i].value;
  }
  tidemark_stats_free(stats);
  return value;
}

static void TablesKeepTheirOptions(Fixture* f) {
  OK(tidemark_store_create_table(
      f->store, Text("a"),
      OPTIONS(table_options, .watermark = TIDEMARK_WATERMARK_DESCENDING, .prefix_length = 4,
              .compression = TIDEMARK_COMPRESSION_ZSTD)));
  FAILS(tidemark_store_create_table(f->store, Text("a"), NULL), ALREADY_EXISTS, "");
  OK(tidemark_store_create_table(f->store, Text("b"), NULL));
  OK(tidemark_store_drop_table(f->store, Text("b")));
  char notes[kNotesSize] = "";
  OK(tidemark_store_list_tables(f->store, NoteTable, notes));
  CHECK(strcmp(notes, "a:256,1,4,3 t:8,0,0,0 ") == 0);
  tidemark_table_options options = {.struct_size = sizeof options};
  OK(tidemark_reader_table_options(tidemark_writer_reader(f->writer), f->buffer, &options));
  CHECK(options.vnode_count == 8 && options.key_format.size == 0);
}

static void AReadOnlyStoreFollowsTheWriterOnItsOwnRuntime(Fixture* f) {
  tidemark_store* other = NULL;
  tidemark_runtime* runtime = NULL;
  FAILS(tidemark_store_open(Text("absent"), OPTIONS(options, .must_exist = true), &other),
        NOT_FOUND, "absent");
  FAILS(tidemark_store_open(Text("store"), NULL, &other), FAILED_PRECONDITION, "");
  FAILS(tidemark_runtime_new(OPTIONS(runtime_options, .memory_bytes = 1), &runtime),
        INVALID_ARGUMENT, "memory");
  OK(tidemark_runtime_new(
      OPTIONS(runtime_options, .memory_bytes = 16 << 20, .background_threads = 1), &runtime));
  OK(tidemark_store_open(Text("store"), OPTIONS(options, .read_only = true, .runtime = runtime),
                         &other));
  tidemark_runtime_free(runtime);
  CHECK(MetricOf(other, "tidemark_memory_budget_bytes") == 16 << 20);
  CommitRow(f, 1, "a", "1");
  CHECK(Holds(other, ""));
  OK(tidemark_store_refresh(other));
  CHECK(Holds(other, "0:a=1"));
  tidemark_store_free(other);
}

static void WritersOwnTheirVnodesFromTheirFirstEpoch(Fixture* f) {
  tidemark_vnodes* low = NULL;
  OK(tidemark_vnodes_range(0, 4, &low));
  tidemark_writer_free(f->writer);
  OK(tidemark_store_new_writer(
      f->store, Text("t"), OPTIONS(writer_options, .vnodes = low, .first_epoch = 5), &f->writer));
  tidemark_vnodes_free(low);
  FAILS(tidemark_writer_put(f->writer, 4, Text("a"), Text("")), INVALID_ARGUMENT, "vnode");
  OK(tidemark_store_commit(f->store, 4, NULL));
  FAILS(tidemark_store_commit(f->store, 5, NULL), FAILED_PRECONDITION, "");
}

static void AsynchronousCommitsReportThroughTheCallback(Fixture* f) {
  int codes[3] = {-1, -1, -1};
  OK(tidemark_writer_put(f->writer, 0, Text("a"), Text("1")));
  OK(tidemark_writer_seal(f->writer, 2, NULL));
  OK(tidemark_store_commit_async(f->store, 1, OPTIONS(commit_options, .no_sync = true), KeepCode,
                                 &codes[0]));
  OK(tidemark_store_commit_async(f->store, 2, OPTIONS(commit_options, .metadata = Text("m")),
                                 KeepCode, &codes[1]));
  OK(tidemark_store_commit_async(f->store, 3, NULL, KeepCode, &codes[2]));
  OK(tidemark_store_close(f->store));
  CHECK(codes[0] == TIDEMARK_OK && codes[1] == TIDEMARK_OK &&
        codes[2] == TIDEMARK_FAILED_PRECONDITION);

  tidemark_store_free(f->store);
  FAILS(tidemark_writer_put(f->writer, 0, Text("a"), Text("")), FAILED_PRECONDITION, "closed");
  OK(tidemark_store_open(Text("store"), NULL, &f->store));
  tidemark_commit_info last;
  OK(tidemark_store_last_commit(f->store, f->buffer, &last));
  CHECK(last.epoch == 2 && Equals(last.metadata, "m") && Holds(f->store, "0:a=1"));
}

static void HistoryIsKeptFoundByTimeAndRolledBack(Fixture* f) {
  const int64_t second = 1000000000;
  OK(tidemark_store_set_retention(f->store, OPTIONS(retention, .commits = TIDEMARK_RETAIN_ALL)));
  OK(tidemark_writer_seal(f->writer, 1, NULL));
  OK(tidemark_store_commit(
      f->store, 1, OPTIONS(commit_options, .has_time = true, .time_unix_nanos = 5 * second)));
  tidemark_commit_info last;
  OK(tidemark_store_last_commit(f->store, f->buffer, &last));
  CHECK(last.time_unix_nanos == 5 * second);
  CommitRow(f, 2, "a", "two");
  CommitRow(f, 3, "a", "three");
  CommitRow(f, 4, "a", "four");
  uint64_t epoch = 0;
  OK(tidemark_store_epoch_at(f->store, 6 * second, &epoch));
  CHECK(epoch == 1 && tidemark_store_safe_epoch(f->store) == 0);

  OK(tidemark_store_advance_safe_epoch(f->store, 2));
  tidemark_writer_free(f->writer);
  f->writer = NULL;
  OK(tidemark_store_rollback(f->store, 3));
  char notes[kNotesSize] = "";
  OK(tidemark_store_list_commits(f->store, NoteCommit, notes));
  CHECK(strcmp(notes, "2=two 3=three ") == 0 && tidemark_store_safe_epoch(f->store) == 2);
  CHECK(Holds(f->store, "0:a=three"));
}

static void ExportsOfHalvesMergeAgain(Fixture* f) {
  OK(tidemark_writer_put(f->writer, 6, Text("b"), Text("2")));
  CommitRow(f, 1, "a", "1");
  tidemark_vnodes* halves[2];
  tidemark_snapshot* snapshot = NULL;
  OK(tidemark_vnodes_range(0, 4, &halves[0]));
  OK(tidemark_vnodes_range(4, 8, &halves[1]));
  OK(tidemark_store_new_snapshot(f->store, NULL, &snapshot));
  OK(tidemark_snapshot_export(snapshot, Text("low"), halves[0]));
  OK(tidemark_snapshot_export(snapshot, Text("whole"), NULL));
  tidemark_snapshot_free(snapshot);

  tidemark_store* other = NULL;
  tidemark_vnodes* held = NULL;
  OK(tidemark_store_open(Text("low"), NULL, &other));
  OK(tidemark_store_held_vnodes(other, &held));
  CHECK(tidemark_vnodes_equal(held, halves[0]) && Holds(other, "0:a=1"));
  tidemark_vnodes_free(held);
  tidemark_store_free(other);

  const tidemark_merge_source sources[] = {{Text("low"), NULL}, {Text("whole"), halves[1]}};
  const tidemark_slice metadata = Text("merged");
  OK(tidemark_merge(Text("both"), sources, 2, &metadata, NULL));
  OK(tidemark_store_open(Text("both"), NULL, &other));
  tidemark_commit_info last;
  OK(tidemark_store_last_commit(other, f->buffer, &last));
  CHECK(Equals(last.metadata, "merged") && Holds(other, "0:a=1 6:b=2"));
  tidemark_store_free(other);
  tidemark_vnodes_free(halves[0]);
  tidemark_vnodes_free(halves[1]);
}

static void ARescaleTakesAShareOfEachTable(Fixture* f) {
  OK(tidemark_writer_put(f->writer, 6, Text("b"), Text("2")));
  CommitRow(f, 1, "a", "1");
  tidemark_snapshot* snapshot = NULL;
  OK(tidemark_store_new_snapshot(f->store, NULL, &snapshot));
  OK(tidemark_snapshot_export(snapshot, Text("before"), NULL));
  tidemark_snapshot_free(snapshot);

  const tidemark_slice sources[] = {Text("before")};
  FAILS(tidemark_rescale(Text("upper"), sources, 1, 2, 2, NULL, NULL), INVALID_ARGUMENT, "2/2");
  OK(tidemark_rescale(Text("upper"), sources, 1, 1, 2, NULL, NULL));
  tidemark_store* other = NULL;
  tidemark_vnodes* held = NULL;
  OK(tidemark_store_open(Text("upper"), NULL, &other));
  OK(tidemark_store_vnodes_of(other, Text("t"), &held));
  OK(tidemark_vnodes_to_string(held, f->buffer));
  CHECK(Equals(tidemark_buffer_bytes(f->buffer), "4-7") && Holds(other, "6:b=2"));
  tidemark_vnodes_free(held);
  tidemark_store_free(other);
}

static void KeepCommit(void* kept, const tidemark_error* error, tidemark_commit_files* commit) {
  CHECK((error == NULL) == (commit != NULL));
  *(tidemark_commit_files**)kept = commit;
}

static void NoteFile(void* notes, const tidemark_file* file) {
  CHECK(file->bytes > 0 && file->path.size > file->name.size &&
        tidemark_vnodes_contains(file->vnodes, 0));
  const size_t used = strlen(notes);
  snprintf((char*)notes + used, kNotesSize - used, "%.*s", (int)file->name.size, file->name.data);
}

static void ACommitAsFilesMakesAStoreWithoutDurability(Fixture* f) {
  tidemark_commit_files* commit = NULL;
  CommitRow(f, 1, "a", "1");
  OK(tidemark_store_commit_as_files(f->store, 1, NULL, KeepCommit, (void*)&commit));
  CHECK(commit == NULL);
  OK(tidemark_writer_seal(f->writer, 3, NULL));
  OK(tidemark_store_commit_as_files(f->store, 2, NULL, KeepCommit, (void*)&commit));
  OK(tidemark_store_commit(f->store, 3, NULL));
  CHECK(tidemark_commit_files_epoch(commit) == 2);

  char given[kNotesSize] = "";
  char needed[kNotesSize] = "";
  const tidemark_part part = {tidemark_commit_files_manifest(commit), Text("store"), NULL};
  OK(tidemark_commit_files_list(commit, NoteFile, given));
  OK(tidemark_part_list_files(&part, NoteFile, needed));
  CHECK(strcmp(given, needed) == 0);
  OK(tidemark_commit_files_check(commit, Text(given)));
  FAILS(tidemark_commit_files_check(commit, Text("other")), NOT_FOUND, "other");
  const tidemark_options* unsynced = OPTIONS(options, .without_durability = 1);
  OK(tidemark_assemble(Text("new"), &part, 1, OPTIONS(assemble_options, .check_files = true),
                       unsynced));
  tidemark_commit_files_free(commit);

  tidemark_store* other = NULL;
  FAILS(tidemark_store_open(Text("new"), NULL, &other), FAILED_PRECONDITION, "no durability");
  OK(tidemark_store_open(Text("new"), unsynced, &other));
  CHECK(Holds(other, "0:a=1"));
  tidemark_store_free(other);
}

static void OptionsOfASizeThatNoReleaseHadAreRefused(Fixture* f) {
  tidemark_store* other = NULL;
  for (size_t size = 8; size < offsetof(tidemark_options, without_durability); size += 8) {
    const tidemark_options options = {.struct_size = size, .read_only = true};
    FAILS(tidemark_store_open(Text("short"), &options, &other), INVALID_ARGUMENT, "struct_size");
  }
  const tidemark_commit_options commit = {.struct_size = 8, .metadata = Text("offsets")};
  OK(tidemark_writer_seal(f->writer, 1, NULL));
  FAILS(tidemark_store_commit(f->store, 1, &commit), INVALID_ARGUMENT, "struct_size");
  tidemark_retention retention = {.struct_size = 16};
  FAILS(tidemark_store_get_retention(f->store, &retention), INVALID_ARGUMENT, "struct_size");
}

static void UpkeepShowsInTheStatistics(Fixture* f) {
  const char* files = "tidemark_table_files{table=\"t\"}";
  CommitRow(f, 1, "a", "1");
  CHECK(MetricOf(f->store, files) == 0);
  OK(tidemark_store_flush(f->store));
  CHECK(MetricOf(f->store, files) == 1);
  CommitRow(f, 2, "b", "2");
  OK(tidemark_store_compact(f->store, Text("t")));
  OK(tidemark_store_wait_for_idle(f->store));

  tidemark_stats* stats = NULL;
  const tidemark_vnode_stats* vnodes = NULL;
  size_t count = 0;
  OK(tidemark_store_get_stats(f->store, &stats));
  FAILS(tidemark_stats_vnodes(stats, Text("u"), &vnodes, &count), NOT_FOUND, "u");
  OK(tidemark_stats_vnodes(stats, Text("t"), &vnodes, &count));
  CHECK(count == 1 && vnodes[0].vnode == 0 && vnodes[0].rows == 2 && vnodes[0].bytes > 2);
  CHECK(tidemark_stats_write_amplification(stats) > 1);
  OK(tidemark_stats_to_prometheus(stats, f->buffer));
  CHECK(strstr(tidemark_buffer_bytes(f->buffer).data, files) != NULL);
  const tidemark_label label = {Text("job"), Text("a")};
  const tidemark_labelled_stats labelled = {stats, &label, 1, true};
  OK(tidemark_to_prometheus(&labelled, 1, f->buffer));
  CHECK(strstr(tidemark_buffer_bytes(f->buffer).data, "vnode_rows{job=\"a\",table=\"t\",") != NULL);
  tidemark_stats_free(stats);
}

static void AConsumerWaitsForACommitAndGetsItsChanges(Fixture* f) {
  OK(tidemark_store_set_retention(f->store, OPTIONS(retention, .commits = 5)));
  CommitRow(f, 1, "a", "1");
  tidemark_store* follower = NULL;
  tidemark_snapshot* snapshot = NULL;
  tidemark_commit_mark seen;
  tidemark_commit_mark last;
  OK(tidemark_store_open(Text("store"), OPTIONS(options, .read_only = true), &follower));
  OK(tidemark_store_new_snapshot(follower, NULL, &snapshot));
  OK(tidemark_snapshot_commit(snapshot, &seen));
  tidemark_snapshot_free(snapshot);
  FAILS(tidemark_store_wait_for_commit(follower, &seen, 1, &last), DEADLINE_EXCEEDED, "epoch 1");
  CommitRow(f, 2, "b", "2");
  OK(tidemark_store_wait_for_commit(follower, &seen, UINT64_MAX, &last));
  CHECK(last.epoch == 2);

  tidemark_changes* changes = NULL;
  tidemark_change batch[2];
  size_t count = 0;
  OK(tidemark_store_new_snapshot(follower, NULL, &snapshot));
  OK(tidemark_snapshot_changes_since(snapshot, Text("t"), &seen, NULL, &changes));
  OK(tidemark_changes_next_batch(changes, f->buffer, 1000, batch, 2, &count));
  CHECK(count == 1 && !batch[0].before.found && Equals(batch[0].after.value, "2"));
  tidemark_changes_free(changes);
  ++seen.id;
  FAILS(tidemark_snapshot_changes_since(snapshot, Text("t"), &seen, NULL, &changes), OUT_OF_RANGE,
        "rolled back");
  tidemark_snapshot_free(snapshot);
  tidemark_store_free(follower);
}

void RunStoreTests(void) {
  RUN(AConsumerWaitsForACommitAndGetsItsChanges);
  RUN(TablesKeepTheirOptions);
  RUN(AReadOnlyStoreFollowsTheWriterOnItsOwnRuntime);
  RUN(WritersOwnTheirVnodesFromTheirFirstEpoch);
  RUN(AsynchronousCommitsReportThroughTheCallback);
  RUN(HistoryIsKeptFoundByTimeAndRolledBack);
  RUN(ExportsOfHalvesMergeAgain);
  RUN(ARescaleTakesAShareOfEachTable);
  RUN(ACommitAsFilesMakesAStoreWithoutDurability);
  RUN(OptionsOfASizeThatNoReleaseHadAreRefused);
  RUN(UpkeepShowsInTheStatistics);
}

// Writing and reading rows, one at a time and in batches.
#include <stdio.h>

#include "tests/capi/harness.h"

static void GetTellsAnEmptyValueFromNone(Fixture* f) {
  const tidemark_reader* reader = tidemark_writer_reader(f->writer);
  const tidemark_slice nothing = {NULL, 0};
  tidemark_row row;
  OK(tidemark_writer_put(f->writer, 1, nothing, nothing));
  OK(tidemark_writer_put(f->writer, 1, Text("a"), Text("1")));
  OK(tidemark_reader_get(reader, 1, nothing, f->buffer, &row));
  CHECK(row.found && row.value.size == 0);
  OK(tidemark_reader_get(reader, 1, Text("a"), f->buffer, &row));
  CHECK(row.found && row.vnode == 1 && Equals(row.key, "a") && Equals(row.value, "1"));
  FAILS(tidemark_reader_get(reader, 1, row.value, f->buffer, &row), INVALID_ARGUMENT, "buffer");
  OK(tidemark_writer_delete(f->writer, 1, Text("a")));
  OK(tidemark_reader_get(reader, 1, Text("a"), f->buffer, &row));
  CHECK(!row.found && row.value.size == 0);
  OK(tidemark_writer_discard(f->writer));
  CHECK(Scans(reader, NULL, ""));
}

static void ABatchStopsAtTheWriteThatFails(Fixture* f) {
  const tidemark_write writes[] = {{.key = Text("a"), .value = Text("1")},
                                   {.key = Text("b"), .value = Text("22"), .vnode = 2},
                                   {.key = Text("a"), .kind = TIDEMARK_WRITE_DELETE},
                                   {.key = Text("c"), .vnode = 8},
                                   {.key = Text("d"), .value = Text("4")}};
  size_t applied = 0;
  FAILS(tidemark_writer_apply(f->writer, writes, 5, &applied), INVALID_ARGUMENT, "writes[3]");
  CHECK(applied == 3 && Scans(tidemark_writer_reader(f->writer), NULL, "2:b=22"));
  OK(tidemark_writer_apply(f->writer, writes + 4, 1, &applied));
  CHECK(applied == 1);

  const tidemark_row_key keys[] = {{Text("b"), 2}, {Text("a"), 0}, {Text("d"), 0}};
  tidemark_row rows[3];
  OK(tidemark_reader_multi_get(tidemark_writer_reader(f->writer), keys, 3, f->buffer, rows));
  CHECK(Equals(rows[0].value, "22") && !rows[1].found && Equals(rows[2].value, "4"));
  CHECK(rows[0].found && rows[0].vnode == 2 && Equals(rows[2].key, "d"));
}

static void EveryScanOptionApplies(Fixture* f) {
  const tidemark_reader* reader = tidemark_writer_reader(f->writer);
  OK(tidemark_writer_put(f->writer, 0, Text("ba"), Text("1")));
  OK(tidemark_writer_put(f->writer, 0, Text("c"), Text("2")));
  OK(tidemark_writer_put(f->writer, 5, Text("a"), Text("3")));
  CHECK(Scans(reader, NULL, "0:ba=1 0:c=2 5:a=3"));
  CHECK(Scans(reader, OPTIONS(scan_options, .reverse = true), "5:a=3 0:c=2 0:ba=1"));
  CHECK(Scans(reader, OPTIONS(scan_options, .by_key = true), "5:a=3 0:ba=1 0:c=2"));
  CHECK(Scans(reader, OPTIONS(scan_options, .from = Text("c")), "0:c=2"));
  CHECK(Scans(reader, OPTIONS(scan_options, .has_to = true, .to = Text("ba")), "5:a=3"));
  CHECK(Scans(reader, OPTIONS(scan_options, .has_to = true), ""));
  CHECK(Scans(reader, OPTIONS(scan_options, .prefix = Text("b"), .warmup = TIDEMARK_WARMUP_NONE),
              "0:ba=1"));
  CHECK(Scans(reader, OPTIONS(scan_options, .has_limit = true, .limit = 2), "0:ba=1 0:c=2"));
  CHECK(Scans(reader, OPTIONS(scan_options, .has_limit = true), ""));
}

static void BatchesAndSingleStepsGiveEachRowOnce(Fixture* f) {
  enum { kRows = 1000 };
  char text[16];
  for (int i = 0; i < kRows; ++i) {
    snprintf(text, sizeof text, "%05d", i);
    OK(tidemark_writer_put(f->writer, 3, Text(text), Text(text)));
  }
  tidemark_iterator* iterator = NULL;
  OK(tidemark_reader_scan_vnode(tidemark_writer_reader(f->writer), 3, NULL, &iterator));
  tidemark_row rows[64];
  size_t count = 0;
  FAILS(tidemark_iterator_next_batch(iterator, f->buffer, 0, rows, 0, &count), INVALID_ARGUMENT,
        "capacity");
  OK(tidemark_iterator_next(iterator, rows));
  OK(tidemark_iterator_next_batch(iterator, f->buffer, 25, rows, 64, &count));
  CHECK(count == 3 && Equals(rows[0].key, "00001"));
  int seen = 4;
  do {
    OK(tidemark_iterator_next_batch(iterator, f->buffer, 0, rows, 64, &count));
    for (size_t i = 0; i < count; ++i) {
      snprintf(text, sizeof text, "%05d", seen++);
      CHECK(rows[i].vnode == 3 && Equals(rows[i].key, text) && Equals(rows[i].value, text));
    }
    CHECK(count == 64 || seen == kRows);
  } while (count != 0);

  OK(tidemark_iterator_seek(iterator, 3, Text("00500")));
  OK(tidemark_iterator_next(iterator, rows));
  OK(tidemark_iterator_seek(iterator, 3, rows[0].key));
  OK(tidemark_iterator_next(iterator, rows));
  CHECK(Equals(rows[0].key, "00500"));

  OK(tidemark_store_close(f->store));
  FAILS(tidemark_iterator_next_batch(iterator, f->buffer, 0, rows, 64, &count), FAILED_PRECONDITION,
        "closed");
  tidemark_iterator_free(iterator);
}

static void AKeyWatermarkExpiresItsVnodesOnly(Fixture* f) {
  const tidemark_reader* reader = tidemark_writer_reader(f->writer);
  tidemark_vnodes* first = NULL;
  OK(tidemark_vnodes_range(0, 1, &first));
  OK(tidemark_writer_put(f->writer, 0, Text("a"), Text("1")));
  OK(tidemark_writer_put(f->writer, 1, Text("a"), Text("2")));
  const tidemark_watermark watermark = {first, {.key = Text("b")}};
  OK(tidemark_writer_seal(f->writer, 1,
                          OPTIONS(seal_options, .watermarks = &watermark, .watermark_count = 1)));
  tidemark_vnodes_free(first);
  CHECK(Scans(reader, NULL, "1:a=2"));
  tidemark_bound bound;
  bool found = false;
  OK(tidemark_reader_get_watermark(reader, 0, f->buffer, &bound, &found));
  CHECK(found && !bound.is_time && Equals(bound.key, "b"));
  OK(tidemark_reader_get_watermark(reader, 1, f->buffer, &bound, &found));
  CHECK(!found);
}

static void TimeTablesCarryTimes(Fixture* f) {
  OK(tidemark_store_create_table(f->store, Text("timed"),
                                 OPTIONS(table_options, .watermark = TIDEMARK_WATERMARK_TIME)));
  tidemark_writer_free(f->writer);
  OK(tidemark_store_new_writer(f->store, Text("timed"), NULL, &f->writer));
  const tidemark_reader* reader = tidemark_writer_reader(f->writer);
  FAILS(tidemark_writer_put(f->writer, 0, Text("a"), Text("")), INVALID_ARGUMENT, "time");
  OK(tidemark_writer_put_with_time(f->writer, 0, Text("a"), Text("1"), -9));
  OK(tidemark_writer_put_with_time(f->writer, 0, Text("b"), Text("2"), -1));
  const tidemark_write write = {Text("c"), Text("3"), 4, TIDEMARK_WRITE_PUT_WITH_TIME, 255};
  OK(tidemark_writer_apply(f->writer, &write, 1, NULL));
  const tidemark_watermark watermark = {NULL, {.time = -5, .is_time = true}};
  OK(tidemark_writer_seal(f->writer, 1,
                          OPTIONS(seal_options, .watermarks = &watermark, .watermark_count = 1)));
  CHECK(Scans(reader, NULL, "0:b=2 255:c=3"));
  CHECK(Scans(reader, OPTIONS(scan_options, .has_since = true), "255:c=3"));
  tidemark_row row;
  OK(tidemark_reader_get(reader, 0, Text("b"), f->buffer, &row));
  CHECK(row.time == -1);
  tidemark_bound bound;
  bool found = false;
  OK(tidemark_reader_get_watermark(reader, 7, f->buffer, &bound, &found));
  CHECK(found && bound.is_time && bound.time == -5);
}

static void SnapshotsShowThePastAndWhatChanged(Fixture* f) {
  OK(tidemark_writer_put(f->writer, 0, Text("gone"), Text("x")));
  CommitRow(f, 1, "a", "old");
  OK(tidemark_writer_delete(f->writer, 0, Text("gone")));
  OK(tidemark_writer_put(f->writer, 4, Text("new"), Text("y")));
  CommitRow(f, 2, "a", "newer");

  tidemark_snapshot* snapshot = NULL;
  tidemark_reader* reader = NULL;
  FAILS(tidemark_store_new_snapshot(f->store, &(uint64_t){0}, &snapshot), OUT_OF_RANGE, "epoch 0");
  OK(tidemark_store_new_snapshot(f->store, &(uint64_t){1}, &snapshot));
  FAILS(tidemark_snapshot_read(snapshot, Text("other"), &reader), NOT_FOUND, "other");
  OK(tidemark_snapshot_read(snapshot, Text("t"), &reader));
  tidemark_snapshot_free(snapshot);
  CHECK(Scans(reader, NULL, "0:a=old 0:gone=x"));
  tidemark_reader_free(reader);

  tidemark_changes* changes = NULL;
  tidemark_change batch[2];
  size_t count = 0;
  OK(tidemark_store_new_snapshot(f->store, NULL, &snapshot));
  CHECK(tidemark_snapshot_epoch(snapshot) == 2);
  OK(tidemark_snapshot_changes(snapshot, Text("t"), 1, NULL, &changes));
  OK(tidemark_changes_next_batch(changes, f->buffer, 0, batch, 2, &count));
  CHECK(count == 2 && Equals(batch[0].before.value, "old") &&
        Equals(batch[0].after.value, "newer"));
  CHECK(Equals(batch[1].after.key, "gone") && batch[1].before.found && !batch[1].after.found);
  OK(tidemark_changes_next_batch(changes, f->buffer, 0, batch, 2, &count));
  CHECK(count == 1 && !batch[0].before.found && batch[0].after.vnode == 4);
  OK(tidemark_changes_next_batch(changes, f->buffer, 0, batch, 2, &count));
  CHECK(count == 0);
  tidemark_changes_free(changes);
  tidemark_snapshot_free(snapshot);
}

static void ListsAreAppendedToAndCleared(Fixture* f) {
  // As a program that was built for the first release passes them.
  const tidemark_table_options first = {
      .struct_size = 24, .watermark = TIDEMARK_WATERMARK_TIME, .prefix_fields = 9};
  OK(tidemark_store_create_table(f->store, Text("l"), &first));
  OK(tidemark_store_alter_table(f->store, Text("l"),
                                OPTIONS(table_options, .watermark = TIDEMARK_WATERMARK_TIME,
                                        .key_format = Text("sized,rest"), .prefix_fields = 1)));
  FAILS(tidemark_store_alter_table(f->store, Text("l"),
                                   OPTIONS(table_options, .key_format = Text("int"))),
        INVALID_ARGUMENT, "int64");
  tidemark_writer_free(f->writer);
  OK(tidemark_store_new_writer(f->store, Text("l"), NULL, &f->writer));
  const tidemark_slice ada = Text("\003ada");
  OK(tidemark_key_append_sized(f->buffer, Text("ada")));
  CHECK(Equals(tidemark_buffer_bytes(f->buffer), ada.data));
  tidemark_slice key = ada;
  OK(tidemark_key_read_sized(&key, f->buffer));
  CHECK(key.size == 0 && Equals(tidemark_buffer_bytes(f->buffer), "ada"));

  FAILS(tidemark_writer_append(f->writer, 0, ada, Text("1"), NULL), INVALID_ARGUMENT, "time");
  const tidemark_write writes[] = {{ada, Text("1"), 1, TIDEMARK_WRITE_APPEND_WITH_TIME, 0},
                                   {ada, {0}, 0, TIDEMARK_WRITE_DELETE_PREFIX, 0},
                                   {ada, Text("2"), 2, TIDEMARK_WRITE_APPEND_WITH_TIME, 0}};
  OK(tidemark_writer_apply(f->writer, writes, 3, NULL));
  OK(tidemark_writer_append_with_time(f->writer, 0, ada, Text("3"), 3, f->buffer));
  OK(tidemark_writer_delete(f->writer, 0, tidemark_buffer_bytes(f->buffer)));
  const tidemark_reader* reader = tidemark_writer_reader(f->writer);
  tidemark_iterator* rows = NULL;
  tidemark_row batch[3];
  size_t count = 0;
  OK(tidemark_reader_scan(reader, NULL, NULL, &rows));
  OK(tidemark_iterator_next_batch(rows, f->buffer, 0, batch, 3, &count));
  CHECK(count == 1 && Equals(batch[0].value, "2") && batch[0].time == 2);
  tidemark_iterator_free(rows);
  FAILS(tidemark_writer_delete_prefix(f->writer, 0, Text("ada")), INVALID_ARGUMENT, "whole prefix");
  OK(tidemark_writer_delete_prefix(f->writer, 0, ada));
  CHECK(Scans(reader, NULL, ""));
}

void RunRowTests(void) {
  RUN(ListsAreAppendedToAndCleared);
  RUN(GetTellsAnEmptyValueFromNone);
  RUN(ABatchStopsAtTheWriteThatFails);
  RUN(EveryScanOptionApplies);
  RUN(BatchesAndSingleStepsGiveEachRowOnce);
  RUN(AKeyWatermarkExpiresItsVnodesOnly);
  RUN(TimeTablesCarryTimes);
  RUN(SnapshotsShowThePastAndWhatChanged);
}

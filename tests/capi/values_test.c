// Errors, keys, vnode sets and the growth of options.
#include <stdio.h>
#include <string.h>

#include "tests/capi/harness.h"

// A struct that ended in padding could not tell a later field from garbage.
#define ENDS_WITH(type, field) \
  _Static_assert(offsetof(type, field) + sizeof(((type*)0)->field) == sizeof(type), #type)
// NOLINTBEGIN(bugprone-sizeof-expression): some of the fields are pointers.
ENDS_WITH(tidemark_runtime_options, cache_bytes);
ENDS_WITH(tidemark_s3_credentials, expires_unix_nanos);
ENDS_WITH(tidemark_s3_options, retry_for_millis);
ENDS_WITH(tidemark_options, without_durability);
ENDS_WITH(tidemark_assemble_options, cancel_context);
ENDS_WITH(tidemark_table_options, prefix_fields);
ENDS_WITH(tidemark_scan_options, limit);
ENDS_WITH(tidemark_writer_options, first_epoch);
ENDS_WITH(tidemark_seal_options, watermark_count);
ENDS_WITH(tidemark_commit_options, time_unix_nanos);
ENDS_WITH(tidemark_retention, age_seconds);
// NOLINTEND(bugprone-sizeof-expression)

static void KeyFieldsComeBackInOrder(Fixture* f) {
  tidemark_buffer* key = NULL;
  OK(tidemark_buffer_new(&key));
  OK(tidemark_key_append_int64(key, -2));
  CHECK(Equals(tidemark_buffer_bytes(key), "\x7f\xff\xff\xff\xff\xff\xff\xfe"));
  OK(tidemark_key_append_uint64(key, UINT64_MAX));
  OK(tidemark_key_append_double(key, -1.5));
  OK(tidemark_key_append_string(key, (tidemark_slice){"a\0b", 3}));
  OK(tidemark_key_append_bytes(key, Text("end")));

  tidemark_slice rest = tidemark_buffer_bytes(key);
  int64_t small = 0;
  uint64_t large = 0;
  double real = 0;
  OK(tidemark_key_read_int64(&rest, &small));
  OK(tidemark_key_read_uint64(&rest, &large));
  OK(tidemark_key_read_double(&rest, &real));
  FAILS(tidemark_key_read_string(&rest, key), INVALID_ARGUMENT, "second buffer");
  OK(tidemark_key_read_string(&rest, f->buffer));
  CHECK(small == -2 && large == UINT64_MAX && real == -1.5);
  const tidemark_slice text = tidemark_buffer_bytes(f->buffer);
  CHECK(text.size == 3 && memcmp(text.data, "a\0b", 4) == 0);
  FAILS(tidemark_key_read_int64(&rest, &small), INVALID_ARGUMENT, "");
  CHECK(Equals(rest, "end"));
  tidemark_buffer_clear(key);
  CHECK(Equals(tidemark_buffer_bytes(key), ""));
  tidemark_buffer_free(key);
}

// Frees the set.
static bool Spells(Fixture* f, tidemark_vnodes* set, const char* text) {
  OK(tidemark_vnodes_to_string(set, f->buffer));
  tidemark_vnodes_free(set);
  return Equals(tidemark_buffer_bytes(f->buffer), text);
}

static void VnodeSetsCombineAndNullIsAll(Fixture* f) {
  // XXH3-64 of no bytes is 0x2d06800538d394c2.
  CHECK(tidemark_vnode_of((tidemark_slice){NULL, 0}, 256) == 0xc2);
  tidemark_vnodes* low = NULL;
  tidemark_vnodes* some = NULL;
  tidemark_vnodes* made = NULL;
  OK(tidemark_vnodes_range(0, 4, &low));
  OK(tidemark_vnodes_of((const uint16_t[]){7, 3, 2}, 3, &some));
  OK(tidemark_vnodes_union(low, some, &made));
  CHECK(tidemark_vnodes_includes(made, low) && !tidemark_vnodes_includes(low, made));
  CHECK(Spells(f, made, "0-3,7"));
  OK(tidemark_vnodes_intersection(low, some, &made));
  CHECK(Spells(f, made, "2-3"));
  OK(tidemark_vnodes_difference(low, some, &made));
  CHECK(tidemark_vnodes_intersects(made, low) && !tidemark_vnodes_intersects(made, some));
  CHECK(Spells(f, made, "0-1"));
  OK(tidemark_vnodes_share(0, 2, 8, &made));
  CHECK(tidemark_vnodes_equal(made, low) && !tidemark_vnodes_equal(made, some));
  tidemark_vnodes_free(made);
  OK(tidemark_vnodes_parse(Text("all"), &made));
  CHECK(tidemark_vnodes_is_all(made) && tidemark_vnodes_is_all(NULL) &&
        !tidemark_vnodes_is_all(low));
  tidemark_vnodes_free(made);
  FAILS(tidemark_vnodes_parse(Text("3-"), &made), INVALID_ARGUMENT, "");
  CHECK(made == NULL && Spells(f, NULL, "all"));

  CHECK(tidemark_vnodes_contains(some, 7) && !tidemark_vnodes_contains(some, 6));
  uint16_t members[3] = {0};
  CHECK(tidemark_vnodes_list(some, NULL, 0) == 3 && tidemark_vnodes_list(some, members, 2) == 3);
  CHECK(members[0] == 2 && members[1] == 3 && members[2] == 0);
  tidemark_vnodes_free(low);
  tidemark_vnodes_free(some);
}

static void OptionsOfNewerProgramsWork(Fixture* f) {
  tidemark_retention older = {sizeof older, 5, 0};
  OK(tidemark_store_set_retention(f->store, &older));
  struct {
    tidemark_retention known;
    uint64_t later;
  } newer = {{sizeof newer, 1, 1}, 1};
  OK(tidemark_store_get_retention(f->store, &newer.known));
  CHECK(newer.known.commits == 5 && newer.known.age_seconds == 0 && newer.later == 0);

  newer.known.commits = 7;
  OK(tidemark_store_set_retention(f->store, &newer.known));
  newer.known.commits = 8;
  newer.later = 1;
  FAILS(tidemark_store_set_retention(f->store, &newer.known), INVALID_ARGUMENT, "later library");
  OK(tidemark_store_get_retention(f->store, &older));
  CHECK(older.commits == 7 && older.age_seconds == 0);

  older.struct_size = 0;
  FAILS(tidemark_store_set_retention(f->store, &older), INVALID_ARGUMENT, "struct_size is 0");
  FAILS(tidemark_store_get_retention(f->store, &older), INVALID_ARGUMENT, "struct_size is 0");
}

static void MalformedArgumentsAreNamed(Fixture* f) {
  const tidemark_slice dangling = {NULL, 3};
  const tidemark_reader* reader = tidemark_writer_reader(f->writer);
  tidemark_iterator* iterator = NULL;
  FAILS(tidemark_store_flush(NULL), INVALID_ARGUMENT, "store is NULL");
  FAILS(tidemark_store_open(Text("x"), NULL, NULL), INVALID_ARGUMENT, "store is NULL");
  FAILS(tidemark_writer_put(f->writer, 0, dangling, Text("")), INVALID_ARGUMENT, "key is NULL");
  FAILS(tidemark_writer_apply(f->writer, NULL, 1, NULL), INVALID_ARGUMENT, "writes is NULL");
  FAILS(tidemark_writer_apply(f->writer, &(tidemark_write){.kind = 6}, 1, NULL), INVALID_ARGUMENT,
        "kind is 6");
  FAILS(tidemark_store_commit_async(f->store, 1, NULL, NULL, NULL), INVALID_ARGUMENT, "done");
  FAILS(tidemark_store_create_table(f->store, Text("u"), OPTIONS(table_options, .watermark = 3)),
        INVALID_ARGUMENT, "watermark is 3");
  FAILS(tidemark_reader_scan(reader, NULL, OPTIONS(scan_options, .limit = 1), &iterator),
        INVALID_ARGUMENT, "has_limit");
  FAILS(tidemark_reader_scan(reader, NULL, OPTIONS(scan_options, .to = Text("a")), &iterator),
        INVALID_ARGUMENT, "has_to");
  FAILS(tidemark_reader_scan_vnode(reader, 8, NULL, &iterator), INVALID_ARGUMENT, "vnode");
  FAILS(tidemark_error_new(TIDEMARK_UNAVAILABLE, "mine"), UNAVAILABLE, "mine");
  CHECK(iterator == NULL && Scans(reader, NULL, ""));
}

static void TheHeaderAndTheLibraryAreOfOneRelease(Fixture* f) {
  (void)f;
  char text[32];
  snprintf(text, sizeof text, "%d.%d.%d", TIDEMARK_VERSION_MAJOR, TIDEMARK_VERSION_MINOR,
           TIDEMARK_VERSION_PATCH);
  CHECK(strcmp(text, tidemark_version()) == 0);
}

void RunValueTests(void) {
  RUN(TheHeaderAndTheLibraryAreOfOneRelease);
  RUN(KeyFieldsComeBackInOrder);
  RUN(VnodeSetsCombineAndNullIsAll);
  RUN(OptionsOfNewerProgramsWork);
  RUN(MalformedArgumentsAreNamed);
}

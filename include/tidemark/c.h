// The C API of Tidemark, for C and for other languages' foreign function interfaces. It is the
// whole C++ API under other names, and the C++ headers give each call's contract.
//
// Errors. A call that can fail returns a tidemark_error*, which is NULL on success and otherwise
// the caller's to free. Such a call checks its pointers. One that cannot fail needs them valid.
//
// Handles. A handle that a call gives out is the caller's, and is freed with the `_free` of its
// type, which also takes NULL. Handles may be freed in any order, also after their store. What is
// passed in is only borrowed for the call.
//
// Options. A struct that begins with `struct_size` can grow: zero it, set that field to its sizeof,
// and set what should differ. Zero is every field's default, and NULL the default of all. A program
// works with later libraries, and with earlier ones if it leaves the fields they lack at zero. A
// size that no release has had is INVALID_ARGUMENT.
//
// Handles belong to the process that made them. In a forked child their calls fail with
// FAILED_PRECONDITION, and freeing them touches nothing.
#pragma once

// NOLINTBEGIN(modernize-deprecated-headers, modernize-use-using, modernize-redundant-void-arg): C.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Any bytes. `data` may be NULL if `size` is 0.
typedef struct tidemark_slice {
  const char* data;
  size_t size;
} tidemark_slice;

// The release of this header.
#define TIDEMARK_VERSION_MAJOR 0
#define TIDEMARK_VERSION_MINOR 2
#define TIDEMARK_VERSION_PATCH 0

// The release of the library, as "major.minor.patch".
const char* tidemark_version(void);

// ---- Limits ----

enum {
  TIDEMARK_MAX_KEY_BYTES = 64 << 10,
  TIDEMARK_MAX_VALUE_BYTES = 64 << 20,
  TIDEMARK_MAX_METADATA_BYTES = 16 << 20,
  TIDEMARK_MAX_TABLE_NAME_BYTES = 255,
  TIDEMARK_MAX_VNODE_COUNT = 32768,
  TIDEMARK_MIN_MEMORY_BYTES = 8 << 20,
};

// ---- Errors ----

// The numbers are those of Abseil and gRPC.
typedef enum tidemark_code {
  TIDEMARK_OK = 0,
  TIDEMARK_UNKNOWN = 2,
  TIDEMARK_INVALID_ARGUMENT = 3,
  TIDEMARK_DEADLINE_EXCEEDED = 4,
  TIDEMARK_NOT_FOUND = 5,
  TIDEMARK_ALREADY_EXISTS = 6,
  TIDEMARK_PERMISSION_DENIED = 7,
  TIDEMARK_RESOURCE_EXHAUSTED = 8,
  TIDEMARK_FAILED_PRECONDITION = 9,
  TIDEMARK_ABORTED = 10,
  TIDEMARK_OUT_OF_RANGE = 11,
  TIDEMARK_UNIMPLEMENTED = 12,
  TIDEMARK_INTERNAL = 13,
  TIDEMARK_UNAVAILABLE = 14,
  TIDEMARK_DATA_LOSS = 15,
} tidemark_code;

typedef struct tidemark_error tidemark_error;

// These two also take NULL, which is TIDEMARK_OK and "".
tidemark_code tidemark_error_code(const tidemark_error* error);
const char* tidemark_error_message(const tidemark_error* error);  // Lasts as long as the error.
// For a callback to return. `code` is a tidemark_code.
tidemark_error* tidemark_error_new(uint32_t code, const char* message);
void tidemark_error_free(tidemark_error* error);

// ---- Buffers and keys ----

// Growable bytes, for one thread at a time. A call that takes a `result` replaces the bytes in it,
// and the slices it gives out point into them until the buffer next changes. Reuse one, and reading
// allocates nothing.
typedef struct tidemark_buffer tidemark_buffer;

tidemark_error* tidemark_buffer_new(tidemark_buffer** buffer);
tidemark_slice tidemark_buffer_bytes(const tidemark_buffer* buffer);  // A 0 byte follows them.
void tidemark_buffer_clear(tidemark_buffer* buffer);
void tidemark_buffer_free(tidemark_buffer* buffer);

// Append a field so that byte order is field order; `bytes` appends them as they are: the rest.
tidemark_error* tidemark_key_append_bytes(tidemark_buffer* key, tidemark_slice bytes);
tidemark_error* tidemark_key_append_int64(tidemark_buffer* key, int64_t field);
tidemark_error* tidemark_key_append_uint64(tidemark_buffer* key, uint64_t field);
tidemark_error* tidemark_key_append_double(tidemark_buffer* key, double field);
tidemark_error* tidemark_key_append_string(tidemark_buffer* key, tidemark_slice field);
tidemark_error* tidemark_key_append_sized(tidemark_buffer* key, tidemark_slice field);

// Take a field off the front of `key`. A failure leaves `key` as it was.
tidemark_error* tidemark_key_read_int64(tidemark_slice* key, int64_t* field);
tidemark_error* tidemark_key_read_uint64(tidemark_slice* key, uint64_t* field);
tidemark_error* tidemark_key_read_double(tidemark_slice* key, double* field);
tidemark_error* tidemark_key_read_string(tidemark_slice* key, tidemark_buffer* result);
tidemark_error* tidemark_key_read_sized(tidemark_slice* key, tidemark_buffer* result);

// ---- Vnodes ----

uint16_t tidemark_vnode_of(tidemark_slice partition_key, uint32_t vnode_count);

// An immutable set of vnodes. Wherever one is taken, NULL means all.
typedef struct tidemark_vnodes tidemark_vnodes;

tidemark_error* tidemark_vnodes_of(const uint16_t* members, size_t count, tidemark_vnodes** set);
tidemark_error* tidemark_vnodes_range(uint32_t begin, uint32_t end, tidemark_vnodes** set);
tidemark_error* tidemark_vnodes_share(uint32_t index, uint32_t workers, uint32_t vnode_count,
                                      tidemark_vnodes** set);
tidemark_error* tidemark_vnodes_parse(tidemark_slice text, tidemark_vnodes** set);
tidemark_error* tidemark_vnodes_union(const tidemark_vnodes* a, const tidemark_vnodes* b,
                                      tidemark_vnodes** set);
tidemark_error* tidemark_vnodes_intersection(const tidemark_vnodes* a, const tidemark_vnodes* b,
                                             tidemark_vnodes** set);
tidemark_error* tidemark_vnodes_difference(const tidemark_vnodes* a, const tidemark_vnodes* b,
                                           tidemark_vnodes** set);
bool tidemark_vnodes_is_all(const tidemark_vnodes* set);
bool tidemark_vnodes_contains(const tidemark_vnodes* set, uint16_t vnode);
bool tidemark_vnodes_includes(const tidemark_vnodes* set, const tidemark_vnodes* subset);
bool tidemark_vnodes_intersects(const tidemark_vnodes* a, const tidemark_vnodes* b);
bool tidemark_vnodes_equal(const tidemark_vnodes* a, const tidemark_vnodes* b);
// Copies the lowest `capacity` members, in rising order, and returns how many the set has.
size_t tidemark_vnodes_list(const tidemark_vnodes* set, uint16_t* members, size_t capacity);
tidemark_error* tidemark_vnodes_to_string(const tidemark_vnodes* set, tidemark_buffer* result);
void tidemark_vnodes_free(tidemark_vnodes* set);

// ---- Opening a store ----

// Memory, caches and threads, which any number of stores can share. Stores keep it alive.
typedef struct tidemark_runtime tidemark_runtime;

typedef struct tidemark_runtime_options {
  size_t struct_size;
  uint64_t memory_bytes;           // 0: 256 MiB.
  uint64_t background_threads;     // 0: by the cores and the CPU quota, up to 8.
  tidemark_slice cache_directory;  // For copies of the files of stores on S3. Empty: none.
  uint64_t cache_bytes;            // 0: 8 GiB.
} tidemark_runtime_options;

tidemark_error* tidemark_runtime_new(const tidemark_runtime_options* options,
                                     tidemark_runtime** runtime);
void tidemark_runtime_free(tidemark_runtime* runtime);

typedef struct tidemark_s3_credentials {
  size_t struct_size;
  tidemark_slice access_key_id;
  tidemark_slice secret_access_key;
  tidemark_slice session_token;
  int64_t expires_unix_nanos;  // 0: never.
} tidemark_s3_credentials;

// Where `refresh_credentials` puts its answer, which is copied. Valid during that call.
typedef struct tidemark_s3_reply tidemark_s3_reply;
tidemark_error* tidemark_s3_reply_set(tidemark_s3_reply* reply,
                                      const tidemark_s3_credentials* credentials);

// What is left empty comes from the AWS_* variables, and then from the shared credentials file.
typedef struct tidemark_s3_options {
  size_t struct_size;
  tidemark_slice endpoint;
  tidemark_slice region;
  const tidemark_s3_credentials* credentials;
  // Called from any thread, at first and before credentials expire. The library frees the error.
  tidemark_error* (*refresh_credentials)(void* context, tidemark_s3_reply* reply);
  void* refresh_context;
  uint64_t discover_credentials;  // If not 0, a role is looked for as AWS's tools do.
  tidemark_slice kms_key_id;
  uint64_t timeout_millis;    // 0: 10 seconds.
  uint64_t retry_for_millis;  // 0: 20 seconds.
} tidemark_s3_options;

// The callbacks and their contexts must last until the store and all its handles are freed.
typedef struct tidemark_options {
  size_t struct_size;
  bool must_exist;  // Otherwise a store that is missing is created.
  bool read_only;
  const tidemark_runtime* runtime;  // NULL: one of its own.
  // Called from any thread, one call at a time. It must not call the store.
  void (*log)(void* context, const char* line, size_t size);
  void* log_context;
  const tidemark_s3_options* s3;
  uint64_t without_durability;  // If not 0, a new local store syncs nothing.
} tidemark_options;

// Thread-safe.
typedef struct tidemark_store tidemark_store;

tidemark_error* tidemark_store_open(tidemark_slice location, const tidemark_options* options,
                                    tidemark_store** store);
tidemark_error* tidemark_store_close(tidemark_store* store);
void tidemark_store_free(tidemark_store* store);  // Closes it, if it is still open.

typedef struct tidemark_merge_source {
  tidemark_slice location;
  const tidemark_vnodes* vnodes;
} tidemark_merge_source;

// Makes a new store from disjoint vnodes of others. `metadata` may be NULL if theirs agree.
tidemark_error* tidemark_merge(tidemark_slice location, const tidemark_merge_source* sources,
                               size_t count, const tidemark_slice* metadata,
                               const tidemark_options* options);
// Makes the store of worker `index` of `workers`: its share of each table, from the `count` stores
// at `sources`.
tidemark_error* tidemark_rescale(tidemark_slice location, const tidemark_slice* sources,
                                 size_t count, uint32_t index, uint32_t workers,
                                 const tidemark_slice* metadata, const tidemark_options* options);
// The vnodes that the store holds in every table, and in one.
tidemark_error* tidemark_store_held_vnodes(const tidemark_store* store, tidemark_vnodes** set);
tidemark_error* tidemark_store_vnodes_of(const tidemark_store* store, tidemark_slice table,
                                         tidemark_vnodes** set);

// ---- Tables ----

typedef enum tidemark_watermark_kind {
  TIDEMARK_WATERMARK_ASCENDING = 0,
  TIDEMARK_WATERMARK_DESCENDING = 1,
  TIDEMARK_WATERMARK_TIME = 2,
} tidemark_watermark_kind;

typedef enum tidemark_compression {
  TIDEMARK_COMPRESSION_AUTO = 0,
  TIDEMARK_COMPRESSION_NONE = 1,
  TIDEMARK_COMPRESSION_LZ4 = 2,
  TIDEMARK_COMPRESSION_ZSTD = 3,
} tidemark_compression;

typedef struct tidemark_table_options {
  size_t struct_size;
  uint32_t vnode_count;  // 0: 256.
  uint32_t watermark;    // A tidemark_watermark_kind.
  uint32_t prefix_length;
  uint32_t compression;       // A tidemark_compression.
  tidemark_slice key_format;  // Like "string,int64,rest".
  uint64_t prefix_fields;
} tidemark_table_options;

tidemark_error* tidemark_store_create_table(tidemark_store* store, tidemark_slice name,
                                            const tidemark_table_options* options);
tidemark_error* tidemark_store_alter_table(tidemark_store* store, tidemark_slice name,
                                           const tidemark_table_options* options);
tidemark_error* tidemark_store_drop_table(tidemark_store* store, tidemark_slice name);
// Calls `visit` for each table, by name, on this thread. It may call the store.
tidemark_error* tidemark_store_list_tables(const tidemark_store* store,
                                           void (*visit)(void* context, const tidemark_slice* name,
                                                         const tidemark_table_options* options),
                                           void* context);

// ---- Reading ----

// Reads one table. A snapshot's reader is thread-safe; a writer's is for one thread at a time.
typedef struct tidemark_reader tidemark_reader;
// Starts on its first row, and sees the table as it was when the scan began.
typedef struct tidemark_iterator tidemark_iterator;

typedef struct tidemark_row_key {
  tidemark_slice key;
  uint16_t vnode;
} tidemark_row_key;

typedef struct tidemark_row {
  tidemark_slice key;
  tidemark_slice value;
  int64_t time;
  uint16_t vnode;
  bool found;  // If false, there is no such row, and the value is empty.
} tidemark_row;

// A watermark's value.
typedef struct tidemark_bound {
  tidemark_slice key;
  int64_t time;
  bool is_time;  // Which of the two counts: the time in time tables, and only there.
} tidemark_bound;

typedef enum tidemark_warmup {
  TIDEMARK_WARMUP_DECODED = 0,
  TIDEMARK_WARMUP_RAW = 1,
  TIDEMARK_WARMUP_NONE = 2,
} tidemark_warmup;

// All that are given apply together. An empty `to` and a `limit` of 0 mean what they say, so these
// fields count only with their flag.
typedef struct tidemark_scan_options {
  size_t struct_size;
  bool has_to;
  bool has_since;
  bool has_limit;
  bool reverse;
  bool by_key;          // Order by (key, vnode) instead of (vnode, key).
  uint32_t warmup;      // A tidemark_warmup.
  tidemark_slice from;  // Inclusive, in either direction.
  tidemark_slice to;    // Exclusive.
  tidemark_slice prefix;
  int64_t since;
  uint64_t limit;
} tidemark_scan_options;

// In the rows of these two, `key` is the slice that was asked for.
tidemark_error* tidemark_reader_get(const tidemark_reader* reader, uint16_t vnode,
                                    tidemark_slice key, tidemark_buffer* result, tidemark_row* row);
tidemark_error* tidemark_reader_multi_get(const tidemark_reader* reader,
                                          const tidemark_row_key* keys, size_t count,
                                          tidemark_buffer* result, tidemark_row* rows);
tidemark_error* tidemark_reader_scan_vnode(const tidemark_reader* reader, uint16_t vnode,
                                           const tidemark_scan_options* options,
                                           tidemark_iterator** iterator);
tidemark_error* tidemark_reader_scan(const tidemark_reader* reader, const tidemark_vnodes* vnodes,
                                     const tidemark_scan_options* options,
                                     tidemark_iterator** iterator);
tidemark_error* tidemark_reader_get_watermark(const tidemark_reader* reader, uint16_t vnode,
                                              tidemark_buffer* result, tidemark_bound* bound,
                                              bool* found);
// Fills as much of `options` as its `struct_size` says there is. The key format is put in `result`.
tidemark_error* tidemark_reader_table_options(const tidemark_reader* reader,
                                              tidemark_buffer* result,
                                              tidemark_table_options* options);
void tidemark_reader_free(tidemark_reader* reader);

// Gives the next row without copying it; its slices last until the iterator's next call. At the
// end, `row->found` is false.
tidemark_error* tidemark_iterator_next(tidemark_iterator* iterator, tidemark_row* row);
// Copies the next rows, until there are `capacity` or they hold `max_bytes` (0: any number). Only
// at the end is `*count` 0. A failure after some rows is returned by the next call.
tidemark_error* tidemark_iterator_next_batch(tidemark_iterator* iterator, tidemark_buffer* result,
                                             size_t max_bytes, tidemark_row* rows, size_t capacity,
                                             size_t* count);
// The next row is the first at or past this place in the scan's own order. The limit starts again.
tidemark_error* tidemark_iterator_seek(tidemark_iterator* iterator, uint16_t vnode,
                                       tidemark_slice key);
void tidemark_iterator_free(tidemark_iterator* iterator);

// ---- Writing ----

// Owns some vnodes of one table. For one thread at a time.
typedef struct tidemark_writer tidemark_writer;

typedef struct tidemark_writer_options {
  size_t struct_size;
  const tidemark_vnodes* vnodes;
  uint64_t first_epoch;
} tidemark_writer_options;

typedef enum tidemark_write_kind {
  TIDEMARK_WRITE_PUT = 0,
  TIDEMARK_WRITE_PUT_WITH_TIME = 1,
  TIDEMARK_WRITE_DELETE = 2,
  // For these, `key` is a whole prefix.
  TIDEMARK_WRITE_DELETE_PREFIX = 3,
  TIDEMARK_WRITE_APPEND = 4,
  TIDEMARK_WRITE_APPEND_WITH_TIME = 5,
} tidemark_write_kind;

typedef struct tidemark_write {
  tidemark_slice key;
  tidemark_slice value;
  int64_t time;
  uint32_t kind;  // A tidemark_write_kind.
  uint16_t vnode;
} tidemark_write;

typedef struct tidemark_watermark {
  const tidemark_vnodes* vnodes;
  tidemark_bound bound;
} tidemark_watermark;

typedef struct tidemark_seal_options {
  size_t struct_size;
  const tidemark_watermark* watermarks;
  size_t watermark_count;
} tidemark_seal_options;

tidemark_error* tidemark_store_new_writer(tidemark_store* store, tidemark_slice table,
                                          const tidemark_writer_options* options,
                                          tidemark_writer** writer);
// Reads the writer's own writes too. Lent: it lasts as long as the writer, and is not freed.
const tidemark_reader* tidemark_writer_reader(const tidemark_writer* writer);
tidemark_error* tidemark_writer_put(tidemark_writer* writer, uint16_t vnode, tidemark_slice key,
                                    tidemark_slice value);
tidemark_error* tidemark_writer_put_with_time(tidemark_writer* writer, uint16_t vnode,
                                              tidemark_slice key, tidemark_slice value,
                                              int64_t time);
tidemark_error* tidemark_writer_delete(tidemark_writer* writer, uint16_t vnode, tidemark_slice key);
tidemark_error* tidemark_writer_delete_prefix(tidemark_writer* writer, uint16_t vnode,
                                              tidemark_slice prefix);
// `key`, unless NULL, gets the new row's key.
tidemark_error* tidemark_writer_append(tidemark_writer* writer, uint16_t vnode,
                                       tidemark_slice prefix, tidemark_slice value,
                                       tidemark_buffer* key);
tidemark_error* tidemark_writer_append_with_time(tidemark_writer* writer, uint16_t vnode,
                                                 tidemark_slice prefix, tidemark_slice value,
                                                 int64_t time, tidemark_buffer* key);
// Does the writes in order, and stops at one that fails. `*applied`, unless NULL, is how many were
// done, so the rest can be tried again.
tidemark_error* tidemark_writer_apply(tidemark_writer* writer, const tidemark_write* writes,
                                      size_t count, size_t* applied);
tidemark_error* tidemark_writer_seal(tidemark_writer* writer, uint64_t epoch,
                                     const tidemark_seal_options* options);
tidemark_error* tidemark_writer_discard(tidemark_writer* writer);
// With unsealed writes, this leaves an epoch incomplete: seal or discard them first.
void tidemark_writer_free(tidemark_writer* writer);

// ---- Commits ----

typedef struct tidemark_commit_options {
  size_t struct_size;
  bool no_sync;   // Survives the process, but perhaps not the machine.
  bool has_time;  // Otherwise the time is now.
  tidemark_slice metadata;
  int64_t time_unix_nanos;
} tidemark_commit_options;

typedef struct tidemark_commit_info {
  uint64_t epoch;
  int64_t time_unix_nanos;
  tidemark_slice metadata;
} tidemark_commit_info;

tidemark_error* tidemark_store_commit(tidemark_store* store, uint64_t epoch,
                                      const tidemark_commit_options* options);
// Unless this fails for a malformed argument, it calls `done` once, on this thread or another, and
// at the latest when the store closes. The error is NULL or lent for that call. `done` must not
// wait for the store, or free it.
tidemark_error* tidemark_store_commit_async(
    tidemark_store* store, uint64_t epoch, const tidemark_commit_options* options,
    void (*done)(void* context, const tidemark_error* error), void* context);
tidemark_error* tidemark_store_last_commit(const tidemark_store* store, tidemark_buffer* result,
                                           tidemark_commit_info* commit);
// Calls `visit` for each retained commit, oldest first, on this thread. It may call the store.
tidemark_error* tidemark_store_list_commits(const tidemark_store* store,
                                            void (*visit)(void* context,
                                                          const tidemark_commit_info* commit),
                                            void* context);
tidemark_error* tidemark_store_epoch_at(const tidemark_store* store, int64_t time_unix_nanos,
                                        uint64_t* epoch);
tidemark_error* tidemark_store_rollback(tidemark_store* store, uint64_t epoch);

#define TIDEMARK_RETAIN_ALL UINT64_MAX

// A commit is kept while either rule keeps it.
typedef struct tidemark_retention {
  size_t struct_size;
  uint64_t commits;  // 0: 2. With TIDEMARK_RETAIN_ALL, only advancing the safe epoch lets go.
  int64_t age_seconds;
} tidemark_retention;

tidemark_error* tidemark_store_set_retention(tidemark_store* store,
                                             const tidemark_retention* retention);
// Fills as much of `retention` as its `struct_size` says there is.
tidemark_error* tidemark_store_get_retention(const tidemark_store* store,
                                             tidemark_retention* retention);
tidemark_error* tidemark_store_advance_safe_epoch(tidemark_store* store, uint64_t epoch);
uint64_t tidemark_store_safe_epoch(const tidemark_store* store);

// ---- Snapshots ----

// All tables at one committed epoch. Thread-safe.
typedef struct tidemark_snapshot tidemark_snapshot;
// The net changes of keys between two epochs. For one thread at a time.
typedef struct tidemark_changes tidemark_changes;

// Both rows have the key and the vnode. One of them may not be `found`.
typedef struct tidemark_change {
  tidemark_row before;
  tidemark_row after;
} tidemark_change;

// If `epoch` is NULL, at the last commit.
tidemark_error* tidemark_store_new_snapshot(const tidemark_store* store, const uint64_t* epoch,
                                            tidemark_snapshot** snapshot);
uint64_t tidemark_snapshot_epoch(const tidemark_snapshot* snapshot);
tidemark_error* tidemark_snapshot_read(const tidemark_snapshot* snapshot, tidemark_slice table,
                                       tidemark_reader** reader);
tidemark_error* tidemark_snapshot_changes(const tidemark_snapshot* snapshot, tidemark_slice table,
                                          uint64_t from, const tidemark_vnodes* vnodes,
                                          tidemark_changes** changes);
tidemark_error* tidemark_snapshot_export(const tidemark_snapshot* snapshot, tidemark_slice location,
                                         const tidemark_vnodes* vnodes);
void tidemark_snapshot_free(tidemark_snapshot* snapshot);

// Like tidemark_iterator_next_batch.
tidemark_error* tidemark_changes_next_batch(tidemark_changes* changes, tidemark_buffer* result,
                                            size_t max_bytes, tidemark_change* batch,
                                            size_t capacity, size_t* count);
void tidemark_changes_free(tidemark_changes* changes);

// ---- Following a store ----

// Tells a commit from every other, also from one of the same epoch. A consumer may store it.
typedef struct tidemark_commit_mark {
  uint64_t epoch;
  int64_t time_unix_nanos;
  uint64_t id;
} tidemark_commit_mark;

tidemark_error* tidemark_snapshot_commit(const tidemark_snapshot* snapshot,
                                         tidemark_commit_mark* mark);
// All that turns a copy of the table at `seen` into the snapshot's, expired rows included.
tidemark_error* tidemark_snapshot_changes_since(const tidemark_snapshot* snapshot,
                                                tidemark_slice table,
                                                const tidemark_commit_mark* seen,
                                                const tidemark_vnodes* vnodes,
                                                tidemark_changes** changes);
// Refreshes until the last commit is other than `after`, and puts that one in `last`.
tidemark_error* tidemark_store_wait_for_commit(tidemark_store* store,
                                               const tidemark_commit_mark* after,
                                               uint64_t timeout_millis, tidemark_commit_mark* last);

// ---- For a host that keeps the checkpoints ----

// All of one commit, pinned. Thread-safe.
typedef struct tidemark_commit_files tidemark_commit_files;

typedef struct tidemark_file {
  tidemark_slice name;
  tidemark_slice path;
  uint64_t bytes;
  const tidemark_vnodes* vnodes;
} tidemark_file;

// As tidemark_store_commit_async. If there is no error, `done` gets the commit, and frees it later.
tidemark_error* tidemark_store_commit_as_files(
    tidemark_store* store, uint64_t epoch, const tidemark_commit_options* options,
    void (*done)(void* context, const tidemark_error* error, tidemark_commit_files* commit),
    void* context);
uint64_t tidemark_commit_files_epoch(const tidemark_commit_files* commit);
tidemark_slice tidemark_commit_files_manifest(const tidemark_commit_files* commit);
// Calls `visit` for each file, by name, on this thread.
tidemark_error* tidemark_commit_files_list(const tidemark_commit_files* commit,
                                           void (*visit)(void* context, const tidemark_file* file),
                                           void* context);
tidemark_error* tidemark_commit_files_check(const tidemark_commit_files* commit,
                                            tidemark_slice name);
void tidemark_commit_files_free(tidemark_commit_files* commit);

typedef struct tidemark_part {
  tidemark_slice manifest;
  tidemark_slice location;
  const tidemark_vnodes* vnodes;
} tidemark_part;

typedef struct tidemark_assemble_options {
  size_t struct_size;
  bool mix_epochs;
  bool check_files;
  const tidemark_vnodes* empty_vnodes;  // Here NULL means none.
  const tidemark_slice* metadata;
  bool (*is_cancelled)(void* context);  // Asked before each file, from any thread.
  void* cancel_context;
} tidemark_assemble_options;

// Calls `visit` for each file that assembling takes from the part.
tidemark_error* tidemark_part_list_files(const tidemark_part* part,
                                         void (*visit)(void* context, const tidemark_file* file),
                                         void* context);
tidemark_error* tidemark_assemble(tidemark_slice location, const tidemark_part* parts, size_t count,
                                  const tidemark_assemble_options* assembly,
                                  const tidemark_options* options);

// ---- Upkeep and statistics ----

tidemark_error* tidemark_store_flush(tidemark_store* store);
tidemark_error* tidemark_store_compact(tidemark_store* store, tidemark_slice table);
tidemark_error* tidemark_store_wait_for_idle(tidemark_store* store);
tidemark_error* tidemark_store_refresh(tidemark_store* store);

// The statistics of one moment. Immutable. The arrays it gives out last as long as it does.
typedef struct tidemark_stats tidemark_stats;

typedef struct tidemark_metric {
  const char* name;  // With its labels, like: tidemark_table_rows{table="w"}
  double value;
} tidemark_metric;

typedef struct tidemark_vnode_stats {
  uint64_t bytes;
  uint64_t rows;
  uint16_t vnode;
} tidemark_vnode_stats;

tidemark_error* tidemark_store_get_stats(const tidemark_store* store, tidemark_stats** stats);
const tidemark_metric* tidemark_stats_metrics(const tidemark_stats* stats, size_t* count);
// The vnodes of one table that have rows in SSTs.
tidemark_error* tidemark_stats_vnodes(const tidemark_stats* stats, tidemark_slice table,
                                      const tidemark_vnode_stats** vnodes, size_t* count);
double tidemark_stats_write_amplification(const tidemark_stats* stats);
tidemark_error* tidemark_stats_to_prometheus(const tidemark_stats* stats, tidemark_buffer* result);
typedef struct tidemark_label {
  tidemark_slice name;
  tidemark_slice value;
} tidemark_label;

typedef struct tidemark_labelled_stats {
  const tidemark_stats* stats;
  const tidemark_label* labels;
  size_t label_count;
  bool vnodes;  // Adds two series for each vnode of each table.
} tidemark_labelled_stats;

// One text for `count` stores, whose labels must differ.
tidemark_error* tidemark_to_prometheus(const tidemark_labelled_stats* stores, size_t count,
                                       tidemark_buffer* result);
void tidemark_stats_free(tidemark_stats* stats);

#ifdef __cplusplus
}  // extern "C"
#endif
// NOLINTEND(modernize-deprecated-headers, modernize-use-using, modernize-redundant-void-arg)

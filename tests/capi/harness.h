// What the tests of the C API share. They are C, so that the header is checked as C too.
#pragma once

#include <stdbool.h>
#include <tidemark/c.h>

#define CHECK(condition) Check((condition), #condition, __FILE__, __LINE__)
#define OK(call) CheckCode((call), TIDEMARK_OK, "", __FILE__, __LINE__)
// The call fails with this code, and a message that holds `part`.
#define FAILS(call, code, part) CheckCode((call), TIDEMARK_##code, (part), __FILE__, __LINE__)
// Options of one type, with their size set.
#define OPTIONS(type, ...) (&(tidemark_##type){.struct_size = sizeof(tidemark_##type), __VA_ARGS__})
#define RUN(test) Run((test), #test)

// What each test starts with: an open store with the table "t" of 8 vnodes, and a writer of it.
// A test may free the handles and put others, or NULL, in their place.
typedef struct Fixture {
  tidemark_store* store;
  tidemark_writer* writer;
  tidemark_buffer* buffer;
} Fixture;

// A failure ends the program.
void Check(bool holds, const char* condition, const char* file, int line);
void CheckCode(tidemark_error* error, tidemark_code code, const char* part, const char* file,
               int line);
// Runs `test` in an empty current folder, but for the fixture's "store".
void Run(void (*test)(Fixture*), const char* name);

tidemark_slice Text(const char* text);
bool Equals(tidemark_slice bytes, const char* text);
// Puts one row in vnode 0, and commits it with its value as the metadata.
void CommitRow(const Fixture* fixture, uint64_t epoch, const char* key, const char* value);
// Whether a scan gives these rows, written like "0:a=1 3:b=2".
bool Scans(const tidemark_reader* reader, const tidemark_scan_options* options, const char* rows);

void RunValueTests(void);
void RunRowTests(void);
void RunStoreTests(void);

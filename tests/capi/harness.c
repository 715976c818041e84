#include "tests/capi/harness.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void Check(bool holds, const char* condition, const char* file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
  exit(1);
}

void CheckCode(tidemark_error* error, tidemark_code code, const char* part, const char* file,
               int line) {
  if (tidemark_error_code(error) != code || !strstr(tidemark_error_message(error), part)) {
    fprintf(stderr, "%s:%d: expected code %d with \"%s\", got %d: %s\n", file, line, code, part,
            tidemark_error_code(error), tidemark_error_message(error));
    exit(1);
  }
  tidemark_error_free(error);
}

static int RemoveEntry(const char* path, const struct stat* status, int kind, struct FTW* walk) {
  (void)status, (void)kind, (void)walk;
  return remove(path);
}

void Run(void (*test)(Fixture*), const char* name) {
  char folder[] = "capi_test.XXXXXX";
  CHECK(mkdtemp(folder) != NULL && chdir(folder) == 0);
  Fixture fixture = {0};
  OK(tidemark_store_open(Text("store"), NULL, &fixture.store));
  OK(tidemark_store_create_table(fixture.store, Text("t"),
                                 OPTIONS(table_options, .vnode_count = 8)));
  OK(tidemark_store_new_writer(fixture.store, Text("t"), NULL, &fixture.writer));
  OK(tidemark_buffer_new(&fixture.buffer));
  test(&fixture);
  tidemark_store_free(fixture.store);
  tidemark_writer_free(fixture.writer);
  tidemark_buffer_free(fixture.buffer);
  CHECK(chdir("..") == 0 && nftw(folder, RemoveEntry, 16, FTW_DEPTH | FTW_PHYS) == 0);
  printf("ok %s\n", name);
}

tidemark_slice Text(const char* text) { return (tidemark_slice){text, strlen(text)}; }

bool Equals(tidemark_slice bytes, const char* text) {
  return bytes.size == strlen(text) &&
         (bytes.size == 0 || memcmp(bytes.data, text, bytes.size) == 0);
}

void CommitRow(const Fixture* fixture, uint64_t epoch, const char* key, const char* value) {
  OK(tidemark_writer_put(fixture->writer, 0, Text(key), Text(value)));
  OK(tidemark_writer_seal(fixture->writer, epoch, NULL));
  OK(tidemark_store_commit(fixture->store, epoch,
                           OPTIONS(commit_options, .metadata = Text(value))));
}

bool Scans(const tidemark_reader* reader, const tidemark_scan_options* options, const char* rows) {
  char text[512] = "";
  tidemark_iterator* iterator = NULL;
  OK(tidemark_reader_scan(reader, NULL, options, &iterator));
  for (size_t used = 0;; used = strlen(text)) {
    tidemark_row row;
    OK(tidemark_iterator_next(iterator, &row));
    if (!row.found) break;
    snprintf(text + used, sizeof text - used, "%s%d:%.*s=%.*s", used == 0 ? "" : " ", row.vnode,
             (int)row.key.size, row.key.data, (int)row.value.size, row.value.data);
  }
  tidemark_iterator_free(iterator);
  if (strcmp(text, rows) == 0) return true;
  fprintf(stderr, "the scan gave: %s\n", text);
  return false;
}

int main(void) {
  RunValueTests();
  RunRowTests();
  RunStoreTests();
  return 0;
}

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tidemark/c.h>

static tidemark_slice Text(const char* text) { return (tidemark_slice){text, strlen(text)}; }

static void Check(tidemark_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", tidemark_error_message(error));
  tidemark_error_free(error);
  exit(1);
}

int main(void) {
  tidemark_store* store = NULL;
  tidemark_writer* writer = NULL;
  Check(tidemark_store_open(Text("clicks"), NULL, &store));
  Check(tidemark_store_create_table(store, Text("counts"), NULL));
  Check(tidemark_store_new_writer(store, Text("counts"), NULL, &writer));

  const uint16_t vnode = tidemark_vnode_of(Text("ada"), 256);
  const tidemark_write writes[] = {{.vnode = vnode, .key = Text("10:00/ada"), .value = Text("3")},
                                   {.vnode = vnode, .key = Text("10:01/ada"), .value = Text("5")}};
  Check(tidemark_writer_apply(writer, writes, 2, NULL));

  tidemark_buffer* buffer = NULL;
  tidemark_commit_info last;
  Check(tidemark_buffer_new(&buffer));
  Check(tidemark_store_last_commit(store, buffer, &last));
  const tidemark_watermark watermark = {.bound = {.key = Text("10:01")}};
  const tidemark_seal_options seal = {sizeof seal, .watermarks = &watermark, .watermark_count = 1};
  const tidemark_commit_options commit = {sizeof commit, .metadata = Text("offset:8")};
  Check(tidemark_writer_seal(writer, last.epoch + 1, &seal));
  Check(tidemark_store_commit(store, last.epoch + 1, &commit));

  tidemark_iterator* rows = NULL;
  tidemark_row row;
  Check(tidemark_reader_scan_vnode(tidemark_writer_reader(writer), vnode, NULL, &rows));
  for (Check(tidemark_iterator_next(rows, &row)); row.found;
       Check(tidemark_iterator_next(rows, &row))) {
    printf("%.*s = %.*s\n", (int)row.key.size, row.key.data, (int)row.value.size, row.value.data);
  }
  tidemark_iterator_free(rows);
  tidemark_buffer_free(buffer);
  tidemark_writer_free(writer);
  tidemark_store_free(store);
}

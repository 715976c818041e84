// Writers.
#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"

struct tidemark_writer {
  tidemark::Writer writer;
  tidemark_reader reader{.lent = &writer};
};

namespace tidemark::internal {
namespace {

absl::Status Append(Writer& writer, const tidemark_write& write, tidemark_buffer* key) {
  const std::string_view prefix = View(write.key);
  if (key != nullptr) {
    TM_RETURN_IF_ERROR(CheckOutside(write.key, *key));
    TM_RETURN_IF_ERROR(CheckOutside(write.value, *key));
    // Nothing may fail once the row is written.
    key->bytes.reserve(std::min(prefix.size(), kMaxKeyBytes) + kMaxSuffixBytes);
  }
  TM_ASSIGN_OR_RETURN(const Key made,
                      write.kind == TIDEMARK_WRITE_APPEND
                          ? writer.Append(write.vnode, prefix, View(write.value))
                          : writer.Append(write.vnode, prefix, View(write.value), write.time));
  if (key != nullptr) key->bytes = made.view();
  return absl::OkStatus();
}

absl::Status ApplyWrite(Writer& writer, const tidemark_write& write,
                        tidemark_buffer* key = nullptr) {
  TM_REQUIRE(write.key);
  if (write.kind == TIDEMARK_WRITE_DELETE) return writer.Delete(write.vnode, View(write.key));
  if (write.kind == TIDEMARK_WRITE_DELETE_PREFIX)
    return writer.DeletePrefix(write.vnode, View(write.key));
  TM_REQUIRE(write.value);
  switch (write.kind) {
    case TIDEMARK_WRITE_PUT:
      return writer.Put(write.vnode, View(write.key), View(write.value));
    case TIDEMARK_WRITE_PUT_WITH_TIME:
      return writer.Put(write.vnode, View(write.key), View(write.value), write.time);
    case TIDEMARK_WRITE_APPEND:
    case TIDEMARK_WRITE_APPEND_WITH_TIME:
      return Append(writer, write, key);
    default:
      return InvalidArgument("kind is ", write.kind, "; it takes 0 to 5");
  }
}

tidemark_error* ApplyOne(tidemark_writer* writer, const tidemark_write& write,
                         tidemark_buffer* key = nullptr) {
  return Guard([&] {
    TM_REQUIRE(writer);
    return ApplyWrite(writer->writer, write, key);
  });
}

absl::StatusOr<SealOptions> ToSealOptions(const tidemark_seal_options* given) {
  TM_ASSIGN_OR_RETURN(const auto options, ReadOptions(given));
  TM_REQUIRE_ARRAY(options.watermarks, options.watermark_count);
  SealOptions result;
  for (const auto& [vnodes, bound] : std::span(options.watermarks, options.watermark_count)) {
    Watermark& watermark = result.watermarks.emplace_back(Watermark{SetOf(vnodes), bound.time});
    if (bound.is_time) continue;
    TM_REQUIRE(bound.key);
    watermark.bound = std::string(View(bound.key));
  }
  return result;
}

}  // namespace

extern "C" {

tidemark_error* tidemark_store_new_writer(tidemark_store* store, tidemark_slice table,
                                          const tidemark_writer_options* options,
                                          tidemark_writer** writer) {
  return Guard([&] {
    TM_REQUIRE_OUT(writer);
    TM_REQUIRE(store);
    TM_REQUIRE(table);
    TM_ASSIGN_OR_RETURN(const auto given, ReadOptions(options));
    TM_ASSIGN_OR_RETURN(Writer made, store->store->NewWriter(
                                         View(table), {SetOf(given.vnodes), given.first_epoch}));
    *writer = new tidemark_writer{.writer = std::move(made)};
    return absl::OkStatus();
  });
}

const tidemark_reader* tidemark_writer_reader(const tidemark_writer* writer) {
  return writer == nullptr ? nullptr : &writer->reader;
}

tidemark_error* tidemark_writer_put(tidemark_writer* writer, uint16_t vnode, tidemark_slice key,
                                    tidemark_slice value) {
  return ApplyOne(writer, {key, value, 0, TIDEMARK_WRITE_PUT, vnode});
}

tidemark_error* tidemark_writer_put_with_time(tidemark_writer* writer, uint16_t vnode,
                                              tidemark_slice key, tidemark_slice value,
                                              int64_t time) {
  return ApplyOne(writer, {key, value, time, TIDEMARK_WRITE_PUT_WITH_TIME, vnode});
}

tidemark_error* tidemark_writer_delete(tidemark_writer* writer, uint16_t vnode,
                                       tidemark_slice key) {
  return ApplyOne(writer, {key, {}, 0, TIDEMARK_WRITE_DELETE, vnode});
}

tidemark_error* tidemark_writer_delete_prefix(tidemark_writer* writer, uint16_t vnode,
                                              tidemark_slice prefix) {
  return ApplyOne(writer, {prefix, {}, 0, TIDEMARK_WRITE_DELETE_PREFIX, vnode});
}

tidemark_error* tidemark_writer_append(tidemark_writer* writer, uint16_t vnode,
                                       tidemark_slice prefix, tidemark_slice value,
                                       tidemark_buffer* key) {
  return ApplyOne(writer, {prefix, value, 0, TIDEMARK_WRITE_APPEND, vnode}, key);
}

tidemark_error* tidemark_writer_append_with_time(tidemark_writer* writer, uint16_t vnode,
                                                 tidemark_slice prefix, tidemark_slice value,
                                                 int64_t time, tidemark_buffer* key) {
  return ApplyOne(writer, {prefix, value, time, TIDEMARK_WRITE_APPEND_WITH_TIME, vnode}, key);
}

tidemark_error* tidemark_writer_apply(tidemark_writer* writer, const tidemark_write* writes,
                                      size_t count, size_t* applied) {
  size_t done = 0;
  tidemark_error* error = Guard([&] {
    TM_REQUIRE(writer);
    TM_REQUIRE_ARRAY(writes, count);
    for (; done < count; ++done) {
      const absl::Status status = ApplyWrite(writer->writer, writes[done]);
      if (!status.ok()) return WithContext(status, Cat("writes[", done, "]"));
    }
    return absl::OkStatus();
  });
  if (applied != nullptr) *applied = done;
  return error;
}

tidemark_error* tidemark_writer_seal(tidemark_writer* writer, uint64_t epoch,
                                     const tidemark_seal_options* options) {
  return Guard([&] {
    TM_REQUIRE(writer);
    TM_ASSIGN_OR_RETURN(const SealOptions converted, ToSealOptions(options));
    return writer->writer.Seal(epoch, converted);
  });
}

tidemark_error* tidemark_writer_discard(tidemark_writer* writer) {
  return Guard([&] {
    TM_REQUIRE(writer);
    writer->writer.Discard();
    return absl::OkStatus();
  });
}

void tidemark_writer_free(tidemark_writer* writer) { delete writer; }

}  // extern "C"
}  // namespace tidemark::internal

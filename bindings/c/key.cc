// Buffers, and the keys that are built in them.
#include "tidemark/key.h"

#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"

namespace tidemark::internal {
namespace {

template <typename Field>
tidemark_error* AppendField(tidemark_buffer* key, Key& (Key::*append)(Field) &, Field field) {
  return Guard([&] {
    TM_REQUIRE(key);
    Key one;
    key->bytes += (one.*append)(field).view();
    return absl::OkStatus();
  });
}

template <typename Field>
tidemark_error* ReadField(tidemark_slice* key, absl::StatusOr<Field> (KeyReader::*read)(),
                          Field* field) {
  return Guard([&] {
    TM_REQUIRE(key);
    TM_REQUIRE(*key);
    TM_REQUIRE(field);
    KeyReader reader(View(*key));
    TM_ASSIGN_OR_RETURN(*field, (reader.*read)());
    *key = Slice(reader.rest());
    return absl::OkStatus();
  });
}

tidemark_error* AppendBytesField(tidemark_buffer* key, Key& (Key::*append)(std::string_view) &,
                                 tidemark_slice field) {
  return Guard([&] {
    TM_REQUIRE(key);
    TM_REQUIRE(field);
    Key one;
    key->bytes += (one.*append)(View(field)).view();
    return absl::OkStatus();
  });
}

tidemark_error* ReadBytesField(tidemark_slice* key,
                               absl::StatusOr<std::string> (KeyReader::*read)(),
                               tidemark_buffer* result) {
  return Guard([&] {
    TM_REQUIRE(key);
    TM_REQUIRE(*key);
    TM_REQUIRE(result);
    TM_RETURN_IF_ERROR(CheckOutside(*key, *result));
    KeyReader reader(View(*key));
    TM_ASSIGN_OR_RETURN(result->bytes, (reader.*read)());
    *key = Slice(reader.rest());
    return absl::OkStatus();
  });
}

}  // namespace

extern "C" {

tidemark_error* tidemark_buffer_new(tidemark_buffer** buffer) {
  return Guard([&] {
    TM_REQUIRE_OUT(buffer);
    *buffer = new tidemark_buffer;
    return absl::OkStatus();
  });
}

tidemark_slice tidemark_buffer_bytes(const tidemark_buffer* buffer) { return Slice(buffer->bytes); }

void tidemark_buffer_clear(tidemark_buffer* buffer) { buffer->bytes.clear(); }

void tidemark_buffer_free(tidemark_buffer* buffer) { delete buffer; }

tidemark_error* tidemark_key_append_bytes(tidemark_buffer* key, tidemark_slice bytes) {
  return Guard([&] {
    TM_REQUIRE(key);
    TM_REQUIRE(bytes);
    key->bytes += View(bytes);
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_key_append_int64(tidemark_buffer* key, int64_t field) {
  return AppendField(key, &Key::Int64, field);
}

tidemark_error* tidemark_key_append_uint64(tidemark_buffer* key, uint64_t field) {
  return AppendField(key, &Key::Uint64, field);
}

tidemark_error* tidemark_key_append_double(tidemark_buffer* key, double field) {
  return AppendField(key, &Key::Double, field);
}

tidemark_error* tidemark_key_append_string(tidemark_buffer* key, tidemark_slice field) {
  return AppendBytesField(key, &Key::String, field);
}

tidemark_error* tidemark_key_append_sized(tidemark_buffer* key, tidemark_slice field) {
  return AppendBytesField(key, &Key::Sized, field);
}

tidemark_error* tidemark_key_read_int64(tidemark_slice* key, int64_t* field) {
  return ReadField(key, &KeyReader::Int64, field);
}

tidemark_error* tidemark_key_read_uint64(tidemark_slice* key, uint64_t* field) {
  return ReadField(key, &KeyReader::Uint64, field);
}

tidemark_error* tidemark_key_read_double(tidemark_slice* key, double* field) {
  return ReadField(key, &KeyReader::Double, field);
}

tidemark_error* tidemark_key_read_string(tidemark_slice* key, tidemark_buffer* result) {
  return ReadBytesField(key, &KeyReader::String, result);
}

tidemark_error* tidemark_key_read_sized(tidemark_slice* key, tidemark_buffer* result) {
  return ReadBytesField(key, &KeyReader::Sized, result);
}

}  // extern "C"
}  // namespace tidemark::internal

// Protobuf's wire format, by protozero, in the few forms that metadata.proto uses.
//
// Reading throws on malformed bytes. The codec catches that; nothing else may include this file.
#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tidemark::internal::wire {

using Tag = protozero::pbf_tag_type;

inline void Require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

// Appends fields to a message.
class Out {
 public:
  void Always(Tag tag, uint64_t value) { protozero::pbf_writer(bytes_).add_uint64(tag, value); }
  void Number(Tag tag, uint64_t value) {
    if (value != 0) Always(tag, value);
  }
  void Signed(Tag tag, int64_t value) { protozero::pbf_writer(bytes_).add_sint64(tag, value); }
  void Bytes(Tag tag, std::string_view value) {
    protozero::pbf_writer(bytes_).add_bytes(tag, value.data(), value.size());
  }
  void Numbers(Tag tag, std::span<const uint64_t> values) {
    protozero::pbf_writer(bytes_).add_packed_uint64(tag, values.begin(), values.end());
  }
  void Message(Tag tag, const Out& message) { Bytes(tag, message.bytes_); }

  void Reserve(size_t bytes) { bytes_.reserve(bytes); }
  size_t size() const { return bytes_.size(); }
  std::string Release() && { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// Walks the fields of a message. A field that is not read is skipped.
class In {
 public:
  explicit In(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  bool Next() {
    if (unread_) reader_.skip();
    return unread_ = reader_.next();
  }
  Tag tag() const { return reader_.tag(); }

  uint64_t Number(uint64_t max = UINT64_MAX) {
    const uint64_t value = Take(protozero::pbf_wire_type::varint).get_uint64();
    Require(value <= max, "a number is too large");
    return value;
  }
  int64_t Signed() { return Take(protozero::pbf_wire_type::varint).get_sint64(); }
  std::string_view Bytes(size_t max = SIZE_MAX) {
    const protozero::data_view view = Take(protozero::pbf_wire_type::length_delimited).get_view();
    Require(view.size() <= max, "a string is too long");
    return {view.data(), view.size()};
  }
  std::vector<uint64_t> Numbers(size_t max_count) {
    std::vector<uint64_t> values;
    for (const uint64_t value :
         Take(protozero::pbf_wire_type::length_delimited).get_packed_uint64()) {
      Require(values.size() < max_count, "a list is too long");
      values.push_back(value);
    }
    return values;
  }
  In Message() { return In(Bytes()); }

 private:
  protozero::pbf_reader& Take(protozero::pbf_wire_type type) {
    Require(reader_.wire_type() == type, "a field has the wrong type");
    unread_ = false;
    return reader_;
  }

  protozero::pbf_reader reader_;
  bool unread_ = false;
};

}  // namespace tidemark::internal::wire

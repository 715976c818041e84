// Keys made of typed fields, such that byte order is field order.
//
// The encoding never changes:
//   Uint64  8 bytes, big-endian
//   Int64   the same, with the sign bit flipped
//   Double  the IEEE 754 bits, big-endian: all flipped if negative, otherwise just the sign bit.
//           -0.0 is written as 0.0, and every NaN as one NaN that sorts after infinity.
//   String  its bytes, each 00 written as 00 FF, and then 00 01
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace tidemark {

// Owns a key's bytes, short ones inline.
class Key {
 public:
  Key() = default;
  // NOLINTBEGIN(google-explicit-constructor): any bytes are a key.
  Key(std::string_view bytes) { Append(bytes); }
  Key(const std::string& bytes) : Key(std::string_view(bytes)) {}
  Key(const char* bytes) : Key(std::string_view(bytes)) {}
  operator std::string_view() const { return view(); }
  // NOLINTEND(google-explicit-constructor)

  Key& Int64(int64_t field);
  Key& Uint64(uint64_t field);
  Key& Double(double field);
  Key& String(std::string_view field);

  std::string_view view() const {
    return long_.empty() ? std::string_view(short_.data(), short_size_) : long_;
  }
  std::string ToString() const { return std::string(view()); }

 private:
  void Append(std::string_view bytes);

  std::array<char, 39> short_{};
  uint8_t short_size_ = 0;
  std::string long_;  // All the bytes, once they outgrow `short_`.
};

// Takes a key's fields apart, in the order they were appended. Borrows the bytes. A field that is
// not there, or is malformed, is INVALID_ARGUMENT and consumes nothing.
class KeyReader {
 public:
  explicit KeyReader(std::string_view key) : rest_(key) {}

  absl::StatusOr<int64_t> Int64();
  absl::StatusOr<uint64_t> Uint64();
  absl::StatusOr<double> Double();
  absl::StatusOr<std::string> String();

  std::string_view rest() const { return rest_; }
  bool done() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

}  // namespace tidemark

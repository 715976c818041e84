// Keys made of typed fields, such that byte order is field order.
//
// The encoding never changes:
//   Uint64  8 bytes, big-endian
//   Int64   the same, with the sign bit flipped
//   Double  the IEEE 754 bits, big-endian: all flipped if negative, otherwise just the sign bit.
//           -0.0 is written as 0.0, and every NaN as one NaN that sorts after infinity.
//   String  its bytes, each 00 written as 00 FF, and then 00 01
//   Sized   its length, 7 bits to a byte from the lowest, with the top bit set in all bytes but the
//           last; and then its bytes. It needs no escaping, and does not sort by content.
//   Rest    its bytes. It comes last.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

namespace tidemark {

enum class Field : uint8_t { kInt64, kUint64, kDouble, kString, kSized, kRest };

// The fields that a table's keys are made of. kRest can only come last.
class KeyFormat {
 public:
  static constexpr size_t kMaxFields = 16;

  constexpr KeyFormat() = default;  // Unknown.
  constexpr KeyFormat(std::initializer_list<Field> fields)
      : KeyFormat(std::span(fields.begin(), fields.size())) {}
  constexpr explicit KeyFormat(std::span<const Field> fields) : given_(fields.size()) {
    for (size_t i = 0; i < size(); ++i) fields_[i] = fields[i];
  }
  // From the names int64, uint64, double, string, sized and rest, like "string,int64,rest".
  static absl::StatusOr<KeyFormat> Parse(std::string_view text);

  constexpr size_t size() const { return given_ < kMaxFields ? given_ : kMaxFields; }
  constexpr bool empty() const { return given_ == 0; }
  constexpr Field operator[](size_t index) const { return fields_[index]; }
  constexpr const Field* begin() const { return fields_.data(); }
  constexpr const Field* end() const { return fields_.data() + size(); }
  constexpr bool operator==(const KeyFormat&) const = default;

  std::string ToString() const;  // What Parse takes.
  absl::Status Check() const;    // INVALID_ARGUMENT if no table can have it.

 private:
  std::array<Field, kMaxFields> fields_{};
  size_t given_ = 0;
};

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

  Key& Int64(int64_t field) &;
  Key& Uint64(uint64_t field) &;
  Key& Double(double field) &;
  Key& String(std::string_view field) &;
  Key& Sized(std::string_view field) &;
  Key& Rest(std::string_view field) &;
  // A temporary is passed on by value, so that a reference to the result does not dangle.
  Key Int64(int64_t field) && { return std::move(Int64(field)); }
  Key Uint64(uint64_t field) && { return std::move(Uint64(field)); }
  Key Double(double field) && { return std::move(Double(field)); }
  Key String(std::string_view field) && { return std::move(String(field)); }
  Key Sized(std::string_view field) && { return std::move(Sized(field)); }
  Key Rest(std::string_view field) && { return std::move(Rest(field)); }

  std::string_view view() const {
    return long_.empty() ? std::string_view(short_.data(), short_size_) : long_;
  }
  std::string ToString() const { return std::string(view()); }

 private:
  void Append(std::string_view bytes);

  std::array<char, 95> short_{};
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
  absl::StatusOr<std::string> Sized();

  std::string_view rest() const { return rest_; }
  bool done() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

}  // namespace tidemark

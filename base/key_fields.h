// Where the fields of a key end. tidemark/key.h gives their encoding.
#pragma once

#include <cstring>
#include <string_view>

#include "tidemark/key.h"

namespace tidemark::internal {

inline constexpr char kEscapedZero = '\xff';
inline constexpr char kStringEnd = '\x01';

// Of the length before a sized field: how many bytes it takes, or 0 if it is malformed.
inline size_t ReadFieldLength(std::string_view bytes, size_t& length) {
  length = 0;
  for (size_t i = 0; i < bytes.size() && i < 9; ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    length |= size_t{byte & 0x7fU} << 7 * i;
    if (byte < 0x80) return i > 0 && byte == 0 ? 0 : i + 1;
  }
  return 0;
}

// How many bytes the field at the start of `bytes` takes, or 0 if there is none. Not for kRest.
inline size_t FieldSize(Field field, std::string_view bytes) {
  if (field == Field::kSized) {
    size_t length = 0;
    const size_t header = ReadFieldLength(bytes, length);
    return header > 0 && length <= bytes.size() - header ? header + length : 0;
  }
  if (field != Field::kString) return bytes.size() >= 8 ? 8 : 0;
  for (size_t zero = 0; (zero = bytes.find('\0', zero)) < bytes.size() - 1; zero += 2) {
    if (bytes[zero + 1] != kEscapedZero) return bytes[zero + 1] == kStringEnd ? zero + 2 : 0;
  }
  return 0;
}

}  // namespace tidemark::internal

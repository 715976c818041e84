// Fixed-width integers in stored bytes. They are little-endian and need no alignment.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>

namespace tidemark::internal {

static_assert(std::endian::native == std::endian::little, "Tidemark needs a little-endian machine");

// Raised by any change to stored bytes that an older reader must not ignore. Every file holds it.
inline constexpr uint32_t kFormatVersion = 2;

template <std::integral T>
T LoadFixed(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <std::integral T>
void StoreFixed(char* bytes, T value) {
  std::memcpy(bytes, &value, sizeof value);
}

template <std::integral T>
void AppendFixed(std::string& out, T value) {
  char bytes[sizeof value];
  StoreFixed(bytes, value);
  out.append(bytes, sizeof bytes);
}

}  // namespace tidemark::internal

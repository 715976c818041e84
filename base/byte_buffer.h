// A growing array of bytes that, unlike std::string, can be written into without being zeroed
// first.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

#include "base/coding.h"
#include "base/raw_bytes.h"

namespace tidemark::internal {

// memcpy, with no call for the sizes that most keys have.
[[gnu::always_inline]] inline void CopyBytes(char* to, std::string_view from) {
  const size_t size = from.size();
  if (size >= 8 && size <= 16) {
    std::memcpy(to, from.data(), 8);
    std::memcpy(to + size - 8, from.data() + size - 8, 8);
  } else if (size > 0) {
    std::memcpy(to, from.data(), size);
  }
}

class ByteBuffer {
 public:
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  std::string_view view() const { return {bytes_.get(), size_}; }
  // It keeps its room, unless a large row has made that large.
  void Clear() {
    size_ = 0;
    if (capacity_ > kKeptBytes) [[unlikely]]
      *this = {};
  }

  // Room for `size` more bytes. Advance says how many of them were written.
  char* Reserve(size_t size) {
    if (size > capacity_ - size_) [[unlikely]]
      Grow(size);
    return bytes_.get() + size_;
  }
  void Advance(size_t size) { size_ += size; }

  void Append(std::string_view bytes) {
    CopyBytes(Reserve(bytes.size()), bytes);
    size_ += bytes.size();
  }
  template <std::integral T>
  void AppendFixed(T value) {
    StoreFixed(Reserve(sizeof value), value);
    size_ += sizeof value;
  }

 private:
  static constexpr size_t kKeptBytes = size_t{3} << 19;

  [[gnu::noinline]] void Grow(size_t more) {
    const size_t capacity = std::max(size_ + more, capacity_ + capacity_ / 2 + 64);
    auto bytes = NewRawBytes(capacity);
    CopyBytes(bytes.get(), view());
    bytes_ = std::move(bytes);
    capacity_ = capacity;
  }

  RawBytes bytes_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace tidemark::internal

// Copying rows into a caller's buffer, back to back.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bindings/c/handles.h"

namespace tidemark::internal {

// A batch without room would look like the end of the rows.
template <typename Item>
absl::Status CheckRoom(const Item* batch, size_t capacity) {
  if (batch != nullptr && capacity != 0) return absl::OkStatus();
  return InvalidArgument("a batch needs an array with a capacity of at least 1");
}

// The buffer moves as it grows, so slices get their sizes first and their addresses at the end.
class BatchBytes {
 public:
  // Empties `buffer`. A `max_bytes` of 0 is no bound.
  BatchBytes(tidemark_buffer& buffer, size_t max_bytes)
      : bytes_(buffer.bytes), max_bytes_(max_bytes) {
    bytes_.clear();
  }

  bool full() const { return max_bytes_ != 0 && bytes_.size() >= max_bytes_; }

  tidemark_slice Add(std::string_view bytes) {
    bytes_ += bytes;
    return {nullptr, bytes.size()};
  }

  // Adds only the value.
  tidemark_row AddRow(Vnode vnode, tidemark_slice key, const std::optional<Row>& row) {
    if (!row) return {key, {}, 0, vnode, false};
    return {key, Add(row->value), row->time, vnode, true};
  }

  // To be called after the last Add, for each slice in the order of adding.
  void Place(tidemark_slice& slice) {
    slice.data = bytes_.data() + placed_;
    placed_ += slice.size;
  }

 private:
  std::string& bytes_;
  size_t max_bytes_;
  size_t placed_ = 0;
};

}  // namespace tidemark::internal

// Four bytes for each row of an index, in the order of the rows' ends, so that a search reads a few
// neighbouring cache lines and takes no branch. It is made when the index is loaded, and never
// stored.
//
// A row's mark is its last vnode and what follows the prefix that all last keys share, cut down to
// the bits in which the rows differ. Where marks tie, the index's own keys decide.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "sst/index.h"

namespace tidemark::internal {

// Borrows its bytes.
class IndexGuide {
 public:
  struct Rows {
    size_t begin;
    size_t end;
  };

  static constexpr size_t BytesFor(size_t rows) { return sizeof(Scale) + rows * sizeof(Mark); }
  // `out` has BytesFor(index.size()).
  static void Build(const Index& index, std::span<char> out);

  explicit IndexGuide(const char* built) : bytes_(built) {}

  // As index.CountEndingBefore, of the index that this was built from.
  size_t CountEndingBefore(const Index& index, Vnode vnode, std::string_view key) const {
    const Rows ties = Ties(vnode, key);
    return PartitionPoint(ties.begin, ties.end,
                          [&](size_t i) { return index.EndsBefore(i, vnode, key); });
  }
  // Rows before these end before (vnode, key), and those after them do not. Mostly there are none.
  Rows Ties(Vnode vnode, std::string_view key) const {
    Scale scale;
    std::memcpy(&scale, bytes_, sizeof scale);
    const Mark wanted = scale.MarkOf(vnode, key);
    const size_t begin = CountWhile(scale.rows, [&](size_t i) { return MarkAt(i) < wanted; });
    if (begin == scale.rows || MarkAt(begin) != wanted) [[likely]]
      return {begin, begin};
    return {begin, CountWhile(scale.rows, [&](size_t i) { return MarkAt(i) <= wanted; })};
  }

 private:
  using Mark = uint32_t;

  struct Scale {
    // Neither of these falls as (vnode, key) rises.
    uint64_t HeadOf(Vnode vnode, std::string_view key) const {
      const int order = CompareKeys(key.substr(0, prefix_size), {prefix.data(), prefix_size});
      const uint64_t head = order == 0  ? KeyHead(key.substr(prefix_size))
                            : order < 0 ? 0
                                        : UINT64_MAX;
      return uint64_t{vnode} << 48 | head >> 16;
    }
    Mark MarkOf(Vnode vnode, std::string_view key) const {
      const uint64_t above = std::max(HeadOf(vnode, key), lowest) - lowest;
      return static_cast<Mark>(std::min<uint64_t>(above >> shift, UINT32_MAX));
    }

    uint64_t lowest;
    uint32_t rows;
    uint8_t shift;
    uint8_t prefix_size;
    std::array<char, 34> prefix;
  };

  Mark MarkAt(size_t i) const { return LoadFixed<Mark>(bytes_ + BytesFor(i)); }

  const char* bytes_;
};

}  // namespace tidemark::internal

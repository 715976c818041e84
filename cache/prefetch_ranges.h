// The ranges of one file that one reader has asked for ahead of time, in the order it reads them.
//
// For one thread at a time. A fetch in flight owns its memory, so this can be destroyed at any time
// and waits for nothing.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "cache/cached_file.h"

namespace tidemark::internal {

class PrefetchRanges {
 public:
  // The blocks in a range, for the thread that fetches it to decode too.
  struct Decoding {
    // They may take so many times the range's bytes. That counts against the share for prefetch.
    static constexpr size_t kGrowth = 3;

    std::vector<Extent> blocks;  // In the order they will be read.
                                 // Null if it fails, or would give more than `most` bytes.
    std::function<BlockRef(Extent block, std::string_view bytes, size_t most)> decode;
  };

  explicit PrefetchRanges(std::shared_ptr<CachedFile> file) : file_(std::move(file)) {}

  // The largest range that the budget allows now. It leaves room for other readers.
  size_t Room() const;
  // Reads the range on the spot if that takes no waiting, and then returns true. Otherwise starts
  // its fetch in the background, as it always does if there are blocks to decode.
  bool Add(Extent extent, Decoding decoding = {});
  // Waits for the range that covers `extent`, and frees those before it. The view lasts until the
  // next call. Gives nothing if no range covers it or the fetch failed; its only error is
  // WouldBlock.
  absl::StatusOr<std::optional<std::string_view>> Take(Extent extent, Blocking blocking);
  // The same for a block that has been decoded. Null if it has not.
  BlockRef TakeDecoded(Extent extent, Blocking blocking);
  // How many ranges follow the one that covers `extent`, if one does.
  std::optional<size_t> RangesAfter(Extent extent) const;
  bool empty() const { return ranges_.empty(); }
  void Clear() { ranges_.clear(); }

 private:
  class Range;

  const std::shared_ptr<CachedFile> file_;
  std::vector<std::shared_ptr<Range>> ranges_;
};

}  // namespace tidemark::internal

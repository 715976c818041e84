// Reads one SST through the caches. Thread-safe.
//
// Making one does no I/O. Its top index stays in memory from the first use. So does a partition
// that is asked for often, while the budget's share for those lasts; the others and data blocks are
// the block cache's to evict. Errors name the file.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <optional>
#include <string>

#include "base/mutex.h"
#include "cache/prefetch_ranges.h"
#include "sst/data_block.h"
#include "sst/format.h"
#include "sst/partition.h"

namespace tidemark::internal {

// What a read does to the block cache.
enum class CacheUse : uint8_t {
  kFill,    // A block that is found counts as used, and one that is not is inserted.
  kBypass,  // Neither: for merges and long scans.
};

class SstReader {
 public:
  // The file must be the one that `info` describes: its size, and its footer's checksum.
  SstReader(std::shared_ptr<IoContext> io, std::shared_ptr<const FileInfo> info,
            CacheFileId cache_id);
  SstReader(const SstReader&) = delete;
  SstReader& operator=(const SstReader&) = delete;
  ~SstReader() { io().cache.Unpin(pinned_bytes_); }
  // For a file that no version describes. Takes its word for its id and the rest.
  static absl::StatusOr<std::shared_ptr<SstReader>> OpenLoose(std::shared_ptr<IoContext> io,
                                                              std::string name, uint64_t size);

  // Takes one read, unless the file's index is unusually large. The calls below need it.
  absl::Status Open(Blocking blocking) {
    return open_.load(std::memory_order_acquire) ? absl::OkStatus() : OpenSlowly(blocking);
  }
  // The same, from the last bytes of the file, which its writer still has.
  void OpenFrom(std::string_view tail) { OpenSlowly(Blocking::kNever, tail).IgnoreError(); }
  const Footer& footer() const { return footer_; }
  const Index& top() const { return top_; }
  IndexGuide top_guide() const { return IndexGuide(top_bytes_.data()); }

  // It does not outlive the reader.
  absl::StatusOr<Partition> ReadPartition(size_t index, Blocking blocking) {
    const Place& place = places_[index];
    if (place.state.load(std::memory_order_acquire) != Place::kPinned)
      return ReadUnpinned(index, blocking);
    Count(io().stats().cache.index_hits);
    return place.pinned.Borrow();
  }
  // A well-formed DataBlock's bytes, or null.
  BlockRef FindBlock(Extent extent, CacheUse use, const WantedBytes& wanted);
  // The same, from storage if need be. `ranges` may be null.
  absl::StatusOr<BlockRef> LoadBlock(Extent extent, CacheUse use, Blocking blocking,
                                     PrefetchRanges* ranges);

  // For ranges that LoadBlock will take these data blocks from. It may outlive the reader.
  PrefetchRanges::Decoding DecodingOf(std::vector<Extent> blocks) const;

  // `info()`, with the vnodes and samples that the file itself has. It must have a profile.
  absl::StatusOr<FileInfo> ReadProfile();

  // What a failure to read the file means to a user.
  absl::Status Explain(const absl::Status& status);
  bool is_damaged() const { return is_damaged_; }  // Some read of it has given DATA_LOSS.
  const FileInfo& info() const { return *info_; }
  const std::shared_ptr<CachedFile>& file() const { return file_; }
  IoContext& io() const { return file_->io(); }

 private:
  struct Place {
    // Below these, `state` counts the partition's hits in the cache.
    static constexpr uint8_t kBeingPinned = 8;
    static constexpr uint8_t kPinned = 9;

    std::atomic<uint8_t> state = 0;
    Partition pinned;
  };

  SstReader(std::shared_ptr<CachedFile> file, std::shared_ptr<const FileInfo> info);

  absl::StatusOr<Partition> ReadUnpinned(size_t index, Blocking blocking);
  void NoteHit(Place& place, const BlockRef& partition);

  absl::Status OpenSlowly(Blocking blocking, std::string_view tail = {});
  absl::Status ParseTail(std::string_view bytes, Blocking blocking);
  absl::Status ReadTail(Blocking blocking);
  absl::Status ParseTop(std::string_view frame);
  absl::StatusOr<BlockRef> DecodePartition(std::string_view frame, uint64_t offset) const;

  std::atomic<bool> open_ = false;
  std::atomic<bool> is_damaged_ = false;
  const std::shared_ptr<CachedFile> file_;
  const std::shared_ptr<const FileInfo> info_;
  // Written by the one thread that opens the file.
  Index top_;
  Footer footer_;
  std::string top_bytes_;      // The guide, and then the index.
  std::vector<Place> places_;  // One for each partition.
  MemoryCharge charge_;
  std::atomic<size_t> pinned_bytes_ = 0;

  Mutex mutex_;
  std::condition_variable opened_;
  bool opening_ TM_GUARDED_BY(mutex_) = false;
};

// DecodeFrame, and DATA_LOSS unless it is a well-formed data block.
absl::StatusOr<BlockRef> DecodeDataBlock(std::string_view frame, FileId file, uint64_t offset,
                                         MemoryBudget& budget);

}  // namespace tidemark::internal

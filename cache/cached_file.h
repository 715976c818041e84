// The raw bytes of one file, from the nearest place that has them: the reader's prefetch ranges,
// the disk cache's copy, a file block, or storage.
//
// Only remote files have file blocks. These have a fixed size and are aligned to the end of the
// file, where its index lies. All readers share them, with one fetch for each. Thread-safe.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "cache/io_context.h"

namespace tidemark::internal {

class PrefetchRanges;

struct Extent {
  uint64_t offset = 0;
  uint64_t size = 0;

  uint64_t end() const { return offset + size; }
  bool Contains(const Extent& other) const {
    return offset <= other.offset && other.size <= size &&
           other.offset - offset <= size - other.size;
  }
};

class CachedFile : public std::enable_shared_from_this<CachedFile> {
 public:
  using Consumer = absl::FunctionRef<absl::Status(std::string_view bytes)>;

  // `copy_name` is needed if `io` has a disk cache.
  CachedFile(std::shared_ptr<IoContext> io, std::string name, uint64_t size, CacheFileId cache_id,
             std::string copy_name = {});

  // Calls `consume` with the bytes of `extent`, which lies in the file. `ranges` may be null. Only
  // a failure of storage for these very bytes fails the read: if `consume` gives DATA_LOSS for what
  // may be of a copy, it is called again with what storage has.
  absl::Status Read(Extent extent, Blocking blocking, PrefetchRanges* ranges, Consumer consume);
  // The same, in one request of its own whatever is cached.
  absl::Status ReadAlone(Extent extent, Blocking blocking, Consumer consume);
  // Fetches the file block that holds `extent`, if one does; or has the kernel fetch a local one.
  void WarmFileBlock(Extent extent);
  // From the copy, or else by one request to storage. These two do not throw.
  absl::Status Fetch(uint64_t offset, std::span<char> out, Blocking blocking);
  absl::Status FetchFromStorage(uint64_t offset, std::span<char> out, Blocking blocking);
  void NoteExpiresSoon() const { io_->copies->NoteExpiresSoon(copy_name_); }

  IoContext& io() const { return *io_; }
  const std::string& name() const { return name_; }
  uint64_t size() const { return size_; }
  CacheFileId cache_id() const { return cache_id_; }

 private:
  using Fetcher = absl::Status (CachedFile::*)(uint64_t, std::span<char>, Blocking);

  absl::Status ReadBy(Fetcher fetch, Extent extent, Blocking blocking, Consumer consume);
  absl::Status Mend(absl::Status status, Extent extent, Blocking blocking, Consumer consume);
  std::string_view stem() const {
    return std::string_view(copy_name_).substr(0, copy_name_.find('.'));
  }
  void NoteMiss(size_t bytes);
  static void FetchCopy(const std::weak_ptr<CachedFile>& wanted);
  // The bytes of `extent`, kept alive by `block`. Nothing if the read has to fall through.
  std::optional<std::string_view> FromFileBlock(Extent extent, Blocking blocking, BlockRef& block);

  const std::shared_ptr<IoContext> io_;
  const std::string name_;
  const uint64_t size_;
  const CacheFileId cache_id_;
  const uint64_t block_bytes_;  // Of a file block. 0: there are none.
  const std::unique_ptr<ReadableFile> file_;
  const std::string copy_name_;
  std::atomic<bool> has_used_copy_ = false;
  std::atomic<bool> is_being_copied_ = false;
  std::atomic<uint64_t> small_misses_ = 0;  // These two are since a copy was last fetched.
  std::atomic<uint64_t> missed_bytes_ = 0;
};

}  // namespace tidemark::internal

// Writes one SST. For one thread at a time.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cache/io_context.h"
#include "sst/data_block.h"
#include "sst/format.h"
#include "sst/partition.h"
#include "sst/row_sampler.h"
#include "storage/early_sync.h"

namespace tidemark::internal {

struct SstOptions {
  FileId id;
  CacheFileId cache_id{};  // Blocks with a hot row go into the cache under it.
  Codec codec = Codec::kLz4;
  PrefixRule prefix = {};
  Sampling sampling = {};
};

class SstBuilder {
 public:
  SstBuilder(IoContext& io, std::unique_ptr<WritableFile> file, const SstOptions& options);

  // Rows come by vnode, key and falling epoch. `repeats_key` says that the row before has the same
  // vnode and key. After a failure, rows are ignored.
  void Add(Vnode vnode, const RowView& row, bool repeats_key, Successor successor = {});
  // The same for markers, which are kept until the rows have ended.
  void AddMarker(Vnode vnode, std::string_view prefix, Epoch epoch);
  const absl::Status& status() const { return status_; }
  // Markers and indexes wait in memory for the file's end.
  bool is_full() const {
    return raw_bytes_ >= io_.tuning.file_bytes ||
           marker_bytes_ + partition_bytes_ >= io_.tuning.held_index_bytes;
  }

  // After at least one row or marker. Makes the contents durable, and returns the file's rectangle,
  // with no sequence yet. If the last vnode goes on in another file, it gets an entry of its own,
  // since one rectangle would overlap that file's.
  absl::StatusOr<std::vector<FileEntry>> Finish(bool last_vnode_goes_on);

  // After that: the file's index and footer, if reading them back would be slow.
  std::string_view tail() const { return tail_.view(); }

 private:
  bool MustCutBefore(Vnode vnode, bool repeats_key) const;
  bool FollowsInOrder(const BlockHandle& block) const;
  void FinishBlock(std::optional<std::string_view> next_key);  // If one follows in the vnode.
  void CountBlock(const BlockHandle& block);
  void AddToIndex(BlockHandle handle, std::optional<std::string_view> next_key);
  void WriteMarkers();
  void Charge();
  void FinishPartition();
  void WriteFrame(std::string_view decoded, Codec codec);
  void WriteOut();
  uint64_t offset() const { return written_ + out_.size(); }

  IoContext& io_;
  const std::unique_ptr<WritableFile> file_;
  std::unique_ptr<DiskCache::Draft> copy_;  // May be null.
  EarlySync early_sync_;
  const SstOptions options_;
  size_t block_bytes_;  // More than usual where the index needs long keys.
  MemoryCharge charge_;
  absl::Status status_;

  DataBlock::Builder block_;
  BlockHandle block_handle_;
  size_t block_raw_bytes_ = 0;
  uint64_t hot_rows_ = 0;
  Epoch last_epoch_ = 0;
  EventTime last_time_ = 0;
  KeyHash last_hash_{};
  size_t prefix_size_ = 0;  // Of the last key's.

  std::string first_key_;  // These two are of the block that is being finished.
  std::string last_key_;
  std::optional<Vnode> previous_vnode_;  // These two are of the last block that was finished.
  std::string previous_key_;

  struct KeptMarker {
    std::string prefix;
    Epoch epoch;
    Vnode vnode;
  };
  std::deque<KeptMarker> markers_;
  size_t marker_bytes_ = 0;

  Index::Builder partition_;
  BlockHandle partition_handle_;
  std::vector<KeyHash> hashes_;

  // A partition that awaits the end of the data blocks.
  struct Finished {
    PagedVector<char> bytes;
    BlockHandle handle;
    std::string first_key;
    std::string last_key;
  };
  std::vector<Finished> partitions_;
  size_t partition_bytes_ = 0;

  ByteBuffer scratch_;
  ByteBuffer out_;
  uint64_t tail_from_ = UINT64_MAX;
  ByteBuffer tail_;
  uint64_t written_ = 0;
  uint64_t content_hash_ = 0;
  uint64_t raw_bytes_ = 0;
  PagedVector<VnodeUsage> usage_;
  RowSampler sampler_{options_.sampling, options_.prefix};
  Vnode last_real_vnode_ = 0;  // Of rows and markers. Set when the markers are written.
  FileEntry last_vnode_;
  FileEntry earlier_vnodes_;
};

}  // namespace tidemark::internal

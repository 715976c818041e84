// Writes one SST. For one thread at a time.
#pragma once

#include <memory>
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
  uint32_t prefix_length = 0;
};

class SstBuilder {
 public:
  SstBuilder(IoContext& io, std::unique_ptr<WritableFile> file, const SstOptions& options);

  // Rows come by vnode, key and falling epoch. `repeats_key` says that the row before has the same
  // vnode and key. After a failure, rows are ignored.
  void Add(Vnode vnode, const RowView& row, bool repeats_key);
  const absl::Status& status() const { return status_; }
  uint64_t raw_bytes() const { return raw_bytes_; }

  // After at least one row. Makes the contents durable, and returns the file's rectangle, with no
  // sequence yet. If the last vnode goes on in another file, it gets an entry of its own, since one
  // rectangle would overlap that file's.
  absl::StatusOr<std::vector<FileEntry>> Finish(bool last_vnode_goes_on);

 private:
  bool MustCutBefore(Vnode vnode, bool repeats_key) const;
  bool FollowsInOrder(const BlockHandle& block) const;
  void FinishBlock();
  void FinishPartition();
  void WriteFrame(std::string_view decoded, Codec codec);
  void WriteOut();
  uint64_t offset() const { return written_ + out_.size(); }

  IoContext& io_;
  const std::unique_ptr<WritableFile> file_;
  EarlySync early_sync_;
  const SstOptions options_;
  const size_t block_bytes_;
  MemoryCharge charge_;
  absl::Status status_;

  DataBlock::Builder block_;
  BlockHandle block_handle_;
  size_t block_raw_bytes_ = 0;
  uint64_t hot_rows_ = 0;
  Epoch last_epoch_ = 0;
  EventTime last_time_ = 0;
  KeyHash last_hash_{};

  Index::Builder partition_;
  BlockHandle partition_handle_;
  std::vector<KeyHash> hashes_;

  // A partition that awaits the end of the data blocks.
  struct Finished {
    std::string bytes;
    BlockHandle handle;
    std::string first_key;
    std::string last_key;
  };
  std::vector<Finished> partitions_;
  size_t partition_bytes_ = 0;

  ByteBuffer scratch_;
  ByteBuffer out_;
  uint64_t written_ = 0;
  uint64_t content_hash_ = 0;
  uint64_t raw_bytes_ = 0;
  std::vector<VnodeUsage> usage_;
  RowSampler sampler_;
  FileEntry last_vnode_;
  FileEntry earlier_vnodes_;
};

}  // namespace tidemark::internal

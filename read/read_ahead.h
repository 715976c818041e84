// What one scan or merge has asked for ahead of time, over all its files and vnodes.
//
// A reader that finds its few blocks cached, by us or by the kernel, makes no plan, allocates
// nothing and wakes no thread. For one thread at a time.
#pragma once

#include <memory>
#include <variant>

#include "base/hash_table.h"
#include "read/file_prefetcher.h"

namespace tidemark::internal {

// A file as a cursor sees it.
struct CursorFile {
  const FileEntry& entry;
  const std::shared_ptr<SstReader>& reader;
  bool is_spill;  // It is in a layer, not in the version.
};

class ReadAhead {
 public:
  // Borrows both.
  ReadAhead(const ReadPlan& plan, IoContext& io) : plan_(plan), io_(io) {}

  const ReadPlan& plan() const { return plan_; }
  // The block at `walker`, from the first place that has it. `is_first` in its file and vnode.
  absl::StatusOr<BlockRef> Load(const CursorFile& file, const BlockWalker& walker, bool is_first,
                                Blocking blocking);
  // Whether the last one was in the block cache, and so is not in the processor's.
  bool was_cached() const { return was_cached_; }
  bool keeps_cached() const {
    return plan_.cache_use == CacheUse::kFill && io_.storage->habits().keeps_cached;
  }
  // The cursor would have had to wait for the start of `query`.
  void Warm(const CursorFile& file, const BlockQuery& query);
  // Whether storage is slow enough that files to come are worth a look.
  bool WarmsAhead() const {
    return plan_.warmup != Warmup::kNone &&
           (has_waited_ || io_.storage->habits().always_warms_ahead);
  }
  void WarmAhead(const CursorFile& file, const BlockQuery& query);
  // The cursor has started `walker` in the file.
  void Enter(const CursorFile& file, BlockWalker& walker);
  // It has read all that it wants of the file in the walker's vnode.
  void Leave(const CursorFile& file, BlockWalker& walker);
  // For a seek.
  void Forget();

 private:
  FilePrefetcher* Find(const CursorFile& file);
  FilePrefetcher& Plan(const CursorFile& file);

  const ReadPlan& plan_;
  IoContext& io_;
  HashMap<const FileEntry*, std::unique_ptr<FilePrefetcher>> prefetchers_;
  HashMap<const FileEntry*, std::monostate> warming_;  // Until the cursor has its first block.
  HashMap<const FileEntry*, std::monostate> looked_at_;
  // From one vnode to the next, or a full cache would have them read again for each.
  HashMap<const FileEntry*, BlockWalker::HeldPartition> partitions_;
  uint64_t loaded_blocks_ = 0;
  bool has_waited_ = false;
  bool was_cached_ = false;
};

}  // namespace tidemark::internal

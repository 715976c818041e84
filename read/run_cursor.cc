#include "read/run_cursor.h"

#include "base/status.h"

namespace tidemark::internal {

RunCursor::RunCursor(const FileSet& files, const RunIndex::Run& run, const BlockQuery& query,
                     ReadAhead& ahead, std::optional<uint64_t> layer_rank, size_t first_batch_rows)
    : files_(files),
      run_(run),
      vnode_query_(query),
      ahead_(ahead),
      layer_rank_(layer_rank),
      step_(query.selection.reverse ? -1 : 1) {
  const KeyRange& keys = query.selection.keys;
  if (query.selection.reverse) {
    const auto starts_in_time = [&](size_t i) { return !keys.EndsBefore(run[i].min_key); };
    member_ = static_cast<ptrdiff_t>(PartitionPoint(0, run.size(), starts_in_time)) - 1;
  } else {
    member_ = static_cast<ptrdiff_t>(RunIndex::Seek(run, keys.lower));
  }
  batch_.Restart(first_batch_rows);
  EnterFile();
}

CursorFile RunCursor::FileAt(ptrdiff_t member) const {
  const FileIndex file = run_[static_cast<size_t>(member)].file;
  return {files_.entry(file), files_.reader(file), layer_rank_.has_value()};
}

std::optional<BlockQuery> RunCursor::FindFile(ptrdiff_t& member) const {
  for (; member >= 0 && member < std::ssize(run_); member += step_) {
    const CursorFile file = FileAt(member);
    if (!vnode_query_.selection.keys.Overlaps(file.entry.min_key, file.entry.max_key)) break;
    if (auto query = ahead_.plan().QueryFor(vnode_query_, file.entry, file.is_spill)) return query;
  }
  return std::nullopt;
}

void RunCursor::EnterFile() {
  const std::optional<BlockQuery> query = FindFile(member_);
  state_ = query ? State::kAtFile : State::kEnded;
  if (query) query_ = *query;
  is_first_block_ = true;
}

void RunCursor::WarmNextFile() {
  if (!ahead_.WarmsAhead()) return;
  const FileEntry& entry = FileAt(member_).entry;
  const std::optional<uint64_t>& limit = ahead_.plan().limit;
  if (limit && *limit < entry.usage.rows / entry.vnodes.size()) return;
  ptrdiff_t next = member_ + step_;
  if (const std::optional<BlockQuery> query = FindFile(next))
    ahead_.WarmAhead(FileAt(next), *query);
}

void RunCursor::WarmAheadUnlessIn(Vnode current) const {
  if (!empty() && !FileAt(member_).entry.vnodes.Contains(current))
    ahead_.WarmAhead(FileAt(member_), query_);
}

void RunCursor::Warm() {
  if (ahead_.plan().warmup == Warmup::kNone) return;
  if (IsWouldBlock(Settle(Blocking::kNever))) ahead_.Warm(FileAt(member_), query_);
}

absl::Status RunCursor::Settle(Blocking blocking) {
  while (state_ != State::kInBlock && state_ != State::kEnded) {
    const CursorFile file = FileAt(member_);
    if (blocking == Blocking::kAllowed && is_first_block_) WarmNextFile();
    if (state_ == State::kAtFile) {
      TM_RETURN_IF_ERROR(file.reader->Open(blocking));
      walker_.Start(*file.reader, query_);
      ahead_.Enter(file, walker_);
      state_ = State::kBetweenBlocks;
    }
    if (state_ == State::kBetweenBlocks) {
      TM_ASSIGN_OR_RETURN(const bool more, walker_.Next(blocking));
      if (!more) {
        ahead_.Leave(file, walker_);
        member_ += step_;
        EnterFile();
        continue;
      }
      state_ = State::kAtBlock;
    }
    TM_ASSIGN_OR_RETURN(BlockRef bytes, ahead_.Load(file, walker_, is_first_block_, blocking));
    EnterBlock(std::move(bytes));
  }
  return absl::OkStatus();
}

void RunCursor::EnterBlock(BlockRef bytes) {
  const FileEntry& entry = FileAt(member_).entry;
  const BlockHandle& handle = walker_.handle();
  const KeyRange& keys = query_.selection.keys;
  block_ = DataBlock(std::move(bytes), entry.is_spill ? entry.min_epoch : 0);
  begin_ = KeyLess(handle.first_key, keys.lower) ? block_.LowerBound(keys.lower) : 0;
  end_ = keys.upper && keys.EndsBefore(handle.last_key) ? block_.LowerBound(*keys.upper)
                                                        : block_.size();
  if (ahead_.keeps_cached()) block_.MarkAllHot();
  if (is_first_block_) {
    if (begin_ < end_) block_.PrefetchValue(step_ > 0 ? begin_ : end_ - 1);
    // Where scans start is as hot as what gets find.
    if (begin_ < end_ && ahead_.plan().cache_use == CacheUse::kFill)
      block_.MarkHot(step_ > 0 ? begin_ : end_ - 1);
    WarmNextFile();
  }
  is_first_block_ = false;
  state_ = State::kInBlock;
}

absl::Status RunCursor::Next(Batch& batch) {
  batch_.Clear();
  while (true) {
    if (state_ == State::kInBlock) {
      SelectRows(block_, query_.selection, begin_, end_, batch_);
      if (!batch_.empty()) break;
      state_ = State::kBetweenBlocks;
      block_.Release();
    }
    TM_RETURN_IF_ERROR(Settle(Blocking::kAllowed));
    if (state_ == State::kEnded) {
      batch = {};
      return absl::OkStatus();
    }
  }
  if (!block_.shared().empty()) batch_.Prepend(block_.shared(), whole_keys_);
  if (ahead_.was_cached()) {
    for (const RowView& row : batch_.rows()) PrefetchLine(row.value.end() - 1);
  }
  batch = {batch_.rows(), layer_rank_ ? *layer_rank_ : FileAt(member_).entry.sequence};
  return absl::OkStatus();
}

}  // namespace tidemark::internal

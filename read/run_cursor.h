// One vnode's rows in one run: file after file, each opened only when the merge gets near it.
#pragma once

#include <optional>

#include "read/read_ahead.h"

namespace tidemark::internal {

class RunCursor final : public Cursor {
 public:
  // Borrows everything. The files of a layer all have `layer_rank`; others rank by sequence.
  RunCursor(const FileSet& files, const RunIndex::Run& run, const BlockQuery& query,
            ReadAhead& ahead, std::optional<uint64_t> layer_rank, size_t first_batch_rows);

  // Whether it is plain, without any read, that there are no rows.
  bool empty() const { return state_ == State::kEnded; }
  void Warm() override;
  absl::Status Next(Batch& batch) override;
  // For a cursor whose vnode is yet to come: warms its first file, unless that has `current` too.
  void WarmAheadUnlessIn(Vnode current) const;

 private:
  enum class State : uint8_t { kAtFile, kBetweenBlocks, kAtBlock, kInBlock, kEnded };

  CursorFile FileAt(ptrdiff_t member) const;
  // From `member` on, the first whose file has something for the query.
  std::optional<BlockQuery> FindFile(ptrdiff_t& member) const;
  void EnterFile();
  void WarmNextFile();
  // Goes on until the state is kInBlock or kEnded. After WouldBlock it can be called again.
  absl::Status Settle(Blocking blocking);
  void EnterBlock(BlockRef bytes);

  const FileSet& files_;
  const RunIndex::Run& run_;
  const BlockQuery& vnode_query_;
  ReadAhead& ahead_;
  const std::optional<uint64_t> layer_rank_;
  const ptrdiff_t step_;

  State state_ = State::kEnded;
  ptrdiff_t member_ = 0;
  BlockQuery query_;
  bool is_first_block_ = true;
  BlockWalker walker_;
  DataBlock block_;
  size_t begin_ = 0;
  size_t end_ = 0;
  BatchBuffer batch_;
  ByteBuffer whole_keys_;  // Of the batch, if its block has them in two parts.
};

}  // namespace tidemark::internal

// The watermarks of one table, for every retained epoch.
//
// A value whose copies share their history, so copying and each change cost the same however long
// that is. Invariant: for each vnode, bounds only move forward as epochs rise.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "version/history.h"
#include "version/vnode_watermarks.h"

namespace tidemark::internal {

struct EpochWatermarks {
  Epoch epoch = 0;
  std::vector<Watermark> groups;
};

class TableWatermarks {
 public:
  explicit TableWatermarks(WatermarkKind kind);

  // `epoch` is above last_moved(). Records only what moves.
  void Append(Epoch epoch, std::span<const Watermark> watermarks);
  // Forgets how things stood before `safe_epoch`. Every vnode keeps its bound at that epoch.
  void Fold(Epoch safe_epoch);
  bool CanFold(Epoch safe_epoch) const {
    return !steps_.empty() && steps_.front().epoch <= safe_epoch;
  }
  // Forgets what came after `epoch`, which is not below the last fold.
  void RollBack(Epoch epoch);

  // `epoch` is not below the last fold.
  std::shared_ptr<const VnodeWatermarks> At(Epoch epoch) const;
  const std::shared_ptr<const VnodeWatermarks>& folded() const { return folded_; }
  const std::shared_ptr<const VnodeWatermarks>& latest() const { return latest_; }
  Epoch last_moved() const { return steps_.empty() ? folded_epoch_ : steps_.back().epoch; }

  // About what the epochs since the fold take in memory.
  size_t history_bytes() const {
    return steps_.empty() ? 0 : steps_.back().bytes_so_far - steps_.front().bytes_so_far;
  }

  // What is stored: all bounds as of the fold, then the vnodes that moved in each later epoch.
  std::vector<EpochWatermarks> Epochs() const;

 private:
  struct Step {
    Epoch epoch;
    std::vector<Watermark> moved;
    // The outcome is kept once the steps since the last kept one are a fair part of its size. So
    // memory follows what moved, and At replays little.
    std::shared_ptr<const VnodeWatermarks> outcome;
    size_t unkept_groups;
    size_t bytes_so_far;  // Of this and the steps before, folded or not.
  };

  size_t StepsUpTo(Epoch epoch) const;

  Epoch folded_epoch_ = 0;  // Of the last step that was folded.
  std::shared_ptr<const VnodeWatermarks> folded_;
  std::shared_ptr<const VnodeWatermarks> latest_;
  History<Step> steps_;
};

}  // namespace tidemark::internal

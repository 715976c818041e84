// Keeps the number of a table's journal layers logarithmic, by fusing neighbours of a like size.
//
// A fusion is spread over the commits that follow it, by whole vnodes, so each one's share mostly
// fits in the wait for its sync. Until it ends, readers see its inputs. For one thread at a time.
#pragma once

#include <vector>

#include "buffer/segment_fusion.h"
#include "read/table_view.h"

namespace tidemark::internal {

class LayerFuser {
 public:
  // Borrows the budget.
  explicit LayerFuser(MemoryBudget& budget) : budget_(budget) {}

  // Takes the layers that the last call left, with one more at the end. Those with rows of records
  // up to `fixed_through` are left alone, and may have gone.
  void Advance(std::vector<Layer>& layers, VersionNumber fixed_through, Epoch safe_epoch);
  // Gives up the fusions that have inputs of records up to this one, and so frees those.
  void ForgetThrough(VersionNumber record);

 private:
  struct Job {
    VersionNumber first_record;
    SegmentFusion fusion;
  };

  bool IsTaken(const Layer& layer) const;
  void StartJobs(std::span<const Layer> layers, VersionNumber fixed_through, Epoch safe_epoch);

  MemoryBudget& budget_;
  std::vector<Job> jobs_;
};

}  // namespace tidemark::internal

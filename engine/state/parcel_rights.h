// Who may write a table's parcels out. Each right ends with its scope; see pending_rows.h.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/state/pending_rows.h"

namespace tidemark::internal {

// Neighbouring parcels that are to become one spill.
struct SpillInput {
  bool is_of_one_epoch() const {
    return layers.front().rows.min_epoch == layers.back().rows.max_epoch;
  }

  std::vector<Layer> layers;  // Oldest first.
  TableView beneath;
  VnodeSet vnodes;
  Selection epochs = {};  // Of the layers' rows, those to take.
};

// To a parcel in memory. Until Begin it pins no memory, and a commit may take the parcel away.
class PendingRows::SpillRight {
 public:
  SpillRight(std::shared_ptr<PendingRows> rows, std::weak_ptr<Parcel> parcel);
  SpillRight(const SpillRight&) = delete;
  SpillRight& operator=(const SpillRight&) = delete;
  ~SpillRight();

  bool is_held() const { return !queued_.expired(); }
  // Nothing if it is too late. It takes along the neighbours in memory, and the small spills just
  // before them, which keeps the files few when many writers share a budget.
  std::optional<SpillInput> Begin(Epoch admitted, const Tuning& tuning);
  void Finish(const std::shared_ptr<const FileSet>& written);

 private:
  friend class MergeRight;
  friend class CommitRight;

  // Leaves one parcel of `written` in the place of all, or none if that is empty.
  static void Join(PendingRows& rows, const Parcels& all,
                   const std::shared_ptr<const FileSet>& written) TM_REQUIRES(rows.mutex_);
  static SpillInput InputOf(const PendingRows& rows, const Parcels& all) TM_REQUIRES(rows.mutex_);

  const std::shared_ptr<PendingRows> rows_;
  std::weak_ptr<Parcel> queued_;
  Parcels spilling_;
};

// To neighbouring spills. It holds up no commit: one that takes any of them makes it void.
class PendingRows::MergeRight {
 public:
  MergeRight(std::shared_ptr<PendingRows> rows, std::span<const Spilled> spills);
  MergeRight(const MergeRight&) = delete;
  MergeRight& operator=(const MergeRight&) = delete;
  ~MergeRight();

  bool is_held() const;
  std::optional<SpillInput> Begin() const;
  bool Finish(const std::shared_ptr<const FileSet>& written);  // False if it was void.

 private:
  bool IsHeld() const TM_REQUIRES(rows_->mutex_);

  const std::shared_ptr<PendingRows> rows_;
  Parcels parcels_;
};

// To all that is sealed through an epoch.
class PendingRows::CommitRight {
 public:
  using WriteSpill =
      absl::FunctionRef<absl::StatusOr<std::shared_ptr<const FileSet>>(const SpillInput&)>;

  CommitRight(std::shared_ptr<PendingRows> rows, Epoch epoch);
  CommitRight(const CommitRight&) = delete;
  CommitRight& operator=(const CommitRight&) = delete;
  ~CommitRight();

  // Once. Waits for the spills of those parcels, and splits any that goes on past the epoch.
  absl::Status Take(WriteSpill write);
  const std::vector<Layer>& layers() const { return layers_; }                    // Oldest first.
  const std::vector<EpochWatermarks>& watermarks() const { return watermarks_; }  // In no order.

 private:
  absl::Status Split(const std::shared_ptr<Parcel>& parcel, WriteSpill write)
      TM_REQUIRES(rows_->mutex_);

  const std::shared_ptr<PendingRows> rows_;
  const Epoch epoch_;
  Parcels parcels_;
  std::vector<Layer> layers_;
  std::vector<EpochWatermarks> watermarks_;
};

}  // namespace tidemark::internal

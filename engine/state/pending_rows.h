// The owner of one table's uncommitted rows, from when a writer freezes them until their commit,
// and of its writers' seats. Thread-safe.
//
// Frozen rows are parcels. Whoever writes one out holds a right to it, which ends with its scope.
//
//   kResting ──SpillRight──▶ kQueued ──Begin──▶ kSpilling ──▶ kResting, in files if it finished
//   kResting, kQueued ──CommitRight──▶ kCommitting ──▶ kGone, or kResting if the commit failed
//
// Discard, rollback and drop make any parcel kGone.
//
// Invariants:
// - Open seats share no vnode. A seat stays after its writer until its last seal is committed, and
//   a later seat over its vnodes seals only later epochs.
// - A seat's parcels are in the order of their freezing, so sealed ones come first, by epoch.
// - A commit's rows leave the parcels and enter the committed view in one step, so a writer sees
//   them exactly once.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/state/store_state.h"
#include "engine/state/vnode_index.h"

namespace tidemark::internal {

class PendingRows : public std::enable_shared_from_this<PendingRows> {
 private:
  struct Place;
  using Places = std::list<Place>;

 public:
  struct Parcel;
  struct Spillable {
    std::weak_ptr<Parcel> parcel;
    size_t bytes;
  };
  class Seat;
  class SpillRight;
  class CommitRight;

  PendingRows(Executor& executor, const TableVersion& table, std::shared_ptr<const TableView> view)
      : executor_(executor), id_(table.id), name_(table.name), committed_(std::move(view)) {}

  TableId id() const { return id_; }

  // Its writer can seal only above `floor`. FAILED_PRECONDITION if a vnode is taken.
  absl::StatusOr<Seat> TakeSeat(const VnodeSet& vnodes, Epoch floor);
  absl::Status CheckNoWriter() const;
  absl::Status CheckSealedThrough(Epoch epoch) const;  // By every open writer.
  bool HasSealedThrough(Epoch epoch) const;            // Rows or watermarks.

  std::vector<Spillable> ListSpillable() const;
  std::vector<Layer> ListLayers(bool with_unsealed) const;

  // `delta` has made `view` of the table, or null if it dropped it.
  void Follow(const Delta& delta, std::shared_ptr<const TableView> view) noexcept;

 private:
  enum class State : uint8_t { kResting, kQueued, kSpilling, kCommitting, kGone };
  using Parcels = std::vector<std::shared_ptr<Parcel>>;

  struct Place {
    Place(VnodeSet owned, uint64_t count, Epoch floor)
        : vnodes(std::move(owned)), number(count), sealed_through(floor) {}
    void ResetView();

    const VnodeSet vnodes;
    const uint64_t number;        // In the order they were taken.
    bool follows_others = false;  // Some of its vnodes had a place when it was taken.
    bool is_open = true;
    Epoch sealed_through;
    bool awaits_commit = false;  // Of its last seal.
    Parcels parcels;
    std::vector<EpochWatermarks> watermarks;

    // Made on demand and reset at each change, so that an idle writer pins nothing.
    Mutex view_mutex;
    std::shared_ptr<const TableView> view TM_GUARDED_BY(view_mutex);
  };

  // Those that have any of `vnodes`, in the order they were taken.
  std::vector<const Place*> PlacesOver(const VnodeSet& vnodes) const TM_REQUIRES(mutex_);
  Places::iterator Erase(Places::iterator place) noexcept TM_REQUIRES(mutex_);
  bool MaySpill(const Parcel& parcel) const TM_REQUIRES(mutex_);
  // Removes a place's parcels that match, and gives whether there were any.
  template <typename Predicate>
  bool Remove(Place& place, Predicate matches) TM_REQUIRES(mutex_);

  Executor& executor_;
  const TableId id_;
  const std::string name_;

  mutable Mutex mutex_;  // Guards the places and parcels too.
  std::condition_variable spill_ended_;
  std::shared_ptr<const TableView> committed_ TM_GUARDED_BY(mutex_);
  Places places_ TM_GUARDED_BY(mutex_);  // In the order they were taken.
  VnodeIndex<const Place*> by_vnode_ TM_GUARDED_BY(mutex_);
  Epoch awaited_through_ TM_GUARDED_BY(mutex_) = 0;  // By a commit: no spill of these may begin.
};

// One writer's vnodes. For one thread at a time. Destroying it discards what is not sealed.
class PendingRows::Seat {
 public:
  Seat(Seat&&) noexcept = default;
  Seat& operator=(Seat&&) = delete;
  ~Seat();

  const VnodeSet& vnodes() const { return place_->vnodes; }
  Epoch floor() const { return floor_; }  // When it was taken.
  // What earlier writers of its vnodes have sealed, and is not committed.
  std::vector<Watermark> EarlierWatermarks() const;
  // All that lies beneath the writer's active rows.
  std::shared_ptr<const TableView> View();

  // If one of these two throws, nothing has changed.
  Spillable Add(std::shared_ptr<const Segment> rows);
  void Seal(Epoch epoch, std::vector<Watermark> moved);
  void Discard() noexcept;

 private:
  friend class PendingRows;
  Seat(std::shared_ptr<PendingRows> rows, Places::iterator place)
      : rows_(std::move(rows)), place_(place), floor_(place->sealed_through) {}

  std::shared_ptr<PendingRows> rows_;
  Places::iterator place_;
  Epoch floor_;
};

// Until Begin it pins no memory, and a commit may take the parcel away.
class PendingRows::SpillRight {
 public:
  SpillRight(std::shared_ptr<PendingRows> rows, std::weak_ptr<Parcel> parcel);
  SpillRight(const SpillRight&) = delete;
  SpillRight& operator=(const SpillRight&) = delete;
  ~SpillRight();

  bool is_held() const { return !queued_.expired(); }
  // What to write, oldest first; nothing if it is too late. It takes along the small spills of the
  // same epoch just before, which keeps the files few when many tables share a budget.
  std::vector<Layer> Begin(const Tuning& tuning);
  void Finish(const FileSet& written);

 private:
  const std::shared_ptr<PendingRows> rows_;
  std::weak_ptr<Parcel> queued_;
  Parcels spilling_;
};

// Of all that is sealed through an epoch. Making one waits for the spills of those parcels.
class PendingRows::CommitRight {
 public:
  CommitRight(std::shared_ptr<PendingRows> rows, Epoch epoch);
  CommitRight(const CommitRight&) = delete;
  CommitRight& operator=(const CommitRight&) = delete;
  ~CommitRight();

  const std::vector<Layer>& layers() const { return layers_; }                    // Oldest first.
  const std::vector<EpochWatermarks>& watermarks() const { return watermarks_; }  // In no order.

 private:
  const std::shared_ptr<PendingRows> rows_;
  Parcels parcels_;
  std::vector<Layer> layers_;
  std::vector<EpochWatermarks> watermarks_;
};

}  // namespace tidemark::internal

// The owner of one table's uncommitted rows, from when a writer freezes them until their commit,
// and of its writers' seats. Thread-safe.
//
// Frozen rows are parcels. Whoever writes one out holds a right to it; see parcel_rights.h.
//
//   kResting ──SpillRight──▶ kQueued ──Begin──▶ kSpilling ──▶ kResting, in files if it finished
//   kResting, kQueued ──CommitRight──▶ kCommitting ──▶ kGone, or kResting if the commit failed
//
// Discard, rollback and drop make any parcel kGone, and so does being joined into another.
//
// Invariants:
// - Open seats share no vnode. A seat stays after its writer until its last seal is committed, and
//   a later seat over its vnodes seals only later epochs.
// - A seat's parcels are in the order of their freezing, so sealed ones come first, by epoch.
// - A parcel is unsealed, or of one epoch, or a spill of several sealed ones.
// - A commit's rows leave the parcels and enter the committed view in one step, so a writer sees
//   them exactly once.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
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
  struct Spilled {
    std::weak_ptr<Parcel> parcel;
    Layer layer;
    bool is_merging;
  };
  // What would keep the reads of some seats as cheap as after a commit.
  struct Backlog {
    std::vector<Spillable> to_spill;
    std::vector<std::vector<Spilled>> stacks;  // Neighbours that may be merged, oldest first.
  };
  class Seat;
  class SpillRight;
  class MergeRight;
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
  // Of the seats over a vnode. Commits are under way up to `admitted`.
  Backlog BacklogOver(Vnode vnode, Epoch admitted) const;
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
    size_t merging = 0;  // Of those.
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
  bool Remove(Place& place, absl::FunctionRef<bool(const Parcel&)> matches) TM_REQUIRES(mutex_);
  // What the place's writer reads: all of it, or what lies beneath one of its parcels.
  TableView ViewOf(const Place& place, const Parcel* beneath = nullptr) const TM_REQUIRES(mutex_);
  void ResetViewsOf(Place& place) TM_REQUIRES(mutex_);  // And of those who follow it.

  Executor& executor_;
  const TableId id_;
  const std::string name_;

  mutable Mutex mutex_;  // Guards the places and parcels too.
  std::condition_variable right_ended_;
  std::shared_ptr<const TableView> committed_ TM_GUARDED_BY(mutex_);
  Places places_ TM_GUARDED_BY(mutex_);  // In the order they were taken.
  VnodeIndex<const Place*> by_vnode_ TM_GUARDED_BY(mutex_);
  Epoch awaited_through_ TM_GUARDED_BY(mutex_) = 0;  // By a commit, which alone may change these.
};

struct PendingRows::Parcel {
  bool IsSealedThrough(Epoch epoch) const { return sealed_as && *sealed_as <= epoch; }
  bool HasRowsThrough(Epoch epoch) const { return sealed_as && layer.rows.min_epoch <= epoch; }
  // With the next. Epochs that will be committed apart stay apart, as far as that is known.
  bool MayJoin(const Parcel& newer, Epoch admitted) const {
    return !is_split && !newer.is_split &&
           (sealed_as == newer.sealed_as || (newer.sealed_as && !HasRowsThrough(admitted)));
  }

  Layer layer;                          // To readers, unsealed rows are of the last epoch there is.
  Place* place;                         // Until it is kGone.
  std::optional<Epoch> sealed_as = {};  // Its last epoch.
  State state = State::kResting;
  bool is_merging = false;
  bool is_split = false;  // A commit has ended inside the parcel that it was part of.
};

// The same files, with all their rows counting as of one epoch.
std::shared_ptr<const FileSet> SpillOfEpoch(const FileSet& files, Epoch epoch);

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
  bool Seal(Epoch epoch, std::vector<Watermark> moved);  // Whether there may be a backlog.
  void Discard() noexcept;

  // Gives a call that waits while the seat has more than so many spills, and some are being merged.
  // It may be made from any thread while the seat is open. Empty if there is no need.
  std::function<void()> PaceFor(size_t spills) const;

 private:
  friend class PendingRows;
  Seat(std::shared_ptr<PendingRows> rows, Places::iterator place)
      : rows_(std::move(rows)), place_(place), floor_(place->sealed_through) {}

  std::shared_ptr<PendingRows> rows_;
  Places::iterator place_;
  Epoch floor_;
};

}  // namespace tidemark::internal

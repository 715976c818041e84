#include "engine/state/pending_rows.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"
#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {

struct PendingRows::Parcel {
  bool IsSealedThrough(Epoch epoch) const { return sealed_as && *sealed_as <= epoch; }

  Layer layer;   // To readers, unsealed rows are of the last epoch there is.
  Place* place;  // Until it is kGone.
  std::optional<Epoch> sealed_as = {};
  State state = State::kResting;
};

namespace {

std::shared_ptr<const FileSet> SpillOfEpoch(const FileSet& files, Epoch epoch) {
  FileList labelled;
  for (const FileEntryPtr& entry : files.entries()) {
    auto copy = std::make_shared<FileEntry>(*entry);
    copy->is_spill = true;
    copy->min_epoch = copy->max_epoch = epoch;
    labelled.push_back(std::move(copy));
  }
  FileIndex next = 0;
  return std::make_shared<const FileSet>(
      std::move(labelled), [&](const auto& /*info*/) { return files.reader(next++); });
}

void SortByEpoch(std::span<Layer> layers) {
  std::ranges::stable_sort(layers, {}, [](const Layer& layer) { return layer.rows.min_epoch; });
}

}  // namespace

void PendingRows::Place::ResetView() {
  const MutexLock lock(view_mutex);
  view.reset();
}

std::vector<const PendingRows::Place*> PendingRows::PlacesOver(const VnodeSet& vnodes) const {
  std::vector<const Place*> found;
  by_vnode_.ForEachNear(vnodes, [&](const Place* place) { found.push_back(place); });
  std::ranges::sort(found, {}, &Place::number);
  found.erase(std::ranges::unique(found).begin(), found.end());
  std::erase_if(found, [&](const Place* place) { return !place->vnodes.Intersects(vnodes); });
  return found;
}

PendingRows::Places::iterator PendingRows::Erase(Places::iterator place) noexcept {
  by_vnode_.Remove(place->vnodes, &*place);
  return places_.erase(place);
}

bool PendingRows::MaySpill(const Parcel& parcel) const {
  return !parcel.layer.spill && !parcel.IsSealedThrough(awaited_through_);
}

template <typename Predicate>
bool PendingRows::Remove(Place& place, Predicate matches) {
  return 0 < std::erase_if(place.parcels, [&](const std::shared_ptr<Parcel>& parcel) {
           if (!matches(*parcel)) return false;
           parcel->state = State::kGone;
           return true;
         });
}

absl::StatusOr<PendingRows::Seat> PendingRows::TakeSeat(const VnodeSet& vnodes, Epoch floor) {
  const MutexLock lock(mutex_);
  const std::vector<const Place*> others = PlacesOver(vnodes);
  for (const Place* other : others) {
    if (other->is_open) {
      return FailedPrecondition("vnodes ", (other->vnodes & vnodes).ToString(), " of table ",
                                Quote(name_), " have an open writer; destroy that first");
    }
    floor = std::max(floor, other->sealed_through);
  }
  const uint64_t number = places_.empty() ? 0 : places_.back().number + 1;
  const auto place = places_.emplace(places_.end(), vnodes, number, floor);
  absl::Cleanup undo = [&] {
    mutex_.AssumeHeld();
    Erase(place);
  };
  place->follows_others = !others.empty();
  by_vnode_.Add(vnodes, &*place);
  std::move(undo).Cancel();
  return Seat(shared_from_this(), place);
}

absl::Status PendingRows::CheckNoWriter() const {
  const MutexLock lock(mutex_);
  const auto open = std::ranges::find(places_, true, &Place::is_open);
  if (open == places_.end()) return absl::OkStatus();
  return FailedPrecondition("table ", Quote(name_), " has an open writer, of vnodes ",
                            open->vnodes.ToString(), "; destroy that first");
}

absl::Status PendingRows::CheckSealedThrough(Epoch epoch) const {
  const MutexLock lock(mutex_);
  for (const Place& place : places_) {
    if (!place.is_open || place.sealed_through >= epoch) continue;
    return FailedPrecondition("cannot commit epoch ", epoch, ": the writer of vnodes ",
                              place.vnodes.ToString(), " of table ", Quote(name_),
                              " can still seal it; seal or destroy that first");
  }
  return absl::OkStatus();
}

bool PendingRows::HasSealedThrough(Epoch epoch) const {
  const MutexLock lock(mutex_);
  return std::ranges::any_of(places_, [&](const Place& place) {
    return (!place.parcels.empty() && place.parcels[0]->IsSealedThrough(epoch)) ||
           (!place.watermarks.empty() && place.watermarks[0].epoch <= epoch);
  });
}

std::vector<PendingRows::Spillable> PendingRows::ListSpillable() const {
  std::vector<Spillable> found;
  const MutexLock lock(mutex_);
  for (const Place& place : places_) {
    for (const auto& parcel : place.parcels) {
      if (parcel->state == State::kResting && MaySpill(*parcel))
        found.push_back({parcel, parcel->layer.rows.segment->memory_bytes()});
    }
  }
  return found;
}

std::vector<Layer> PendingRows::ListLayers(bool with_unsealed) const {
  std::vector<Layer> layers;
  const MutexLock lock(mutex_);
  for (const Place& place : places_) {
    for (const auto& parcel : place.parcels) {
      if (with_unsealed || parcel->sealed_as) layers.push_back(parcel->layer);
    }
  }
  return layers;
}

void PendingRows::Follow(const Delta& delta, std::shared_ptr<const TableView> view) noexcept {
  const MutexLock lock(mutex_);
  const bool drops_all = delta.rollback || view == nullptr;
  bool has_changed = committed_ != view;
  committed_.swap(view);
  for (Place& place : places_) {
    if (drops_all) {
      TM_CHECK(!place.is_open);
      Remove(place, [](const Parcel& /*any*/) { return true; });
      place.awaits_commit = false;
    } else if (delta.commit) {
      const Epoch epoch = delta.commit->epoch;
      has_changed |= Remove(place, [&](const Parcel& parcel) {
        TM_CHECK(parcel.IsSealedThrough(epoch) == (parcel.state == State::kCommitting));
        return parcel.state == State::kCommitting;
      });
      std::erase_if(place.watermarks, [&](const auto& sealed) { return sealed.epoch <= epoch; });
      place.awaits_commit &= place.sealed_through > epoch;
    }
    if (has_changed) place.ResetView();
  }
  for (auto place = places_.begin(); place != places_.end();)
    place = place->is_open || place->awaits_commit ? std::next(place) : Erase(place);
}

PendingRows::Seat::~Seat() {
  if (!rows_) return;
  Discard();
  const MutexLock lock(rows_->mutex_);
  place_->is_open = false;
  if (place_->awaits_commit) return;
  TM_CHECK(place_->parcels.empty() && place_->watermarks.empty());
  rows_->Erase(place_);
}

std::vector<Watermark> PendingRows::Seat::EarlierWatermarks() const {
  std::vector<Watermark> sealed;
  const MutexLock lock(rows_->mutex_);
  for (const Place* place : rows_->PlacesOver(vnodes())) {
    for (const EpochWatermarks& step : place->watermarks)
      sealed.insert(sealed.end(), step.groups.begin(), step.groups.end());
  }
  return sealed;
}

std::shared_ptr<const TableView> PendingRows::Seat::View() {
  Place& own = *place_;
  if (const MutexLock lock(own.view_mutex); own.view) [[likely]]
    return own.view;
  const MutexLock rows_lock(rows_->mutex_);
  auto view = std::make_shared<TableView>(*rows_->committed_);
  const size_t committed = view->layers.size();
  const auto add_layers = [&](const Place* place) {
    for (const auto& parcel : place->parcels) view->layers.push_back(parcel->layer);
  };
  if (own.follows_others) {
    std::ranges::for_each(rows_->PlacesOver(own.vnodes), add_layers);
  } else {
    add_layers(&own);
  }
  SortByEpoch(std::span(view->layers).subspan(committed));
  const MutexLock lock(own.view_mutex);
  return own.view = std::move(view);
}

PendingRows::Spillable PendingRows::Seat::Add(std::shared_ptr<const Segment> rows) {
  const size_t bytes = rows->memory_bytes();
  const auto parcel =
      std::make_shared<Parcel>(Parcel{{{std::move(rows), kMaxEpoch, kMaxEpoch}}, &*place_});
  const MutexLock lock(rows_->mutex_);
  place_->parcels.push_back(parcel);
  place_->ResetView();
  return {parcel, bytes};
}

void PendingRows::Seat::Seal(Epoch epoch, std::vector<Watermark> moved) {
  const MutexLock lock(rows_->mutex_);
  TM_CHECK(epoch > place_->sealed_through);
  absl::InlinedVector<std::pair<Parcel*, std::shared_ptr<const FileSet>>, 2> unsealed;
  for (auto it = place_->parcels.rbegin(); it != place_->parcels.rend() && !(*it)->sealed_as;
       ++it) {
    const std::shared_ptr<const FileSet>& spill = (*it)->layer.spill;
    unsealed.emplace_back(it->get(), spill ? SpillOfEpoch(*spill, epoch) : nullptr);
  }
  if (!moved.empty()) place_->watermarks.push_back({epoch, std::move(moved)});

  // Nothing below can fail.
  for (auto& [parcel, spill] : unsealed) {
    parcel->sealed_as = parcel->layer.rows.min_epoch = parcel->layer.rows.max_epoch = epoch;
    parcel->layer.spill = std::move(spill);
  }
  if (!unsealed.empty()) place_->ResetView();
  place_->sealed_through = epoch;
  place_->awaits_commit = true;
}

void PendingRows::Seat::Discard() noexcept {
  const MutexLock lock(rows_->mutex_);
  rows_->Remove(*place_, [](const Parcel& parcel) { return !parcel.sealed_as; });
  place_->ResetView();
}

PendingRows::SpillRight::SpillRight(std::shared_ptr<PendingRows> rows, std::weak_ptr<Parcel> parcel)
    : rows_(std::move(rows)) {
  const std::shared_ptr<Parcel> wanted = parcel.lock();
  const MutexLock lock(rows_->mutex_);
  if (!wanted || wanted->state != State::kResting || !rows_->MaySpill(*wanted)) return;
  wanted->state = State::kQueued;
  queued_ = std::move(parcel);
}

PendingRows::SpillRight::~SpillRight() {
  const std::shared_ptr<Parcel> queued = queued_.lock();
  const MutexLock lock(rows_->mutex_);
  if (queued && queued->state == State::kQueued) queued->state = State::kResting;
  for (const auto& parcel : spilling_) {
    TM_CHECK(parcel->state == State::kSpilling || parcel->state == State::kGone);
    if (parcel->state == State::kSpilling) parcel->state = State::kResting;
  }
  rows_->spill_ended_.notify_all();
}

std::vector<Layer> PendingRows::SpillRight::Begin(const Tuning& tuning) {
  const std::shared_ptr<Parcel> parcel = queued_.lock();
  const MutexLock lock(rows_->mutex_);
  if (!parcel || parcel->state != State::kQueued || !rows_->MaySpill(*parcel)) return {};

  // While each is not much larger than all after it.
  const Parcels& all = parcel->place->parcels;
  const auto end = std::next(std::ranges::find(all, parcel));
  auto begin = std::prev(end);
  for (uint64_t total = parcel->layer.rows.segment->raw_bytes(); begin != all.begin(); --begin) {
    const Parcel& older = **std::prev(begin);
    if (older.sealed_as != parcel->sealed_as || !older.layer.spill ||
        older.state != State::kResting)
      break;
    uint64_t bytes = 0;
    for (const FileEntryPtr& entry : older.layer.spill->entries()) bytes += entry->usage.raw_bytes;
    if (bytes >= tuning.small_file_bytes || bytes > 3 * total) break;
    total += bytes;
  }
  std::vector<Layer> layers;
  for (auto it = begin; it != end; ++it) layers.push_back((*it)->layer);
  spilling_.assign(begin, end);
  for (const auto& taken : spilling_) taken->state = State::kSpilling;
  queued_.reset();
  return layers;
}

void PendingRows::SpillRight::Finish(const FileSet& written) {
  std::shared_ptr<const Segment> freed;  // After the lock is released.
  const MutexLock lock(rows_->mutex_);
  Parcel& last = *spilling_.back();
  if (last.state == State::kGone) return;
  last.layer.spill = SpillOfEpoch(written, last.layer.rows.min_epoch);
  freed.swap(last.layer.rows.segment);
  Place& own = *last.place;
  rows_->Remove(own, [&](const Parcel& parcel) {
    return &parcel != &last && std::ranges::any_of(spilling_, [&](const auto& taken) {
      return taken.get() == &parcel;
    });
  });
  if (own.is_open) {
    own.ResetView();
  } else {
    for (Place& place : rows_->places_) place.ResetView();
  }
}

PendingRows::CommitRight::CommitRight(std::shared_ptr<PendingRows> rows, Epoch epoch)
    : rows_(std::move(rows)) {
  const MutexLock lock(rows_->mutex_);
  TM_CHECK(rows_->awaited_through_ == 0);
  rows_->awaited_through_ = epoch;
  const absl::Cleanup end = [&] {
    rows_->mutex_.AssumeHeld();
    rows_->awaited_through_ = 0;
  };
  const auto is_spilling = [&](const Place& place) {
    return std::ranges::any_of(place.parcels, [&](const auto& parcel) {
      return parcel->state == State::kSpilling && parcel->IsSealedThrough(epoch);
    });
  };
  while (std::ranges::any_of(rows_->places_, is_spilling))
    rows_->executor_.Wait(rows_->mutex_, rows_->spill_ended_);

  for (const Place& place : rows_->places_) {
    for (const auto& parcel : place.parcels) {
      if (!parcel->IsSealedThrough(epoch)) break;
      TM_CHECK(parcel->state == State::kResting || parcel->state == State::kQueued);
      parcels_.push_back(parcel);
      layers_.push_back(parcel->layer);
    }
    for (const EpochWatermarks& sealed : place.watermarks) {
      if (sealed.epoch <= epoch) watermarks_.push_back(sealed);
    }
  }
  SortByEpoch(layers_);
  for (const auto& parcel : parcels_) parcel->state = State::kCommitting;
}

PendingRows::CommitRight::~CommitRight() {
  const MutexLock lock(rows_->mutex_);
  for (const auto& parcel : parcels_) {
    TM_CHECK(parcel->state == State::kCommitting || parcel->state == State::kGone);
    if (parcel->state == State::kCommitting) parcel->state = State::kResting;
  }
}

}  // namespace tidemark::internal

#include "engine/state/pending_rows.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"
#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {

namespace {

// Of one seat. More go to a file together, so that a read has few places to look.
constexpr size_t kMostSealedInMemory = 32;

}  // namespace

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
  return !parcel.layer.spill && !parcel.HasRowsThrough(awaited_through_);
}

bool PendingRows::Remove(Place& place, absl::FunctionRef<bool(const Parcel&)> matches) {
  return 0 < std::erase_if(place.parcels, [&](const std::shared_ptr<Parcel>& parcel) {
           if (!matches(*parcel)) return false;
           parcel->state = State::kGone;
           if (std::exchange(parcel->is_merging, false)) --place.merging;
           return true;
         });
}

TableView PendingRows::ViewOf(const Place& place, const Parcel* beneath) const {
  TableView view = *committed_;
  const size_t committed = view.layers.size();
  const auto add_layers = [&](const Place* from) {
    for (const auto& parcel : from->parcels) {
      if (parcel.get() == beneath || from->number > place.number) break;
      view.layers.push_back(parcel->layer);
    }
  };
  if (place.follows_others) {
    std::ranges::for_each(PlacesOver(place.vnodes), add_layers);
  } else {
    add_layers(&place);
  }
  SortByEpoch(std::span(view.layers).subspan(committed));
  return view;
}

void PendingRows::ResetViewsOf(Place& place) {
  if (place.is_open) {
    place.ResetView();
  } else {
    for (Place& any : places_) any.ResetView();
  }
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
    return (!place.parcels.empty() && place.parcels[0]->HasRowsThrough(epoch)) ||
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

PendingRows::Backlog PendingRows::BacklogOver(Vnode vnode, Epoch admitted) const {
  Backlog backlog;
  const MutexLock lock(mutex_);
  for (const Place* place : PlacesOver(VnodeSet::Of({vnode}))) {
    std::vector<Spillable> in_memory;
    const Parcel* stacked = nullptr;
    for (const auto& parcel : place->parcels) {
      const Parcel* const older = std::exchange(stacked, nullptr);
      if (parcel->state != State::kResting || parcel->HasRowsThrough(admitted)) continue;
      if (!parcel->layer.spill) {
        in_memory.push_back({parcel, parcel->layer.rows.segment->memory_bytes()});
        continue;
      }
      // They would keep the spills on their two sides apart.
      std::ranges::move(std::exchange(in_memory, {}), std::back_inserter(backlog.to_spill));
      if (older == nullptr || !older->MayJoin(*parcel, admitted)) backlog.stacks.emplace_back();
      backlog.stacks.back().push_back({parcel, parcel->layer, parcel->is_merging});
      stacked = parcel.get();
    }
    if (in_memory.size() > kMostSealedInMemory) backlog.to_spill.push_back(in_memory.front());
  }
  return backlog;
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
        TM_CHECK(parcel.HasRowsThrough(epoch) == (parcel.state == State::kCommitting));
        return parcel.state == State::kCommitting;
      });
      std::erase_if(place.watermarks, [&](const auto& sealed) { return sealed.epoch <= epoch; });
      place.awaits_commit &= place.sealed_through > epoch;
    }
    if (has_changed) place.ResetView();
  }
  for (auto place = places_.begin(); place != places_.end();)
    place = place->is_open || place->awaits_commit ? std::next(place) : Erase(place);
  if (has_changed) right_ended_.notify_all();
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
  auto view = std::make_shared<const TableView>(rows_->ViewOf(own));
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

bool PendingRows::Seat::Seal(Epoch epoch, std::vector<Watermark> moved) {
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
  const bool has_spilled =
      std::ranges::any_of(unsealed, [](const auto& is) { return is.second != nullptr; });
  for (auto& [parcel, spill] : unsealed) {
    parcel->sealed_as = parcel->layer.rows.min_epoch = parcel->layer.rows.max_epoch = epoch;
    parcel->layer.spill = std::move(spill);
  }
  if (!unsealed.empty()) place_->ResetView();
  place_->sealed_through = epoch;
  return std::exchange(place_->awaits_commit, true) &&
         (has_spilled || place_->parcels.size() > kMostSealedInMemory);
}

std::function<void()> PendingRows::Seat::PaceFor(size_t spills) const {
  const auto is_behind = [place = place_, spills] {
    return place->merging > 0 && place->parcels.size() > spills &&
           std::cmp_greater(std::ranges::count_if(
                                place->parcels,
                                [](const auto& parcel) { return parcel->layer.spill != nullptr; }),
                            spills);
  };
  if (const MutexLock lock(rows_->mutex_); !is_behind()) return {};
  return [rows = rows_, is_behind] {
    const MutexLock lock(rows->mutex_);
    while (is_behind()) rows->executor_.Wait(rows->mutex_, rows->right_ended_);
  };
}

void PendingRows::Seat::Discard() noexcept {
  const MutexLock lock(rows_->mutex_);
  rows_->Remove(*place_, [](const Parcel& parcel) { return !parcel.sealed_as; });
  place_->ResetView();
}

}  // namespace tidemark::internal

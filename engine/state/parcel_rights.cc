#include "engine/state/parcel_rights.h"

#include <algorithm>
#include <utility>

#include "base/status.h"

namespace tidemark::internal {

namespace {

uint64_t RawBytesOf(const Layer& layer) {
  if (!layer.spill) return layer.rows.segment->raw_bytes();
  uint64_t bytes = 0;
  for (const FileEntryPtr& entry : layer.spill->entries()) bytes += entry->usage.raw_bytes;
  return bytes;
}

}  // namespace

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
  rows_->right_ended_.notify_all();
}

SpillInput PendingRows::SpillRight::InputOf(const PendingRows& rows, const Parcels& all) {
  const Place& place = *all.front()->place;
  SpillInput input{{}, rows.ViewOf(place, all.front().get()), place.vnodes};
  for (const auto& parcel : all) input.layers.push_back(parcel->layer);
  return input;
}

std::optional<SpillInput> PendingRows::SpillRight::Begin(Epoch admitted, const Tuning& tuning) {
  const std::shared_ptr<Parcel> parcel = queued_.lock();
  const MutexLock lock(rows_->mutex_);
  if (!parcel || parcel->state != State::kQueued || !rows_->MaySpill(*parcel)) return std::nullopt;

  uint64_t total = RawBytesOf(parcel->layer);
  const auto comes_along = [&](const Parcel& other) {
    rows_->mutex_.AssumeHeld();
    if (other.state > State::kQueued || other.is_merging ||
        other.HasRowsThrough(rows_->awaited_through_))
      return false;
    const uint64_t bytes = RawBytesOf(other.layer);
    // A spill comes while it is not much larger than all after it.
    if (other.layer.spill ? bytes >= tuning.small_file_bytes || bytes > 3 * total
                          : total + bytes > tuning.spill_bytes)
      return false;
    total += bytes;
    return true;
  };
  const Parcels& all = parcel->place->parcels;
  auto begin = std::ranges::find(all, parcel);
  auto end = std::next(begin);
  while (end != all.end() && end[-1]->MayJoin(**end, admitted) && comes_along(**end)) ++end;
  while (begin != all.begin() && begin[-1]->MayJoin(**begin, admitted) && comes_along(*begin[-1]))
    --begin;
  Parcels taken(begin, end);
  SpillInput input = InputOf(*rows_, taken);
  spilling_ = std::move(taken);
  for (const auto& spilling : spilling_) spilling->state = State::kSpilling;
  queued_.reset();
  return input;
}

void PendingRows::SpillRight::Join(PendingRows& rows, const Parcels& all,
                                   const std::shared_ptr<const FileSet>& written) {
  const Parcel& last = *all.back();
  const EpochSegment epochs{nullptr, all.front()->layer.rows.min_epoch, last.layer.rows.max_epoch};
  const bool is_of_one_epoch = epochs.min_epoch == epochs.max_epoch;
  Place& place = *last.place;
  if (!written->entries().empty()) {
    const Layer layer{epochs, is_of_one_epoch ? SpillOfEpoch(*written, epochs.min_epoch) : written};
    place.parcels.insert(std::ranges::find(place.parcels, all.front()),
                         std::make_shared<Parcel>(Parcel{layer, &place, last.sealed_as}));
  }
  for (const auto& parcel : all) parcel->state = State::kGone;
  rows.Remove(place, [](const Parcel& parcel) { return parcel.state == State::kGone; });
  rows.ResetViewsOf(place);
}

void PendingRows::SpillRight::Finish(const std::shared_ptr<const FileSet>& written) {
  const MutexLock lock(rows_->mutex_);
  // Whatever takes one of them away takes all.
  if (spilling_.back()->state != State::kGone) Join(*rows_, spilling_, written);
}

PendingRows::MergeRight::MergeRight(std::shared_ptr<PendingRows> rows,
                                    std::span<const Spilled> spills)
    : rows_(std::move(rows)) {
  Parcels wanted;
  for (const Spilled& spill : spills) wanted.push_back(spill.parcel.lock());
  const MutexLock lock(rows_->mutex_);
  const auto is_free = [](const std::shared_ptr<Parcel>& parcel) {
    return parcel && parcel->state == State::kResting && !parcel->is_merging;
  };
  if (!std::ranges::all_of(wanted, is_free)) return;
  parcels_.swap(wanted);
  for (const auto& parcel : parcels_) parcel->is_merging = true;
  parcels_.front()->place->merging += parcels_.size();
}

PendingRows::MergeRight::~MergeRight() {
  const MutexLock lock(rows_->mutex_);
  for (const auto& parcel : parcels_) {
    if (std::exchange(parcel->is_merging, false)) --parcel->place->merging;
  }
  rows_->right_ended_.notify_all();
}

bool PendingRows::MergeRight::IsHeld() const {
  return !parcels_.empty() && !parcels_.front()->HasRowsThrough(rows_->awaited_through_) &&
         std::ranges::all_of(parcels_,
                             [](const auto& parcel) { return parcel->state == State::kResting; });
}

bool PendingRows::MergeRight::is_held() const {
  const MutexLock lock(rows_->mutex_);
  return IsHeld();
}

std::optional<SpillInput> PendingRows::MergeRight::Begin() const {
  const MutexLock lock(rows_->mutex_);
  if (!IsHeld()) return std::nullopt;
  return SpillRight::InputOf(*rows_, parcels_);
}

bool PendingRows::MergeRight::Finish(const std::shared_ptr<const FileSet>& written) {
  const MutexLock lock(rows_->mutex_);
  if (!IsHeld()) return false;
  SpillRight::Join(*rows_, parcels_, written);
  return true;
}

PendingRows::CommitRight::CommitRight(std::shared_ptr<PendingRows> rows, Epoch epoch)
    : rows_(std::move(rows)), epoch_(epoch) {
  const MutexLock lock(rows_->mutex_);
  TM_CHECK(rows_->awaited_through_ == 0);
  rows_->awaited_through_ = epoch;
}

PendingRows::CommitRight::~CommitRight() {
  const MutexLock lock(rows_->mutex_);
  rows_->awaited_through_ = 0;
  for (const auto& parcel : parcels_) {
    TM_CHECK(parcel->state == State::kCommitting || parcel->state == State::kGone);
    if (parcel->state == State::kCommitting) parcel->state = State::kResting;
  }
}

absl::Status PendingRows::CommitRight::Take(WriteSpill write) {
  const MutexLock lock(rows_->mutex_);
  const auto is_spilling = [&](const Place& place) {
    return std::ranges::any_of(place.parcels, [&](const auto& parcel) {
      return parcel->state == State::kSpilling && parcel->HasRowsThrough(epoch_);
    });
  };
  while (std::ranges::any_of(rows_->places_, is_spilling))
    rows_->executor_.Wait(rows_->mutex_, rows_->right_ended_);

  while (true) {
    Parcels straddling;
    for (const Place& place : rows_->places_) {
      std::ranges::copy_if(place.parcels, std::back_inserter(straddling), [&](const auto& parcel) {
        return parcel->HasRowsThrough(epoch_) && !parcel->IsSealedThrough(epoch_);
      });
    }
    if (straddling.empty()) break;
    for (const auto& parcel : straddling) TM_RETURN_IF_ERROR(Split(parcel, write));
  }

  Parcels taken;
  for (const Place& place : rows_->places_) {
    for (const auto& parcel : place.parcels) {
      if (!parcel->IsSealedThrough(epoch_)) break;
      TM_CHECK(parcel->state == State::kResting || parcel->state == State::kQueued);
      taken.push_back(parcel);
      layers_.push_back(parcel->layer);
    }
    for (const EpochWatermarks& sealed : place.watermarks) {
      if (sealed.epoch <= epoch_) watermarks_.push_back(sealed);
    }
  }
  SortByEpoch(layers_);
  parcels_ = std::move(taken);
  for (const auto& parcel : parcels_) parcel->state = State::kCommitting;
  return absl::OkStatus();
}

// No lower than the middle. So commits that go through a spill one epoch at a time rewrite each of
// its rows a logarithmic number of times.
absl::Status PendingRows::CommitRight::Split(const std::shared_ptr<Parcel>& parcel,
                                             WriteSpill write) {
  const Epoch first = parcel->layer.rows.min_epoch;
  const Epoch last = parcel->layer.rows.max_epoch;
  const Epoch cut = std::max(epoch_, first + (last - first) / 2);
  SpillInput input = SpillRight::InputOf(*rows_, {parcel});
  Parcels halves;
  for (const auto& [from, to] : {std::pair(first, cut), std::pair(cut + 1, last)}) {
    const MutexUnlock unlock(rows_->mutex_);
    input.epochs = {.after_epoch = from - 1, .max_epoch = to};
    TM_ASSIGN_OR_RETURN(const std::shared_ptr<const FileSet> files, write(input));
    if (files->entries().empty()) continue;
    const Epoch newest = std::ranges::max(files->entries(), {}, &FileEntry::max_epoch)->max_epoch;
    const Layer half{{nullptr, files->min_epoch(), newest}, files};
    input.beneath.layers.push_back(half);
    halves.push_back(std::make_shared<Parcel>(
        Parcel{.layer = half, .place = parcel->place, .sealed_as = newest, .is_split = true}));
  }
  TM_CHECK(parcel->state == State::kResting);
  Place& place = *parcel->place;
  place.parcels.insert(std::ranges::find(place.parcels, parcel), halves.begin(), halves.end());
  rows_->Remove(place, [&](const Parcel& any) { return &any == parcel.get(); });
  rows_->ResetViewsOf(place);
  return absl::OkStatus();
}

}  // namespace tidemark::internal

#include "engine/state/pins.h"

#include <algorithm>

namespace tidemark::internal {
namespace {

constexpr size_t kStateBytes = 1536;
constexpr size_t kTableBytes = 32;

}  // namespace

PinnedState::PinnedState(std::shared_ptr<StoreContext> store, Pins& pins,
                         std::shared_ptr<const StoreState> state)
    : context(std::move(store)),
      pins_(pins),
      charge_(context->resources.budget(), MemoryUse::kVersions,
              kStateBytes + kTableBytes * state->views.size()),
      state_(std::move(state)) {}

std::shared_ptr<const StoreState> PinnedState::state() const {
  const MutexLock lock(mutex_);
  return state_;
}

std::shared_ptr<const PinnedState> PinnedState::PinTable(TableId table) const {
  const std::shared_ptr<const StoreState> whole = state();
  const auto part = std::make_shared<StoreState>();
  part->version.commits = whole->version.commits;
  part->version.tables = {
      *std::ranges::lower_bound(whole->version.tables, table, {}, &TableVersion::id)};
  part->views = {whole->ViewOf(table)};
  part->rollbacks = whole->rollbacks;
  return pins_.Pin(context, part);
}

void PinnedState::Replace(const Replacements& views) {
  const std::shared_ptr<const StoreState> before = state();
  std::shared_ptr<StoreState> after;
  for (size_t i = 0; i < before->views.size(); ++i) {
    const auto found = views.find(before->views[i]);
    if (found == views.end()) continue;
    if (!after) after = std::make_shared<StoreState>(*before);
    after->views[i] = found->second;
  }
  const MutexLock lock(mutex_);
  if (after) state_ = std::move(after);
}

std::shared_ptr<const PinnedState> Pins::Pin(std::shared_ptr<StoreContext> context,
                                             std::shared_ptr<const StoreState> state) {
  auto pin = ShareInProcess(new PinnedState(std::move(context), *this, std::move(state)));
  pins_.Add(pin);
  return pin;
}

}  // namespace tidemark::internal

#include "engine/background/pin_spiller.h"

#include <map>
#include <set>
#include <tuple>

#include "absl/cleanup/cleanup.h"
#include "base/status.h"
#include "compaction/flush.h"

namespace tidemark::internal {
namespace {

// Views whose layers begin at one record: the table, what it was flushed through, the rollbacks,
// and its prefix. Each has the rows of the one before, as far as it needs them, and later epochs.
using Family = std::tuple<TableId, VersionNumber, uint64_t, uint32_t>;
// With the last commit of each.
using Views = std::set<std::pair<Epoch, std::shared_ptr<const TableView>>>;

// Those with layers in memory, of which the store has let go.
std::map<Family, Views> StaleViews(StoreParts store) {
  const std::shared_ptr<const StoreState> now = store.log.Current();
  std::map<Family, Views> families;
  for (const std::shared_ptr<PinnedState>& pin : store.pins.List()) {
    const std::shared_ptr<const StoreState> state = pin->state();
    for (size_t i = 0; i < state->views.size(); ++i) {
      const std::shared_ptr<const TableView>& view = state->views[i];
      if (view->layers.empty() || view->layers.front().spill) continue;
      const TableVersion& table = *state->version.tables[i];
      const TableVersion* current = now->version.FindTable(table.id);
      if (current != nullptr && current->flushed_through == table.flushed_through &&
          now->rollbacks == state->rollbacks)
        continue;
      families[{table.id, table.flushed_through, state->rollbacks, view->prefix.code()}].emplace(
          state->version.committed_epoch(), view);
    }
  }
  return families;
}

// Each epoch's rows, from the first view that has them.
std::vector<Layer> LayersOf(const Views& views) {
  std::vector<Layer> layers;
  Epoch taken_through = 0;
  for (const auto& [committed, view] : views) {
    for (Layer layer : view->layers) {
      if (layer.rows.max_epoch <= taken_through) continue;
      layer.rows.min_epoch = std::max(layer.rows.min_epoch, taken_through + 1);
      layers.push_back(std::move(layer));
    }
    taken_through = committed;
  }
  return layers;
}

}  // namespace

void PinSpiller::ListDrainable(bool is_urgent, std::vector<Drainable>& out) {
  if (const MutexLock lock(mutex_);
      is_posted_ || (!is_urgent && store_.context.background->IsPaused(failed_)))
    return;
  size_t bytes = 0;
  for (const auto& [family, views] : StaleViews(store_))
    bytes += MemoryBytesOf(views.rbegin()->second->layers);
  if (bytes > 0) out.push_back({bytes, [this, bytes] { Start(bytes); }});
}

void PinSpiller::Start(size_t bytes) {
  if (is_posted_.exchange(true)) return;
  absl::Cleanup unposted = [this] { is_posted_ = false; };
  store_.context.background->Post(Lane::kFlush, [this, ticket = store_.context.NewTicket(bytes)] {
    const absl::Status status = Catching([&] { return Spill(); });
    if (!absl::IsCancelled(status)) {
      const FailedIn failed = store_.context.NoteOutcome("a spill for snapshots", status);
      store_.context.drain->NoteOutcome(status);
      const MutexLock lock(mutex_);
      failed_ = failed;
    }
    is_posted_ = false;
  });
  std::move(unposted).Cancel();
}

absl::Status PinSpiller::Spill() {
  StoreContext& context = store_.context;
  std::map<Family, Views> families = StaleViews(store_);
  for (; !families.empty(); families.erase(families.begin())) {
    if (context.life.refuses_writes()) return absl::CancelledError();
    const Views& views = families.begin()->second;
    const TableOptions& options = views.begin()->second->options;
    const std::vector<Layer> layers = LayersOf(views);
    const VnodeWatermarks no_watermarks(options.watermark);
    const RewriteRules rules{
        .watermarks = &no_watermarks,
        .codec = CodecFor(options.compression, *context.io->storage),
        .is_cancelled = [&] { return context.life.closed(); },
        .sampling = {.floor = RowSamples::kMaxFloor, .samples_small_files = false}};
    TM_RETURN_IF_ERROR(store_.log.PrepareToCreate());
    TM_ASSIGN_OR_RETURN(const WrittenFiles written,
                        FlushLayers(context.io, options, layers, rules, store_.files));
    const auto files = std::make_shared<const FileSet>(
        written.WithSequencesFrom(0),
        [&](const auto& info) { return store_.files.ReaderOf(info); });
    PinnedState::Replacements replacements;
    for (const auto& [committed, view] : views) {
      auto spilled = std::make_shared<TableView>(*view);
      spilled->layers = {{{nullptr, layers.front().rows.min_epoch, committed}, files}};
      replacements[view] =
          std::move(spilled);  // It may be that of several commits; the last counts.
    }
    for (const std::shared_ptr<PinnedState>& pin : store_.pins.List()) pin->Replace(replacements);
  }
  return absl::OkStatus();
}

}  // namespace tidemark::internal

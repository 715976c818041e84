#include "engine/background/spill_files.h"

#include "base/status.h"
#include "compaction/flush.h"
#include "compaction/watch.h"

namespace tidemark::internal {

absl::StatusOr<std::shared_ptr<const FileSet>> WriteSpill(StoreParts store, TableId table,
                                                          const SpillInput& input, Lane lane,
                                                          const std::function<bool()>& is_void) {
  StoreContext& context = store.context;
  std::shared_ptr<const StoreState> state = store.log.Current();
  const TableVersion* version = state->version.FindTable(table);
  if (version == nullptr) return absl::CancelledError();
  // The rows will be of a later epoch than any committed watermark, so those apply to them.
  const auto watermarks = version->watermarks.latest();
  state.reset();
  const TableView& beneath = input.beneath;
  const Watch watch(beneath, {.layers = beneath.layers, .vnodes = input.vnodes},
                    store.files.HeldBytes());
  const RewriteRules rules{
      .safe_epoch = input.is_of_one_epoch() ? kMaxEpoch : 0,
      .watermarks = watermarks.get(),
      .table_files = beneath.layers.empty() ? beneath.files.get() : nullptr,
      .codec = CodecFor(beneath.options.compression, *context.io->storage),
      .as_spill = input.is_of_one_epoch(),
      .lane = lane,
      .is_cancelled = [&] { return context.life.closed() || (is_void && is_void()); },
      .epochs = input.epochs,
      .sampling = {watch.sampling().floor, watch.sampling().watch, /*samples_small_files=*/false}};
  TM_RETURN_IF_ERROR(store.log.PrepareToCreate());
  TM_ASSIGN_OR_RETURN(const WrittenFiles written,
                      FlushLayers(context.io, beneath.options, input.layers, rules, store.files));
  return std::make_shared<const FileSet>(
      written.WithSequencesFrom(0), [&](const auto& info) { return store.files.ReaderOf(info); });
}

}  // namespace tidemark::internal

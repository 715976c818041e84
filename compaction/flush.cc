#include "compaction/flush.h"

#include "base/status.h"
#include "compaction/slices.h"

namespace tidemark::internal {
namespace {

VnodeBytes BytesByVnode(std::span<const Layer> layers) {
  VnodeBytes bytes;
  for (const Layer& layer : layers) {
    if (layer.spill) {
      for (const FileEntryPtr& entry : layer.spill->entries()) bytes.Add(*entry);
      continue;
    }
    const Segment& segment = *layer.rows.segment;
    const uint64_t row_bytes = segment.raw_bytes() / std::max<size_t>(segment.rows(), 1);
    segment.ForEachVnode(
        [&](Vnode stored, size_t rows) { bytes.Add(RealVnode(stored), rows * row_bytes); });
  }
  return bytes;
}

}  // namespace

absl::StatusOr<WrittenFiles> FlushLayers(const std::shared_ptr<IoContext>& io,
                                         const TableOptions& options, std::span<const Layer> layers,
                                         const RewriteRules& rules, FileKeeper& keeper) {
  const size_t width = io->executor->Width(rules.lane);
  const size_t threads = rules.is_background && width > 1 ? width - 1 : width;
  const std::vector<VnodeSet> slices = CutSlices(BytesByVnode(layers), threads, io->tuning);
  const TableView input{io, options, nullptr, {layers.begin(), layers.end()}};
  std::vector<absl::StatusOr<Rewritten>> results(slices.size());
  io->executor->ForEach(rules.lane, slices.size(), [&](size_t i) {
    results[i] = Rewrite(input, slices[i], rules, *io, keeper);
  });
  WrittenFiles written;
  for (absl::StatusOr<Rewritten>& result : results) {
    TM_RETURN_IF_ERROR(result.status());
    written.Append(std::move(result->files));
  }
  return written;
}

}  // namespace tidemark::internal

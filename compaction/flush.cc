#include "compaction/flush.h"

#include "base/status.h"
#include "compaction/slices.h"

namespace tidemark::internal {
namespace {

std::map<Vnode, uint64_t> BytesByVnode(std::span<const Layer> layers, const VnodeSet& vnodes) {
  std::map<Vnode, uint64_t> bytes;
  for (const Layer& layer : layers) {
    if (layer.spill) {
      for (const FileEntryPtr& entry : layer.spill->entries()) {
        for (const Vnode vnode : entry->vnodes& vnodes)
          bytes[vnode] += entry->usage.raw_bytes / entry->vnodes.size();
      }
      continue;
    }
    const Segment& segment = *layer.rows.segment;
    const uint64_t row_bytes = segment.raw_bytes() / std::max<size_t>(segment.rows(), 1);
    auto next = bytes.begin();
    segment.ForEachVnode([&](Vnode stored, size_t rows) {
      const Vnode vnode = RealVnode(stored);
      if (!vnodes.Contains(vnode)) return;
      next = bytes.try_emplace(next, vnode);
      (next++)->second += rows * row_bytes;
    });
  }
  return bytes;
}

}  // namespace

absl::StatusOr<WrittenFiles> FlushLayers(const std::shared_ptr<IoContext>& io,
                                         const TableOptions& options, std::span<const Layer> layers,
                                         const RewriteRules& rules, FileKeeper& keeper,
                                         const VnodeSet& vnodes) {
  const size_t width = io->executor->Width(Lane::kFlush);
  const size_t threads = rules.is_background && width > 1 ? width - 1 : width;
  const std::vector<VnodeSet> slices = CutSlices(BytesByVnode(layers, vnodes), threads, io->tuning);
  const TableView input{io, options, nullptr, {layers.begin(), layers.end()}};
  std::vector<absl::StatusOr<Rewritten>> results(slices.size());
  io->executor->ForEach(Lane::kFlush, slices.size(), [&](size_t i) {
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

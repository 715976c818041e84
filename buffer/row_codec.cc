#include "buffer/row_codec.h"

#include "base/status.h"
#include "base/tuning.h"

namespace tidemark::internal {
namespace {

constexpr size_t kRowHeaderBytes = 10;
constexpr uint32_t kDeleteSize = UINT32_MAX;

}  // namespace

std::string EncodeRows(const Segment& segment) {
  std::string out(segment.raw_bytes() + segment.rows() * (kRowHeaderBytes + sizeof(EventTime)),
                  '\0');
  char* at = out.data();
  // The markers come first: the segment has only rows that were written after them.
  const HeapVector<RowRef>& refs = segment.refs();
  const size_t markers =
      segment.has_markers()
          ? PartitionPoint(0, refs.size(),
                           [&](size_t i) { return !IsMarkerVnode(refs[i].row->vnode); })
          : 0;
  for (size_t i = markers; i < markers + refs.size(); ++i) {
    const BufferedRow& row = *refs[i < refs.size() ? i : i - refs.size()].row;
    StoreFixed(at, row.vnode);
    StoreFixed(at + 2, row.key_size);
    StoreFixed(at + 6, row.is_delete ? kDeleteSize : row.value_size);
    const size_t size = row.key_size + row.value_size + (row.has_time ? sizeof(EventTime) : 0);
    CopyBytes(at + kRowHeaderBytes, {row.key().data(), size});
    at += kRowHeaderBytes + size;
  }
  out.resize(static_cast<size_t>(at - out.data()));
  return out;
}

absl::StatusOr<std::shared_ptr<const Segment>> DecodeRows(std::string_view bytes,
                                                          const TableOptions& table,
                                                          MemoryBudget& budget) {
  const auto arena = std::make_shared<RowArena>(budget, Tuning().buffer_block_bytes);
  while (!bytes.empty()) {
    if (bytes.size() < kRowHeaderBytes) return DataLoss("a row's header is cut short");
    const auto vnode = LoadFixed<Vnode>(bytes.data());
    const size_t key_size = LoadFixed<uint32_t>(&bytes[2]);
    const bool is_delete = LoadFixed<uint32_t>(&bytes[6]) == kDeleteSize;
    const size_t value_size = is_delete ? 0 : LoadFixed<uint32_t>(&bytes[6]);
    const bool has_time = !is_delete && table.watermark == WatermarkKind::kTime;
    const size_t size = key_size + value_size + (has_time ? sizeof(EventTime) : 0);
    bytes.remove_prefix(kRowHeaderBytes);
    if (RealVnode(vnode) >= table.vnode_count ||
        (IsMarkerVnode(vnode) && (!is_delete || key_size == 0)) || key_size > kMaxKeyBytes ||
        value_size > kMaxValueBytes || size > bytes.size()) {
      return DataLoss("a row is malformed");
    }
    Write write{
        vnode, bytes.substr(0, key_size), bytes.substr(key_size, value_size), {}, is_delete};
    if (has_time) write.time = LoadFixed<EventTime>(write.value.end());
    arena->Append(write);
    bytes.remove_prefix(size);
  }
  return std::make_shared<const Segment>(arena, budget);
}

}  // namespace tidemark::internal

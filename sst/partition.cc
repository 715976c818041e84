#include "sst/partition.h"

namespace tidemark::internal {

void Partition::Build(std::span<const KeyHash> hashes, Index::Builder& index, ByteBuffer& out) {
  out.AppendFixed(static_cast<uint32_t>(Filter::LinesFor(hashes.size())));
  Filter::Build(hashes, out);
  index.Finish(out);
}

BlockRef Partition::Load(std::string_view stored, MemoryBudget& budget) {
  if (stored.size() < sizeof(uint32_t)) return {};
  const size_t filter_size = LoadFixed<uint32_t>(stored.data()) * Filter::kLineBytes;
  const std::string_view parts = stored.substr(sizeof(uint32_t));
  if (filter_size == 0 || filter_size > parts.size()) return {};
  const std::string_view table = parts.substr(filter_size);
  if (!Index::Table::IsWellFormed(table, stored.size())) return {};

  const Index index(table);
  const size_t guide_size = IndexGuide::BytesFor(index.size());
  Layout layout{static_cast<uint32_t>(sizeof(Layout) + guide_size),
                static_cast<uint32_t>(sizeof(Layout) + guide_size + table.size()),
                static_cast<uint32_t>(filter_size)};
  BlockRef block(budget, layout.filter + Filter::kLineBytes + filter_size);
  const std::span<char> bytes = block.mutable_bytes();
  layout.filter += -reinterpret_cast<uintptr_t>(&bytes[layout.filter]) % Filter::kLineBytes;
  std::memcpy(bytes.data(), &layout, sizeof layout);
  IndexGuide::Build(index, bytes.subspan(sizeof layout, guide_size));
  CopyBytes(&bytes[layout.index], table);
  CopyBytes(&bytes[layout.filter], parts.substr(0, filter_size));
  return block;
}

}  // namespace tidemark::internal

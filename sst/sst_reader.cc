#include "sst/sst_reader.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "version/codec.h"

namespace tidemark::internal {
namespace {

// Whether every part that `index` names lies inside `area`, each after the one before.
bool LiesIn(const Index& index, Extent area) {
  for (size_t i = 0; i < index.size(); ++i) {
    const Extent part = index.extent(i);
    if (part.size < kFrameTrailerBytes || !area.Contains(part)) return false;
    area = {part.end(), area.end() - part.end()};
  }
  return true;
}

// What a file takes in memory before it is opened: its reader, and its places in the version.
size_t FootprintOf(const FileInfo& info) {
  constexpr size_t kEntryAndHandles = 1536;
  size_t bytes = sizeof(SstReader) + kEntryAndHandles + info.vnodes.size() * sizeof(VnodeUsage) +
                 info.entry_bytes;
  bytes += info.samples.head.size() + info.samples.overwrites.size() * sizeof(Overwrite);
  for (const RowSample& sample : info.samples.rows) bytes += sizeof(sample) + sample.key.size();
  // Half as much again goes to the allocator's gaps, and to the copy in a manifest being written.
  return bytes + bytes / 2;
}

}  // namespace

absl::StatusOr<BlockRef> DecodeDataBlock(std::string_view frame, FileId file, uint64_t offset,
                                         MemoryBudget& budget) {
  absl::StatusOr<BlockRef> block = DecodeFrame(frame, file, offset, budget);
  if (!block.ok() || DataBlock::IsWellFormed(block->bytes())) return block;
  return DataLoss("the block at byte ", offset, " is malformed");
}

SstReader::SstReader(std::shared_ptr<CachedFile> file, std::shared_ptr<const FileInfo> info)
    : file_(std::move(file)),
      info_(std::move(info)),
      charge_(io().budget, MemoryUse::kOpenFiles, FootprintOf(*info_)) {}

// NOLINTNEXTLINE(performance-unnecessary-value-param): a move could precede the other argument.
SstReader::SstReader(std::shared_ptr<IoContext> io, std::shared_ptr<const FileInfo> info,
                     CacheFileId cache_id)
    : SstReader(
          std::make_shared<CachedFile>(
              io, info->id.Path(), info->bytes, cache_id,
              io->copies != nullptr ? DiskCache::NameOf(info->id.ToString(), info->checksum) : ""),
          info) {}

absl::StatusOr<std::shared_ptr<SstReader>> SstReader::OpenLoose(std::shared_ptr<IoContext> io,
                                                                std::string name, uint64_t size) {
  const std::string described = io->storage->Describe(name);
  if (size < Footer::kBytes) return DataLoss(described, ": it is too short for an SST");
  const CacheFileId cache_id = io->cache.NewFileId();
  auto file = std::make_shared<CachedFile>(std::move(io), std::move(name), size, cache_id);
  std::string bytes(Footer::kBytes, '\0');
  TM_RETURN_IF_ERROR(file->FetchFromStorage(size - bytes.size(), bytes, Blocking::kAllowed));
  const absl::StatusOr<Footer> footer = Footer::Parse(bytes, size);
  if (!footer.ok()) return WithContext(footer.status(), described);
  const FileInfo info{footer->id,         size, size - footer->partitions_offset,
                      footer->Checksum(), {},   {}};
  std::shared_ptr<SstReader> reader(
      new SstReader(std::move(file), std::make_shared<const FileInfo>(info)));
  TM_RETURN_IF_ERROR(reader->Open(Blocking::kAllowed));
  return reader;
}

absl::StatusOr<FileInfo> SstReader::ReadProfile() {
  TM_RETURN_IF_ERROR(Open(Blocking::kAllowed));
  FileInfo whole = *info_;
  const Extent extent{whole.bytes - whole.tail_bytes - whole.profile_bytes, whole.profile_bytes};
  const absl::Status status =
      file_->ReadAlone(extent, Blocking::kAllowed, [&](std::string_view frame) {
        TM_ASSIGN_OR_RETURN(const BlockRef bytes,
                            DecodeFrame(frame, footer_.id, extent.offset, io().budget));
        TM_ASSIGN_OR_RETURN(FileInfo profile, DecodeProfile(bytes.bytes()));
        whole.vnodes = std::move(profile.vnodes);
        whole.samples = std::move(profile.samples);
        return absl::OkStatus();
      });
  TM_RETURN_IF_ERROR(Explain(status));
  return whole;
}

absl::Status SstReader::OpenSlowly(Blocking blocking, std::string_view tail) {
  {
    const MutexLock lock(mutex_);
    if (opening_ && blocking != Blocking::kAllowed) return WouldBlock();
    while (opening_) io().executor->Wait(mutex_, opened_);
    if (open_) return absl::OkStatus();
    opening_ = true;
  }
  const absl::Status status =
      Catching([&] { return tail.empty() ? ReadTail(blocking) : ParseTail(tail, blocking); });
  {
    const MutexLock lock(mutex_);
    opening_ = false;
    open_.store(status.ok(), std::memory_order_release);
    opened_.notify_all();
  }
  return Explain(status);
}

absl::Status SstReader::ReadTail(Blocking blocking) {
  const uint64_t size = info_->bytes;
  if (size < Footer::kBytes) return DataLoss("it is too short for an SST");
  const uint64_t bytes =
      std::max<uint64_t>(std::min(info_->tail_bytes, io().tail_bytes()), Footer::kBytes);
  return file_->ReadAlone({size - bytes, bytes}, blocking,
                          [&](std::string_view tail) { return ParseTail(tail, blocking); });
}

absl::Status SstReader::ParseTail(std::string_view bytes, Blocking blocking) {
  const uint64_t size = info_->bytes;
  const Extent tail{size - bytes.size(), bytes.size()};
  const auto part = [&](Extent extent) {
    return bytes.substr(extent.offset - tail.offset, extent.size);
  };
  TM_ASSIGN_OR_RETURN(footer_, Footer::Parse(part({size - Footer::kBytes, Footer::kBytes}), size));
  if (footer_.Checksum() != info_->checksum)
    return DataLoss("it is not the file that the manifest describes");
  const Extent top{footer_.top_offset, size - Footer::kBytes - footer_.top_offset};
  if (!tail.Contains(top))
    return file_->ReadAlone(top, blocking, [&](std::string_view frame) { return ParseTop(frame); });
  TM_RETURN_IF_ERROR(ParseTop(part(top)));
  for (size_t i = 0; i < top_.size(); ++i) {
    const Extent extent = top_.extent(i);
    if (!tail.Contains(extent)) continue;
    // One that is damaged fails only the reads that need it.
    if (auto partition = DecodePartition(part(extent), extent.offset); partition.ok()) {
      io().cache.Insert({file_->cache_id(), extent.offset}, *std::move(partition),
                        Admission::kProtected);
    }
  }
  return absl::OkStatus();
}

absl::Status SstReader::ParseTop(std::string_view frame) {
  TM_ASSIGN_OR_RETURN(const BlockRef block,
                      DecodeFrame(frame, footer_.id, footer_.top_offset, io().budget));
  const size_t size = block.bytes().size();
  if (!Index::Table::IsWellFormed(block.bytes(), size))
    return DataLoss("its top index is malformed");
  const Index loaded(block.bytes());
  const size_t guide_size = IndexGuide::BytesFor(loaded.size());
  top_bytes_.assign(guide_size + size + BlockRef::kSlack, '\0');
  IndexGuide::Build(loaded, {top_bytes_.data(), guide_size});
  CopyBytes(&top_bytes_[guide_size], block.bytes());
  places_ = std::vector<Place>(loaded.size());
  charge_.Set(FootprintOf(*info_) + top_bytes_.size() + places_.size() * sizeof(Place));
  top_ = Index(std::string_view(top_bytes_).substr(guide_size, size));
  if (!LiesIn(top_, {footer_.partitions_offset, footer_.top_offset - footer_.partitions_offset})) {
    return DataLoss("its top index points outside the partitions");
  }
  return absl::OkStatus();
}

absl::StatusOr<BlockRef> SstReader::DecodePartition(std::string_view frame, uint64_t offset) const {
  TM_ASSIGN_OR_RETURN(const BlockRef stored, DecodeFrame(frame, footer_.id, offset, io().budget));
  BlockRef block = Partition::Load(stored.bytes(), io().budget);
  if (!block || !LiesIn(Partition(block).index(), {0, footer_.partitions_offset})) {
    return DataLoss("the partition at byte ", offset, " is malformed");
  }
  return block;
}

void SstReader::NoteHit(Place& place, const BlockRef& partition) {
  uint8_t hits = place.state.load(std::memory_order_relaxed);
  if (hits >= Place::kBeingPinned || !place.state.compare_exchange_strong(hits, hits + 1) ||
      hits + 1 < Place::kBeingPinned)
    return;
  const bool is_pinned = io().cache.TryPin(partition.charge());
  if (is_pinned) {
    pinned_bytes_ += partition.charge();
    place.pinned = Partition(partition);
  }
  place.state.store(is_pinned ? Place::kPinned : 0, std::memory_order_release);
}

absl::StatusOr<Partition> SstReader::ReadUnpinned(size_t index, Blocking blocking) {
  const Extent extent = top_.extent(index);
  const BlockKey key{file_->cache_id(), extent.offset};
  if (BlockRef block = io().cache.Find(key, Partition::WantedFor(io().tuning.partition_blocks)))
      [[likely]] {
    Count(io().stats().cache.index_hits);
    NoteHit(places_[index], block);
    return Partition(std::move(block));
  }
  absl::StatusOr<BlockRef> block = io().cache.FindOrLoad(
      key, Admission::kProtected, blocking, *io().executor, [&]() -> absl::StatusOr<BlockRef> {
        BlockRef decoded;
        TM_RETURN_IF_ERROR(file_->Read(extent, blocking, nullptr, [&](std::string_view frame) {
          TM_ASSIGN_OR_RETURN(decoded, DecodePartition(frame, extent.offset));
          return absl::OkStatus();
        }));
        Count(io().stats().cache.index_misses);
        return decoded;
      });
  if (!block.ok()) return Explain(block.status());
  return Partition(*std::move(block));
}

BlockRef SstReader::FindBlock(Extent extent, CacheUse use, const WantedBytes& wanted) {
  const BlockKey key{file_->cache_id(), extent.offset};
  BlockRef block = use == CacheUse::kFill ? io().cache.Find(key, wanted) : io().cache.Peek(key);
  if (block) Count(io().stats().cache.block_hits);
  return block;
}

absl::StatusOr<BlockRef> SstReader::LoadBlock(Extent extent, CacheUse use, Blocking blocking,
                                              PrefetchRanges* ranges) {
  const auto load = [&]() -> absl::StatusOr<BlockRef> {
    BlockRef block = ranges != nullptr ? ranges->TakeDecoded(extent, blocking) : BlockRef();
    if (!block) {
      TM_RETURN_IF_ERROR(file_->Read(extent, blocking, ranges, [&](std::string_view frame) {
        TM_ASSIGN_OR_RETURN(block, DecodeDataBlock(frame, footer_.id, extent.offset, io().budget));
        return absl::OkStatus();
      }));
    }
    Count(io().stats().cache.block_misses);
    return block;
  };
  const BlockKey key{file_->cache_id(), extent.offset};
  // A block that has to be waited for is always worth keeping.
  const bool is_refused =
      use == CacheUse::kFill && blocking != Blocking::kAllowed && !io().cache.Admits(key);
  absl::StatusOr<BlockRef> block =
      use == CacheUse::kBypass || is_refused
          ? load()
          : io().cache.FindOrLoad(key, Admission::kProbation, blocking, *io().executor, load);
  if (!block.ok()) return Explain(block.status());
  if (is_refused) io().cache.NoteMiss(key);
  return block;
}

PrefetchRanges::Decoding SstReader::DecodingOf(std::vector<Extent> blocks) const {
  return {std::move(blocks), [file = footer_.id, &budget = io().budget](
                                 Extent block, std::string_view frame, size_t most) {
            if (DecodedSizeOf(frame) > most) return BlockRef();
            return DecodeDataBlock(frame, file, block.offset, budget).value_or(BlockRef());
          }};
}

absl::Status SstReader::Explain(const absl::Status& status) {
  if (status.ok() || IsWouldBlock(status)) return status;
  const std::string name = io().storage->Describe(file_->name());
  if (absl::IsNotFound(status)) {
    if (io().check_collected) TM_RETURN_IF_ERROR(io().check_collected(file_->name()));
    is_damaged_ = true;
    return DataLoss(name, " is missing");
  }
  if (absl::IsDataLoss(status)) is_damaged_ = true;
  const bool named = std::string(status.message()).find(name) != std::string::npos;
  return named ? status : WithContext(status, name);
}

}  // namespace tidemark::internal

#include "admin/extract.h"

#include <algorithm>
#include <utility>

#include "admin/scratch_storage.h"
#include "base/hash.h"
#include "base/status.h"
#include "compaction/runner.h"
#include "engine/access.h"
#include "engine/engine.h"
#include "version/dead_bytes.h"

namespace tidemark::internal {
namespace {

// An id is part of a file's bytes, so these follow from the table alone.
class RepeatableIds final : public FileKeeper {
 public:
  explicit RepeatableIds(std::string_view table) : last_{Hash(table), 0} {}

  FileId NewFileId() override { return {last_.session, ++last_.number}; }
  std::shared_ptr<SstReader> Keep(std::shared_ptr<const FileInfo> /*info*/,
                                  CacheFileId /*cache_id*/) override {
    return nullptr;
  }
  void Abandon(FileId /*id*/, CacheFileId /*cache_id*/) override {}

 private:
  FileId last_;
};

absl::Status CheckVnodes(const Version& version, const VnodeSet& vnodes) {
  if (vnodes.is_all()) return absl::OkStatus();
  if (vnodes.empty()) return InvalidArgument("no vnodes were given");
  VnodeSet known = version.held_vnodes;
  if (known.is_all()) {
    uint32_t count = version.tables.empty() ? kMaxVnodeCount : 0;
    for (const auto& table : version.tables) count = std::max(count, table->options.vnode_count);
    known = VnodeSet::Range(0, count);
  }
  if (known.Contains(vnodes)) return absl::OkStatus();
  return InvalidArgument("the store holds vnodes ", known.ToString(), ", and not ",
                         (vnodes - known).ToString());
}

// What is left of the entry in `vnodes`, unless that is nothing a reader could see.
std::optional<FileEntry> NarrowEntry(FileEntry entry, const VnodeSet& vnodes, WatermarkKind kind,
                                     const VnodeWatermarks& watermarks) {
  entry.vnodes = entry.vnodes & vnodes;
  const auto is_left = [&](const VnodeUsage& usage) { return entry.vnodes.Contains(usage.vnode); };
  if (std::ranges::none_of(entry.file->vnodes, is_left)) return std::nullopt;
  // In a time table, expired rows still hide older ones.
  if (kind != WatermarkKind::kTime && IsExpired(entry, watermarks)) return std::nullopt;
  return entry;
}

// A file for each layer: older layers seldom change, and so their files are sent once. For the same
// reason, rows that a watermark has passed are left in.
absl::Status AddJournalRows(const TableVersion& table, const TableView& view, Epoch epoch,
                            const VnodeSet& vnodes, Codec codec, TableExtract& out) {
  const VnodeWatermarks no_watermarks(table.options.watermark);
  const RewriteRules rules = {.safe_epoch = epoch, .watermarks = &no_watermarks, .codec = codec};
  uint64_t sequence = table.next_sequence;
  for (Layer layer : view.layers) {
    if (layer.rows.min_epoch > epoch) break;
    layer.rows.max_epoch = std::min(layer.rows.max_epoch, epoch);
    const IoContext& io = *view.io;
    IoContext scratch{io.budget, io.cache,  io.executor,
                      io.clock,  io.tuning, NewScratchStorage(io.budget)};
    RepeatableIds ids(table.name);
    TM_ASSIGN_OR_RETURN(Rewritten written, Rewrite({view.io, view.options, nullptr, {layer}},
                                                   vnodes, rules, scratch, ids));
    for (FileEntry& entry : written.files.entries) {
      entry.sequence = sequence;
      out.files.push_back({std::move(entry), {scratch.storage, nullptr}});
    }
    ++sequence;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Extract> ExtractFrom(const Snapshot& snapshot, const VnodeSet& vnodes,
                                    const Storage& destination) {
  const auto& [core, state] = Access::StateOf(snapshot);
  const Version& version = state->version;
  const Epoch epoch = snapshot.epoch();
  TM_ASSIGN_OR_RETURN(const CommitInfo* commit, version.CommitAt(epoch));
  TM_RETURN_IF_ERROR(CheckVnodes(version, vnodes));
  Extract extract = {
      snapshot, *commit, vnodes.is_all() ? version.held_vnodes : vnodes, version.retention, {}};

  for (const auto& table : version.tables) {
    TableExtract& out = extract.tables.emplace_back();
    out.info = {table->name, table->options};
    const VnodeSet wanted = version.VnodesOf(*table) & extract.vnodes;
    if (wanted.empty()) continue;
    const std::shared_ptr<const VnodeWatermarks> watermarks = table->watermarks.At(epoch);
    for (Watermark& group : watermarks->Groups()) {
      group.vnodes = group.vnodes & wanted;
      if (!group.vnodes.empty()) out.watermarks.push_back(std::move(group));
    }
    for (const FileEntryPtr& entry : FilesUpTo(*table->files, epoch)) {
      if (auto narrowed = NarrowEntry(*entry, wanted, table->options.watermark, *watermarks)) {
        out.files.push_back({*std::move(narrowed), {core->storage, core->io}});
      }
    }
    TM_RETURN_IF_ERROR(AddJournalRows(*table, *state->ViewOf(table->id), epoch, wanted,
                                      CodecFor(table->options.compression, destination), out));
  }
  return extract;
}

}  // namespace tidemark::internal

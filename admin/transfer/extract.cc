#include "admin/transfer/extract.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "admin/transfer/scratch_storage.h"
#include "base/hash.h"
#include "base/status.h"
#include "base/text.h"
#include "compaction/runner.h"
#include "engine/engine.h"
#include "engine/runtime/access.h"
#include "version/waste.h"

namespace tidemark::internal {
namespace {

// What is left of the entry in `vnodes`, unless that is nothing a reader could see.
std::optional<FileEntry> NarrowEntry(FileEntry entry, const VnodeSet& vnodes, WatermarkKind kind,
                                     const VnodeWatermarks& watermarks) {
  entry.vnodes = entry.vnodes & vnodes;
  if (entry.vnodes.empty()) return std::nullopt;
  // In a time table, expired rows still hide older ones.
  if (kind != WatermarkKind::kTime && IsExpired(entry, watermarks)) return std::nullopt;
  return entry;
}

// A file for each layer: older layers seldom change, and so their files are sent once. For the same
// reason, rows that a watermark has passed are left in.
absl::Status AddJournalRows(const TableVersion& table, const TableView& view, Epoch epoch,
                            const VnodeSet& vnodes, Codec codec, TableExtract& out) {
  const VnodeWatermarks no_watermarks(table.options.watermark);
  const RewriteRules rules = {.safe_epoch = epoch,
                              .watermarks = &no_watermarks,
                              .codec = codec,
                              .epochs = {.max_epoch = epoch}};
  uint64_t sequence = table.next_sequence;
  for (const Layer& layer : view.layers) {
    if (layer.rows.min_epoch > epoch) break;

    const IoContext& io = *view.io;
    const auto scratch = std::make_shared<IoContext>(io.budget, io.cache, io.executor, io.clock,
                                                     io.tuning, NewScratchStorage(io.budget));
    // An id is part of a file's bytes, so these follow from the table alone.
    FileNamer ids([last = FileId{Hash(table.name), 0}]() mutable {
      return FileId{last.session, ++last.number};
    });
    TM_ASSIGN_OR_RETURN(Rewritten written, Rewrite({view.io, view.options, nullptr, {layer}},
                                                   vnodes, rules, *scratch, ids));
    for (FileEntry& entry : written.files.entries) {
      entry.sequence = sequence;
      out.files.push_back({std::move(entry), {scratch, nullptr}});
    }
    ++sequence;
  }
  return absl::OkStatus();
}

// Parts of one earlier store often still share a file. Their entries for it become one again.
FileList Rejoin(std::vector<FileEntry> entries) {
  const auto all_but_vnodes = [](const FileEntry& entry) {
    return std::tie(entry.file->id, entry.sequence, entry.min_key, entry.max_key, entry.min_epoch,
                    entry.max_epoch, entry.min_time, entry.max_time, entry.is_spill);
  };
  std::ranges::sort(entries, {}, all_but_vnodes);
  FileList files;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (i + 1 < entries.size() && all_but_vnodes(entries[i]) == all_but_vnodes(entries[i + 1])) {
      entries[i + 1].vnodes = entries[i + 1].vnodes | entries[i].vnodes;
    } else {
      files.push_back(Share(std::move(entries[i])));
    }
  }
  SortNewestFirst(files);
  return files;
}

}  // namespace

absl::StatusOr<Holding> HoldingOf(const Version& version, const VnodeSet& numbers) {
  if (numbers.is_all()) return version.holding;
  if (numbers.empty()) return InvalidArgument("no vnodes were given");
  VnodeSet known = version.holding.Numbers().value_or(VnodeSet());
  if (known.is_all()) known = VnodeSet::Range(0, version.tables.empty() ? kMaxVnodeCount : 0);
  std::map<uint32_t, std::string_view> names_by_count;
  bool is_partial = false;
  for (const auto& table : version.tables) {
    const VnodeSet held = version.VnodesOf(*table);
    known = known | held;
    is_partial = is_partial || !numbers.Contains(held);
    names_by_count.emplace(table->options.vnode_count, table->name);
  }
  if (is_partial && names_by_count.size() > 1) {
    std::string tables;
    for (const auto& [count, name] : names_by_count)
      tables += Cat(tables.empty() ? "" : ", ", Quote(name), " has ", count);
    return InvalidArgument("vnodes cannot be picked by number where the tables' counts differ (",
                           tables, "); use rescale, which takes the same share of each");
  }
  if (!known.Contains(numbers)) {
    return InvalidArgument("the store holds vnodes ", known.ToString(), ", and not ",
                           (numbers - known).ToString());
  }
  return version.holding.Narrowed(numbers);
}

TableExtract ExtractTable(const TableVersion& table, Epoch epoch, const VnodeSet& vnodes,
                          const FileSource& source) {
  TableExtract out{{table.name, table.options}, {}, {}};
  const std::shared_ptr<const VnodeWatermarks> watermarks = table.watermarks.At(epoch);
  for (Watermark& group : watermarks->Groups()) {
    group.vnodes = group.vnodes & vnodes;
    if (!group.vnodes.empty()) out.watermarks.push_back(std::move(group));
  }
  for (const FileEntryPtr& entry : FilesUpTo(*table.files, epoch)) {
    if (entry->is_history()) continue;
    if (auto narrowed = NarrowEntry(*entry, vnodes, table.options.watermark, *watermarks))
      out.files.push_back({*std::move(narrowed), source});
  }
  return out;
}

absl::StatusOr<Extract> ExtractFrom(const Snapshot& snapshot, const Holding& holding,
                                    const Storage& destination) {
  const std::shared_ptr<StoreContext>& context = Access::StateOf(snapshot).context;
  const std::shared_ptr<const StoreState> state = Access::StateOf(snapshot).state();
  const Version& version = state->version;
  const Epoch epoch = snapshot.epoch();
  TM_ASSIGN_OR_RETURN(const CommitInfo* commit, version.CommitAt(epoch));
  Extract extract = {snapshot, *commit, version.retention, {}};
  for (const auto& table : version.tables) {
    const VnodeSet wanted = version.VnodesOf(*table) & holding.In(table->options.vnode_count);
    TableExtract& out = extract.tables.emplace_back(
        ExtractTable(*table, epoch, wanted, {context->io, context->storage}));
    if (wanted.empty()) continue;
    TM_RETURN_IF_ERROR(AddJournalRows(*table, *state->ViewOf(table->id), epoch, wanted,
                                      CodecFor(table->options.compression, destination), out));
  }
  return extract;
}

std::vector<CommitFile> ListFiles(std::span<const TableExtract> tables, std::string_view location) {
  std::map<std::string, CommitFile> by_name;
  for (const TableExtract& table : tables) {
    for (const auto& [entry, source] : table.files) {
      const std::string name = entry.file->id.Path();
      CommitFile& file = by_name[name];
      file = {name, Cat(location, "/", name), entry.file->bytes, file.vnodes | entry.vnodes};
    }
  }
  std::vector<CommitFile> files;
  files.reserve(by_name.size());
  for (auto& [name, file] : by_name) files.push_back(std::move(file));
  return files;
}

// Sequences order only files that share a vnode, so those of different parts need no adjusting.
void AddTables(std::span<const TableExtract> tables, FileOf file_of, Version& version) {
  version.safe_epoch = version.committed_epoch();
  std::map<std::string_view, std::vector<const TableExtract*>> by_name;
  for (const TableExtract& table : tables) by_name[table.info.name].push_back(&table);
  for (const auto& [name, pieces] : by_name) {
    auto table = std::make_shared<TableVersion>(version.next_table_id, pieces[0]->info);
    version.next_table_id = TableId{static_cast<uint64_t>(version.next_table_id) + 1};
    std::vector<Watermark> watermarks;
    std::vector<FileEntry> entries;
    for (const TableExtract* piece : pieces) {
      watermarks.insert(watermarks.end(), piece->watermarks.begin(), piece->watermarks.end());
      for (const LocatedEntry& located : piece->files) {
        entries.push_back(located.entry);
        entries.back().file = file_of(located);
        table->next_sequence = std::max(table->next_sequence, located.entry.sequence + 1);
      }
    }
    table->watermarks.Append(version.safe_epoch, watermarks);
    table->watermarks.Fold(version.safe_epoch);
    table->files = std::make_shared<const FileList>(Rejoin(std::move(entries)));
    version.tables.push_back(std::move(table));
  }
}

}  // namespace tidemark::internal

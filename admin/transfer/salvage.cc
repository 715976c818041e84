#include "admin/transfer/salvage.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "admin/inspect/sst_walk.h"
#include "admin/transfer/destination.h"
#include "base/status.h"
#include "buffer/row_codec.h"
#include "compaction/runner.h"
#include "engine/runtime/access.h"
#include "sst/checked_read.h"

namespace tidemark::internal {
namespace {

// Lost records can leave entries of one sequence that overlap. Their order by age is kept.
void Renumber(std::vector<LocatedEntry>& files) {
  std::ranges::stable_sort(files, {}, [](const LocatedEntry& file) { return file.entry.sequence; });
  uint64_t sequence = 0;
  uint64_t tier = 0;
  size_t begin = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    FileEntry& entry = files[i].entry;
    const auto overlaps = [&](const LocatedEntry& other) { return other.entry.Overlaps(entry); };
    if (i == 0 || entry.sequence != tier ||
        std::ranges::any_of(std::span(files).subspan(begin, i - begin), overlaps)) {
      ++sequence;
      begin = i;
    }
    tier = std::exchange(entry.sequence, sequence);
  }
}

class Salvager {
 public:
  Salvager(Inspector& inspector, Destination& destination, const SalvagedJournal& journal)
      : inspector_(inspector),
        io_(inspector.io()),
        destination_(destination),
        keeper_([&destination] { return destination.NewFileId(); }),
        survey_(journal.survey),
        version_(*survey_.version) {
    report_.commit = version_.commits.back();
    report_.journal_damage = survey_.journal_damage;
    report_.has_manifest = journal.has_manifest;
    report_.records = journal.lost;
  }

  absl::StatusOr<SalvageReport> Run() && {
    for (const auto& table : version_.tables) TM_RETURN_IF_ERROR(SaveTable(*table));
    TM_RETURN_IF_ERROR(SaveUnnamedFiles());

    // In a sound journal, tables of such names are an earlier salvage's.
    for (size_t i = survey_.journal_damage.ok() ? version_.tables.size() : 0; i < tables_.size();
         ++i) {
      if (tables_[i].info.name.starts_with(kLostAndFound))
        report_.found_tables.push_back(tables_[i].info.name);
    }
    report_.tables = tables_.size();
    Version version;
    version.commits.PushBack(report_.commit);
    version.retention = version_.retention;
    version.holding = version_.holding;
    TM_RETURN_IF_ERROR(destination_.Publish(std::move(version), tables_));
    return std::move(report_);
  }

 private:
  absl::Status SaveTable(const TableVersion& table) {
    TableExtract named =
        ExtractTable(table, report_.commit.epoch, version_.VnodesOf(table), {io_, nullptr});
    TableExtract& out =
        tables_.emplace_back(TableExtract{named.info, std::move(named.watermarks), {}});
    for (LocatedEntry& located : named.files) {
      SstReader reader(io_, located.entry.file, io_->cache.NewFileId());
      absl::Status checked =
          ReadChecked(reader, kMiB, [](std::string_view) { return absl::OkStatus(); });
      if (checked.ok() &&
          !(located.entry.has_markers() && reader.footer().prefix != PrefixRule(table.options))) {
        out.files.push_back(std::move(located));
        continue;
      }
      if (!checked.ok() && !absl::IsDataLoss(checked)) return checked;
      if (survey_.journal_damage.ok() && inspector_.WasCollected(reader.info().id))
        return OutOfRange("a writer is changing the store; stop it, and salvage again");
      TM_RETURN_IF_ERROR(SaveBlocks(reader, located.entry, out));
    }
    TM_RETURN_IF_ERROR(SaveJournalRows(table, out));
    Renumber(out.files);
    return absl::OkStatus();
  }

  // Reports what of the entry lies in `part`.
  void Lose(const TableInfo& table, const FileEntry& entry, const BlockHandle& part,
            std::string cause) {
    const bool has_markers = IsMarkerVnode(part.last_vnode);
    VnodeSet vnodes = VnodeSet::Range(part.first_vnode, part.last_vnode + 1U);
    // A part may hold the last rows and the first markers.
    if (has_markers)
      vnodes.Add(IsMarkerVnode(part.first_vnode) ? RealVnode(part.first_vnode) : 0,
                 RealVnode(part.last_vnode) + 1U);
    const bool in_one_vnode = part.first_vnode == part.last_vnode;
    const std::string_view first =
        std::max<std::string_view>(in_one_vnode ? part.first_key : "", entry.min_key);
    std::string last(in_one_vnode ? part.last_key : entry.max_key);
    // A lost marker no longer hides the keys that begin with it.
    if (has_markers && entry.has_markers()) {
      const std::string_view prefix = PrefixRule(table.options).Of(last);
      last = PrefixEnd(prefix.empty() ? last : prefix).value_or(last_key_);
    }
    if (!vnodes.Intersects(entry.vnodes) || last < first) return;
    LostKeys& lost =
        report_.keys.emplace_back(LostKeys{table.name, vnodes & entry.vnodes, std::nullopt,
                                           std::move(cause), table.options.key_format});
    if (last != last_key_) lost.keys.emplace(first, last);
  }

  // One file comes of a file's rows, since its markers follow them all. False if the cutter fails.
  bool SaveRow(const TableInfo& table, Vnode vnode, const RowView& row, FileCutter& cutter) {
    if (!IsMarkerVnode(vnode)) return cutter.Add(vnode, row, Joint::kBound);
    if (PrefixRule(table.options).Of(row.key) == row.key)
      return cutter.AddMarker(RealVnode(vnode), row.key, row.epoch, Joint::kBound);
    LoseMarkers(table, VnodeSet::Of({RealVnode(vnode)}));
    return true;
  }

  // Writes anew what the entry stands for, as far as the file's blocks are sound.
  absl::Status SaveBlocks(SstReader& reader, const FileEntry& entry, TableExtract& out) {
    const auto lose_part = [&](const BlockHandle& part, std::string_view what) {
      Lose(out.info, entry, part,
           Cat(io_->storage->Describe(reader.file()->name()), ": the ", what, " at byte ",
               part.extent.offset, " is damaged"));
    };
    if (absl::Status opened = reader.Open(Blocking::kAllowed); !opened.ok()) {
      if (!absl::IsDataLoss(opened)) return opened;
      has_lost_a_file_ = true;
      Lose(out.info, entry, {.last_vnode = UINT16_MAX}, std::string(opened.message()));
      return absl::OkStatus();
    }

    const TableOptions& options = out.info.options;
    FileCutter cutter(destination_.io(), keeper_,
                      CodecFor(options.compression, destination_.storage()), PrefixRule(options));
    std::optional<std::pair<Vnode, std::string>> last;
    std::set<size_t> partitions;
    std::string key;
    const auto save = [&](const WalkedBlock& block) {
      partitions.insert(block.partition);
      if (block.rows == nullptr) lose_part(block.handle, "block");
      const Vnode vnode = block.handle.first_vnode;
      for (size_t i = 0; block.rows != nullptr && i < block.rows->size(); ++i) {
        RowView row = block.rows->WholeRow(i, key);
        if (entry.is_spill) row.epoch = entry.min_epoch;
        const bool repeats_key = last && last->first == vnode && last->second == row.key;
        // Only the last commit is kept, so only a key's newest version counts.
        if (repeats_key || !entry.Covers(RealVnode(vnode), row.key) || row.epoch > entry.max_epoch)
          continue;
        if (!SaveRow(out.info, vnode, row, cutter)) return cutter.Finish().status();
        last.emplace(vnode, row.key);
      }
      return absl::OkStatus();
    };
    TM_RETURN_IF_ERROR(WalkSst(reader, save).status());
    for (size_t i = 0; i < reader.top().size(); ++i) {
      if (!partitions.contains(i)) lose_part(reader.top()[i], "index");
    }
    TM_ASSIGN_OR_RETURN(WrittenFiles written, cutter.Finish());
    Take(std::move(written), entry.sequence, out);
    return absl::OkStatus();
  }

  // Those of a prefix that a lost record gave the table.
  void LoseMarkers(const TableInfo& table, const VnodeSet& vnodes) {
    constexpr std::string_view kCause =
        "deletes of prefixes do not fit what is left of its options";
    if (report_.keys.empty() || report_.keys.back().table != table.name ||
        report_.keys.back().cause != kCause)
      report_.keys.push_back({table.name, {}, std::nullopt, std::string(kCause)});
    report_.keys.back().vnodes = report_.keys.back().vnodes | vnodes;
  }

  absl::Status SaveJournalRows(const TableVersion& table, TableExtract& out) {
    const VnodeSet vnodes = version_.VnodesOf(table);
    TableView view{io_, table.options, nullptr};
    const std::vector<JournalRows> found = survey_.UnflushedRows(table);
    for (const auto& [record, rows] : std::views::reverse(found)) {
      if (auto segment = DecodeRows(rows->encoded, table.options, io_->budget); segment.ok()) {
        view.layers.push_back({{*std::move(segment), rows->epoch, rows->epoch}});
      } else {
        report_.keys.push_back(
            {table.name, vnodes, std::nullopt,
             Cat(record->file, ", record ", record->number, ": ", segment.status().message())});
      }
    }
    if (view.layers.empty()) return absl::OkStatus();
    const auto is_foreign = [&](const RowRef& ref) {
      return IsMarkerVnode(ref.row->vnode) && view.prefix.Of(ref.row->key()) != ref.row->key();
    };
    const bool has_foreign_markers = std::ranges::any_of(view.layers, [&](const Layer& layer) {
      return std::ranges::any_of(layer.rows.segment->refs(), is_foreign);
    });
    if (has_foreign_markers) LoseMarkers(out.info, vnodes);
    const VnodeWatermarks no_watermarks(table.options.watermark);
    const RewriteRules rules{.safe_epoch = report_.commit.epoch,
                             .watermarks = &no_watermarks,
                             .codec = CodecFor(table.options.compression, destination_.storage()),
                             .expands_markers = has_foreign_markers};
    TM_ASSIGN_OR_RETURN(Rewritten written,
                        Rewrite(view, vnodes, rules, destination_.io(), keeper_));
    Take(std::move(written.files), table.next_sequence, out);
    return absl::OkStatus();
  }

  absl::Status SaveUnnamedFiles() {
    std::set<FileId> known;
    for (const auto& table : version_.tables) {
      // Rows past the last commit that is left are not in the table.
      for (const FileEntryPtr& entry : *table->files) {
        if (entry->max_epoch <= report_.commit.epoch) known.insert(entry->file->id);
      }
    }
    for (const JournalDelta& record : survey_.deltas) {
      for (const TableDelta& table : record.delta.tables)
        known.insert(table.removed.begin(), table.removed.end());
    }
    TM_ASSIGN_OR_RETURN(const std::vector<StoredFile> listed, io_->storage->List(kSstFolder));
    const bool is_journal_whole = report_.has_manifest && report_.records.empty();
    for (const StoredFile& file : listed) {
      const std::optional<FileId> id = FileId::FromFileName(file.name);
      if (!id || known.contains(*id)) continue;
      // Garbage, as the collector would find.
      if (is_journal_whole && !has_lost_a_file_ && version_.HasSession(id->session)) continue;
      const absl::Status status = SaveUnnamedFile(*id, file.size);
      if (!absl::IsDataLoss(status)) TM_RETURN_IF_ERROR(status);
      if (!status.ok()) {
        report_.keys.push_back({Cat(kLostAndFound, id->ToString()), VnodeSet::All(), std::nullopt,
                                std::string(status.message())});
      }
    }
    return absl::OkStatus();
  }

  absl::Status SaveUnnamedFile(FileId id, uint64_t size) {
    TM_ASSIGN_OR_RETURN(const auto reader, SstReader::OpenLoose(io_, id.Path(), size));
    const Index& top = reader->top();
    if (top.size() == 0 || IsMarkerVnode(top[0].first_vnode)) return absl::OkStatus();
    bool has_times = false;
    for (size_t i = 0; i < top.size(); ++i) has_times |= top[i].min_time < 0 || top[i].max_time > 0;
    // Where markers follow the rows, the index does not tell the last row's vnode.
    const Vnode last = top[top.size() - 1].last_vnode;
    const VnodeSet vnodes =
        VnodeSet::Range(top[0].first_vnode, std::min<uint32_t>(last + 1U, kMaxVnodeCount));
    const TableOptions options{
        .vnode_count = LikeliestCount(vnodes),
        .watermark = has_times ? WatermarkKind::kTime : WatermarkKind::kAscending};

    // Whatever their epochs were, the rows count as of the new store's commit.
    report_.commit.epoch = std::max<Epoch>(report_.commit.epoch, 1);
    FileEntry entry;
    entry.vnodes = version_.holding.In(options.vnode_count);
    entry.max_key = last_key_;
    entry.min_epoch = entry.max_epoch = report_.commit.epoch;
    entry.sequence = 1;
    entry.is_spill = true;
    return SaveBlocks(
        *reader, entry,
        tables_.emplace_back(TableExtract{{Cat(kLostAndFound, id.ToString()), options}, {}, {}}));
  }

  // The vnode count under which the store holds most of these vnodes.
  uint32_t LikeliestCount(const VnodeSet& vnodes) const {
    std::vector<uint32_t> counts;
    counts.reserve(version_.tables.size() + 1);
    for (const auto& table : version_.tables) counts.push_back(table->options.vnode_count);
    counts.push_back(std::min(vnodes.back() + 1U, kMaxVnodeCount));
    return std::ranges::max(
        counts, {}, [&](uint32_t count) { return (version_.holding.In(count) & vnodes).size(); });
  }

  static void Take(WrittenFiles written, uint64_t sequence, TableExtract& out) {
    for (FileEntry& entry : written.entries) {
      entry.sequence = sequence;
      out.files.push_back({std::move(entry), {}});
    }
  }

  const std::string last_key_ = std::string(kMaxKeyBytes, '\xff');
  Inspector& inspector_;
  const std::shared_ptr<IoContext> io_;
  Destination& destination_;
  FileNamer keeper_;
  const StoreSurvey& survey_;
  const Version& version_;
  std::vector<TableExtract> tables_;
  bool has_lost_a_file_ = false;
  SalvageReport report_;
};

}  // namespace

absl::StatusOr<SalvageReport> SalvageStore(std::string_view location, std::string_view destination,
                                           const Options& options) {
  Options shared = options;
  TM_ASSIGN_OR_RETURN(shared.runtime, RuntimeOf(options));
  TM_ASSIGN_OR_RETURN(const auto inspector, Inspector::Open(location, shared));
  TM_ASSIGN_OR_RETURN(const SalvagedJournal journal, SalvageJournal(*inspector));
  TM_ASSIGN_OR_RETURN(Destination target, Destination::At(destination, {.s3 = options.s3},
                                                          Access::ResourcesOf(*shared.runtime)));
  TM_RETURN_IF_ERROR(WithContext(target.ReserveNew(), "the destination"));
  return Salvager(*inspector, target, journal).Run();
}

}  // namespace tidemark::internal

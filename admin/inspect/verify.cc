#include "admin/inspect/verify.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "admin/inspect/inspector.h"
#include "admin/inspect/sst_walk.h"
#include "base/status.h"
#include "base/text.h"
#include "read/vnode_rows.h"
#include "version/codec.h"

namespace tidemark::internal {
namespace {

// Readers pass over an entry by its bounds, so a row that counts must lie within them.
absl::Status CheckRowsAgainst(const FileEntry& entry, Vnode stored, const DataBlock& rows) {
  const Vnode vnode = RealVnode(stored);
  std::string key;
  if (!entry.vnodes.Contains(vnode)) return absl::OkStatus();
  for (size_t i = 0; i < rows.size(); ++i) {
    const RowView row = rows.WholeRow(i, key);
    const Epoch epoch = entry.is_spill ? entry.min_epoch + row.epoch : row.epoch;
    if (KeyLess(row.key, entry.min_key) || epoch > entry.max_epoch) continue;
    const bool in_time =
        row.is_delete || (entry.min_time <= row.time && row.time <= entry.max_time);
    if (KeyLess(entry.max_key, row.key) || epoch < entry.min_epoch || !in_time ||
        (IsMarkerVnode(stored) && KeyLess(entry.last_marker, row.key))) {
      return DataLoss("key ", Quote(row.key.substr(0, 60)), " of vnode ", vnode,
                      " lies outside the bounds of its entry");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckSummaryAgainst(SstReader& reader, const SstSummary& summary) {
  const FileInfo& info = reader.info();
  const auto fields = [](const VnodeUsage& usage) {
    return std::tie(usage.vnode, usage.rows, usage.raw_bytes);
  };
  if (!std::ranges::equal(summary.vnodes, info.vnodes, {}, fields, fields)) {
    return DataLoss("its rows are not those that its entry counts");
  }
  if (info.tail_bytes != info.bytes - reader.footer().partitions_offset) {
    return DataLoss("its index is not where its entry says");
  }
  if (info.profile_bytes == 0) return absl::OkStatus();
  TM_ASSIGN_OR_RETURN(const FileInfo own, reader.ReadProfile());
  if (EncodeProfile(own) == EncodeProfile(info)) return absl::OkStatus();
  return DataLoss("its profile is not its entry's");
}

// The entries whose bounds leave it open which of two has a key's later version.
FileList EntriesOfOpenAge(const FileList& files) {
  std::vector<bool> is_open(files.size());
  for (size_t newer = 0; newer < files.size(); ++newer) {
    for (size_t older = newer + 1; older < files.size(); ++older) {
      if (files[older]->max_epoch > files[newer]->min_epoch &&
          files[older]->Overlaps(*files[newer])) {
        is_open[newer] = is_open[older] = true;
      }
    }
  }
  FileList open;
  for (size_t i = 0; i < files.size(); ++i) {
    if (is_open[i]) open.push_back(files[i]);
  }
  return open;
}

// A get stops at the first file that has its key, so no file behind it may have a later version.
absl::Status CheckAges(const TableVersion& table, const std::shared_ptr<IoContext>& io,
                       const std::function<absl::Status()>& go_on) {
  const auto files = std::make_shared<const FileSet>(
      EntriesOfOpenAge(*table.files), [&](const std::shared_ptr<const FileInfo>& file) {
        return std::make_shared<SstReader>(io, file, io->cache.NewFileId());
      });
  VnodeSet vnodes;
  for (const FileEntryPtr& entry : files->entries()) vnodes = vnodes | entry->vnodes;
  const TableView view{io, table.options, files};

  const ReadPlan plan{.vnodes = vnodes.intervals(),
                      .selection = {.all_versions = true},
                      .watermarks = table.watermarks.folded().get(),
                      .cache_use = CacheUse::kBypass};
  VnodeRows merge(view, plan);
  LoserTree& tree = merge.tree();
  for (const Vnode vnode : vnodes) {
    TM_RETURN_IF_ERROR(go_on());
    Epoch epoch_before = 0;
    for (merge.Start(vnode); tree.Valid(); tree.Next()) {
      const RowView& row = tree.row();
      if (tree.repeats_key() && row.epoch > epoch_before) {
        const auto holder = std::ranges::find_if(files->entries(), [&](const FileEntryPtr& entry) {
          return entry->sequence == tree.rank() && entry->Covers(vnode, row.key);
        });
        TM_CHECK(holder != files->entries().end());
        return DataLoss(io->storage->Describe((*holder)->file->id.Path()), " has epoch ", row.epoch,
                        " of key ", Quote(row.key.substr(0, 60)),
                        ", but lies behind a file with epoch ", epoch_before);
      }
      epoch_before = row.epoch;
    }
    TM_RETURN_IF_ERROR(tree.status());
  }
  return absl::OkStatus();
}

class Verifier {
 public:
  Verifier(Inspector& inspector, const VerifyProgress& progress)
      : inspector_(inspector), progress_(progress) {}

  absl::StatusOr<VerifyReport> Run() && {
    TM_ASSIGN_OR_RETURN(const StoreSurvey survey, inspector_.Survey());
    report_.torn_tail = survey.torn_tail;
    report_.journal_records = survey.deltas.size();
    const absl::Status& journal = survey.journal_damage;
    TM_RETURN_IF_ERROR(journal.ok() ? CheckNamedFiles(survey) : CheckLooseFiles(journal));
    return std::move(report_);
  }

 private:
  absl::Status CheckNamedFiles(const StoreSurvey& survey) {
    const Version& version = *survey.version;
    report_.committed_epoch = version.committed_epoch();
    report_.tables = version.tables.size();
    std::map<FileId, std::pair<TableOptions, FileList>> files;
    for (const auto& table : version.tables) {
      for (const FileEntryPtr& entry : *table->files) {
        auto& [options, entries] = files[entry->file->id];
        if (entries.empty()) total_bytes_ += entry->file->bytes;
        options = table->options;
        entries.push_back(entry);
      }
    }
    for (const auto& [id, file] : files) {
      const auto listed = survey.file_damage.find(id);
      const absl::Status status = listed != survey.file_damage.end()
                                      ? listed->second
                                      : CheckEntries(file.first, file.second);
      if (!status.ok() && !absl::IsCancelled(status) && inspector_.WasCollected(id)) continue;
      TM_RETURN_IF_ERROR(Record(status, file.second[0]->file->bytes));
    }
    return report_.damage.empty() ? CheckAcrossFiles(version) : absl::OkStatus();
  }

  absl::Status CheckAcrossFiles(const Version& version) {
    const std::shared_ptr<IoContext>& io = inspector_.io();
    for (const auto& table : version.tables) {
      const absl::Status status = CheckAges(*table, io, [&] { return Report(total_bytes_); });
      if (status.ok()) continue;
      const auto names_collected = [&](const FileEntryPtr& entry) {
        const FileId id = entry->file->id;
        return absl::StrContains(status.message(), id.Path()) && inspector_.WasCollected(id);
      };
      if (std::ranges::any_of(*table->files, names_collected)) continue;
      if (!absl::IsDataLoss(status)) return status;
      report_.damage.push_back(status);
    }
    return absl::OkStatus();
  }

  // With no version to say which files matter, each is checked against itself.
  absl::Status CheckLooseFiles(const absl::Status& journal_damage) {
    if (!absl::IsDataLoss(journal_damage)) return journal_damage;
    report_.damage.push_back(journal_damage);
    TM_ASSIGN_OR_RETURN(const auto files, inspector_.io()->storage->List(kSstFolder));
    for (const StoredFile& file : files) total_bytes_ += file.size;
    for (const StoredFile& file : files) {
      const std::optional<FileId> id = FileId::FromFileName(file.name);
      if (!id) continue;
      const auto reader = SstReader::OpenLoose(inspector_.io(), id->Path(), file.size);
      TM_RETURN_IF_ERROR(
          Record(reader.ok() ? Walk(**reader, {}).status() : reader.status(), file.size));
    }
    return absl::OkStatus();
  }

  absl::Status CheckEntries(const TableOptions& table, const FileList& entries) {
    const std::shared_ptr<IoContext>& io = inspector_.io();
    SstReader reader(io, entries[0]->file, io->cache.NewFileId());
    TM_ASSIGN_OR_RETURN(const SstSummary summary, Walk(reader, entries));
    if (reader.footer().prefix != PrefixRule(table) && !PrefixRule(table).empty() &&
        std::ranges::any_of(entries, &FileEntry::has_markers))
      return DataLoss(NameOf(reader), ": its markers are for another prefix than the table's");
    return WithContext(CheckSummaryAgainst(reader, summary), NameOf(reader));
  }

  // Fails with the file's first damage.
  absl::StatusOr<SstSummary> Walk(SstReader& reader, const FileList& entries) {
    absl::StatusOr<SstSummary> summary = WalkSst(reader, [&](const WalkedBlock& block) {
      for (size_t i = 0; i < entries.size() && block.rows != nullptr; ++i) {
        const absl::Status status =
            CheckRowsAgainst(*entries[i], block.handle.first_vnode, *block.rows);
        if (!status.ok()) return WithContext(status, NameOf(reader));
      }
      return Report(report_.bytes + block.handle.extent.end());
    });
    reader.io().cache.EraseFiles({reader.file()->cache_id()});
    if (!summary.ok()) return summary;
    report_.rows += summary->rows.rows;
    const std::vector<absl::Status>& damage = summary->damage;
    if (damage.empty()) return summary;
    if (damage.size() == 1) return damage[0];
    return DataLoss(damage[0].message(), " (one of ", damage.size(), " faults in this file)");
  }

  absl::Status Report(uint64_t done) const {
    return progress_ ? progress_(done, total_bytes_) : absl::OkStatus();
  }

  static std::string NameOf(const SstReader& reader) {
    return reader.io().storage->Describe(reader.file()->name());
  }

  // Counts a file as checked. Passes on any failure that is not damage.
  absl::Status Record(const absl::Status& status, uint64_t bytes) {
    if (!status.ok() && !absl::IsDataLoss(status)) return status;
    if (!status.ok()) report_.damage.push_back(status);
    ++report_.files;
    report_.bytes += bytes;
    return absl::OkStatus();
  }

  Inspector& inspector_;
  const VerifyProgress& progress_;
  VerifyReport report_;
  uint64_t total_bytes_ = 0;
};

}  // namespace

absl::StatusOr<VerifyReport> VerifyStore(std::string_view location, const Options& options,
                                         const VerifyProgress& progress) {
  TM_ASSIGN_OR_RETURN(const auto inspector, Inspector::Open(location, options));
  return Verifier(*inspector, progress).Run();
}

}  // namespace tidemark::internal

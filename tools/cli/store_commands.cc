// The commands that work on a store as a whole: `compact`, `rollback`, `export`, `merge`, `rescale`
// and `salvage`.

#include <future>
#include <iostream>
#include <map>

#include "admin/transfer/salvage.h"
#include "tools/cli/commands.h"
#include "tools/cli/open_store.h"
#include "tools/common/process.h"
#include "tools/common/progress.h"

namespace tidemark::tools {
namespace {

// For a call that cannot be cancelled, but that a crash leaves whole or undone: Ctrl-C ends the
// process under it. `show` updates the progress meanwhile.
absl::Status AwaitWithProgress(std::string label, const std::function<absl::Status()>& call,
                               const std::function<void(Progress&)>& show = {}) {
  Progress progress(std::move(label));
  std::future<absl::Status> outcome = std::async(std::launch::async, call);
  while (outcome.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout) {
    if (!CheckInterrupt().ok()) {
      progress.Finish();
      DieOfInterrupt();
    }
    if (show) show(progress);
  }
  return outcome.get();
}

// By table. The statistics cost as much for one as for all.
std::map<std::string, std::string> FilesTexts(const Store& store) {
  std::map<std::string, std::string> texts;
  for (const TableStats& table : store.GetStats().tables)
    texts[table.name] = Cat(Plural(table.files, "file"), ", ", SizeText(table.bytes));
  return texts;
}

std::string LossText(const internal::LostRecords& lost) {
  std::string text = "commits";
  if (lost.commit_before) text += Cat(" after epoch ", *lost.commit_before);
  if (lost.commit_after)
    text += Cat(lost.commit_before ? " and" : "", " before epoch ", *lost.commit_after);
  if (!lost.last) return Cat("any ", text, ": it is not known where the journal ended");
  text += *lost.last == lost.first ? Cat(" (record ", lost.first, ")")
                                   : Cat(" (records ", lost.first, " to ", *lost.last, ")");
  return lost.commit_after ? text + "; keys that they wrote, in any table, may show older values"
                           : text;
}

std::string LossText(const internal::LostKeys& lost) {
  const std::string keys = lost.keys ? Cat("keys ", KeyText(lost.keys->first, lost.key_format),
                                           " to ", KeyText(lost.keys->second, lost.key_format))
                                     : "any key";
  return Cat("table ", Quote(lost.table), ", vnodes ", lost.vnodes.ToString(), ", ", keys,
             ": gone, or showing older values (", lost.cause, ")");
}

}  // namespace

absl::Status Run(const CompactFlags& flags, const Options& options) {
  TM_ASSIGN_OR_RETURN(const auto store, Store::Open(flags.store, options));
  std::vector<TableInfo> tables = store->ListTables();
  if (flags.table) tables = {{*flags.table, {}}};
  const std::map<std::string, std::string> before = FilesTexts(*store);
  // One flush of all tables shares its records and syncs.
  if (!flags.table)
    TM_RETURN_IF_ERROR(AwaitWithProgress("flushing", [&] { return store->Flush(); }));
  for (const TableInfo& table : tables) {
    TM_RETURN_IF_ERROR(AwaitWithProgress(
        Cat("compacting ", Excerpt(table.name)), [&] { return store->Compact(table.name); },
        [&](Progress& progress) { progress.SetBytes(store->GetStats().storage.bytes_read, 0); }));
  }
  const std::map<std::string, std::string> after = FilesTexts(*store);
  for (const TableInfo& table : tables) {
    std::cout << "compacted " << Quote(table.name) << " from " << before.at(table.name) << " to "
              << after.at(table.name) << '\n';
  }
  std::cout.flush();
  TM_RETURN_IF_ERROR(AwaitWithProgress("removing files", [&] { return store->WaitForIdle(); }));
  return store->Close();
}

absl::Status Run(const RollbackFlags& flags, const Options& options) {
  TM_ASSIGN_OR_RETURN(const auto store, Store::Open(flags.store, options));
  const Epoch before = store->LastCommit().epoch;
  TM_RETURN_IF_ERROR(store->Rollback(flags.epoch));
  std::cout << "rolled back from epoch " << before << " to " << flags.epoch
            << ", meta=" << Excerpt(store->LastCommit().metadata) << '\n';
  return store->Close();
}

absl::Status Run(const ExportFlags& flags, const Options& options) {
  return ReadPast(flags.store, flags.view, options, [&](const Snapshot& snapshot) {
    TM_RETURN_IF_ERROR(AwaitWithProgress(
        "exporting", [&] { return snapshot.Export(flags.destination, flags.vnodes); }));
    std::cout << "exported epoch " << snapshot.epoch() << " to " << Quote(flags.destination)
              << '\n';
    return absl::OkStatus();
  });
}

absl::Status Run(const MergeFlags& flags, const Options& options) {
  TM_RETURN_IF_ERROR(AwaitWithProgress("merging", [&] {
    return RetryBesideJob(
        [&] { return Store::Merge(flags.destination, flags.sources, flags.metadata, options); });
  }));
  std::cout << "merged " << Plural(flags.sources.size(), "store") << " into "
            << Quote(flags.destination) << '\n';
  return absl::OkStatus();
}

absl::Status Run(const RescaleFlags& flags, const Options& options) {
  const auto [index, count] = flags.share;
  TM_RETURN_IF_ERROR(AwaitWithProgress("rescaling", [&] {
    return RetryBesideJob([&] {
      return Store::Rescale(flags.destination, flags.sources, flags.share.first, flags.share.second,
                            flags.metadata, options);
    });
  }));
  std::cout << "made " << Quote(flags.destination) << ", share " << index << "/" << count
            << ", from " << Plural(flags.sources.size(), "store") << '\n';
  return absl::OkStatus();
}

absl::Status Run(const SalvageFlags& flags, const Options& options) {
  internal::SalvageReport report;
  TM_RETURN_IF_ERROR(AwaitWithProgress("salvaging", [&] {
    TM_ASSIGN_OR_RETURN(report, internal::SalvageStore(flags.store, flags.destination, options));
    return absl::OkStatus();
  }));
  if (!report.journal_damage.ok())
    std::cout << "damaged: " << report.journal_damage.message() << '\n';
  if (!report.has_manifest)
    std::cout << "lost: the manifest, and the tables, files and watermarks that it alone knew of\n";
  for (const auto& lost : report.records) std::cout << "lost: " << LossText(lost) << '\n';
  for (const auto& lost : report.keys) std::cout << "lost: " << LossText(lost) << '\n';
  for (const std::string& table : report.found_tables)
    std::cout << "found: rows of an unknown table, now in " << Quote(table) << '\n';
  std::cout << "salvaged " << Plural(report.tables, "table") << " at epoch " << report.commit.epoch
            << ", meta=" << Excerpt(report.commit.metadata) << ", to " << Quote(flags.destination)
            << (report.is_whole() ? "; nothing was lost\n" : "\n");
  if (report.is_whole()) return absl::OkStatus();
  return internal::DataLoss("not all of ", Quote(flags.store), " could be read");
}

}  // namespace tidemark::tools

#include "compaction/runner.h"

#include <algorithm>

#include "base/status.h"
#include "iterator/visibility.h"
#include "read/vnode_rows.h"

namespace tidemark::internal {
namespace {

// Between two chances for others to have a turn, and for the store to close.
constexpr uint64_t kStepBytes = 1 * kMiB;
constexpr uint64_t kRowCostBytes = 256;

class Rewriter {
 public:
  Rewriter(const TableView& input, const VnodeSet& vnodes, const RewriteRules& rules,
           IoContext& out, FileKeeper& keeper)
      : rules_(rules),
        out_(out),
        plan_{.vnodes = vnodes.intervals(),
              .selection = {.all_versions = true},
              .watermarks = rules.watermarks,
              .beneath = rules.table_files,
              .cache_use = CacheUse::kBypass},
        rows_(input, plan_),
        cutter_(out, keeper, rules.codec, input.options.prefix_length) {}

  absl::StatusOr<Rewritten> Run() {
    Rewritten result;
    for (auto vnode = plan_.VnodeFrom(0); vnode; vnode = plan_.VnodeAfter(*vnode)) {
      rows_.Start(*vnode);
      TM_ASSIGN_OR_RETURN(const bool goes_on, CopyVnode(*vnode, result.stopped_at));
      if (!goes_on) break;
    }
    TM_ASSIGN_OR_RETURN(result.files, cutter_.Finish());
    CompactionStats& stats = out_.stats().compaction;
    Count(stats.rows_read, rows_read_);
    Count(stats.rows_written, rows_written_);
    return result;
  }

 private:
  // False if the run has stopped, or the cutter has failed.
  absl::StatusOr<bool> CopyVnode(Vnode vnode, std::optional<std::string>& stopped_at) {
    const uint64_t stop_after = rules_.stop_after_bytes.value_or(UINT64_MAX);
    VersionSieve sieve(rules_.safe_epoch, rows_.min_time());
    LoserTree& tree = rows_.tree();
    for (; tree.Valid(); tree.Next()) {
      // A key's newer version is never dropped while an older one is kept, so this holds of the
      // output too.
      const bool repeats_key = tree.repeats_key();
      RowView row = tree.row();
      if (raw_bytes_ >= stop_after && !repeats_key) [[unlikely]] {
        stopped_at = row.key;
        return false;
      }
      ++rows_read_;
      if ((step_bytes_ += kRowCostBytes + row.raw_bytes()) >= kStepBytes) [[unlikely]] {
        step_bytes_ = 0;
        out_.executor->OfferTurn();
        if (rules_.cancelled != nullptr && *rules_.cancelled)
          return absl::CancelledError("the store is closing");
      }
      const VersionSieve::Verdict verdict = sieve.Judge(row, repeats_key);
      if (verdict != VersionSieve::Verdict::kKeep) {
        if (verdict == VersionSieve::Verdict::kDrop) continue;
        if (verdict == VersionSieve::Verdict::kDeleteIfNeeded && !MayLiveBeneath(vnode, row.key))
          continue;
        row.value = {};
        row.time = 0;
        row.is_delete = true;
      }
      if (rules_.as_spill) row.epoch = 0;
      if (!cutter_.Add(vnode, row, repeats_key)) return false;
      raw_bytes_ += row.raw_bytes();
      ++rows_written_;
    }
    TM_RETURN_IF_ERROR(tree.status());
    return true;
  }

  bool MayLiveBeneath(Vnode vnode, std::string_view key) const {
    const FileSet* files = rules_.table_files;
    if (files == nullptr) return true;
    return std::ranges::any_of(files->runs().StripOf(vnode).runs, [&](const RunIndex::Run& run) {
      const size_t at = RunIndex::Seek(run, key);
      if (at == run.size()) return false;
      const FileEntry& entry = files->entry(run[at].file);
      return entry.sequence < rules_.first_sequence && entry.max_time >= rows_.min_time() &&
             entry.Covers(vnode, key);
    });
  }

  const RewriteRules& rules_;
  IoContext& out_;
  const ReadPlan plan_;
  VnodeRows rows_;
  FileCutter cutter_;
  uint64_t rows_read_ = 0;
  uint64_t rows_written_ = 0;
  uint64_t raw_bytes_ = 0;
  uint64_t step_bytes_ = 0;
};

}  // namespace

absl::StatusOr<Rewritten> Rewrite(const TableView& input, const VnodeSet& vnodes,
                                  const RewriteRules& rules, IoContext& out, FileKeeper& keeper) {
  return Rewriter(input, vnodes, rules, out, keeper).Run();
}

Codec CodecFor(Compression compression, const Storage& storage, bool is_large_and_oldest) {
  switch (compression) {
    case Compression::kNone:
      return Codec::kNone;
    case Compression::kLz4:
      return Codec::kLz4;
    case Compression::kZstd:
      return Codec::kZstd;
    case Compression::kAuto:
      break;
  }
  return storage.habits().prefers_zstd || is_large_and_oldest ? Codec::kZstd : Codec::kLz4;
}

}  // namespace tidemark::internal

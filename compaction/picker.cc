#include "compaction/picker.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "version/dead_bytes.h"

namespace tidemark::internal {
namespace {

constexpr size_t kMaxMergeWidth = 64;
constexpr double kMostlyDead = 0.5;
// A file waits to die whole only while the table's dead bytes are below this part of the live ones.
constexpr double kToleratedDead = 1.0 / 3;
constexpr double kManyDeletes = 0.3;
constexpr double kRowsWorthADelete = 4;
// Where a watermark moves, a merge writes at most this part of the table, so that it dies soon.
constexpr double kExpiringShare = 0.25;

struct Tier {
  uint64_t sequence;
  double raw_bytes;
};

// Oldest first.
std::vector<Tier> TiersOf(const FileList& files) {
  std::vector<Tier> tiers;
  for (const FileEntryPtr& file : std::views::reverse(files)) {
    if (tiers.empty() || tiers.back().sequence != file->sequence)
      tiers.push_back({file->sequence, 1});
    tiers.back().raw_bytes += static_cast<double>(file->usage.raw_bytes);
  }
  return tiers;
}

bool IsBusy(const PickerInput& input, SequenceRange range) {
  const auto overlaps = [&](const SequenceRange& other) { return other.Overlaps(range); };
  return std::ranges::any_of(input.busy, overlaps) || std::ranges::any_of(input.failing, overlaps);
}

MergePick PickRange(const FileList& files, SequenceRange range, MergeReason reason) {
  MergePick pick{reason, range, {}};
  std::ranges::copy_if(files, std::back_inserter(pick.inputs),
                       [&](const FileEntryPtr& entry) { return range.Contains(entry->sequence); });
  return pick;
}

// Calls `visit` for each older entry that overlaps `entry`, perhaps more than once.
template <typename Visit>
void ForEachBeneath(const PickerInput& input, const FileEntry& entry, Visit visit) {
  const RunIndex::Strip* strip = &input.runs.StripOf(entry.vnodes.front());
  for (; strip->begin <= entry.vnodes.back(); ++strip) {
    for (const RunIndex::Run& run : strip->runs) {
      for (size_t i = RunIndex::Seek(run, entry.min_key);
           i < run.size() && !entry.EndsBefore(run[i].min_key); ++i) {
        const FileEntry& other = *(*input.table.files)[run[i].file];
        if (other.sequence < entry.sequence && other.vnodes.Intersects(entry.vnodes)) visit(other);
      }
    }
  }
}

// Of the ranges from one of `wanted` (places in `tiers`, rising) to another, the one in which bytes
// gain the most for being rewritten: their tier grows by the largest factor. So tiers of a like
// size merge, many at a time, and a row is rewritten a logarithmic number of times.
std::optional<SequenceRange> BestRange(const PickerInput& input, const std::vector<Tier>& tiers,
                                       const std::vector<size_t>& wanted, double most_bytes,
                                       size_t width = kMaxMergeWidth) {
  std::optional<SequenceRange> best;
  double best_score = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    double all_bytes = tiers[wanted[i]].raw_bytes;
    double wanted_bytes = all_bytes;
    double largest = all_bytes;
    for (size_t j = i + 1; j < wanted.size() && j - i < std::min(width, kMaxMergeWidth); ++j) {
      for (size_t t = wanted[j - 1] + 1; t <= wanted[j]; ++t) all_bytes += tiers[t].raw_bytes;
      wanted_bytes += tiers[wanted[j]].raw_bytes;
      largest = std::max(largest, tiers[wanted[j]].raw_bytes);
      const SequenceRange range{tiers[wanted[i]].sequence, tiers[wanted[j]].sequence};
      if (all_bytes > most_bytes || IsBusy(input, range)) break;
      const double score = (wanted_bytes / largest - 1) * wanted_bytes / all_bytes;
      if (score > best_score) {
        best = range;
        best_score = score;
      }
    }
  }
  return best;
}

// The sequences over the smallest key of `member`. A running merge counts as its output.
std::set<uint64_t> StackOver(const PickerInput& input, const RunIndex::Strip& strip,
                             const RunIndex::Member& member) {
  std::set<uint64_t> stack;
  for (const RunIndex::Run& run : strip.runs) {
    const size_t at = RunIndex::Seek(run, member.min_key);
    if (at == run.size() || member.min_key < run[at].min_key) continue;
    const uint64_t sequence = (*input.table.files)[run[at].file]->sequence;
    const auto job = std::ranges::find_if(
        input.busy, [&](const SequenceRange& busy) { return busy.Contains(sequence); });
    stack.insert(job == input.busy.end() ? sequence : job->last);
  }
  return stack;
}

// The sequences over the key where they are most.
std::set<uint64_t> DeepestStack(const PickerInput& input, size_t above) {
  std::set<uint64_t> deepest;
  for (const RunIndex::Strip& strip : input.runs.strips()) {
    if (strip.runs.size() <= std::max(above, deepest.size())) continue;
    for (const RunIndex::Run& run : strip.runs) {
      // A stack is deepest where one of its files begins.
      for (const RunIndex::Member& member : run) {
        std::set<uint64_t> stack = StackOver(input, strip, member);
        if (stack.size() > std::max(above, deepest.size())) deepest = std::move(stack);
        if (deepest.size() == strip.runs.size()) break;
      }
      if (deepest.size() == strip.runs.size()) break;
    }
  }
  return deepest;
}

// Whether only a small part of the table has been written since the watermark last moved.
bool HasMovedLately(const TableVersion& table) {
  if (table.watermarks.latest()->empty()) return false;
  double all = 0;
  double since = 0;
  for (const FileEntryPtr& entry : *table.files) {
    const auto bytes = static_cast<double>(entry->usage.raw_bytes);
    all += bytes;
    if (entry->max_epoch > table.watermarks.last_moved()) since += bytes;
  }
  return since <= kExpiringShare * all;
}

std::optional<SequenceRange> PickForDepth(const PickerInput& input,
                                          const std::vector<Tier>& tiers) {
  const bool has_times = input.table.options.watermark == WatermarkKind::kTime;
  const bool expires = HasMovedLately(input.table);
  const bool is_patient = has_times || (input.is_in_burst && !expires && input.read_credit == 0);
  const size_t limit = is_patient ? input.tuning.max_patient_depth : input.tuning.max_depth;

  const std::set<uint64_t> stack = DeepestStack(input, input.read_credit > 0 ? 1 : limit);
  if (stack.empty()) return std::nullopt;

  std::vector<size_t> wanted;
  double total = 0;
  for (size_t i = 0; i < tiers.size(); ++i) {
    total += tiers[i].raw_bytes;
    if (stack.contains(tiers[i].sequence)) wanted.push_back(i);
  }
  if (stack.size() <= limit) {
    // Readers pay for the merge that is best anyway, and not for a poor one that comes cheaper.
    const std::optional<SequenceRange> range = BestRange(input, tiers, wanted, 2 * total);
    if (!range || !input.busy.empty()) return std::nullopt;
    double cost = 0;
    for (const Tier& tier : tiers) cost += range->Contains(tier.sequence) ? tier.raw_bytes : 0;
    const auto merged = std::distance(stack.find(range->first), stack.find(range->last));
    const double saved = static_cast<double>(merged) / static_cast<double>(stack.size() - 1);
    return cost <= saved * static_cast<double>(input.read_credit) ? range : std::nullopt;
  }
  if (expires) {
    if (auto range = BestRange(input, tiers, wanted, total * kExpiringShare)) return range;
    if (!input.busy.empty()) return std::nullopt;
  }
  // What a burst has left is merged no wider than usual, or than it takes.
  return BestRange(input, tiers, wanted, 2 * total, std::max(limit, stack.size() - limit) + 1);
}

std::optional<SequenceRange> PickSmallFiles(const PickerInput& input,
                                            const std::vector<Tier>& tiers) {
  std::vector<size_t> small;
  for (size_t i = 0; i <= tiers.size(); ++i) {
    if (i < tiers.size() &&
        tiers[i].raw_bytes < static_cast<double>(input.tuning.small_file_bytes) &&
        !IsBusy(input, {tiers[i].sequence, tiers[i].sequence})) {
      small.push_back(i);
    } else if (small.size() > input.tuning.max_depth) {
      return BestRange(input, tiers, small, 0x1p64);
    } else {
      small.clear();
    }
  }
  return std::nullopt;
}

// Whether the watermark is on the move, and has reached the file in every vnode.
bool WillSoonDieWhole(const FileEntry& entry, const TableVersion& table) {
  return table.watermarks.last_moved() >= table.files->front()->min_epoch &&
         table.watermarks.latest()->AllOf(entry.vnodes, [&](const Alive& alive) {
           return alive.min_time > entry.min_time || !alive.keys.Contains(entry.min_key) ||
                  !alive.keys.Contains(entry.max_key);
         });
}

std::optional<MergePick> PickDeadRows(const PickerInput& input, const std::vector<Waste>& wastes) {
  const FileList& files = *input.table.files;
  double dead = 0;
  double live = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    dead += wastes[i].dead * static_cast<double>(files[i]->usage.raw_bytes);
    live += (1 - wastes[i].dead) * static_cast<double>(files[i]->usage.raw_bytes);
  }
  std::optional<size_t> deadest;
  for (size_t i = 0; i < files.size(); ++i) {
    if (wastes[i].dead < (deadest ? wastes[*deadest].dead : kMostlyDead)) continue;
    if (dead <= kToleratedDead * live && WillSoonDieWhole(*files[i], input.table)) continue;
    if (!IsBusy(input, {files[i]->sequence, files[i]->sequence})) deadest = i;
  }
  if (!deadest) return std::nullopt;
  const FileEntryPtr& entry = files[*deadest];
  return MergePick{MergeReason::kDeadRows, {entry->sequence, entry->sequence}, {entry}};
}

// A delete goes only together with all that it may hide.
std::optional<MergePick> PickDeletes(const PickerInput& input, const std::vector<Waste>& wastes) {
  const FileList& files = *input.table.files;
  for (size_t i = 0; i < files.size(); ++i) {
    if (wastes[i].deletes < kManyDeletes) continue;
    SequenceRange range{files[i]->sequence, files[i]->sequence};
    ForEachBeneath(input, *files[i], [&](const FileEntry& older) {
      range.first = std::min(range.first, older.sequence);
    });
    if (IsBusy(input, range)) continue;
    if (range.first == range.last) return MergePick{MergeReason::kDeletes, range, {files[i]}};
    double rows = 0;
    double deletes = 0;
    for (size_t j = 0; j < files.size(); ++j) {
      if (!range.Contains(files[j]->sequence)) continue;
      rows += static_cast<double>(files[j]->usage.rows);
      deletes += wastes[j].deletes * static_cast<double>(files[j]->usage.rows);
    }
    if (deletes * kRowsWorthADelete >= rows) return PickRange(files, range, MergeReason::kDeletes);
  }
  return std::nullopt;
}

// From the oldest tier on where that pays, up to the markers that hide its rows.
std::optional<SequenceRange> PickHiddenRows(const PickerInput& input) {
  const FileList& files = *input.table.files;
  std::optional<SequenceRange> best;
  SequenceRange range;
  double hidden = 0;
  for (size_t i = 0; i < input.hidden.size(); ++i) {
    if (input.hidden[i].share == 0) continue;
    range = {files[i]->sequence, std::max(range.last, input.hidden[i].through)};
    hidden += input.hidden[i].share * static_cast<double>(files[i]->usage.raw_bytes);
    double bytes = 0;
    for (const FileEntryPtr& entry : files)
      bytes += range.Contains(entry->sequence) ? static_cast<double>(entry->usage.raw_bytes) : 0;
    if (hidden >= kManyHidden * bytes && !IsBusy(input, range)) best = range;
  }
  return best;
}

std::optional<SequenceRange> PickSkippedRows(const PickerInput& input,
                                             const std::vector<Tier>& tiers) {
  double bytes = 0;
  for (const Tier& tier : tiers) bytes += tier.raw_bytes;
  if (tiers.empty() || static_cast<double>(input.skip_credit) < bytes) return std::nullopt;
  const SequenceRange all{tiers.front().sequence, tiers.back().sequence};
  return IsBusy(input, all) ? std::nullopt : std::optional(all);
}

}  // namespace

FileList PickDeadFiles(const PickerInput& input) {
  const VnodeWatermarks& watermarks = *input.table.watermarks.folded();
  FileList dead;
  if (watermarks.empty()) return dead;
  for (const FileEntryPtr& entry : *input.table.files) {
    if (!IsExpired(*entry, watermarks) || IsBusy(input, {entry->sequence, entry->sequence}))
      continue;
    bool hides_rows = false;
    if (input.table.options.watermark == WatermarkKind::kTime) {
      ForEachBeneath(input, *entry, [&](const FileEntry& older) {
        hides_rows =
            hides_rows || !watermarks.AllOf(older.vnodes & entry->vnodes, [&](const Alive& alive) {
              return older.max_time < alive.min_time;
            });
      });
    }
    if (!hides_rows) dead.push_back(entry);
  }
  return dead;
}

std::optional<MergePick> PickMerge(const PickerInput& input) {
  const FileList& files = *input.table.files;
  const std::vector<Tier> tiers = TiersOf(files);
  if (const auto range = PickForDepth(input, tiers))
    return PickRange(files, *range, MergeReason::kDepth);
  if (const auto range = PickSmallFiles(input, tiers))
    return PickRange(files, *range, MergeReason::kSmallFiles);
  std::vector<Waste> wastes;
  wastes.reserve(files.size());
  for (const FileEntryPtr& entry : files)
    wastes.push_back(EstimateWaste(*entry, input.table, input.safe_epoch));
  if (auto pick = PickDeadRows(input, wastes)) return pick;
  if (auto pick = PickDeletes(input, wastes)) return pick;
  if (const auto range = PickHiddenRows(input))
    return PickRange(files, *range, MergeReason::kHiddenRows);
  if (const auto range = PickSkippedRows(input, tiers))
    return PickRange(files, *range, MergeReason::kSkippedRows);
  return std::nullopt;
}

std::optional<MergePick> PickEverything(const TableVersion& table) {
  const FileList& files = *table.files;
  if (files.empty()) return std::nullopt;
  return MergePick{
      MergeReason::kRequested, {files.back()->sequence, files.front()->sequence}, files};
}

}  // namespace tidemark::internal

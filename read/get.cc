#include "read/get.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "base/status.h"
#include "iterator/visibility.h"
#include "sst/point_lookup.h"

namespace tidemark::internal {
namespace {

// A key's newest version in some sources.
struct Newest {
  RowView row;
  uint64_t rank;
  DataBlock pin;
};
// A file whose rectangle holds the key.
struct Candidate {
  const FileEntry* entry;
  SstReader* reader;
  uint64_t rank;
};
using Candidates = absl::InlinedVector<Candidate, 16>;  // Newest first.

// Those of a layer all have `layer_rank`.
void AddFilesOver(const FileSet& files, const GetRequest& request,
                  std::optional<uint64_t> layer_rank, Candidates& out) {
  const Vnode vnode = RealVnode(request.vnode);
  const Epoch newest = std::min(request.epoch, request.none_above);
  const size_t first = out.size();
  for (const RunIndex::Run& run : files.runs().StripOf(vnode).runs) {
    const size_t at = RunIndex::Seek(run, request.key);
    if (at == run.size() || KeyLess(request.key, run[at].min_key)) continue;
    const FileEntry& entry = files.entry(run[at].file);
    if (entry.min_epoch <= newest && !entry.IsHistoryAt(request.epoch) &&
        entry.vnodes.Contains(vnode) && (vnode == request.vnode || entry.has_markers()))
      out.push_back({&entry, files.reader(run[at].file).get(), run[at].file});
  }
  const std::span<Candidate> added = std::span(out).subspan(first);
  if (added.size() > 1) std::ranges::sort(added, {}, &Candidate::rank);
  for (Candidate& candidate : added)
    candidate.rank = layer_rank.value_or(candidate.entry->sequence);
}

// Gives what came of each file's tail and partition, which are fetched all at once.
std::vector<absl::Status> FetchFiltersOf(const TableView& view,
                                         std::span<const Candidate> candidates,
                                         const GetRequest& request) {
  std::vector<absl::Status> statuses(candidates.size());
  view.io->executor->ForEach(Lane::kRead, candidates.size(), [&](size_t i) {
    statuses[i] = PointLookup().Prepare(*candidates[i].reader, request.vnode, request.key,
                                        request.hash, Blocking::kAllowed);
  });
  return statuses;
}

absl::StatusOr<bool> FindInFiles(const TableView& view, const Candidates& candidates,
                                 const GetRequest& request, Blocking blocking, Newest& out) {
  constexpr size_t kGroup = 8;
  ReadStats& stats = view.io->stats().read;
  if (!IsMarkerVnode(request.vnode)) view.NoteDepth(candidates.size(), DepthCost::kPerFilterProbe);
  std::vector<absl::Status> fetched;  // Of the last so many.
  for (size_t first = 0; first < candidates.size(); first += kGroup) {
    const size_t count = std::min(kGroup, candidates.size() - first);
    absl::FixedArray<PointLookup, kGroup> lookups(count);
    std::array<bool, kGroup> prepared{};
    const auto prepare = [&](size_t i, Blocking how) {
      return lookups[i].Prepare(*candidates[first + i].reader, request.vnode, request.key,
                                request.hash, how, first + i + 1 == candidates.size());
    };
    // An older file may turn out not to be needed, so it is neither waited for nor blamed yet.
    for (size_t i = 0; i < count; ++i) prepared[i] = prepare(i, Blocking::kNever).ok();
    for (size_t i = 0; i < count; ++i) {
      if (!prepared[i]) [[unlikely]] {
        const std::span<const Candidate> rest = std::span(candidates).subspan(first + i);
        if (fetched.empty() && blocking == Blocking::kAllowed &&
            view.io->storage->habits().needs_threads)
          fetched = FetchFiltersOf(view, rest, request);
        if (!fetched.empty()) TM_RETURN_IF_ERROR(fetched[fetched.size() - rest.size()]);
        TM_RETURN_IF_ERROR(prepare(i, blocking));
      }
      Count(stats.filter_probes);
      if (!lookups[i].MayContain()) {
        Count(stats.filter_rejections);
        continue;
      }
      const FileEntry& entry = *candidates[first + i].entry;
      TM_ASSIGN_OR_RETURN(
          const std::optional<RowView> row,
          lookups[i].Find(std::min(request.epoch, entry.max_epoch), blocking, out.pin));
      if (!row) continue;
      out.row = *row;
      if (entry.is_spill) out.row.epoch = entry.min_epoch;
      out.rank = candidates[first + i].rank;
      return true;
    }
  }
  return false;
}

// Of a row, or of a marker if the request has its vnode.
absl::StatusOr<bool> FindNewest(const TableView& view, const GetRequest& request, uint64_t min_rank,
                                Blocking blocking, Newest& out) {
  const bool is_marker = IsMarkerVnode(request.vnode);
  const Epoch newest = std::min(request.epoch, request.none_above);
  size_t i = PartitionPoint(0, view.layers.size(),
                            [&](size_t l) { return view.layers[l].rows.min_epoch <= newest; });
  // The files over the newest row in memory are probed together, so that their misses overlap.
  Candidates candidates;
  bool is_in_memory = false;
  while (!is_in_memory && i > 0 && kFirstLayerRank + i > min_rank) {
    const Layer& layer = view.layers[--i];
    if (is_marker && !layer.has_markers()) continue;
    if (layer.spill) {
      AddFilesOver(*layer.spill, request, kFirstLayerRank + i, candidates);
      continue;
    }
    Count(view.io->stats().read.segment_searches);
    if (const auto row = layer.rows.Find(request.vnode, request.key, request.epoch)) {
      out.row = *row;
      out.rank = kFirstLayerRank + i;
      is_in_memory = true;
    }
  }
  if (!is_in_memory && view.files && min_rank < kFirstLayerRank &&
      (!is_marker || view.files->has_markers())) {
    const size_t spills = candidates.size();
    AddFilesOver(*view.files, request, std::nullopt, candidates);
    // Nothing lies beneath the oldest file, so if all of it has expired it hides nothing either.
    while (candidates.size() > spills && (candidates.back().entry->max_time < request.min_time ||
                                          candidates.back().rank < min_rank))
      candidates.pop_back();
  }
  if (candidates.empty()) return is_in_memory;
  TM_ASSIGN_OR_RETURN(const bool found, FindInFiles(view, candidates, request, blocking, out));
  return found || is_in_memory;
}

// A get probes its files one after another, so their tails and partitions are fetched beforehand,
// all at once. A failure is left for the get that needs the file. Gives whether any was missing.
bool FetchFilters(const TableView& view, std::span<const GetRequest> requests,
                  std::span<const size_t> waiting) {
  std::vector<const FileSet*> sets = {view.files.get()};
  for (const Layer& layer : view.layers) sets.push_back(layer.spill.get());
  std::erase(sets, nullptr);
  using Probe = std::pair<SstReader*, const GetRequest*>;
  const auto prepare = [](const Probe& probe, Blocking blocking) {
    const auto [reader, request] = probe;
    return PointLookup().Prepare(*reader, request->vnode, request->key, request->hash, blocking);
  };
  std::vector<Probe> probes;
  for (const size_t i : waiting) {
    Candidates candidates;
    for (const FileSet* files : sets) AddFilesOver(*files, requests[i], std::nullopt, candidates);
    for (const Candidate& candidate : candidates) {
      const Probe probe(candidate.reader, &requests[i]);
      if (IsWouldBlock(prepare(probe, Blocking::kNever))) probes.push_back(probe);
    }
  }
  view.io->executor->ForEach(Lane::kRead, probes.size(), [&](size_t i) {
    prepare(probes[i], Blocking::kAllowed).IgnoreError();
  });
  return !probes.empty();
}

// Keeps the capacity of a row that is there.
GetOutput OutputTo(std::optional<Row>& row) {
  Row& slot = row ? *row : row.emplace();
  return {&slot.value, &slot.time};
}

}  // namespace

void DeliverTo(std::optional<Row>& row, const RowView& newest, EventTime min_time) {
  if (!OutputTo(row).Deliver(newest, min_time)) row.reset();
}

absl::Status GetInto(const TableView& view, const GetRequest& request, Blocking blocking,
                     std::optional<Row>& row) {
  const absl::StatusOr<bool> found = Get(view, request, blocking, OutputTo(row));
  if (!found.value_or(false)) row.reset();
  return found.status();
}

bool GetOutput::Deliver(const RowView& newest, EventTime min_time) const {
  if (!IsPresent(newest, min_time)) return false;
  if (value != nullptr) {
    value->resize(newest.value.size());
    CopyBytes(value->data(), newest.value);
  }
  if (time != nullptr) *time = newest.time;
  return true;
}

absl::StatusOr<bool> Get(const TableView& view, const GetRequest& request, Blocking blocking,
                         const GetOutput& out) {
  Newest newest;
  TM_ASSIGN_OR_RETURN(const bool found, FindNewest(view, request, 0, blocking, newest));
  if (!found || !IsPresent(newest.row, request.min_time)) return false;
  if (view.HasMarkers()) {
    TM_ASSIGN_OR_RETURN(
        const Marker marker,
        FindMarker(view, request.vnode, view.prefix.Of(request.key),
                   std::min(request.epoch, request.none_above), newest.rank, blocking));
    if (marker.Hides(newest.rank, newest.row.epoch)) return false;
  }
  return out.Deliver(newest.row, request.min_time);
}

absl::StatusOr<Marker> FindMarker(const TableView& view, Vnode vnode, std::string_view prefix,
                                  Epoch epoch, uint64_t min_rank, Blocking blocking) {
  if (prefix.empty()) return Marker();
  const GetRequest request{MarkerVnode(vnode), prefix, HashKey(MarkerVnode(vnode), prefix), epoch};
  Newest newest;
  TM_ASSIGN_OR_RETURN(const bool found, FindNewest(view, request, min_rank, blocking, newest));
  return found ? Marker{newest.rank, newest.row.epoch} : Marker();
}

absl::Status MultiGet(const TableView& view, std::span<const GetRequest> requests,
                      std::span<std::optional<Row>* const> rows) {
  const auto get = [&](size_t i, Blocking blocking) {
    return GetInto(view, requests[i], blocking, *rows[i]);
  };
  std::vector<size_t> waiting(requests.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  const auto answer = [&](Blocking blocking) {
    absl::Status failure;
    std::erase_if(waiting, [&](size_t i) {
      const absl::Status status = failure.ok() ? get(i, blocking) : failure;
      if (!IsWouldBlock(status)) failure = status;
      return !IsWouldBlock(status);
    });
    return failure;
  };
  TM_RETURN_IF_ERROR(answer(Blocking::kLater));
  if (FetchFilters(view, requests, waiting)) TM_RETURN_IF_ERROR(answer(Blocking::kLater));
  if (!view.io->storage->habits().needs_threads) return answer(Blocking::kAllowed);
  std::vector<absl::Status> statuses(waiting.size());
  view.io->executor->ForEach(Lane::kRead, waiting.size(),
                             [&](size_t i) { statuses[i] = get(waiting[i], Blocking::kAllowed); });
  for (const absl::Status& status : statuses) TM_RETURN_IF_ERROR(status);
  return absl::OkStatus();
}

}  // namespace tidemark::internal

#include "engine/state/layer_fuser.h"

#include <algorithm>
#include <utility>

#include "base/status.h"

namespace tidemark::internal {
namespace {

constexpr size_t kFanIn = 6;
// So a fusion ends before its table has grown by a third of its size.
constexpr size_t kRowsFusedPerRowAdded = 3;
constexpr size_t kLeastStepRows = 64;

size_t RowsOf(const Layer& layer) { return layer.rows.segment->rows(); }

}  // namespace

void LayerFuser::ForgetThrough(VersionNumber record) {
  std::erase_if(jobs_, [&](const Job& job) { return job.first_record <= record; });
}

bool LayerFuser::IsTaken(const Layer& layer) const {
  return std::ranges::any_of(jobs_, [&](const Job& job) {
    return job.fusion.inputs().back().segment == layer.rows.segment;
  });
}

void LayerFuser::StartJobs(std::span<const Layer> layers, VersionNumber fixed_through,
                           Epoch safe_epoch) {
  // From the newest back. The window is of the layers from `begin` up to `end`, and has `rows`.
  size_t end = layers.size();
  size_t rows = 0;
  for (size_t begin = end; begin > 0 && layers[begin - 1].first_record > fixed_through;) {
    if (IsTaken(layers[begin - 1])) {
      end = begin -= kFanIn;
      rows = 0;
      continue;
    }
    rows += RowsOf(layers[--begin]);
    if (end - begin > kFanIn) rows -= RowsOf(layers[--end]);
    // Fusing pays once the oldest of them is no more than a usual part of the whole.
    if (end - begin < kFanIn || RowsOf(layers[begin]) * (kFanIn - 2) > rows) continue;
    std::vector<EpochSegment> inputs;
    inputs.reserve(kFanIn);
    for (const Layer& layer : layers.subspan(begin, kFanIn)) inputs.push_back(layer.rows);
    jobs_.push_back({layers[begin].first_record, {std::move(inputs), safe_epoch, budget_}});
    end = begin;
    rows = 0;
  }
}

void LayerFuser::Advance(std::vector<Layer>& layers, VersionNumber fixed_through,
                         Epoch safe_epoch) {
  const size_t step = std::max(kRowsFusedPerRowAdded * RowsOf(layers.back()), kLeastStepRows);
  ForgetThrough(fixed_through);
  StartJobs(layers, fixed_through, safe_epoch);
  for (auto job = jobs_.begin(); job != jobs_.end();) {
    std::shared_ptr<const Segment> fused = job->fusion.Advance(step);
    if (!fused) {
      ++job;
      continue;
    }
    const std::span<const EpochSegment> inputs = job->fusion.inputs();
    const auto first = std::ranges::find_if(
        layers, [&](const Layer& layer) { return layer.rows.segment == inputs.front().segment; });
    TM_CHECK(layers.end() - first >= std::ssize(inputs) &&
             first[kFanIn - 1].rows.segment == inputs.back().segment);
    first->rows = {std::move(fused), inputs.front().min_epoch, inputs.back().max_epoch};
    first->last_record = first[kFanIn - 1].last_record;
    layers.erase(first + 1, first + kFanIn);
    job = jobs_.erase(job);
  }
}

}  // namespace tidemark::internal

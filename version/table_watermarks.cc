#include "version/table_watermarks.h"

#include <utility>

namespace tidemark::internal {

TableWatermarks::TableWatermarks(WatermarkKind kind)
    : folded_(std::make_shared<const VnodeWatermarks>(kind)), latest_(folded_) {}

void TableWatermarks::Append(Epoch epoch, std::span<const Watermark> watermarks) {
  VnodeWatermarks::Advanced advanced = latest_->Advance(watermarks);
  if (advanced.moved.empty()) return;
  latest_ = std::move(advanced.watermarks);
  const size_t unkept = advanced.moved.size() + (steps_.empty() ? 0 : steps_.back().unkept_groups);
  const bool keep = 4 * unkept >= latest_->span_count();
  size_t bytes = 2 * sizeof(Step) + (steps_.empty() ? 0 : steps_.back().bytes_so_far);
  for (const auto& [vnodes, bound] : advanced.moved) {
    const auto* key = std::get_if<std::string>(&bound);
    // Once more for its part in an outcome.
    bytes += 2 * (sizeof(Watermark) + std::span(vnodes.intervals()).size_bytes() +
                  (key != nullptr ? key->size() : 0));
  }
  steps_.PushBack(
      {epoch, std::move(advanced.moved), keep ? latest_ : nullptr, keep ? 0 : unkept, bytes});
}

void TableWatermarks::Fold(Epoch safe_epoch) {
  const size_t count = StepsUpTo(safe_epoch);
  if (count == 0) return;
  folded_ = At(safe_epoch);
  folded_epoch_ = steps_[count - 1].epoch;
  steps_.Narrow(count, steps_.size());
}

void TableWatermarks::RollBack(Epoch epoch) {
  latest_ = At(epoch);
  steps_.Narrow(0, StepsUpTo(epoch));
}

std::shared_ptr<const VnodeWatermarks> TableWatermarks::At(Epoch epoch) const {
  if (epoch >= last_moved()) return latest_;
  const size_t end = StepsUpTo(epoch);
  size_t begin = end;
  while (begin > 0 && !steps_[begin - 1].outcome) --begin;
  const auto& start = begin == 0 ? folded_ : steps_[begin - 1].outcome;
  if (begin == end) return start;
  std::vector<Watermark> moved;
  for (size_t i = begin; i < end; ++i) {
    moved.insert(moved.end(), steps_[i].moved.begin(), steps_[i].moved.end());
  }
  return start->Advance(moved).watermarks;
}

std::vector<EpochWatermarks> TableWatermarks::Epochs() const {
  std::vector<EpochWatermarks> epochs;
  if (!folded_->empty()) epochs.push_back({folded_epoch_, folded_->Groups()});
  for (size_t i = 0; i < steps_.size(); ++i) epochs.push_back({steps_[i].epoch, steps_[i].moved});
  return epochs;
}

size_t TableWatermarks::StepsUpTo(Epoch epoch) const {
  return PartitionPoint(0, steps_.size(), [&](size_t i) { return steps_[i].epoch <= epoch; });
}

}  // namespace tidemark::internal

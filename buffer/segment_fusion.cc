#include "buffer/segment_fusion.h"

#include <algorithm>
#include <utility>

#include "iterator/visibility.h"

namespace tidemark::internal {

SegmentFusion::SegmentFusion(std::vector<EpochSegment> inputs, Epoch safe_epoch,
                             MemoryBudget& budget)
    : inputs_(std::move(inputs)),
      next_parts_(inputs_.size()),
      safe_epoch_(safe_epoch),
      output_(std::make_shared<Segment>(budget)) {
  size_t rows = 0;
  size_t widest = 0;
  for (const EpochSegment& input : inputs_) {
    const Segment& segment = *input.segment;
    output_->arenas_.insert(output_->arenas_.end(), segment.arenas_.begin(), segment.arenas_.end());
    output_->arena_bytes_ += segment.arena_bytes_;
    output_->raw_bytes_ += segment.raw_bytes_;
    rows += segment.rows();
    widest = std::max(widest, segment.parts_.size());
  }
  output_->refs_.reserve(rows);
  output_->epochs_.reserve(rows);
  output_->parts_.reserve(widest);
  output_->Charge();
}

uint32_t SegmentFusion::NextVnodeOf(size_t input) const {
  const std::vector<Segment::Part>& parts = inputs_[input].segment->parts_;
  return next_parts_[input] < parts.size() ? parts[next_parts_[input]].vnode : kNoVnode;
}

std::shared_ptr<const Segment> SegmentFusion::Advance(size_t rows) {
  std::vector<VersionRef> versions;
  std::vector<VersionRef> scratch;
  versions.reserve(4 * inputs_.size());
  for (size_t read = 0;;) {
    uint32_t vnode = kNoVnode;
    for (size_t i = 0; i < inputs_.size(); ++i) vnode = std::min(vnode, NextVnodeOf(i));
    if (vnode == kNoVnode) break;
    if (read >= rows) return nullptr;
    versions.clear();
    for (size_t i = inputs_.size(); i-- > 0;) {
      if (NextVnodeOf(i) != vnode) continue;
      const SortedRows part = inputs_[i].RowsOfPart(next_parts_[i]++);
      const std::vector<bool> is_hidden =
          has_markers_ ? HiddenIn(i, static_cast<Vnode>(vnode), part) : std::vector<bool>();
      for (size_t r = 0; r < part.refs.size(); ++r) {
        if (part.epoch(r) <= inputs_[i].max_epoch && (is_hidden.empty() || !is_hidden[r]))
          versions.push_back({part.refs[r], part.epoch(r)});
      }
      read += part.refs.size();
    }
    if (versions.size() > 1) SortVersions(versions, scratch);
    if (!versions.empty()) AppendVnode(static_cast<Vnode>(vnode), versions);
  }
  output_->Charge();
  return output_;
}

std::vector<bool> SegmentFusion::HiddenIn(size_t input, Vnode vnode, const SortedRows& rows) const {
  std::vector<bool> is_hidden;
  for (size_t i = input; i < inputs_.size() && !IsMarkerVnode(vnode); ++i) {
    if (!inputs_[i].segment->has_markers()) continue;
    const SortedRows markers = inputs_[i].RowsOf(MarkerVnode(vnode));
    is_hidden.resize(rows.refs.size());
    rows.ForEachUnder(markers, [&](size_t row, size_t begin, size_t end) {
      const Epoch latest = std::min(inputs_[i].max_epoch, std::max(safe_epoch_, rows.epoch(row)));
      const size_t at =
          PartitionPoint(begin, end, [&](size_t m) { return markers.epoch(m) > latest; });
      if (at < end && Marker{i, markers.epoch(at)}.Hides(input, rows.epoch(row)))
        is_hidden[row] = true;
    });
  }
  return is_hidden;
}

void SegmentFusion::AppendVnode(Vnode vnode, std::span<const VersionRef> versions) {
  const VersionRef* newer = nullptr;
  for (const VersionRef& version : versions) {
    const bool is_hidden = newer != nullptr && CompareRows(*newer, version) == 0 &&
                           (newer->epoch <= safe_epoch_ || newer->epoch == version.epoch);
    newer = &version;
    if (is_hidden) continue;
    output_->refs_.push_back({version.head, version.row});
    output_->epochs_.push_back(version.epoch);
  }
  output_->parts_.push_back({vnode, output_->refs_.size()});
}

}  // namespace tidemark::internal

#include "sst/row_sampler.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace tidemark::internal {
namespace {

// While a file has more samples than this, its floor rises.
constexpr size_t kFewSamples = 16;
// Less than this is not worth sharing.
constexpr size_t kLeastHeadBytes = 16;

}  // namespace

void RowSampler::NoteOverwrite(KeyHash hash, const RowView& row) {
  std::vector<Overwrite>& overwrites = samples_.overwrites;
  if (!overwrites.empty() && overwrites.back().hash == hash) overwrites.pop_back();
  overwrites.push_back({hash, {row.epoch, row.is_delete}});
}

void RowSampler::Draw(Vnode vnode, const RowView& row, KeyHash lot, Successor successor) {
  if (samples_.head.empty()) samples_.head = row.key;
  size_t shared = SharedBytes(samples_.head, row.key);
  if (shared < kLeastHeadBytes) shared = 0;
  const std::string_view prefix = prefix_.Of(row.key);
  samples_.rows.push_back(
      {.key = std::string(row.key.substr(shared, RowSample::kKeyBytes)),
       .hash = lot,
       .marker_hash = prefix.empty() ? KeyHash() : HashKey(MarkerVnode(vnode), prefix),
       .raw_bytes = row.raw_bytes(),
       .epoch = row.epoch,
       .time = row.time,
       .successor = successor,
       .shared = static_cast<uint32_t>(shared),
       .vnode = vnode,
       .density = 0,
       .is_delete = row.is_delete});
  while (samples_.rows.size() > kFewSamples && samples_.floor < sampling_.floor) {
    samples_.floor = std::min(samples_.floor + samples_.floor / 2 + 1, sampling_.floor);
    std::erase_if(samples_.rows, [&](const RowSample& sample) {
      return !IsDrawn(sample.hash, sample.raw_bytes, samples_.floor);
    });
  }
}

void RowSampler::NoteBlock(uint64_t raw_bytes, uint64_t stored_bytes) {
  for (RowSample& sample : std::views::reverse(samples_.rows)) {
    if (sample.density != 0) break;
    sample.density = static_cast<uint16_t>(std::clamp<uint64_t>(
        stored_bytes * RowSample::kUncompressed / raw_bytes, 1, RowSample::kUncompressed));
  }
}

RowSamples RowSampler::Finish() {
  uint32_t shared = 0;
  for (const RowSample& sample : samples_.rows) shared = std::max(shared, sample.shared);
  samples_.head = samples_.head.substr(0, shared);
  samples_.rows.shrink_to_fit();
  samples_.overwrites.shrink_to_fit();
  return std::move(samples_);
}

}  // namespace tidemark::internal

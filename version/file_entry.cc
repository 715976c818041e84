#include "version/file_entry.h"

#include <algorithm>
#include <charconv>
#include <tuple>

#include "base/status.h"
#include "storage/storage.h"

namespace tidemark::internal {

std::optional<FileId> FileId::FromFileName(std::string_view name) {
  constexpr size_t kSessionDigits = 16;
  if (name.size() <= kSessionDigits) return std::nullopt;
  FileId id;
  std::from_chars(name.data(), name.data() + kSessionDigits, id.session, 16);
  std::from_chars(name.data() + kSessionDigits + 1, name.data() + name.size(), id.number);
  return name == id.ToString() + ".sst" ? std::optional(id) : std::nullopt;
}

std::string FileId::ToString() const {
  return Cat(absl::Hex(session, absl::kZeroPad16), "-", absl::Dec(number, absl::kZeroPad6));
}

std::string FileId::Path() const { return Cat(kSstFolder, "/", ToString(), ".sst"); }

void Coalesce(PagedVector<VnodeUsage>& usage) {
  std::ranges::sort(usage, {}, &VnodeUsage::vnode);
  size_t kept = 0;
  for (const VnodeUsage& next : usage) {
    if (kept > 0 && usage[kept - 1].vnode == next.vnode) {
      usage[kept - 1].Add(next.rows, next.raw_bytes);
    } else {
      usage[kept++] = next;
    }
  }
  usage.resize(kept);
}

bool FileEntry::Covers(const RowSample& sample, std::string_view key_start) const {
  const size_t known = sample.key.size() < RowSample::kKeyBytes ? SIZE_MAX : key_start.size();
  return vnodes.Contains(sample.vnode) &&
         !KeyLess(key_start, std::string_view(min_key).substr(0, known));
}

bool FileEntry::Overlaps(const FileEntry& other) const {
  return !KeyLess(max_key, other.min_key) && !KeyLess(other.max_key, min_key) &&
         vnodes.Intersects(other.vnodes);
}

FileEntryPtr Share(FileEntry entry) {
  double rows = 0;
  double raw_bytes = 0;
  double file_raw_bytes = 0;
  for (const VnodeUsage& usage : entry.file->vnodes) {
    file_raw_bytes += static_cast<double>(usage.raw_bytes);
    if (!entry.vnodes.Contains(usage.vnode)) continue;
    rows += static_cast<double>(usage.rows);
    raw_bytes += static_cast<double>(usage.raw_bytes);
  }
  // Vnodes are counted exactly. What a raised `min_key` cuts off is told by the samples.
  const RowSamples& samples = entry.file->samples;

  double in_vnodes = 0;
  double covered = 0;
  uint64_t largest_row = 0;
  std::string room;
  for (const RowSample& sample : samples.rows) {
    largest_row = std::max(largest_row, sample.raw_bytes);
    if (!entry.vnodes.Contains(sample.vnode)) continue;
    in_vnodes += samples.WeightOf(sample);
    if (entry.Covers(sample, samples.KeyOf(sample, room))) covered += samples.WeightOf(sample);
  }
  const auto whole = [](double value) { return static_cast<uint64_t>(std::min(value, 0x1p62)); };
  const double one = in_vnodes / std::max<double>(static_cast<double>(samples.rows.size()), 1) + 1;
  const double part = (covered + one) / (in_vnodes + one);
  const double share = raw_bytes * part / std::max(file_raw_bytes, 1.0);
  entry.usage = {whole(rows * part), whole(raw_bytes * part),
                 whole(static_cast<double>(entry.file->bytes) * share), largest_row};
  return std::make_shared<const FileEntry>(std::move(entry));
}

void SortNewestFirst(FileList& files) {
  std::ranges::sort(files, {}, [](const FileEntryPtr& entry) {
    return std::tuple(~entry->sequence, entry->file->id, entry->vnodes.front(),
                      std::string_view(entry->min_key));
  });
}

}  // namespace tidemark::internal

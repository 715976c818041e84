// The numbers are the field numbers of metadata.proto.
#include "version/codec.h"
#include "version/wire.h"

namespace tidemark::internal {
namespace {

using wire::Out;

Out Encode(const VnodeSet& vnodes) {
  std::vector<uint64_t> numbers;
  uint32_t at = 0;
  for (const auto [begin, end] : vnodes.intervals()) {
    numbers.insert(numbers.end(), {begin - at, end - begin});
    at = end;
  }
  Out as_ranges;
  as_ranges.Numbers(1, numbers);
  const size_t bitmap_bytes = (at + 7) / 8;
  if (as_ranges.size() <= bitmap_bytes + 2) return as_ranges;

  std::string bitmap(bitmap_bytes, '\0');
  for (const Vnode vnode : vnodes)
    bitmap[vnode / 8] = static_cast<char>(bitmap[vnode / 8] | 1 << vnode % 8);
  Out as_bitmap;
  as_bitmap.Bytes(2, bitmap);
  return as_bitmap.size() < as_ranges.size() ? as_bitmap : as_ranges;
}

Out Encode(const EpochWatermarks& watermarks) {
  Out out;
  out.Number(1, watermarks.epoch);
  for (const Watermark& watermark : watermarks.groups) {
    Out group;
    group.Message(1, Encode(watermark.vnodes));
    if (const auto* key = std::get_if<std::string>(&watermark.bound)) {
      group.Bytes(2, *key);
    } else {
      group.Signed(3, std::get<EventTime>(watermark.bound));
    }
    out.Message(2, group);
  }
  return out;
}

Out Encode(const RowSample& sample) {
  Out out;
  out.Number(1, sample.vnode);
  out.Bytes(2, sample.key);
  out.Number(3, sample.raw_bytes);
  out.Number(4, sample.epoch);
  out.Number(5, sample.successor.epoch);
  if (sample.time != 0) out.Signed(6, sample.time);
  out.Number(7, sample.is_delete ? 1 : 0);
  out.Number(8, sample.successor.is_delete ? 1 : 0);
  out.Number(9, sample.shared);
  out.Number(10, static_cast<uint64_t>(sample.hash));
  out.Number(11, static_cast<uint64_t>(sample.marker_hash));
  if (sample.density != RowSample::kUncompressed) out.Always(12, sample.density);
  return out;
}

Out Encode(const FileId& id) {
  Out out;
  out.Number(1, id.session);
  out.Number(2, id.number);
  return out;
}

Out Encode(const FileEntry& entry) {
  Out out;
  out.Message(1, Encode(entry.vnodes));
  out.Bytes(2, entry.min_key);
  out.Bytes(3, entry.max_key);
  out.Number(4, entry.min_epoch);
  out.Number(5, entry.max_epoch);
  out.Signed(6, entry.min_time);
  out.Signed(7, entry.max_time);
  out.Number(8, entry.sequence);
  out.Number(9, entry.is_spill ? 1 : 0);
  if (entry.has_markers()) out.Bytes(10, entry.last_marker);
  out.Number(11, entry.history_from);
  return out;
}

void AddProfile(const FileInfo& file, Out& out) {
  PagedVector<uint64_t> numbers;
  numbers.reserve(3 * file.vnodes.size());
  uint64_t at = 0;
  for (const VnodeUsage& usage : file.vnodes) {
    numbers.insert(numbers.end(), {usage.vnode - at, usage.rows, usage.raw_bytes});
    at = usage.vnode;
  }
  out.Numbers(5, numbers);
  const RowSamples& samples = file.samples;
  for (const RowSample& sample : samples.rows) out.Message(6, Encode(sample));
  out.Number(9, samples.floor);
  if (!samples.head.empty()) out.Bytes(10, samples.head);
  out.Number(11, samples.watch_floor);
  numbers.clear();
  for (const auto& [hash, by] : samples.overwrites)
    numbers.insert(numbers.end(), {static_cast<uint64_t>(hash), by.epoch, by.is_delete ? 1U : 0U});
  out.Numbers(12, numbers);
}

Out Encode(const FileInfo& file) {
  Out out;
  out.Message(1, Encode(file.id));
  out.Number(2, file.bytes);
  out.Number(3, file.tail_bytes);
  out.Number(4, file.checksum);
  AddProfile(file, out);
  out.Number(8, file.profile_bytes);
  return out;
}

void AddFiles(wire::Tag tag, const FileList& files, Out& out) {
  for (size_t i = 0; i < files.size();) {
    const FileInfo& info = *files[i]->file;
    Out file = Encode(info);
    for (; i < files.size() && files[i]->file->id == info.id; ++i)
      file.Message(7, Encode(*files[i]));
    out.Message(tag, file);
  }
}

Out Encode(const TableOptions& options, Out out = {}) {
  out.Number(2, options.vnode_count);
  out.Number(3, static_cast<uint64_t>(options.watermark));
  out.Number(4, options.prefix_length);
  out.Number(5, static_cast<uint64_t>(options.compression));
  if (!options.key_format.empty()) out.Bytes(6, options.key_format.ToString());
  out.Number(7, options.prefix_fields);
  return out;
}

Out Encode(const TableInfo& table) {
  Out name;
  name.Bytes(1, table.name);
  return Encode(table.options, std::move(name));
}

void AddWatermarks(const TableWatermarks& watermarks, Out& table) {
  for (const EpochWatermarks& epoch : watermarks.Epochs()) table.Message(3, Encode(epoch));
}

Out Encode(const TableVersion& table) {
  Out out;
  out.Number(1, static_cast<uint64_t>(table.id));
  out.Message(2, Encode(TableInfo{table.name, table.options}));
  AddWatermarks(table.watermarks, out);
  AddFiles(4, *table.files, out);
  out.Number(5, table.next_sequence);
  out.Number(6, table.flushed_through);
  if (table.follows_drop) out.Always(7, *table.follows_drop);
  return out;
}

uint64_t UnixNanos(WallTime time) {
  return static_cast<uint64_t>(std::chrono::nanoseconds(time.time_since_epoch()).count());
}

Out Encode(const Holding::Part& part) {
  Out out;
  out.Number(1, part.index);
  out.Number(2, part.count);
  if (!part.numbers.is_all()) out.Message(3, Encode(part.numbers));
  return out;
}

Out Encode(const CommitInfo& commit) {
  Out out;
  out.Number(1, commit.epoch);
  out.Number(2, UnixNanos(commit.time));
  if (!commit.metadata.empty()) out.Bytes(3, commit.metadata);
  out.Number(4, commit.id);
  return out;
}

Out Encode(const Retention& retention) {
  Out out;
  out.Number(1, retention.commits);
  out.Number(2, static_cast<uint64_t>(retention.age.count()));
  return out;
}

Out Encode(const TableDelta& delta) {
  Out out;
  out.Number(1, static_cast<uint64_t>(delta.table));
  for (const EpochWatermarks& epoch : delta.watermarks) out.Message(2, Encode(epoch));
  for (const FileId& id : delta.removed) out.Message(3, Encode(id));
  AddFiles(4, delta.added, out);
  if (delta.flushed_through) out.Always(5, *delta.flushed_through);
  for (const EpochRows& rows : delta.rows) {
    Out message;
    message.Number(1, rows.epoch);
    message.Bytes(2, rows.encoded);
    out.Message(6, message);
  }
  if (delta.options) out.Message(7, Encode(*delta.options));
  out.Number(8, delta.freed.files);
  out.Number(9, delta.freed.bytes);
  return out;
}

}  // namespace

std::string EncodeVersion(const Version& version) {
  Out out;
  out.Number(1, version.store_id);
  out.Number(2, version.number);
  out.Number(3, version.safe_epoch);
  out.Message(4, Encode(version.retention));
  for (size_t i = 0; i < version.commits.size(); ++i) out.Message(5, Encode(version.commits[i]));
  for (const auto& table : version.tables) out.Message(6, Encode(*table));
  out.Number(7, static_cast<uint64_t>(version.next_table_id));
  const std::optional<VnodeSet> numbers = version.holding.Numbers();
  if (numbers && !numbers->is_all()) out.Message(8, Encode(*numbers));
  if (version.exported_from) out.Always(9, version.exported_from->store_id);
  if (version.copied_from) {
    Out origin;
    origin.Number(1, version.copied_from->store_id);
    origin.Number(2, version.copied_from->epoch);
    out.Message(10, origin);
  }
  if (!numbers) {
    for (const Holding::Part& part : version.holding.parts()) out.Message(11, Encode(part));
  }
  for (size_t i = 0; i < version.sessions.size(); ++i) out.Always(12, version.sessions[i]);
  out.Number(13, version.clock_doubt.commits);
  out.Number(14, UnixNanos(version.clock_doubt.last_reading));
  if (version.last_drop) out.Always(15, *version.last_drop);
  return std::move(out).Release();
}

std::string EncodeDelta(const Delta& delta) {
  constexpr size_t kUsualFieldBytes = 64;
  size_t bytes = kUsualFieldBytes;
  for (const TableDelta& table : delta.tables) {
    for (const EpochRows& rows : table.rows) bytes += rows.encoded.size() + kUsualFieldBytes;
  }
  Out out;
  out.Reserve(bytes);
  if (delta.created_table) out.Message(1, Encode(*delta.created_table));
  if (delta.dropped_table) out.Always(2, static_cast<uint64_t>(*delta.dropped_table));
  if (delta.rollback) out.Always(3, *delta.rollback);
  if (delta.commit) out.Message(4, Encode(*delta.commit));
  if (delta.retention) out.Message(5, Encode(*delta.retention));
  for (const TableDelta& table : delta.tables) out.Message(6, Encode(table));
  if (delta.safe_epoch) out.Always(7, *delta.safe_epoch);
  for (const uint64_t session : delta.sessions) out.Always(8, session);
  if (delta.created_id) out.Always(9, static_cast<uint64_t>(*delta.created_id));
  return std::move(out).Release();
}

std::string EncodeProfile(const FileInfo& file) {
  Out out;
  AddProfile(file, out);
  return std::move(out).Release();
}

size_t EncodedSize(const TableWatermarks& watermarks) {
  Out out;
  AddWatermarks(watermarks, out);
  return out.size();
}

}  // namespace tidemark::internal

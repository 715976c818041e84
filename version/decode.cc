// The numbers are the field numbers of metadata.proto.
#include <algorithm>

#include "base/status.h"
#include "version/check.h"
#include "version/codec.h"
#include "version/wire.h"

namespace tidemark::internal {
namespace {

using wire::In;
using wire::Require;

constexpr uint64_t kLastVnode = kMaxVnodeCount - 1;
constexpr size_t kMaxSamples = size_t{1} << 20;

VnodeSet DecodeVnodes(In in) {
  VnodeSet vnodes;
  while (in.Next()) {
    if (in.tag() == 1) {
      const std::vector<uint64_t> numbers = in.Numbers(kMaxVnodeCount);
      Require(numbers.size() % 2 == 0, "a range of vnodes has no end");
      uint32_t at = 0;
      for (size_t i = 0; i < numbers.size(); ++i) {
        Require(numbers[i] <= kMaxVnodeCount - at, "a vnode is too large");
        const uint32_t begin = std::exchange(at, at + static_cast<uint32_t>(numbers[i]));
        if (i % 2 == 1) vnodes.Add(begin, at);
      }
    } else if (in.tag() == 2) {
      const std::string_view bitmap = in.Bytes(kMaxVnodeCount / 8);
      for (uint32_t vnode = 0; vnode < bitmap.size() * 8; ++vnode) {
        if ((static_cast<uint8_t>(bitmap[vnode / 8]) >> vnode % 8 & 1) != 0)
          vnodes.Add(vnode, vnode + 1);
      }
    }
  }
  return vnodes;
}

Watermark DecodeGroup(In in) {
  Watermark group{VnodeSet(), {}};
  while (in.Next()) {
    if (in.tag() == 1) group.vnodes = DecodeVnodes(in.Message());
    if (in.tag() == 2) group.bound = std::string(in.Bytes(kMaxKeyBytes));
    if (in.tag() == 3) group.bound = in.Signed();
  }
  Require(!group.vnodes.empty(), "a watermark has no vnode");
  return group;
}

EpochWatermarks DecodeEpochWatermarks(In in) {
  EpochWatermarks watermarks;
  while (in.Next()) {
    if (in.tag() == 1) watermarks.epoch = in.Number();
    if (in.tag() == 2) watermarks.groups.push_back(DecodeGroup(in.Message()));
  }
  return watermarks;
}

RowSample DecodeSample(In in) {
  RowSample sample;
  while (in.Next()) {
    if (in.tag() == 1) sample.vnode = static_cast<Vnode>(in.Number(kLastVnode));
    if (in.tag() == 2) sample.key = in.Bytes(kMaxKeyBytes);
    if (in.tag() == 3) sample.raw_bytes = in.Number();
    if (in.tag() == 4) sample.epoch = in.Number();
    if (in.tag() == 5) sample.successor.epoch = in.Number();
    if (in.tag() == 6) sample.time = in.Signed();
    if (in.tag() == 7) sample.is_delete = in.Number() != 0;
    if (in.tag() == 8) sample.successor.is_delete = in.Number() != 0;
    if (in.tag() == 9) sample.shared = static_cast<uint32_t>(in.Number(kMaxKeyBytes));
    if (in.tag() == 10) sample.hash = KeyHash{in.Number()};
    if (in.tag() == 11) sample.marker_hash = KeyHash{in.Number()};
    if (in.tag() == 12) sample.density = static_cast<uint16_t>(in.Number(UINT16_MAX));
  }
  return sample;
}

std::vector<Overwrite> DecodeOverwrites(const std::vector<uint64_t>& numbers) {
  Require(numbers.size() % 3 == 0, "an overwrite is cut short");
  std::vector<Overwrite> overwrites;
  overwrites.reserve(numbers.size() / 3);
  for (size_t i = 0; i < numbers.size(); i += 3)
    overwrites.push_back({KeyHash{numbers[i]}, {numbers[i + 1], numbers[i + 2] != 0}});
  return overwrites;
}

FileId DecodeFileId(In in) {
  FileId id;
  while (in.Next()) {
    if (in.tag() == 1) id.session = in.Number();
    if (in.tag() == 2) id.number = in.Number();
  }
  return id;
}

FileEntry DecodeEntry(In in) {
  FileEntry entry;
  entry.min_time = entry.max_time = 0;
  while (in.Next()) {
    if (in.tag() == 1) entry.vnodes = DecodeVnodes(in.Message());
    if (in.tag() == 2) entry.min_key = in.Bytes(kMaxKeyBytes);
    if (in.tag() == 3) entry.max_key = in.Bytes(kMaxKeyBytes);
    if (in.tag() == 4) entry.min_epoch = in.Number();
    if (in.tag() == 5) entry.max_epoch = in.Number();
    if (in.tag() == 6) entry.min_time = in.Signed();
    if (in.tag() == 7) entry.max_time = in.Signed();
    if (in.tag() == 8) entry.sequence = in.Number(INT64_MAX);
    if (in.tag() == 9) entry.is_spill = in.Number() != 0;
    if (in.tag() == 10) entry.last_marker = in.Bytes(kMaxKeyBytes);
    if (in.tag() == 11) entry.history_from = in.Number();
  }
  Require(!entry.vnodes.empty(), "a file has no vnode");
  return entry;
}

PagedVector<VnodeUsage> DecodeUsage(const std::vector<uint64_t>& numbers) {
  Require(numbers.size() % 3 == 0, "a vnode's usage is cut short");
  PagedVector<VnodeUsage> vnodes;
  vnodes.reserve(numbers.size() / 3);
  uint64_t at = 0;
  for (size_t i = 0; i < numbers.size(); i += 3) {
    Require(numbers[i] <= kLastVnode - at, "a vnode is too large");
    at += numbers[i];
    vnodes.emplace_back(VnodeUsage{static_cast<Vnode>(at)}).Add(numbers[i + 1], numbers[i + 2]);
  }
  return vnodes;
}

FileInfo DecodeFileInfo(In in) {
  FileInfo file;
  while (in.Next()) {
    if (in.tag() == 1) file.id = DecodeFileId(in.Message());
    if (in.tag() == 2) file.bytes = in.Number(INT64_MAX);
    if (in.tag() == 3) file.tail_bytes = in.Number();
    if (in.tag() == 4) file.checksum = in.Number();
    if (in.tag() == 5) file.vnodes = DecodeUsage(in.Numbers(size_t{3} * kMaxVnodeCount));
    if (in.tag() == 6) file.samples.rows.push_back(DecodeSample(in.Message()));
    if (in.tag() == 8) file.profile_bytes = in.Number(UINT32_MAX);
    if (in.tag() == 9) file.samples.floor = in.Number(RowSamples::kMaxFloor);
    if (in.tag() == 10) file.samples.head = in.Bytes(kMaxKeyBytes);
    if (in.tag() == 11) file.samples.watch_floor = in.Number(RowSamples::kMaxFloor);
    if (in.tag() == 12) file.samples.overwrites = DecodeOverwrites(in.Numbers(3 * kMaxSamples));
    Require(file.samples.rows.size() <= kMaxSamples, "a file has too many samples");
  }
  file.samples.rows.shrink_to_fit();
  return file;
}

void DecodeFile(In in, FileList& files) {
  const auto file = std::make_shared<FileInfo>(DecodeFileInfo(in));
  while (in.Next()) {
    if (in.tag() != 7) continue;
    FileEntry entry = DecodeEntry(in.Message());
    entry.file = file;
    file->entry_bytes += entry.heap_bytes();
    files.push_back(Share(std::move(entry)));
  }
}

TableOptions DecodeTableOptions(In in) {
  TableOptions options{.vnode_count = 0};
  while (in.Next()) {
    if (in.tag() == 2) options.vnode_count = static_cast<uint32_t>(in.Number(UINT32_MAX));
    if (in.tag() == 3) options.watermark = static_cast<WatermarkKind>(in.Number(INT32_MAX));
    if (in.tag() == 4) options.prefix_length = static_cast<uint32_t>(in.Number(UINT32_MAX));
    if (in.tag() == 5) options.compression = static_cast<Compression>(in.Number(INT32_MAX));
    if (in.tag() == 6) {
      const absl::StatusOr<KeyFormat> format = KeyFormat::Parse(in.Bytes());
      Require(format.ok(), "a key format is invalid");
      options.key_format = *format;
    }
    if (in.tag() == 7) options.prefix_fields = static_cast<uint32_t>(in.Number(UINT32_MAX));
  }
  return options;
}

TableInfo DecodeTableInfo(In in) {
  TableInfo table{"", DecodeTableOptions(in)};
  while (in.Next()) {
    if (in.tag() == 1) table.name = in.Bytes();
  }
  Require(CheckTableInfo(table.name, table.options).ok(), "a table's name or options are invalid");
  return table;
}

std::shared_ptr<TableVersion> DecodeTable(const In& message) {
  std::shared_ptr<TableVersion> table;
  for (In in = message; in.Next();) {
    if (in.tag() == 2)
      table = std::make_shared<TableVersion>(TableId{}, DecodeTableInfo(in.Message()));
  }
  Require(table != nullptr, "a table has no name");
  FileList files;
  for (In in = message; in.Next();) {
    if (in.tag() == 1) table->id = TableId{in.Number()};
    if (in.tag() == 3) {
      const EpochWatermarks step = DecodeEpochWatermarks(in.Message());
      Require(step.epoch > table->watermarks.last_moved(), "watermarks are out of order");
      for (const Watermark& group : step.groups) {
        Require(Suits(group.bound, table->options.watermark), "a watermark is of the wrong kind");
      }
      table->watermarks.Append(step.epoch, step.groups);
    }
    if (in.tag() == 4) DecodeFile(in.Message(), files);
    if (in.tag() == 5) table->next_sequence = in.Number(INT64_MAX);
    if (in.tag() == 6) table->flushed_through = in.Number();
    if (in.tag() == 7) table->follows_drop = in.Number();
  }
  SortNewestFirst(files);
  table->files = std::make_shared<const FileList>(std::move(files));
  return table;
}

WallTime DecodeTime(In& in) {
  const std::chrono::nanoseconds nanos(in.Number(INT64_MAX));
  return WallTime(std::chrono::duration_cast<WallTime::duration>(nanos));
}

Holding::Part DecodePart(In in) {
  Holding::Part part;
  while (in.Next()) {
    if (in.tag() == 1) part.index = static_cast<uint32_t>(in.Number(UINT32_MAX));
    if (in.tag() == 2) part.count = static_cast<uint32_t>(in.Number(UINT32_MAX));
    if (in.tag() == 3) part.numbers = DecodeVnodes(in.Message());
  }
  Require(part.index < part.count, "a share is not one of its workers'");
  return part;
}

CommitInfo DecodeCommit(In in) {
  CommitInfo commit;
  while (in.Next()) {
    if (in.tag() == 1) commit.epoch = in.Number();
    if (in.tag() == 2) commit.time = DecodeTime(in);
    if (in.tag() == 3) commit.metadata = in.Bytes(kMaxMetadataBytes);
    if (in.tag() == 4) commit.id = in.Number();
  }
  return commit;
}

CopyOrigin DecodeCopyOrigin(In in) {
  CopyOrigin origin;
  while (in.Next()) {
    if (in.tag() == 1) origin.store_id = in.Number();
    if (in.tag() == 2) origin.epoch = in.Number();
  }
  return origin;
}

Retention DecodeRetention(In in) {
  Retention retention{.commits = 0};
  while (in.Next()) {
    if (in.tag() == 1) retention.commits = in.Number();
    if (in.tag() == 2) retention.age = std::chrono::seconds(in.Number(INT64_MAX));
  }
  return retention;
}

EpochRows DecodeEpochRows(In in) {
  EpochRows rows;
  while (in.Next()) {
    if (in.tag() == 1) rows.epoch = in.Number();
    if (in.tag() == 2) rows.encoded = in.Bytes();
  }
  return rows;
}

enum class AddedFiles : uint8_t { kDecode, kSkip };

TableDelta DecodeTableDelta(In in, AddedFiles files) {
  TableDelta delta;
  while (in.Next()) {
    if (in.tag() == 1) delta.table = TableId{in.Number()};
    if (in.tag() == 2) delta.watermarks.push_back(DecodeEpochWatermarks(in.Message()));
    if (in.tag() == 3) delta.removed.push_back(DecodeFileId(in.Message()));
    if (in.tag() == 4 && files == AddedFiles::kDecode) DecodeFile(in.Message(), delta.added);
    if (in.tag() == 5) delta.flushed_through = in.Number();
    if (in.tag() == 6) delta.rows.push_back(DecodeEpochRows(in.Message()));
    if (in.tag() == 7) delta.options = DecodeTableOptions(in.Message());
    if (in.tag() == 8) delta.freed.files = in.Number();
    if (in.tag() == 9) delta.freed.bytes = in.Number();
  }
  return delta;
}

void DecodeLaterField(In& in, Version& version) {
  if (in.tag() == 12) version.sessions.PushBack(in.Number());
  if (in.tag() == 13) version.clock_doubt.commits = in.Number(INT64_MAX);
  if (in.tag() == 14) version.clock_doubt.last_reading = DecodeTime(in);
  if (in.tag() == 15) version.last_drop = in.Number();
}

Version DecodeWholeVersion(In in) {
  Version version;
  std::vector<std::shared_ptr<TableVersion>> tables;
  std::vector<Holding::Part> parts;
  while (in.Next()) {
    if (in.tag() == 1) version.store_id = in.Number();
    if (in.tag() == 2) version.number = in.Number();
    if (in.tag() == 3) version.safe_epoch = in.Number();
    if (in.tag() == 4) version.retention = DecodeRetention(in.Message());
    if (in.tag() == 5) version.commits.PushBack(DecodeCommit(in.Message()));
    if (in.tag() == 6) tables.push_back(DecodeTable(in.Message()));
    if (in.tag() == 7) version.next_table_id = TableId{in.Number()};
    if (in.tag() == 8) parts.push_back({.numbers = DecodeVnodes(in.Message())});
    if (in.tag() == 9) version.exported_from = ExportOrigin{in.Number()};
    if (in.tag() == 10) version.copied_from = DecodeCopyOrigin(in.Message());
    if (in.tag() == 11) parts.push_back(DecodePart(in.Message()));
    DecodeLaterField(in, version);
  }
  if (!parts.empty()) version.holding = Holding(std::move(parts));
  std::ranges::for_each(tables,
                        [&](const auto& table) { table->watermarks.Fold(version.safe_epoch); });
  version.tables.assign(tables.begin(), tables.end());
  return version;
}

template <AddedFiles kFiles>
Delta DecodeWholeDelta(In in) {
  Delta delta;
  while (in.Next()) {
    if (in.tag() == 1) delta.created_table = DecodeTableInfo(in.Message());
    if (in.tag() == 2) delta.dropped_table = TableId{in.Number()};
    if (in.tag() == 3) delta.rollback = in.Number();
    if (in.tag() == 4) delta.commit = DecodeCommit(in.Message());
    if (in.tag() == 5) delta.retention = DecodeRetention(in.Message());
    if (in.tag() == 6) delta.tables.push_back(DecodeTableDelta(in.Message(), kFiles));
    if (in.tag() == 7) delta.safe_epoch = in.Number();
    if (in.tag() == 8) delta.sessions.push_back(in.Number());
    if (in.tag() == 9) delta.created_id = TableId{in.Number(INT64_MAX)};
  }
  return delta;
}

template <typename T>
absl::StatusOr<T> Catching(T (*decode)(In), std::string_view bytes) {
  try {
    return decode(In(bytes));
  } catch (const protozero::exception& error) {
    return DataLoss("malformed metadata: ", error.what());
  } catch (const std::runtime_error& error) {
    return DataLoss("malformed metadata: ", error.what());
  }
}

}  // namespace

absl::StatusOr<Version> DecodeVersion(std::string_view bytes) {
  TM_ASSIGN_OR_RETURN(Version version, Catching(DecodeWholeVersion, bytes));
  TM_RETURN_IF_ERROR(CheckVersion(version));
  return version;
}

absl::StatusOr<Delta> DecodeDelta(std::string_view bytes) {
  return Catching(DecodeWholeDelta<AddedFiles::kDecode>, bytes);
}

absl::StatusOr<FileInfo> DecodeProfile(std::string_view bytes) {
  return Catching(DecodeFileInfo, bytes);
}

absl::StatusOr<Delta> DecodeDeltaWithoutFiles(std::string_view bytes) {
  return Catching(DecodeWholeDelta<AddedFiles::kSkip>, bytes);
}

}  // namespace tidemark::internal

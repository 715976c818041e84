// Properties of every codec: what is written is read back, and what is damaged is refused.
#include "version/codec.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <set>
#include <source_location>
#include <sstream>

#include "base/status.h"
#include "buffer/row_codec.h"
#include "journal/manifest_file.h"
#include "journal/object_layout.h"
#include "journal/volume_format.h"
#include "sst/columns.h"
#include "sst/filter.h"
#include "sst/format.h"
#include "tests/support/tiny.h"

namespace tidemark::internal {
namespace {

template <typename T>
T Any() {
  return *rc::gen::arbitrary<T>();
}
uint64_t AnyBelow(uint64_t bound) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<uint64_t>(0, bound));
}
std::string AnyBytes() { return Any<std::string>(); }

VnodeSet AnyVnodes(uint32_t count) {
  std::vector<Vnode> vnodes;
  for (uint64_t runs = 1 + AnyBelow(20); runs > 0; --runs) {
    const uint64_t begin = AnyBelow(count);
    const uint64_t end = std::min<uint64_t>(count, begin + 1 + AnyBelow(2) * AnyBelow(50));
    for (uint64_t vnode = begin; vnode < end; ++vnode) vnodes.push_back(static_cast<Vnode>(vnode));
  }
  return VnodeSet::Of(vnodes);
}

std::string WithAnyByteChanged(std::string bytes) {
  char& byte = bytes[AnyBelow(bytes.size())];
  byte = static_cast<char>(byte ^ (1 + AnyBelow(255)));
  return bytes;
}

void Require(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds) RC_FAIL(Cat("the requirement on line ", where.line(), " does not hold"));
}

void ExpectProperty(const std::function<void()>& property) {
  rc::detail::TestParams parameters;
  parameters.seed = test::BaseSeed();
  parameters.maxSuccess = test::Scaled(300, 40);
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

TEST(Codec, ManifestFile) {
  ExpectProperty([] {
    const RecordNumber number = Any<uint32_t>();
    const ManifestHeader header{Any<uint64_t>(), number, AnyBelow(number + 2), Any<uint64_t>()};
    const std::string payload = AnyBytes();
    const std::string bytes = EncodeManifestFile(header, payload);
    const auto decoded = DecodeManifestFile(bytes, "file");
    Require(decoded.ok() && decoded->header == header && decoded->payload == payload);
    Require(absl::IsDataLoss(DecodeManifestFile(WithAnyByteChanged(bytes), "file").status()));
    Require(
        absl::IsDataLoss(DecodeManifestFile(bytes.substr(0, AnyBelow(bytes.size())), "").status()));
  });
}

TEST(Codec, RecordObjectsAndTheirNames) {
  ExpectProperty([] {
    const ObjectHeader header{Any<bool>() ? ObjectKind::kRecord : ObjectKind::kInstall,
                              Any<uint64_t>(), Any<uint64_t>(), Any<uint64_t>()};
    const std::string payload = AnyBytes();
    const std::string bytes = EncodeObject(header, payload);
    const auto decoded = DecodeRecordObject(bytes, "file");
    Require(decoded.ok() && EncodeObject(decoded->header, decoded->payload) == bytes);
    Require(decoded->header.number == header.number && decoded->payload == payload);
    Require(absl::IsDataLoss(DecodeRecordObject(WithAnyByteChanged(bytes), "").status()));
    Require(
        absl::IsDataLoss(DecodeRecordObject(bytes.substr(0, AnyBelow(bytes.size())), "").status()));

    // Names sort as their numbers do, and each has one spelling.
    const auto check = []<typename Name>(const Name& a, const Name& b) {
      const std::string name = a.Path().substr(a.Path().find('/') + 1);
      Require(Name::Parse(name) == a && Name::Parse(WithAnyByteChanged(name)) != a);
      Require((a < b) == (a.Path() < b.Path()));
    };
    const auto any = Any<uint64_t>;
    check(RecordName{any()}, RecordName{any()});
    check(ManifestName{AnyBelow(3), any()}, ManifestName{AnyBelow(3), any()});
    check(OwnerName{AnyBelow(3), any()}, OwnerName{AnyBelow(3), any()});
  });
}

TEST(Codec, JournalVolumeOverAnOlderOne) {
  ExpectProperty([] {
    std::string bytes;
    const auto write = [&](VolumeId id, const std::vector<std::string>& payloads) {
      bytes.replace(0, kVolumeHeaderBytes + kRecordHeadBytes, EncodeVolumeHeader(id, 1));
      VolumeRecord record{.offset = kVolumeHeaderBytes};
      for (const std::string& payload : payloads) {
        record.synced = record.number++;
        record.payload = payload;
        std::string encoded;
        EncodeVolumeRecord(id, record, encoded);
        bytes.replace(record.offset, encoded.size(), encoded);
        record.offset += RecordBytes(payload.size());
      }
    };
    const VolumeId id{Any<uint64_t>(), 2};
    const auto payloads = Any<std::vector<std::string>>();
    write({id.store_id, 1}, Any<std::vector<std::string>>());
    write(id, payloads);
    const auto scan = ScanVolume(bytes, id, "file");
    Require(scan.ok() && scan->torn.empty());
    Require(std::ranges::equal(scan->records, payloads, {}, &VolumeRecord::payload));

    const std::string damaged = WithAnyByteChanged(bytes);
    const auto rest = ScanVolume(damaged, id, "file");
    if (absl::IsDataLoss(rest.status())) return;
    Require(rest.ok() && rest->records.size() + rest->torn.size() >= payloads.size());
    for (const VolumeRecord& record : rest->records) {
      Require(record.payload == payloads.at(record.number - 1));
    }
  });
}

TEST(Codec, SstFrame) {
  ExpectProperty([] {
    std::string contents = AnyBytes();
    for (uint64_t doublings = AnyBelow(6); doublings > 0; --doublings) contents += contents;
    const FileId file{Any<uint64_t>(), Any<uint64_t>()};
    const uint64_t offset = Any<uint32_t>();
    ByteBuffer frame;
    AppendFrame(contents, static_cast<Codec>(AnyBelow(3)), file, offset, frame);
    MemoryBudget budget(kMiB);
    const auto decoded = DecodeFrame(frame.view(), file, offset, budget);
    Require(decoded.ok() && decoded->bytes() == contents);
    const std::string damaged = WithAnyByteChanged(std::string(frame.view()));
    Require(!DecodeFrame(damaged, file, offset, budget).ok());
    Require(!DecodeFrame(frame.view(), file, offset + 1, budget).ok());
    Require(!DecodeFrame(frame.view(), {file.session, file.number + 1}, offset, budget).ok());
  });
}

TEST(Codec, SstFooter) {
  ExpectProperty([] {
    const uint64_t top = Any<uint32_t>();
    const Footer footer{{Any<uint64_t>(), Any<uint64_t>()},
                        AnyBelow(top + 1),
                        top,
                        Any<uint64_t>(),
                        PrefixRule(Any<uint32_t>())};
    ByteBuffer bytes;
    footer.AppendTo(bytes);
    const uint64_t size = top + Footer::kBytes + Any<uint16_t>();
    const auto parsed = Footer::Parse(bytes.view(), size);
    Require(parsed.ok() && parsed->id == footer.id && parsed->Checksum() == footer.Checksum());
    const std::string damaged = WithAnyByteChanged(std::string(bytes.view()));
    Require(absl::IsDataLoss(Footer::Parse(damaged, size).status()));
  });
}

TEST(Codec, ColumnTable) {
  ExpectProperty([] {
    using Table = ColumnTable<1, 2>;
    const auto base = Any<uint64_t>();
    const uint64_t shift = AnyBelow(64);
    std::vector<std::pair<uint64_t, std::string>> rows(1 + AnyBelow(20));
    ColumnTableBuilder<1, 2> builder;
    for (auto& [number, text] : rows) {
      number = base + (Any<uint64_t>() >> shift);
      text = AnyBytes();
      builder.Add({number}, {text, "same"});
    }
    ByteBuffer out;
    builder.Finish(out);
    const std::string padded = Cat(out.view(), "8 more..");
    const std::string_view bytes = std::string_view(padded).substr(0, out.size());
    Require(Table::IsWellFormed(bytes, rows.size()));
    Require(!Table::IsWellFormed(bytes.substr(0, AnyBelow(bytes.size())), rows.size()));
    const Table table(bytes);
    for (size_t i = 0; i < rows.size(); ++i) {
      Require(table.Number(0, i) == rows[i].first);
      Require(table.String(0, i) == rows[i].second && table.String(1, i) == "same");
    }
  });
}

TEST(Codec, FilterHasNoFalseNegative) {
  ExpectProperty([] {
    std::vector<KeyHash> hashes;
    for (const std::string& key : Any<std::vector<std::string>>())
      hashes.push_back(HashKey(7, key));
    ByteBuffer lines;
    Filter::Build(hashes, lines);
    for (const KeyHash hash : hashes) Require(Filter(lines.view()).MayContain(hash));
  });
}

TEST(Codec, JournalRows) {
  ExpectProperty([] {
    const TableOptions table{.watermark = static_cast<WatermarkKind>(AnyBelow(3))};
    std::string bytes;
    std::set<std::string> keys = {AnyBytes(), AnyBytes(), AnyBytes()};
    const auto vnode = static_cast<Vnode>(AnyBelow(table.vnode_count));
    for (const std::string& key : keys) {
      const bool is_delete = Any<bool>();
      const std::string value = is_delete ? "" : AnyBytes();
      AppendFixed(bytes, vnode);
      AppendFixed(bytes, static_cast<uint32_t>(key.size()));
      AppendFixed(bytes, is_delete ? UINT32_MAX : static_cast<uint32_t>(value.size()));
      bytes += key + value;
      if (!is_delete && table.watermark == WatermarkKind::kTime) AppendFixed(bytes, Any<int64_t>());
    }
    MemoryBudget budget(kMiB);
    const auto segment = DecodeRows(bytes, table, budget);
    Require(segment.ok() && EncodeRows(**segment) == bytes);
    Require(
        absl::IsDataLoss(DecodeRows(bytes.substr(0, bytes.size() - 1), table, budget).status()));
  });
}

FileEntryPtr AnyFileEntry(const TableOptions& table, Epoch epoch, uint64_t number) {
  FileInfo info{
      {Any<uint64_t>(), number}, 1000 + uint64_t{Any<uint32_t>()}, 500, Any<uint64_t>(), {}, {}};
  FileEntry entry{.file = {},
                  .vnodes = AnyVnodes(table.vnode_count),
                  .min_key = AnyBytes(),
                  .max_key = AnyBytes(),
                  .min_epoch = 1 + AnyBelow(epoch),
                  .max_epoch = epoch,
                  .min_time = -1 - int64_t{Any<uint32_t>()},
                  .max_time = Any<uint32_t>(),
                  .sequence = number};
  if (entry.max_key < entry.min_key) std::swap(entry.min_key, entry.max_key);
  for (const Vnode vnode : entry.vnodes) info.vnodes.push_back({vnode, 2, 100U + vnode});
  info.samples = {.rows = {{entry.min_key,
                            KeyHash{epoch},
                            KeyHash{~epoch},
                            9,
                            epoch,
                            -1,
                            {epoch, Any<bool>()},
                            1,
                            *entry.vnodes.begin(),
                            77,
                            Any<bool>()}},
                  .floor = 5,
                  .head = "h",
                  .watch_floor = 3,
                  .overwrites = {{KeyHash{~epoch}, {epoch, Any<bool>()}}}};
  entry.file = std::make_shared<const FileInfo>(std::move(info));
  return Share(std::move(entry));
}

Delta AnyCommit(const Version& version) {
  const TableVersion& table = *version.tables.front();
  const Epoch epoch = version.committed_epoch() + 1 + Any<uint32_t>();
  const Bound bound =
      table.options.watermark == WatermarkKind::kTime ? Bound(Any<int64_t>()) : Bound(AnyBytes());
  const WallTime time = version.commits.back().time + std::chrono::nanoseconds(Any<uint32_t>());
  Delta delta{.commit = CommitInfo{epoch, time, AnyBytes()}};
  delta.tables.push_back({.table = table.id,
                          .watermarks = {{epoch, {{AnyVnodes(table.options.vnode_count), bound}}}},
                          .added = {AnyFileEntry(table.options, epoch, table.next_sequence)},
                          .rows = {{epoch, AnyBytes()}}});
  if (Any<bool>()) delta.safe_epoch = version.committed_epoch();
  return delta;
}

void AssertSameVersion(const Version& left, const Version& right) {
  Require(EncodeVersion(left) == EncodeVersion(right));
  Require(left.commits.back() == right.commits.back() && left.safe_epoch == right.safe_epoch);
  const TableVersion& one = *left.tables.front();
  const TableVersion& other = *right.tables.front();
  Require(one.name == other.name && one.options == other.options);
  const auto vnode = static_cast<Vnode>(AnyBelow(one.options.vnode_count));
  for (const Epoch epoch : {left.safe_epoch, left.committed_epoch()}) {
    Require(one.watermarks.At(epoch)->BoundOf(vnode) == other.watermarks.At(epoch)->BoundOf(vnode));
  }
  const auto fields = [](const FileEntryPtr& entry) {
    return std::tie(entry->file->id, entry->file->checksum, entry->file->bytes, entry->vnodes,
                    entry->min_key, entry->max_key, entry->min_epoch, entry->max_epoch,
                    entry->min_time, entry->max_time, entry->sequence, entry->usage.raw_bytes);
  };
  Require(std::ranges::equal(*one.files, *other.files, {}, fields, fields));
}

TEST(Codec, DeltasAndVersions) {
  ExpectProperty([] {
    const TableOptions options{static_cast<uint32_t>(1 + AnyBelow(kMaxVnodeCount)),
                               static_cast<WatermarkKind>(AnyBelow(3)), Any<uint8_t>(),
                               static_cast<Compression>(AnyBelow(4))};
    Version live = Version::Empty(Any<uint64_t>());
    Version replayed = live;
    Delta delta{.created_table = TableInfo{"t" + AnyBytes(), options}};
    for (uint64_t left = 1 + AnyBelow(5); left > 0; --left) {
      const auto decoded = DecodeDelta(EncodeDelta(delta));
      Require(decoded.ok() && EncodeDelta(*decoded) == EncodeDelta(delta));
      live = Apply(live, delta).value();
      replayed = Apply(replayed, *decoded).value();
      AssertSameVersion(live, replayed);
      AssertSameVersion(live, DecodeVersion(EncodeVersion(live)).value());
      delta = AnyCommit(live);
    }
  });
}

TEST(Codec, KeysOrderAsTheirFieldsDo) {
  ExpectProperty([] {
    const auto any = [] {
      return std::tuple(AnyBytes().substr(0, AnyBelow(3)), Any<int64_t>() / 100, Any<double>());
    };
    const auto key = [](const auto& fields) {
      const auto& [text, integer, real] = fields;
      return Key().String(text).Int64(integer).Double(real).ToString();
    };
    const auto left = any();
    const auto right = any();
    Require((left < right) == (key(left) < key(right)));
    const std::string bytes = key(left);
    KeyReader reader(bytes);
    const std::tuple read{reader.String().value(), reader.Int64().value(), reader.Double().value()};
    Require(read == left && reader.done());
  });
}

TEST(Codec, VnodeSetsAsText) {
  ExpectProperty([] {
    const VnodeSet vnodes = AnyVnodes(kMaxVnodeCount);
    Require(VnodeSet::Parse(vnodes.ToString()).value() == vnodes);
  });
}

}  // namespace
}  // namespace tidemark::internal

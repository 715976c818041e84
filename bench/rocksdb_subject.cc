// RocksDB, driven as a stream processor that knows it well would drive it.
#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "bench/process.h"
#include "bench/rocksdb_options.h"
#include "bench/staged_rows.h"
#include "bench/subject.h"
#include "rocksdb/db.h"
#include "rocksdb/sst_file_writer.h"
#include "rocksdb/version.h"

namespace tidemark::bench {
namespace {

using Path = PeerConfig::Path;

constexpr uint32_t kBatchRows = 1000;

void Require(const rocksdb::Status& status) {
  if (!status.ok()) Fail("RocksDB: " + status.ToString());
}

// What the sessions share.
struct Database {
  Database(const std::filesystem::path& path, const Shape& in_shape, const PeerConfig& in_config)
      : shape(in_shape),
        config(in_config),
        filter(shape.expiry),
        options(PeerOptions(shape, config)) {
    const bool expires = shape.kept_epochs > 0 || shape.expired_percent > 0;
    if (expires && config.reclaim == PeerConfig::Reclaim::kFilter)
      options.compaction_filter = &filter;
    std::vector<rocksdb::ColumnFamilyDescriptor> wanted = {{"default", options}};
    if (shape.tables == 2) wanted.emplace_back("second", options);
#if ROCKSDB_MAJOR >= 10
    Require(rocksdb::DB::Open(options, path, wanted, &families, &db));
#else
    rocksdb::DB* opened = nullptr;
    Require(rocksdb::DB::Open(options, path, wanted, &families, &opened));
    db.reset(opened);
#endif
  }
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() {
    for (auto* family : families) Require(db->DestroyColumnFamilyHandle(family));
  }

  size_t FamilyOf(const Address& row) const { return SharesFamily(shape) ? 0 : row.table; }

  const Shape shape;
  const PeerConfig config;
  ExpiryFilter filter;
  rocksdb::Options options;
  std::unique_ptr<rocksdb::DB> db;
  std::vector<rocksdb::ColumnFamilyHandle*> families;
};

class PeerSession final : public Session {
 public:
  PeerSession(Database& database, uint32_t thread)
      : database_(database),
        db_(*database.db),
        shape_(database.shape),
        config_(database.config),
        thread_(thread),
        staged_(shape_.value_bytes, config_.write_back) {
    write_options_.disableWAL = !config_.wal;
    get_options_.async_io = config_.async;
  }

  void Put(const Address& row, std::string_view value) override {
    if (config_.path != Path::kBatches) {
      staged_.Put(row, value);
      return;
    }
    if (!queue_heads_.empty() && row.key() < queue_heads_[row.vnode].key()) {
      queue_heads_[row.vnode] = row;
    }
    if (config_.holds_batches) held_.insert(HashOf(row));
    AddToBatch(row, value);
  }

  void Delete(const Address& row) override {
    const PeerKey key(shape_, row);
    Require(config_.single_delete ? batch_.SingleDelete(Family(row), key.slice())
                                  : batch_.Delete(Family(row), key.slice()));
  }

  std::optional<std::string_view> Get(const Address& row) override {
    if (config_.write_back) {
      if (const auto value = staged_.Find(row)) return value;
    } else if (!config_.holds_batches || held_.contains(HashOf(row))) {
      WriteRows();
    }
    return Read(Family(row), PeerKey(shape_, row));
  }

  void ScanPrefix(const Address& row, Digest& digest) override {
    // Time ends the key, so the seek passes over the expired rows.
    rocksdb::Iterator& it = Seek({row.table, row.vnode, row.first(), watermark_},
                                 {row.table, row.vnode, row.first(), UINT64_MAX});
    for (; it.Valid(); it.Next()) AddRow(it, digest);
    Require(it.status());
  }

  void ScanFirst(Vnode vnode, uint64_t limit, Digest& digest) override {
    ScanFrom({0, vnode, watermark_, 0}, limit, digest);
  }

  void ScanFrom(const Address& row, uint64_t limit, Digest& digest) override {
    rocksdb::Iterator& it = Seek(row, EndOf(row.vnode));
    for (; it.Valid(); it.Next()) {
      AddRow(it, digest);
      if (--limit == 0) break;
    }
    Require(it.status());
  }

  void MultiGet(std::span<const Address> rows, Digest& digest) override {
    WriteRows();
    std::vector<PeerKey> keys;
    std::vector<rocksdb::Slice> slices;
    keys.reserve(rows.size());
    slices.reserve(rows.size());
    for (const Address& row : rows) slices.push_back(keys.emplace_back(shape_, row).slice());
    std::vector<rocksdb::PinnableSlice> values(rows.size());
    std::vector<rocksdb::Status> statuses(rows.size());
    db_.MultiGet(get_options_, database_.families[0], rows.size(), slices.data(), values.data(),
                 statuses.data());
    for (size_t i = 0; i < rows.size(); ++i) {
      if (statuses[i].IsNotFound()) continue;
      Require(statuses[i]);
      digest.AddRow(rows[i].key(), values[i].ToStringView());
    }
  }

  void PopFirst(Vnode vnode, Digest& digest) override {
    for (size_t v = queue_heads_.size(); v < shape_.vnodes; ++v)
      queue_heads_.emplace_back(0, v, 0, 0);
    Address& head = queue_heads_[vnode];
    const rocksdb::Iterator& it = Seek(head, EndOf(vnode));
    Require(it.status());
    if (!it.Valid()) return;
    AddRow(it, digest);
    KeyOf(it).copy(head.bytes.data(), kKeyBytes);
    Delete(head);
  }

  void Append(const Owner& list, std::string_view value) override {
    Require(batch_.Merge(PeerKey(list).slice(), value));
    Hold(list, 0);
  }

  void TakeList(const Owner& list, Digest& digest) override {
    const PeerKey key(list);
    if (held_.contains(HashOf(list, 0))) WriteBatch();
    const std::string_view elements = Read(database_.families[0], key).value_or("");
    for (size_t at = 0; at < elements.size(); at += shape_.value_bytes)
      digest.AddValue(elements.substr(at, shape_.value_bytes));
    if (elements.empty()) return;
    Require(batch_.Delete(key.slice()));
    Hold(list, 0);
  }

  void PutEntry(const Owner& map, uint64_t key, std::string_view value) override {
    Require(batch_.Put(PeerKey(map, key).slice(), value));
    held_.insert(HashOf(map, key));
    Hold(map, 0);
  }

  void GetEntry(const Owner& map, uint64_t key, Digest& digest) override {
    if (held_.contains(HashOf(map, key))) WriteBatch();
    if (const auto value = Read(database_.families[0], PeerKey(map, key))) digest.AddValue(*value);
  }

  void ScanMap(const Owner& map, Digest& digest) override {
    rocksdb::Iterator& it = SeekMap(map);
    for (; it.Valid(); it.Next())
      digest.AddRow(it.key().ToStringView().substr(2), it.value().ToStringView());
    Require(it.status());
  }

  void ClearMap(const Owner& map) override {
    if (config_.reclaim == PeerConfig::Reclaim::kDeleteRange) {
      Require(batch_.DeleteRange(PeerKey(map).slice(), PeerKey(map, UINT64_MAX).slice()));
    } else {
      rocksdb::Iterator& it = SeekMap(map);
      for (; it.Valid(); it.Next()) Require(batch_.Delete(it.key()));
      Require(it.status());
    }
    WriteBatch();
  }

  void ScanAll(Observations& seen) override {
    WriteRows();
    rocksdb::ReadOptions options;
    options.fill_cache = false;
    options.total_order_seek = true;
    const std::unique_ptr<rocksdb::Iterator> it(db_.NewIterator(options));
    seen.Resume();
    for (it->SeekToFirst(); it->Valid(); it->Next()) {
      AddRow(*it, seen.digest);
      if (seen.digest.rows() % kRowsPerLap == 0) seen.Lap();
    }
    Require(it->status());
  }

  void Seal(Epoch /*epoch*/, std::optional<uint64_t> watermark) override {
    value_.Reset();
    for (Cursor& cursor : cursors_) cursor.iterator.reset();  // It would pin the memtable.
    if (watermark) Expire(*watermark);
    WriteRows();
  }

 private:
  // An iterator that is kept from scan to scan: refreshing one is cheaper than making one.
  struct Cursor {
    PeerKey end;
    rocksdb::Slice end_slice;
    std::unique_ptr<rocksdb::Iterator> iterator;
  };

  static Address EndOf(Vnode vnode) { return {0, vnode, UINT64_MAX, UINT64_MAX}; }
  std::string_view KeyOf(const rocksdb::Iterator& it) const {
    return it.key().ToStringView().substr(HeadBytes(shape_));
  }
  void AddRow(const rocksdb::Iterator& it, Digest& digest) const {
    digest.AddRow(KeyOf(it), it.value().ToStringView());
  }

  rocksdb::ColumnFamilyHandle* Family(const Address& row) const {
    return database_.families[database_.FamilyOf(row)];
  }

  std::optional<std::string_view> Read(rocksdb::ColumnFamilyHandle* family, const PeerKey& key) {
    value_.Reset();
    const rocksdb::Status status = db_.Get(get_options_, family, key.slice(), &value_);
    if (status.IsNotFound()) return std::nullopt;
    Require(status);
    return value_.ToStringView();
  }

  static size_t HashOf(const Owner& owner, uint64_t key) { return absl::HashOf(owner.name, key); }
  static size_t HashOf(const Address& row) { return absl::HashOf(row.key()); }
  void Hold(const Owner& owner, uint64_t key) {
    held_.insert(HashOf(owner, key));
    if (batch_.Count() >= kBatchRows) WriteBatch();
  }

  rocksdb::Iterator& SeekMap(const Owner& map) {
    if (held_.contains(HashOf(map, 0))) WriteBatch();
    return Seek(0, PeerKey(map), PeerKey(map, UINT64_MAX));
  }

  rocksdb::Iterator& Seek(const Address& from, const Address& to) {
    WriteRows();
    return Seek(database_.FamilyOf(from), PeerKey(shape_, from), PeerKey(shape_, to));
  }

  rocksdb::Iterator& Seek(size_t family, const PeerKey& from, const PeerKey& to) {
    Cursor& cursor = cursors_[family];
    cursor.end = to;
    cursor.end_slice = cursor.end.slice();
    if (cursor.iterator) {
      Require(cursor.iterator->Refresh());
    } else {
      rocksdb::ReadOptions options;
      options.iterate_upper_bound = &cursor.end_slice;
      cursor.iterator.reset(db_.NewIterator(options, database_.families[family]));
    }
    cursor.iterator->Seek(from.slice());
    return *cursor.iterator;
  }

  void Expire(uint64_t watermark) {
    watermark_ = watermark;
    database_.filter.set_watermark(watermark);
    if (config_.reclaim != PeerConfig::Reclaim::kDeleteRange) return;
    for (uint32_t vnode = 0; vnode < shape_.vnodes; ++vnode) {
      Require(batch_.DeleteRange(PeerKey(shape_, {0, vnode, 0, 0}).slice(),
                                 PeerKey(shape_, {0, vnode, watermark, 0}).slice()));
    }
  }

  void AddToBatch(const Address& row, std::string_view value) {
    Require(batch_.Put(Family(row), PeerKey(shape_, row).slice(), value));
    if (batch_.Count() >= kBatchRows) WriteBatch();
  }

  void WriteBatch() {
    if (batch_.Count() == 0) return;
    Require(db_.Write(write_options_, &batch_));
    batch_.Clear();
    if (!held_.empty()) held_.erase(held_.begin(), held_.end());
  }

  // Hands RocksDB all that is held back.
  void WriteRows() {
    if (!staged_.empty() && config_.path == Path::kSstFile) IngestFile();
    if (!staged_.empty()) {
      staged_.Drain([&](const Address& row, std::string_view value) { AddToBatch(row, value); });
    }
    WriteBatch();
  }

  void IngestFile() {
    const std::string name = absl::StrCat(db_.GetName(), "/staged-", thread_);
    rocksdb::SstFileWriter file(rocksdb::EnvOptions(database_.options), database_.options,
                                database_.families[0], /*invalidate_page_cache=*/false);
    Require(file.Open(name));
    staged_.Drain([&](const Address& row, std::string_view value) {
      Require(file.Put(PeerKey(shape_, row).slice(), value));
    });
    Require(file.Finish());
    rocksdb::IngestExternalFileOptions options;
    options.move_files = true;
    options.write_global_seqno = false;
    Require(db_.IngestExternalFile({name}, options));
  }

  Database& database_;
  rocksdb::DB& db_;
  const Shape& shape_;
  const PeerConfig& config_;
  uint32_t thread_;
  rocksdb::WriteOptions write_options_;
  rocksdb::ReadOptions get_options_;
  rocksdb::WriteBatch batch_;
  // The rows, lists and maps that the batch changes. A read of any other leaves it unwritten.
  absl::flat_hash_set<size_t> held_;
  StagedRows staged_;
  rocksdb::PinnableSlice value_;
  std::array<Cursor, 2> cursors_;
  uint64_t watermark_ = 0;
  // For each vnode, a key with no row below it, so that a pop does not walk the earlier deletes.
  std::vector<Address> queue_heads_;
};

class Peer final : public Subject {
 public:
  Peer(const std::filesystem::path& directory, const Shape& shape, const PeerConfig& config)
      : database_(directory, shape, config), db_(*database_.db) {
    for (uint32_t thread = 0; thread < shape.threads; ++thread) {
      sessions_.push_back(std::make_unique<PeerSession>(database_, thread));
    }
  }

  Session& session(uint32_t thread) override { return *sessions_[thread]; }
  Epoch LastEpoch() const override { return last_epoch_; }

  void Commit(Epoch epoch) override {
    if (database_.config.wal) {
      Require(db_.FlushWAL(database_.shape.sync));
    } else {
      Flush();
    }
    if (last_epoch_ == 0 && database_.config.style == PeerConfig::Style::kFifo) SetFifoLimit();
    last_epoch_ = epoch;
  }

  void Flush() override { Require(db_.Flush({}, database_.families)); }

  void Compact() override {
    rocksdb::CompactRangeOptions options;
    options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kSkip;  // One pass.
    Require(db_.CompactRange(options, nullptr, nullptr));
  }

  void WaitForIdle() override {
#if ROCKSDB_MAJOR >= 9
    Require(db_.WaitForCompact({}));
#else
    // Between two jobs nothing runs for a moment, so one look is not enough.
    for (int idle_looks = 0; idle_looks < 3;) {
      uint64_t flushes = 0;
      uint64_t compactions = 0;
      db_.GetIntProperty(rocksdb::DB::Properties::kNumRunningFlushes, &flushes);
      db_.GetIntProperty(rocksdb::DB::Properties::kNumRunningCompactions, &compactions);
      idle_looks = flushes + compactions == 0 ? idle_looks + 1 : 0;
      std::this_thread::sleep_for(std::chrono::microseconds(300));
    }
#endif
  }

  uint64_t Depth() override {
    std::vector<rocksdb::LiveFileMetaData> files;
    db_.GetLiveFilesMetaData(&files);
    uint64_t depth = 0;
    for (const auto& file : files) {
      const auto covers_its_start = [&](const rocksdb::LiveFileMetaData& other) {
        return other.column_family_name == file.column_family_name &&
               other.smallestkey <= file.smallestkey && file.smallestkey <= other.largestkey;
      };
      depth = std::max<uint64_t>(depth, std::ranges::count_if(files, covers_its_start));
    }
    return depth;
  }

 private:
  // FIFO drops files by their total size. Each is one epoch, and they are all about as large.
  void SetFifoLimit() {
    for (auto* family : database_.families) {
      uint64_t epoch_bytes = 0;
      db_.GetIntProperty(family, rocksdb::DB::Properties::kLiveSstFilesSize, &epoch_bytes);
      const uint64_t limit = epoch_bytes * database_.shape.kept_epochs + epoch_bytes * 3 / 4;
      Require(db_.SetOptions(family, {{"compaction_options_fifo",
                                       absl::StrCat("{max_table_files_size=", limit, ";}")}}));
    }
  }

  Database database_;
  rocksdb::DB& db_;
  std::vector<std::unique_ptr<PeerSession>> sessions_;
  Epoch last_epoch_ = 0;
};

}  // namespace

std::unique_ptr<Subject> OpenRocksDb(const std::filesystem::path& directory, const Shape& shape,
                                     Phase phase, std::string_view config) {
  PeerConfig parsed = Take(PeerConfig::Parse(config));
  if (phase == Phase::kLoad && shape.runs > 0) {
    // Each run is one flush, and so one file of level 0.
    parsed.memtable = PeerConfig::Memtable::kHinted;
    parsed.buffer_mib = 2048;
  }
  return std::make_unique<Peer>(directory, shape, parsed);
}

std::string RocksDbVersion() { return "RocksDB " + rocksdb::GetRocksVersionAsString(); }

}  // namespace tidemark::bench

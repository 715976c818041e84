#include "bench/rocksdb_options.h"

#include <algorithm>
#include <memory>
#include <thread>

#include "rocksdb/cache.h"
#include "rocksdb/filter_policy.h"
#include "rocksdb/memtablerep.h"
#include "rocksdb/merge_operator.h"
#include "rocksdb/slice_transform.h"
#include "rocksdb/table.h"
#include "rocksdb/version.h"
#include "rocksdb/write_buffer_manager.h"

namespace tidemark::bench {
namespace {

using BlockOptions = rocksdb::BlockBasedTableOptions;

// A list is its elements back to back, which all have one size.
class Concatenation final : public rocksdb::MergeOperator {
 public:
  const char* Name() const override { return "Concatenation"; }
  bool FullMergeV2(const MergeOperationInput& in, MergeOperationOutput* out) const override {
    if (in.existing_value != nullptr) out->new_value.assign(in.existing_value->ToStringView());
    Join(in.operand_list, out->new_value);
    return true;
  }
  bool PartialMergeMulti(const rocksdb::Slice& /*key*/, const std::deque<rocksdb::Slice>& operands,
                         std::string* out, rocksdb::Logger* /*logger*/) const override {
    Join(operands, *out);
    return true;
  }

 private:
  static void Join(const auto& operands, std::string& out) {
    size_t bytes = out.size();
    for (const rocksdb::Slice& operand : operands) bytes += operand.size();
    out.reserve(bytes);
    for (const rocksdb::Slice& operand : operands) out += operand.ToStringView();
  }
};

// Of a PeerKey with an owner.
class OwnerPrefix final : public rocksdb::SliceTransform {
 public:
  const char* Name() const override { return "OwnerPrefix"; }
  bool InDomain(const rocksdb::Slice& key) const override {
    return key.size() >= 3 && key.size() >= SizeOf(key);
  }
  rocksdb::Slice Transform(const rocksdb::Slice& key) const override {
    return {key.data(), SizeOf(key)};
  }

 private:
  static size_t SizeOf(const rocksdb::Slice& key) { return 3 + static_cast<uint8_t>(key[2]); }
};

std::shared_ptr<rocksdb::Cache> NewCache(const Shape& shape, const PeerConfig& config) {
#if ROCKSDB_MAJOR >= 9
  if (!config.lru)
    return rocksdb::HyperClockCacheOptions(shape.memory_bytes, 0, 1).MakeSharedCache();
#endif
  return rocksdb::NewLRUCache(shape.memory_bytes, config.lru ? 2 : 4);
}

BlockOptions NewBlockOptions(const Shape& shape, const PeerConfig& config) {
  BlockOptions table;
  table.block_cache = NewCache(shape, config);
  table.cache_index_and_filter_blocks = true;
  table.metadata_cache_options.unpartitioned_pinning = rocksdb::PinningTier::kAll;
  table.checksum = rocksdb::kXXH3;
  table.block_size = static_cast<uint64_t>(config.block_kib) * 1024;
  table.block_restart_interval = config.restart_interval;
  table.enable_index_compression = false;
  if (config.bloom) table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.whole_key_filtering = shape.expiry != Expiry::kByTime;
  if (config.hash_index) {
    table.data_block_index_type = BlockOptions::kDataBlockBinaryAndHash;
    if (shape.expiry == Expiry::kByTime) table.index_type = BlockOptions::kHashSearch;
  }
  if (config.prepopulate) {
    table.prepopulate_block_cache = BlockOptions::PrepopulateBlockCache::kFlushOnly;
  }
#if ROCKSDB_MAJOR * 100 + ROCKSDB_MINOR >= 1108
  if (config.prepopulate) {
    table.prepopulate_block_cache = BlockOptions::PrepopulateBlockCache::kFlushAndCompaction;
  }
  if (config.interpolate) table.index_block_search_type = BlockOptions::kInterpolation;
#endif
  return table;
}

void SetMemtable(const Shape& shape, const PeerConfig& config, rocksdb::Options& options) {
  const size_t families = SharesFamily(shape) ? 1 : shape.tables;
  options.write_buffer_size = config.buffer_mib * kMiB / families;
  options.max_write_buffer_number =
      std::clamp(static_cast<int>(shape.memory_bytes / kMiB) * 3 / 4 / config.buffer_mib, 2, 6);
  options.allow_concurrent_memtable_write = false;
  switch (config.memtable) {
    case PeerConfig::Memtable::kSkipList:
      options.allow_concurrent_memtable_write = shape.threads > 1;
      // A filter pays only where reads find rows in the memtable.
      if (config.bloom && (config.wal || config.path == PeerConfig::Path::kBatches)) {
        options.memtable_prefix_bloom_size_ratio = 0.02;
        options.memtable_whole_key_filtering = shape.expiry != Expiry::kByTime;
      }
      break;
    case PeerConfig::Memtable::kHinted:
      options.memtable_insert_with_hint_prefix_extractor.reset(
          rocksdb::NewFixedPrefixTransform(HeadBytes(shape)));
      break;
    case PeerConfig::Memtable::kVector:
      options.memtable_factory = std::make_shared<rocksdb::VectorRepFactory>();
      break;
    case PeerConfig::Memtable::kHash:
      if (!options.prefix_extractor) {
        options.prefix_extractor.reset(rocksdb::NewFixedPrefixTransform(HeadBytes(shape)));
        options.memtable_factory.reset(rocksdb::NewHashSkipListRepFactory(shape.vnodes * 16, 8));
      } else if (shape.collection == Collection::kMap) {
        options.memtable_factory.reset(rocksdb::NewHashSkipListRepFactory(50'000));
      } else {
        options.memtable_factory.reset(rocksdb::NewHashLinkListRepFactory(100'000, 0, 0, false));
      }
      break;
  }
}

void SetCompaction(const Shape& shape, const PeerConfig& config, rocksdb::Options& options) {
  options.disable_auto_compactions = shape.runs > 0;
  options.level0_slowdown_writes_trigger = 100;
  options.level0_stop_writes_trigger = 200;
  options.level_compaction_dynamic_level_bytes = true;
  switch (config.style) {
    case PeerConfig::Style::kLeveled:
      options.level0_file_num_compaction_trigger = 6;
      break;
    case PeerConfig::Style::kUniversal:
      // As little merging as the limit on depth allows.
      options.compaction_style = rocksdb::kCompactionStyleUniversal;
      options.level0_file_num_compaction_trigger = kMaxDepth;
      options.compaction_options_universal.max_size_amplification_percent =
          shape.expiry == Expiry::kNone ? 10'000 : 200;
      options.compaction_options_universal.size_ratio = 10;
      break;
    case PeerConfig::Style::kFifo:
      // The size limit is set once the first file shows how large an epoch is.
      options.compaction_style = rocksdb::kCompactionStyleFIFO;
      options.num_levels = 1;
      options.ttl = 0;
      break;
  }
  if (config.trigger > 0) options.level0_file_num_compaction_trigger = config.trigger;
}

rocksdb::CompressionType CodecOf(const Shape& shape) {
  if (shape.codec == Compression::kNone) return rocksdb::kNoCompression;
  return shape.codec == Compression::kZstd ? rocksdb::kZSTD : rocksdb::kLZ4Compression;
}

}  // namespace

ExpiryFilter::Decision ExpiryFilter::FilterV2(int /*level*/, const rocksdb::Slice& key,
                                              ValueType /*type*/, const rocksdb::Slice& /*value*/,
                                              std::string* /*new_value*/,
                                              std::string* skip_until) const {
  const uint64_t watermark = watermark_.load(std::memory_order_relaxed);
  const size_t time_at = key.size() - (expiry_ == Expiry::kByKey ? kKeyBytes : sizeof watermark);
  if (LoadBigEndian(key.data() + time_at) >= watermark) return Decision::kKeep;
  if (expiry_ == Expiry::kByTime) return Decision::kRemove;
  skip_until->assign(key.data(), time_at + sizeof watermark);
  StoreBigEndian(skip_until->data() + time_at, watermark);
  return Decision::kRemoveAndSkipUntil;
}

rocksdb::Options PeerOptions(const Shape& shape, const PeerConfig& config) {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.create_missing_column_families = true;
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.stats_dump_period_sec = 0;
  options.avoid_flush_during_shutdown = true;
  options.flush_verify_memtable_count = false;
  options.allow_mmap_reads = config.mmap;
  options.use_direct_reads = config.direct;
  options.bytes_per_sync = kMiB;  // Starts write-back early.

  // As Tidemark has by default: a thread a core for flushes, and as many for merges.
  const int cores = static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
  options.max_background_flushes = cores;
  options.max_background_compactions = cores;
  options.max_subcompactions = cores;

  options.compression = CodecOf(shape);
  if (shape.codec == Compression::kZstd) options.compression_opts.level = 1;

  options.atomic_flush = !config.wal && shape.tables == 2;
  options.manual_wal_flush = config.wal;
  if (config.recycle) {
    options.recycle_log_file_num = 4;
    options.wal_recovery_mode = rocksdb::WALRecoveryMode::kSkipAnyCorruptedRecords;
  }
  if (shape.expiry == Expiry::kByTime) {
    options.prefix_extractor.reset(
        rocksdb::NewFixedPrefixTransform(HeadBytes(shape) + shape.prefix_bytes()));
  }
  if (shape.collection == Collection::kList)
    options.merge_operator = std::make_shared<Concatenation>();
  if (shape.collection == Collection::kMap ||
      (shape.collection == Collection::kList && config.memtable == PeerConfig::Memtable::kHash))
    options.prefix_extractor = std::make_shared<OwnerPrefix>();

  const BlockOptions table = NewBlockOptions(shape, config);
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.write_buffer_manager =
      std::make_shared<rocksdb::WriteBufferManager>(0, table.block_cache);
  SetMemtable(shape, config, options);
  SetCompaction(shape, config, options);
  return options;
}

}  // namespace tidemark::bench

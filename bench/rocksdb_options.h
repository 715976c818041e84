// RocksDB's options and key layout for a shape and a configuration.
#pragma once

#include <array>
#include <atomic>
#include <cstring>

#include "bench/peer_config.h"
#include "bench/rows.h"
#include "bench/shape.h"
#include "rocksdb/compaction_filter.h"
#include "rocksdb/options.h"

namespace tidemark::bench {

// A few tables get a column family each. More share one, and lead the key with their number.
inline bool SharesFamily(const Shape& shape) { return shape.tables > 2; }
// Of what comes before the workload's key: perhaps the table, and then the vnode.
inline size_t HeadBytes(const Shape& shape) { return SharesFamily(shape) ? 4 : 2; }

class PeerKey {
 public:
  PeerKey() = default;
  PeerKey(const Shape& shape, const Address& row) : start_(4 - HeadBytes(shape)) {
    const uint32_t head = __builtin_bswap32(uint32_t{row.table} << 16 | row.vnode);
    std::memcpy(bytes_.data(), &head, sizeof head);
    std::memcpy(bytes_.data() + sizeof head, row.bytes.data(), kKeyBytes);
  }

  rocksdb::Slice slice() const { return {bytes_.data() + start_, bytes_.size() - start_}; }

 private:
  std::array<char, 4 + kKeyBytes> bytes_{};
  uint8_t start_ = 0;
};

// Drops expired rows. Where time leads the key, it skips the rest of them unread.
class ExpiryFilter final : public rocksdb::CompactionFilter {
 public:
  explicit ExpiryFilter(Expiry expiry) : expiry_(expiry) {}

  void set_watermark(uint64_t watermark) { watermark_.store(watermark, std::memory_order_relaxed); }
  const char* Name() const override { return "ExpiryFilter"; }
  Decision FilterV2(int level, const rocksdb::Slice& key, ValueType type,
                    const rocksdb::Slice& value, std::string* new_value,
                    std::string* skip_until) const override;

 private:
  Expiry expiry_;
  std::atomic<uint64_t> watermark_ = 0;
};

// Memtables, blocks, indexes and filters are all charged to one cache of the shape's size.
rocksdb::Options PeerOptions(const Shape& shape, const PeerConfig& config);

}  // namespace tidemark::bench

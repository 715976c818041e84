// RocksDB's options and key layout for a shape and a configuration.
#pragma once

#include <array>
#include <atomic>
#include <cstring>
#include <optional>
#include <utility>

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
  // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init): clearing the bytes would slow the peer.
  PeerKey() = default;
  PeerKey(const Shape& shape, const Address& row)
      : start_(4 - HeadBytes(shape)), end_(4 + shape.key_bytes()) {
    const uint32_t head = __builtin_bswap32(uint32_t{row.table} << 16 | row.vnode);
    std::memcpy(bytes_.data(), &head, sizeof head);
    if (shape.has_wide_keys) {
      StoreWideKey(&bytes_[sizeof head], row);
    } else {
      std::memcpy(&bytes_[sizeof head], row.bytes.data(), kKeyBytes);
    }
  }
  // The vnode, the name's length and the name; and then perhaps the key in a map.
  explicit PeerKey(const Owner& owner, std::optional<uint64_t> key = {})
      : end_(3 + owner.name.size()) {
    bytes_[0] = static_cast<char>(owner.vnode >> 8);
    bytes_[1] = static_cast<char>(owner.vnode);
    bytes_[2] = static_cast<char>(owner.name.size());
    owner.name.copy(&bytes_[3], owner.name.size());
    if (key) StoreBigEndian(&bytes_[std::exchange(end_, end_ + sizeof *key)], *key);
  }
  // NOLINTEND(cppcoreguidelines-pro-type-member-init)

  rocksdb::Slice slice() const { return {bytes_.data() + start_, end_ - start_}; }

 private:
  std::array<char, 4 + kWideKeyBytes> bytes_;
  size_t start_ = 0;
  size_t end_ = 0;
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

// The size and form of one run. Both engines are given the same.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tidemark/table.h"

namespace tidemark::bench {

inline constexpr size_t kMiB = size_t{1} << 20;
inline constexpr size_t kKeyBytes = 16;
inline constexpr size_t kWideKeyBytes = 200;
inline constexpr size_t kPrefixBytes = 8;
inline constexpr uint64_t kMaxDepth = 8;  // A run that ends deeper does not count.

enum class Expiry : uint8_t {
  kNone,
  kByKey,   // A key's first half is its time.
  kByTime,  // A key's second half is its event time, and its first half is the prefix for scans.
};

// How the sorted runs that are to be merged divide the rows.
enum class Layout : uint8_t {
  kOverlapping,  // At random.
  kDisjoint,     // Each has one range of keys, in all vnodes.
};

// What each user key has.
enum class Collection : uint8_t { kNone, kList, kMap };

struct Shape {
  uint64_t operations = 5'000'000;
  uint64_t rows = 0;  // Stored before the clock starts.
  uint64_t checkpoint_every = 100'000;
  size_t value_bytes = 100;
  size_t memory_bytes = 256 * kMiB;
  uint32_t vnodes = 256;
  uint32_t tables = 1;
  uint32_t threads = 1;
  Compression codec = Compression::kLz4;
  bool sync = true;

  Expiry expiry = Expiry::kNone;
  uint64_t kept_epochs = 0;

  uint32_t runs = 0;  // If not 0, the rows are stored as so many runs, which are held unmerged.
  Layout layout = Layout::kOverlapping;
  uint32_t expired_percent = 0;
  bool has_wide_keys = false;
  Collection collection = Collection::kNone;

  size_t key_bytes() const { return has_wide_keys ? kWideKeyBytes : kKeyBytes; }
  size_t prefix_bytes() const { return key_bytes() - (kKeyBytes - kPrefixBytes); }
};

}  // namespace tidemark::bench

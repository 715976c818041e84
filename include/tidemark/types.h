// The small value types that the whole API shares.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace tidemark {

// The caller numbers epochs with any rising values. Epoch 0 is the empty store.
using Epoch = uint64_t;
// A partition of a table. The caller picks a row's vnode, usually with VnodeOf.
using Vnode = uint16_t;
// In whatever unit the caller uses for the table.
using EventTime = int64_t;
using WallTime = std::chrono::system_clock::time_point;
// A watermark's value: a key, or a time in a kTime table.
using Bound = std::variant<std::string, EventTime>;

// A call that goes past a limit fails with INVALID_ARGUMENT and changes nothing.
inline constexpr size_t kMaxKeyBytes = size_t{64} << 10;
inline constexpr size_t kMaxSuffixBytes = 16;  // Of a key that Writer::Append makes.
inline constexpr size_t kMaxValueBytes = size_t{64} << 20;
inline constexpr size_t kMaxMetadataBytes = size_t{16} << 20;
inline constexpr size_t kMaxTableNameBytes = 255;
inline constexpr uint32_t kMaxVnodeCount = 32768;

// XXH3-64 of `partition_key`, modulo `vnode_count`. Stored data depends on it: it never changes.
// A count of 0 gives vnode 0.
Vnode VnodeOf(std::string_view partition_key, uint32_t vnode_count);

// The release of the library, as "major.minor.patch".
std::string_view LibraryVersion();

}  // namespace tidemark

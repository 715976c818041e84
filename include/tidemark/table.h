// What a table is made with. A table's options never change.
#pragma once

#include <cstdint>
#include <string>

namespace tidemark {

// When a row is dead under its vnode's watermark `w`.
enum class WatermarkKind {
  kAscending,   // key < w
  kDescending,  // the first w.size() bytes of the key are > w
  kTime,        // the row's event time < w
};

// kAuto: zstd on S3 and for large merges of the oldest data, otherwise LZ4.
enum class Compression { kAuto, kNone, kLz4, kZstd };

struct TableOptions {
  uint32_t vnode_count = 256;
  WatermarkKind watermark = WatermarkKind::kAscending;
  uint32_t prefix_length = 0;  // If not 0, filters also cover keys' first so many bytes.
  Compression compression = Compression::kAuto;

  bool operator==(const TableOptions&) const = default;
};

struct TableInfo {
  std::string name;
  TableOptions options;
};

}  // namespace tidemark

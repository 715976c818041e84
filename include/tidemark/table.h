// What a table is made with.
#pragma once

#include <cstdint>
#include <string>

#include "tidemark/key.h"

namespace tidemark {

// When a row is dead under its vnode's watermark `w`.
enum class WatermarkKind {
  kAscending,   // key < w
  kDescending,  // the first w.size() bytes of the key are > w
  kTime,        // the row's event time < w
};

// kAuto: zstd on S3 and for large merges of the oldest data, otherwise LZ4.
enum class Compression { kAuto, kNone, kLz4, kZstd };

// A table may have a prefix, by `prefix_length` or by `prefix_fields`. The rows under one prefix
// are one user's map or list: filters serve scans within it, and a writer can clear it or append to
// it. Store::AlterTable changes all but the vnode count and the watermark kind.
struct TableOptions {
  uint32_t vnode_count = 256;
  WatermarkKind watermark = WatermarkKind::kAscending;
  uint32_t prefix_length = 0;  // If not 0, a key's first so many bytes are its prefix.
  Compression compression = Compression::kAuto;
  // How `Key` built the keys. The tools show and take them so; only a prefix's fields are checked.
  KeyFormat key_format = {};
  uint32_t prefix_fields = 0;  // If not 0, so many leading fields are the prefix. None is kRest.

  bool operator==(const TableOptions&) const = default;
};

struct TableInfo {
  std::string name;
  TableOptions options;
};

}  // namespace tidemark

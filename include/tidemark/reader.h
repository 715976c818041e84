// Reading one table: gets and scans.
//
// Readers and iterators may be destroyed in any order, also after their Store. Once the store is
// closed their calls fail with FAILED_PRECONDITION.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tidemark/key.h"
#include "tidemark/table.h"
#include "tidemark/types.h"
#include "tidemark/vnode_set.h"

namespace tidemark {

namespace internal {
struct Access;
class OpenScan;
class RowSource;
}  // namespace internal

// What a scan fetches, in the background, of the files that it is about to need. It changes when
// bytes are read, never the answer.
enum class Warmup { kNone, kRaw, kDecoded };

// All that are given apply together.
struct ScanOptions {
  std::optional<Key> from = {};  // Inclusive, in either direction.
  std::optional<Key> to = {};    // Exclusive.
  Key prefix = {};
  std::optional<EventTime> since = {};  // kTime tables: only rows whose time is at least this.
  bool reverse = false;
  bool by_key = false;                 // Order by (key, vnode) instead of (vnode, key).
  std::optional<uint64_t> limit = {};  // Ends the scan, and bounds what it prefetches.
  Warmup warmup = Warmup::kDecoded;
};

// Starts on its first row. Sees the table as it was when the scan began, also while its writer
// goes on writing. For one thread at a time. Views last until the iterator next moves.
class Iterator {
 public:
  Iterator(Iterator&& other) noexcept;
  Iterator& operator=(Iterator&& other) noexcept;
  ~Iterator();

  bool Valid() const { return valid_; }
  void Next();  // Does nothing unless Valid().
  // To the first row at or past this place in the scan's own order. The limit starts again.
  void Seek(Vnode vnode, std::string_view key);
  Vnode vnode() const { return vnode_; }
  std::string_view key() const { return key_; }
  std::string_view value() const { return value_; }
  EventTime time() const { return time_; }
  absl::Status status() const;  // Why it is not Valid(), if not because the rows ended.

 private:
  friend class Reader;
  explicit Iterator(absl::StatusOr<std::unique_ptr<internal::OpenScan>> scan);
  void Load();
  void EndAfterException();

  std::unique_ptr<internal::OpenScan> scan_;
  absl::Status status_;
  bool valid_ = false;
  Vnode vnode_ = 0;
  std::string_view key_;
  std::string_view value_;
  EventTime time_ = 0;
};

class Writer;

struct RowKey {
  Vnode vnode;
  std::string_view key;
};

struct Row {
  std::string value;
  EventTime time = 0;

  bool operator==(const Row&) const = default;
};

// Reads one table. A snapshot's reader is thread-safe; a Writer is for one thread at a time.
class Reader {
 public:
  Reader(const Reader&) = default;
  Reader(Reader&&) noexcept = default;
  Reader& operator=(const Reader&) = default;
  Reader& operator=(Reader&&) noexcept = default;
  Reader(const Writer&) = delete;  // A writer is lent as a Reader&, never sliced into one.
  Reader& operator=(const Writer&) = delete;
  ~Reader() = default;

  // Whether the key is there. Reuses the capacity of `value`, which may be null.
  absl::StatusOr<bool> Get(Vnode vnode, std::string_view key, std::string* value,
                           EventTime* time = nullptr) const;
  // Overlaps the lookups' memory and storage waits. `rows` is as long as `keys`.
  absl::Status MultiGet(std::span<const RowKey> keys, std::span<std::optional<Row>> rows) const;
  Iterator Scan(Vnode vnode, const ScanOptions& options = {}) const;
  Iterator Scan(const VnodeSet& vnodes, const ScanOptions& options = {}) const;
  absl::StatusOr<std::optional<Bound>> GetWatermark(Vnode vnode) const;
  TableOptions table_options() const;  // As they were when the snapshot or the writer was made.

 private:
  friend struct internal::Access;
  friend class Writer;
  explicit Reader(std::shared_ptr<internal::RowSource> source) : source_(std::move(source)) {}

  std::shared_ptr<internal::RowSource> source_;
};

}  // namespace tidemark

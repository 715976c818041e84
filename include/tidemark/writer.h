// Writing some vnodes of one table.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "tidemark/reader.h"
#include "tidemark/types.h"
#include "tidemark/vnode_set.h"

namespace tidemark {

namespace internal {
class TableWriter;
}  // namespace internal

struct Watermark {
  VnodeSet vnodes = VnodeSet::All();
  Bound bound;
};

struct WriterOptions {
  VnodeSet vnodes = VnodeSet::All();
  // The writer seals no epoch below this one, so commits below it do not involve it. It is raised
  // past the last commit and the last seal in these vnodes. Set it when joining a running job.
  Epoch first_epoch = 0;
};

struct SealOptions {
  std::vector<Watermark> watermarks;
};

// Owns its vnodes: no two open writers share one. Reads its own unsealed writes on top of all that
// is sealed in them. For one thread at a time.
//
// Destroying a writer frees its vnodes; what it sealed stays. If it had unsealed writes, an epoch
// is now incomplete: commits above its last seal fail until Rollback or reopening.
class Writer : public Reader {
 public:
  Writer(Writer&& other) noexcept;  // Move-only.
  Writer& operator=(Writer&& other) noexcept;
  ~Writer();

  // With a time in kTime tables, and only there. Puts and deletes may wait for a flush.
  absl::Status Put(Vnode vnode, std::string_view key, std::string_view value);
  absl::Status Put(Vnode vnode, std::string_view key, std::string_view value, EventTime time);
  absl::Status Delete(Vnode vnode, std::string_view key);

  // These take exactly one whole prefix of the table. Each reads nothing, and costs one write.
  //
  // As a Delete of every key that is now under the prefix.
  absl::Status DeletePrefix(Vnode vnode, std::string_view prefix);
  // A put under the key that it gives: the prefix and a suffix of at most kMaxSuffixBytes. That
  // sorts after the suffix of every earlier append in the vnode that still exists. A replay may
  // pick another.
  absl::StatusOr<Key> Append(Vnode vnode, std::string_view prefix, std::string_view value);
  absl::StatusOr<Key> Append(Vnode vnode, std::string_view prefix, std::string_view value,
                             EventTime time);
  // Labels the unsealed writes with `epoch`, which is at least the first epoch and above the last
  // seal. Where several watermarks name a vnode, they apply in turn. Does no I/O, waits for none.
  absl::Status Seal(Epoch epoch, const SealOptions& options = {});
  void Discard();  // Gives up the unsealed writes on purpose.

 private:
  friend struct internal::Access;
  explicit Writer(std::shared_ptr<internal::TableWriter> writer);

  std::shared_ptr<internal::TableWriter> writer_;
};

}  // namespace tidemark

// A store in a temporary folder, with one table "t" and a writer of all its vnodes.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "engine/runtime/environment.h"
#include "tests/support/model.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"
#include "tests/support/watched_storage.h"

namespace tidemark::test {

struct RigOptions {
  TableOptions table = {.vnode_count = 1};
  std::optional<internal::Tuning> tuning = {};
  size_t memory_bytes = size_t{64} << 20;
  uint64_t retained = 1;
  bool is_remote = false;
  std::shared_ptr<internal::Clock> clock = {};
  std::shared_ptr<internal::Executor> executor = {};
};

// Sizes as usual, but every commit makes a file, and none is merged unasked.
internal::Tuning FileForEachCommit();
// 8 bytes that sort as the number does.
inline std::string NumberKey(uint64_t number) { return Key().Uint64(number).ToString(); }
// Bytes that do not compress, and follow from the seed.
std::string Noise(uint64_t seed, size_t size);

// Errors end the test, by throwing.
struct StoreRig {
  explicit StoreRig(RigOptions rig_options = {});

  // With a new runtime, so nothing is cached.
  void Reopen();
  void Put(Vnode vnode, std::string_view key, std::string_view value,
           std::optional<EventTime> time = {});
  void Delete(Vnode vnode, std::string_view key) { ThrowIfError(writer->Delete(vnode, key)); }
  // Seals and commits the next epoch, without a sync.
  void Commit(const SealOptions& seal = {});
  void CommitWithWatermark(Bound bound) { Commit({{{VnodeSet::All(), std::move(bound)}}}); }
  // The statistics, once background work is done.
  Stats Settle() const;

  Reader At(std::optional<Epoch> at = std::nullopt) const {
    return Must(Must(store->NewSnapshot(at)).Read("t"));
  }
  std::string location() const { return dir / "store"; }
  // As the folder has them.
  size_t SstCount() const;
  uint64_t BytesIn(std::string_view folder) const;

  RigOptions options;
  TempDir dir;
  std::shared_ptr<ReadWatch> watch;
  std::shared_ptr<Runtime> runtime;
  std::unique_ptr<Store> store;
  std::optional<Writer> writer;
  Epoch epoch = 0;
};

// The value, or "(none)".
std::string ValueOf(const Reader& reader, Vnode vnode, std::string_view key);
size_t CountRows(Iterator rows);

}  // namespace tidemark::test

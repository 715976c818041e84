// Filling stores and looking at them, for the tests of exports and merges in any location.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/tuning.h"
#include "tests/support/simulated_file_system.h"
#include "tests/support/status_matchers.h"
#include "tidemark/tidemark.h"

namespace tidemark::test {

// Makes a few hundred rows reach the paths that take gigabytes otherwise.
internal::Tuning SmallSizes();
// With those sizes, and tasks that run only while the caller waits in the store.
Options OnSimulatedDisk(std::shared_ptr<SimulatedFileSystem> disk, uint64_t seed = 0);

// Commits `count` keys from `first` on, with `value`, to the table "t" of 8 vnodes, which it makes
// if need be. Key i lies in vnode i % 8. An empty value deletes. The metadata is "at <epoch>".
absl::Status CommitKeys(Store& store, Epoch epoch, int first, int count, std::string_view value);

// The watermarks and rows of `vnodes` in every table, a line each.
std::string RowsIn(const Store& store, const VnodeSet& vnodes = VnodeSet::All(),
                   std::optional<Epoch> epoch = std::nullopt);
// The same, of a store that is opened read-only. If that fails, the name of the code.
std::string RowsAt(std::string_view location, Options options = {});

inline absl::Status ExportLast(const Store& store, std::string_view location,
                               const VnodeSet& vnodes = VnodeSet::All()) {
  return Must(store.NewSnapshot()).Export(location, vnodes);
}

// Writes at random to tables of every kind, while their vnodes move between stores by exports,
// merges, rescales and assemblies, and compares each store with a model. `locate` gives a fresh
// location for a name.
void RunRandomRescaling(uint64_t seed, const Options& options,
                        const std::function<std::string(const std::string& name)>& locate);

}  // namespace tidemark::test

// Real stores and their files.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

#include "tests/support/store_rig.h"

namespace tidemark::test {

inline std::map<std::string, std::string> FilesUnder(const std::string& folder) {
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    std::ostringstream bytes;
    bytes << std::ifstream(entry.path(), std::ios::binary).rdbuf();
    files[entry.path().lexically_relative(folder)] = bytes.str();
  }
  return files;
}

inline constexpr size_t kLargeValueBytes = 3 << 20;  // Its commit makes an SST.

// Commits the next epoch, with `value` under the key "k" of the table "t".
inline absl::Status CommitValue(Store& store, std::string_view value) {
  TM_RETURN_IF_ERROR(store.CreateTable("t", {.vnode_count = 1}));
  TM_ASSIGN_OR_RETURN(Writer writer, store.NewWriter("t"));
  const Epoch epoch = store.LastCommit().epoch + 1;
  TM_RETURN_IF_ERROR(writer.Put(0, "k", value));
  TM_RETURN_IF_ERROR(writer.Seal(epoch));
  return store.Commit(epoch);
}

inline std::string ValueAt(const std::string& location) {
  const auto store = Must(Store::Open(location, {.read_only = true}));
  return ValueOf(Must(Must(store->NewSnapshot()).Read("t")), 0, "k");
}

}  // namespace tidemark::test

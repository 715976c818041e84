// How a table's files are spread over its vnodes.
#pragma once

#include <algorithm>
#include <map>

#include "tidemark/stats.h"
#include "version/file_entry.h"

namespace tidemark::internal {

// Of those that have rows. An entry's rows and bytes are split as its file's are.
inline std::map<Vnode, VnodeStats> SizesByVnode(const FileList& files) {
  const auto part = [](uint64_t total, uint64_t share, double of) {
    return static_cast<uint64_t>(static_cast<double>(total) * static_cast<double>(share) /
                                 std::max(of, 1.0));
  };
  std::map<Vnode, VnodeStats> vnodes;
  for (const FileEntryPtr& entry : files) {
    double rows = 0;
    double raw_bytes = 0;
    for (const VnodeUsage& usage : entry->file->vnodes) {
      if (!entry->vnodes.Contains(usage.vnode)) continue;
      rows += static_cast<double>(usage.rows);
      raw_bytes += static_cast<double>(usage.raw_bytes);
    }
    for (const VnodeUsage& usage : entry->file->vnodes) {
      if (!entry->vnodes.Contains(usage.vnode)) continue;
      VnodeStats& vnode = vnodes.try_emplace(usage.vnode, VnodeStats{usage.vnode}).first->second;
      vnode.rows += part(entry->usage.rows, usage.rows, rows);
      vnode.bytes += part(entry->usage.bytes, usage.raw_bytes, raw_bytes);
    }
  }
  return vnodes;
}

}  // namespace tidemark::internal

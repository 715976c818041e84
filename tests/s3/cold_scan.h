// The cold scan of a dozen 2 MB files.
#pragma once

#include <string>

#include "base/hash.h"
#include "base/status.h"
#include "tidemark/tidemark.h"

namespace tidemark::test {

inline constexpr uint64_t kColdScanFiles = 12;
inline constexpr uint64_t kColdScanRowsPerFile = 4096;

// A log: time leads the key, and each commit makes one file, of values that do not compress.
inline absl::Status WriteColdScanFiles(std::string_view location, const Options& options,
                                       uint32_t vnode_count) {
  constexpr size_t kValueBytes = 512;
  TM_ASSIGN_OR_RETURN(const auto store, Store::Open(location, options));
  TM_RETURN_IF_ERROR(store->CreateTable("log", {.vnode_count = vnode_count}));
  TM_ASSIGN_OR_RETURN(Writer writer, store->NewWriter("log"));
  uint64_t words = 0;
  for (uint64_t row = 1; row <= kColdScanFiles * kColdScanRowsPerFile; ++row) {
    uint64_t value[kValueBytes / sizeof(uint64_t)];
    for (uint64_t& word : value) word = internal::Mix(++words);
    TM_RETURN_IF_ERROR(writer.Put(static_cast<Vnode>(row % vnode_count), Key().Uint64(row),
                                  {reinterpret_cast<const char*>(value), sizeof value}));
    if (row % kColdScanRowsPerFile != 0) continue;
    TM_RETURN_IF_ERROR(writer.Seal(row));
    TM_RETURN_IF_ERROR(store->Commit(row));
  }
  if (store->GetStats().tables.at(0).files != kColdScanFiles) {
    return internal::FailedPrecondition("the commits did not make a file each");
  }
  return store->Close();
}

inline absl::Status ScanColdFiles(const Store& store, Warmup warmup) {
  TM_ASSIGN_OR_RETURN(const Snapshot snapshot, store.NewSnapshot());
  TM_ASSIGN_OR_RETURN(const Reader reader, snapshot.Read("log"));
  uint64_t rows = 0;
  Iterator row = reader.Scan(VnodeSet::All(), {.warmup = warmup});
  for (; row.Valid(); row.Next()) ++rows;
  TM_RETURN_IF_ERROR(row.status());
  if (rows == kColdScanFiles * kColdScanRowsPerFile) return absl::OkStatus();
  return internal::DataLoss("the scan gave ", rows, " rows");
}

}  // namespace tidemark::test

// An engine under measurement, as the workloads see it. Any error ends the process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "bench/meter.h"
#include "bench/rows.h"
#include "bench/shape.h"
#include "tidemark/types.h"

namespace tidemark::bench {

inline constexpr uint64_t kRowsPerLap = 1000;

// One thread's share of the vnodes. It reads its own writes, and no expired row.
class Session {
 public:
  virtual ~Session() = default;

  virtual void Put(const Address& row, std::string_view value) = 0;
  virtual void Delete(const Address& row) = 0;
  // The value lasts until the next call.
  virtual std::optional<std::string_view> Get(const Address& row) = 0;
  // The rows whose key has the same first half as this one.
  virtual void ScanPrefix(const Address& row, Digest& digest) = 0;
  // Ends the epoch's writes. Rows whose time is below `watermark` expire.
  virtual void Seal(Epoch epoch, std::optional<uint64_t> watermark) = 0;

  // These use the first table.
  virtual void MultiGet(std::span<const Address> rows, Digest& digest) = 0;
  virtual void ScanFirst(Vnode vnode, uint64_t limit, Digest& digest) = 0;
  virtual void ScanFrom(const Address& row, uint64_t limit, Digest& digest) = 0;  // In its vnode.
  virtual void PopFirst(Vnode vnode, Digest& digest) = 0;  // Reads a row and deletes it.
  virtual void Append(const Owner& list, std::string_view value) = 0;
  virtual void TakeList(const Owner& list, Digest& digest) = 0;  // Reads it and clears it.
  virtual void PutEntry(const Owner& map, uint64_t key, std::string_view value) = 0;
  virtual void GetEntry(const Owner& map, uint64_t key, Digest& digest) = 0;
  virtual void ScanMap(const Owner& map, Digest& digest) = 0;
  virtual void ClearMap(const Owner& map) = 0;
  virtual void ScanAll(Observations& seen) = 0;  // Times each kRowsPerLap rows.
};

class Subject {
 public:
  virtual ~Subject() = default;

  virtual Session& session(uint32_t thread) = 0;
  virtual Epoch LastEpoch() const = 0;
  virtual void Commit(Epoch epoch) = 0;  // Returns once what is sealed is durable.
  virtual void Flush() = 0;
  virtual void Compact() = 0;  // To one run.
  virtual void WaitForIdle() = 0;
  virtual uint64_t Depth() = 0;  // The most files over any one key.
};

enum class Phase : uint8_t { kLoad, kMeasure };

std::unique_ptr<Subject> OpenTidemark(const std::filesystem::path& directory, const Shape& shape,
                                      Phase phase);
// See peer_config.h for `config`.
std::unique_ptr<Subject> OpenRocksDb(const std::filesystem::path& directory, const Shape& shape,
                                     Phase phase, std::string_view config);
std::string RocksDbVersion();

}  // namespace tidemark::bench

#include "bench/peer_config.h"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace tidemark::bench {
namespace {

using Config = PeerConfig;

bool ApplyWord(const std::string& word, Config& config) {
  static const std::map<std::string, void (*)(Config&)> kSwitches = {
      {"leveled", [](Config& c) { c.style = Config::Style::kLeveled; }},
      {"universal", [](Config& c) { c.style = Config::Style::kUniversal; }},
      {"fifo", [](Config& c) { c.style = Config::Style::kFifo; }},
      {"hint", [](Config& c) { c.memtable = Config::Memtable::kHinted; }},
      {"vector", [](Config& c) { c.memtable = Config::Memtable::kVector; }},
      {"hash", [](Config& c) { c.memtable = Config::Memtable::kHash; }},
      {"sorted", [](Config& c) { c.path = Config::Path::kSortedBatch; }},
      {"sst", [](Config& c) { c.path = Config::Path::kSstFile; }},
      {"delete-range", [](Config& c) { c.reclaim = Config::Reclaim::kDeleteRange; }},
      {"filter", [](Config& c) { c.reclaim = Config::Reclaim::kFilter; }},
      {"wal", [](Config& c) { c.wal = true; }},
      {"recycle", [](Config& c) { c.recycle = true; }},
      {"write-back", [](Config& c) { c.write_back = true; }},
      {"single-delete", [](Config& c) { c.single_delete = true; }},
      {"no-bloom", [](Config& c) { c.bloom = false; }},
      {"hash-index", [](Config& c) { c.hash_index = true; }},
      {"interpolate", [](Config& c) { c.interpolate = true; }},
      {"prepopulate", [](Config& c) { c.prepopulate = true; }},
      {"lru", [](Config& c) { c.lru = true; }},
      {"mmap", [](Config& c) { c.mmap = true; }},
      {"direct", [](Config& c) { c.direct = true; }},
      {"async", [](Config& c) { c.async = true; }},
      {"hold", [](Config& c) { c.holds_batches = true; }},
  };
  static const std::map<std::string, int Config::*> kNumbers = {
      {"block", &Config::block_kib},
      {"restart", &Config::restart_interval},
      {"buffer", &Config::buffer_mib},
      {"trigger", &Config::trigger},
  };
  if (const auto found = kSwitches.find(word); found != kSwitches.end()) {
    found->second(config);
    return true;
  }
  const std::pair<std::string, std::string> setting = absl::StrSplit(word, absl::MaxSplits('=', 1));
  const auto found = kNumbers.find(setting.first);
  return found != kNumbers.end() && absl::SimpleAtoi(setting.second, &(config.*found->second)) &&
         config.*found->second > 0;
}

}  // namespace

absl::StatusOr<PeerConfig> PeerConfig::Parse(std::string_view name) {
  PeerConfig config;
  const std::vector<std::string> words = absl::StrSplit(std::string(name), '+');
  for (const std::string& word : words) {
    if (!ApplyWord(word, config)) {
      return absl::InvalidArgumentError(
          "\"" + word + "\" is no word of a RocksDB configuration; docs/benchmarks.md lists them");
    }
  }
  if (config.write_back && config.path == Path::kBatches) config.path = Path::kSortedBatch;
  return config;
}

}  // namespace tidemark::bench

// Every comparison with RocksDB: its shape, its goal, and the configurations that the peer may use.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bench/shape.h"
#include "bench/workloads.h"

namespace tidemark::bench {

enum class Size : uint8_t { kFull, kQuick };

inline constexpr std::string_view kMainSection = "workloads";

struct Case {
  std::string name;
  std::string section;
  const Workload* workload;
  Shape shape;
  std::vector<std::string> peer_configs;  // The best known one first.
  double reach = 0;                       // The least ratio that is good enough. 0: there is none.
  double aim = 0;
};

std::vector<Case> Catalog(Size size);

// The case of that name, which must be there.
Case CaseNamed(std::string_view name, Size size);

}  // namespace tidemark::bench

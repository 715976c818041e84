// The command line of tidemark-window-count.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "tidemark/tidemark.h"
#include "tools/records/record_reader.h"
#include "tools/records/time_format.h"

namespace window_count {

struct Flags {
  std::string store;
  std::string input;
  std::string time_column;
  std::string key_column;
  std::chrono::seconds window{0};
  std::chrono::seconds lateness{0};
  uint64_t commit_every = 1000;
  std::optional<uint64_t> pause_after;
  tidemark::RuntimeOptions runtime;
  tidemark::tools::InputOptions input_options;
  tidemark::tools::TimeFormat time_format;
};

// Gives an exit status if there is no job to run.
std::optional<int> ParseFlags(int argc, char** argv, Flags& flags);

}  // namespace window_count

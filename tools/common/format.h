// Values as the programs show them.
#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "base/text.h"
#include "tidemark/key.h"
#include "tidemark/types.h"

namespace tidemark::tools {

using internal::TimeText;

std::string SizeText(uint64_t bytes);                       // "512 B", "1.5 MiB"
std::string CountText(uint64_t count);                      // "20,000"
std::string Plural(uint64_t count, std::string_view noun);  // "1 file", "2,000 files"
std::string PercentText(uint64_t part, uint64_t whole);     // "12%"

// The last moment that TimeText shows as `time`, so that a commit is found by the time shown for
// it.
WallTime EndOfMillisecond(absl::Time time);

// "VALUE" or "VALUE time=N".
std::string ValueText(std::string_view value, std::optional<EventTime> time);
// "VNODE KEY VALUE", and " time=N" if there is one.
std::string RowText(Vnode vnode, std::string_view key, const KeyFormat& format,
                    std::string_view value, std::optional<EventTime> time);

// Lines of cells, printed in aligned columns.
class TextTable {
 public:
  // A heading that starts with '>' aligns its column to the right.
  explicit TextTable(std::vector<std::string> headings);

  void Add(std::vector<std::string> cells) { lines_.push_back(std::move(cells)); }
  void Print(std::ostream& out, std::string_view indent) const;

 private:
  std::vector<bool> align_right_;
  std::vector<std::vector<std::string>> lines_;
};

}  // namespace tidemark::tools

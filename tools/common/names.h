// The words for the API's enums, the same in input and in output.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "tidemark/reader.h"
#include "tidemark/table.h"
#include "tools/common/errors.h"

namespace tidemark::tools {

template <typename Enum, size_t kCount>
struct Names {
  std::string_view Of(Enum value) const {
    const auto found = std::ranges::find(words, value, &Word::second);
    return found == words.end() ? "unknown" : found->first;
  }

  absl::StatusOr<Enum> Parse(std::string_view text) const {
    const auto found = std::ranges::find(words, text, &Word::first);
    if (found != words.end()) return found->second;
    return InvalidArgument(what, " is one of ", Choices(), ", not ", Excerpt(text));
  }

  std::string Choices() const {
    std::string choices;
    for (const Word& word : words) choices += Cat(choices.empty() ? "" : "|", word.first);
    return choices;
  }

  using Word = std::pair<std::string_view, Enum>;
  std::string_view what;
  std::array<Word, kCount> words;
};

inline constexpr Names<WatermarkKind, 3> kWatermarkKinds = {
    "a kind of watermark",
    {{{"ascending", WatermarkKind::kAscending},
      {"descending", WatermarkKind::kDescending},
      {"time", WatermarkKind::kTime}}}};

inline constexpr Names<Compression, 4> kCompressions = {"compression",
                                                        {{{"auto", Compression::kAuto},
                                                          {"none", Compression::kNone},
                                                          {"lz4", Compression::kLz4},
                                                          {"zstd", Compression::kZstd}}}};

inline constexpr Names<Warmup, 3> kWarmups = {
    "warmup", {{{"none", Warmup::kNone}, {"raw", Warmup::kRaw}, {"decoded", Warmup::kDecoded}}}};

}  // namespace tidemark::tools

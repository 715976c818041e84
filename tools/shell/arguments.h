// The words of one line of the shell language.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tidemark/key.h"

namespace tidemark::tools {

// A command's synopsis is also its grammar. In "get T VNODE KEY [at=EPOCH] [reverse]", three words
// are required, and then an option and a flag may follow, each once and in any order. A word like
// [NAME], in capitals, may be left out. KEY, PREFIX, BOUND and an option's K are keys.
class Arguments {
 public:
  // Splits a line that is not blank. The first word is the command.
  static absl::StatusOr<Arguments> Split(std::string_view line);

  const std::string& command() const { return words_[0].bytes; }
  // Refuses words that do not fit, so that a command can act on the rest without looking back.
  absl::Status Match(std::string_view synopsis);

  // After Match.
  size_t size() const { return positional_; }
  const std::string& operator[](size_t index) const { return words_[1 + index].bytes; }
  std::optional<std::string_view> Option(std::string_view name) const;
  bool Flag(std::string_view name) const { return Option(name).has_value(); }

  absl::StatusOr<std::string> KeyAt(size_t index, const KeyFormat& format) const {
    return words_[1 + index].AsKey(0, format);
  }
  absl::StatusOr<std::optional<Key>> KeyOption(std::string_view name,
                                               const KeyFormat& format) const;

 private:
  struct Word {
    std::string bytes;               // With any `name=` before them.
    size_t name_size = 0;            // Of the part that is before any '=' and outside quotes.
    bool is_in_parentheses = false;  // Its value is then as it was typed, with any quotes.

    std::string_view name() const { return std::string_view(bytes).substr(0, name_size); }
    bool is_only_a_key() const { return is_in_parentheses && bytes.find('"') != std::string::npos; }
    absl::StatusOr<std::string> AsKey(size_t start, const KeyFormat& format) const;
  };

  std::vector<Word> words_;
  size_t positional_ = 0;
};

inline constexpr std::string_view kBlanks = " \t\r";

}  // namespace tidemark::tools

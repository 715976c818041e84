#include "tools/shell/arguments.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "tools/common/key_text.h"
#include "tools/common/parse.h"

namespace tidemark::tools {
namespace {

struct Arity {
  size_t least = 0;
  size_t most = 0;
};

Arity ArityOf(std::string_view synopsis) {
  Arity arity;
  for (size_t at = 0; (at = synopsis.find(' ', at)) != std::string_view::npos;) {
    const bool optional = synopsis[++at] == '[';
    if (!optional) ++arity.least;
    if (!optional || absl::ascii_isupper(static_cast<uint8_t>(synopsis[at + 1]))) ++arity.most;
  }
  return arity;
}

bool TakesKeyAt(std::string_view synopsis, size_t place) {
  for (; place > 0; --place) synopsis.remove_prefix(synopsis.find(' ') + 1);
  return synopsis.starts_with("KEY") || synopsis.starts_with("PREFIX") ||
         synopsis.starts_with("BOUND");
}

absl::Status NeedsQuotes(std::string_view what) {
  return InvalidArgument(what, R"( needs double quotes around all of it, with \", \\ and \xNN)");
}

}  // namespace

absl::StatusOr<Arguments> Arguments::Split(std::string_view line) {
  Arguments arguments;
  for (size_t start = 0; (start = line.find_first_not_of(kBlanks)) != std::string_view::npos;) {
    line.remove_prefix(start);
    Word& word = arguments.words_.emplace_back();
    word.bytes = line.substr(0, line.find_first_of(" \t\r\"\\"));
    word.name_size = std::min(word.bytes.find('='), word.bytes.size());
    line.remove_prefix(word.bytes.size());
    word.is_in_parentheses =
        word.bytes.starts_with('(') ||
        (word.name_size + 1 < word.bytes.size() && word.bytes[word.name_size + 1] == '(');
    while (word.is_in_parentheses && line.starts_with('"')) {
      const char* const begin = line.data();
      TM_RETURN_IF_ERROR(TakeQuoted(line).status());
      line.remove_prefix(std::min(line.find_first_of(" \t\r\"\\"), line.size()));
      word.bytes.append(begin, line.data());
    }
    if (line.starts_with('"') && (word.bytes.empty() || word.name_size + 1 == word.bytes.size())) {
      TM_ASSIGN_OR_RETURN(const std::string quoted, TakeQuoted(line));
      word.bytes += quoted;
    }
    if (!line.empty() && kBlanks.find(line[0]) == std::string_view::npos) {
      return NeedsQuotes(Cat("word ", arguments.words_.size()));
    }
  }
  return arguments;
}

absl::Status Arguments::Match(std::string_view synopsis) {
  const Arity arity = ArityOf(synopsis);
  positional_ = std::min(words_.size() - 1, arity.most);
  if (positional_ < arity.least) return InvalidArgument("too few words; write: ", synopsis);
  for (size_t i = 1 + positional_; i < words_.size(); ++i) {
    const Word& word = words_[i];
    const bool is_flag = word.name_size == word.bytes.size();
    if (synopsis.find(Cat("[", word.name(), is_flag ? "]" : "=")) == std::string_view::npos ||
        !absl::ascii_islower(static_cast<uint8_t>(word.bytes[0]))) {
      return InvalidArgument(Excerpt(word.bytes), " does not belong here; write: ", synopsis);
    }
    for (size_t j = 1 + positional_; j < i; ++j) {
      if (words_[j].name() == word.name()) return InvalidArgument(word.name(), " is given twice");
    }
  }
  for (size_t i = 1; i < words_.size(); ++i) {
    if (!words_[i].is_only_a_key()) continue;
    const bool is_key =
        i <= positional_
            ? TakesKeyAt(synopsis, i) && words_[i].bytes.starts_with('(')
            : synopsis.find(Cat("[", words_[i].name(), "=K]")) != std::string_view::npos;
    if (!is_key) return NeedsQuotes(Cat("word ", i + 1));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Arguments::Word::AsKey(size_t start, const KeyFormat& format) const {
  std::string value = bytes.substr(start);
  if (is_in_parentheses && value.starts_with('(') && !format.empty())
    return ParseFields(value, format);
  if (is_only_a_key()) return NeedsQuotes("in a table without a key format, such a key");
  return value;
}

absl::StatusOr<std::optional<Key>> Arguments::KeyOption(std::string_view name,
                                                        const KeyFormat& format) const {
  for (size_t i = 1 + positional_; i < words_.size(); ++i) {
    if (words_[i].name() != name) continue;
    TM_ASSIGN_OR_RETURN(const std::string key, words_[i].AsKey(name.size() + 1, format));
    return std::optional<Key>(key);
  }
  return std::optional<Key>();
}

std::optional<std::string_view> Arguments::Option(std::string_view name) const {
  for (size_t i = 1 + positional_; i < words_.size(); ++i) {
    const std::string_view bytes = words_[i].bytes;
    if (words_[i].name() == name) return bytes.substr(std::min(name.size() + 1, bytes.size()));
  }
  return std::nullopt;
}

}  // namespace tidemark::tools

// What the programs' command lines share. It includes CLI11: one file of each program may use it.
#pragma once

#include <CLI/CLI.hpp>
#include <iostream>
#include <optional>
#include <string>

#include "tidemark/runtime.h"
#include "tools/common/format.h"
#include "tools/common/line_reader.h"
#include "tools/common/names.h"
#include "tools/common/parse.h"
#include "tools/common/process.h"
#include "tools/records/record_reader.h"
#include "tools/records/time_format.h"

namespace tidemark::tools {

// A flag, or a positional argument, whose value `parse` turns into `target`.
template <typename Target, typename Parse>
CLI::Option* AddFlag(CLI::App& app, const std::string& name, const std::string& value_name,
                     Target& target, Parse parse, const std::string& help) {
  const auto set = [&target, parse, name](const CLI::results_t& values) {
    for (const std::string& text : values) {
      auto value = parse(text);
      if (!value.ok()) throw CLI::ValidationError(name, std::string(value.status().message()));
      if constexpr (requires { target.push_back(*std::move(value)); }) {
        target.push_back(*std::move(value));
      } else {
        target = *std::move(value);
      }
    }
    return true;
  };
  return app.add_option(name, set, help)->type_name(value_name);
}

inline absl::StatusOr<std::string> ParseText(std::string_view text) {
  if (text.empty()) return InvalidArgument("it cannot be empty");
  return std::string(text);
}

inline absl::StatusOr<uint64_t> ParseCount(std::string_view text) {
  return ParseInteger<uint64_t>(text, "it");
}

inline absl::StatusOr<uint64_t> ParsePositive(std::string_view text) {
  if (auto count = ParseCount(text); count.value_or(0) > 0) return count;
  return InvalidArgument("it is a whole number from 1, not ", Excerpt(text));
}

inline void AddMemoryFlag(CLI::App& app, RuntimeOptions& options) {
  const auto parse = [](std::string_view text) -> absl::StatusOr<size_t> {
    TM_ASSIGN_OR_RETURN(const size_t bytes, ParseSize(text));
    if (bytes >= kMinMemoryBytes) return bytes;
    return InvalidArgument("the least that works is ", kMinMemoryBytes >> 20, "MiB");
  };
  AddFlag(app, "--memory", "SIZE", options.memory_bytes, parse,
          Cat("For buffers and caches (default: ", options.memory_bytes >> 20, "MiB)"));
}

inline void AddInputFlags(CLI::App& app, InputOptions& input, TimeFormat& time_format) {
  static constexpr Names<RecordFormat, 2> kFormats = {
      "a format", {{{"csv", RecordFormat::kCsv}, {"jsonl", RecordFormat::kJsonLines}}}};
  const auto parse_format = [](std::string_view text) { return kFormats.Parse(text); };
  const auto parse_delimiter = [](std::string_view text) -> absl::StatusOr<char> {
    if (text == "tab" || text == "\\t") return '\t';
    if (text.size() == 1 && text.find_first_of("\"\r\n") != 0) return text[0];
    return InvalidArgument("it is one character, or `tab`");
  };
  for (CLI::Option* flag : {
           AddFlag(app, "--format", kFormats.Choices(), input.format, parse_format,
                   "Default: by the first line"),
           AddFlag(app, "--encoding", "NAME", input.encoding, LineReader::ParseEncoding,
                   "Like windows-1252"),
           AddFlag(app, "--delimiter", "CHAR", input.delimiter, parse_delimiter, "Like ; or tab"),
           AddFlag(app, "--header-line", "N", input.header_line, ParsePositive,
                   "The line that names the columns"),
           AddFlag(app, "--time-format", "FORMAT", time_format, TimeFormat::Named,
                   "dmy, mdy, ymd, unix, unix-ms, unix-us, unix-ns, excel, or like '%d/%m/%Y'"),
       }) {
    flag->group("Where the input leaves a doubt");
  }
}

// Gives an exit status if the program ends here: after --help, --version or a wrong command line.
inline std::optional<int> ParseCommandLine(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::string command = app.get_name();
    for (const CLI::App* chosen : app.get_subcommands()) command += " " + chosen->get_name();
    return ReportUsageError(error.what(), command);
  }
}

}  // namespace tidemark::tools

// `tidemark shell`: lines from a terminal, with editing and history, or from standard input.

#include <editline/readline.h>
#include <unistd.h>

#include <clocale>
#include <cstdlib>
#include <cstring>
#include <iostream>

#include "absl/strings/ascii.h"
#include "tools/cli/commands.h"
#include "tools/common/errors.h"
#include "tools/common/line_reader.h"
#include "tools/common/process.h"
#include "tools/shell/commands.h"
#include "tools/shell/shell.h"

namespace tidemark::tools {
namespace {

constexpr int kHistoryLines = 1000;

bool IsExit(const std::string& line) {
  const auto word = absl::StripAsciiWhitespace(line);
  return word == "exit" || word == "quit";
}

// Empty if history is not kept.
std::string HistoryPath() {
  if (const char* path = std::getenv("TIDEMARK_HISTORY")) return path;
  const char* home = std::getenv("HOME");
  return home != nullptr ? Cat(home, "/.tidemark_history") : "";
}

// libedit calls this with `state` 0, 1, 2... until there is no further match, and frees each.
char* CompleteCommand(const char* start, int state) {
  for (const ShellCommand& command : ShellCommands()) {
    const std::string name(command.name());
    if (name.starts_with(start) && state-- == 0) return strdup(name.c_str());
  }
  return nullptr;
}

// Ctrl-C gives up the line that is being typed, or the scan that is running.
absl::Status RunOnTerminal(Shell& shell) {
  std::setlocale(LC_CTYPE, "");
  rl_completion_entry_function = CompleteCommand;
  const std::string history = HistoryPath();
  using_history();
  stifle_history(kHistoryLines);
  if (!history.empty()) read_history(history.c_str());
  std::cout << "Tidemark " << LibraryVersion() << ". `help` lists the commands.\n" << std::flush;

  absl::Status outcome;
  while (CheckOutput(std::cout).ok()) {
    const std::unique_ptr<char, decltype(&std::free)> line(readline("tidemark> "), &std::free);
    if (!line) std::cout << '\n' << std::flush;
    if (ClearInterrupt()) continue;
    if (!line || IsExit(line.get())) break;
    if (*line != '\0') add_history(line.get());
    if (!shell.Execute(line.get(), std::cout).ok()) outcome = AlreadyReported();
    ClearInterrupt();
  }
  if (!history.empty()) write_history(history.c_str());
  return outcome;
}

absl::Status RunOnInput(Shell& shell) {
  TM_ASSIGN_OR_RETURN(const auto input, LineReader::Open("-", "UTF-8"));
  absl::Status outcome;
  for (Line line;;) {
    TM_RETURN_IF_ERROR(CheckOutput(std::cout));
    TM_ASSIGN_OR_RETURN(const bool more, input->Next(line));
    if (!more || IsExit(line.text)) return outcome;
    if (!shell.Execute(line.text, std::cout).ok()) outcome = AlreadyReported();
  }
}

}  // namespace

absl::Status Run(const ShellFlags& flags, const Options& options) {
  Options opening = options;
  opening.read_only = flags.read_only;
  opening.create_if_missing = !flags.read_only;
  TM_ASSIGN_OR_RETURN(const auto shell, Shell::Open(flags.store, opening));
  const bool on_terminal = isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
  absl::Status outcome = on_terminal ? RunOnTerminal(*shell) : RunOnInput(*shell);
  TM_RETURN_IF_ERROR(shell->Close());
  return outcome;
}

}  // namespace tidemark::tools

// The commands of the shell language.
#pragma once

#include <ostream>
#include <span>
#include <string_view>
#include <variant>

#include "absl/status/statusor.h"
#include "tools/shell/arguments.h"
#include "tools/shell/session.h"

namespace tidemark::tools {

// A command parses all of its arguments before it changes anything.
struct ShellCommand {
  using Action = absl::Status (*)(Session&, const Arguments&);  // Replies "ok".
  using Query = absl::Status (*)(const Session&, const Arguments&, std::ostream&);

  std::string_view name() const { return synopsis.substr(0, synopsis.find(' ')); }

  std::string_view synopsis;  // Also the grammar: see Arguments.
  std::string_view summary;
  std::variant<Action, Query> run;
};

std::span<const ShellCommand> ShellCommands();
absl::StatusOr<const ShellCommand*> FindShellCommand(std::string_view name);

}  // namespace tidemark::tools

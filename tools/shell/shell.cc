#include "tools/shell/shell.h"

#include "tools/common/errors.h"
#include "tools/shell/arguments.h"
#include "tools/shell/commands.h"

namespace tidemark::tools {

absl::StatusOr<std::unique_ptr<Shell>> Shell::Open(std::string location, Options options) {
  std::unique_ptr<Shell> shell(new Shell(std::move(location), std::move(options)));
  TM_RETURN_IF_ERROR(shell->session_.Open());
  return shell;
}

absl::Status Shell::Execute(std::string_view line, std::ostream& out) {
  const size_t start = line.find_first_not_of(kBlanks);
  if (start == std::string_view::npos || line[start] == '#') return absl::OkStatus();
  absl::Status status = Dispatch(line, out);
  if (!status.ok()) out << ErrorLine(status) << '\n';
  out.flush();
  return status;
}

absl::Status Shell::Dispatch(std::string_view line, std::ostream& out) {
  TM_ASSIGN_OR_RETURN(Arguments arguments, Arguments::Split(line));
  TM_ASSIGN_OR_RETURN(const ShellCommand* const command, FindShellCommand(arguments.command()));
  TM_RETURN_IF_ERROR(arguments.Match(command->synopsis));
  if (!session_.is_open() && command->name() != "reopen") {
    return FailedPrecondition("the store is closed; `reopen` tries to open it");
  }
  if (const auto* query = std::get_if<ShellCommand::Query>(&command->run)) {
    return (*query)(session_, arguments, out);
  }
  TM_RETURN_IF_ERROR(std::get<ShellCommand::Action>(command->run)(session_, arguments));
  out << "ok\n";
  return absl::OkStatus();
}

}  // namespace tidemark::tools

// How a program starts, is stopped and ends.
//
// Ctrl-C and SIGTERM only ask for a stop. Loops notice, stores are closed, and then the program
// dies of the signal, as whoever started it expects. A second Ctrl-C kills at once. A closed pipe
// ends the program the same way, in silence.
#pragma once

#include <functional>
#include <ostream>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace tidemark::tools {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

// A failure that the output has already told of: exit status 1, and no further message.
inline absl::Status AlreadyReported() { return absl::CancelledError(""); }

// Writes a line for each to standard error, below the output so far. AlreadyReported if there is
// any.
absl::Status ReportErrors(const std::vector<absl::Status>& errors);

// Runs the work of a program, reports its failure on standard error, and gives the exit status.
int RunProgram(const std::function<absl::Status()>& work);

// Reports a wrong command line, and gives the exit status.
int ReportUsageError(std::string_view message, std::string_view command);

// CANCELLED once a stop was asked for.
absl::Status CheckInterrupt();
// The same, and also once `out` has failed.
absl::Status CheckOutput(const std::ostream& out);
// Forgets a Ctrl-C, for a prompt at which it cancels one command. False if there was none.
bool ClearInterrupt();
// Ends the process by the signal that asked for the stop.
[[noreturn]] void DieOfInterrupt();

}  // namespace tidemark::tools

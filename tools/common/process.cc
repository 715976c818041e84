#include "tools/common/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "tools/common/errors.h"

namespace tidemark::tools {
namespace {

std::atomic<int> stop_signal = 0;

// A stream retries a write that a signal interrupts, so one to a pipe that nobody reads would hold
// the stop up for ever. This makes it fail. Safe in a signal handler.
void AbandonOutputIfFull() {
  struct stat kind = {};
  pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT, .revents = 0};
  if (fstat(STDOUT_FILENO, &kind) != 0 || !S_ISFIFO(kind.st_mode) || poll(&output, 1, 0) != 0)
    return;
  const int unwritable = open("/dev/null", O_RDONLY | O_CLOEXEC);
  dup2(unwritable, STDOUT_FILENO);
  close(unwritable);
}

void AskForStop(int signal) {
  const int interrupted_error = errno;
  stop_signal = signal;
  AbandonOutputIfFull();
  errno = interrupted_error;
}

// Without SA_RESTART, so that a read that waits for input returns.
void Catch(int signal) {
  struct sigaction action = {};
  sigaction(signal, nullptr, &action);
  if (action.sa_handler == SIG_IGN) return;  // As in a background job.
  action.sa_handler = AskForStop;
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  sigaction(signal, &action, nullptr);
}

[[noreturn]] void DieOf(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  std::_Exit(kExitFailed);
}

bool IsOutputClosed() {
  pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT, .revents = 0};
  return poll(&output, 1, 0) == 1 && (output.revents & (POLLERR | POLLHUP)) != 0;
}

}  // namespace

absl::Status ReportErrors(const std::vector<absl::Status>& errors) {
  std::cout.flush();
  for (const absl::Status& error : errors) std::cerr << ErrorLine(error) << '\n';
  return errors.empty() ? absl::OkStatus() : AlreadyReported();
}

int RunProgram(const std::function<absl::Status()>& work) {
  std::ios::sync_with_stdio(false);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A write past the file size limit fails like any other.
  Catch(SIGINT);
  Catch(SIGTERM);

  absl::Status status = work();
  const bool written = static_cast<bool>(std::cout.flush());
  if (stop_signal != 0 && !(status.ok() && written)) DieOfInterrupt();
  if (!written && IsOutputClosed()) DieOf(SIGPIPE);
  if (!written && status.ok()) status = SystemError("cannot write the output");
  if (status.ok()) return kExitDone;
  if (status != AlreadyReported()) std::cerr << ErrorLine(status) << '\n';
  return kExitFailed;
}

int ReportUsageError(std::string_view message, std::string_view command) {
  std::cerr << ErrorLine(InvalidArgument(message, "; see `", command, " --help`")) << '\n';
  return kExitUsage;
}

absl::Status CheckInterrupt() {
  return stop_signal == 0 ? absl::OkStatus() : absl::CancelledError("interrupted");
}

absl::Status CheckOutput(const std::ostream& out) {
  return out ? CheckInterrupt() : SystemError("cannot write the output");
}

bool ClearInterrupt() {
  int expected = SIGINT;
  if (!stop_signal.compare_exchange_strong(expected, 0)) return false;
  Catch(SIGINT);
  return true;
}

void DieOfInterrupt() { DieOf(stop_signal); }

}  // namespace tidemark::tools

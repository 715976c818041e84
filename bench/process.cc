#include "bench/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace tidemark::bench {
namespace {

namespace fs = std::filesystem;

volatile std::sig_atomic_t cancelled = 0;

[[noreturn]] void FailWithErrno(const std::string& what) {
  Fail(what + ": " + std::generic_category().message(errno));
}

}  // namespace

void Fail(std::string_view message) {
  std::fflush(stdout);
  std::fprintf(stderr, "tidemark-bench: %s\n", std::string(message).c_str());
  std::_Exit(1);
}

void CancelRunsOnSignal() {
  struct sigaction action{};  // Without SA_RESTART, so that the wait for a child ends.
  action.sa_handler = [](int /*signal*/) { cancelled = 1; };
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

absl::Status FillInChild(std::span<std::byte> result, const std::function<void()>& fill) {
  if (cancelled != 0) return absl::CancelledError("interrupted");
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) FailWithErrno("pipe");
  std::fflush(nullptr);
  const auto size = static_cast<ssize_t>(result.size());
  const pid_t child = fork();
  if (child < 0) FailWithErrno("fork");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
    fill();
    std::_Exit(write(ends[1], result.data(), result.size()) == size ? 0 : 1);
  }
  close(ends[1]);
  // A result is smaller than PIPE_BUF, so it arrives whole.
  const bool filled = read(ends[0], result.data(), result.size()) == size;
  close(ends[0]);
  int status = 0;
  if (cancelled != 0) kill(child, SIGKILL);
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) kill(child, SIGKILL);
  if (cancelled != 0) return absl::CancelledError("interrupted");
  if (WIFSIGNALED(status)) {
    return absl::InternalError(absl::StrCat("the run died of signal ", WTERMSIG(status)));
  }
  return filled ? absl::OkStatus() : absl::InternalError("the run failed");
}

Scratch::Scratch(const fs::path& parent) {
  std::string name = parent / "tidemark-bench-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    FailWithErrno("cannot make a directory in " + parent.string());
  path_ = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void Scratch::CopyStore(const Scratch& source) const {
  for (const auto& entry : fs::recursive_directory_iterator(source.path())) {
    const fs::path target = path_ / entry.path().lexically_relative(source.path());
    if (entry.is_directory()) {
      fs::create_directory(target);
    } else if (entry.path().extension() == ".sst") {
      fs::create_hard_link(entry.path(), target);
    } else {
      fs::copy_file(entry.path(), target);
    }
  }
}

void Scratch::Sync() const {
  const int descriptor = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0 || syncfs(descriptor) != 0) FailWithErrno("cannot sync " + path_.string());
  close(descriptor);
}

}  // namespace tidemark::bench

#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "base/mutex.h"
#include "base/status.h"

namespace tidemark::internal {
namespace {

// Has no destructor to run. The mutex is held across a fork, so a child finds it whole.
struct ProcessState {
  Mutex mutex;
  size_t guards TM_GUARDED_BY(mutex) = 0;
  std::array<bool, 3> is_plugged TM_GUARDED_BY(mutex){};
  ClosedInChildren* closed_in_children TM_GUARDED_BY(mutex) = nullptr;
};
constinit ProcessState process_state;

void Unplug() TM_REQUIRES(process_state.mutex) {
  for (int descriptor = 0; descriptor < 3; ++descriptor) {
    // The host may have put a file of its own there meanwhile.
    if (std::exchange(process_state.is_plugged[descriptor], false) &&
        fcntl(descriptor, F_GETFL) == O_PATH) {
      close(descriptor);
    }
  }
}

const cpu_set_t& ProcessorsAtLoad() {
  static const cpu_set_t kProcessors = [] {
    cpu_set_t set{};
    sched_getaffinity(getpid(), sizeof set, &set);
    return set;
  }();
  return kProcessors;
}

// In processors, for one cgroup's folder; infinite if it has no quota.
double QuotaIn(const std::string& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : HUGE_VAL;
}

}  // namespace

struct ForkHandlers {
  static void Install() {
    [[maybe_unused]] static const int kOnce = pthread_atfork(Before, InParent, InChild);
  }

  // Bare calls, since no scope spans a fork.
  static void Before() ABSL_EXCLUSIVE_LOCK_FUNCTION(process_state.mutex) {
    process_state.mutex.Lock();
  }
  static void InParent() ABSL_UNLOCK_FUNCTION(process_state.mutex) { process_state.mutex.Unlock(); }
  static void InChild() ABSL_UNLOCK_FUNCTION(process_state.mutex) {
    ++Birthplace::forks_so_far;
    for (auto* entry = std::exchange(process_state.closed_in_children, nullptr); entry != nullptr;
         entry = entry->next_) {
      close(entry->descriptor_);
    }
    process_state.guards = 0;
    Unplug();
    InParent();
  }
};

// Before the host's own static objects, which may already open a store or pin their thread.
[[gnu::constructor(101)]] static void LookAtProcess() {
  ForkHandlers::Install();
  ProcessorsAtLoad();
}

Birthplace::Birthplace() : forks_(forks_so_far.load(std::memory_order_relaxed)) {}

absl::Status Birthplace::ForkedError() {
  return FailedPrecondition(
      "this handle belongs to the process that made it; after a fork, open the store anew");
}

StandardDescriptorsGuard::StandardDescriptorsGuard() {
  std::array<pollfd, 3> standard = {{{0, 0, 0}, {1, 0, 0}, {2, 0, 0}}};
  const MutexLock lock(process_state.mutex);
  ++process_state.guards;
  poll(standard.data(), standard.size(), 0);
  for (const pollfd& one : standard) {
    if ((one.revents & POLLNVAL) == 0 || process_state.is_plugged[one.fd]) continue;
    const int plug = open("/", O_PATH | O_CLOEXEC);
    if (plug > 2) close(plug);
    if (plug >= 0 && plug <= 2) process_state.is_plugged[plug] = true;
  }
}

StandardDescriptorsGuard::~StandardDescriptorsGuard() {
  const int error = errno;
  const MutexLock lock(process_state.mutex);
  if (--process_state.guards == 0) Unplug();
  errno = error;
}

ClosedInChildren::ClosedInChildren(int descriptor) : descriptor_(descriptor) {
  const MutexLock lock(process_state.mutex);
  next_ = std::exchange(process_state.closed_in_children, this);
}

ClosedInChildren::~ClosedInChildren() {
  const MutexLock lock(process_state.mutex);
  ClosedInChildren** link = &process_state.closed_in_children;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
}

std::thread StartThread(const char* name, std::function<void()> body, Priority priority) {
  // A thread begins with its starter's mask. Faults stay open, for the host's crash handlers.
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };

  std::thread thread([body = std::move(body), priority] {
    // On Linux these concern one thread each, and 0 is the caller.
    const int usual = getpriority(PRIO_PROCESS, static_cast<id_t>(getpid()));
    setpriority(PRIO_PROCESS, 0, usual + (priority == Priority::kLow ? 5 : 0));
    body();
  });
  pthread_setname_np(thread.native_handle(), name);
  pthread_setaffinity_np(thread.native_handle(), sizeof(cpu_set_t), &ProcessorsAtLoad());
  return thread;
}

unsigned UsableCores(const std::string& root) {
  const int processors = CPU_COUNT(&ProcessorsAtLoad());
  double cores = processors > 0 ? processors : std::thread::hardware_concurrency();
  const StandardDescriptorsGuard guard;
  // Lines are like "0::/path" in version 2, and like "4:cpu,cpuacct:/path" in version 1.
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const bool is_version_1 = Cat(",", controllers, ",").find(",cpu,") != std::string::npos;
    if (!is_version_1 && !controllers.empty()) continue;
    const std::string mount = Cat(root, "/sys/fs/cgroup", is_version_1 ? "/cpu" : "");
    // Every ancestor's quota binds too. In a container, the group is often the mount itself.
    for (path += '/'; path.find('/') != std::string::npos;) {
      path.resize(path.rfind('/'));
      cores = std::min(cores, QuotaIn(mount + path));
    }
  }
  return std::max(static_cast<unsigned>(std::ceil(cores)), 1U);
}

}  // namespace tidemark::internal

// Forks, closed standard streams, signals, processors and limits on memory.
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>

#include <csignal>
#include <random>
#include <set>
#include <thread>

#include "base/hash.h"
#include "tests/host/child.h"
#include "tests/host/files.h"

// In this program the processor's random numbers are all zeros, as they are on some.
unsigned std::random_device::_M_getval() { return 0; }  // NOLINT

namespace tidemark::test {
namespace {

// A sanitizer wants more addresses than any such limit leaves, and no threads in a forked child.
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SKIP_IF_SANITIZED() GTEST_SKIP()
#endif
#endif
#ifndef SKIP_IF_SANITIZED
#define SKIP_IF_SANITIZED() static_cast<void>(0)
#endif

class Gate {
 public:
  Gate() { EXPECT_EQ(pipe(ends_.data()), 0); }
  void Open() const { EXPECT_EQ(write(ends_[1], "x", 1), 1); }
  void Await() const {
    char byte = 0;
    EXPECT_EQ(read(ends_[0], &byte, 1), 1);
  }

 private:
  std::array<int, 2> ends_{};
};

TEST(Fork, AChildCanNeitherUseNorHarmItsParentsStore) {
  const TempDir dir;
  auto runtime = Must(Runtime::Create());
  auto store = Must(Store::Open(dir / "s", {.runtime = runtime}));
  ASSERT_OK(CommitValue(*store, Noise(0, kLargeValueBytes)));
  ASSERT_OK(CommitValue(*store, "before"));
  ASSERT_OK(store->CreateTable("other"));
  std::optional<Writer> writer = Must(store->NewWriter("other", {.first_epoch = 1000}));
  std::optional<Snapshot> snapshot = Must(store->NewSnapshot());
  std::optional<Reader> reader = Must(snapshot->Read("t"));
  std::optional<Iterator> rows = reader->Scan(0);
  std::optional<ChangeIterator> changes = Must(snapshot->Changes("t", 1));

  const Gate gate;
  const Child child([&] {
    gate.Await();
    rows->Next();
    for (const absl::Status& status :
         {store->Commit(3), store->CommitAsync(3).get(), store->Flush(), store->WaitForIdle(),
          store->DropTable("t"), store->NewSnapshot().status(), store->NewWriter("t").status(),
          writer->Put(0, "k", "v"), writer->Seal(1000), reader->Get(0, "k", nullptr).status(),
          snapshot->Export(dir / "e"), rows->status(), changes->status(), store->Close(),
          Store::Open(dir / "own", {.runtime = runtime}).status()}) {
      EXPECT_CODE(status, kFailedPrecondition, "fork");
    }
    writer->Discard();
    changes.reset();
    rows.reset();
    reader.reset();
    snapshot.reset();
    writer.reset();
    store.reset();
    runtime.reset();
  });
  for (int i = 0; i < 160; ++i) ASSERT_OK(CommitValue(*store, "after"));
  ASSERT_OK(store->Compact("t"));
  ASSERT_OK(store->WaitForIdle());
  const auto files = FilesUnder(dir.path());
  gate.Open();
  EXPECT_EQ(child.Wait(), 0);
  EXPECT_TRUE(FilesUnder(dir.path()) == files);
  EXPECT_CODE(Store::Open(dir / "s"), kFailedPrecondition, "locked");
  EXPECT_EQ(ValueAt(dir / "s"), "after");
}

TEST(Fork, AChildTakesOverOnceItsParentHasGone) {
  SKIP_IF_SANITIZED();
  const TempDir dir;
  const Gate parent_is_gone;
  const Gate child_is_done;
  const Child parent([&] {
    auto store = Must(Store::Open(dir / "s"));
    ASSERT_OK(CommitValue(*store, "parent"));
    const Child child([&] {
      parent_is_gone.Await();
      const auto own = Store::Open(dir / "s");
      if (own.ok()) CommitValue(**own, "child").IgnoreError();
      child_is_done.Open();
    });
    _exit(0);  // With its store open.
  });
  ASSERT_EQ(parent.Wait(), 0);
  parent_is_gone.Open();
  child_is_done.Await();
  EXPECT_EQ(ValueAt(dir / "s"), "child");
}

TEST(StandardStreams, ThatAreClosedStayClosedAndReachNoFile) {
  const TempDir dir;
  const Child child([&] {
    for (const int descriptor : {0, 1, 2}) close(descriptor);
    const auto store = Must(Store::Open(dir / "s"));
    for (const std::string& value : {Noise(0, kLargeValueBytes), std::string("last")}) {
      ASSERT_OK(CommitValue(*store, value));
      ASSERT_OK(store->WaitForIdle());
      for (const int descriptor : {0, 1, 2}) {
        EXPECT_EQ(write(descriptor, "a line for the operator\n", 24), -1);
        EXPECT_EQ(fcntl(descriptor, F_GETFD), -1);
      }
    }
  });
  EXPECT_EQ(child.Wait(), 0);
  EXPECT_EQ(ValueAt(dir / "s"), "last");
}

TEST(FileNames, DifferBetweenOpeningsWhateverTheProcessorDraws) {
  ASSERT_EQ(std::random_device()(), 0);
  const TempDir dir;
  for (int opening = 0; opening < 2; ++opening) {
    const auto store = Must(Store::Open(dir / "s"));
    ASSERT_OK(CommitValue(*store, std::to_string(opening)));
    ASSERT_OK(store->Flush());
  }
  EXPECT_EQ(FilesUnder(dir / "s/sst").size(), 2);
}

std::set<pid_t> Threads() {
  std::set<pid_t> threads;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task"))
    threads.insert(std::stoi(task.path().filename()));
  return threads;
}

TEST(OurThreads, LeaveSignalsToTheHost) {
  const Child child([] {
    const auto runtime = Must(Runtime::Create());
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &term, nullptr);
    kill(getpid(), SIGTERM);
    int taken = 0;
    EXPECT_EQ(sigwait(&term, &taken), 0);
  });
  EXPECT_EQ(child.Wait(), 0);
}

TEST(OurThreads, HaveNamesAndAllProcessorsWhoeverStartedThem) {
  cpu_set_t all;
  ASSERT_EQ(sched_getaffinity(0, sizeof all, &all), 0);
  std::thread([&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    const std::set<pid_t> before = Threads();
    const auto runtime = Must(Runtime::Create());
    std::set<std::string> names;
    for (const pid_t thread : Threads()) {
      if (before.contains(thread)) continue;
      cpu_set_t its;
      ASSERT_EQ(sched_getaffinity(thread, sizeof its, &its), 0);
      EXPECT_TRUE(CPU_EQUAL(&its, &all));
      std::string name;
      std::ifstream(internal::Cat("/proc/self/task/", thread, "/comm")) >> name;
      names.insert(name);
    }
    EXPECT_EQ(names, (std::set<std::string>{"tidemark-commit", "tidemark-flush", "tidemark-merge",
                                            "tidemark-read"}));
  }).join();
}

// Lets the process grow by just so much, for the length of `call`.
absl::Status WithHeadroom(size_t bytes, const std::function<absl::Status()>& call) {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  const rlimit lowered{pages * getpagesize() + bytes, limit.rlim_max};
  setrlimit(RLIMIT_AS, &lowered);
  absl::Status status = call();
  setrlimit(RLIMIT_AS, &limit);
  return status;
}

// In a new process, where no thread's allocator has addresses to spare.
void InNewProcess(const std::function<void()>& body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("MALLOC_ARENA_MAX", "1", 1);  // NOLINT(concurrency-mt-unsafe)
  const auto run = [&] {
    alarm(120);
    body();
    _exit(testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST(AddressLimit, ASealThatRunsIntoItKeepsItsRows) {
  SKIP_IF_SANITIZED();
  InNewProcess([] {
    StoreRig rig({.memory_bytes = 256 << 20});
    for (uint64_t i = 0; i < 150'000; ++i) rig.Put(0, NumberKey(internal::Mix(i)), "value");
    EXPECT_CODE(WithHeadroom(1 << 20, [&] { return rig.writer->Seal(1); }), kResourceExhausted);
    rig.Commit();
    EXPECT_EQ(CountRows(rig.At().Scan(0)), 150'000);
  });
}

TEST(AddressLimit, ACommitThatRunsIntoItHoldsUpNoOther) {
  SKIP_IF_SANITIZED();
  InNewProcess([] {
    StoreRig rig;
    rig.Put(0, "k", "v");
    ASSERT_OK(rig.writer->Seal(1));
    const CommitOptions large{.metadata = std::string(kMaxMetadataBytes, 'm')};
    EXPECT_CODE(WithHeadroom(20 << 20, [&] { return rig.store->Commit(1, large); }),
                kResourceExhausted);
    CommitOptions moved = large;
    EXPECT_CODE(
        WithHeadroom(1 << 20, [&] { return rig.store->CommitAsync(1, std::move(moved)).get(); }),
        kResourceExhausted);
    ASSERT_OK(rig.store->Commit(1, large));
    EXPECT_EQ(ValueOf(rig.At(), 0, "k"), "v");
  });
}

}  // namespace
}  // namespace tidemark::test

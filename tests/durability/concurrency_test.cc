// Real threads, processes and files. The job moves amounts between two tables and logs each epoch
// in a third, so any commit that is not whole, or not the one it claims to be, shows in the sums.
#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <thread>

#include "admin/inspect/verify.h"
#include "engine/runtime/environment.h"
#include "tests/durability/machine.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"

namespace tidemark::test {
namespace {

using internal::Cat;

constexpr uint32_t kBankVnodes = 6;
constexpr Epoch kLoggedEpochs = 5;

absl::StatusOr<std::unique_ptr<Store>> OpenBank(const std::string& path, bool read_only = false) {
  TM_ASSIGN_OR_RETURN(const auto runtime,
                      internal::NewRuntime({.memory_bytes = 512 << 10, .background_threads = 2},
                                           {.tuning = SmallTuning(BaseSeed())}));
  TM_ASSIGN_OR_RETURN(auto store, Store::Open(path, {.read_only = read_only, .runtime = runtime}));
  for (const std::string_view table : {"debit", "credit", "log"}) {
    if (!read_only) TM_RETURN_IF_ERROR(store->CreateTable(table, {.vnode_count = kBankVnodes}));
  }
  return store;
}

int64_t AmountOf(std::string_view value) {
  int64_t amount = 0;
  std::from_chars(value.data(), value.data() + value.size(), amount);
  return amount;
}

// One worker's part of the job.
class Teller {
 public:
  static absl::StatusOr<Teller> Open(Store& store, const VnodeSet& vnodes, Epoch first_epoch) {
    TM_ASSIGN_OR_RETURN(Writer debit, store.NewWriter("debit", {vnodes, first_epoch}));
    TM_ASSIGN_OR_RETURN(Writer credit, store.NewWriter("credit", {vnodes, first_epoch}));
    TM_ASSIGN_OR_RETURN(Writer log, store.NewWriter("log", {vnodes, first_epoch}));
    return Teller{vnodes, std::move(debit), std::move(credit), std::move(log)};
  }

  // In each vnode, moves as much as the epoch's number.
  absl::Status Work(Epoch epoch) {
    const std::string padding(epoch % 7 == 0 ? 3000 : 50, ' ');
    const auto amount = static_cast<int64_t>(epoch);
    for (const Vnode vnode : vnodes) {
      TM_RETURN_IF_ERROR(Add(debit, vnode, Cat(epoch % 13), -amount, padding));
      TM_RETURN_IF_ERROR(Add(credit, vnode, Cat(epoch % 17), amount, padding));
      TM_RETURN_IF_ERROR(log.Put(vnode, Key().Uint64(epoch), Cat(epoch, padding)));
    }
    const Epoch oldest = epoch + 1 - std::min(epoch, kLoggedEpochs);
    TM_RETURN_IF_ERROR(debit.Seal(epoch));
    TM_RETURN_IF_ERROR(credit.Seal(epoch));
    return log.Seal(epoch, {{{VnodeSet::All(), Key().Uint64(oldest).ToString()}}});
  }

  VnodeSet vnodes;
  Writer debit;
  Writer credit;
  Writer log;

 private:
  static absl::Status Add(Writer& writer, Vnode vnode, std::string_view account, int64_t amount,
                          std::string_view padding) {
    std::string value;
    TM_ASSIGN_OR_RETURN(const bool found, writer.Get(vnode, account, &value));
    return writer.Put(vnode, account, Cat((found ? AmountOf(value) : 0) + amount, padding));
  }
};

// Gives the epoch that it has checked.
absl::StatusOr<Epoch> Audit(const Store& store) {
  TM_ASSIGN_OR_RETURN(const Snapshot snapshot, store.NewSnapshot());
  const Epoch epoch = snapshot.epoch();
  const auto moved_up_to = [](Epoch last) {
    return static_cast<int64_t>(kBankVnodes * last * (last + 1) / 2);
  };
  const int64_t moved = moved_up_to(epoch);
  const int64_t logged = moved - moved_up_to(epoch - std::min(epoch, kLoggedEpochs));
  for (const auto& [table, expected] :
       {std::pair{"debit", -moved}, std::pair{"credit", moved}, std::pair{"log", logged}}) {
    TM_ASSIGN_OR_RETURN(const Reader reader, snapshot.Read(table));
    int64_t sum = 0;
    Iterator row = reader.Scan(VnodeSet::All(), {.reverse = epoch % 2 == 0});
    for (; row.Valid(); row.Next()) sum += AmountOf(row.value());
    TM_RETURN_IF_ERROR(row.status());
    if (sum != expected) {
      return absl::InternalError(Cat(table, " sums to ", sum, " at ", epoch, ", not ", expected));
    }
  }
  return epoch;
}

// Shares out the vnodes among `workers` threads for some epochs, and commits each as it is sealed.
void RunShift(Store& store, uint32_t workers, Epoch first, Epoch last,
              std::vector<std::future<absl::Status>>& commits) {
  std::vector<std::atomic<Epoch>> sealed(workers);
  std::vector<std::jthread> threads;
  threads.reserve(workers);
  for (uint32_t i = 0; i < workers; ++i) {
    threads.emplace_back([&, i] {
      auto teller = Teller::Open(store, VnodeSet::Share(i, workers, kBankVnodes), first);
      for (Epoch epoch = first; epoch <= last; ++epoch) {
        EXPECT_OK(teller.ok() ? teller->Work(epoch) : teller.status());
        sealed[i] = epoch;
        sealed[i].notify_one();
      }
    });
  }
  for (Epoch epoch = first; epoch <= last; ++epoch) {
    for (const std::atomic<Epoch>& mark : sealed) {
      for (Epoch seen = mark; seen < epoch; seen = mark) mark.wait(seen);
    }
    commits.push_back(store.CommitAsync(epoch, {.sync = epoch % 3 == 0}));
  }
}

TEST(Threads, WritersChangeOwnersBesideCommitsReadersAndCompaction) {
  constexpr Epoch kShift = 8;
  const Epoch epochs = kShift * Scaled(25, 10);
  const TempDir folder;
  auto store = Must(OpenBank(folder.path()));
  {
    const auto audit = [&](const std::stop_token& stop) {
      for (Epoch seen = 0; !stop.stop_requested();) {
        const auto epoch = Audit(*store);
        ASSERT_OK(epoch);
        ASSERT_GE(*epoch, std::exchange(seen, *epoch));
      }
    };
    const std::array auditors = {std::jthread(audit), std::jthread(audit)};
    const std::jthread keeper([&](const std::stop_token& stop) {
      for (int round = 0; !stop.stop_requested(); ++round) {
        ASSERT_OK(round % 2 == 0 ? store->Compact("debit") : store->Flush());
        ASSERT_OK(round % 2 == 0 ? store->CreateTable("other") : store->DropTable("other"));
        ASSERT_EQ(store->GetStats().compaction.background_failures, 0);
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }
    });
    SeededRandom random(BaseSeed());
    std::vector<std::future<absl::Status>> commits;
    for (Epoch first = 1; first <= epochs; first += kShift) {
      RunShift(*store, 1 + random.Below(4), first, first + kShift - 1, commits);
    }
    for (auto& commit : commits) EXPECT_OK(commit.get());
  }
  EXPECT_GT(store->GetStats().compaction.merges, 0);
  ASSERT_OK(store->Close());
  EXPECT_EQ(Must(Audit(*Must(OpenBank(folder.path())))), epochs);
}

// Runs the job until it is killed, and reports each commit that was acknowledged.
class BankProcess {
 public:
  explicit BankProcess(const std::string& path) {
    TM_CHECK(pipe(pipe_.data()) == 0);
    child_ = fork();
    TM_CHECK(child_ >= 0);
    if (child_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      std::cerr << Run(path) << "\n";
      _exit(1);
    }
    close(pipe_[1]);
  }
  BankProcess(const BankProcess&) = delete;
  BankProcess& operator=(const BankProcess&) = delete;
  ~BankProcess() {
    Kill();
    close(pipe_[0]);
  }

  // False once the process has ended and all its reports are read.
  bool AwaitCommit() { return read(pipe_[0], &acknowledged_, sizeof acknowledged_) > 0; }
  Epoch acknowledged() const { return acknowledged_; }

  // Whether it was still running.
  bool Kill() {
    if (child_ == 0) return false;
    int status = 0;
    kill(child_, SIGKILL);
    waitpid(std::exchange(child_, 0), &status, 0);
    while (AwaitCommit()) continue;
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  }

 private:
  absl::Status Run(const std::string& path) {
    TM_ASSIGN_OR_RETURN(const auto store, OpenBank(path));
    TM_ASSIGN_OR_RETURN(Teller teller, Teller::Open(*store, VnodeSet::Range(0, kBankVnodes), 0));
    for (Epoch epoch = store->LastCommit().epoch + 1;; ++epoch) {
      TM_RETURN_IF_ERROR(teller.Work(epoch));
      TM_RETURN_IF_ERROR(store->Commit(epoch, {.sync = epoch % 2 == 0}));
      TM_CHECK(write(pipe_[1], &epoch, sizeof epoch) == sizeof epoch);
    }
  }

  std::array<int, 2> pipe_{};
  pid_t child_ = 0;
  Epoch acknowledged_ = 0;
};

uint64_t SstBytesIn(const std::string& folder) {
  uint64_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder)) bytes += file.file_size();
  return bytes;
}

TEST(Processes, AKilledJobKeepsEveryCommitThatItAcknowledged) {
  const TempDir folder;
  SeededRandom random(BaseSeed());
  const uint64_t kills = Scaled(32, 8);
  Epoch known = 0;
  for (uint64_t round = 0; round < kills; ++round) {
    BankProcess job(folder.path());
    // With no commit awaited, the kill lands in creation or in recovery.
    for (uint64_t i = round % 4 == 0 ? 0 : random.Below(20); i > 0; --i) job.AwaitCommit();
    std::this_thread::sleep_for(std::chrono::microseconds(random.Below(4000)));
    ASSERT_TRUE(job.Kill());
    known = std::max(known, job.acknowledged());
    if (round % 4 == 3 && round + 1 < kills) continue;

    const auto store = Must(OpenBank(folder.path()));
    const Epoch found = Must(Audit(*store));
    ASSERT_GE(found, std::exchange(known, found));
    ASSERT_OK(store->WaitForIdle());
    ASSERT_EQ(SstBytesIn(folder / "sst"), store->GetStats().storage.live_bytes);
  }
  EXPECT_GT(known, 0);
  EXPECT_TRUE(Must(internal::VerifyStore(folder.path(), {})).damage.empty());
  std::cout << "tally kills " << kills << "\n";
}

TEST(Processes, AReaderBesideAWriterThatCollectsFilesIsRightOrToldToRefresh) {
  const TempDir folder;
  BankProcess job(folder.path());
  ASSERT_TRUE(job.AwaitCommit());
  EXPECT_CODE(OpenBank(folder.path()), kFailedPrecondition, "locked");
  auto store = Must(OpenBank(folder.path(), /*read_only=*/true));
  int answers = 0;
  int refusals = 0;
  for (int round = 0; answers < Scaled(30, 10) || refusals == 0; ++round) {
    ASSERT_LT(round, 10'000) << answers << " answers and " << refusals << " refusals";
    ASSERT_TRUE(job.AwaitCommit());
    if (round % 10 == 5) store = Must(OpenBank(folder.path(), /*read_only=*/true));
    ASSERT_OK(store->Refresh());
    const Epoch seen = store->LastCommit().epoch;
    ASSERT_GE(seen, job.acknowledged());
    // Lets the writer get so far ahead that the files of this version are gone.
    while (round % 10 == 9 && job.acknowledged() < seen + 50) ASSERT_TRUE(job.AwaitCommit());
    const auto epoch = Audit(*store);
    ++(epoch.ok() ? answers : refusals);
    if (!epoch.ok()) {
      ASSERT_TRUE(HasCode(epoch.status(), absl::StatusCode::kOutOfRange, "retains only"));
    }
  }
  EXPECT_TRUE(job.Kill());
}

}  // namespace
}  // namespace tidemark::test

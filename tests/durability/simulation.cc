#include "tests/durability/simulation.h"

#include <optional>
#include <utility>
#include <vector>

#include "admin/inspect/verify.h"
#include "base/hash.h"
#include "base/status.h"
#include "tests/durability/fault_injector.h"
#include "tests/durability/job.h"

namespace tidemark::test {
namespace {

using internal::Cat;
using internal::WithContext;

// A disk as a crash left it, and what had been promised by then.
struct Wreck {
  Disk disk;
  Ledger ledger;
  Loss loss;
  std::string moment;
};

std::string Moment(Loss loss, const SystemCall& call) {
  return Cat(loss == Loss::kPower ? "power loss" : "kill", " before ", NameOf(call.call), " of ",
             call.path);
}

absl::Status VerifyIfCreated(const Machine& machine) {
  const auto report = internal::VerifyStore(kStorePath, {.runtime = machine.runtime});
  if (!report.ok()) return absl::IsNotFound(report.status()) ? absl::OkStatus() : report.status();
  return report->damage.empty() ? absl::OkStatus() : report->damage.front();
}

class Simulation {
 public:
  explicit Simulation(const SimulationOptions& options)
      : options_(options), random_(options.seed), faults_(random_.Next()) {}
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation() { Stop(); }

  SimulationResult Run(const Script& script) {
    result_.status = RunSteps(script);
    Stop();
    result_.strikes = faults_.strikes();
    result_.disk = disk_;
    result_.state = ledger_.latest();
    return std::move(result_);
  }

 private:
  static constexpr int kErrorsUntilHealed = 3;
  static constexpr uint64_t kMaxStrikesInOneStep = 5000;

  absl::Status RunSteps(const Script& script) {
    uint64_t calm_steps = 0;
    for (const Step& step : script) {
      TM_RETURN_IF_ERROR(RunStep(step));
      calm_steps = faults_.strikes() == 0 || faults_.striking() ? 0 : calm_steps + 1;
      if (calm_steps > 0 && calm_steps == options_.steps_after_fault) break;
    }
    crash_.reset();
    TM_RETURN_IF_ERROR(RunStep(step::Heal{}));
    // Whatever went wrong before, all of this works now.
    for (const Step& step :
         Script{step::Commit{}, step::Scan{}, step::Settle{}, step::Reopen{}, step::Settle{}}) {
      TM_RETURN_IF_ERROR(RunStep(step));
    }
    TM_RETURN_IF_ERROR(CheckNoOrphans(job_->store(), *disk_));
    TM_RETURN_IF_ERROR(job_->store().Close());
    wrecks_.push_back({disk_->AfterPowerLoss(random_.Next()), ledger_, Loss::kPower, "the end"});
    return ExamineWrecks();
  }

  absl::Status RunStep(const Step& step) {
    strikes_before_step_ = faults_.strikes();
    std::vector<absl::Status> outcomes = {std::visit([&](const auto& it) { return Do(it); }, step)};
    if (job_) std::ranges::move(job_->TakeLateErrors(), std::back_inserter(outcomes));
    TM_RETURN_IF_ERROR(stuck_);
    bool in_doubt = false;
    for (const absl::Status& outcome : outcomes) {
      TM_RETURN_IF_ERROR(Judge(outcome));
      in_doubt |= absl::IsUnknown(outcome);
    }
    if (struck_) {
      Say(struck_->moment);
      Stop();
      disk_ = struck_->disk;
      ledger_ = struck_->ledger;
      faults_.Heal();
      TM_RETURN_IF_ERROR(Start(std::exchange(struck_, std::nullopt)->loss));
    } else if (in_doubt) {
      TM_RETURN_IF_ERROR(Do(step::Reopen{}));
    }
    return ExamineWrecks();
  }

  // OK if the store was entitled to this outcome.
  absl::Status Judge(const absl::Status& outcome) {
    if (outcome.ok() || !faults_.Excuse(outcome)) return outcome;
    Say(Cat("failed: ", outcome.ToString()));
    if (faults_.striking() && ++errors_ % kErrorsUntilHealed == 0) Heal();
    return absl::OkStatus();
  }

  template <typename Command>
  absl::Status Do(const Command& command) {
    TM_RETURN_IF_ERROR(StartIfStopped());
    absl::Status status = job_->Do(command);
    result_.rollbacks += std::is_same_v<Command, step::Rollback> && status.ok();
    return status;
  }

  absl::Status Do(const step::Reopen& /*reopen*/) {
    result_.transcript += "reopen\n";
    if (job_) {
      job_->AwaitCommits();
      for (const absl::Status& error : job_->TakeLateErrors()) TM_RETURN_IF_ERROR(Judge(error));
      Tally();
      TM_RETURN_IF_ERROR(Judge(job_->store().Close()));
      job_.reset();
    }
    return Start(Loss::kProcess);
  }

  absl::Status Do(const step::RunTasks& run) {
    TM_RETURN_IF_ERROR(StartIfStopped());
    Say(Cat(run.sleep.count(), " ms pass, and ", run.steps, " steps of background work"));
    machine_->clock->Sleep(run.sleep);
    for (uint64_t i = 0; i < run.steps; ++i) machine_->executor->Step();
    return absl::OkStatus();
  }

  absl::Status Do(const step::ReadFromOutside& /*read*/) {
    TM_RETURN_IF_ERROR(StartIfStopped());
    Say("another process reads the store");
    Machine outside(disk_->AfterKill(), random_.Next());
    TM_ASSIGN_OR_RETURN(const auto store, outside.Open({.read_only = true}));
    return ledger_.Identify(*store, Loss::kProcess).status();
  }

  absl::Status Do(const step::Fail& fault) {
    Say(Cat(NameOf(fault.kind), fault.persistent ? " from" : " at", " call ", fault.nth));
    faults_.Arm(fault);
    return absl::OkStatus();
  }

  absl::Status Do(const step::FillDisk& fill) {
    Say(Cat("the disk has ", fill.free_bytes, " bytes left"));
    disk_->SetCapacity(disk_->used_bytes() + fill.free_bytes);
    faults_.NoteFullDisk();
    return absl::OkStatus();
  }

  // Once work that a fault has touched is over, no error is excused any more.
  absl::Status Do(const step::Heal& /*heal*/) {
    Heal();
    TM_RETURN_IF_ERROR(StartIfStopped());
    machine_->executor->RunUntilIdle();
    job_->AwaitCommits();
    for (const absl::Status& error : job_->TakeLateErrors()) TM_RETURN_IF_ERROR(Judge(error));
    if (faults_.may_be_in_doubt()) TM_RETURN_IF_ERROR(Do(step::Reopen{}));
    faults_.Forgive();
    return absl::OkStatus();
  }

  absl::Status Do(const step::Crash& crash) {
    crash_ = crash;
    return absl::OkStatus();
  }

  void Heal() {
    Say("the disk is well");
    faults_.Heal();
    disk_->SetCapacity(UINT64_MAX);
  }

  absl::Status StartIfStopped() { return job_ ? absl::OkStatus() : Start(Loss::kProcess); }

  absl::Status Start(Loss loss) {
    Stop();
    machine_.emplace(disk_, random_.Next(), SmallTuning(options_.seed));
    disk_->SetHook([this](const SystemCall& call) { return OnCall(call); });
    faults_.Forgive();
    while (!job_) {
      const absl::Status status = TryToStart(loss);
      if (!status.ok() && !faults_.striking() && faults_.strikes() == strikes_before_step_) {
        return WithContext(status, "opening");
      }
      TM_RETURN_IF_ERROR(WithContext(Judge(status), "opening"));
      strikes_before_step_ = faults_.strikes();
    }
    return absl::OkStatus();
  }

  absl::Status TryToStart(Loss loss) {
    TM_ASSIGN_OR_RETURN(auto store, machine_->Open());
    TM_ASSIGN_OR_RETURN(StoredState state, ledger_.Identify(*store, loss));
    ledger_ = Ledger(std::move(state));
    job_.emplace(std::move(store), *machine_->executor, ledger_, result_.transcript);
    return absl::OkStatus();
  }

  void Stop() {
    disk_->SetHook(nullptr);
    if (job_) Tally();
    job_.reset();
    machine_.reset();
  }

  void Tally() {
    const Stats stats = job_->store().GetStats();
    result_.spills += stats.write.spills;
    result_.flushes += stats.compaction.flushes;
    result_.merges += stats.compaction.merges;
    result_.manifests += stats.journal.manifests;
  }

  Outcome OnCall(const SystemCall& call) {
    result_.trace = internal::Hash(Cat(NameOf(call.call), call.path, call.bytes), result_.trace);
    if (Mutates(call.call)) {
      machine_->executor->Yield();
      if (options_.omit && options_.omit(call)) return {.skip = true};
      if (!struck_) CrashBefore(call);
    }
    if (faults_.strikes() > strikes_before_step_ + kMaxStrikesInOneStep) {
      stuck_ = absl::InternalError("a call waits for as long as the disk fails");
      faults_.Heal();
    }
    return faults_.OnCall(call);
  }

  Wreck WreckOf(Loss loss, const SystemCall& call) {
    return {loss == Loss::kPower ? disk_->AfterPowerLoss(random_.Next()) : disk_->AfterKill(),
            ledger_, loss, Moment(loss, call)};
  }

  void CrashBefore(const SystemCall& call) {
    if (options_.losses_per_call > 0) {
      ++result_.crash_points;
      wrecks_.push_back(WreckOf(Loss::kProcess, call));
      for (int i = 0; i < options_.losses_per_call; ++i) {
        wrecks_.push_back(WreckOf(Loss::kPower, call));
      }
    }
    if (crash_ && --crash_->nth == 0) {
      struck_ = WreckOf(std::exchange(crash_, std::nullopt)->loss, call);
      ++result_.crash_points;
    }
  }

  absl::Status ExamineWrecks() {
    for (const Wreck& wreck : std::exchange(wrecks_, {})) {
      const bool recrash = options_.recrash_one_in > 0 && random_.OneIn(options_.recrash_one_in);
      TM_RETURN_IF_ERROR(WithContext(Examine(wreck, recrash), wreck.moment));
    }
    return absl::OkStatus();
  }

  absl::Status Examine(const Wreck& wreck, bool recrash) {
    ++result_.recoveries;
    std::vector<Wreck> later;
    Ledger ledger = wreck.ledger;
    if (recrash) {
      wreck.disk->SetHook([&](const SystemCall& call) {
        if (!Mutates(call.call)) return Outcome();
        ++result_.crash_points;
        later.push_back({wreck.disk->AfterPowerLoss(random_.Next()), ledger, Loss::kPower,
                         Moment(Loss::kPower, call)});
        return Outcome();
      });
    }
    Machine machine(wreck.disk, random_.Next(), SmallTuning(options_.seed));
    // A kill is tried before each call, so the deep checker sees every version that there is.
    if (wreck.loss == Loss::kProcess) TM_RETURN_IF_ERROR(VerifyIfCreated(machine));
    TM_ASSIGN_OR_RETURN(const auto store, machine.Open());
    TM_ASSIGN_OR_RETURN(StoredState state, ledger.Identify(*store, wreck.loss));
    // What one opening has shown, no later one takes back.
    ledger = Ledger(std::move(state));
    TM_RETURN_IF_ERROR(store->WaitForIdle());
    TM_RETURN_IF_ERROR(CheckNoOrphans(*store, *wreck.disk));
    TM_RETURN_IF_ERROR(store->Close());
    for (const Wreck& next : later) {
      TM_RETURN_IF_ERROR(WithContext(Examine(next, false), Cat("then ", next.moment)));
    }
    return absl::OkStatus();
  }

  void Say(std::string_view comment) { result_.transcript += Cat("# ", comment, "\n"); }

  const SimulationOptions& options_;
  SeededRandom random_;
  SimulationResult result_;
  FaultInjector faults_;
  uint64_t strikes_before_step_ = 0;
  int errors_ = 0;
  absl::Status stuck_;

  std::optional<step::Crash> crash_;
  std::optional<Wreck> struck_;  // The run goes on from here once the present step is over.
  std::vector<Wreck> wrecks_;    // These are looked at on the side.

  Disk disk_ = std::make_shared<SimulatedFileSystem>(options_.seed);
  Ledger ledger_;
  std::optional<Machine> machine_;
  std::optional<Job> job_;
};

}  // namespace

SimulationResult Simulate(const Script& script, const SimulationOptions& options) {
  return Simulation(options).Run(script);
}

std::string ExplainFailure(const Script& script, const SimulationOptions& options) {
  const absl::Status first = Simulate(script, options).status;
  const auto fails = [&](const Script& part) {
    return Simulate(part, options).status.code() == first.code();
  };
  const SimulationResult shortest = Simulate(Shrink(script, fails), options);
  return Cat("seed ", options.seed, ": ", first.ToString(), "\nshrunk to:\n", shortest.transcript,
             "# ", shortest.status.ToString());
}

}  // namespace tidemark::test

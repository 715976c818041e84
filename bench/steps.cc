#include "bench/steps.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "bench/probes.h"

namespace tidemark::bench {
namespace {

Figure Quotient(std::string what, std::string unit, const std::vector<Measurement>& runs,
                uint64_t Measurement::* field, uint64_t divisor, double at_most) {
  Figure figure = {std::move(what), {}, std::move(unit), {}, at_most};
  for (const Measurement& run : runs) {
    figure.samples.push_back(static_cast<double>(run.*field) / static_cast<double>(divisor));
  }
  return figure;
}

// The targets that follow from a comparison's own runs.
absl::StatusOr<Figures> TargetsOf(const Case& c, const Comparison& runs) {
  if (c.name == "window") {
    TM_ASSIGN_OR_RETURN(const WindowCopies copies,
                        InChild([&] { return MeasureWindowCopies(c.shape); }));
    return Figures{Quotient("bytes written", "copies of the input", runs.tidemark,
                            &Measurement::bytes_written, copies.input_bytes, 1.2),
                   Quotient("SSTs at the end", "copies of the live rows", runs.tidemark,
                            &Measurement::sst_bytes, copies.live_bytes, 1.5)};
  }
  if (c.name == "ingest") {
    const auto least = std::ranges::min(runs.rocksdb, {}, &Measurement::bytes_written);
    return Figures{Quotient("bytes written, against RocksDB's", "×", runs.tidemark,
                            &Measurement::bytes_written, least.bytes_written, 1)};
  }
  return Figures{};
}

// Tidemark's own two merges, in alternating pairs.
absl::StatusOr<Figures> MeasureExpirySpeedup(Runner& runner, const Case& expired, int pairs) {
  Case whole = expired;
  whole.shape.expired_percent = 0;
  Figure speedup = {"faster than Tidemark's own merge with nothing expired", {}, "×", 3.5};
  for (int pair = 0; pair < pairs; ++pair) {
    TM_ASSIGN_OR_RETURN(const Measurement slow, runner.RunOnce(whole, kTidemark));
    TM_ASSIGN_OR_RETURN(const Measurement fast, runner.RunOnce(expired, kTidemark));
    speedup.samples.push_back(slow.seconds / fast.seconds);
  }
  return Figures{speedup};
}

Step CompareStep(const Case& c, Size size, int pairs) {
  const auto run = [=](Runner& runner, Report& report) -> absl::StatusOr<std::string> {
    TM_ASSIGN_OR_RETURN(const Comparison comparison, runner.Compare(c, pairs));
    const std::string lines = report.Add(c, size, comparison);
    TM_ASSIGN_OR_RETURN(const Figures targets, c.name == "compaction-expired"
                                                   ? MeasureExpirySpeedup(runner, c, pairs)
                                                   : TargetsOf(c, comparison));
    return lines + report.Add(c.name, size, targets);
  };
  return {c.name, c.section, c.section == kMainSection, run};
}

using Probe = std::function<absl::StatusOr<Figures>(Runner&, Size)>;

Step ProbeStep(const std::string& name, const std::string& section, bool in_quick_run, Size size,
               const Probe& probe) {
  const auto run = [=](Runner& runner, Report& report) -> absl::StatusOr<std::string> {
    TM_ASSIGN_OR_RETURN(const Figures figures, probe(runner, size));
    return name + ":\n" + report.Add(name, size, figures);
  };
  return {name, section, in_quick_run, run};
}

}  // namespace

std::vector<Step> AllSteps(Size size, int pairs) {
  std::vector<Step> steps;
  for (const Case& c : Catalog(size)) steps.push_back(CompareStep(c, size, pairs));
  std::vector<Step> probes = {ProbeStep("mvcc", "targets", true, size, MeasureMvcc),
                              ProbeStep("scan-remote", "targets", true, size, MeasureRemoteScan),
                              ProbeStep("aggregate-remote", "targets", true, size, MeasureBucket),
                              ProbeStep("recovery", "targets", true, size, MeasureRecovery),
                              ProbeStep("python", "targets", true, size, MeasurePython),
                              ProbeStep("warmup", "targets", false, size, MeasureCachedWarmup),
                              ProbeStep("overwrites", "targets", false, size, MeasureOverwrites),
                              ProbeStep("memory", "targets", false, size, MeasureMemory)};
  for (const std::string name : {"window", "ingest", "scan"}) {
    Case usual = CaseNamed(name, size);
    if (size == Size::kQuick) {
      usual.shape.operations = 1'200'000;
      usual.shape.rows = std::min(usual.shape.rows, usual.shape.operations);
    }
    const auto probe = [usual](Runner& runner, Size) { return MeasureTenfold(runner, usual); };
    probes.push_back(ProbeStep(name + "-10x", "tenfold", false, size, probe));
  }
  const auto variants = std::ranges::find(steps, "variants", &Step::section);
  steps.insert(variants, probes.begin(), probes.end());
  return steps;
}

absl::StatusOr<std::vector<Step>> SelectSteps(const std::vector<std::string>& names, Size size,
                                              int pairs) {
  std::vector<Step> steps = AllSteps(size, pairs);
  const auto answers_to = [](const Step& step, const std::string& name) {
    return step.name == name || step.section == name;
  };
  for (const std::string& name : names) {
    if (std::ranges::none_of(steps, [&](const Step& step) { return answers_to(step, name); })) {
      return internal::InvalidArgument("nothing is named \"", name, "\"; --list gives the names");
    }
  }
  std::erase_if(steps, [&](const Step& step) {
    if (names.empty()) return size == Size::kQuick && !step.in_quick_run;
    return std::ranges::none_of(names,
                                [&](const std::string& name) { return answers_to(step, name); });
  });
  return steps;
}

}  // namespace tidemark::bench

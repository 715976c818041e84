#include "bench/runner.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/peer_config.h"
#include "bench/subject.h"

namespace tidemark::bench {
namespace {

std::unique_ptr<Subject> OpenSubject(const Contender& contender, const Scratch& store,
                                     const Shape& shape, Phase phase) {
  return contender ? OpenRocksDb(store.path(), shape, phase, *contender)
                   : OpenTidemark(store.path(), shape, phase);
}

absl::Status Blame(const Contender& contender, const absl::Status& status) {
  return {status.code(), absl::StrCat(contender ? "RocksDB as " + *contender : "Tidemark", ": ",
                                      status.message())};
}

// By RocksDB's key ranges, each FIFO file lies over all others. Where time leads the key, though,
// they barely overlap within a vnode, which is how Tidemark's depth is counted.
bool MayEndDeep(const Case& c, const Contender& contender) {
  return contender && c.shape.expiry == Expiry::kByKey &&
         Take(PeerConfig::Parse(*contender)).style == PeerConfig::Style::kFifo;
}

Screening& Fastest(std::vector<Screening>& screenings) {
  return *std::ranges::min_element(screenings, {}, [](const Screening& screening) {
    return std::tuple(!screening.excluded.empty(), screening.seconds);
  });
}

}  // namespace

absl::StatusOr<const Scratch*> Runner::Loaded(const Case& c, const Contender& contender) {
  const Shape& shape = c.shape;
  const std::string rows = absl::StrFormat(
      "%p %d %d %d %d %d %d", c.workload->load, shape.rows, shape.value_bytes, shape.vnodes,
      shape.runs, static_cast<int>(shape.layout), static_cast<int>(shape.codec));
  if (rows != loaded_rows_) loaded_.clear();
  loaded_rows_ = rows;
  const auto [found, added] = loaded_.try_emplace(contender, root_.path());
  const Scratch& store = found->second;
  if (!added || c.workload->load == nullptr) return &store;
  const absl::Status status = RunInChild([&] {
    const auto subject = OpenSubject(contender, store, shape, Phase::kLoad);
    c.workload->load(*subject, shape);
    subject->Flush();
    subject->WaitForIdle();
  });
  if (status.ok()) return &store;
  loaded_.erase(found);
  return Blame(contender, status);
}

absl::StatusOr<Measurement> Runner::RunOnce(const Case& c, const Contender& contender) {
  const absl::StatusOr<const Scratch*> loaded = Loaded(c, contender);
  if (!loaded.ok()) return loaded.status();
  const Scratch store(root_.path());
  store.CopyStore(**loaded);
  store.Sync();
  absl::StatusOr<Measurement> result = InChild([&] {
    Trial trial(c.shape, store.path(),
                [&] { return OpenSubject(contender, store, c.shape, Phase::kMeasure); });
    return c.workload->run(trial);
  });
  if (!result.ok()) return Blame(contender, result.status());
  if (result->depth > kMaxDepth && !MayEndDeep(c, contender)) {
    return Blame(contender, absl::OutOfRangeError(absl::StrCat("ended at depth ", result->depth)));
  }
  return result;
}

std::vector<Screening> Runner::Screen(const Case& c, std::vector<Digest>& digests) {
  const auto try_out = [&](const std::string& config) -> Screening {
    const absl::StatusOr<Measurement> run = RunOnce(c, config);
    if (!run.ok()) return {config, 0, std::string(run.status().message())};
    digests.push_back(run->digest);
    return {config, run->seconds, ""};
  };
  std::vector<Screening> screenings(c.peer_configs.size());
  std::ranges::transform(c.peer_configs, screenings.begin(), try_out);
  // One unlucky run must not unseat the best known configuration: it gets a second.
  if (&Fastest(screenings) != screenings.data() && screenings[0].excluded.empty()) {
    const Screening again = try_out(screenings[0].config);
    if (again.excluded.empty() && again.seconds < screenings[0].seconds) screenings[0] = again;
  }
  return screenings;
}

absl::StatusOr<Comparison> Runner::Compare(const Case& c, int pairs) {
  Comparison result;
  std::vector<Digest> digests;
  result.peer_config = c.peer_configs[0];
  if (c.peer_configs.size() > 1) {
    result.screenings = Screen(c, digests);
    result.peer_config = Fastest(result.screenings).config;
  }
  for (int run = 0; run < 2 * pairs; ++run) {
    const bool peer = run % 2 == 1;
    const auto measured = RunOnce(c, peer ? Contender(result.peer_config) : kTidemark);
    if (!measured.ok()) return measured.status();
    (peer ? result.rocksdb : result.tidemark).push_back(*measured);
    digests.push_back(measured->digest);
    const Digest& ours = result.tidemark[0].digest;
    for (const Digest& other : digests) {
      if (other == ours) continue;
      return absl::DataLossError(
          absl::StrFormat("the runs disagree: Tidemark's first read %d rows with digest %016x, "
                          "another %d with %016x",
                          ours.rows(), ours.value(), other.rows(), other.value()));
    }
  }
  return result;
}

}  // namespace tidemark::bench

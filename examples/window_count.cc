// A streaming job: counts events for each key in tumbling windows, exactly once.
//
// Two tables hold its state, both keyed by (start of the window, key):
//
//   windows   the counts of open windows. As time leads the key, one watermark expires all that
//             have closed, and the job never deletes a row.
//   results   the counts of closed windows.
//
// Each commit carries the job's position in the input. Tables and position move together or not at
// all, so a run that is killed at any point goes on from its last commit, and counts nothing twice.
//
// The job knows the store through <tidemark/tidemark.h> alone. From tools/ it takes what any
// program has its own of: input, output, and macros that pass a status on.

#include <tidemark/tidemark.h>

#include <algorithm>
#include <iostream>
#include <sstream>

#include "examples/event_source.h"
#include "examples/window_count_flags.h"
#include "tidemark/recipes/event_times.h"
#include "tools/common/errors.h"
#include "tools/common/format.h"
#include "tools/common/json_writer.h"
#include "tools/common/process.h"

namespace window_count {
namespace {

using tidemark::Key;
using tidemark::KeyReader;
using tidemark::VnodeSet;
namespace tools = tidemark::tools;

constexpr uint32_t kVnodeCount = 16;
constexpr int64_t kBeginningOfTime = INT64_MIN;
constexpr int64_t kEndOfTime = INT64_MAX;

// All that the job knows besides its tables: the metadata of a commit. Times are Unix seconds.
struct Checkpoint {
  static absl::StatusOr<Checkpoint> Decode(const std::string& metadata) {
    Checkpoint checkpoint;
    std::istringstream in(metadata);
    std::string label;
    in >> label >> checkpoint.position.events >> label >> checkpoint.position.fingerprint >>
        label >> checkpoint.late_events >> label >> checkpoint.first_open_window >> std::ws;
    std::getline(in, checkpoint.query);
    if (in && checkpoint.Encode() == metadata) return checkpoint;
    return absl::FailedPreconditionError("the store is not this job's; use a new --store");
  }

  std::string Encode() const {
    return tools::Cat("events ", position.events, " input ", position.fingerprint, " late ",
                      late_events, " open ", first_open_window, " ", query);
  }

  Position position;
  uint64_t late_events = 0;
  int64_t first_open_window = kBeginningOfTime;  // All before it are closed.
  std::string query;                             // The flags that decide the output.
};

class Job {
 public:
  // Makes the tables, or gives those that are there its options.
  static absl::StatusOr<Job> Start(tidemark::Store& store, const Flags& flags, Checkpoint state) {
    constexpr tidemark::TableOptions kOptions = {
        .vnode_count = kVnodeCount,
        .key_format = {tidemark::Field::kInt64, tidemark::Field::kString}};
    for (const std::string_view table : {"windows", "results"}) {
      const absl::Status created = store.CreateTable(table, kOptions);
      TM_RETURN_IF_ERROR(absl::IsAlreadyExists(created) ? store.AlterTable(table, kOptions)
                                                        : created);
    }
    TM_ASSIGN_OR_RETURN(tidemark::Writer windows, store.NewWriter("windows"));
    TM_ASSIGN_OR_RETURN(tidemark::Writer results, store.NewWriter("results"));
    return Job(store, flags, std::move(state), std::move(windows), std::move(results));
  }

  absl::Status Count(const Event& event) {
    const int64_t window = WindowOf(event.time);
    if (window < state_.first_open_window) {
      ++state_.late_events;
      return absl::OkStatus();
    }
    // The watermark is the largest time less the lateness. The window that holds it is still open.
    state_.first_open_window =
        std::max(state_.first_open_window,
                 WindowOf(tidemark::recipes::Earlier(event.time, flags_.lateness.count())));

    const tidemark::Vnode vnode = tidemark::VnodeOf(event.key, kVnodeCount);
    const Key key = Key().Int64(window).String(event.key);
    std::string count;
    TM_ASSIGN_OR_RETURN(const bool found, windows_.Get(vnode, key, &count));
    return windows_.Put(vnode, key, std::to_string(found ? std::stoull(count) + 1 : 1));
  }

  void CloseAllWindows() { state_.first_open_window = kEndOfTime; }

  // Moves the closed windows to the results, expires them, and commits that with `position`.
  absl::Status Commit(const Position& position) {
    const Key bound = Key().Int64(state_.first_open_window);
    // Windows of earlier commits are under the watermark, so the scan does not see them again.
    tidemark::Iterator row = windows_.Scan(VnodeSet::All(), {.to = bound});
    for (; row.Valid(); row.Next()) {
      TM_RETURN_IF_ERROR(results_.Put(row.vnode(), row.key(), row.value()));
    }
    TM_RETURN_IF_ERROR(row.status());

    state_.position = position;
    const tidemark::Epoch epoch = store_.LastCommit().epoch + 1;
    TM_RETURN_IF_ERROR(windows_.Seal(epoch, {.watermarks = {{.bound = bound.ToString()}}}));
    TM_RETURN_IF_ERROR(results_.Seal(epoch));
    return store_.Commit(epoch, {.metadata = state_.Encode()});
  }

  // Prints the results by window and then key, and gives their number.
  absl::StatusOr<uint64_t> Print(std::ostream& out) const {
    uint64_t printed = 0;
    tidemark::Iterator row = results_.Scan(VnodeSet::All(), {.by_key = true});
    for (; row.Valid(); row.Next(), ++printed) {
      KeyReader fields(row.key());
      TM_ASSIGN_OR_RETURN(const int64_t window, fields.Int64());
      TM_ASSIGN_OR_RETURN(const std::string key, fields.String());
      const std::string start = absl::FormatTime(
          "%E4Y-%m-%dT%H:%M:%SZ", absl::FromUnixSeconds(window), absl::UTCTimeZone());
      tools::JsonWriter json(out);
      json.BeginObject().Name("window").Text(start).Name("key").Text(key);
      json.Name("count").Literal(row.value()).EndObject();
      TM_RETURN_IF_ERROR(tools::CheckOutput(out << '\n'));
    }
    TM_RETURN_IF_ERROR(row.status());
    TM_RETURN_IF_ERROR(tools::CheckOutput(out.flush()));
    return printed;
  }

  const Checkpoint& state() const { return state_; }
  bool finished() const { return state_.first_open_window == kEndOfTime; }

 private:
  Job(tidemark::Store& store, const Flags& flags, Checkpoint state, tidemark::Writer windows,
      tidemark::Writer results)
      : store_(store),
        flags_(flags),
        state_(std::move(state)),
        windows_(std::move(windows)),
        results_(std::move(results)) {}

  // The start of the window that holds `time`, also before 1970.
  int64_t WindowOf(int64_t time) const {
    return tidemark::recipes::WindowOf(time, flags_.window.count());
  }

  tidemark::Store& store_;
  const Flags& flags_;
  Checkpoint state_;
  tidemark::Writer windows_;
  tidemark::Writer results_;
};

// Finds where the last run stopped, and takes `events` there.
absl::StatusOr<Checkpoint> Resume(const tidemark::Store& store, const Flags& flags,
                                  EventSource& events) {
  const std::string query =
      tools::Cat("--time ", tools::Quote(tools::NormalName(flags.time_column)), " --key ",
                 tools::Quote(tools::NormalName(flags.key_column)), " --window ",
                 flags.window.count(), "s --lateness ", flags.lateness.count(), "s");
  const tidemark::CommitInfo last = store.LastCommit();
  if (last.epoch == 0) return Checkpoint{.position = {}, .query = query};

  TM_ASSIGN_OR_RETURN(Checkpoint checkpoint, Checkpoint::Decode(last.metadata));
  if (checkpoint.query != query) {
    return tools::FailedPrecondition("the store holds a job with other flags: ", checkpoint.query,
                                     "; pass those, or use a new --store");
  }
  TM_RETURN_IF_ERROR(
      events.SkipTo(checkpoint.position, /*is_end=*/checkpoint.first_open_window == kEndOfTime));
  return checkpoint;
}

// Until the input ends, or the job is to pause.
absl::Status CountEvents(Job& job, EventSource& events, const Flags& flags) {
  while (!job.finished() && events.position().events < flags.pause_after.value_or(UINT64_MAX)) {
    TM_ASSIGN_OR_RETURN(const std::optional<Event> event, events.Next());
    if (event) {
      TM_RETURN_IF_ERROR(job.Count(*event));
    } else {
      job.CloseAllWindows();
    }
    const uint64_t counted = events.position().events;
    if (!event || counted % flags.commit_every == 0 || counted == flags.pause_after) {
      TM_RETURN_IF_ERROR(job.Commit(events.position()));
    }
  }
  return absl::OkStatus();
}

void PrintSummary(const Job& job, uint64_t resumed_at, uint64_t results,
                  const tidemark::Stats& stats) {
  std::cerr << tools::Plural(job.state().position.events, "event") << ", "
            << tools::CountText(job.state().late_events) << " late; "
            << (job.finished() ? tools::Plural(results, "window") : "paused");
  if (resumed_at > 0) std::cerr << "; resumed after " << tools::Plural(resumed_at, "event");
  std::cerr << "\nthis run: " << tools::Plural(stats.write.commits, "commit") << ", "
            << tools::Plural(stats.write.deletes, "delete") << "; the watermark freed "
            << tools::Plural(stats.compaction.files_dropped, "file") << " ("
            << tools::SizeText(stats.compaction.bytes_dropped) << ") unread\n";
}

absl::Status Run(const Flags& flags) {
  TM_ASSIGN_OR_RETURN(const auto events, EventSource::Open(flags));
  TM_ASSIGN_OR_RETURN(const auto runtime, tidemark::Runtime::Create(flags.runtime));
  TM_ASSIGN_OR_RETURN(const auto store, tidemark::Store::Open(flags.store, {.runtime = runtime}));
  TM_ASSIGN_OR_RETURN(const Checkpoint start, Resume(*store, flags, *events));
  TM_ASSIGN_OR_RETURN(Job job, Job::Start(*store, flags, start));

  TM_RETURN_IF_ERROR(CountEvents(job, *events, flags));
  TM_RETURN_IF_ERROR(store->WaitForIdle());
  events->HideProgress();
  TM_ASSIGN_OR_RETURN(const uint64_t results, job.finished() ? job.Print(std::cout) : 0);
  PrintSummary(job, start.position.events, results, store->GetStats());
  return store->Close();
}

}  // namespace
}  // namespace window_count

int main(int argc, char** argv) {
  window_count::Flags flags;
  if (const std::optional<int> status = window_count::ParseFlags(argc, argv, flags)) return *status;
  return tidemark::tools::RunProgram([&] { return window_count::Run(flags); });
}

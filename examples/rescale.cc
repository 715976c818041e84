// Rescaling a job: it runs in 2 processes, then in 3, then in 1, and ends with the same output as a
// job that ran in one process all along.
//
//   tidemark-rescale DIRECTORY
//
// The job follows shoppers. "carts" holds what each has picked, until a checkout deletes the row.
// "windows" sums checkouts by shopper and window. When a vnode's watermark passes a window, its
// sums move to "results", and a checkout that comes after that is late, and ignored. So the output
// is right only if every vnode keeps its rows, its deletes and its watermark through each rescale.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "tidemark/tidemark.h"

namespace {

using tidemark::Epoch;
using tidemark::Key;
using tidemark::Store;
using tidemark::Vnode;
using tidemark::VnodeSet;
using tidemark::Writer;

constexpr uint32_t kVnodes = 64;
constexpr Epoch kEpochsPerStage = 10;
constexpr int64_t kEventsPerEpoch = 1000;
constexpr int64_t kWindow = 500;

void Check(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << "error: " << status << "\n";
  std::exit(1);
}

template <typename T>
T Check(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

struct Event {
  std::string shopper;
  int64_t time;
  int64_t price;  // 0 for a checkout.
};

// Stands in for a log that every process can read.
std::vector<Event> EventsOf(Epoch epoch) {
  std::mt19937 random(epoch);
  std::vector<Event> events;
  for (int64_t i = 0; i < kEventsPerEpoch; ++i) {
    const auto below = [&](uint32_t bound) { return static_cast<int64_t>(random() % bound); };
    const int64_t now = static_cast<int64_t>(epoch) * kEventsPerEpoch + i;
    events.push_back({"shopper-" + std::to_string(below(2000)), now - below(900),
                      below(3) == 0 ? 0 : 1 + below(99)});
  }
  return events;
}

int64_t NumberAt(const Writer& table, Vnode vnode, std::string_view key) {
  std::string value;
  return Check(table.Get(vnode, key, &value)) ? std::stoll(value) : 0;
}

// One process of the job. Its store knows which vnodes are its own.
class Worker {
 public:
  explicit Worker(const std::string& location)
      : store_(Check(Store::Open(location))),
        carts_(OpenTable("carts")),
        windows_(OpenTable("windows")),
        results_(OpenTable("results")),
        vnodes_(Check(store_->VnodesOf("carts"))) {}

  void RunThrough(Epoch last) {
    for (Epoch epoch = store_->LastCommit().epoch + 1; epoch <= last; ++epoch) {
      std::map<Vnode, int64_t> latest;
      for (const Event& event : EventsOf(epoch)) {
        const Vnode vnode = tidemark::VnodeOf(event.shopper, kVnodes);
        if (!vnodes_.Contains(vnode)) continue;
        Handle(vnode, event);
        latest[vnode] = std::max(latest[vnode], event.time);
      }
      tidemark::SealOptions closed;
      for (const auto& [vnode, time] : latest)
        closed.watermarks.push_back(CloseWindows(vnode, time));
      Check(windows_.Seal(epoch, closed));
      Check(carts_.Seal(epoch));
      Check(results_.Seal(epoch));
      Check(store_->Commit(epoch, {.metadata = "offset:" + std::to_string(epoch)}));
    }
    Check(store_->Flush());  // With all rows in files, a rescale has nothing to write.
    Check(store_->Close());
  }

 private:
  Writer OpenTable(std::string_view name) {
    Check(store_->CreateTable(name, {.vnode_count = kVnodes}));
    return Check(store_->NewWriter(name));
  }

  void Handle(Vnode vnode, const Event& event) {
    const int64_t cart = NumberAt(carts_, vnode, event.shopper) + event.price;
    if (event.price > 0) {
      Check(carts_.Put(vnode, event.shopper, std::to_string(cart)));
      return;
    }
    Check(carts_.Delete(vnode, event.shopper));
    // A late checkout needs no test here: its row is dead as soon as it is written.
    const Key key = Key().Int64(event.time / kWindow).String(event.shopper);
    Check(windows_.Put(vnode, key, std::to_string(NumberAt(windows_, vnode, key) + cart)));
  }

  tidemark::Watermark CloseWindows(Vnode vnode, int64_t latest_time) {
    const Key bound = Key().Int64(latest_time / kWindow);
    tidemark::Iterator row = windows_.Scan(vnode, {.to = bound});
    for (; row.Valid(); row.Next()) Check(results_.Put(vnode, row.key(), row.value()));
    Check(row.status());
    return {VnodeSet::Of({vnode}), bound.ToString()};
  }

  const std::unique_ptr<Store> store_;
  Writer carts_;
  Writer windows_;
  Writer results_;
  const VnodeSet vnodes_;
};

// The stores of a job, one for each worker.
using Layout = std::vector<std::string>;

void RunInProcesses(const Layout& layout, Epoch last) {
  std::cout.flush();
  std::vector<pid_t> children;
  for (const std::string& location : layout) {
    children.push_back(fork());
    if (children.back() != 0) continue;
    Worker(location).RunThrough(last);
    std::exit(0);
  }
  for (const pid_t child : children) {
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0) {
      Check(absl::InternalError("a worker failed"));
    }
  }
}

// Each new store takes its share of every table from whichever old ones have it.
Layout Rescale(const Layout& from, const std::string& stem, uint32_t workers) {
  Layout to;
  for (uint32_t i = 0; i < workers; ++i) {
    const std::string& location = to.emplace_back(stem + "-" + std::to_string(i));
    Check(Store::Rescale(location, from, i, workers));

    int linked = 0;
    int written = 0;
    for (const auto& file : std::filesystem::directory_iterator(location + "/sst")) {
      ++(file.hard_link_count() > 1 ? linked : written);
    }
    std::cout << "  share " << i << "/" << workers << ": " << linked << " files linked, " << written
              << " written\n";
  }
  return to;
}

// Every row and watermark.
std::vector<std::string> OutputOf(const std::string& location) {
  const auto store = Check(Store::Open(location, {.read_only = true}));
  std::vector<std::string> lines;
  for (const tidemark::TableInfo& table : store->ListTables()) {
    const tidemark::Reader reader = Check(Check(store->NewSnapshot()).Read(table.name));
    for (const Vnode vnode : VnodeSet::Range(0, kVnodes)) {
      const auto bound = Check(reader.GetWatermark(vnode));
      if (bound) lines.push_back(std::to_string(vnode) + std::get<std::string>(*bound));
      tidemark::Iterator row = reader.Scan(vnode);
      for (; row.Valid(); row.Next()) {
        lines.push_back(table.name + std::string(row.key()) + "=" + std::string(row.value()));
      }
      Check(row.status());
    }
  }
  return lines;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::cerr << "usage: tidemark-rescale DIRECTORY\n";
    return 2;
  }
  const std::string directory = argv[1];
  std::error_code error;
  if (!std::filesystem::is_empty(directory, error) && !error) {
    Check(absl::FailedPreconditionError("the directory is not empty"));
  }

  Epoch last = 0;
  Layout layout = {directory + "/empty"};  // The first workers are shares of an empty store.
  Check(Check(Store::Open(layout[0]))->Close());
  for (const uint32_t workers : {2, 3, 1}) {
    std::cout << "rescaling from " << layout.size() << " to " << workers << "\n";
    layout = Rescale(layout, directory + "/of-" + std::to_string(workers), workers);
    last += kEpochsPerStage;
    RunInProcesses(layout, last);
    std::cout << "committed epoch " << last << " with a parallelism of " << workers << "\n";
  }

  const Layout plain = {directory + "/never-rescaled"};
  RunInProcesses(plain, last);
  const std::vector<std::string> output = OutputOf(layout[0]);
  if (output != OutputOf(plain[0])) Check(absl::InternalError("the outputs differ"));
  std::cout << "the same " << output.size()
            << " rows and watermarks as a job that never rescaled\n";
  return 0;
}

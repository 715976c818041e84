// The loser tree against a binary heap, over the same cursors and with the same cached key heads.
#include <algorithm>
#include <vector>

#include "bench/rows.h"
#include "benchmark/benchmark.h"
#include "iterator/loser_tree.h"

namespace tidemark::bench {
namespace {

using internal::Batch;
using internal::RowView;

constexpr size_t kMergedRows = size_t{1} << 16;

class ArrayCursor final : public internal::Cursor {
 public:
  void Add(std::string_view key) { rows_.push_back({key, {}, 1, 0, false, false}); }
  void Rewind() { rest_ = rows_; }

  absl::Status Next(Batch& batch) override {
    batch.rows = rest_.first(std::min(rest_.size(), internal::BatchBuffer::kMaxRows));
    rest_ = rest_.subspan(batch.rows.size());
    return absl::OkStatus();
  }

 private:
  std::vector<RowView> rows_;
  std::span<const RowView> rest_;
};

// Rising keys, dealt at random to `runs` cursors, `stretch` keys at a time.
class DealtRuns {
 public:
  DealtRuns(size_t runs, size_t stretch) : cursors_(runs) {
    keys_.reserve(kMergedRows);  // The cursors point into it.
    for (size_t i = 0; i < kMergedRows; ++i) {
      cursors_[Below(Mix(i / stretch), runs)].Add(keys_.emplace_back(0, 0, i, Mix(i)).key());
    }
  }

  std::vector<internal::Cursor*> Rewound() {
    std::vector<internal::Cursor*> cursors;
    for (ArrayCursor& cursor : cursors_) {
      cursor.Rewind();
      cursors.push_back(&cursor);
    }
    return cursors;
  }

 private:
  std::vector<Address> keys_;
  std::vector<ArrayCursor> cursors_;
};

// A step replaces the top and sifts it down, which ends at once while the same cursor wins.
class HeapMerge {
 public:
  void Start(std::span<internal::Cursor* const> cursors, bool /*reverse*/) {
    for (internal::Cursor* cursor : cursors) {
      if (Source source = {0, {}, cursor}; Load(source)) heap_.push_back(source);
    }
    std::ranges::sort(heap_, {}, &Source::head);
  }
  bool Valid() const { return !heap_.empty(); }
  const RowView& row() const { return heap_[0].rows[0]; }

  void Next() {
    Source moved = heap_[0];
    moved.rows = moved.rows.subspan(1);
    if (!Load(moved)) {
      moved = heap_.back();
      heap_.pop_back();
      if (heap_.empty()) return;
    }
    size_t hole = 0;
    for (size_t child = 1; child < heap_.size(); child = 2 * hole + 1) {
      if (child + 1 < heap_.size() && heap_[child + 1].head < heap_[child].head) ++child;
      if (moved.head <= heap_[child].head) break;
      heap_[std::exchange(hole, child)] = heap_[child];
    }
    heap_[hole] = moved;
  }

 private:
  struct Source {
    absl::uint128 head;
    std::span<const RowView> rows;
    internal::Cursor* cursor;
  };

  static bool Load(Source& source) {
    if (Batch batch; source.rows.empty() && source.cursor->Next(batch).ok())
      source.rows = batch.rows;
    if (source.rows.empty()) return false;
    const char* key = source.rows[0].key.data();
    source.head = absl::MakeUint128(LoadBigEndian(key), LoadBigEndian(key + kPrefixBytes));
    return true;
  }

  std::vector<Source> heap_;
};

template <typename Merger>
void Merge(benchmark::State& state) {
  DealtRuns runs(state.range(0), state.range(1));
  while (state.KeepRunningBatch(kMergedRows)) {
    Merger merger;
    size_t in_place = 0;
    for (merger.Start(runs.Rewound(), false); merger.Valid(); merger.Next()) {
      in_place += LoadBigEndian(merger.row().key.data()) == in_place ? 1 : 0;
    }
    if (in_place != kMergedRows) {
      state.SkipWithError("the rows are out of order");
      return;
    }
  }
}

void RunsAndStretches(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"runs", "stretch"})->ArgsProduct({{2, 4, 8, 16, 64}, {1, 100}});
}

BENCHMARK(Merge<internal::LoserTree>)->Name("Merge/LoserTree")->Apply(RunsAndStretches);
BENCHMARK(Merge<HeapMerge>)->Name("Merge/BinaryHeap")->Apply(RunsAndStretches);

}  // namespace
}  // namespace tidemark::bench

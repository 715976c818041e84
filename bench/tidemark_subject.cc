#include "bench/tidemark_subject.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "bench/process.h"
#include "bench/subject.h"
#include "engine/runtime/environment.h"

namespace tidemark::bench {
namespace {

class StoreSession final : public Session {
 public:
  StoreSession(Store& store, const Shape& shape, uint32_t thread) : shape_(shape) {
    const WriterOptions options = {.vnodes = VnodeSet::Share(thread, shape.threads, shape.vnodes)};
    for (uint32_t table = 0; table < shape.tables; ++table) {
      writers_.push_back(Take(store.NewWriter(TableName(table), options)));
    }
  }

  void Put(const Address& row, std::string_view value) override {
    Writer& writer = writers_[row.table];
    Check(shape_.expiry == Expiry::kByTime
              ? writer.Put(row.vnode, KeyOf(row), value, static_cast<EventTime>(row.second()))
              : writer.Put(row.vnode, KeyOf(row), value));
  }

  void Delete(const Address& row) override {
    Check(writers_[row.table].Delete(row.vnode, KeyOf(row)));
  }

  std::optional<std::string_view> Get(const Address& row) override {
    if (!Take(writers_[row.table].Get(row.vnode, KeyOf(row), &value_))) return std::nullopt;
    return value_;
  }

  void ScanPrefix(const Address& row, Digest& digest) override {
    Drain(writers_[row.table].Scan(row.vnode,
                                   {.prefix = KeyOf(row).substr(0, shape_.prefix_bytes())}),
          digest);
  }

  void ScanFirst(Vnode vnode, uint64_t limit, Digest& digest) override {
    Drain(writers_[0].Scan(vnode, {.limit = limit}), digest);
  }

  void ScanFrom(const Address& row, uint64_t limit, Digest& digest) override {
    Drain(writers_[0].Scan(row.vnode, {.from = row.key(), .limit = limit}), digest);
  }

  void MultiGet(std::span<const Address> rows, Digest& digest) override {
    keys_.clear();
    for (const Address& row : rows) keys_.push_back({row.vnode, row.key()});
    found_.resize(rows.size());
    Check(writers_[0].MultiGet(keys_, found_));
    for (size_t i = 0; i < rows.size(); ++i) {
      if (const std::optional<Row>& row = found_[i]) digest.AddRow(rows[i].key(), row->value);
    }
  }

  void PopFirst(Vnode vnode, Digest& digest) override {
    const Iterator it = writers_[0].Scan(vnode, {.limit = 1});
    if (!it.Valid()) {
      Check(it.status());
      return;
    }
    digest.AddRow(it.key(), it.value());
    Check(writers_[0].Delete(vnode, it.key()));
  }

  void Append(const Owner& list, std::string_view value) override {
    Check(writers_[0].Append(list.vnode, Key().Sized(list.name), value).status());
  }

  void TakeList(const Owner& list, Digest& digest) override {
    const ScanOptions options{.prefix = Key().Sized(list.name)};
    Iterator it = writers_[0].Scan(list.vnode, options);
    if (it.Valid()) Check(writers_[0].DeletePrefix(list.vnode, options.prefix));
    for (; it.Valid(); it.Next()) digest.AddValue(it.value());
    Check(it.status());
  }

  void PutEntry(const Owner& map, uint64_t key, std::string_view value) override {
    Check(writers_[0].Put(map.vnode, Key().Sized(map.name).Uint64(key), value));
  }

  void GetEntry(const Owner& map, uint64_t key, Digest& digest) override {
    if (Take(writers_[0].Get(map.vnode, Key().Sized(map.name).Uint64(key), &value_)))
      digest.AddValue(value_);
  }

  void ScanMap(const Owner& map, Digest& digest) override {
    Drain(writers_[0].Scan(map.vnode, {.prefix = Key().Sized(map.name)}), digest);
  }

  void ClearMap(const Owner& map) override {
    Check(writers_[0].DeletePrefix(map.vnode, Key().Sized(map.name)));
  }

  void ScanAll(Observations& seen) override {
    seen.Resume();
    Iterator it = writers_[0].Scan(VnodeSet::All());
    for (; it.Valid(); it.Next()) {
      seen.digest.AddRow(it.key(), it.value());
      if (seen.digest.rows() % kRowsPerLap == 0) seen.Lap();
    }
    Check(it.status());
  }

  void Seal(Epoch epoch, std::optional<uint64_t> watermark) override {
    SealOptions options;
    if (watermark && shape_.expiry == Expiry::kByTime) {
      options.watermarks.emplace_back().bound = static_cast<EventTime>(*watermark);
    } else if (watermark) {
      options.watermarks.emplace_back().bound = Key().Uint64(*watermark).ToString();
    }
    for (Writer& writer : writers_) Check(writer.Seal(epoch, options));
  }

 private:
  static void Drain(Iterator it, Digest& digest) {
    for (; it.Valid(); it.Next()) digest.AddRow(it.key(), it.value());
    Check(it.status());
  }

  std::string_view KeyOf(const Address& row) {
    if (!shape_.has_wide_keys) return row.key();
    StoreWideKey(wide_key_.data(), row);
    return {wide_key_.data(), wide_key_.size()};
  }

  const Shape shape_;
  std::array<char, kWideKeyBytes> wide_key_{};
  std::vector<Writer> writers_;
  std::string value_;
  std::vector<RowKey> keys_;
  std::vector<std::optional<Row>> found_;
};

class StoreSubject : public Subject {
 public:
  StoreSubject(std::unique_ptr<Store> store, const Shape& shape)
      : store_(std::move(store)), last_epoch_(store_->LastCommit().epoch), sync_(shape.sync) {
    for (uint32_t thread = 0; thread < shape.threads; ++thread) {
      sessions_.push_back(std::make_unique<StoreSession>(*store_, shape, thread));
    }
  }

  Session& session(uint32_t thread) override { return *sessions_[thread]; }
  Epoch LastEpoch() const override { return last_epoch_; }
  void Commit(Epoch epoch) override {
    Check(store_->Commit(epoch, {.sync = sync_}));
    last_epoch_ = epoch;
  }
  void Flush() override { Check(store_->Flush()); }
  void Compact() override { Check(store_->Compact(TableName(0))); }
  void WaitForIdle() override { Check(store_->WaitForIdle()); }
  uint64_t Depth() override {
    uint64_t depth = 0;
    for (const TableStats& table : store_->GetStats().tables) depth = std::max(depth, table.depth);
    return depth;
  }

 protected:
  Store& store() { return *store_; }
  void set_last_epoch(Epoch epoch) { last_epoch_ = epoch; }

 private:
  std::unique_ptr<Store> store_;
  std::vector<std::unique_ptr<StoreSession>> sessions_;
  Epoch last_epoch_;
  bool sync_;
};

class PacedSubject final : public StoreSubject {
 public:
  PacedSubject(std::unique_ptr<Store> store, const Shape& shape, std::chrono::seconds period)
      : StoreSubject(std::move(store), shape), period_(period) {}

  void Commit(Epoch epoch) override {
    set_last_epoch(epoch);
    if (std::chrono::steady_clock::now() < due_) return;
    due_ += period_;
    begun_ = epoch;
    store().CommitAsync(epoch, {}, [](const absl::Status& status) { Check(status); });
  }
  void WaitForIdle() override {
    if (begun_ < LastEpoch()) StoreSubject::Commit(begun_ = LastEpoch());
    StoreSubject::WaitForIdle();
  }

 private:
  const std::chrono::seconds period_;
  std::chrono::steady_clock::time_point due_ = std::chrono::steady_clock::now() + period_;
  Epoch begun_ = 0;
};

// One that starts no merge of its own accord.
std::shared_ptr<Runtime> NewRuntimeThatHoldsRuns(size_t memory_bytes) {
  internal::Tuning tuning = internal::Tuning::ForBudget(memory_bytes);
  tuning.max_depth = tuning.max_patient_depth = 1000;
  tuning.slowdown_depth = tuning.stall_depth = 2000;
  tuning.small_file_bytes = 0;
  return Take(internal::NewRuntime({.memory_bytes = memory_bytes}, {.tuning = tuning}));
}

std::shared_ptr<Runtime> RuntimeFor(const Shape& shape, Phase phase) {
  // With room enough that no run is split by a spill.
  if (shape.runs > 0 && phase == Phase::kLoad) return NewRuntimeThatHoldsRuns(2048 * kMiB);
  if (shape.runs > kMaxDepth) return NewRuntimeThatHoldsRuns(shape.memory_bytes);
  return Take(Runtime::Create({.memory_bytes = shape.memory_bytes}));
}

}  // namespace

std::string TableName(uint32_t table) { return "table-" + std::to_string(table); }

std::unique_ptr<Subject> NewPacedSubject(std::unique_ptr<Store> store, const Shape& shape,
                                         std::chrono::seconds period) {
  return std::make_unique<PacedSubject>(std::move(store), shape, period);
}

std::unique_ptr<Store> OpenStore(const std::filesystem::path& location, const Shape& shape,
                                 const Options& store_options) {
  auto store = Take(Store::Open(location.string(), store_options));
  if (store->LastCommit().epoch > 0) return store;
  TableOptions options = {.vnode_count = shape.vnodes, .compression = shape.codec};
  if (shape.expiry == Expiry::kByTime) {
    options.watermark = WatermarkKind::kTime;
    options.prefix_length = shape.prefix_bytes();
  }
  if (shape.collection != Collection::kNone) {
    options.key_format = {Field::kSized, Field::kRest};
    options.prefix_fields = 1;
  }
  for (uint32_t table = 0; table < shape.tables; ++table) {
    Check(store->CreateTable(TableName(table), options));
  }
  Check(store->SetRetention({.commits = 1}));
  return store;
}

std::unique_ptr<Subject> OpenTidemark(const std::filesystem::path& directory, const Shape& shape,
                                      Phase phase) {
  return std::make_unique<StoreSubject>(
      OpenStore(directory, shape, {.runtime = RuntimeFor(shape, phase)}), shape);
}

}  // namespace tidemark::bench

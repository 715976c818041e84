#include "engine/read/row_source.h"

#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {
namespace {

constexpr uint64_t kGetsPerTiming = 64;

}  // namespace

absl::Status RowSource::CheckOpen() const {
  return is_retired_ ? FailedPrecondition("the writer has been destroyed")
                     : context_->life.CheckOpen();
}

absl::Status RowSource::RowError(Vnode vnode, std::string_view key) const {
  TM_RETURN_IF_ERROR(CheckOpen());
  if (key.size() > kMaxKeyBytes)
    return InvalidArgument("a key has at most ", kMaxKeyBytes, " bytes (64 KiB), not ", key.size());
  return InvalidArgument("vnode ", vnode, " is not one of ", owner_, ", which are ",
                         vnodes_.ToString());
}

absl::StatusOr<VnodeSet> RowSource::Resolve(const VnodeSet& vnodes) const {
  if (vnodes.is_all()) return vnodes_;
  const VnodeSet strangers = vnodes - vnodes_;
  if (!strangers.empty()) return RowError(strangers.front(), "");
  return vnodes;
}

std::optional<GetRequest> RowSource::RequestFor(Vnode vnode, std::string_view key,
                                                ReadStats& stats) const {
  const Alive& alive = watermarks_->AliveIn(vnode);
  if (alive.keys.Contains(key))
    return GetRequest{vnode, key, HashKey(vnode, key), epoch_, alive.min_time};
  Count(stats.gets_under_watermark);
  return std::nullopt;
}

absl::StatusOr<bool> RowSource::Get(Vnode vnode, std::string_view key, const GetOutput& out) {
  TM_RETURN_IF_ERROR(CheckRow(vnode, key));
  ReadStats& stats = context_->io->stats().read;
  const bool is_timed =
      std::atomic_ref(stats.gets).fetch_add(1, std::memory_order_relaxed) % kGetsPerTiming == 0;
  std::optional<GetRequest> request = RequestFor(vnode, key, stats);
  if (!request) return false;
  const Duration start = is_timed ? context_->io->clock.Steady() : Duration();
  absl::StatusOr<bool> found = Find(*request, out);
  if (is_timed) Observe(stats.get_latency, context_->io->clock.Steady() - start);
  if (!found.ok()) return Blame(found.status());
  return found;
}

absl::Status RowSource::MultiGet(std::span<const RowKey> keys, std::span<std::optional<Row>> rows) {
  TM_RETURN_IF_ERROR(CheckOpen());
  if (keys.size() != rows.size())
    return InvalidArgument("a multi-get of ", keys.size(), " keys needs as many rows, not ",
                           rows.size());
  for (const auto& [vnode, key] : keys) TM_RETURN_IF_ERROR(CheckRow(vnode, key));
  ReadStats& stats = context_->io->stats().read;
  Count(stats.gets, keys.size());
  std::vector<GetRequest> requests;
  std::vector<std::optional<Row>*> targets;
  requests.reserve(keys.size());
  targets.reserve(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    if (const std::optional<GetRequest> request = RequestFor(keys[i].vnode, keys[i].key, stats)) {
      requests.push_back(*request);
      targets.push_back(&rows[i]);
    } else {
      rows[i].reset();
    }
  }
  return Blame(FindAll(requests, targets));
}

absl::StatusOr<std::unique_ptr<OpenScan>> RowSource::Scan(Vnode vnode, const ScanOptions& options) {
  TM_RETURN_IF_ERROR(CheckRow(vnode, ""));
  const VnodeSet::Interval only{vnode, vnode + 1U};
  return ScanIntervals({&only, 1}, options);
}

absl::StatusOr<std::unique_ptr<OpenScan>> RowSource::Scan(const VnodeSet& vnodes,
                                                          const ScanOptions& options) {
  TM_RETURN_IF_ERROR(CheckOpen());
  TM_ASSIGN_OR_RETURN(const VnodeSet resolved, Resolve(vnodes));
  return ScanIntervals(resolved.intervals(), options);
}

absl::StatusOr<std::unique_ptr<OpenScan>> RowSource::ScanIntervals(
    std::span<const VnodeSet::Interval> vnodes, const ScanOptions& options) {
  if (options.since && options_.watermark != WatermarkKind::kTime) {
    return InvalidArgument(
        "only a scan of a time table takes `since`; this table's rows have no time");
  }
  std::unique_ptr<OpenScan> scan = MakeScan(vnodes, options);
  scan->Begin();
  return scan;
}

absl::StatusOr<std::optional<Bound>> RowSource::GetWatermark(Vnode vnode) {
  TM_RETURN_IF_ERROR(CheckRow(vnode, ""));
  return watermarks_->BoundOf(vnode);
}

SnapshotTable::SnapshotTable(const PinnedState& pin, const StoreState& state,
                             const TableVersion& table, Epoch epoch)
    : RowSource(pin.context, state.version.VnodesOf(table), table.options,
                Cat("those of table ", Quote(table.name))),
      view_(state.ViewOf(table.id)) {
  if (MemoryBytesOf(view_->layers) > 0) {
    pin_ = pin.PinTable(table.id);
    view_.reset();
  }
  watermarks_ = table.watermarks.At(epoch);
  epoch_ = epoch;
  if (context_->catch_up)
    lineage_ = std::make_shared<const Lineage>(*context_, state.version, table.id, epoch);
}

std::shared_ptr<const TableView> SnapshotTable::view() const {
  if (!is_renewed_) return view_ ? view_ : pin_->state()->views[0];
  const MutexLock lock(mutex_);
  return renewed_;
}

template <typename Read>
auto SnapshotTable::GoingOnAfterLoss(Read read) {
  const auto status_of = [](const auto& result) -> absl::Status {
    if constexpr (std::is_same_v<decltype(result), const absl::Status&>) {
      return result;
    } else {
      return result.status();
    }
  };
  auto result = view_ && !is_renewed_ ? read(*view_) : read(*view());
  while (!result.ok() && lineage_ && Lineage::IsLoss(status_of(result))) {
    absl::StatusOr<std::shared_ptr<const TableView>> renewed = lineage_->Renew();
    if (!renewed.ok()) return decltype(result)(renewed.status());
    result = read(**renewed);
    const MutexLock lock(mutex_);
    renewed_.swap(*renewed);
    is_renewed_ = true;
  }
  return result;
}

absl::StatusOr<bool> SnapshotTable::Find(GetRequest& request, const GetOutput& out) {
  return GoingOnAfterLoss(
      [&](const TableView& view) { return internal::Get(view, request, Blocking::kAllowed, out); });
}

absl::Status SnapshotTable::FindAll(std::vector<GetRequest>& requests,
                                    std::vector<std::optional<Row>*>& rows) {
  return GoingOnAfterLoss(
      [&](const TableView& view) { return internal::MultiGet(view, requests, rows); });
}

std::unique_ptr<OpenScan> SnapshotTable::MakeScan(std::span<const VnodeSet::Interval> vnodes,
                                                  const ScanOptions& options) {
  auto scan = std::make_unique<OpenScan>(
      context_, ScanSource{view(), watermarks_, epoch_, {vnodes.begin(), vnodes.end()}}, options);
  if (lineage_) scan->Follow(lineage_, options);
  return scan;
}

}  // namespace tidemark::internal

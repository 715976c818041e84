// What stands behind a Reader: a snapshot's table, or a writer. This class checks the calls, and
// the two kinds answer them.
#pragma once

#include <memory>
#include <string>

#include "engine/read/open_scan.h"
#include "engine/state/pins.h"
#include "read/get.h"

namespace tidemark::internal {

class RowSource {
 public:
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  absl::StatusOr<bool> Get(Vnode vnode, std::string_view key, const GetOutput& out);
  absl::Status MultiGet(std::span<const RowKey> keys, std::span<std::optional<Row>> rows);
  absl::StatusOr<std::unique_ptr<OpenScan>> Scan(Vnode vnode, const ScanOptions& options);
  absl::StatusOr<std::unique_ptr<OpenScan>> Scan(const VnodeSet& vnodes,
                                                 const ScanOptions& options);
  absl::StatusOr<std::optional<Bound>> GetWatermark(Vnode vnode);

  const TableOptions& options() const { return options_; }
  // `vnodes` with "all" spelled out, or INVALID_ARGUMENT if some are not this source's.
  absl::StatusOr<VnodeSet> Resolve(const VnodeSet& vnodes) const;

 protected:
  // `owner` completes "vnode 9 is not one of ...".
  RowSource(std::shared_ptr<StoreContext> context, VnodeSet vnodes, const TableOptions& options,
            std::string owner)
      : context_(std::move(context)),
        vnodes_(std::move(vnodes)),
        options_(options),
        owner_(std::move(owner)) {}

  bool MayUseRow(Vnode vnode, std::string_view key) const {
    return vnodes_.Contains(vnode) && key.size() <= kMaxKeyBytes && IsOpen();
  }
  absl::Status CheckRow(Vnode vnode, std::string_view key) const {
    if (MayUseRow(vnode, key)) [[likely]]
      return absl::OkStatus();
    return RowError(vnode, key);
  }
  absl::Status CheckOpen() const;

  // The calls have been checked. A get's key is not under a key watermark.
  virtual absl::StatusOr<bool> Find(GetRequest& request, const GetOutput& out) = 0;
  virtual absl::Status FindAll(std::vector<GetRequest>& requests,
                               std::vector<std::optional<Row>*>& rows) = 0;
  // It has not begun.
  virtual std::unique_ptr<OpenScan> MakeScan(std::span<const VnodeSet::Interval> vnodes,
                                             const ScanOptions& options) = 0;

  const std::shared_ptr<StoreContext> context_;  // First, so that it goes last.
  const VnodeSet vnodes_;
  const TableOptions options_;
  // A writer changes these, but only in calls on its own thread.
  std::shared_ptr<const VnodeWatermarks> watermarks_;
  Epoch epoch_ = kMaxEpoch;
  bool is_retired_ = false;

 private:
  bool IsOpen() const { return !is_retired_ && context_->life.is_open(); }
  // Closing deletes the files that only handles held, so a read that it overtakes may miss one.
  absl::Status Blame(const absl::Status& status) const {
    return status.ok() || IsOpen() ? status : CheckOpen();
  }
  absl::Status RowError(Vnode vnode, std::string_view key) const;
  // Nothing if a key watermark hides the key.
  std::optional<GetRequest> RequestFor(Vnode vnode, std::string_view key, ReadStats& stats) const;
  absl::StatusOr<std::unique_ptr<OpenScan>> ScanIntervals(
      std::span<const VnodeSet::Interval> vnodes, const ScanOptions& options);

  const std::string owner_;
};

// One table at a committed epoch. Thread-safe.
class SnapshotTable final : public RowSource {
 public:
  // `state` is or was the pin's.
  SnapshotTable(const PinnedState& pin, const StoreState& state, const TableVersion& table,
                Epoch epoch);

  std::shared_ptr<const TableView> view() const;
  const std::shared_ptr<const Lineage>& lineage() const { return lineage_; }  // If it is read-only.
  const std::shared_ptr<const VnodeWatermarks>& watermarks() const { return watermarks_; }

 private:
  absl::StatusOr<bool> Find(GetRequest& request, const GetOutput& out) override;
  absl::Status FindAll(std::vector<GetRequest>& requests,
                       std::vector<std::optional<Row>*>& rows) override;
  std::unique_ptr<OpenScan> MakeScan(std::span<const VnodeSet::Interval> vnodes,
                                     const ScanOptions& options) override;

  template <typename Read>
  auto GoingOnAfterLoss(Read read);

  // One of the two: the pin if the view has rows in memory, which may be wanted back.
  std::shared_ptr<const TableView> view_;
  std::shared_ptr<const PinnedState> pin_;
  std::shared_ptr<const Lineage> lineage_;
  std::atomic<bool> is_renewed_ = false;
  mutable Mutex mutex_;
  std::shared_ptr<const TableView> renewed_ TM_GUARDED_BY(mutex_);  // In place of both.
};

}  // namespace tidemark::internal

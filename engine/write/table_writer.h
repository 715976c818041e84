// What stands behind a Writer. It owns its rows until it freezes them and hands them to its seat.
//
// Its user calls it from one thread at a time. The mutex is for the write pool, which may have its
// rows spilled from another: an idle writer must not keep memory from a busy one.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "buffer/write_buffer.h"
#include "engine/background/scheduler.h"
#include "engine/read/row_source.h"

namespace tidemark::internal {

// The parts of its store that a writer calls on. Holding the context keeps them alive.
struct WriterServices {
  PendingTables& pending;
  Scheduler& workers;
  BufferOwner& buffers;
};

class TableWriter final : public RowSource, public std::enable_shared_from_this<TableWriter> {
 public:
  static absl::StatusOr<std::shared_ptr<TableWriter>> Open(
      const VersionLog::Turn& turn, const std::shared_ptr<StoreContext>& context,
      WriterServices services, std::string_view table, const WriterOptions& options);

  absl::Status Add(const Write& write);
  absl::Status DeletePrefix(Vnode vnode, std::string_view prefix);
  absl::StatusOr<Key> Append(Write write);  // Its key is the prefix.
  absl::Status Seal(Epoch epoch, const SealOptions& options);
  void Discard() noexcept;
  void Close() noexcept;  // Frees its vnodes.

  // The rest may be called from any thread, and only the last waits for the writer.
  size_t drainable_bytes() const { return is_spill_posted_ ? 0 : active_bytes_.load(); }
  void SpillInBackground();
  size_t ReleaseFlushed(size_t bytes);
  void ReportCounts();

 private:
  TableWriter(const std::shared_ptr<StoreContext>& context, WriterServices services,
              const TableVersion& table, PendingRows::Seat seat);

  absl::StatusOr<bool> Find(GetRequest& request, const GetOutput& out) override;
  absl::Status FindAll(std::vector<GetRequest>& requests,
                       std::vector<std::optional<Row>*>& rows) override;
  std::unique_ptr<OpenScan> MakeScan(std::span<const VnodeSet::Interval> vnodes,
                                     const ScanOptions& options) override;

  bool HasFittingTime(const Write& write) const {
    return write.is_delete ||
           write.time.has_value() == (options_.watermark == WatermarkKind::kTime);
  }
  bool HasFittingKey(const Write& write) const {
    return options_.prefix_fields == 0 || write.is_delete || !prefix_.Of(write.key).empty();
  }
  absl::Status CheckWrite(const Write& write) const;
  absl::Status CheckPrefix(Vnode vnode, std::string_view prefix) const;
  absl::Status Buffer(const Write& write, bool is_late, bool is_visible);
  absl::Status CheckWritable() const;
  absl::StatusOr<std::vector<Watermark>> CheckWatermarks(const SealOptions& options) const;
  absl::Status MakeRoom();
  void PaceSpills();
  void SpillActiveRows(bool is_urgent);  // If not, a spill waits while spills are failing.

  // Makes a parcel of the active rows, if there are any. If it throws, nothing has changed.
  std::optional<PendingRows::Spillable> Freeze() TM_REQUIRES(mutex_);
  void DropUnsealed() TM_REQUIRES(mutex_);
  void FlushCounts() TM_REQUIRES(mutex_);

  const WriterServices services_;
  const std::shared_ptr<PendingRows> table_;
  const PrefixRule prefix_{options_};
  const std::shared_ptr<EmptyRanges> empty_ranges_;
  // With a thousand writers, they and their seats and small containers are megabytes.
  const MemoryCharge own_charge_;

  // The user's thread alone has these.
  Epoch sealed_through_;
  bool has_unsealed_ = false;
  bool may_grow_ = false;  // The pool has been asked since the buffer last grew.
  uint64_t appends_ = 0;   // Since the last seal.
  QueueFronts queue_fronts_;

  std::atomic<size_t> active_bytes_ = 0;  // The buffer's, for a look without the mutex.
  std::atomic<bool> is_spill_posted_ = false;

  Mutex mutex_;
  std::optional<PendingRows::Seat> seat_ TM_GUARDED_BY(mutex_);  // Until it is closed.
  WriteBuffer buffer_ TM_GUARDED_BY(mutex_);
  struct Counts {
    uint64_t puts = 0;
    uint64_t deletes = 0;
    uint64_t bytes = 0;
  } counts_ TM_GUARDED_BY(mutex_);
};

}  // namespace tidemark::internal

// What stands behind a Writer.
//
// Its owner calls it from one thread at a time. The mutex is for the write pool, which may spill
// its rows from another: an idle writer must not keep memory from a busy one.
#pragma once

#include <memory>
#include <mutex>

#include "buffer/write_buffer.h"
#include "engine/flusher.h"
#include "engine/row_source.h"

namespace tidemark::internal {

// The parts of its store that a writer calls on. Holding the core keeps them alive.
struct WriterServices {
  FileRegistry& files;
  Flusher& flusher;
  BufferOwner& buffers;
};

class TableWriter final : public RowSource {
 public:
  // With the core's mutex held, and in the log's turn.
  static absl::StatusOr<std::shared_ptr<TableWriter>> Open(const std::shared_ptr<Core>& core,
                                                           WriterServices services,
                                                           std::string_view table,
                                                           const WriterOptions& options);

  absl::Status Add(const Write& write);
  absl::Status Seal(Epoch epoch, const SealOptions& options);
  void Discard() noexcept;
  void Close() noexcept;  // Frees its vnodes.

  // These three may be called from any thread.
  void SpillActiveRows(bool is_urgent);  // If not, a spill waits while spills are failing.
  size_t ReleaseFlushed(size_t bytes);
  void ReportCounts();

 private:
  TableWriter(const std::shared_ptr<Core>& core, WriterServices services, const TableVersion& table,
              std::shared_ptr<WriterSeat> seat);

  absl::StatusOr<bool> Find(GetRequest& request, const GetOutput& out) override;
  absl::Status FindAll(std::vector<GetRequest>& requests,
                       std::vector<std::optional<Row>*>& rows) override;
  std::unique_ptr<OpenScan> StartScan(ScanSource&& source, const ScanOptions& options) override;

  bool HasFittingTime(const Write& write) const {
    return write.is_delete ||
           write.time.has_value() == (options_.watermark == WatermarkKind::kTime);
  }
  absl::Status CheckWrite(const Write& write) const;
  absl::Status CheckWritable() const;
  absl::Status MakeRoom();
  void YieldToMerges();
  absl::StatusOr<std::vector<Watermark>> CheckWatermarks(const SealOptions& options) const;
  // These are called with `mutex_` held.
  std::shared_ptr<const TableView> View();
  // Makes a piece of the active rows, and returns with the core's mutex held. If it throws, nothing
  // has changed.
  std::unique_lock<std::mutex> FreezeActiveRows();
  void DropUnsealed();
  void FlushCounts();

  const WriterServices services_;
  const TableId table_;
  const std::shared_ptr<WriterSeat> seat_;
  // Its vnodes and its last seal, made beforehand so that closing takes no memory.
  std::list<std::pair<VnodeSet, Epoch>> farewell_{{vnodes_, 0}};
  bool has_unsealed_ = false;
  bool may_grow_ = false;  // The pool has been asked since the buffer last grew.
  QueueHeads queue_heads_;
  QueueFronts queue_fronts_;

  std::mutex mutex_;
  WriteBuffer buffer_;
  struct {
    uint64_t puts = 0;
    uint64_t deletes = 0;
    uint64_t bytes = 0;
  } counts_;
};

}  // namespace tidemark::internal

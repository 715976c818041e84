#include "engine/table_writer.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {

absl::StatusOr<std::shared_ptr<TableWriter>> TableWriter::Open(const std::shared_ptr<Core>& core,
                                                               WriterServices services,
                                                               std::string_view table,
                                                               const WriterOptions& options) {
  TM_RETURN_IF_ERROR(core->CheckWritable());
  const Version& version = core->state->version;
  TM_ASSIGN_OR_RETURN(const TableVersion* found, version.TableNamed(table));
  const VnodeSet held = version.VnodesOf(*found);
  const VnodeSet vnodes = options.vnodes.is_all() ? held : options.vnodes;
  if (options.vnodes.empty() || !held.Contains(vnodes)) {
    return InvalidArgument("a writer of table ", Quote(table), " owns some of the vnodes ",
                           held.ToString(), ", not ", vnodes.ToString());
  }
  OpenTable& open = *core->FindTable(found->id);
  for (const auto& other : open.writers) {
    if (!other->vnodes.Intersects(vnodes)) continue;
    return FailedPrecondition("vnodes ", (other->vnodes & vnodes).ToString(), " of table ",
                              Quote(table), " have an open writer; destroy that first");
  }

  Epoch floor = std::max(version.committed_epoch(), std::max<Epoch>(options.first_epoch, 1) - 1);
  if (!core->commits_under_way.empty()) floor = std::max(floor, core->commits_under_way.back());
  for (const auto& [sealed, epoch] : open.last_seals) {
    if (sealed.Intersects(vnodes)) floor = std::max(floor, epoch);
  }
  const auto seat = std::make_shared<WriterSeat>(vnodes, floor);
  auto writer = ShareInProcess(new TableWriter(core, services, *found, seat));
  std::vector<Watermark> sealed;
  for (const EpochWatermarks& step : open.watermarks)
    sealed.insert(sealed.end(), step.groups.begin(), step.groups.end());
  writer->watermarks_ = found->watermarks.latest()->Advance(sealed).watermarks;
  seat->writer = writer;
  open.writers.push_back(seat);
  return writer;
}

TableWriter::TableWriter(const std::shared_ptr<Core>& core, WriterServices services,
                         const TableVersion& table, std::shared_ptr<WriterSeat> seat)
    : RowSource(core, seat->vnodes, table.options,
                Cat("this writer's in table ", Quote(table.name))),
      services_(services),
      table_(table.id),
      seat_(std::move(seat)),
      buffer_(core->resources.budget(), core->resources.tuning(), seat_->sealed_through) {}

absl::Status TableWriter::CheckWrite(const Write& write) const {
  TM_RETURN_IF_ERROR(CheckRow(write.vnode, write.key));
  if (write.value.size() > kMaxValueBytes) {
    return InvalidArgument("a value has at most ", kMaxValueBytes, " bytes (64 MiB), not ",
                           write.value.size());
  }
  if (!HasFittingTime(write)) {
    return InvalidArgument(write.time ? "only a put in a time table takes a time"
                                      : "a put in a time table needs a time");
  }
  return CheckWritable();
}

absl::Status TableWriter::CheckWritable() const {
  TM_RETURN_IF_ERROR(CheckOpen());
  const std::lock_guard lock(core_->mutex);
  return core_->CheckWritable();
}

absl::Status TableWriter::Add(const Write& write) {
  const bool is_usual = MayUseRow(write.vnode, write.key) && write.value.size() <= kMaxValueBytes &&
                        HasFittingTime(write) &&
                        !core_->refuses_writes.load(std::memory_order_relaxed);
  if (!is_usual) [[unlikely]]
    TM_RETURN_IF_ERROR(CheckWrite(write));

  const Alive& alive = watermarks_->AliveIn(write.vnode);
  const bool is_key_dead = !alive.keys.Contains(write.key);
  const bool is_time_dead = write.time && *write.time < alive.min_time;

  std::unique_lock lock(mutex_);
  if (!may_grow_ && !buffer_.HasRoomFor(write)) [[unlikely]] {
    lock.unlock();
    TM_RETURN_IF_ERROR(MakeRoom());
    lock.lock();
  }
  bool has_grown = false;
  ++(write.is_delete ? counts_.deletes : counts_.puts);
  counts_.bytes += write.key.size() + write.value.size();
  if (is_key_dead || is_time_dead) [[unlikely]] {
    Count(core_->io->stats().write.late_writes);
    // No epoch that has this write can see the key. But an expired time must still hide the old
    // row.
    if (!is_key_dead)
      has_grown = buffer_.Add({.vnode = write.vnode, .key = write.key, .is_delete = true});
  } else {
    has_grown = buffer_.Add(write);
    if (!write.is_delete && !Attempt([&] { queue_heads_.NotePut(write.vnode, write.key); }))
      queue_heads_.Clear();
  }
  has_unsealed_ = true;
  if (has_grown) {
    may_grow_ = false;
    seat_->active_bytes.store(buffer_.active_bytes(), std::memory_order_relaxed);
  }
  return absl::OkStatus();
}

absl::Status TableWriter::MakeRoom() {
  if (seat_->active_bytes.load(std::memory_order_relaxed) >= core_->resources.tuning().spill_bytes)
    SpillActiveRows(/*is_urgent=*/false);
  YieldToMerges();
  TM_RETURN_IF_ERROR(
      core_->resources.write_pool().MakeRoom(services_.buffers, core_->io->counters));
  may_grow_ = true;
  return core_->CheckOpen();
}

// Slows down as the table gets deeper, while merges run or fail. Stops where reads would suffer too
// much, but only while there is a merge to wait for.
void TableWriter::YieldToMerges() {
  constexpr Duration kDelayPerRun = std::chrono::microseconds(20);
  const Tuning& tuning = core_->resources.tuning();
  std::unique_lock lock(core_->mutex);
  const OpenTable& table = *core_->FindTable(table_);
  const auto depth = [&]() -> size_t {
    const bool is_behind = (table.merges > 0 || table.has_failed_merge) && !core_->refuses_writes;
    return is_behind ? core_->state->ViewOf(table_)->files->runs().depth() : 0;
  };
  if (depth() <= tuning.slowdown_depth) return;
  Clock& clock = core_->resources.clock();
  const Duration start = clock.Steady();
  core_->WaitUntil(lock, [&] { return table.merges == 0 || depth() <= tuning.stall_depth; });
  const size_t excess = std::max(depth(), tuning.slowdown_depth) - tuning.slowdown_depth;
  lock.unlock();
  clock.Sleep(kDelayPerRun * excess);
  WriteStats& stats = core_->io->stats().write;
  Count(stats.depth_stalls);
  Count(stats.depth_stall_micros, static_cast<uint64_t>((clock.Steady() - start).count()) / 1000);
}

std::unique_lock<std::mutex> TableWriter::FreezeActiveRows() {
  std::shared_ptr<const Segment> segment = buffer_.SortActive();
  std::unique_lock core_lock(core_->mutex);
  if (!segment) return core_lock;
  OpenTable& table = *core_->FindTable(table_);
  table.pieces.push_back(
      std::make_shared<Piece>(Piece{{{std::move(segment), kMaxEpoch, kMaxEpoch}}, seat_.get()}));
  table.ResetViews();
  buffer_.Freeze();
  seat_->active_bytes = 0;
  return core_lock;
}

void TableWriter::SpillActiveRows(bool is_urgent) {
  const std::lock_guard lock(mutex_);
  if (seat_->active_bytes == 0) return;
  const std::unique_lock core_lock = FreezeActiveRows();
  if (is_urgent || !services_.flusher.are_spills_paused())
    services_.flusher.StartSpill(table_, core_->FindTable(table_)->pieces.back());
}

absl::StatusOr<std::vector<Watermark>> TableWriter::CheckWatermarks(
    const SealOptions& options) const {
  std::vector<Watermark> watermarks;
  for (const Watermark& watermark : options.watermarks) {
    const auto* key = std::get_if<std::string>(&watermark.bound);
    if (!Suits(watermark.bound, options_.watermark)) {
      return InvalidArgument(key != nullptr
                                 ? "a time table's watermark is a time, not a key"
                                 : "only a time table's watermark is a time; this one's is a key");
    }
    if (key != nullptr && key->size() > kMaxKeyBytes) {
      return InvalidArgument("a watermark has at most ", kMaxKeyBytes,
                             " bytes (64 KiB), like a key, not ", key->size());
    }
    TM_ASSIGN_OR_RETURN(VnodeSet vnodes, Resolve(watermark.vnodes));
    watermarks.push_back({std::move(vnodes), watermark.bound});
  }
  return watermarks;
}

absl::Status TableWriter::Seal(Epoch epoch, const SealOptions& options) {
  TM_RETURN_IF_ERROR(CheckWritable());
  TM_ASSIGN_OR_RETURN(const std::vector<Watermark> watermarks, CheckWatermarks(options));
  if (epoch <= seat_->sealed_through) {
    return FailedPrecondition("cannot seal epoch ", epoch, "; this writer seals only epochs above ",
                              seat_->sealed_through);
  }
  VnodeWatermarks::Advanced advanced{watermarks_, {}};
  if (!watermarks.empty()) advanced = watermarks_->Advance(watermarks);
  queue_fronts_.Clear();

  const std::lock_guard lock(mutex_);
  std::unique_lock core_lock = FreezeActiveRows();
  OpenTable& table = *core_->FindTable(table_);
  absl::InlinedVector<std::pair<Piece*, Layer>, 2> labelled;
  for (const auto& piece : table.pieces) {
    if (piece->unsealed_by == seat_.get())
      labelled.emplace_back(piece.get(), Relabelled(piece->layer, epoch, services_.files));
  }
  if (!advanced.moved.empty()) table.watermarks.push_back({epoch, std::move(advanced.moved)});

  // Nothing below can fail.
  for (auto& [piece, layer] : labelled)
    *piece = {std::move(layer), nullptr, piece->is_queued, piece->is_busy};
  if (!labelled.empty()) table.ResetViews();
  seat_->sealed_through = farewell_.front().second = epoch;
  core_lock.unlock();
  if (advanced.steps_back > 0)
    Count(core_->io->stats().write.watermark_steps_back, advanced.steps_back);
  watermarks_ = std::move(advanced.watermarks);
  has_unsealed_ = may_grow_ = false;
  buffer_.Seal(epoch);
  if (options_.watermark == WatermarkKind::kTime)
    buffer_.ReleaseExpired(watermarks_->MinTimeIn(vnodes_));
  return absl::OkStatus();
}

void TableWriter::Discard() noexcept {
  if (!core_->birthplace.is_here() || is_retired_ || !std::exchange(has_unsealed_, false)) return;
  queue_heads_.Clear();
  const std::lock_guard lock(mutex_);
  DropUnsealed();
}

void TableWriter::DropUnsealed() {
  buffer_.Discard(seat_->sealed_through);
  seat_->active_bytes = 0;
  const std::lock_guard core_lock(core_->mutex);
  OpenTable& table = *core_->FindTable(table_);
  std::erase_if(table.pieces, [&](const auto& piece) { return piece->unsealed_by == seat_.get(); });
  table.ResetViews();
}

void TableWriter::Close() noexcept {
  if (!core_->birthplace.is_here()) return;
  is_retired_ = true;
  queue_fronts_.Clear();
  const std::lock_guard lock(mutex_);
  DropUnsealed();
  FlushCounts();
  const std::lock_guard core_lock(core_->mutex);
  OpenTable& table = *core_->FindTable(table_);
  if (has_unsealed_)
    core_->incomplete_after =
        std::min(core_->incomplete_after.value_or(kMaxEpoch), seat_->sealed_through);
  if (farewell_.front().second > core_->state->version.committed_epoch())
    table.last_seals.splice(table.last_seals.end(), farewell_);
  table.ResetViews();
  std::erase(table.writers, seat_);
}

size_t TableWriter::ReleaseFlushed(size_t bytes) {
  const std::lock_guard lock(mutex_);
  return buffer_.ReleaseFlushed(bytes);
}

void TableWriter::ReportCounts() {
  const std::lock_guard lock(mutex_);
  FlushCounts();
}

void TableWriter::FlushCounts() {
  WriteStats& stats = core_->io->stats().write;
  Count(stats.puts, counts_.puts);
  Count(stats.deletes, counts_.deletes);
  Count(stats.bytes, counts_.bytes);
  counts_ = {};
}

std::shared_ptr<const TableView> TableWriter::View() {
  {
    const std::lock_guard lock(seat_->view_mutex);
    if (seat_->view) [[likely]]
      return seat_->view;
  }
  const std::lock_guard core_lock(core_->mutex);
  auto view = std::make_shared<TableView>(*core_->state->ViewOf(table_));
  const auto committed = std::ssize(view->layers);
  for (const auto& piece : core_->FindTable(table_)->pieces) {
    if (piece->unsealed_by == nullptr || piece->unsealed_by == seat_.get())
      view->layers.push_back(piece->layer);
  }
  std::stable_sort(
      view->layers.begin() + committed, view->layers.end(),
      [](const Layer& a, const Layer& b) { return a.rows.min_epoch < b.rows.min_epoch; });
  const std::lock_guard lock(seat_->view_mutex);
  return seat_->view = std::move(view);
}

absl::StatusOr<bool> TableWriter::Find(GetRequest& request, const GetOutput& out) {
  std::unique_lock lock(mutex_);
  if (const BufferedRow* row = buffer_.Find(request.vnode, request.key, request.hash)) {
    return out.Deliver(row->View(kMaxEpoch), request.min_time);
  }
  request.none_above = buffer_.indexed_above();
  const std::shared_ptr<const TableView> view = View();
  lock.unlock();
  return internal::Get(*view, request, Blocking::kAllowed, out);
}

absl::Status TableWriter::FindAll(std::vector<GetRequest>& requests,
                                  std::vector<std::optional<Row>*>& rows) {
  std::unique_lock lock(mutex_);
  for (const GetRequest& request : requests) buffer_.Prefetch(request.hash);
  size_t missing = 0;
  for (size_t i = 0; i < requests.size(); ++i) {
    if (const BufferedRow* found =
            buffer_.Find(requests[i].vnode, requests[i].key, requests[i].hash)) {
      DeliverTo(*rows[i], found->View(kMaxEpoch), requests[i].min_time);
    } else {
      requests[i].none_above = buffer_.indexed_above();
      requests[missing] = requests[i];
      rows[missing++] = rows[i];
    }
  }
  const std::shared_ptr<const TableView> view = View();
  lock.unlock();
  return internal::MultiGet(*view, std::span(requests).first(missing),
                            std::span(rows).first(missing));
}

std::unique_ptr<OpenScan> TableWriter::StartScan(ScanSource&& source, const ScanOptions& options) {
  const auto vnode = static_cast<Vnode>(source.vnodes.empty() ? 0 : source.vnodes[0].begin);
  const std::optional<std::string_view> prefix =
      source.has_one_vnode() ? SharedPrefix(options, options_.prefix_length) : std::nullopt;
  std::unique_lock lock(mutex_);
  if (!prefix || !buffer_.PinPrefix(vnode, *prefix, source.own))
    buffer_.Pin(source.vnodes, source.own);
  source.view = View();
  lock.unlock();
  if (!source.has_one_vnode() || options.reverse)
    return std::make_unique<OpenScan>(core_, std::move(source), options);

  KeyRange keys{options.prefix};
  if (options.from) keys.RaiseLower(*options.from);
  keys.RaiseLower(watermarks_->AliveIn(vnode).keys.lower);
  if (const QueueHeads::Head* head = queue_heads_.Find(vnode, keys.lower)) {
    source.queue_head = *head;
    const auto& [begin, end] = head->before;
    if (end && options.limit && *options.limit <= QueueFronts::kMaxScanRows &&
        source.own.none_above == kMaxEpoch)
      source.queue_front =
          queue_fronts_.FrontOf({vnode, begin, *end, options.prefix}, source.view, *watermarks_);
  }
  auto open = std::make_unique<OpenScan>(core_, std::move(source), options);
  const internal::Scan& scan = open->scan();
  if (scan.rows_skipped() > 0 && !options.since && scan.status().ok()) {
    const bool is_noted = Attempt([&] {
      queue_heads_.NoteScan(vnode, keys.lower, scan.Valid() ? scan.row().key : scan.bounds().upper,
                            scan.rows_skipped());
    });
    if (!is_noted) queue_heads_.Clear();
  }
  return open;
}

}  // namespace tidemark::internal

#include "engine/write/table_writer.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {

namespace {

// How many bytes it takes, and then those from the highest: short, and in the order of the numbers.
void AppendOrdered(uint64_t number, Key& key) {
  std::array<char, 1 + sizeof number> bytes{};
  StoreFixed(&bytes[1], __builtin_bswap64(number));
  const size_t size = (std::bit_width(number) + 7) / 8;
  bytes[sizeof number - size] = static_cast<char>(size);
  key.Rest({&bytes[sizeof number - size], 1 + size});
}

std::string PrefixFieldsText(const TableOptions& options) {
  return KeyFormat(std::span(options.key_format.begin(), options.prefix_fields)).ToString();
}

}  // namespace

absl::StatusOr<std::shared_ptr<TableWriter>> TableWriter::Open(
    const VersionLog::Turn& turn, const std::shared_ptr<StoreContext>& context,
    WriterServices services, std::string_view table, const WriterOptions& options) {
  TM_RETURN_IF_ERROR(context->life.CheckWritable());
  const Version& version = turn.state().version;
  TM_ASSIGN_OR_RETURN(const TableVersion* found, version.TableNamed(table));
  const VnodeSet held = version.VnodesOf(*found);
  const VnodeSet vnodes = options.vnodes.is_all() ? held : options.vnodes;
  if (options.vnodes.empty() || !held.Contains(vnodes)) {
    return InvalidArgument("a writer of table ", Quote(table), " owns some of the vnodes ",
                           held.ToString(), ", not ", vnodes.ToString());
  }
  TM_ASSIGN_OR_RETURN(PendingRows::Seat seat,
                      services.pending.TakeSeat(found->id, vnodes, options.first_epoch));
  return ShareInProcess(new TableWriter(context, services, *found, std::move(seat)));
}

TableWriter::TableWriter(const std::shared_ptr<StoreContext>& context, WriterServices services,
                         const TableVersion& table, PendingRows::Seat seat)
    : RowSource(context, seat.vnodes(), table.options,
                Cat("this writer's in table ", Quote(table.name))),
      services_(services),
      table_(services.pending.Find(table.id)),
      empty_ranges_(std::make_shared<EmptyRanges>(context->resources.budget())),
      own_charge_(context->resources.budget(), MemoryUse::kVersions,
                  sizeof(TableWriter) + sizeof(EmptyRanges) + kKiB),
      sealed_through_(seat.floor()),
      seat_(std::move(seat)),
      buffer_(context->resources.budget(), context->tuning(), sealed_through_, prefix_) {
  watermarks_ = table.watermarks.latest()->Advance(seat_->EarlierWatermarks()).watermarks;
}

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
  if (!HasFittingKey(write)) {
    return InvalidArgument("a key of this table begins with the fields ",
                           PrefixFieldsText(options_), ", as Key builds them, and ",
                           Quote(write.key.substr(0, 60)), " does not");
  }
  return CheckWritable();
}

absl::Status TableWriter::CheckPrefix(Vnode vnode, std::string_view prefix) const {
  TM_RETURN_IF_ERROR(CheckRow(vnode, prefix));
  if (!prefix.empty() && prefix_.Of(prefix).size() == prefix.size()) [[likely]]
    return absl::OkStatus();
  if (prefix_.empty()) {
    return InvalidArgument(
        "this table has no prefix; give it a prefix length or prefix fields, by altering it");
  }
  if (options_.prefix_length > 0) {
    return InvalidArgument("a whole prefix of this table has exactly ", options_.prefix_length,
                           " bytes, not ", prefix.size());
  }
  return InvalidArgument("a whole prefix of this table is exactly the fields ",
                         PrefixFieldsText(options_), ", as Key builds them, and ",
                         Quote(prefix.substr(0, 60)),
                         prefix_.Of(prefix).empty() ? " lacks some" : " has more");
}

absl::Status TableWriter::CheckWritable() const {
  TM_RETURN_IF_ERROR(CheckOpen());
  return context_->life.CheckWritable();
}

absl::Status TableWriter::Add(const Write& write) {
  const bool is_usual = MayUseRow(write.vnode, write.key) && write.value.size() <= kMaxValueBytes &&
                        HasFittingTime(write) && HasFittingKey(write) &&
                        !context_->life.refuses_writes();
  if (!is_usual) [[unlikely]]
    TM_RETURN_IF_ERROR(CheckWrite(write));

  const Alive& alive = watermarks_->AliveIn(write.vnode);
  const bool is_key_dead = !alive.keys.Contains(write.key);
  const bool is_time_dead = write.time && *write.time < alive.min_time;

  return Buffer(write, is_key_dead || is_time_dead, !is_key_dead);
}

absl::Status TableWriter::DeletePrefix(Vnode vnode, std::string_view prefix) {
  TM_RETURN_IF_ERROR(CheckPrefix(vnode, prefix));
  TM_RETURN_IF_ERROR(CheckWritable());
  return Buffer({.vnode = MarkerVnode(vnode), .key = prefix, .is_delete = true}, /*is_late=*/false,
                /*is_visible=*/true);
}

// Earlier appends that still exist are this epoch's, or are of a seal up to `sealed_through_`, and
// so bear a lower one.
absl::StatusOr<Key> TableWriter::Append(Write write) {
  TM_RETURN_IF_ERROR(CheckPrefix(write.vnode, write.key));
  absl::StatusOr<Key> key = Key();
  key->Rest(write.key);
  AppendOrdered(sealed_through_, *key);
  AppendOrdered(appends_++, *key);
  write.key = *key;
  if (absl::Status status = Add(write); !status.ok()) key = std::move(status);
  return key;
}

[[gnu::always_inline]] inline absl::Status TableWriter::Buffer(const Write& write, bool is_late,
                                                               bool is_visible) {
  const MutexLock lock(mutex_);
  if (!may_grow_ && !buffer_.HasRoomFor(write)) [[unlikely]] {
    const MutexUnlock unlock(mutex_);
    TM_RETURN_IF_ERROR(MakeRoom());
  }
  bool has_grown = false;
  ++(write.is_delete ? counts_.deletes : counts_.puts);
  counts_.bytes += write.key.size() + write.value.size();
  if (is_late) [[unlikely]] {
    Count(context_->io->stats().write.late_writes);
    // No epoch that has this write can see the key. But an expired time must still hide the old
    // row.
    if (is_visible)
      has_grown = buffer_.Add({.vnode = write.vnode, .key = write.key, .is_delete = true});
  } else {
    has_grown = buffer_.Add(write);
    if (!write.is_delete) empty_ranges_->NotePut(write.vnode, write.key);
  }
  has_unsealed_ = true;
  if (has_grown) {
    may_grow_ = false;
    active_bytes_.store(buffer_.active_bytes(), std::memory_order_relaxed);
  }
  return absl::OkStatus();
}

absl::Status TableWriter::MakeRoom() {
  if (active_bytes_ >= context_->tuning().spill_bytes) SpillActiveRows(/*is_urgent=*/false);
  services_.workers.compactor.PaceWriter(table_->id());
  PaceSpills();
  TM_RETURN_IF_ERROR(
      context_->resources.write_pool().MakeRoom(services_.buffers, context_->io->counters));
  may_grow_ = true;
  return CheckWritable();
}

// They will lie over the table's files, so they have only the depth that those leave.
void TableWriter::PaceSpills() {
  std::function<void()> wait;
  {
    const MutexLock lock(mutex_);
    wait = seat_->PaceFor(context_->tuning().slowdown_depth);
  }
  if (!wait) return;
  const Duration start = context_->io->clock.Steady();
  wait();
  WriteStats& stats = context_->io->stats().write;
  Count(stats.depth_stalls);
  Count(stats.depth_stall_micros, Micros(context_->io->clock.Steady() - start));
}

std::optional<PendingRows::Spillable> TableWriter::Freeze() {
  std::shared_ptr<const Segment> segment = buffer_.SortActive();
  if (!segment) return std::nullopt;
  PendingRows::Spillable parcel = seat_->Add(std::move(segment));
  buffer_.Freeze();
  active_bytes_ = 0;
  return parcel;
}

void TableWriter::SpillActiveRows(bool is_urgent) {
  const MutexLock lock(mutex_);
  if (active_bytes_ == 0) return;
  Spiller& spiller = services_.workers.spiller;
  if (const auto parcel = Freeze(); parcel && (is_urgent || !spiller.is_paused()))
    spiller.Start(table_, *parcel);
}

// Sorting the rows is long work, and so is this store's, not that of whoever wants the memory.
void TableWriter::SpillInBackground() {
  if (is_spill_posted_.exchange(true)) return;
  absl::Cleanup unposted = [this] { is_spill_posted_ = false; };
  context_->background->Post(
      Lane::kFlush, [weak = weak_from_this(), ticket = context_->NewTicket(active_bytes_)] {
        const std::shared_ptr<TableWriter> self = weak.lock();
        if (!self) return;
        const absl::Status status = Catching([&] {
          self->SpillActiveRows(/*is_urgent=*/true);
          return absl::OkStatus();
        });
        if (!status.ok()) self->context_->drain->NoteOutcome(status);
        self->is_spill_posted_ = false;
      });
  std::move(unposted).Cancel();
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
  if (epoch <= sealed_through_) {
    return FailedPrecondition("cannot seal epoch ", epoch, "; this writer seals only epochs above ",
                              sealed_through_);
  }
  VnodeWatermarks::Advanced advanced{watermarks_, {}};
  if (!watermarks.empty()) advanced = watermarks_->Advance(watermarks);
  queue_fronts_.Clear();

  const MutexLock lock(mutex_);
  Freeze();
  if (seat_->Seal(epoch, std::move(advanced.moved)))
    services_.workers.spiller.Tidy(table_, vnodes_.front());

  // Nothing below can fail.
  sealed_through_ = epoch;
  appends_ = 0;
  if (advanced.steps_back > 0)
    Count(context_->io->stats().write.watermark_steps_back, advanced.steps_back);
  watermarks_ = std::move(advanced.watermarks);
  has_unsealed_ = may_grow_ = false;
  buffer_.Seal(epoch);
  buffer_.ReleaseExpired([&](const WriteBuffer::Extent& rows) {
    return watermarks_->AllOf(vnodes_, [&](const Alive& alive) {
      return rows.max_time < alive.min_time || !alive.keys.Overlaps(rows.min_key, rows.max_key);
    });
  });
  return absl::OkStatus();
}

void TableWriter::Discard() noexcept {
  if (!context_->life.birthplace().is_here() || is_retired_ || !std::exchange(has_unsealed_, false))
    return;
  empty_ranges_->Clear();
  const MutexLock lock(mutex_);
  DropUnsealed();
}

void TableWriter::DropUnsealed() {
  buffer_.Discard(sealed_through_);
  active_bytes_ = 0;
  seat_->Discard();
}

void TableWriter::Close() noexcept {
  if (!context_->life.birthplace().is_here()) return;
  is_retired_ = true;
  empty_ranges_->Clear();
  if (has_unsealed_) services_.pending.NoteIncompleteAfter(sealed_through_);
  queue_fronts_.Clear();
  const MutexLock lock(mutex_);
  DropUnsealed();
  FlushCounts();
  seat_.reset();
}

size_t TableWriter::ReleaseFlushed(size_t bytes) {
  if (!mutex_.TryLock()) return 0;
  const MutexLock lock(mutex_, std::adopt_lock);
  return buffer_.ReleaseFlushed(bytes);
}

void TableWriter::ReportCounts() {
  const MutexLock lock(mutex_);
  FlushCounts();
}

void TableWriter::FlushCounts() {
  WriteStats& stats = context_->io->stats().write;
  Count(stats.puts, counts_.puts);
  Count(stats.deletes, counts_.deletes);
  Count(stats.bytes, counts_.bytes);
  counts_ = {};
}

absl::StatusOr<bool> TableWriter::Find(GetRequest& request, const GetOutput& out) {
  std::shared_ptr<const TableView> view;
  {
    const MutexLock lock(mutex_);
    if (const BufferedRow* row = buffer_.Find(request.vnode, request.key, request.hash))
      return out.Deliver(row->View(kMaxEpoch), request.min_time);
    request.none_above = buffer_.indexed_above();
    view = seat_->View();
  }
  return internal::Get(*view, request, Blocking::kAllowed, out);
}

absl::Status TableWriter::FindAll(std::vector<GetRequest>& requests,
                                  std::vector<std::optional<Row>*>& rows) {
  const MutexLock lock(mutex_);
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
  const std::shared_ptr<const TableView> view = seat_->View();
  const MutexUnlock unlock(mutex_);
  return internal::MultiGet(*view, std::span(requests).first(missing),
                            std::span(rows).first(missing));
}

std::unique_ptr<OpenScan> TableWriter::MakeScan(std::span<const VnodeSet::Interval> vnodes,
                                                const ScanOptions& options) {
  const std::string_view prefix =
      IsOneVnode(vnodes) && !prefix_.empty() ? SharedPrefix(options, prefix_) : "";
  const auto vnode = static_cast<Vnode>(prefix.empty() ? 0 : vnodes[0].begin);
  const MutexLock lock(mutex_);
  // The scan is made while the prefix's rows come from memory.
  const auto entries = prefix.empty() ? std::nullopt : buffer_.FindPrefix(vnode, prefix);
  auto scan = std::make_unique<OpenScan>(context_,
                                         ScanSource{seat_->View(),
                                                    watermarks_,
                                                    epoch_,
                                                    {vnodes.begin(), vnodes.end()},
                                                    empty_ranges_->Begin(),
                                                    &queue_fronts_},
                                         options);
  if (entries) {
    buffer_.PinPrefix(vnode, prefix, *entries, scan->own_rows());
  } else {
    buffer_.Pin(vnodes, scan->own_rows());
  }
  return scan;
}

}  // namespace tidemark::internal

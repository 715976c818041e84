#include "admin/inspect/sst_walk.h"

#include <algorithm>
#include <tuple>

#include "base/hash.h"
#include "base/status.h"

namespace tidemark::internal {
namespace {

// What an index says of a part, and what the part itself can tell.
auto BoundsOf(const BlockHandle& part) {
  return std::tie(part.rows, part.first_vnode, part.last_vnode, part.first_key, part.last_key,
                  part.min_epoch, part.max_epoch, part.min_time, part.max_time);
}

class SstWalk {
 public:
  SstWalk(SstReader& reader, const std::function<absl::Status(const WalkedBlock&)>& visit)
      : reader_(reader), visit_(visit) {}

  absl::StatusOr<SstSummary> Run() && {
    TM_RETURN_IF_ERROR(reader_.Open(Blocking::kAllowed));
    for (size_t i = 0; i < reader_.top().size(); ++i) TM_RETURN_IF_ERROR(WalkPartition(i));
    // With a part lost, these could only say so again.
    if (summary_.damage.empty()) TM_RETURN_IF_ERROR(CheckTail());
    return std::move(summary_);
  }

 private:
  static constexpr uint64_t kReadBytes = 1 * kMiB;

  template <typename... Parts>
  void Damaged(const Parts&... parts) {
    summary_.damage.push_back(
        DataLoss(reader_.io().storage->Describe(reader_.file()->name()), ": ", parts...));
  }

  absl::Status WalkPartition(size_t place) {
    const absl::StatusOr<Partition> partition = reader_.ReadPartition(place, Blocking::kAllowed);
    if (absl::IsDataLoss(partition.status())) {
      summary_.damage.push_back(partition.status());
      return absl::OkStatus();
    }
    TM_RETURN_IF_ERROR(partition.status());
    const Index index = partition->index();
    BlockHandle whole;
    for (size_t i = 0; i < index.size(); ++i) {
      const BlockHandle handle = index[i];
      if (i == 0) whole = handle;
      if (i > 0) whole.Include(handle);
      whole.last_vnode = handle.last_vnode;
      whole.last_key = handle.last_key;
      TM_RETURN_IF_ERROR(WalkBlock({.partition = place, .handle = handle}, partition->filter()));
    }
    if (const BlockHandle listed = reader_.top()[place]; BoundsOf(whole) != BoundsOf(listed)) {
      Damaged("the top index disagrees with the partition at byte ", listed.extent.offset);
    }
    return absl::OkStatus();
  }

  absl::Status WalkBlock(WalkedBlock block, const Filter& filter) {
    const Extent extent = block.handle.extent;
    TM_ASSIGN_OR_RETURN(const std::string_view frame,
                        Read(extent, reader_.footer().partitions_offset));
    TakeFrame(extent, frame);
    ++summary_.blocks;
    absl::StatusOr<BlockRef> bytes =
        DecodeFrame(frame, reader_.footer().id, extent.offset, reader_.io().budget);
    if (bytes.ok() && !DataBlock::Table::IsWellFormed(bytes->bytes(), kMaxBlockRows)) {
      bytes = DataLoss("the block at byte ", extent.offset, " is malformed");
    }
    if (!bytes.ok()) {
      Damaged(bytes.status().message());
      return visit_(block);
    }
    block.codec = CodecOf(frame);
    block.decoded_bytes = bytes->bytes().size();
    ++summary_.blocks_by_codec[block.codec];
    const DataBlock rows(*std::move(bytes));
    if (const std::string_view fault = TakeRows(rows, block.handle, filter); !fault.empty()) {
      Damaged("the block at byte ", extent.offset, " ", fault);
    }
    block.rows = &rows;
    return visit_(block);
  }

  // Adds the rows to the summary. Gives what is wrong with them, if anything is.
  std::string_view TakeRows(const DataBlock& rows, const BlockHandle& handle,
                            const Filter& filter) {
    if (rows.size() == 0) return "is empty";
    const Vnode vnode = handle.first_vnode;
    BlockHandle found{.rows = rows.size(),
                      .first_vnode = vnode,
                      .last_vnode = vnode,
                      .first_key = rows.key(0),
                      .last_key = rows.key(rows.size() - 1)};
    const bool is_first = summary_.vnodes.empty();
    const bool starts_vnode = is_first || summary_.vnodes.back().vnode != vnode;
    std::string_view fault;
    if (!is_first && vnode < summary_.vnodes.back().vnode) fault = "is out of order";
    if (starts_vnode) summary_.vnodes.push_back({vnode});

    std::string_view key_before = last_key_;
    for (size_t i = 0; i < rows.size(); ++i) {
      const RowView row = rows.row(i);
      const int order = i == 0 && starts_vnode ? 1 : CompareKeys(row.key, key_before);
      if (order < 0 || (order == 0 && row.epoch >= last_epoch_)) fault = "has rows out of order";
      if (i == 0 && order == 0) found.newer_epoch = last_epoch_;
      if (!IsInFilter(filter, vnode, row.key)) fault = "has a key that the filter lacks";
      CountRow(row, found);
      if (order != 0) ++summary_.keys;
      key_before = row.key;
      last_epoch_ = row.epoch;
    }
    last_key_ = key_before;

    summary_.vnodes.back().Add(found.rows, 0);
    summary_.rows.Include(found);
    if (is_first || KeyLess(found.first_key, summary_.min_key)) summary_.min_key = found.first_key;
    if (KeyLess(summary_.max_key, found.last_key)) summary_.max_key = found.last_key;
    // After a lost block, the row before this one is not known.
    const bool continues_rightly =
        found.newer_epoch == handle.newer_epoch || !summary_.damage.empty();
    if (fault.empty() && (BoundsOf(found) != BoundsOf(handle) || !continues_rightly)) {
      fault = "disagrees with its index";
    }
    return fault;
  }

  void CountRow(const RowView& row, BlockHandle& bounds) {
    BlockHandle one{.min_epoch = row.epoch, .max_epoch = row.epoch};
    if (row.is_delete) {
      ++summary_.deletes;
    } else {
      one.min_time = one.max_time = row.time;
    }
    bounds.Include(one);
    summary_.vnodes.back().Add(0, row.raw_bytes());
  }

  bool IsInFilter(const Filter& filter, Vnode vnode, std::string_view key) const {
    const size_t prefix = reader_.footer().prefix_length;
    return filter.MayContain(HashKey(vnode, key)) &&
           (prefix == 0 || filter.MayContain(HashKey(vnode, key.substr(0, prefix))));
  }

  // The frames must fill the file, and add up to the hash that the footer, and so the version,
  // pins.
  absl::Status CheckTail() {
    const Footer& footer = reader_.footer();
    const uint64_t end = reader_.info().bytes - Footer::kBytes;
    for (size_t i = 0; i <= reader_.top().size(); ++i) {
      const Extent extent = i < reader_.top().size()
                                ? reader_.top().extent(i)
                                : Extent{footer.top_offset, end - footer.top_offset};
      TM_ASSIGN_OR_RETURN(const std::string_view frame, Read(extent, end));
      TakeFrame(extent, frame);
    }
    if (has_gap_) {
      Damaged("its blocks do not follow one another");
    } else if (content_hash_ != footer.content_hash) {
      Damaged("its blocks are not those that its footer sums up");
    }
    return absl::OkStatus();
  }

  void TakeFrame(Extent extent, std::string_view frame) {
    has_gap_ |= extent.offset != frames_end_;
    frames_end_ = extent.end();
    content_hash_ = Mix(content_hash_ + LoadFixed<uint64_t>(frame.end() - sizeof(uint64_t)));
  }

  // Reads ahead, up to `limit`. The bytes last until the next call.
  absl::StatusOr<std::string_view> Read(Extent extent, uint64_t limit) {
    if (!Extent{buffer_offset_, buffer_.size()}.Contains(extent)) {
      buffer_offset_ = extent.offset;
      buffer_.resize(std::max(extent.size, std::min(kReadBytes, limit - extent.offset)));
      TM_RETURN_IF_ERROR(reader_.file()->Fetch(extent.offset, buffer_, Blocking::kAllowed));
    }
    return std::string_view(buffer_).substr(extent.offset - buffer_offset_, extent.size);
  }

  SstReader& reader_;
  const std::function<absl::Status(const WalkedBlock&)>& visit_;
  SstSummary summary_;
  std::string buffer_;
  uint64_t buffer_offset_ = 0;
  std::string last_key_;
  Epoch last_epoch_ = 0;
  uint64_t frames_end_ = 0;
  bool has_gap_ = false;
  uint64_t content_hash_ = 0;
};

}  // namespace

absl::StatusOr<SstSummary> WalkSst(SstReader& reader,
                                   const std::function<absl::Status(const WalkedBlock&)>& visit) {
  return SstWalk(reader, visit).Run();
}

}  // namespace tidemark::internal

#include "admin/inspect/sst_walk.h"

#include <algorithm>
#include <tuple>

#include "base/hash.h"
#include "base/status.h"

namespace tidemark::internal {
namespace {

// Whether what an index lists for a part holds of what was found there.
bool Agrees(const BlockHandle& listed, const BlockHandle& found) {
  const auto exact = [](const BlockHandle& part) {
    return std::tie(part.rows, part.first_vnode, part.last_vnode, part.min_epoch, part.max_epoch,
                    part.min_time, part.max_time);
  };
  return exact(listed) == exact(found) && found.first_key.starts_with(listed.first_key) &&
         !KeyLess(listed.last_key, found.last_key);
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
    Coalesce(summary_.vnodes);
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
    if (const BlockHandle listed = reader_.top()[place]; !Agrees(listed, whole) ||
                                                         listed.first_key != whole.first_key ||
                                                         listed.last_key != whole.last_key) {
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
        DecodeDataBlock(frame, reader_.footer().id, extent.offset, reader_.io().budget);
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
    std::string first_key;
    std::string last_key;
    BlockHandle found{.rows = rows.size(),
                      .first_vnode = vnode,
                      .last_vnode = vnode,
                      .first_key = rows.WholeRow(0, first_key).key,
                      .last_key = rows.WholeRow(rows.size() - 1, last_key).key};
    const bool is_first = summary_.vnodes.empty();
    const bool starts_vnode = is_first || last_vnode_ != vnode;
    std::string_view fault;
    if (!is_first && vnode < last_vnode_) fault = "is out of order";
    if (!starts_vnode && KeyLess(handle.first_key, last_bound_)) fault = "is out of order";
    if (starts_vnode) summary_.vnodes.push_back({RealVnode(vnode)});
    last_vnode_ = vnode;
    last_bound_ = handle.last_key;

    std::string key;
    for (size_t i = 0; i < rows.size(); ++i) {
      const RowView row = rows.WholeRow(i, key);
      const int order = i == 0 && starts_vnode ? 1 : CompareKeys(row.key, last_key_);
      if (order < 0 || (order == 0 && row.epoch >= last_epoch_)) fault = "has rows out of order";
      if (i == 0 && order == 0) found.newer_epoch = last_epoch_;
      if (fault.empty()) fault = FaultOf(row, vnode, filter);
      CountRow(row, found);
      if (order != 0) ++summary_.keys;
      last_key_.swap(key);
      last_epoch_ = row.epoch;
    }

    summary_.vnodes.back().Add(found.rows, 0);
    summary_.markers += IsMarkerVnode(vnode) ? found.rows : 0;
    summary_.rows.Include(found);
    if (is_first || KeyLess(found.first_key, summary_.min_key)) summary_.min_key = found.first_key;
    if (KeyLess(summary_.max_key, found.last_key)) summary_.max_key = found.last_key;
    // After a lost block, the row before this one is not known.
    const bool continues_rightly =
        found.newer_epoch == handle.newer_epoch || !summary_.damage.empty();
    if (fault.empty() && (!Agrees(handle, found) || !continues_rightly)) {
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

  std::string_view FaultOf(const RowView& row, Vnode vnode, const Filter& filter) const {
    const std::string_view prefix = reader_.footer().prefix.Of(row.key);
    if (IsMarkerVnode(vnode) && (!row.is_delete || prefix.empty() || prefix != row.key))
      return "has a marker that is no delete of a whole prefix";
    const bool is_in_filter = filter.MayContain(HashKey(vnode, row.key)) &&
                              (prefix.empty() || filter.MayContain(HashKey(vnode, prefix)));
    return is_in_filter ? "" : "has a key that the filter lacks";
  }

  // The frames must fill the file, and add up to the hash that the footer, and so the version,
  // pins.
  absl::Status CheckTail() {
    const Footer& footer = reader_.footer();
    const uint64_t end = reader_.info().bytes - Footer::kBytes;
    // Only the last block's end tells where the profile begins.
    if (footer.format > 1) {
      const Extent profile{frames_end_, footer.partitions_offset - frames_end_};
      TM_ASSIGN_OR_RETURN(const std::string_view frame, Read(profile, end));
      if (const absl::Status status = CheckFrame(frame, footer.id, profile.offset); !status.ok()) {
        Damaged("its profile: ", status.message());
        return absl::OkStatus();
      }
      TakeFrame(profile, frame);
    }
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
  Vnode last_vnode_ = 0;  // As it is stored.
  std::string last_key_;
  std::string last_bound_;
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

#include "read/key_order_scan.h"

#include <algorithm>
#include <span>

#include "base/byte_buffer.h"
#include "base/status.h"

namespace tidemark::internal {

// There may be 32,768 of them, so each is small, and takes no memory but its chunks.
class KeyOrderScan::Stretch final : public Cursor {
 public:
  Stretch(KeyOrderScan& owner, Vnode vnode) : owner_(owner), vnode_(vnode) {}
  Stretch(const Stretch&) = delete;
  Stretch& operator=(const Stretch&) = delete;
  ~Stretch() override {
    while (first_ != nullptr) PopChunk();
  }

  bool empty() const { return first_ == nullptr; }
  // `edge` is the lowest key to come, or in reverse the first above them all.
  absl::Status Fill(const std::optional<std::string>& edge) {
    Scan& scan = owner_.scan_;
    const bool is_first = last_rows_ == 0;
    const uint64_t wanted = std::min(is_first ? kFirstRows : uint64_t{4} * last_rows_,
                                     owner_.limit_.value_or(UINT64_MAX));
    KeyRange keys;
    if (edge) keys = owner_.reverse_ ? KeyRange{"", *edge} : KeyRange{*edge};
    scan.SeekWithin(vnode_, keys, wanted * (is_first ? owner_.vnode_count_ : 1), is_first);
    Chunk* last = nullptr;
    size_t left = owner_.stretch_bytes_;
    for (last_rows_ = 0; scan.Valid(); scan.Next()) {
      RowView row = scan.row();
      row.is_delete = row.value.size() > std::max(owner_.stretch_bytes_, kLeastValueBytes);
      if (row.is_delete) row.value = {};
      const size_t size = sizeof row + row.key.size() + row.value.size();
      if (last == nullptr || last->room() < size) {
        const size_t likely =
            std::min({left, kMostChunkBytes, size * std::min<uint64_t>(wanted, 64)});
        last = (last != nullptr ? last->next : first_) = NewChunk(std::max(size, likely));
      }
      last->Add(row);
      left -= std::min(left, size);
      if (++last_rows_ >= wanted || row.is_delete || left < size) break;
    }
    has_ended_ = !scan.Valid();
    return scan.status();
  }

  absl::Status Next(Batch& batch) override {
    if (std::exchange(is_given_, true)) {
      std::optional<std::string> edge;
      if (const std::string_view key = first_->rows().back().key; !first_->next && !has_ended_)
        edge = owner_.reverse_ ? std::string(key) : KeyAfter(key);
      PopChunk();
      if (edge) TM_RETURN_IF_ERROR(Fill(edge));
    }
    batch = {empty() ? std::span<RowView>() : first_->rows(),
             owner_.reverse_ ? vnode_ : ~uint64_t{vnode_}};
    return absl::OkStatus();
  }

 private:
  static constexpr uint64_t kFirstRows = 8;
  static constexpr size_t kLeastValueBytes = 128;
  static constexpr size_t kMostChunkBytes = 4 * kKiB;  // Fits the gap that an evicted block leaves.

  // Its rows follow it, and their keys and values fill it from the end.
  struct Chunk {
    std::span<RowView> rows() { return {reinterpret_cast<RowView*>(this + 1), count}; }
    size_t room() const { return bytes_from - count * sizeof(RowView); }
    std::string_view Copy(std::string_view bytes) {
      bytes_from -= static_cast<uint32_t>(bytes.size());
      char* const copy = reinterpret_cast<char*>(this + 1) + bytes_from;
      CopyBytes(copy, bytes);
      return {copy, bytes.size()};
    }
    void Add(RowView row) {
      row.key = Copy(row.key);
      row.value = Copy(row.value);
      std::construct_at(rows().data() + count, row);
      ++count;
    }

    Chunk* next;
    uint32_t charge;
    uint32_t bytes_from;
    uint32_t count;
  };

  Chunk* NewChunk(size_t size) {
    const auto charge = static_cast<uint32_t>(size + sizeof(Chunk) + 48);
    owner_.charge_.Add(charge);
    return new (owner_.heap_.Allocate(sizeof(Chunk) + size).release())
        Chunk{nullptr, charge, static_cast<uint32_t>(size), 0};
  }
  void PopChunk() {
    owner_.charge_.Set(owner_.charge_.bytes() - first_->charge);
    owner_.heap_.Free(reinterpret_cast<char*>(std::exchange(first_, first_->next)));
  }

  KeyOrderScan& owner_;
  Chunk* first_ = nullptr;
  uint32_t last_rows_ = 0;  // Of the last filling.
  Vnode vnode_;
  bool has_ended_ = false;
  bool is_given_ = false;  // The first chunk.
};

KeyOrderScan::KeyOrderScan(Scan& scan, MemoryBudget& budget)
    : scan_(scan),
      heap_(budget.heap()),
      reverse_(scan.plan().selection.reverse),
      limit_(scan.plan().limit),
      vnodes_(scan.plan().vnodes),
      charge_(budget, MemoryUse::kPrefetch) {
  for (const auto [begin, end] : vnodes_) vnode_count_ += end - begin;
  stretch_bytes_ =
      std::min(budget.shares().scan_by_key / std::max<size_t>(vnode_count_, 1), 256 * kKiB);
}

KeyOrderScan::~KeyOrderScan() = default;

void KeyOrderScan::Start(const std::optional<std::pair<Vnode, std::string>>& place) {
  constexpr size_t kLeafBytes = 96;
  tree_.Start({}, reverse_);
  status_ = absl::OkStatus();
  stretches_.clear();
  charge_.Set(0);
  scan_.ForgetPrefetch();
  std::vector<Cursor*> cursors;
  const ReadPlan order{.vnodes = vnodes_, .selection = {.reverse = reverse_}};
  for (auto vnode = order.VnodeFrom(reverse_ ? UINT16_MAX : 0); vnode;
       vnode = order.VnodeAfter(*vnode)) {
    std::optional<std::string> edge;
    if (place) {
      // The place's own key is still to come in its vnode, and in those that follow it.
      const bool is_after_key = reverse_ ? *vnode <= place->first : *vnode < place->first;
      edge = is_after_key ? KeyAfter(place->second) : place->second;
    }
    status_ = stretches_.emplace_front(*this, *vnode).Fill(edge);
    if (!status_.ok()) return;
    if (stretches_.front().empty()) {
      stretches_.pop_front();
    } else {
      charge_.Add(sizeof(Stretch) + kLeafBytes);
      cursors.push_back(&stretches_.front());
    }
  }
  tree_.Start(cursors, reverse_);
  if (tree_.Valid() && IsLeftOut(tree_.row())) ReadAgain();
}

void KeyOrderScan::ReadAgain() {
  key_after_ = KeyAfter(tree_.row().key);
  const std::string_view key = std::string_view(key_after_).substr(0, tree_.row().key.size());
  scan_.SeekWithin(vnode(), {key, key_after_}, 1, /*goes_on=*/false);
  status_ = scan_.status();
  if (status_.ok() && !scan_.Valid())
    status_ = DataLoss("a row was there only at its first reading");
}

}  // namespace tidemark::internal

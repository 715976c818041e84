#include "buffer/row_sort.h"

#include <algorithm>
#include <array>
#include <bit>

namespace tidemark::internal {
namespace {

constexpr size_t kInsertionRows = 24;
constexpr int kMaxRadixBits = 10;
constexpr int kMaxRadixRounds = 8;
constexpr size_t kPrefetchedRows = 2048;

template <typename Ref>
void InsertionSortByHead(std::span<Ref> rows) {
  for (size_t i = 1; i < rows.size(); ++i) {
    const Ref moving = rows[i];
    size_t at = i;
    for (; at > 0 && moving.head < rows[at - 1].head; --at) rows[at] = rows[at - 1];
    rows[at] = moving;
  }
}

// Stable. Deals the rows into about as many buckets as there are rows, by the highest bits in which
// their heads differ. Each level uses up at least 5 of the 64 bits.
template <typename Ref>
void SortByHead(std::span<Ref> rows,
                std::vector<Ref>& scratch) {  // NOLINT(misc-no-recursion)
  if (rows.size() > kInsertionRows) {
    uint64_t low = rows[0].head;
    uint64_t high = low;
    bool sorted = true;
    for (const Ref& row : rows) {
      sorted &= row.head >= high;
      low = std::min(low, row.head);
      high = std::max(high, row.head);
    }
    if (sorted) return;
    const int bits = std::min(kMaxRadixBits, static_cast<int>(std::bit_width(rows.size())));
    const int shift = std::max(0, static_cast<int>(std::bit_width(high - low)) - bits);
    const size_t buckets = ((high - low) >> shift) + 1;
    std::array<uint32_t, (1U << kMaxRadixBits) + 1> starts;
    std::fill_n(starts.begin(), buckets + 1, 0);
    for (const Ref& row : rows) ++starts[((row.head - low) >> shift) + 1];
    for (size_t i = 1; i < buckets; ++i) starts[i] += starts[i - 1];
    scratch.assign(rows.begin(), rows.end());
    for (const Ref& row : scratch) rows[starts[(row.head - low) >> shift]++] = row;
    for (size_t i = 0, begin = 0; i < buckets; begin = starts[i++]) {
      if (starts[i] - begin > kInsertionRows)
        SortByHead(rows.subspan(begin, starts[i] - begin), scratch);
    }
  }
  InsertionSortByHead(rows);
}

// From where the keys part, at `from` or however much later. Gives that place.
template <typename Ref>
size_t TakeNextHeads(std::span<Ref> rows, size_t from) {
  const auto rest = [](const Ref& ref, size_t at) {
    return ref.row->key().substr(std::min<size_t>(ref.row->key_size, at));
  };
  size_t shared = SIZE_MAX;
  for (size_t i = 1; i < rows.size() && shared > 0; ++i)
    shared = std::min(shared, SharedBytes(rest(rows[0], from), rest(rows[i], from)));
  for (Ref& ref : rows) ref.head = KeyHead(rest(ref, from + shared));
  return from + shared;
}

// The heads are of the keys' bytes from `depth` on, and the bytes before agree. A RowRef that a
// newer one replaces is set to null.
template <typename Ref>
void SortFrom(std::span<Ref> rows, size_t depth, int round,
              std::vector<Ref>& scratch) {  // NOLINT(misc-no-recursion)
  SortByHead(rows, scratch);
  // Ties are settled by the rows themselves, whose cache misses overlap here.
  for (size_t i = 1; round == 0 && i < std::min(rows.size(), kPrefetchedRows); ++i) {
    if (rows[i].head != rows[i - 1].head) continue;
    rows[i - 1].row->Prefetch(2 * kLineBytes);
    rows[i].row->Prefetch(2 * kLineBytes);
  }
  for (size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    const uint64_t head = rows[begin].head;
    for (end = begin + 1; end < rows.size() && rows[end].head == head;) ++end;
    const std::span<Ref> tied = rows.subspan(begin, end - begin);
    if (tied.size() == 1) continue;

    const bool longer =
        std::ranges::any_of(tied, [&](const Ref& ref) { return ref.row->key_size > depth + 8; });
    if (longer && round < kMaxRadixRounds) {
      SortFrom(tied, TakeNextHeads(tied, depth + 8), round + 1, scratch);
    } else {
      const auto less = [](const Ref& a, const Ref& b) {
        return KeyLess(a.row->key(), b.row->key());
      };
      if (!std::ranges::is_sorted(tied, less)) std::stable_sort(tied.begin(), tied.end(), less);
      for (size_t i = 1; std::is_same_v<Ref, RowRef> && i < tied.size(); ++i) {
        if (!less(tied[i - 1], tied[i])) tied[i - 1].row = nullptr;
      }
    }
    for (Ref& ref : tied) ref.head = head;
  }
}

}  // namespace

void SortVersions(std::span<VersionRef> rows, std::vector<VersionRef>& scratch) {
  SortFrom(rows, 0, 0, scratch);
}

size_t SortRows(std::span<RowRef> rows, std::vector<RowRef>& scratch) {
  SortFrom(rows, 0, 0, scratch);
  return rows.size() - std::ranges::remove(rows, nullptr, &RowRef::row).size();
}

}  // namespace tidemark::internal

// Keys and values, each a pure function of a number and a few multiplications away from it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "absl/numeric/int128.h"
#include "bench/shape.h"
#include "tidemark/types.h"

namespace tidemark::bench {

// A bijection whose outputs look random.
inline uint64_t Mix(uint64_t x) {
  x = (x + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93;
  return x ^ (x >> 32);
}

// Maps random bits to [0, bound).
inline uint64_t Below(uint64_t bits, uint64_t bound) {
  return absl::Uint128High64(absl::uint128(bits) * bound);
}

inline uint64_t LoadWord(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}
inline uint64_t LoadBigEndian(const char* bytes) { return __builtin_bswap64(LoadWord(bytes)); }
inline void StoreBigEndian(char* bytes, uint64_t number) {
  number = __builtin_bswap64(number);
  std::memcpy(bytes, &number, sizeof number);
}

// Where a row is. Its key is two big-endian numbers.
struct Address {
  Address(uint64_t in_table, uint64_t in_vnode, uint64_t first, uint64_t second)
      : table(static_cast<uint16_t>(in_table)), vnode(static_cast<Vnode>(in_vnode)) {
    StoreBigEndian(bytes.data(), first);
    StoreBigEndian(bytes.data() + kPrefixBytes, second);
  }

  std::string_view key() const { return {bytes.data(), bytes.size()}; }
  uint64_t first() const { return LoadBigEndian(bytes.data()); }
  uint64_t second() const { return LoadBigEndian(bytes.data() + kPrefixBytes); }

  std::array<char, kKeyBytes> bytes{};
  uint16_t table;
  Vnode vnode;
};

// Writes kWideKeyBytes: 12 that all keys share, bytes that follow from the row's first half, and
// then its second half.
inline void StoreWideKey(char* bytes, const Address& row) {
  constexpr std::string_view kShared = "tenant-0042/";
  kShared.copy(bytes, kShared.size());
  uint64_t word = row.first();
  for (size_t at = kShared.size(); at < kWideKeyBytes - sizeof word; at += sizeof word) {
    StoreBigEndian(bytes + at, word);
    word *= 0xd1342543de82ef95;
  }
  StoreBigEndian(bytes + kWideKeyBytes - sizeof word, row.second());
}

// A user key, of less than 128 bytes, that has a list or a map.
struct Owner {
  Vnode vnode;
  std::string_view name;
};

// Row `id` of rows with random keys, in the vnodes that `thread` owns.
inline Address RandomRow(const Shape& shape, uint64_t id, uint32_t thread = 0) {
  const uint64_t first = Mix(id);
  const uint64_t second = Mix(first);
  const uint32_t share = shape.vnodes / shape.threads;
  return {Below(second << 32, shape.tables), uint64_t{thread} * share + Below(second, share), first,
          second};
}

// Rows whose keys are spread evenly at random, and yet can be listed in order: row `id` is in vnode
// id % vnodes, where keys rise with the id.
class OrderedRows {
 public:
  explicit OrderedRows(const Shape& shape)
      : vnodes_(shape.vnodes),
        per_vnode_((shape.rows + vnodes_ - 1) / vnodes_),
        stride_(UINT64_MAX / std::max<uint64_t>(per_vnode_, 1)) {}

  Address Present(uint64_t id) const { return At(id, Mix(id)); }
  Address Absent(uint64_t id) const { return At(id, Mix(~id)); }
  // The first half of a key that has this share of the rows below it.
  uint64_t Percentile(uint32_t percent) const { return per_vnode_ * percent / 100 * stride_; }

 private:
  Address At(uint64_t id, uint64_t bits) const {
    const auto small = static_cast<uint32_t>(id);  // For the faster division.
    return {0, small % vnodes_, small / vnodes_ * stride_ + Below(bits, stride_), Mix(bits)};
  }

  uint32_t vnodes_;
  uint64_t per_vnode_;
  uint64_t stride_;
};

// Values that compress to half: each 100 bytes are 50 random ones, twice. No two are alike.
class Values {
 public:
  explicit Values(size_t size) : size_(size), buffer_(size + 2 * kPiece, '\0') {}

  // Lasts until the next call.
  std::string_view Make(uint64_t seed) {
    for (size_t offset = 0; offset < size_; offset += kPiece) {
      seed = Mix(seed);
      std::array<uint64_t, 7> words{};
      uint64_t word = seed;
      for (uint64_t& out : words) {
        word *= 0xd1342543de82ef95;
        out = word ^ (word >> 32);
      }
      std::memcpy(&buffer_[offset], words.data(), sizeof words);
      std::memcpy(&buffer_[offset + kPiece / 2], words.data(), sizeof words);
    }
    return {buffer_.data(), size_};
  }

 private:
  static constexpr size_t kPiece = 100;

  size_t size_;
  std::string buffer_;
};

// Of all that a run has read, in order.
class Digest {
 public:
  // These take the key's ends, and the value's length and ends: cheap enough for the timed part.
  void AddRow(std::string_view key, std::string_view value) {
    AddValue(value, LoadWord(key.data()) + 3 * LoadWord(&key[key.size() - sizeof(uint64_t)]));
  }
  void AddValue(std::string_view value, uint64_t place = 0) {
    const uint64_t ends =
        value.size() < sizeof(uint64_t)
            ? 5 * static_cast<uint8_t>(value.front()) + 7 * static_cast<uint8_t>(value.back())
            : 5 * LoadWord(value.data()) + 7 * LoadWord(&value[value.size() - sizeof(uint64_t)]);
    Add(place + value.size() + ends);
    ++rows_;
  }
  void Add(uint64_t number) { state_ = (std::rotl(state_, 23) ^ number) * 0x9e3779b97f4a7c15 + 1; }
  void Add(const Digest& other) {
    Add(other.state_);
    rows_ += other.rows_;
  }

  uint64_t rows() const { return rows_; }
  uint64_t value() const { return state_; }
  bool operator==(const Digest&) const = default;

 private:
  uint64_t state_ = 0;
  uint64_t rows_ = 0;
};

}  // namespace tidemark::bench

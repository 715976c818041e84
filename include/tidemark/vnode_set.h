// A set of vnodes, held as sorted ranges. A plain value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tidemark/types.h"

namespace tidemark {

class VnodeSet {
 public:
  struct Interval {
    uint32_t begin;
    uint32_t end;  // Exclusive.
    bool operator==(const Interval&) const = default;
  };

  // Visits the vnodes in rising order.
  class const_iterator {  // NOLINT(readability-identifier-naming): the standard's name.
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = Vnode;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = Vnode;

    const_iterator() = default;
    Vnode operator*() const { return static_cast<Vnode>(interval_->begin + offset_); }
    const_iterator& operator++() {
      if (interval_->begin + ++offset_ == interval_->end) *this = const_iterator(interval_ + 1);
      return *this;
    }
    const_iterator operator++(int) {
      const const_iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const const_iterator&) const = default;

   private:
    friend class VnodeSet;
    explicit const_iterator(const Interval* interval) : interval_(interval) {}
    const Interval* interval_ = nullptr;
    uint32_t offset_ = 0;
  };

  VnodeSet() = default;  // Empty.

  // All that the table has, or that the writer owns. By itself, it holds every number that a Vnode
  // can be, so intersecting with it changes nothing.
  static VnodeSet All();
  static VnodeSet Of(const std::vector<Vnode>& vnodes);
  static VnodeSet Range(uint32_t begin, uint32_t end);  // [begin, end)
  // Worker `index` begins at ceil(index * vnode_count / workers), as with Flink's key groups.
  // Empty if `index` is not below `workers`.
  static VnodeSet Share(uint32_t index, uint32_t workers, uint32_t vnode_count);
  static absl::StatusOr<VnodeSet> Parse(std::string_view text);  // "0-63,128", "all" or "none"

  bool Contains(Vnode vnode) const {
    if (intervals_.size() != 1) return Search(vnode);
    return intervals_[0].begin <= vnode && vnode < intervals_[0].end;
  }
  bool Contains(const VnodeSet& other) const;
  bool Intersects(const VnodeSet& other) const;
  bool is_all() const { return all_; }
  bool empty() const { return intervals_.empty(); }
  size_t size() const;
  // The lowest and the highest vnode of a set that is not empty.
  Vnode front() const { return static_cast<Vnode>(intervals_.front().begin); }
  Vnode back() const { return static_cast<Vnode>(intervals_.back().end - 1); }
  // Sorted, not empty and not adjacent.
  std::span<const Interval> intervals() const { return intervals_; }
  const_iterator begin() const { return const_iterator(intervals_.data()); }
  const_iterator end() const { return const_iterator(intervals_.data() + intervals_.size()); }

  // Adds [begin, end). Takes constant time when ranges come in rising order.
  void Add(uint32_t begin, uint32_t end);
  VnodeSet Union(const VnodeSet& other) const;
  VnodeSet Intersection(const VnodeSet& other) const;
  VnodeSet Difference(const VnodeSet& other) const;
  VnodeSet operator|(const VnodeSet& other) const { return Union(other); }
  VnodeSet operator&(const VnodeSet& other) const { return Intersection(other); }
  VnodeSet operator-(const VnodeSet& other) const { return Difference(other); }
  bool operator==(const VnodeSet&) const = default;

  std::string ToString() const;  // What Parse takes.

 private:
  bool Search(Vnode vnode) const;

  std::vector<Interval> intervals_;
  bool all_ = false;
};

}  // namespace tidemark

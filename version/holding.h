// Which vnodes a store holds, in a table of any size: those that it has, and those made later.
//
// It is a union of parts. Each is one worker's share of a table, narrowed to some vnode numbers. A
// plain value, and cheap to copy.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tidemark/vnode_set.h"

namespace tidemark::internal {

class Holding {
 public:
  struct Part {
    uint32_t index = 0;
    uint32_t count = 1;  // Of workers.
    VnodeSet numbers = VnodeSet::All();
    bool operator==(const Part&) const = default;
  };

  Holding() : Holding({Part{}}) {}  // Everything.
  explicit Holding(std::vector<Part> parts);

  VnodeSet In(uint32_t vnode_count) const;
  // If it is the same numbers whatever the table: those.
  std::optional<VnodeSet> Numbers() const;
  bool is_all() const { return Numbers() == VnodeSet::All(); }
  std::span<const Part> parts() const { return *parts_; }

  Holding Narrowed(const VnodeSet& numbers) const;
  Holding Joined(const Holding& other) const;

  // Like "all", "0-63", "share 1/4" or "share 0/4 + 70-79 of share 1/4".
  std::string ToString() const;
  bool operator==(const Holding& other) const { return *parts_ == *other.parts_; }

 private:
  std::shared_ptr<const std::vector<Part>> parts_;  // By count and index, and one for each.
};

}  // namespace tidemark::internal

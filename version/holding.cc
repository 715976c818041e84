#include "version/holding.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/status.h"

namespace tidemark::internal {

Holding::Holding(std::vector<Part> parts) {
  std::map<std::pair<uint32_t, uint32_t>, VnodeSet> by_share;
  for (Part& part : parts) {
    VnodeSet& numbers = by_share[{part.count, part.index}];
    if (!numbers.is_all()) numbers = part.numbers.is_all() ? part.numbers : numbers | part.numbers;
  }
  parts.clear();
  std::map<uint32_t, uint32_t> whole_shares;
  for (auto& [share, numbers] : by_share) {
    const auto [count, index] = share;
    if (numbers.is_all() && ++whole_shares[count] == count) {
      parts = {Part{}};
      break;
    }
    parts.push_back({index, count, std::move(numbers)});
  }
  parts_ = std::make_shared<const std::vector<Part>>(std::move(parts));
}

VnodeSet Holding::In(uint32_t vnode_count) const {
  VnodeSet vnodes;
  for (const auto& [index, count, numbers] : *parts_)
    vnodes = vnodes | (VnodeSet::Share(index, count, vnode_count) & numbers);
  return vnodes;
}

std::optional<VnodeSet> Holding::Numbers() const {
  if (parts_->size() != 1 || parts_->front().count != 1) return std::nullopt;
  return parts_->front().numbers;
}

Holding Holding::Narrowed(const VnodeSet& numbers) const {
  if (numbers.is_all()) return *this;
  std::vector<Part> parts = *parts_;
  for (Part& part : parts) part.numbers = part.numbers & numbers;
  return Holding(std::move(parts));
}

Holding Holding::Joined(const Holding& other) const {
  std::vector<Part> parts = *parts_;
  parts.insert(parts.end(), other.parts_->begin(), other.parts_->end());
  return Holding(std::move(parts));
}

std::string Holding::ToString() const {
  std::string text;
  for (const auto& [index, count, numbers] : *parts_) {
    if (!text.empty()) text += " + ";
    if (count == 1 || !numbers.is_all()) text += Cat(numbers.ToString(), count == 1 ? "" : " of ");
    if (count > 1) text += Cat("share ", index, "/", count);
  }
  return text;
}

}  // namespace tidemark::internal

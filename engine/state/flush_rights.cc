#include "engine/state/flush_rights.h"

#include "base/status.h"

namespace tidemark::internal {

FlushRights::Held::~Held() {
  if (tables_.empty()) return;
  const MutexLock lock(rights_.mutex_);
  for (const TableId table : tables_) TM_CHECK(rights_.held_.erase(table) == 1);
  rights_.released_.notify_all();
}

void FlushRights::Held::TakeSome(std::vector<TableId>& wanted) {
  tables_.reserve(tables_.size() + wanted.size());
  const MutexLock lock(rights_.mutex_);
  const auto take = [&](TableId table) {
    rights_.mutex_.AssumeHeld();
    if (!rights_.held_.try_emplace(table).second) return false;
    tables_.push_back(table);
    return true;
  };
  while (std::erase_if(wanted, take) == 0)
    rights_.executor_.Wait(rights_.mutex_, rights_.released_);
}

void FlushRights::Held::FixThrough(VersionNumber record) {
  const MutexLock lock(rights_.mutex_);
  for (const TableId table : tables_) rights_.held_.at(table) = record;
}

bool FlushRights::IsHeld(TableId table) const {
  const MutexLock lock(mutex_);
  return held_.contains(table);
}

VersionNumber FlushRights::FixedThrough(TableId table) const {
  const MutexLock lock(mutex_);
  const auto it = held_.find(table);
  return it == held_.end() ? 0 : it->second;
}

}  // namespace tidemark::internal

// Knows objects without keeping them alive. Thread-safe.
#pragma once

#include <memory>
#include <vector>

#include "base/mutex.h"

namespace tidemark::internal {

template <typename T>
class WeakList {
 public:
  void Add(const std::shared_ptr<T>& item) {
    const MutexLock lock(mutex_);
    if (items_.size() == items_.capacity()) {
      std::erase_if(items_, [](const auto& known) { return known.expired(); });
      items_.reserve(2 * items_.size());
    }
    items_.push_back(item);
  }

  std::vector<std::shared_ptr<T>> Living() const {
    std::vector<std::shared_ptr<T>> living;
    const MutexLock lock(mutex_);
    living.reserve(items_.size());
    for (const auto& known : items_) {
      if (auto item = known.lock()) living.push_back(std::move(item));
    }
    return living;
  }

 private:
  mutable Mutex mutex_;
  std::vector<std::weak_ptr<T>> items_ TM_GUARDED_BY(mutex_);
};

}  // namespace tidemark::internal

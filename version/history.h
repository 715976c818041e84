// An immutable sequence that grows at the back and shrinks at either end in amortised constant
// time.
//
// Copies share one array and see different windows of it. A slot is written once, by the first copy
// that grows into it; any other copy moves to an array of its own. Thread-safe, like any value.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace tidemark::internal {

template <typename T>
class History {
 public:
  bool empty() const { return begin_ == end_; }
  size_t size() const { return end_ - begin_; }
  const T& operator[](size_t index) const { return *array_->slots[begin_ + index]; }
  const T& front() const { return (*this)[0]; }
  const T& back() const { return (*this)[size() - 1]; }

  void PushBack(T item) {
    size_t unclaimed = end_;
    if (!array_ || end_ == array_->slots.size() ||
        !array_->claimed.compare_exchange_strong(unclaimed, end_ + 1)) {
      auto array = std::make_shared<Array>(2 * size() + 2, size() + 1);
      for (size_t i = 0; i < size(); ++i) array->slots[i] = array_->slots[begin_ + i];
      array_ = std::move(array);
      end_ = size();
      begin_ = 0;
    }
    array_->slots[end_++] = std::make_shared<const T>(std::move(item));
  }

  // Keeps the items from `begin` up to `end`.
  void Narrow(size_t begin, size_t end) {
    end_ = begin_ + end;
    begin_ += begin;
  }

 private:
  struct Array {
    Array(size_t capacity, size_t taken) : slots(capacity), claimed(taken) {}
    std::vector<std::shared_ptr<const T>> slots;
    std::atomic<size_t> claimed;
  };

  std::shared_ptr<Array> array_;
  size_t begin_ = 0;
  size_t end_ = 0;
};

}  // namespace tidemark::internal

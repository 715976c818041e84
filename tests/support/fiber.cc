#include "tests/support/fiber.h"

// Null unless the program is linked with that sanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** frames, const void* stack, size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* frames, const void** stack, size_t* bytes);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace tidemark::test {
namespace {

constexpr size_t kFiberStackBytes = size_t{512} << 10;

thread_local Fiber* resumed_fiber = nullptr;

bool HasAsan() { return __sanitizer_start_switch_fiber != nullptr; }
bool HasTsan() { return __tsan_create_fiber != nullptr; }

}  // namespace

Fiber::Fiber() : stack_(std::make_unique_for_overwrite<char[]>(kFiberStackBytes)) {
  getcontext(&own_);
  own_.uc_stack.ss_sp = stack_.get();
  own_.uc_stack.ss_size = kFiberStackBytes;
  makecontext(&own_, Main, 0);
  own_.uc_stack = {};  // Or AddressSanitizer clears the whole stack's shadow at every switch.
  if (HasTsan()) own_thread_ = __tsan_create_fiber(0);
}

Fiber::~Fiber() {
  if (HasTsan()) __tsan_destroy_fiber(own_thread_);
}

void Fiber::Main() {
  Fiber& self = *resumed_fiber;
  self.Arrive();
  while (true) {
    self.body_();
    self.body_ = nullptr;
    self.Suspend();
  }
}

void Fiber::Resume() {
  resumed_fiber = this;
  void* frames = nullptr;
  if (HasAsan()) __sanitizer_start_switch_fiber(&frames, stack_.get(), kFiberStackBytes);
  if (HasTsan()) {
    caller_thread_ = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(own_thread_, 0);
  }
  swapcontext(&caller_, &own_);
  if (HasAsan()) __sanitizer_finish_switch_fiber(frames, nullptr, nullptr);
}

void Fiber::Suspend() {
  if (HasAsan()) __sanitizer_start_switch_fiber(&own_frames_, caller_stack_, caller_stack_bytes_);
  if (HasTsan()) __tsan_switch_to_fiber(caller_thread_, 0);
  swapcontext(&own_, &caller_);
  Arrive();
}

void Fiber::Arrive() {
  if (HasAsan()) __sanitizer_finish_switch_fiber(own_frames_, &caller_stack_, &caller_stack_bytes_);
}

}  // namespace tidemark::test

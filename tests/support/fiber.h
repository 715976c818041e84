// A stack of its own for a function, so that it can stop in the middle and go on later, all on one
// thread. The sanitizers are told of each switch.
#pragma once

#include <ucontext.h>

#include <cstddef>
#include <functional>
#include <memory>

namespace tidemark::test {

class Fiber {
 public:
  Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  // Gives an idle fiber its next function.
  void Assign(std::function<void()> body) { body_ = std::move(body); }
  bool idle() const { return body_ == nullptr; }

  // From outside: runs the function until it ends or suspends itself.
  void Resume();
  // From within the function.
  void Suspend();

 private:
  static void Main();
  void Arrive();

  std::function<void()> body_;
  std::unique_ptr<char[]> stack_;
  ucontext_t own_{};
  ucontext_t caller_{};

  // Opaque values of the sanitizers.
  const void* caller_stack_ = nullptr;
  size_t caller_stack_bytes_ = 0;
  void* own_frames_ = nullptr;
  void* own_thread_ = nullptr;
  void* caller_thread_ = nullptr;
};

}  // namespace tidemark::test

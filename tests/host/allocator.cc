// Routes this program's allocations through allocation_faults. A sanitizer keeps malloc for itself,
// so under one only operator new fails.
#include <cerrno>
#include <cstdlib>
#include <new>

#include "tests/support/failing_allocations.h"

namespace {

bool AllocationFails() {
  if (!tidemark::test::AllocationScope::Current()) return false;
  tidemark::test::AllocationFaults& faults = tidemark::test::allocation_faults;
  const uint64_t number = ++faults.count;
  if (number < faults.first || number > faults.last) return false;
  errno = ENOMEM;
  return true;
}

}  // namespace

// NOLINTBEGIN: the C library's names and manners.
#ifdef TIDEMARK_OWNS_MALLOC
extern "C" {
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* bytes, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

void* malloc(size_t size) noexcept { return AllocationFails() ? nullptr : __libc_malloc(size); }
void* calloc(size_t count, size_t size) noexcept {
  return AllocationFails() ? nullptr : __libc_calloc(count, size);
}
void* realloc(void* bytes, size_t size) noexcept {
  return AllocationFails() ? nullptr : __libc_realloc(bytes, size);
}
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return AllocationFails() ? nullptr : __libc_memalign(alignment, size);
}
}
#else
void* operator new(size_t size, const std::nothrow_t&) noexcept {
  return AllocationFails() ? nullptr : std::malloc(size);
}
void* operator new(size_t size) {
  if (void* bytes = operator new(size, std::nothrow)) return bytes;
  throw std::bad_alloc();
}
void* operator new[](size_t size) { return operator new(size); }
void* operator new[](size_t size, const std::nothrow_t& quietly) noexcept {
  return operator new(size, quietly);
}
void operator delete(void* bytes) noexcept { std::free(bytes); }
void operator delete(void* bytes, size_t) noexcept { std::free(bytes); }
void operator delete[](void* bytes) noexcept { std::free(bytes); }
void operator delete[](void* bytes, size_t) noexcept { std::free(bytes); }
#endif
// NOLINTEND

#include "base/raw_bytes.h"

#include <sys/mman.h>

#include <new>

#include "base/coding.h"

namespace tidemark::internal {
namespace {

constexpr size_t kHeaderBytes = 16;  // It holds the size of its pages, or 0.

}  // namespace

RawBytes NewRawBytes(size_t size, size_t own_pages_from) {
  size += kHeaderBytes;
  void* const start = size < own_pages_from ? ::operator new(size)
                                            : mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  StoreFixed(static_cast<char*>(start), size < own_pages_from ? 0 : size);
  return RawBytes(static_cast<char*>(start) + kHeaderBytes);
}

void RawBytesDeleter::operator()(char* bytes) const {
  char* const start = bytes - kHeaderBytes;
  if (const auto size = LoadFixed<size_t>(start); size == 0) {
    ::operator delete(start);
  } else {
    munmap(start, size);
  }
}

}  // namespace tidemark::internal

#include "sst/compression.h"

#include <lz4.h>
#include <sched.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <array>
#include <atomic>
#include <new>

#include "base/byte_buffer.h"

namespace tidemark::internal {
namespace {

constexpr int kZstdLevel = 1;

// Contexts are costly to make, so each processor keeps its last one. They are in no thread_local
// and under no lock, and are never destroyed: a store may be used after a fork, or while the
// process exits.
template <typename Context, Context* (*kCreate)(), size_t (*kFree)(Context*)>
class ContextPool {
 public:
  // Gives what `call(context)` gives: a size, or one of zstd's errors.
  template <typename Call>
  size_t Use(Call call) {
    std::atomic<Context*>& kept = slots_[static_cast<unsigned>(sched_getcpu()) % kSlots].context;
    Context* context = kept.exchange(nullptr);
    if (context == nullptr) context = kCreate();
    if (context == nullptr) throw std::bad_alloc();
    const size_t result = call(context);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) {
      kFree(context);
      throw std::bad_alloc();
    }
    kFree(kept.exchange(context));
    return result;
  }

 private:
  static constexpr size_t kSlots = 64;
  struct alignas(64) Slot {
    std::atomic<Context*> context = nullptr;
  };
  std::array<Slot, kSlots> slots_;
};

constinit ContextPool<ZSTD_CCtx, ZSTD_createCCtx, ZSTD_freeCCtx> compressors;
constinit ContextPool<ZSTD_DCtx, ZSTD_createDCtx, ZSTD_freeDCtx> decompressors;

}  // namespace

size_t Compress(Codec codec, std::string_view in, std::span<char> out) {
  if (codec == Codec::kLz4) {
    return static_cast<size_t>(LZ4_compress_default(
        in.data(), out.data(), static_cast<int>(in.size()), static_cast<int>(out.size())));
  }
  const size_t size = compressors.Use([&](ZSTD_CCtx* context) {
    return ZSTD_compressCCtx(context, out.data(), out.size(), in.data(), in.size(), kZstdLevel);
  });
  return ZSTD_isError(size) != 0 ? 0 : size;
}

bool Decompress(Codec codec, std::string_view in, std::span<char> out) {
  if (codec == Codec::kNone) {
    CopyBytes(out.data(), in);
    return true;
  }
  if (codec == Codec::kLz4) {
    const auto size = static_cast<int>(out.size());
    return LZ4_decompress_safe(in.data(), out.data(), static_cast<int>(in.size()), size) == size;
  }
  return out.size() == decompressors.Use([&](ZSTD_DCtx* context) {
    return ZSTD_decompressDCtx(context, out.data(), out.size(), in.data(), in.size());
  });
}

}  // namespace tidemark::internal

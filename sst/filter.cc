#include "sst/filter.h"

namespace tidemark::internal {

#ifdef __x86_64__
[[gnu::target("avx2")]] void Filter::SetBitsWithAvx2(std::span<const KeyHash> hashes,
                                                     std::span<char> lines) {
  using Line [[gnu::vector_size(kLineBytes)]] = uint64_t;
  constexpr Line kOnes = {1, 1, 1, 1};
  for (const KeyHash hash : hashes) {
    const Line fields = (Line{} + FieldsOf(hash)) << Line{0, 12, 24, 36};
    char* const at = &lines[LineOffset(hash, lines.size())];
    Line line;
    std::memcpy(&line, at, sizeof line);
    line |= kOnes << (fields >> 58) | kOnes << (fields >> 52 & 63);
    std::memcpy(at, &line, sizeof line);
  }
}
#endif

void Filter::Build(std::span<const KeyHash> hashes, ByteBuffer& out,
                   [[maybe_unused]] Instructions instructions) {
  const size_t size = LinesFor(hashes.size()) * kLineBytes;
  char* const bytes = out.Reserve(size);
  std::memset(bytes, 0, size);
  out.Advance(size);
#ifdef __x86_64__
  if (instructions == Instructions::kAvx2) {
    SetBitsWithAvx2(hashes, {bytes, size});
    return;
  }
#endif
  for (const KeyHash hash : hashes) {
    char* const line = bytes + LineOffset(hash, size);
    for (size_t i = 0; i < kWords; ++i)
      StoreFixed(line + 8 * i, LoadFixed<uint64_t>(line + 8 * i) | BitsOf(hash, i));
  }
}

}  // namespace tidemark::internal

#include "sst/filter.h"

namespace tidemark::internal {

#ifdef __x86_64__
namespace {

using Line [[gnu::vector_size(Filter::kLineBytes)]] = uint64_t;

// Filter::BitsOf, for all four words.
[[gnu::target("avx2")]] Line LineOfBits(uint64_t fields) {
  constexpr Line kOnes = {1, 1, 1, 1};
  const Line shifted = (Line{} + fields) << Line{0, 12, 24, 36};
  return kOnes << (shifted >> 58) | kOnes << (shifted >> 52 & 63);
}

}  // namespace

[[gnu::target("avx2")]] bool Filter::HasBitsWithAvx2(const char* at, uint64_t fields) {
  Line line;
  std::memcpy(&line, at, sizeof line);
  const Line missing = LineOfBits(fields) & ~line;
  return (missing[0] | missing[1] | missing[2] | missing[3]) == 0;
}

[[gnu::target("avx2")]] void Filter::SetBitsWithAvx2(std::span<const KeyHash> hashes,
                                                     std::span<char> lines) {
  for (const KeyHash hash : hashes) {
    char* const at = &lines[LineOffset(hash, lines.size())];
    Line line;
    std::memcpy(&line, at, sizeof line);
    line |= LineOfBits(FieldsOf(hash));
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

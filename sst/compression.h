// LZ4 and zstd, for one block at a time. Thread-safe. Lack of memory is std::bad_alloc.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace tidemark::internal {

enum class Codec : uint8_t { kNone = 0, kLz4 = 1, kZstd = 2 };

// The compressed size, or 0 if it is above out.size(). The codec is not kNone.
size_t Compress(Codec codec, std::string_view in, std::span<char> out);
// Whether `in` decodes to exactly as much as `out` holds.
bool Decompress(Codec codec, std::string_view in, std::span<char> out);

}  // namespace tidemark::internal

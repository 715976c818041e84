// What every function of the C API does at the border: checking what comes in, and letting no
// exception out.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

#include "base/catching.h"
#include "base/status.h"
#include "tidemark/c.h"
#include "tidemark/types.h"

struct tidemark_error {
  absl::StatusCode code;
  std::string message;
};

namespace tidemark::internal {

using OwnedError = std::unique_ptr<tidemark_error, decltype(&tidemark_error_free)>;

// Null for OK.
tidemark_error* ToError(const absl::Status& status) noexcept;
// Runs `call`, which returns a status.
template <typename Call>
tidemark_error* Guard(const Call& call) noexcept {
  const absl::Status status = Catching([&]() -> absl::Status { return call(); });
  return status.ok() ? nullptr : ToError(status);
}

// Whether an argument points at something, or needs nothing.
template <typename T>
bool IsGiven(T* pointer) {
  return pointer != nullptr;
}
inline bool IsGiven(tidemark_slice slice) { return slice.data != nullptr || slice.size == 0; }

#define TM_REQUIRE(argument)                                 \
  if (!::tidemark::internal::IsGiven(argument)) [[unlikely]] \
  return ::tidemark::internal::InvalidArgument(#argument " is NULL")
#define TM_REQUIRE_ARRAY(array, count) \
  if ((count) != 0) TM_REQUIRE(array)
// A handle that a call gives out is null if the call fails.
#define TM_REQUIRE_OUT(handle) \
  TM_REQUIRE(handle);          \
  *(handle) = nullptr

inline std::string_view View(tidemark_slice slice) {
  return {slice.data == nullptr ? "" : slice.data, slice.size};
}
inline tidemark_slice Slice(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

inline WallTime FromUnixNanos(int64_t nanos) {
  return WallTime(std::chrono::floor<WallTime::duration>(std::chrono::nanoseconds(nanos)));
}
inline int64_t ToUnixNanos(WallTime time) {
  return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

inline std::chrono::milliseconds FromMillis(uint64_t millis) {
  return std::chrono::milliseconds(std::min<uint64_t>(millis, INT64_MAX));
}

// What a struct's size was in earlier releases, if it has grown.
template <typename Struct>
inline constexpr size_t kEarlierSize = sizeof(Struct);
template <>
inline constexpr size_t kEarlierSize<tidemark_table_options> =
    offsetof(tidemark_table_options, key_format);

template <>
inline constexpr size_t kEarlierSize<tidemark_options> =
    offsetof(tidemark_options, without_durability);

template <>
inline constexpr size_t kEarlierSize<tidemark_runtime_options> =
    offsetof(tidemark_runtime_options, cache_directory);

template <>
inline constexpr size_t kEarlierSize<tidemark_s3_options> =
    offsetof(tidemark_s3_options, discover_credentials);

// Refuses a `struct_size` that no later release of the struct can come to have.
absl::Status CheckStructSize(size_t struct_size, size_t ours);

// The caller's options as this release knows them. Fields that the caller's struct lacks are zero.
// Those that ours lacks must be zero, as ignoring a setting would give a wrong answer.
//
// A struct ends without padding, so that every new field lies past the older struct's size.
template <typename Struct>
absl::StatusOr<Struct> ReadOptions(const Struct* given) {
  Struct known{};
  if (given == nullptr) return known;
  size_t size = 0;
  std::memcpy(&size, given, sizeof size);
  if (size != kEarlierSize<Struct>) TM_RETURN_IF_ERROR(CheckStructSize(size, sizeof known));
  const std::string_view bytes(reinterpret_cast<const char*>(given), size);
  if (const size_t at = bytes.find_first_not_of('\0', sizeof known); at != std::string_view::npos) {
    return InvalidArgument("the options set a field at offset ", at, ", which Tidemark ",
                           LibraryVersion(), " does not have; use a later library");
  }
  std::memcpy(&known, given, std::min(size, sizeof known));
  return known;
}

// Fills as much of the caller's struct as its `struct_size` says there is.
template <typename Struct>
absl::Status WriteOptions(Struct known, Struct* given) {
  std::memcpy(&known.struct_size, given, sizeof known.struct_size);
  if (known.struct_size != kEarlierSize<Struct>)
    TM_RETURN_IF_ERROR(CheckStructSize(known.struct_size, sizeof known));
  std::memset(given, 0, known.struct_size);
  std::memcpy(given, &known, std::min(known.struct_size, sizeof known));
  return absl::OkStatus();
}

// The C++ enumerator at a C enumerator's place in `values`.
template <typename Enum, size_t kCount>
absl::StatusOr<Enum> ReadEnum(uint32_t given, const std::array<Enum, kCount>& values,
                              std::string_view field) {
  if (given < kCount) return values[given];
  return InvalidArgument(field, " is ", given, "; it takes 0 to ", kCount - 1);
}

}  // namespace tidemark::internal

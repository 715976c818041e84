// Making and passing on errors. A message says what happened, to what, and what would work.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace tidemark::internal {

// absl::StrCat that also takes std::string_view, which not every build of Abseil does. The library
// has no use for absl::StrFormat: it allocates in a destructor, and so aborts for lack of memory.
template <typename... Parts>
std::string Cat(const Parts&... parts) {
  const auto adapt = []<typename Part>(const Part& part) -> decltype(auto) {
    if constexpr (std::is_same_v<Part, std::string_view>) {
      return absl::string_view(part.data(), part.size());
    } else {
      return (part);
    }
  };
  return absl::StrCat(adapt(parts)...);
}

// Called like Cat, gives a status of one code.
template <absl::StatusCode kCode>
struct ErrorMaker {
  template <typename... Parts>
  [[gnu::cold, gnu::noinline]] absl::Status operator()(const Parts&... parts) const {
    return {kCode, Cat(parts...)};
  }
};

// NOLINTBEGIN(readability-identifier-naming): they are called as functions.
inline constexpr ErrorMaker<absl::StatusCode::kAborted> Aborted;
inline constexpr ErrorMaker<absl::StatusCode::kAlreadyExists> AlreadyExists;
inline constexpr ErrorMaker<absl::StatusCode::kDataLoss> DataLoss;
inline constexpr ErrorMaker<absl::StatusCode::kFailedPrecondition> FailedPrecondition;
inline constexpr ErrorMaker<absl::StatusCode::kInvalidArgument> InvalidArgument;
inline constexpr ErrorMaker<absl::StatusCode::kNotFound> NotFound;
inline constexpr ErrorMaker<absl::StatusCode::kOutOfRange> OutOfRange;
inline constexpr ErrorMaker<absl::StatusCode::kPermissionDenied> PermissionDenied;
inline constexpr ErrorMaker<absl::StatusCode::kResourceExhausted> ResourceExhausted;
inline constexpr ErrorMaker<absl::StatusCode::kUnavailable> Unavailable;
inline constexpr ErrorMaker<absl::StatusCode::kUnknown> Unknown;
// NOLINTEND(readability-identifier-naming)

// The same code, with "`context`: " before the message.
inline absl::Status WithContext(const absl::Status& status, std::string_view context) {
  return status.ok() ? status : absl::Status(status.code(), Cat(context, ": ", status.message()));
}

[[noreturn, gnu::cold]] inline void CheckFailed(const char* file, int line, const char* condition) {
  std::fprintf(stderr, "%s:%d: Tidemark's own invariant is broken: %s\n", file, line, condition);
  std::abort();
}

}  // namespace tidemark::internal

// For our own bugs only: never for input, stored bytes or storage. It stays on in release builds.
#define TM_CHECK(condition)           \
  ((condition) ? static_cast<void>(0) \
               : ::tidemark::internal::CheckFailed(__FILE__, __LINE__, #condition))

// The same, for checks that cost too much there. The sanitized builds have them.
#ifdef NDEBUG
#define TM_DCHECK(condition) static_cast<void>(sizeof(condition))
#else
#define TM_DCHECK TM_CHECK
#endif

#define TM_RETURN_IF_ERROR(expression)                                         \
  do {                                                                         \
    if (::absl::Status tm_status = (expression); !tm_status.ok()) [[unlikely]] \
      return tm_status;                                                        \
  } while (false)

#define TM_JOIN_TOKENS(a, b) a##b
#define TM_JOIN(a, b) TM_JOIN_TOKENS(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TM_ASSIGN_OR_RETURN(target, expression)               \
  auto TM_JOIN(tm_result_, __LINE__) = (expression);          \
  if (!TM_JOIN(tm_result_, __LINE__).ok()) [[unlikely]]       \
    return std::move(TM_JOIN(tm_result_, __LINE__)).status(); \
  target = *std::move(TM_JOIN(tm_result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

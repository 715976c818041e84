// Assertions on statuses.
#pragma once

#include <gtest/gtest.h>

#include "base/status.h"

namespace tidemark::test {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Whether `status` has this code, and a message that holds `part`.
testing::AssertionResult HasCode(const absl::Status& status, absl::StatusCode code,
                                 std::string_view part = {});

// The value. An error ends the test, by throwing.
void ThrowIfError(const absl::Status& status);
template <typename T>
T Must(absl::StatusOr<T> result) {
  ThrowIfError(result.status());
  return *std::move(result);
}

}  // namespace tidemark::test

#define EXPECT_CODE(result, code, ...)                                      \
  EXPECT_TRUE(::tidemark::test::HasCode(::tidemark::test::StatusOf(result), \
                                        absl::StatusCode::code __VA_OPT__(, ) __VA_ARGS__))
#define EXPECT_OK(result) EXPECT_CODE(result, kOk)
#define ASSERT_OK(result) \
  ASSERT_TRUE(::tidemark::test::HasCode(::tidemark::test::StatusOf(result), absl::StatusCode::kOk))

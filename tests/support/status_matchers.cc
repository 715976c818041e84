#include "tests/support/status_matchers.h"

#include <stdexcept>

namespace tidemark::test {

testing::AssertionResult HasCode(const absl::Status& status, absl::StatusCode code,
                                 std::string_view part) {
  if (status.code() == code && std::string(status.message()).find(part) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "got " << status << "; wanted " << code << " " << part;
}

void ThrowIfError(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

}  // namespace tidemark::test

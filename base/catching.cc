#include "base/catching.h"

namespace tidemark::internal {
namespace {

absl::Status StatusIfRoom(absl::StatusCode code, const char* message) noexcept {
  absl::Status status(code, "");  // Without a message it takes no memory.
  Attempt([&] { status = absl::Status(code, message); });
  return status;
}

}  // namespace

absl::Status StatusOfException() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return StatusIfRoom(absl::StatusCode::kResourceExhausted, "out of memory");
  } catch (const std::length_error&) {
    return StatusIfRoom(absl::StatusCode::kResourceExhausted, "out of memory");
  } catch (const std::exception& exception) {
    return StatusIfRoom(absl::StatusCode::kInternal, exception.what());
  } catch (...) {
    return StatusIfRoom(absl::StatusCode::kInternal, "a callback threw an exception");
  }
}

}  // namespace tidemark::internal

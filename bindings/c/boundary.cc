#include "bindings/c/boundary.h"

#include <exception>
#include <new>
#include <stdexcept>

#include "tidemark/runtime.h"

namespace tidemark::internal {
namespace {

static_assert(TIDEMARK_MAX_KEY_BYTES == kMaxKeyBytes && TIDEMARK_MAX_VALUE_BYTES == kMaxValueBytes);
static_assert(TIDEMARK_MAX_METADATA_BYTES == kMaxMetadataBytes);
static_assert(TIDEMARK_MAX_TABLE_NAME_BYTES == kMaxTableNameBytes);
static_assert(TIDEMARK_MAX_VNODE_COUNT == kMaxVnodeCount);
static_assert(TIDEMARK_MIN_MEMORY_BYTES == kMinMemoryBytes);

// No options struct will come near this; a larger size was never set.
constexpr size_t kMaxStructSize = 4096;

// The errors that need no memory. They are never freed, nor destroyed at exit.
template <absl::StatusCode kCode>
tidemark_error* LastingError() noexcept {
  alignas(tidemark_error) static std::array<std::byte, sizeof(tidemark_error)> room;
  static auto* const kError = new (room.data()) tidemark_error{kCode, "out of memory"};
  return kError;
}
tidemark_error* OutOfMemory() noexcept {
  return LastingError<absl::StatusCode::kResourceExhausted>();
}
tidemark_error* InDoubt() noexcept { return LastingError<absl::StatusCode::kUnknown>(); }

tidemark_error* NewError(absl::StatusCode code, std::string_view message) noexcept {
  std::unique_ptr<tidemark_error> error;
  if (Attempt([&] {
        error = std::make_unique<tidemark_error>(tidemark_error{code, std::string(message)});
      }))
    return error.release();
  // RESOURCE_EXHAUSTED would say that nothing was done.
  return code == absl::StatusCode::kUnknown ? InDoubt() : OutOfMemory();
}

}  // namespace

tidemark_error* ToError(const absl::Status& status) noexcept {
  if (status.ok()) return nullptr;
  return NewError(status.code(), {status.message().data(), status.message().size()});
}

absl::Status CheckStructSize(size_t struct_size, size_t ours) {
  if (struct_size >= ours && struct_size <= kMaxStructSize && struct_size % sizeof(size_t) == 0) {
    return absl::OkStatus();
  }
  return InvalidArgument("struct_size is ", struct_size, "; set it to the sizeof of its struct");
}

extern "C" {

const char* tidemark_version() {
  return LibraryVersion().data();  // NOLINT(bugprone-suspicious-stringview-data-usage): a literal.
}

tidemark_code tidemark_error_code(const tidemark_error* error) {
  return error == nullptr ? TIDEMARK_OK : static_cast<tidemark_code>(error->code);
}

const char* tidemark_error_message(const tidemark_error* error) {
  return error == nullptr ? "" : error->message.c_str();
}

tidemark_error* tidemark_error_new(uint32_t code, const char* message) {
  if (code == TIDEMARK_OK) return nullptr;
  return NewError(static_cast<absl::StatusCode>(
                      code <= TIDEMARK_DATA_LOSS ? code : uint32_t{TIDEMARK_INTERNAL}),
                  message == nullptr ? "" : message);
}

void tidemark_error_free(tidemark_error* error) {
  if (error != OutOfMemory() && error != InDoubt()) delete error;
}

}  // extern "C"
}  // namespace tidemark::internal

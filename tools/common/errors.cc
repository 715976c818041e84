#include "tools/common/errors.h"

#include <cerrno>
#include <system_error>

#include "absl/strings/str_replace.h"

namespace tidemark::tools {
namespace {

absl::StatusCode CodeOf(int error) {
  switch (error) {
    case ENOENT:
    case ENOTDIR:
      return absl::StatusCode::kNotFound;
    case EISDIR:
    case ENAMETOOLONG:
      return absl::StatusCode::kInvalidArgument;
    case EACCES:
    case EPERM:
    case EROFS:
      return absl::StatusCode::kPermissionDenied;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return absl::StatusCode::kResourceExhausted;
    default:
      return absl::StatusCode::kUnavailable;
  }
}

}  // namespace

std::string Excerpt(std::string_view bytes) {
  constexpr size_t kShownBytes = 60;
  return bytes.size() <= kShownBytes ? Quote(bytes) : Quote(bytes.substr(0, kShownBytes)) + "...";
}

std::string OneLine(std::string_view text) {
  return absl::StrReplaceAll(Escape(text), {{"\\\\", "\\"}});
}

std::string ErrorLine(const absl::Status& status) {
  return Cat("error: ", absl::StatusCodeToString(status.code()), ": ",
             OneLine(std::string(status.message())));
}

absl::Status SystemError(std::string_view action) {
  const int error = errno;
  return {CodeOf(error), Cat(action, ": ", std::generic_category().message(error))};
}

}  // namespace tidemark::tools

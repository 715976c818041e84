// The library's ways of making text and errors, under the same names in the programs.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "base/text.h"

namespace tidemark::tools {

using internal::Cat;
using internal::DataLoss;
using internal::Escape;
using internal::FailedPrecondition;
using internal::InvalidArgument;
using internal::NotFound;
using internal::Quote;
using internal::WithContext;

// Quote, of no more than fits in a message.
std::string Excerpt(std::string_view bytes);

// `text` with \xNN for control characters and for what is not UTF-8. Nothing else changes.
std::string OneLine(std::string_view text);

// "error: CODE: message", on one line and without its end.
std::string ErrorLine(const absl::Status& status);

// For a system call that has just failed: "`action`: " and what errno says.
absl::Status SystemError(std::string_view action);

}  // namespace tidemark::tools

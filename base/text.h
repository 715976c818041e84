// Users' bytes, and times, as text that is safe on a terminal, in a log and in an error message.
#pragma once

#include <string>
#include <string_view>

#include "tidemark/types.h"

namespace tidemark::internal {

// Bare if the bytes match [A-Za-z0-9_./:@+-]+. Otherwise in double quotes, with \", \\, and \xNN
// for control characters and for what is not UTF-8.
std::string Quote(std::string_view bytes);

// Valid UTF-8 without control characters, using \\ and \xNN. For formats that do their own quoting.
std::string Escape(std::string_view bytes);

bool IsUtf8(std::string_view bytes);

// Whether they are valid UTF-8 without control characters.
bool IsPrintable(std::string_view bytes);

// Like 2026-01-02T03:04:05.678Z.
std::string TimeText(WallTime time);

}  // namespace tidemark::internal

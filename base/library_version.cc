#include "tidemark/types.h"

namespace tidemark {

std::string_view LibraryVersion() { return TIDEMARK_VERSION; }

}  // namespace tidemark

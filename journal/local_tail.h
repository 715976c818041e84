// Follows a local journal by reading only the records that are new. Wherever something is other
// than it expects, it reads the whole journal anew, which tells damage from a cut or a new store.
#pragma once

#include <memory>

#include "journal/journal.h"
#include "storage/local_folder.h"

namespace tidemark::internal {

std::unique_ptr<JournalTail> NewLocalTail(LocalFolder folder);

}  // namespace tidemark::internal

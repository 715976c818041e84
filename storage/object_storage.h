// Storage with no lock and no rename, where the one atomic step is to put an object if its name is
// free. This is all that a journal needs of a bucket.
//
// Reads and listings see every write that finished before they began. A request that failed may
// still take effect, at any later time.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/storage.h"

namespace tidemark::internal {

enum class PutOutcome : uint8_t {
  kCreated,
  kTaken,  // Perhaps by this very call, if the reply to an earlier attempt was lost.
};

// Thread-safe.
class ObjectStorage : public Storage {
 public:
  virtual absl::StatusOr<std::string> Get(std::string_view name) = 0;
  // UNKNOWN if the object may be there, now or later. After PERMISSION_DENIED it is not, if the
  // server is to be believed: there may have been no right to look. After any other error it is
  // not.
  virtual absl::StatusOr<PutOutcome> PutIfAbsent(std::string_view name, std::string_view bytes) = 0;
  // The same, for an object that does no harm if it arrives after all. Never UNKNOWN.
  virtual absl::StatusOr<PutOutcome> PutHarmless(std::string_view name, std::string_view bytes) = 0;
  // As List, but it may leave out all names up to `after`.
  virtual absl::StatusOr<std::vector<StoredFile>> ListAfter(std::string_view folder,
                                                            std::string_view after) = 0;
  // The names of the objects and folders that lie directly at the location. Of very many, some.
  virtual absl::StatusOr<std::vector<std::string>> ListTop() = 0;
};

}  // namespace tidemark::internal

// Writing an object of any size in bounded memory: one PUT for a small one, else a multipart
// upload.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "storage/s3/client.h"
#include "storage/storage.h"

namespace tidemark::internal {

// The least that S3 allows, and all that an upload holds in memory.
inline constexpr size_t kS3PartBytes = size_t{5} << 20;

// The object appears, whole, with Finish. Destroying an unfinished upload frees its parts.
std::unique_ptr<WritableFile> NewUpload(std::shared_ptr<S3Client> client, std::string name);

}  // namespace tidemark::internal

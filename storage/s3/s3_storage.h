// The objects under s3://bucket/prefix, on any server that speaks S3.
#pragma once

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "storage/object_storage.h"
#include "storage/s3/client.h"
#include "tidemark/options.h"

namespace tidemark::internal {

// Makes no request.
absl::StatusOr<std::shared_ptr<ObjectStorage>> NewS3Storage(std::string_view location,
                                                            const S3Options& options,
                                                            S3Context context);

}  // namespace tidemark::internal

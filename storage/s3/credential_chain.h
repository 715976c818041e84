// Who is asking, found in the order of AWS's own tools.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "storage/s3/context.h"
#include "storage/s3/settings.h"
#include "tidemark/options.h"

namespace tidemark::internal {

// Sends no request and runs no program unless `options.discover_credentials`. PERMISSION_DENIED if
// there are none or they are refused, and UNAVAILABLE if their source may answer later.
absl::StatusOr<S3Credentials> FindCredentials(const S3Options& options, const S3Context& context);

// Whether a container's token may be sent there: over TLS, to this machine, or to the agents of
// ECS and EKS.
bool MayServeContainer(const Origin& origin);

}  // namespace tidemark::internal

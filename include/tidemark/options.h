// How a store is opened.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tidemark/runtime.h"
#include "tidemark/types.h"

namespace tidemark {

struct S3Credentials {
  std::string access_key_id = {};
  std::string secret_access_key = {};
  std::string session_token = {};
  std::optional<WallTime> expires = {};
};

// For locations like s3://bucket/prefix. What is left empty comes from the AWS_* variables, and
// then from the shared credentials file.
struct S3Options {
  std::string endpoint = {};  // Like "https://host:9000".
  std::string region = {};
  std::optional<S3Credentials> credentials = {};
  // For credentials that expire: called, from any thread, at first and before they do.
  std::function<absl::StatusOr<S3Credentials>()> refresh_credentials = {};
  // Looks for a role as AWS's tools do, which may run a credential_process and contact STS, a
  // container's agent or the instance metadata service.
  bool discover_credentials = false;
  std::string kms_key_id = {};  // Encrypts new objects. Default: the bucket's own rule.
  // An attempt fails once its line has stood still for this long. The next one waits twice as long.
  std::chrono::milliseconds timeout = std::chrono::seconds(10);
  // A request is repeated for this long after its first failure.
  std::chrono::milliseconds retry_for = std::chrono::seconds(20);
};

struct Options {
  bool create_if_missing = true;
  bool read_only = false;  // Takes no lock and writes nothing; works beside a live writer.
  std::shared_ptr<Runtime> runtime = {};  // Default: one of its own.
  // Called from any thread, one call at a time. It must not call the store. Default: silent.
  std::function<void(std::string_view line)> log = {};
  S3Options s3 = {};
  // If false, a new local store syncs nothing: it outlasts its process, and is refused once the
  // machine has restarted. It is for a host that keeps the checkpoints. A store is always opened
  // for writing the way it was made.
  bool durable = true;
};

}  // namespace tidemark

// Where a bucket is and who is asking: from the options, then the AWS_* variables, then the shared
// files. Nothing here touches the network.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tidemark/options.h"

namespace tidemark::internal {

// What the process knows of its user. Thread-safe.
struct Surroundings {
  static Surroundings OfProcess();

  std::function<std::string(const std::string& name)> variable;  // Empty if it is not set.
  std::function<std::optional<std::string>(const std::string& path)> read_file;
};

struct S3Address {
  std::string bucket;
  std::string prefix;  // Empty, or ends with a slash.
  std::string region;
  std::string scheme;       // "http" or "https".
  std::string host;         // With the port, if one was given.
  std::string bucket_path;  // "/bucket", or empty if the bucket is part of the host.
  std::string service;      // The same for all buckets between which the server can copy.
  std::string ca_bundle;
};

// `location` is s3://bucket/prefix. INVALID_ARGUMENT says which setting is wrong.
absl::StatusOr<S3Address> FindAddress(std::string_view location, const S3Options& options,
                                      const Surroundings& surroundings);

// From the variables, or else the files. PERMISSION_DENIED if there are none.
absl::StatusOr<S3Credentials> FindCredentials(const Surroundings& surroundings);

}  // namespace tidemark::internal

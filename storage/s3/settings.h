// Where a bucket is: from the options, then the AWS_* variables, then the shared files. Nothing
// here touches the network.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "storage/s3/profiles.h"
#include "tidemark/options.h"

namespace tidemark::internal {

struct Origin {
  std::string Url() const { return scheme + "://" + host; }

  std::string scheme;  // "http" or "https".
  std::string host;    // With the port, if one was given.
};

// `url` has no path. The error calls it `what`.
absl::StatusOr<Origin> ParseOrigin(std::string_view url, std::string_view what);

struct Service {
  Origin origin;
  bool is_aws = false;  // No endpoint is set.
  std::string region;
  std::string ca_bundle;
};

// `name` is "s3" or "sts".
absl::StatusOr<Service> FindService(const std::string& name, const S3Options& options,
                                    const Settings& settings);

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

}  // namespace tidemark::internal

// The credentials to sign with, renewed before they expire.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "storage/s3/settings.h"
#include "tidemark/options.h"

namespace tidemark::internal {

// Thread-safe. One thread renews at a time, while the others go on with what is still valid.
class CredentialCache {
 public:
  using Credentials = std::shared_ptr<const S3Credentials>;

  CredentialCache(const S3Options& options, const Surroundings& surroundings,
                  std::shared_ptr<Clock> clock);

  absl::StatusOr<Credentials> Get();
  // The server calls these expired, whatever our clock says: the next Get asks for others.
  void Expire(const Credentials& credentials);

 private:
  struct Lease {
    bool ValidAt(WallTime now) const {
      return credentials && now < credentials->expires.value_or(WallTime::max());
    }

    Credentials credentials;
    WallTime renew_at;
  };

  Lease Current();
  absl::StatusOr<Credentials> Fetch();

  const std::shared_ptr<Clock> clock_;
  std::function<absl::StatusOr<S3Credentials>()> source_;
  std::mutex renewing_;                 // Taken before `mutex_`.
  std::optional<S3Credentials> first_;  // Under `renewing_`. Used before the source is asked.
  std::mutex mutex_;
  Lease lease_;
};

}  // namespace tidemark::internal

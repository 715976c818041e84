// The credentials to sign with, renewed before they expire.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "storage/s3/context.h"
#include "tidemark/options.h"

namespace tidemark::internal {

// Thread-safe. One thread renews at a time, while the others go on with what is still valid.
class CredentialCache {
 public:
  using Credentials = std::shared_ptr<const S3Credentials>;

  CredentialCache(const S3Options& options, const S3Context& context);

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
  absl::StatusOr<Credentials> Renew(WallTime now) TM_REQUIRES(renewing_);
  absl::StatusOr<Credentials> Fetch() TM_REQUIRES(renewing_);

  const std::shared_ptr<Clock> clock_;
  std::function<absl::StatusOr<S3Credentials>()> source_;
  Mutex renewing_;                                               // Taken before `mutex_`.
  std::optional<S3Credentials> first_ TM_GUARDED_BY(renewing_);  // Used before the source is asked.
  Mutex mutex_;
  Lease lease_ TM_GUARDED_BY(mutex_);
};

}  // namespace tidemark::internal

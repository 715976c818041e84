#include "storage/s3/credentials.h"

#include <algorithm>
#include <utility>

#include "base/catching.h"
#include "base/status.h"
#include "storage/s3/credential_chain.h"

namespace tidemark::internal {
namespace {

constexpr Duration kRenewalMargin = std::chrono::minutes(5);

// Halfway through a short life, so that not every request renews.
WallTime RenewalTime(const S3Credentials& credentials, WallTime now) {
  if (!credentials.expires) return WallTime::max();
  const WallTime end = std::max(*credentials.expires, now);
  return end - std::min<Duration>(kRenewalMargin, (end - now) / 2);
}

}  // namespace

CredentialCache::CredentialCache(const S3Options& options, const S3Context& context)
    : clock_(context.clock) {
  if (options.refresh_credentials) {
    source_ = options.refresh_credentials;
    first_ = options.credentials;
  } else if (options.credentials) {
    source_ = [fixed = *options.credentials] { return fixed; };
  } else {
    source_ = [options, context] { return FindCredentials(options, context); };
  }
}

absl::StatusOr<CredentialCache::Credentials> CredentialCache::Get() {
  const WallTime now = clock_->Now();
  const Lease lease = Current();
  if (!lease.ValidAt(now)) {
    const MutexLock lock(renewing_);
    return Renew(now);
  }
  if (now < lease.renew_at || !renewing_.TryLock()) return lease.credentials;
  const MutexLock lock(renewing_, std::adopt_lock);
  return Renew(now);
}

absl::StatusOr<CredentialCache::Credentials> CredentialCache::Renew(WallTime now) {
  Lease lease = Current();
  if (lease.ValidAt(now) && now < lease.renew_at) return lease.credentials;

  if (absl::StatusOr<Credentials> fetched = Fetch(); fetched.ok()) {
    lease.credentials = *std::move(fetched);
  } else if (!lease.ValidAt(now)) {
    return fetched.status();
  }
  lease.renew_at = RenewalTime(*lease.credentials, now);
  const MutexLock lock(mutex_);
  lease_ = lease;
  return lease.credentials;
}

void CredentialCache::Expire(const Credentials& credentials) {
  const MutexLock lock(mutex_);
  if (lease_.credentials == credentials) lease_ = {};
}

CredentialCache::Lease CredentialCache::Current() {
  const MutexLock lock(mutex_);
  return lease_;
}

absl::StatusOr<CredentialCache::Credentials> CredentialCache::Fetch() {
  const std::optional<S3Credentials> first = std::exchange(first_, std::nullopt);
  const bool use_first = first && clock_->Now() < first->expires.value_or(WallTime::max());
  absl::StatusOr<S3Credentials> fetched = use_first ? *first : Catching(source_);
  if (!fetched.ok()) {
    // Other codes mean other things to our callers: NOT_FOUND would say that there is no store.
    if (absl::IsPermissionDenied(fetched.status()) || absl::IsResourceExhausted(fetched.status()))
      return fetched.status();
    return Unavailable("getting S3 credentials failed: ", fetched.status().ToString());
  }
  if (fetched->access_key_id.empty() || fetched->secret_access_key.empty()) {
    return PermissionDenied("the S3 credentials lack the access key id or the secret key");
  }
  if (!FitsInHeader(fetched->access_key_id) || !FitsInHeader(fetched->session_token)) {
    return PermissionDenied(
        "the S3 access key id or session token holds a space, a line break or other than ASCII");
  }
  return std::make_shared<const S3Credentials>(*std::move(fetched));
}

}  // namespace tidemark::internal

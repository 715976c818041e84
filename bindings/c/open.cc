// Runtimes, and the options with which a store is opened, merged or rescaled.
#include <climits>
#include <vector>

#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"

struct tidemark_runtime {
  std::shared_ptr<tidemark::Runtime> runtime;
};

struct tidemark_s3_reply {
  absl::StatusOr<tidemark::S3Credentials> credentials;
};

namespace tidemark::internal {
namespace {

absl::StatusOr<S3Credentials> ToCredentials(const tidemark_s3_credentials* given) {
  TM_ASSIGN_OR_RETURN(const auto credentials, ReadOptions(given));
  TM_REQUIRE(credentials.access_key_id);
  TM_REQUIRE(credentials.secret_access_key);
  TM_REQUIRE(credentials.session_token);
  S3Credentials result{.access_key_id = std::string(View(credentials.access_key_id)),
                       .secret_access_key = std::string(View(credentials.secret_access_key)),
                       .session_token = std::string(View(credentials.session_token))};
  if (credentials.expires_unix_nanos != 0) {
    result.expires = FromUnixNanos(credentials.expires_unix_nanos);
  }
  return result;
}

absl::StatusOr<S3Options> ToS3Options(const tidemark_s3_options* given) {
  TM_ASSIGN_OR_RETURN(const auto s3, ReadOptions(given));
  TM_REQUIRE(s3.endpoint);
  TM_REQUIRE(s3.region);
  TM_REQUIRE(s3.kms_key_id);
  S3Options result{.endpoint = std::string(View(s3.endpoint)),
                   .region = std::string(View(s3.region)),
                   .discover_credentials = s3.discover_credentials != 0,
                   .kms_key_id = std::string(View(s3.kms_key_id))};
  if (s3.timeout_millis != 0) result.timeout = FromMillis(s3.timeout_millis);
  if (s3.retry_for_millis != 0) result.retry_for = FromMillis(s3.retry_for_millis);
  if (s3.credentials != nullptr) {
    TM_ASSIGN_OR_RETURN(result.credentials, ToCredentials(s3.credentials));
  }
  if (s3.refresh_credentials != nullptr) {
    result.refresh_credentials = [refresh = s3.refresh_credentials,
                                  context = s3.refresh_context]() -> absl::StatusOr<S3Credentials> {
      tidemark_s3_reply reply{
          PermissionDenied("refresh_credentials returned without calling tidemark_s3_reply_set")};
      const OwnedError error(refresh(context, &reply), tidemark_error_free);
      if (error != nullptr) return absl::Status(error->code, error->message);
      return std::move(reply.credentials);
    };
  }
  return result;
}

}  // namespace

absl::StatusOr<std::optional<std::string>> ToMetadata(const tidemark_slice* metadata) {
  if (metadata == nullptr) return std::nullopt;
  TM_REQUIRE(*metadata);
  return std::string(View(*metadata));
}

absl::StatusOr<Options> ToOptions(const tidemark_options* given) {
  TM_ASSIGN_OR_RETURN(const auto options, ReadOptions(given));
  Options result{.create_if_missing = !options.must_exist,
                 .read_only = options.read_only,
                 .durable = options.without_durability == 0};
  if (options.runtime != nullptr) result.runtime = options.runtime->runtime;
  if (options.log != nullptr) {
    result.log = [log = options.log, context = options.log_context](std::string_view line) {
      log(context, std::string(line).c_str(), line.size());
    };
  }
  TM_ASSIGN_OR_RETURN(result.s3, ToS3Options(options.s3));
  return result;
}

extern "C" {

tidemark_error* tidemark_runtime_new(const tidemark_runtime_options* options,
                                     tidemark_runtime** runtime) {
  return Guard([&] {
    TM_REQUIRE_OUT(runtime);
    TM_ASSIGN_OR_RETURN(const auto given, ReadOptions(options));
    RuntimeOptions converted;
    if (given.memory_bytes != 0) converted.memory_bytes = given.memory_bytes;
    converted.background_threads = std::min<uint64_t>(given.background_threads, UINT_MAX);
    TM_REQUIRE(given.cache_directory);
    converted.cache_directory = View(given.cache_directory);
    if (given.cache_bytes != 0) converted.cache_bytes = given.cache_bytes;
    TM_ASSIGN_OR_RETURN(auto made, Runtime::Create(converted));
    *runtime = new tidemark_runtime{std::move(made)};
    return absl::OkStatus();
  });
}

void tidemark_runtime_free(tidemark_runtime* runtime) { delete runtime; }

tidemark_error* tidemark_s3_reply_set(tidemark_s3_reply* reply,
                                      const tidemark_s3_credentials* credentials) {
  return Guard([&] {
    TM_REQUIRE(reply);
    TM_REQUIRE(credentials);
    reply->credentials = ToCredentials(credentials);
    return reply->credentials.status();
  });
}

tidemark_error* tidemark_store_open(tidemark_slice location, const tidemark_options* options,
                                    tidemark_store** store) {
  return Guard([&] {
    TM_REQUIRE_OUT(store);
    TM_REQUIRE(location);
    TM_ASSIGN_OR_RETURN(const Options converted, ToOptions(options));
    TM_ASSIGN_OR_RETURN(auto opened, Store::Open(View(location), converted));
    *store = new tidemark_store{std::move(opened)};
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_merge(tidemark_slice location, const tidemark_merge_source* sources,
                               size_t count, const tidemark_slice* metadata,
                               const tidemark_options* options) {
  return Guard([&] {
    TM_REQUIRE(location);
    TM_REQUIRE_ARRAY(sources, count);
    std::vector<MergeSource> parts;
    for (const tidemark_merge_source& source : std::span(sources, count)) {
      TM_REQUIRE(source.location);
      parts.push_back({std::string(View(source.location)), SetOf(source.vnodes)});
    }
    TM_ASSIGN_OR_RETURN(std::optional<std::string> chosen, ToMetadata(metadata));
    TM_ASSIGN_OR_RETURN(const Options converted, ToOptions(options));
    return Store::Merge(View(location), parts, std::move(chosen), converted);
  });
}

tidemark_error* tidemark_rescale(tidemark_slice location, const tidemark_slice* sources,
                                 size_t count, uint32_t index, uint32_t workers,
                                 const tidemark_slice* metadata, const tidemark_options* options) {
  return Guard([&] {
    TM_REQUIRE(location);
    TM_REQUIRE_ARRAY(sources, count);
    std::vector<std::string> locations;
    for (const tidemark_slice source : std::span(sources, count)) {
      TM_REQUIRE(source);
      locations.emplace_back(View(source));
    }
    TM_ASSIGN_OR_RETURN(std::optional<std::string> chosen, ToMetadata(metadata));
    TM_ASSIGN_OR_RETURN(const Options converted, ToOptions(options));
    return Store::Rescale(View(location), locations, index, workers, std::move(chosen), converted);
  });
}

}  // extern "C"
}  // namespace tidemark::internal

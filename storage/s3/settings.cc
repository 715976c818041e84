#include "storage/s3/settings.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {
namespace {

constexpr std::string_view kScheme = "s3://";
constexpr size_t kMaxBucketBytes = 255;
constexpr size_t kMaxPrefixBytes = 900;  // A key has up to 1,024, and our names need the rest.

bool IsMadeOf(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c)) ||
           punctuation.find(c) != std::string_view::npos;
  });
}

absl::Status ParseLocation(std::string_view location, S3Address& address) {
  const auto wrong = [&](std::string_view why) {
    return InvalidArgument(Quote(location), " is not like s3://bucket/prefix: ", why);
  };
  if (!location.starts_with(kScheme)) return wrong("it begins otherwise");
  std::string_view rest = location.substr(kScheme.size());
  while (rest.ends_with('/')) rest.remove_suffix(1);
  address.bucket = rest.substr(0, rest.find('/'));
  if (address.bucket.find(':') != std::string::npos && rest.find('@') != std::string_view::npos) {
    return InvalidArgument("an s3:// location holds no credentials; set them in the options or ",
                           "in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  if (!IsMadeOf(address.bucket, "-._") || !IsMadeOf(address.bucket.substr(0, 1), "") ||
      address.bucket.size() > kMaxBucketBytes) {
    return wrong("a bucket's name is made of letters, digits, dots and dashes");
  }
  if (rest.size() == address.bucket.size()) return absl::OkStatus();

  const std::string prefix(rest.substr(address.bucket.size() + 1));
  if (prefix.size() > kMaxPrefixBytes) {
    return wrong(Cat("a prefix has at most ", kMaxPrefixBytes, " bytes"));
  }
  if (!IsPrintable(prefix)) {
    return wrong("a prefix is UTF-8 without control characters");
  }
  for (const absl::string_view part : absl::StrSplit(prefix, '/')) {
    if (part.empty() || part == "." || part == "..") {
      return wrong("no part of a prefix is empty, \".\" or \"..\"");
    }
  }
  address.prefix = prefix + "/";
  return absl::OkStatus();
}

bool IsHostAndPort(std::string_view text) {
  if (const size_t colon = text.rfind(':'); colon != std::string_view::npos && text.back() != ']') {
    const std::string port(text.substr(colon + 1));
    int number = 0;
    if (!IsMadeOf(port, "") || !absl::SimpleAtoi(port, &number)) return false;
    if (number == 0 || number > UINT16_MAX) return false;
    text = text.substr(0, colon);
  }
  if (!text.starts_with('[') || !text.ends_with(']')) return IsMadeOf(text, "-._");
  return IsMadeOf(text.substr(1, text.size() - 2), ":.");
}

// Their listings are unordered or stale, or they want another signature.
absl::Status CheckKindOfBucket(std::string_view bucket) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kKinds = {
      {{"--x-s3", "a directory bucket"},
       {"--table-s3", "a table bucket"},
       {"--ol-s3", "an Object Lambda access point"},
       {"--op-s3", "an access point on Outposts"},
       {".mrap", "a Multi-Region Access Point"}}};
  for (const auto& [suffix, kind] : kKinds) {
    if (!bucket.ends_with(suffix)) continue;
    return InvalidArgument(Quote(bucket), " is ", kind,
                           ", which cannot hold a store; use a general purpose bucket");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> DomainOf(std::string_view region) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kPartitions = {
      {{"cn-", "amazonaws.com.cn"},
       {"us-gov-", "amazonaws.com"},
       {"eusc-", "amazonaws.eu"},
       {"us-iso-", "c2s.ic.gov"},
       {"us-isob-", "sc2s.sgov.gov"},
       {"us-isof-", "csp.hci.ic.gov"},
       {"eu-isoe-", "cloud.adc-e.uk"}}};
  for (const auto& [start, domain] : kPartitions) {
    if (region.starts_with(start)) return std::string(domain);
  }
  if (region.find('-') == 2 && std::ranges::count(region, '-') == 2) return "amazonaws.com";
  return InvalidArgument("the region ", Quote(region),
                         " is in no partition of AWS that Tidemark knows; set the endpoint");
}

absl::StatusOr<std::string> AwsHost(const std::string& service, std::string_view region,
                                    const Settings& settings) {
  TM_ASSIGN_OR_RETURN(const std::string domain, DomainOf(region));
  const bool is_s3 = service == "s3";
  // The usual token service of GovCloud is its FIPS one.
  const bool is_fips = settings.IsTrue("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint") &&
                       (is_s3 || !region.starts_with("us-gov-"));
  const bool is_dual =
      is_s3 && settings.IsTrue("AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint");
  return Cat(service, is_fips ? "-fips" : "", is_dual ? ".dualstack." : ".", region, ".", domain);
}

}  // namespace

absl::StatusOr<Origin> ParseOrigin(std::string_view url, std::string_view what) {
  if (url.find('@') != std::string_view::npos)
    return InvalidArgument(what, " holds a user or a password; give only host and port");
  std::string_view rest = url;
  while (rest.ends_with('/')) rest.remove_suffix(1);
  Origin origin;
  if (const size_t end = rest.find("://"); end != std::string_view::npos) {
    origin.scheme = absl::AsciiStrToLower(std::string(rest.substr(0, end)));
    origin.host = rest.substr(end + 3);
  }
  if ((origin.scheme != "http" && origin.scheme != "https") || !IsHostAndPort(origin.host))
    return InvalidArgument(what, " ", Quote(url), " is not like https://host:9000");
  return origin;
}

absl::StatusOr<Service> FindService(const std::string& name, const S3Options& options,
                                    const Settings& settings) {
  Service service;
  service.region = options.region;
  if (service.region.empty()) {
    service.region = settings.Find({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region");
    if (service.region.empty()) TM_RETURN_IF_ERROR(settings.CheckProfile());
  }
  if (service.region.empty()) service.region = "us-east-1";
  if (!IsMadeOf(service.region, "-_"))
    return InvalidArgument("the S3 region ", Quote(service.region), " is not like us-east-1");

  std::string endpoint = options.endpoint;
  if (endpoint.empty()) {
    TM_ASSIGN_OR_RETURN(endpoint, settings.EndpointOf(name));
  }
  service.is_aws = endpoint.empty();
  if (service.is_aws) {
    service.origin.scheme = "https";
    TM_ASSIGN_OR_RETURN(service.origin.host, AwsHost(name, service.region, settings));
  } else {
    TM_ASSIGN_OR_RETURN(
        service.origin,
        ParseOrigin(endpoint, Cat("the ", absl::AsciiStrToUpper(name), " endpoint")));
  }
  if (service.origin.scheme == "https")
    service.ca_bundle = settings.Find({"AWS_CA_BUNDLE"}, "ca_bundle");
  return service;
}

absl::StatusOr<S3Address> FindAddress(std::string_view location, const S3Options& options,
                                      const Surroundings& surroundings) {
  S3Address address;
  TM_RETURN_IF_ERROR(ParseLocation(location, address));
  TM_RETURN_IF_ERROR(CheckKindOfBucket(address.bucket));
  TM_ASSIGN_OR_RETURN(const Service service, FindService("s3", options, Settings(surroundings)));
  address.region = service.region;
  address.scheme = service.origin.scheme;
  address.host = service.origin.host;
  address.service = service.origin.Url();
  address.ca_bundle = service.ca_bundle;
  // Amazon's certificate covers one more label, and a host's name has no case.
  if (service.is_aws && IsMadeOf(address.bucket, "-") &&
      address.bucket == absl::AsciiStrToLower(address.bucket)) {
    address.host = Cat(address.bucket, ".", address.host);
  } else {
    address.bucket_path = "/" + address.bucket;
  }
  return address;
}

}  // namespace tidemark::internal

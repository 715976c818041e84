#include "storage/s3/settings.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {
namespace {

constexpr std::string_view kScheme = "s3://";
constexpr size_t kMaxBucketBytes = 255;
constexpr size_t kMaxPrefixBytes = 900;  // A key has up to 1,024, and our names need the rest.

using Profile = std::map<std::string, std::string>;

bool IsMadeOf(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c)) ||
           punctuation.find(c) != std::string_view::npos;
  });
}

std::string Trim(absl::string_view text) { return std::string(absl::StripAsciiWhitespace(text)); }

// The "name = value" lines under [section]. Those nested under a name without a value are left out.
Profile ParseSection(const std::string& text, std::string_view section) {
  Profile profile;
  bool inside = false;
  bool nested = false;
  for (const absl::string_view raw : absl::StrSplit(text, '\n')) {
    const std::string line = Trim(raw);
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    if (line[0] == '[') {
      inside = Trim(line.substr(1, line.find(']') - 1)) == section;
      nested = false;
    } else if (const size_t equals = line.find('='); inside && equals != std::string::npos) {
      if (nested && raw[0] != line[0]) continue;
      std::string value = Trim(line.substr(equals + 1));
      nested = value.empty();
      profile[absl::AsciiStrToLower(Trim(line.substr(0, equals)))] = std::move(value);
    }
  }
  return profile;
}

std::string ProfileName(const Surroundings& surroundings) {
  const std::string name = surroundings.variable("AWS_PROFILE");
  return name.empty() ? "default" : name;
}

// What the credentials file says of the profile, and then the config file.
Profile LoadProfile(const Surroundings& surroundings) {
  const auto load = [&](const std::string& variable, const char* file, std::string_view section) {
    std::string path = surroundings.variable(variable);
    if (path.empty()) {
      const std::string home = surroundings.variable("HOME");
      if (home.empty()) return Profile();
      path = Cat(home, "/.aws/", file);
    }
    return ParseSection(surroundings.read_file(path).value_or(""), section);
  };
  const std::string name = ProfileName(surroundings);
  Profile profile = load("AWS_SHARED_CREDENTIALS_FILE", "credentials", name);
  profile.merge(load("AWS_CONFIG_FILE", "config", name == "default" ? name : "profile " + name));
  return profile;
}

std::string FindSetting(const Surroundings& surroundings, const std::string& option,
                        std::initializer_list<const char*> variables, const char* profile_key) {
  if (!option.empty()) return option;
  for (const char* name : variables) {
    if (std::string value = surroundings.variable(name); !value.empty()) return value;
  }
  return LoadProfile(surroundings)[profile_key];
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
  if (Escape(prefix) != absl::StrReplaceAll(prefix, {{"\\", "\\\\"}})) {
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

absl::Status UseEndpoint(std::string_view endpoint, S3Address& address) {
  if (endpoint.find('@') != std::string_view::npos) {
    return InvalidArgument("the S3 endpoint holds a user or a password; give only host and port");
  }
  std::string_view rest = endpoint;
  while (rest.ends_with('/')) rest.remove_suffix(1);
  const size_t end = rest.find("://");
  if (end != std::string_view::npos) {
    address.scheme = absl::AsciiStrToLower(std::string(rest.substr(0, end)));
    address.host = rest.substr(end + 3);
  }
  if ((address.scheme != "http" && address.scheme != "https") || !IsHostAndPort(address.host)) {
    return InvalidArgument("the S3 endpoint ", Quote(endpoint), " is not like https://host:9000");
  }
  address.bucket_path = "/" + address.bucket;
  address.service = Cat(address.scheme, "://", address.host);
  return absl::OkStatus();
}

void UseAws(S3Address& address) {
  address.scheme = "https";
  address.host =
      Cat("s3.", address.region, ".amazonaws.com", address.region.starts_with("cn-") ? ".cn" : "");
  address.service = Cat("https://", address.host);
  // The certificate covers one more label, and a host's name has no case.
  if (IsMadeOf(address.bucket, "-") && address.bucket == absl::AsciiStrToLower(address.bucket)) {
    address.host = Cat(address.bucket, ".", address.host);
  } else {
    address.bucket_path = "/" + address.bucket;
  }
}

}  // namespace

Surroundings Surroundings::OfProcess() {
  const auto variable = [](const std::string& name) -> std::string {
    const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): we set none.
    return value != nullptr ? value : "";
  };
  const auto read_file = [](const std::string& path) -> std::optional<std::string> {
    const std::ifstream file(path);
    if (!file) return std::nullopt;
    std::ostringstream text;
    text << file.rdbuf();
    return std::move(text).str();
  };
  return {variable, read_file};
}

absl::StatusOr<S3Address> FindAddress(std::string_view location, const S3Options& options,
                                      const Surroundings& surroundings) {
  S3Address address;
  TM_RETURN_IF_ERROR(ParseLocation(location, address));
  address.region =
      FindSetting(surroundings, options.region, {"AWS_REGION", "AWS_DEFAULT_REGION"}, "region");
  if (address.region.empty()) address.region = "us-east-1";
  if (!IsMadeOf(address.region, "-_")) {
    return InvalidArgument("the S3 region ", Quote(address.region), " is not like us-east-1");
  }
  const std::string endpoint = FindSetting(
      surroundings, options.endpoint, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, "endpoint_url");
  if (endpoint.empty()) {
    UseAws(address);
  } else {
    TM_RETURN_IF_ERROR(UseEndpoint(endpoint, address));
  }
  if (address.scheme == "https") {
    address.ca_bundle = FindSetting(surroundings, "", {"AWS_CA_BUNDLE"}, "ca_bundle");
  }
  return address;
}

absl::StatusOr<S3Credentials> FindCredentials(const Surroundings& surroundings) {
  S3Credentials found = {surroundings.variable("AWS_ACCESS_KEY_ID"),
                         surroundings.variable("AWS_SECRET_ACCESS_KEY"),
                         surroundings.variable("AWS_SESSION_TOKEN")};
  if (found.access_key_id.empty() != found.secret_access_key.empty()) {
    return PermissionDenied("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set");
  }
  if (!found.access_key_id.empty()) return found;
  Profile profile = LoadProfile(surroundings);
  found = {profile["aws_access_key_id"], profile["aws_secret_access_key"],
           profile["aws_session_token"]};
  if (!found.access_key_id.empty() && !found.secret_access_key.empty()) return found;
  return PermissionDenied(
      "there are no S3 credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give the ",
      "profile ", Quote(ProfileName(surroundings)), " keys in the shared credentials file");
}

}  // namespace tidemark::internal

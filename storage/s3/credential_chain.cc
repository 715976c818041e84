#include "storage/s3/credential_chain.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "storage/s3/signature.h"
#include "storage/s3/xml.h"

namespace tidemark::internal {
namespace {

using Found = absl::StatusOr<S3Credentials>;

constexpr int kAttempts = 3;
constexpr Duration kPause = std::chrono::milliseconds(200);

std::string Stripped(const std::string& text) {
  return std::string(absl::StripAsciiWhitespace(text));
}

// `field` gives the text under a name. An error never shows any of it.
template <typename Field>
Found FromFields(const Field& field, std::string_view source) {
  S3Credentials found = {field("AccessKeyId"), field("SecretAccessKey"), field("SessionToken")};
  if (found.session_token.empty()) found.session_token = field("Token");
  if (found.access_key_id.empty() || found.secret_access_key.empty())
    return PermissionDenied(source, " gave no AccessKeyId and SecretAccessKey");
  if (const std::string text = field("Expiration"); !text.empty()) {
    absl::Time time;
    if (!absl::ParseTime(absl::RFC3339_full, text, &time, nullptr))
      return PermissionDenied(source, " gave an Expiration that is not like 2030-01-01T00:00:00Z");
    found.expires = std::chrono::time_point_cast<WallTime::duration>(absl::ToChronoTime(time));
  }
  return found;
}

Found FromJson(const std::string& text, std::string_view source) {
  const nlohmann::json json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  const auto field = [&](const char* name) {
    const auto it = json.find(name);
    return it != json.end() && it->is_string() ? it->get<std::string>() : "";
  };
  return FromFields(field, source);
}

std::optional<S3Credentials> KeysOf(const Profile& profile) {
  S3Credentials keys = {profile.Get("aws_access_key_id"), profile.Get("aws_secret_access_key"),
                        profile.Get("aws_session_token")};
  if (keys.access_key_id.empty() || keys.secret_access_key.empty()) return std::nullopt;
  return keys;
}

// One search. Each source is skipped if it is not set up, and ends the search if it is.
class Chain {
 public:
  Chain(const S3Options& options, const S3Context& context)
      : options_(options), context_(context), settings_(context.surroundings) {}

  Found Find() {
    if (std::optional<Found> found = FromVariables()) return *std::move(found);
    TM_RETURN_IF_ERROR(settings_.CheckProfile());
    const Profile& profile = settings_.profile();
    const std::string token_file = Variable("AWS_WEB_IDENTITY_TOKEN_FILE");
    if (options_.discover_credentials && !token_file.empty() && profile.Get("role_arn").empty()) {
      return FromWebIdentity({profile.name,
                              {{"web_identity_token_file", token_file},
                               {"role_arn", Variable("AWS_ROLE_ARN")},
                               {"role_session_name", Variable("AWS_ROLE_SESSION_NAME")}}});
    }
    if (std::optional<Found> found = FromProfile(profile)) return *std::move(found);
    if (!options_.discover_credentials)
      return NoCredentials("; for a role, set discover_credentials in the S3 options");
    if (std::optional<Found> found = FromContainer()) return *std::move(found);
    return FromInstance();
  }

 private:
  std::string Variable(const char* name) const { return context_.surroundings.variable(name); }

  absl::Status NoCredentials(std::string_view more) const {
    return PermissionDenied(
        "there are no S3 credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give "
        "the ",
        "profile ", Quote(settings_.profile().name), " keys in the shared credentials file", more);
  }

  std::optional<Found> FromVariables() const {
    S3Credentials keys = {Variable("AWS_ACCESS_KEY_ID"), Variable("AWS_SECRET_ACCESS_KEY"),
                          Variable("AWS_SESSION_TOKEN")};
    if (keys.access_key_id.empty() != keys.secret_access_key.empty())
      return PermissionDenied("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set");
    if (keys.access_key_id.empty()) return std::nullopt;
    return keys;
  }

  std::optional<Found> FromProfile(const Profile& profile) {
    const std::string subject = Cat("the profile ", Quote(profile.name));
    const bool has_role = !profile.Get("role_arn").empty();
    const std::string command = profile.Get("credential_process");
    if (!has_role) {
      if (std::optional<S3Credentials> keys = KeysOf(profile)) return *std::move(keys);
      if (command.empty() && profile.Get("sso_session").empty() &&
          profile.Get("sso_start_url").empty()) {
        return std::nullopt;
      }
      if (command.empty()) {
        return PermissionDenied(subject, " signs in by SSO, which Tidemark does not; use one with ",
                                "credential_process = aws configure export-credentials --profile ",
                                Quote(profile.name));
      }
    }
    if (!options_.discover_credentials) {
      return PermissionDenied(subject, " has a ", has_role ? "role_arn" : "credential_process",
                              ", which is used only with discover_credentials in the S3 options");
    }
    if (has_role)
      return profile.Get("web_identity_token_file").empty() ? FromRole(profile)
                                                            : FromWebIdentity(profile);
    const std::string source = Cat("the credential_process of ", subject);
    const std::optional<std::string> output = context_.surroundings.run(command);
    return output ? FromJson(*output, source) : PermissionDenied(source, " failed");
  }

  // Those with which the profile's role is assumed.
  Found SourceOf(const Profile& profile) {
    const std::string subject = Cat("the profile ", Quote(profile.name));
    if (!visited_.insert(profile.name).second)
      return PermissionDenied("the source_profile of ", subject, " leads back to it");
    const std::string kind = profile.Get("credential_source");
    std::optional<Found> found;
    if (kind == "Environment") found = FromVariables();
    if (kind == "EcsContainer") found = FromContainer();
    if (kind == "Ec2InstanceMetadata") found = FromInstance();
    if (const std::optional<Profile> source = settings_.FindProfile(profile.Get("source_profile"));
        source && kind.empty()) {
      const std::optional<S3Credentials> keys = KeysOf(*source);
      found = keys ? Found(*keys) : FromProfile(*source);
    }
    if (found) return *std::move(found);
    return PermissionDenied(subject, " has a role_arn, but no source_profile or credential_source ",
                            "that gives credentials");
  }

  Found FromRole(const Profile& profile) {
    if (!profile.Get("mfa_serial").empty()) {
      return PermissionDenied("the profile ", Quote(profile.name),
                              " has an mfa_serial, and Tidemark cannot ask for a code");
    }
    TM_ASSIGN_OR_RETURN(const S3Credentials source, SourceOf(profile));
    return AskForRole(
        profile, {{"Action", "AssumeRole"}, {"ExternalId", profile.Get("external_id")}}, source);
  }

  Found FromWebIdentity(const Profile& profile) {
    if (profile.Get("role_arn").empty())
      return PermissionDenied("AWS_WEB_IDENTITY_TOKEN_FILE is set, but AWS_ROLE_ARN is not");
    TM_ASSIGN_OR_RETURN(const std::string token, ReadToken(profile.Get("web_identity_token_file")));
    return AskForRole(profile,
                      {{"Action", "AssumeRoleWithWebIdentity"}, {"WebIdentityToken", token}},
                      std::nullopt);
  }

  // Anew each time, since the platform replaces it.
  absl::StatusOr<std::string> ReadToken(const std::string& path) const {
    std::string token = Stripped(context_.surroundings.read_file(path).value_or(""));
    if (token.empty())
      return PermissionDenied("the token file ", Quote(path), " is empty or cannot be read");
    return token;
  }

  Found AskForRole(const Profile& profile, Query form, const std::optional<S3Credentials>& signer) {
    TM_ASSIGN_OR_RETURN(const Service sts,
                        FindService("sts", {.region = options_.region}, settings_));
    const std::string session = profile.Get("role_session_name");
    form.insert({{"Version", "2011-06-15"},
                 {"RoleArn", profile.Get("role_arn")},
                 {"RoleSessionName", session.empty() ? "tidemark" : session},
                 {"DurationSeconds", profile.Get("duration_seconds")}});
    std::erase_if(form, [](const auto& field) { return field.second.empty(); });
    const std::string body = EncodeQuery(form);
    HttpRequest request = {.method = "POST",
                           .origin = sts.origin.Url(),
                           .target = "/",
                           .headers = {{"host", sts.origin.host},
                                       {"content-type", "application/x-www-form-urlencoded"}},
                           .body = body,
                           .ca_bundle = sts.ca_bundle,
                           .patience = options_.timeout};
    if (signer) Sign(request, *signer, sts.region, context_.clock->Now(), "sts");
    const std::string source = Cat("STS, asked for the role ", Quote(profile.Get("role_arn")), ",");
    TM_ASSIGN_OR_RETURN(const std::string answer, Ask(request, source, kAttempts));
    pugi::xml_document document;
    const pugi::xml_node fields =
        ParseXml(answer, document).child((form["Action"] + "Result").c_str()).child("Credentials");
    return FromFields([&](const char* name) { return std::string(fields.child_value(name)); },
                      source);
  }

  std::optional<Found> FromContainer() {
    const std::string path = Variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const std::string url = path.empty() ? Variable("AWS_CONTAINER_CREDENTIALS_FULL_URI")
                                         : "http://169.254.170.2" + path;
    if (url.empty()) return std::nullopt;
    return AskContainerAgent(url);
  }

  Found AskContainerAgent(const std::string& url) {
    const size_t slash = std::min(url.find('/', url.find("://") + 3), url.size());
    TM_ASSIGN_OR_RETURN(const Origin origin,
                        ParseOrigin(url.substr(0, slash), "the container's credentials address"));
    if (!MayServeContainer(origin)) {
      return PermissionDenied("AWS_CONTAINER_CREDENTIALS_FULL_URI names ", Quote(origin.Url()),
                              ", which is neither HTTPS, nor this machine, nor a container agent");
    }
    std::string token = Variable("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    if (const std::string file = Variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
        !file.empty()) {
      TM_ASSIGN_OR_RETURN(token, ReadToken(file));
    }
    HttpRequest request = {.method = "GET",
                           .origin = origin.Url(),
                           .target = url.substr(slash),
                           .patience = std::chrono::seconds(2)};
    if (!token.empty()) request.headers["authorization"] = token;
    constexpr std::string_view kSource = "the container's credentials service";
    TM_ASSIGN_OR_RETURN(const std::string answer, Ask(request, kSource, kAttempts));
    return FromJson(answer, kSource);
  }

  Found FromInstance() {
    if (settings_.IsTrue("AWS_EC2_METADATA_DISABLED", "")) return NoCredentials("");
    std::string url =
        settings_.Find({"AWS_EC2_METADATA_SERVICE_ENDPOINT"}, "ec2_metadata_service_endpoint");
    if (url.empty()) {
      const std::string mode = settings_.Find({"AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"},
                                              "ec2_metadata_service_endpoint_mode");
      url = absl::AsciiStrToLower(mode) == "ipv6" ? "http://[fd00:ec2::254]"
                                                  : "http://169.254.169.254";
    }
    constexpr std::string_view kSource = "the instance metadata service";
    TM_ASSIGN_OR_RETURN(const Origin origin, ParseOrigin(url, kSource));
    HttpRequest request = {.method = "PUT",
                           .origin = origin.Url(),
                           .target = "/latest/api/token",
                           .headers = {{"x-aws-ec2-metadata-token-ttl-seconds", "60"}},
                           .patience = std::chrono::seconds(
                               Count("AWS_METADATA_SERVICE_TIMEOUT", "metadata_service_timeout"))};
    // Most machines have no such service, and should not wait long to learn it.
    const absl::StatusOr<std::string> token =
        Ask(request, kSource,
            Count("AWS_METADATA_SERVICE_NUM_ATTEMPTS", "metadata_service_num_attempts"));
    if (!token.ok()) return NoCredentials(Cat("; ", token.status().message()));
    request.method = "GET";
    request.headers = {{"x-aws-ec2-metadata-token", Stripped(*token)}};
    request.target = "/latest/meta-data/iam/security-credentials/";
    const absl::StatusOr<std::string> role = Ask(request, kSource, kAttempts);
    if (absl::IsPermissionDenied(role.status())) return NoCredentials("; the instance has no role");
    TM_RETURN_IF_ERROR(role.status());
    request.target += EncodePath(Stripped(*role));
    TM_ASSIGN_OR_RETURN(const std::string answer, Ask(request, kSource, kAttempts));
    return FromJson(answer, kSource);
  }

  int Count(const char* variable, const std::string& key) const {
    int count = 0;
    return absl::SimpleAtoi(settings_.Find({variable}, key), &count) ? std::max(count, 1) : 1;
  }

  // A server may echo a token, so an error has only its code, and none of its prose.
  absl::StatusOr<std::string> Ask(const HttpRequest& request, std::string_view source,
                                  int attempts) {
    for (const auto& [name, value] : request.headers) {
      if (value.find_first_of("\r\n") != std::string::npos)
        return PermissionDenied("the token for ", source, " holds a line break");
    }
    for (int attempt = 1;; ++attempt) {
      HttpResponse response = context_.http->Send(request);
      const bool is_answered = response.failure == HttpFailure::kNone;
      if (is_answered && response.status / 100 == 2) return std::move(response.body);
      pugi::xml_document document;
      std::string code = ParseXml(response.body, document).child("Error").child_value("Code");
      if (!std::ranges::all_of(code, absl::ascii_isalpha)) code.clear();
      const std::string text =
          is_answered ? Cat(source, " answered ", response.status, code.empty() ? "" : " ", code)
                      : Cat(source, " did not answer: ", Escape(response.failure_text));
      if (is_answered && response.status / 100 != 5 && response.status != 429 &&
          code != "Throttling" && code != "IDPCommunicationError") {
        return PermissionDenied(text);
      }
      if (attempt >= attempts) return Unavailable(text);
      context_.clock->Sleep(attempt * kPause);
    }
  }

  const S3Options& options_;
  const S3Context& context_;
  const Settings settings_;
  std::set<std::string> visited_;  // Profiles whose roles are being assumed.
};

}  // namespace

absl::StatusOr<S3Credentials> FindCredentials(const S3Options& options, const S3Context& context) {
  Found found = Chain(options, context).Find();
  // To our callers that code would say that the location is wrong.
  if (absl::IsInvalidArgument(found.status())) return PermissionDenied(found.status().message());
  return found;
}

bool MayServeContainer(const Origin& origin) {
  const std::string_view host =
      std::string_view(origin.host)
          .substr(0, origin.host.ends_with(']') ? std::string_view::npos : origin.host.rfind(':'));
  const bool is_loopback =
      host == "localhost" || host == "[::1]" ||
      (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string_view::npos);
  return origin.scheme == "https" || is_loopback || host == "169.254.170.2" ||
         host == "169.254.170.23" || host == "[fd00:ec2::23]";
}

}  // namespace tidemark::internal

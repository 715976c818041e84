// Roles, found as AWS's tools find them. Every service is one mock on loopback, which the standard
// variables name.

#include "storage/s3/credential_chain.h"

#include "tests/s3/loopback_server.h"
#include "tests/s3/rig.h"

namespace tidemark::test {
namespace {

using Variables = std::map<std::string, std::string>;

constexpr const char* kJson =
    R"({"AccessKeyId": "role-id", "SecretAccessKey": "hush-key", "Token": "hush-token",
        "Expiration": "2031-01-01T00:00:00Z"})";

class ChainTest : public testing::Test {
 protected:
  HttpResponse Answer(const HttpRequest& request) {
    const std::lock_guard lock(mutex);
    const auto header = [&](const char* name) {
      return request.headers.contains(name) ? request.headers.at(name) : "";
    };
    seen.push_back(
        Cat(request.method, " ", request.target, " ", header("authorization"), " ", request.body));
    if (!refusals.empty()) {
      const HttpResponse refusal = refusals.back();
      refusals.pop_back();
      return refusal;
    }
    if (request.method == "POST") {
      const std::string action = request.body.find("WebIdentity") == std::string::npos
                                     ? "AssumeRole"
                                     : "AssumeRoleWithWebIdentity";
      return {
          .status = 200,
          .body = Cat(
              "<", action, "Response><", action, "Result><Credentials><AccessKeyId>sts-",
              seen.size(),
              "</AccessKeyId><SecretAccessKey>hush-key</SecretAccessKey><SessionToken>hush-token"
              "</SessionToken><Expiration>2031-01-01T00:00:00.5Z</Expiration></Credentials></",
              action, "Result></", action, "Response>")};
    }
    if (request.target == "/latest/api/token") return {.status = 200, .body = "hush-session"};
    if (request.target.starts_with("/latest/") &&
        header("x-aws-ec2-metadata-token") != "hush-session")
      return {.status = 401};
    return {.status = 200, .body = request.target.ends_with('/') ? "worker\n" : kJson};
  }

  absl::StatusOr<S3Credentials> Find(Variables variables, const std::string& config = "",
                                     bool discovers = true) {
    variables.insert({{"AWS_CONFIG_FILE", "/config"},
                      {"AWS_ENDPOINT_URL_STS", mock.endpoint()},
                      {"AWS_EC2_METADATA_SERVICE_ENDPOINT", mock.endpoint()},
                      {"AWS_METADATA_SERVICE_TIMEOUT", "60"}});
    internal::Surroundings surroundings =
        MadeUpSurroundings(variables, {{"/config", config}, {"/token", "hush-jwt\n"}});
    surroundings.run = internal::Surroundings::OfProcess().run;
    auto found = internal::FindCredentials({.discover_credentials = discovers},
                                           {.http = internal::NewCurlClient(),
                                            .clock = std::make_shared<SkippingClock>(),
                                            .surroundings = surroundings});
    EXPECT_THAT(found.status().ToString(), Not(HasSubstr("hush")));
    return found;
  }
  std::vector<std::string> Seen() {
    const std::lock_guard lock(mutex);
    return seen;
  }
  void Refuse(std::vector<HttpResponse> with) {
    const std::lock_guard lock(mutex);
    refusals = std::move(with);
  }

  const Variables web_identity = {{"AWS_WEB_IDENTITY_TOKEN_FILE", "/token"},
                                  {"AWS_ROLE_ARN", "arn:aws:iam::1:role/job"}};
  std::mutex mutex;
  std::vector<std::string> seen;
  std::vector<HttpResponse> refusals;
  LoopbackServer mock{std::make_shared<Interceptor>(
      std::make_shared<FakeS3>(),
      [this](const HttpRequest& request, HttpClient&) { return Answer(request); })};
};

TEST_F(ChainTest, WebIdentityIsTradedForTheRole) {
  const S3Credentials found = Must(Find(web_identity));
  EXPECT_EQ(found.session_token, "hush-token");
  EXPECT_TRUE(found.expires.has_value());
  EXPECT_THAT(
      Seen(),
      ElementsAre(
          "POST /  Action=AssumeRoleWithWebIdentity&RoleArn=arn%3Aaws%3Aiam%3A%3A1%3Arole%2Fjob"
          "&RoleSessionName=tidemark&Version=2011-06-15&WebIdentityToken=hush-jwt"));
}

TEST_F(ChainTest, AFailureIsRetriedAndARefusalShowsOnlyItsCode) {
  Refuse({{.status = 503}, {.status = 500}});
  EXPECT_OK(Find(web_identity));
  Refuse({{.status = 400,
           .body = "<ErrorResponse><Error><Code>InvalidIdentityToken</Code><Message>hush-jwt</"
                   "Message></Error></ErrorResponse>"}});
  EXPECT_CODE(Find(web_identity), kPermissionDenied, "400 InvalidIdentityToken");
  Refuse({{.status = 503}, {.status = 503}, {.status = 503}});
  EXPECT_CODE(Find(web_identity), kUnavailable, "503");
}

TEST_F(ChainTest, AContainersAgentGetsItsToken) {
  const std::string uri = mock.endpoint() + "/v1/credentials";
  EXPECT_EQ(Must(Find({{"AWS_CONTAINER_CREDENTIALS_FULL_URI", uri},
                       {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "/token"}}))
                .access_key_id,
            "role-id");
  EXPECT_CODE(Find({{"AWS_CONTAINER_CREDENTIALS_FULL_URI", uri},
                    {"AWS_CONTAINER_AUTHORIZATION_TOKEN", "hush\r\nx: y"}}),
              kPermissionDenied, "line break");
  EXPECT_THAT(Seen(), ElementsAre("GET /v1/credentials hush-jwt "));
}

TEST(ContainerAddressTest, PlainHttpGoesOnlyToThisMachineOrAnAgent) {
  for (const char* host : {"localhost:1", "127.0.0.1", "[::1]", "[::1]:80"})
    EXPECT_TRUE(internal::MayServeContainer({"http", host})) << host;
  for (const char* host : {"agent.invalid", "127.0.0.1.invalid:80", "localhost.invalid"})
    EXPECT_FALSE(internal::MayServeContainer({"http", host})) << host;
}

TEST_F(ChainTest, TheInstanceIsAskedLastWithASessionUnlessThatIsDisabled) {
  EXPECT_CODE(Find({{"AWS_EC2_METADATA_DISABLED", "True"}}), kPermissionDenied,
              "no S3 credentials");
  EXPECT_THAT(Seen(), IsEmpty());
  EXPECT_EQ(Must(Find({})).session_token, "hush-token");
  EXPECT_THAT(Seen(), ElementsAre("PUT /latest/api/token  ",
                                  "GET /latest/meta-data/iam/security-credentials/  ",
                                  "GET /latest/meta-data/iam/security-credentials/worker  "));
}

TEST_F(ChainTest, AProcessGivesThemOrFailsUnseen) {
  const auto by = [&](std::string_view command) {
    return Find({}, Cat("[default]\ncredential_process = ", command));
  };
  EXPECT_EQ(
      Must(
          by(R"(echo '{"Version": 1, "AccessKeyId": "p", "SecretAccessKey": "s", "SessionToken": "t"}')"))
          .session_token,
      "t");
  EXPECT_CODE(by("echo hush; exit 3"), kPermissionDenied,
              "credential_process of the profile default failed");
  EXPECT_CODE(by("echo hush"), kPermissionDenied, "gave no AccessKeyId");
  EXPECT_THAT(Seen(), IsEmpty());
}

TEST_F(ChainTest, RolesAreAssumedOneAfterTheOther) {
  const std::string config =
      "[profile job]\nrole_arn = second\nsource_profile = hop\nexternal_id = e\n"
      "[profile hop]\nrole_arn = first\nsource_profile = base\n"
      "[profile base]\naws_access_key_id = base-id\naws_secret_access_key = hush\n"
      "[profile loop]\nrole_arn = r\nsource_profile = loop\n"
      "[profile sso]\nsso_session = work\n";
  EXPECT_EQ(Must(Find({{"AWS_PROFILE", "job"}}, config)).access_key_id, "sts-2");
  EXPECT_THAT(
      Seen(),
      ElementsAre(testing::ContainsRegex("Credential=base-id/.*/sts/.*RoleArn=first"),
                  testing::ContainsRegex("Credential=sts-1/.*ExternalId=e&RoleArn=second")));
  EXPECT_CODE(Find({{"AWS_PROFILE", "loop"}}, config), kPermissionDenied, "leads back");
  EXPECT_CODE(Find({{"AWS_PROFILE", "sso"}}, config), kPermissionDenied, "SSO");
  EXPECT_CODE(Find({{"AWS_PROFILE", "jbo"}}, config), kPermissionDenied, "profile jbo");
  EXPECT_EQ(Seen().size(), 2);
}

TEST_F(ChainTest, TheLibraryContactsNobodyUnlessAsked) {
  Variables all = web_identity;
  all["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = mock.endpoint();
  EXPECT_CODE(Find(all, "", false), kPermissionDenied, "discover_credentials");
  EXPECT_CODE(
      Find({}, "[default]\nrole_arn = r\naws_access_key_id = a\naws_secret_access_key = s", false),
      kPermissionDenied, "role_arn");
  EXPECT_CODE(Find({}, "[default]\ncredential_process = false", false), kPermissionDenied,
              "discover_credentials");
  EXPECT_THAT(Seen(), IsEmpty());
}

}  // namespace
}  // namespace tidemark::test

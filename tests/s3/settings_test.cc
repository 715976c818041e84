// Signatures, addresses and credentials. These are pure functions: nothing here makes a request.

#include "storage/s3/settings.h"

#include "storage/s3/credential_chain.h"
#include "storage/s3/credentials.h"
#include "storage/s3/signature.h"
#include "tests/s3/rig.h"

namespace tidemark::test {
namespace {

using internal::EncodePath;
using internal::EncodeQuery;
using internal::FindAddress;
using internal::FindCredentials;
using std::chrono::minutes;

// With the keys, bucket and date of the examples in the S3 API reference, under "Signature
// Calculations for the Authorization Header".
std::string AuthorizationOf(HttpRequest request) {
  request.headers["host"] = "examplebucket.s3.amazonaws.com";
  internal::Sign(request, {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"},
                 "us-east-1", WallTime(std::chrono::seconds(1369353600)));
  return request.headers["authorization"];
}

TEST(SignatureTest, MatchesThePublishedExamples) {
  EXPECT_EQ(AuthorizationOf({"GET", "", "/test.txt", {{"range", "bytes=0-9"}}}),
            "AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request,"
            "SignedHeaders=host;range;x-amz-content-sha256;x-amz-date,"
            "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
  EXPECT_THAT(AuthorizationOf({"PUT",
                               "",
                               EncodePath("/test$file.text"),
                               {{"date", "Fri, 24 May 2013 00:00:00 GMT"},
                                {"x-amz-storage-class", "REDUCED_REDUNDANCY"}},
                               "Welcome to Amazon S3."}),
              HasSubstr("=98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd"));
  EXPECT_THAT(AuthorizationOf({"GET", "", "/?" + EncodeQuery({{"lifecycle", ""}})}),
              HasSubstr("=fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543"));
  EXPECT_THAT(
      AuthorizationOf({"GET", "", "/?" + EncodeQuery({{"prefix", "J"}, {"max-keys", "2"}})}),
      HasSubstr("=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"));
}

TEST(SignatureTest, CoversTheSessionToken) {
  HttpRequest request = {"GET", "", "/", {{"host", "h"}}};
  internal::Sign(request, {"id", "secret", "token"}, "r", {});
  EXPECT_EQ(request.headers["x-amz-security-token"], "token");
  EXPECT_THAT(request.headers["authorization"], HasSubstr(";x-amz-security-token,"));
}

TEST(SignatureTest, EncodesAllButTheUnreserved) {
  EXPECT_EQ(EncodePath("/a b/c=d+é~_.-"), "/a%20b/c%3Dd%2B%C3%A9~_.-");
  EXPECT_EQ(EncodeQuery({{"prefix", "a/b&c"}}), "prefix=a%2Fb%26c");
  EXPECT_EQ(internal::DecodeUrl("a+b%2B%C3%A9%zz%4"), "a b+é%zz%4");
  EXPECT_EQ(internal::Md5Base64(""), "1B2M2Y8AsgTpgAmY7PhCfg==");
}

std::string UrlOf(std::string_view location, const S3Options& options,
                  const internal::Surroundings& surroundings = MadeUpSurroundings()) {
  const internal::S3Address address = Must(FindAddress(location, options, surroundings));
  return Cat(address.scheme, "://", address.host, address.bucket_path, "/", address.prefix);
}

TEST(AddressTest, WithoutAnEndpointTheRegionNamesTheHost) {
  EXPECT_EQ(UrlOf("s3://b-1/p/q/", {}), "https://b-1.s3.us-east-1.amazonaws.com/p/q/");
  EXPECT_EQ(UrlOf("s3://b", {.region = "cn-north-1"}), "https://b.s3.cn-north-1.amazonaws.com.cn/");
  EXPECT_EQ(UrlOf("s3://a.b/p", {.region = "eu-west-1"}),
            "https://s3.eu-west-1.amazonaws.com/a.b/p/");
}

TEST(AddressTest, OptionsComeBeforeVariablesAndVariablesBeforeFiles) {
  std::map<std::string, std::string> variables = {{"HOME", "/h"}, {"AWS_PROFILE", "job"}};
  const auto find = [&](const S3Options& options) {
    const auto surroundings = MadeUpSurroundings(
        variables, {{"/h/.aws/config",
                     "[default]\nregion=wrong\n[profile job]\ns3 =\n  region = nested\n"
                     "endpoint_url = http://file\r\nregion = file\nsts =\n  region = nested\n"}});
    return UrlOf("s3://b", options, surroundings) +
           Must(FindAddress("s3://b", options, surroundings)).region;
  };
  EXPECT_EQ(find({}), "http://file/b/file");
  variables.insert({{"AWS_ENDPOINT_URL", "http://all:1/"}, {"AWS_DEFAULT_REGION", "old"}});
  EXPECT_EQ(find({}), "http://all:1/b/old");
  variables.insert({{"AWS_ENDPOINT_URL_S3", "HTTPS://[::1]:2"}, {"AWS_REGION", "new"}});
  EXPECT_EQ(find({}), "https://[::1]:2/b/new");
  EXPECT_EQ(find({.endpoint = "http://option", .region = "option"}), "http://option/b/option");
}

TEST(AddressTest, ProfilesAreReadAsAwsToolsReadThem) {
  const auto with = [](const std::string& config,
                       std::map<std::string, std::string> variables = {}) {
    variables["AWS_CONFIG_FILE"] = "/config";
    return MadeUpSurroundings(variables, {{"/config", config}});
  };
  EXPECT_EQ(
      UrlOf("s3://b", {}, with("\xEF\xBB\xBF[profile default]\r\nendpoint_url = http://own\r\n")),
      "http://own/b/");
  EXPECT_EQ(UrlOf("s3://b", {},
                  with("[default]\nendpoint_url = http://all\nservices = lab\n[services lab]\n"
                       "sts =\n  endpoint_url = http://sts\ns3 =\n  endpoint_url = http://s3\n")),
            "http://s3/b/");
  EXPECT_CODE(FindAddress("s3://b", {}, with("[default]\nservices = lab")), kInvalidArgument,
              "services lab");
  EXPECT_CODE(FindAddress("s3://b", {.region = "eu-west-1"},
                          with("[profile job]", {{"AWS_PROFILE", "jbo"}})),
              kInvalidArgument, "profile jbo");
  EXPECT_EQ(
      UrlOf("s3://b", {.region = "us-gov-west-1"}, with("[default]\nuse_fips_endpoint = true")),
      "https://b.s3-fips.us-gov-west-1.amazonaws.com/");
}

TEST(AddressTest, EachPartitionHasItsDomainAndAnUnknownOneIsRefused) {
  EXPECT_EQ(UrlOf("s3://b", {.region = "eusc-de-east-1"}),
            "https://b.s3.eusc-de-east-1.amazonaws.eu/");
  EXPECT_EQ(UrlOf("s3://b", {.region = "us-isob-east-1"}),
            "https://b.s3.us-isob-east-1.sc2s.sgov.gov/");
  for (const char* region : {"auto", "us-isoz-east-1"})
    EXPECT_CODE(FindAddress("s3://b", {.region = region}, MadeUpSurroundings()), kInvalidArgument,
                "partition");
}

TEST(AddressTest, WrongSettingsAreRefusedByName) {
  const auto none = MadeUpSurroundings();
  for (const std::string& location : std::vector<std::string>{
           "s3://", "s3:///p", "s3://a b/p", "s3://../p", "s3://b?x", "s3://b//p", "s3://b/p/../q",
           "s3://b/.", "s3://b/p\n", "s3://b/\xff", "s3://b/" + std::string(901, 'p')}) {
    EXPECT_CODE(FindAddress(location, {}, none), kInvalidArgument, "s3://bucket/prefix")
        << location;
  }
  for (const char* endpoint :
       {"host:9000", "ftp://host", "http://", "http://host/path", "http://h:0", "http://h:70000",
        "http://h:", "http://h\r\nx: y", "http://h#x"}) {
    EXPECT_CODE(FindAddress("s3://b", {.endpoint = endpoint}, none), kInvalidArgument, "endpoint")
        << endpoint;
  }
  EXPECT_CODE(FindAddress("s3://b", {.region = "x.example/"}, none), kInvalidArgument, "region");
}

TEST(AddressTest, PasswordInAnAddressIsNotRepeated) {
  for (const absl::Status& status :
       {FindAddress("s3://b", {.endpoint = "http://me:hush@host"}, MadeUpSurroundings()).status(),
        FindAddress("s3://me:hush/hush@b/p", {}, MadeUpSurroundings()).status()}) {
    EXPECT_CODE(status, kInvalidArgument);
    EXPECT_THAT(status.ToString(), Not(HasSubstr("hush")));
  }
}

TEST(CredentialsTest, ComeFromVariablesAndThenFromTheSharedFile) {
  const std::map<std::string, std::string> files = {
      {"/h/.aws/credentials", "[default]\naws_access_key_id = home\naws_secret_access_key = s\n"},
      {"/other",
       "# keys\n[default]\naws_access_key_id = no\n[ job ]\n  AWS_ACCESS_KEY_ID=job\n"
       "  aws_secret_access_key = a=b\n  aws_session_token = t\n"}};
  const auto find = [&](std::map<std::string, std::string> variables) {
    variables["HOME"] = "/h";
    return FindCredentials({}, {.surroundings = MadeUpSurroundings(variables, files)});
  };
  EXPECT_EQ(Must(find({})).access_key_id, "home");
  EXPECT_EQ(Must(find({{"AWS_ACCESS_KEY_ID", "v"}, {"AWS_SECRET_ACCESS_KEY", "s"}})).access_key_id,
            "v");
  const S3Credentials job =
      Must(find({{"AWS_SHARED_CREDENTIALS_FILE", "/other"}, {"AWS_PROFILE", "job"}}));
  EXPECT_EQ(job.access_key_id + job.secret_access_key + job.session_token, "joba=bt");
  EXPECT_CODE(find({{"AWS_ACCESS_KEY_ID", "v"}}), kPermissionDenied, "only one of");
  EXPECT_CODE(find({{"AWS_PROFILE", "gone"}}), kPermissionDenied, "profile gone");
}

TEST(CredentialsTest, AreRenewedBeforeTheyExpireAndOutlastAFailedRenewal) {
  const auto clock = std::make_shared<SkippingClock>();
  int calls = 0;
  bool works = true;
  const auto refresh = [&]() -> absl::StatusOr<S3Credentials> {
    if (!works) return absl::NotFoundError("no role");
    return S3Credentials{Cat("id", ++calls), "secret", "", clock->Now() + minutes(60)};
  };
  internal::CredentialCache cache({.refresh_credentials = refresh}, {.clock = clock});
  EXPECT_EQ(Must(cache.Get())->access_key_id, "id1");
  clock->Sleep(minutes(54));
  EXPECT_EQ(Must(cache.Get())->access_key_id, "id1");
  clock->Sleep(minutes(2));
  EXPECT_EQ(Must(cache.Get())->access_key_id, "id2");

  works = false;
  clock->Sleep(minutes(59));
  EXPECT_EQ(Must(cache.Get())->access_key_id, "id2");
  clock->Sleep(minutes(2));
  EXPECT_CODE(cache.Get(), kUnavailable, "no role");
}

TEST(CredentialsTest, ThatWouldBreakAHeaderAreRefusedUnseen) {
  internal::CredentialCache cache({.credentials = S3Credentials{"id", "secret", "hush\r\nx: y"}},
                                  {.clock = std::make_shared<SkippingClock>()});
  const absl::Status status = cache.Get().status();
  EXPECT_CODE(status, kPermissionDenied, "line break");
  EXPECT_THAT(status.ToString(), Not(HasSubstr("hush")));
}

}  // namespace
}  // namespace tidemark::test

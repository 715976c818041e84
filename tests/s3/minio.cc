#include "tests/s3/minio.h"

#include <fcntl.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#include "base/status.h"
#include "storage/s3/settings.h"
#include "storage/s3/signature.h"
#include "tests/s3/fake_s3.h"
#include "tests/s3/loopback_server.h"

namespace tidemark::test {
namespace {

std::string Variable(const std::string& name) {
  return internal::Surroundings::OfProcess().variable(name);
}

std::vector<char*> AsArguments(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Minio::Minio(Transport transport) {
  if (transport == Transport::kTls) MakeCertificate();
  // The port is free only until someone takes it.
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::string address = LoopbackPort().address;
    options_ = OptionsFor((transport == Transport::kTls ? "https://" : "http://") + address);
    Start(address);
    if (MakeBuckets()) return;
    Stop();
  }
  throw std::runtime_error(
      "MinIO did not start:\n" +
      internal::Surroundings::OfProcess().read_file(folder_ / "log").value_or("it wrote no log"));
}

Minio::~Minio() { Stop(); }

void Minio::MakeCertificate() {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), &EVP_PKEY_free);
  const std::unique_ptr<X509, decltype(&X509_free)> owner(X509_new(), &X509_free);
  X509* certificate = owner.get();
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
  X509_NAME* name = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("test"), -1, -1, 0);
  X509_set_issuer_name(certificate, name);
  X509_EXTENSION* host =
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "IP:127.0.0.1");
  X509_add_ext(certificate, host, -1);
  X509_EXTENSION_free(host);
  X509_set_pubkey(certificate, key.get());
  X509_sign(certificate, key.get(), EVP_sha256());

  std::filesystem::create_directory(folder_ / "certs");
  certificate_file_ = folder_ / "certs/public.crt";
  const auto create = [](const std::string& path) {
    return std::unique_ptr<BIO, decltype(&BIO_free)>(BIO_new_file(path.c_str(), "w"), &BIO_free);
  };
  PEM_write_bio_X509(create(certificate_file_).get(), certificate);
  PEM_write_bio_PrivateKey(create(folder_ / "certs/private.key").get(), key.get(), nullptr, nullptr,
                           0, nullptr, nullptr);
}

void Minio::Start(const std::string& address) {
  std::vector<std::string> command = {Variable("TIDEMARK_MINIO"), "server", "--quiet"};
  command.insert(command.end(), {"--address", address, "--certs-dir", folder_ / "certs"});
  command.push_back(folder_ / "data");
  std::vector<std::string> variables = {
      "HOME=" + folder_.path(),
      "MINIO_ROOT_USER=" + options_.credentials->access_key_id,
      "MINIO_ROOT_PASSWORD=" + options_.credentials->secret_access_key,
      "MINIO_UPDATE=off",
      "MINIO_BROWSER=off",
      "MINIO_CALLHOME_ENABLE=off"};
  const std::vector<char*> arguments = AsArguments(command);
  const std::vector<char*> environment = AsArguments(variables);
  const std::string log = folder_ / "log";
  std::filesystem::create_directory(folder_ / "data");
  process_ = fork();
  TM_CHECK(process_ >= 0);
  if (process_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // It does not outlive a test that crashes.
  const int output = open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  execve(arguments[0], arguments.data(), environment.data());
  _exit(127);
}

bool Minio::MakeBuckets() {
  const auto http = internal::NewCurlClient();
  const auto make = [&](std::string_view bucket) {
    HttpRequest request = {
        .method = "PUT",
        .origin = options_.endpoint,
        .target = internal::Cat("/", bucket),
        .headers = {{"host", options_.endpoint.substr(options_.endpoint.rfind('/') + 1)}},
        .ca_bundle = certificate_file_};
    internal::Sign(request, *options_.credentials, options_.region,
                   std::chrono::system_clock::now());
    const int status = http->Send(request).status;
    return status == 200 || status == 409;
  };
  for (int attempt = 0; attempt < 1200; ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    if (waitpid(process_, nullptr, WNOHANG) == process_) {
      process_ = 0;
      return false;
    }
    if (make(kBucket) && make(kOtherBucket)) return true;
  }
  return false;
}

void Minio::Stop() {
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  waitpid(std::exchange(process_, 0), nullptr, 0);
}

void MinioTest::SetUp() {
  if (!Variable("TIDEMARK_MINIO").empty()) return;
  ASSERT_NE(Variable("CI"), "true") << "in CI, TIDEMARK_MINIO must name the MinIO server";
  GTEST_SKIP() << "skipped the MinIO test: TIDEMARK_MINIO does not name the server";
}

const S3Options& MinioTest::S3() {
  static const Minio kServer;
  return kServer.options();
}

std::string MinioTest::Location(std::string_view name, std::string_view bucket) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  return internal::Cat("s3://", bucket, "/", test.name(), "-", test.result()->start_timestamp(),
                       "/day=1 a+b & <é> 100%/", name);
}

}  // namespace tidemark::test

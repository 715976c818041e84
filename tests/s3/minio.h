// A real MinIO for tests: the program that TIDEMARK_MINIO names, on a free loopback port, with
// made-up credentials and a temporary folder.
#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <string>
#include <string_view>

#include "tests/support/temp_dir.h"
#include "tidemark/options.h"

namespace tidemark::test {

class Minio {
 public:
  static constexpr std::string_view kBucket = "bucket";
  static constexpr std::string_view kOtherBucket = "other.bucket";
  enum class Transport { kPlain, kTls };

  explicit Minio(Transport transport = Transport::kPlain);  // Returns once it serves.
  Minio(const Minio&) = delete;
  Minio& operator=(const Minio&) = delete;
  ~Minio();

  const S3Options& options() const { return options_; }
  // Signed by itself, for 127.0.0.1. Empty without TLS.
  const std::string& certificate_file() const { return certificate_file_; }

 private:
  void MakeCertificate();
  void Start(const std::string& address);
  bool MakeBuckets();
  void Stop();

  TempDir folder_;
  S3Options options_;
  std::string certificate_file_;
  pid_t process_ = 0;
};

// Tests that share one server. Without TIDEMARK_MINIO they are skipped, or fail if CI is "true".
class MinioTest : public testing::Test {
 protected:
  void SetUp() override;

  static const S3Options& S3();
  // Under a prefix of the test's own, which holds characters that need care.
  static std::string Location(std::string_view name, std::string_view bucket = Minio::kBucket);
};

}  // namespace tidemark::test

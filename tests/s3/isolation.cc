// Before any test runs, hides the machine's own S3 settings from this program. A test that forgot
// its endpoint would reach a loopback port of ours that refuses it, and would find no credentials.

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "tests/s3/loopback_server.h"

namespace tidemark::test {
namespace {

class Isolation final : public testing::Environment {
 public:
  void SetUp() override {
    std::vector<std::string> names;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string text = *entry;
      names.push_back(text.substr(0, text.find('=')));
    }
    for (const std::string& name : names) {
      if (name.starts_with("AWS_") || absl::AsciiStrToLower(name).ends_with("_proxy")) {
        unsetenv(name.c_str());
      }
    }
    setenv("AWS_ENDPOINT_URL", ("http://" + refusing_.address).c_str(), 1);
    setenv("AWS_SHARED_CREDENTIALS_FILE", "/dev/null", 1);
    setenv("AWS_CONFIG_FILE", "/dev/null", 1);
    setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
  }

 private:
  const LoopbackPort refusing_;
};

[[maybe_unused]] const testing::Environment* const kIsolation =
    testing::AddGlobalTestEnvironment(new Isolation);

}  // namespace
}  // namespace tidemark::test

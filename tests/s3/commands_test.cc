// The `tidemark` program, on a bucket.
#ifdef TIDEMARK_PROGRAM

#include <sys/wait.h>

#include <cstdio>

#include "tests/s3/minio.h"
#include "tests/s3/rig.h"

namespace tidemark::test {
namespace {

class MinioCommandsTest : public MinioTest {
 protected:
  // Runs a line of sh, in which $T is the program, and $A to $C are locations. Gives its output.
  static std::string Sh(std::string_view line) {
    const std::string script = Cat(
        "export AWS_ENDPOINT_URL=", S3().endpoint, " AWS_REGION=", S3().region,
        " AWS_ACCESS_KEY_ID=", S3().credentials->access_key_id,
        " AWS_SECRET_ACCESS_KEY=", S3().credentials->secret_access_key, "; T='", TIDEMARK_PROGRAM,
        "' A='", Location("a"), "' B='", Location("b"), "' C='", Location("c"), "'; ", line);
    FILE* const pipe = popen(script.c_str(), "r");  // NOLINT(cert-env33-c)
    std::string output;
    for (int byte = fgetc(pipe); byte != EOF; byte = fgetc(pipe)) output += static_cast<char>(byte);
    EXPECT_EQ(pclose(pipe), 0) << line << "\n" << output;
    return output;
  }
};

TEST_F(MinioCommandsTest, EveryCommandWorks) {
  Sh(R"(printf 'create t vnodes=2\nput t 0 a 1\nput t 1 b 2\ncommit 1\n' | "$T" shell "$A")");
  Sh(R"(echo '{"vnode": 0, "key": "a", "value": "3"}' | "$T" load "$A" t -)");
  EXPECT_EQ(Sh(R"("$T" get "$A" t 0 a)"), "3\n");
  Sh(R"("$T" compact "$A" && "$T" rollback "$A" 1 && "$T" verify "$A")");
  EXPECT_THAT(Sh(R"("$T" explain "$A" t 0 a)"), HasSubstr("present, written in epoch 1"));
  EXPECT_THAT(Sh(R"("$T" version-dump "$A" --json --deltas)"), HasSubstr("\"committed_epoch\": 1"));

  Sh(R"("$T" export "$A" "$B" --vnodes 1 && "$T" merge "$C" --from "$A=0" --from "$B")");
  EXPECT_EQ(Sh(R"("$T" scan "$C" t)"), "0 a 1\n1 b 2\n");
  const auto storage =
      StorageThrough(internal::NewCurlClient(), Location("b"), S3(), internal::NewSystemClock());
  const std::string file = NamesIn(*storage, "sst").at(0);
  EXPECT_THAT(Sh(Cat(R"("$T" sst-dump --rows --json "$B/sst/)", file, "\"")),
              HasSubstr("\"key\": \"b\""));
}

TEST_F(MinioCommandsTest, TakeCredentialsFromAProcessAndKeepCopies) {
  const TempDir dir;
  Sh(Cat("cd '", dir.path(), R"('; printf '[default]\ncredential_process = cat keys\n' > config
      printf '{"Version": 1, "AccessKeyId": "%s", "SecretAccessKey": "%s"}' \
        "$AWS_ACCESS_KEY_ID" "$AWS_SECRET_ACCESS_KEY" > keys
      unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY; export AWS_CONFIG_FILE=config
      printf 'create t\nput t 0 a 1\ncommit 1\nflush\n' | "$T" shell "$A" --cache-dir cache --cache-size 1MiB &&
      ls cache/*.copy)"));
}

}  // namespace
}  // namespace tidemark::test

#endif

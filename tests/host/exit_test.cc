// A store is used and closed from a static destructor.
#include <spawn.h>

#include "tests/host/child.h"
#include "tests/host/files.h"

#ifdef TIDEMARK_WITH_S3
#include "tests/s3/fake_s3.h"
#include "tests/s3/loopback_server.h"
#endif

namespace tidemark::test {
namespace {

int RunExitProgram(std::string location, std::string endpoint = "") {
  std::string program = TIDEMARK_EXIT_PROGRAM;
  std::string scribble = "MALLOC_PERTURB_=165";  // So that freed memory does not work by luck.
  std::string no_cache = "GLIBC_TUNABLES=glibc.malloc.tcache_count=0";
  const std::array<char*, 4> arguments = {program.data(), location.data(),
                                          endpoint.empty() ? nullptr : endpoint.data()};
  const std::array<char*, 3> variables = {scribble.data(), no_cache.data()};
  pid_t pid = 0;
  int status = -1;
  if (posix_spawn(&pid, program.c_str(), nullptr, nullptr, arguments.data(), variables.data()) == 0)
    waitpid(pid, &status, 0);
  return status;
}

TEST(Exit, AGlobalStoreCommitsAndReadsInItsDestructor) {
  const TempDir dir;
  ASSERT_EQ(RunExitProgram(dir / "s"), 0);
  EXPECT_EQ(Must(Store::Open(dir / "s"))->LastCommit().epoch, 2);
}

#ifdef TIDEMARK_WITH_S3
TEST(Exit, SoDoesOneInABucket) {
  const LoopbackServer server(std::make_shared<FakeS3>());
  ASSERT_EQ(RunExitProgram("s3://bucket/s", server.endpoint()), 0);
  EXPECT_EQ(
      Must(Store::Open("s3://bucket/s", {.s3 = OptionsFor(server.endpoint())}))->LastCommit().epoch,
      2);
}
#endif

}  // namespace
}  // namespace tidemark::test

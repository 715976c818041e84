#include "tools/shell/shell.h"

#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/text.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"
#include "tools/shell/commands.h"

namespace tidemark::tools {
namespace {

std::string Reply(Shell& shell, std::string_view line) {
  std::ostringstream out;
  shell.Execute(line, out).IgnoreError();
  return out.str();
}

// As a script has it: each line behind "> ", without `ok` and without an error's message.
std::string AsInScript(const std::string& reply) {
  std::string text;
  std::istringstream lines(reply);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("error: ")) line.erase(line.find(':', 6));
    if (line != "ok") text += "> " + line + "\n";
  }
  return text;
}

std::vector<std::string> ScriptNames() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(TIDEMARK_SOURCE_DIR "/tests/cases")) {
    names.push_back(file.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

class ScriptTest : public testing::TestWithParam<std::string> {
 protected:
  // Runs `after_commit` behind each commit, where it must change no answer.
  static void Check(const std::vector<std::string>& after_commit) {
    const test::TempDir dir;
    const auto shell = test::Must(Shell::Open(dir / "store"));
    std::ifstream file(TIDEMARK_SOURCE_DIR "/tests/cases/" + GetParam() + ".txt");
    std::string script;
    std::string transcript;
    for (std::string line; std::getline(file, line);) {
      script += line + "\n";
      if (line.starts_with("> ")) continue;
      transcript += line + "\n" + AsInScript(Reply(*shell, line));
      if (!line.starts_with("commit ")) continue;
      for (const std::string& command : after_commit) EXPECT_EQ(Reply(*shell, command), "ok\n");
    }
    EXPECT_NE(script.find("\n> "), std::string::npos);
    EXPECT_EQ(transcript, script);
    EXPECT_OK(shell->Close());
  }
};

TEST_P(ScriptTest, GivesItsReplies) { Check({}); }

TEST_P(ScriptTest, GivesTheSameRepliesFromFiles) { Check({"flush", "settle"}); }

INSTANTIATE_TEST_SUITE_P(Cases, ScriptTest, testing::ValuesIn(ScriptNames()),
                         [](const auto& script) {
                           std::string name = script.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

class ShellTest : public testing::Test {
 protected:
  std::string Do(std::string_view line) { return Reply(*shell_, line); }

  const test::TempDir dir_;
  const std::unique_ptr<Shell> shell_ = test::Must(Shell::Open(dir_ / "store"));
};

TEST_F(ShellTest, RepliesOkOnlyToCommands) {
  EXPECT_EQ(Do("create t"), "ok\n");
  EXPECT_EQ(Do("\tput  t 0 k v \r"), "ok\n");
  EXPECT_EQ(Do(""), "");
  EXPECT_EQ(Do("  # put \"t"), "");
}

TEST_F(ShellTest, TakesBackEveryByteThatItWrites) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  const std::string quoted = internal::Quote(bytes + "é\u2028");
  Do("create t");
  EXPECT_EQ(Do("put t 0 " + quoted + " " + quoted), "ok\n");
  EXPECT_EQ(Do("scan t 0 prefix=" + quoted), "0 " + quoted + " " + quoted + "\nrows: 1\n");
}

TEST_F(ShellTest, AnErrorIsOneLineOfPlainText) {
  for (const char* line : {R"(get "\x1b[2J\x0a" 0 k)", "\x1b[2J", "seal \x07", "create t \x9b=1",
                           "put t 0 \"\\\x1b\" v", R"(release "\x0d")", R"(scan t "\x1b")"}) {
    const std::string reply = Do(line);
    EXPECT_TRUE(reply.starts_with("error: ")) << reply;
    EXPECT_EQ(reply.find_first_of("\x1b\x07\x9b\r\n"), reply.size() - 1) << reply;
  }
}

TEST_F(ShellTest, AnOverlongBoundFailsByItselfAndNotTheSeal) {
  Do("create t");
  Do("put t 0 a v");
  const std::string reply = Do("watermark t all " + std::string(kMaxKeyBytes + 1, 'z'));
  EXPECT_TRUE(reply.starts_with("error: INVALID_ARGUMENT")) << reply;
  EXPECT_EQ(Do("commit 1"), "ok\n");
  EXPECT_EQ(Do("get t 0 a"), "v\n");
}

TEST_F(ShellTest, TheSealStaysIfTheCommitFails) {
  Do("create t");
  Do("put t 0 k sealed");
  EXPECT_NE(Do("commit 1 meta=" + std::string(kMaxMetadataBytes + 1, 'm')), "ok\n");
  Do("put t 0 k unsealed");
  EXPECT_EQ(Do("commit 1"), "ok\n");
  EXPECT_EQ(Do("get t 0 k at=1"), "sealed\n");
}

TEST_F(ShellTest, ReadOnlyShellSeesCommitsWhenItRefreshes) {
  Do("create t");
  Do("put t 0 k old");
  Do("commit 1");
  const auto reader = test::Must(Shell::Open(dir_ / "store", {.read_only = true}));
  Do("create later watermark=time");
  Do("put later 0 k v time=5");
  Do("put t 0 k new");
  Do("commit 2");
  EXPECT_EQ(Reply(*reader, "get t 0 k"), "old\n");
  EXPECT_EQ(Reply(*reader, "refresh"), "ok\n");
  EXPECT_EQ(Reply(*reader, "get t 0 k"), "new\n");
  EXPECT_EQ(Reply(*reader, "get later 0 k"), "v time=5\n");
  for (const char* line :
       {"create u", "drop t", "put t 0 k v", "delete t 0 k", "watermark t 0 k", "seal 3",
        "commit 3", "commit 1", "rollback 1", "retain 1", "advance 2", "flush", "compact t"}) {
    EXPECT_EQ(AsInScript(Reply(*reader, line)), "> error: FAILED_PRECONDITION\n") << line;
  }
}

TEST_F(ShellTest, GoesOnAfterAReopenThatFails) {
  Do("create t");
  std::filesystem::rename(dir_ / "store", dir_ / "away");
  EXPECT_EQ(AsInScript(Do("reopen")), "> error: NOT_FOUND\n");
  EXPECT_EQ(AsInScript(Do("epochs")), "> error: FAILED_PRECONDITION\n");
  std::filesystem::rename(dir_ / "away", dir_ / "store");
  EXPECT_EQ(Do("reopen"), "ok\n");
  EXPECT_EQ(Do("get t 0 k"), "(none)\n");
}

TEST_F(ShellTest, StatsAreTwoWordsALineAndThenTheirCount) {
  Do(R"(create "two words")");
  Do(R"(put "two words" 0 k v)");
  Do("commit 1");
  const std::string reply = Do("stats");
  const auto lines = std::ranges::count(reply, '\n');
  EXPECT_EQ(std::ranges::count(reply, ' '), lines);
  EXPECT_TRUE(reply.ends_with("\nrows: " + std::to_string(lines - 1) + "\n"));
  EXPECT_NE(reply.find("write_puts_total 1\n"), std::string::npos);
}

TEST_F(ShellTest, HelpAndTheManualCoverEveryCommand) {
  std::ostringstream manual;
  manual << std::ifstream(TIDEMARK_SOURCE_DIR "/docs/commands.md").rdbuf();
  for (const ShellCommand& command : ShellCommands()) {
    const std::string name(command.name());
    EXPECT_NE(Do("help").find("\n" + name + " "), std::string::npos) << name;
    EXPECT_TRUE(Do("help " + name).starts_with(command.synopsis));
    EXPECT_NE(manual.str().find("`" + name), std::string::npos) << name;
  }
}

}  // namespace
}  // namespace tidemark::tools

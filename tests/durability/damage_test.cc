#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>

#include "admin/verify.h"
#include "tests/durability/ledger.h"
#include "tests/durability/sample_store.h"
#include "tests/support/status_matchers.h"

namespace tidemark::test {
namespace {

class Damage : public testing::Test {
 protected:
  void TearDown() override { std::cout << "tally damaged-stores " << tried_ << "\n"; }

  // The right answer, or DATA_LOSS that names one of `culprits`, from reading and from verify
  // alike. Verify may find more than a read meets: in an SST or the manifest it must find
  // everything.
  testing::AssertionResult IsHandled(const FileImages& files,
                                     const std::vector<std::string>& culprits) {
    const auto blames = [&](const absl::Status& status) {
      return std::ranges::any_of(culprits, [&](const std::string& path) {
        return static_cast<bool>(HasCode(status, absl::StatusCode::kDataLoss, path));
      });
    };
    Machine machine(DiskWith(files), ++tried_, SmallTuning(0));
    const auto report = internal::VerifyStore(kStorePath, {.runtime = machine.runtime});
    if (!report.ok()) return testing::AssertionFailure() << "verify failed: " << report.status();
    const bool found = std::ranges::any_of(report->damage, blames);

    const auto store = machine.Open({.read_only = tried_ % 2 == 0});
    if (!store.ok() && machine.disk->Files() != files) {
      return testing::AssertionFailure() << "an opening that failed has changed the store";
    }
    const auto text = store.ok() ? Describe(**store) : store.status();
    const absl::Status answer =
        text.ok() ? ExpectSameText(*text, sample.description) : text.status();
    if (!answer.ok() && !blames(answer)) return testing::AssertionFailure() << answer;
    const bool harmless = answer.ok() && (culprits[0].ends_with(".journal") || culprits[0].empty());
    if (!found && !harmless) return testing::AssertionFailure() << "verify missed it: " << answer;
    return testing::AssertionSuccess();
  }

  FileImages With(const std::string& path, std::string bytes) const {
    FileImages files = sample.closed;
    files[path] = std::move(bytes);
    return files;
  }

  const SampleStore sample = Must(BuildSampleStore());

 private:
  uint64_t tried_ = 0;
};

TEST_F(Damage, TheSampleIsSound) {
  Machine machine(DiskWith(sample.closed));
  EXPECT_TRUE(Must(internal::VerifyStore(kStorePath, {.runtime = machine.runtime})).damage.empty());
  EXPECT_EQ(Must(Describe(*Must(machine.Open()))), sample.description);
}

TEST_F(Damage, AnyFlippedByteGivesTheRightAnswerOrNamesItsFile) {
  SeededRandom random(BaseSeed());
  const uint64_t stride = Scaled(1, 61);
  for (const auto& [path, bytes] : sample.closed) {
    for (size_t offset = random.Below(stride); offset < bytes.size(); offset += stride) {
      std::string damaged = bytes;
      damaged[offset] = static_cast<char>(damaged[offset] ^ (1 + random.Below(255)));
      ASSERT_TRUE(IsHandled(With(path, damaged), {path})) << path << " at byte " << offset;
    }
  }
}

TEST_F(Damage, SoDoesAnyFileThatIsCutShort) {
  const uint64_t stride = Scaled(7, 211);
  for (const auto& [path, bytes] : sample.closed) {
    ASSERT_TRUE(IsHandled(With(path, ""), {path})) << path;
    for (size_t cut = 1 + BaseSeed() % stride; cut < bytes.size(); cut += stride) {
      ASSERT_TRUE(IsHandled(With(path, bytes.substr(0, bytes.size() - cut)), {path}))
          << path << " less " << cut << " bytes";
    }
  }
}

TEST_F(Damage, SoDoesAnyFileThatIsMissingOrZeroed) {
  for (const auto& [path, bytes] : sample.closed) {
    FileImages files = sample.closed;
    files.erase(path);
    EXPECT_TRUE(IsHandled(files, {path})) << path;
    EXPECT_TRUE(IsHandled(With(path, std::string(bytes.size(), '\0')), {path})) << path;
  }
}

TEST_F(Damage, SoDoAnyTwoFilesThatAreSwapped) {
  for (const auto& [first, first_bytes] : sample.closed) {
    for (const auto& [second, second_bytes] : sample.closed) {
      if (second <= first) continue;
      FileImages files = With(first, second_bytes);
      files[second] = first_bytes;
      EXPECT_TRUE(IsHandled(files, {first, second})) << first << " and " << second;
    }
  }
}

TEST_F(Damage, AFileFromAnotherTimeOrStoreNeverGivesAnOlderStore) {
  const SampleStore other = Must(BuildSampleStore(1));
  int replaced = 0;
  for (const FileImages* source : {&sample.earlier, &other.earlier, &other.closed}) {
    for (const auto& [path, bytes] : *source) {
      if (!sample.closed.contains(path) || sample.closed.at(path) == bytes) continue;
      ++replaced;
      // Of two files that do not fit together, either may be named.
      EXPECT_TRUE(IsHandled(With(path, bytes), {""})) << path;
    }
  }
  EXPECT_GE(replaced, 3);
}

}  // namespace
}  // namespace tidemark::test

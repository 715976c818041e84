#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>

#include "admin/inspect/verify.h"
#include "admin/transfer/salvage.h"
#include "tests/durability/ledger.h"
#include "tests/durability/sample_store.h"
#include "tests/support/model.h"
#include "tests/support/status_matchers.h"

namespace tidemark::test {
namespace {

// Of a store that was closed, and of one that was killed.
class Damage : public testing::TestWithParam<bool> {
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
    const auto is_vital = [&](const std::string& path) {
      return path.ends_with("/current") || (path.ends_with(".sst") && sample.closed.contains(path));
    };
    const bool harmless = answer.ok() && std::ranges::none_of(culprits, is_vital);
    if (!found && !harmless) return testing::AssertionFailure() << "verify missed it: " << answer;
    return answer.ok() && !found ? testing::AssertionSuccess() : IsSalvaged(files);
  }

  FileImages With(const std::string& path, std::string bytes) const {
    FileImages files = sound;
    files[path] = std::move(bytes);
    return files;
  }

  // The new store is sound. It has the last commit's rows, or else the report says that it does
  // not.
  testing::AssertionResult IsSalvaged(const FileImages& files) {
    const Machine machine(DiskWith(files), tried_, SmallTuning(0));
    const Options options{.read_only = true, .runtime = machine.runtime};
    const auto report = internal::SalvageStore(kStorePath, "/saved", options);
    if (!report.ok()) return testing::AssertionFailure() << "salvage failed: " << report.status();
    FileImages source = machine.disk->Files();
    std::erase_if(source, [](const auto& file) { return file.first.starts_with("/saved/"); });
    if (source != files) return testing::AssertionFailure() << "salvage has changed the store";
    if (const auto damage = Must(internal::VerifyStore("/saved", options)).damage; !damage.empty())
      return testing::AssertionFailure() << damage[0];
    if (!report->has_manifest || !report->records.empty()) return testing::AssertionSuccess();

    const Rows saved = RowsOf(*Must(Store::Open("/saved", options)));
    Rows both = saved;
    both.insert(sound_rows_.begin(), sound_rows_.end());
    for (const auto& [place, value] : both) {
      const auto& [table, vnode, key] = place;
      if (saved.contains(place) && sound_rows_.contains(place) && sound_rows_.at(place) == value)
        continue;
      const bool is_listed =
          std::ranges::any_of(report->keys, [&place](const internal::LostKeys& lost) {
            const auto& [in, at, which] = place;
            return lost.table == in && lost.vnodes.Contains(at) &&
                   (!lost.keys || (lost.keys->first <= which && which <= lost.keys->second));
          });
      if (!is_listed && !table.starts_with(internal::kLostAndFound))
        return testing::AssertionFailure() << "no word of " << table << " " << vnode << " " << key;
    }
    return testing::AssertionSuccess();
  }

  const SampleStore sample = Must(BuildSampleStore());
  const FileImages& sound = GetParam() ? sample.killed : sample.closed;

 private:
  using Rows = std::map<std::tuple<std::string, Vnode, std::string>, std::string>;
  static Rows RowsOf(const Store& store) {
    Rows rows;
    for (const TableInfo& table : store.ListTables()) {
      for (ScannedRow& row :
           Drain(Must(Must(store.NewSnapshot()).Read(table.name)).Scan(VnodeSet::All())))
        rows[{table.name, row.vnode, row.key}] = std::move(row.row.value);
    }
    return rows;
  }

  const Rows sound_rows_ = RowsOf(*Must(Machine(DiskWith(sound)).Open({.read_only = true})));
  uint64_t tried_ = 0;
};

INSTANTIATE_TEST_SUITE_P(, Damage, testing::Bool(),
                         [](const auto& killed) { return killed.param ? "Killed" : "Closed"; });

TEST_P(Damage, TheSampleIsSound) {
  Machine machine(DiskWith(sound));
  EXPECT_TRUE(Must(internal::VerifyStore(kStorePath, {.runtime = machine.runtime})).damage.empty());
  EXPECT_EQ(Must(Describe(*Must(machine.Open()))), sample.description);
}

TEST_P(Damage, AnyFlippedByteGivesTheRightAnswerOrNamesItsFile) {
  SeededRandom random(BaseSeed());
  const uint64_t stride = Scaled(1, 61);
  for (const auto& [path, bytes] : sound) {
    for (size_t offset = random.Below(stride); offset < bytes.size(); offset += stride) {
      std::string damaged = bytes;
      damaged[offset] = static_cast<char>(damaged[offset] ^ (1 + random.Below(255)));
      ASSERT_TRUE(IsHandled(With(path, damaged), {path})) << path << " at byte " << offset;
    }
  }
}

TEST_P(Damage, SoDoesAnyFileThatIsCutShort) {
  const uint64_t stride = Scaled(7, 211);
  for (const auto& [path, bytes] : sound) {
    ASSERT_TRUE(IsHandled(With(path, ""), {path})) << path;
    for (size_t cut = 1 + BaseSeed() % stride; cut < bytes.size(); cut += stride) {
      ASSERT_TRUE(IsHandled(With(path, bytes.substr(0, bytes.size() - cut)), {path}))
          << path << " less " << cut << " bytes";
    }
  }
}

TEST_P(Damage, SoDoesAnyFileThatIsMissingOrZeroed) {
  for (const auto& [path, bytes] : sound) {
    FileImages files = sound;
    files.erase(path);
    EXPECT_TRUE(IsHandled(files, {path})) << path;
    EXPECT_TRUE(IsHandled(With(path, std::string(bytes.size(), '\0')), {path})) << path;
  }
}

TEST_P(Damage, SoDoAnyTwoFilesThatAreSwapped) {
  for (const auto& [first, first_bytes] : sound) {
    for (const auto& [second, second_bytes] : sound) {
      if (second <= first) continue;
      FileImages files = With(first, second_bytes);
      files[second] = first_bytes;
      EXPECT_TRUE(IsHandled(files, {first, second})) << first << " and " << second;
    }
  }
}

TEST_P(Damage, AFileFromAnotherTimeOrStoreNeverGivesAnOlderStore) {
  const SampleStore other = Must(BuildSampleStore(1));
  int replaced = 0;
  for (const FileImages* source : {&sample.earlier, &other.earlier, &other.closed}) {
    for (const auto& [path, bytes] : *source) {
      if (!sound.contains(path) || sound.at(path) == bytes) continue;
      ++replaced;
      // Of two files that do not fit together, either may be named.
      EXPECT_TRUE(IsHandled(With(path, bytes), {""})) << path;
    }
  }
  EXPECT_GE(replaced, 3);
}

}  // namespace
}  // namespace tidemark::test

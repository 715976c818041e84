#include "tests/durability/script.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/status.h"

namespace tidemark::test {
namespace {

class ScriptWriter {
 public:
  ScriptWriter(uint64_t seed, Weather weather) : random_(seed), weather_(weather) {}

  Script Write(int commits) && {
    for (size_t i = 0; i < kTables.size(); ++i)
      AddTable(kTables.at(i), static_cast<WatermarkKind>(i));
    for (int i = 0; i < commits; ++i) {
      if (weather_ == Weather::kFaultsAndCrashes && random_.OneIn(3)) AddTrouble();
      AddWrites();
      if (random_.OneIn(6)) {
        script_.emplace_back(step::Seal{});
        AddWrites();
      }
      script_.emplace_back(step::Commit{
          .seal = !random_.OneIn(6), .sync = !random_.OneIn(3), .wait = !random_.OneIn(4)});
      if (random_.OneIn(4)) AddWrites();
      while (random_.OneIn(2)) AddUpkeep();
    }
    return std::move(script_);
  }

 private:
  static constexpr std::array kTables = {"a", "b", "c"};

  std::string AnyTable() { return kTables.at(random_.Below(kTables.size())); }
  Vnode AnyVnode() { return static_cast<Vnode>(random_.Below(kScriptVnodes)); }
  step::Position Recent(int span) { return now_ - static_cast<int>(random_.Below(span)); }

  TableOptions AnyOptions(WatermarkKind kind = {}) {
    const uint64_t dice = random_.Below(4);
    return {.vnode_count = kScriptVnodes,
            .watermark = kind,
            .prefix_length = dice == 1 ? 3U : 0U,
            .compression = static_cast<Compression>(random_.Below(4)),
            .key_format = dice < 2 ? KeyFormat() : KeyFormat{Field::kString, Field::kRest},
            .prefix_fields = dice < 2 ? 0U : 1U};
  }

  void AddTable(std::string name, WatermarkKind kind) {
    script_.emplace_back(step::Create{std::move(name), AnyOptions(kind)});
  }

  std::string Value(uint64_t longest) {
    std::string value = internal::Cat("v", script_.size(), "-");
    const uint64_t letters = random_.OneIn(2) ? 2 : 26;
    for (uint64_t left = random_.Below(longest); left > 0; --left) {
      value.push_back(static_cast<char>('a' + random_.Below(letters)));
    }
    return value;
  }

  void AddWrites() {
    now_ += static_cast<int>(random_.Below(8));
    // Enough, now and then, for a large commit or a spill.
    const bool bulk = random_.OneIn(4);
    const std::string favourite = AnyTable();
    for (uint64_t left = random_.Below(bulk ? 30 : 8); left > 0; --left) {
      std::string table = bulk || random_.OneIn(2) ? favourite : AnyTable();
      if (random_.OneIn(6)) {
        script_.emplace_back(
            step::Delete{std::move(table), AnyVnode(), Recent(12), random_.OneIn(2)});
      } else {
        script_.emplace_back(step::Put{std::move(table), AnyVnode(), Recent(12),
                                       Value(bulk || random_.OneIn(3) ? 1500 : 40),
                                       random_.OneIn(4)});
      }
    }
    if (random_.OneIn(2)) {
      const VnodeSet vnodes = random_.OneIn(4) ? VnodeSet::Of({AnyVnode()}) : VnodeSet::All();
      script_.emplace_back(step::MoveWatermark{AnyTable(), vnodes, Recent(40)});
    }
  }

  void AddUpkeep() {
    switch (random_.Below(15)) {
      case 0:
        script_.emplace_back(step::Rollback{random_.Below(3)});
        break;
      case 1:
        script_.emplace_back(step::Retain{1 + random_.Below(4)});
        break;
      case 2:
        script_.emplace_back(step::Flush{});
        break;
      case 3:
        script_.emplace_back(step::Compact{AnyTable()});
        break;
      case 4:
        script_.emplace_back(step::Settle{});
        break;
      case 5:
        script_.emplace_back(step::Reopen{});
        break;
      case 6:
        script_.emplace_back(step::TakeSnapshot{});
        break;
      case 7:
        script_.emplace_back(step::Scan{});
        break;
      case 8:
        script_.emplace_back(step::ReadFromOutside{});
        break;
      case 9: {
        const std::string table = AnyTable();
        script_.emplace_back(step::Drop{table});
        AddTable(table, static_cast<WatermarkKind>(random_.Below(3)));
        break;
      }
      case 10:
        script_.emplace_back(step::Alter{AnyTable(), AnyOptions()});
        break;
      default:
        script_.emplace_back(
            step::RunTasks{random_.Below(20),
                           std::chrono::milliseconds(random_.OneIn(3) ? random_.Below(9000) : 0)});
    }
  }

  void AddTrouble() {
    const uint64_t nth = 1 + random_.Below(random_.OneIn(2) ? 4 : 30);
    switch (random_.Below(8)) {
      case 0:
        script_.emplace_back(step::Crash{Loss::kProcess, nth});
        break;
      case 1:
      case 2:
        script_.emplace_back(step::Crash{Loss::kPower, nth});
        break;
      case 3:
        script_.emplace_back(step::FillDisk{random_.Below(10'000)});
        break;
      case 4:
        script_.emplace_back(step::Heal{});
        break;
      default:
        script_.emplace_back(
            step::Fail{kFaultKinds[random_.Below(std::size(kFaultKinds))], nth, random_.OneIn(3)});
    }
  }

  SeededRandom random_;
  const Weather weather_;
  Script script_;
  step::Position now_ = 100;
};

}  // namespace

std::string_view NameOf(FaultKind kind) {
  constexpr std::array kNames = {"EIO", "ENOSPC", "EFBIG", "EMFILE", "ShortWrite", "FailedSync"};
  return kNames.at(static_cast<size_t>(kind));
}

internal::Errno ErrorOf(FaultKind kind) {
  using internal::Errno;
  constexpr std::array kErrors = {Errno::io_error,           Errno::no_space_on_device,
                                  Errno::file_too_large,     Errno::too_many_files_open,
                                  Errno::no_space_on_device, Errno::io_error};
  return kErrors.at(static_cast<size_t>(kind));
}

bool CanStrike(FaultKind kind, Call call) {
  switch (kind) {
    case FaultKind::kIoError:
      break;
    case FaultKind::kNoSpace:
      return Mutates(call) && call != Call::kRemove;
    case FaultKind::kFileTooBig:
      return call == Call::kWrite || call == Call::kAllocate;
    case FaultKind::kNoDescriptors:
      return call == Call::kOpen || call == Call::kCreate || call == Call::kList;
    case FaultKind::kShortWrite:
      return call == Call::kWrite;
    case FaultKind::kFailedSync:
      return call == Call::kSync || call == Call::kSyncFolder;
  }
  return true;
}

Script RandomScript(uint64_t seed, int commits, Weather weather) {
  return ScriptWriter(seed, weather).Write(commits);
}

Script Shrink(Script script, const std::function<bool(const Script&)>& fails) {
  for (size_t length = script.size() / 2; length > 0;) {
    const size_t before = script.size();
    for (size_t end = script.size(); end > 0; end -= std::min(end, length)) {
      Script shorter = script;
      const auto last = shorter.begin() + static_cast<ptrdiff_t>(end);
      shorter.erase(last - static_cast<ptrdiff_t>(std::min(end, length)), last);
      if (fails(shorter)) script = std::move(shorter);
    }
    if (length > 1 || script.size() == before) length /= 2;
  }
  return script;
}

}  // namespace tidemark::test

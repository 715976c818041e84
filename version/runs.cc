#include "version/runs.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace tidemark::internal {

RunIndex::RunIndex(const FileList& files) {
  std::set<uint32_t> borders = {0};
  for (const FileEntryPtr& entry : files) {
    borders.insert({entry->vnodes.front(), entry->vnodes.back() + 1U});
  }
  for (const uint32_t begin : borders) strips_.push_back({begin, {}});

  // Taken by their lowest keys, intervals fill the fewest runs whichever free run each one joins.
  std::vector<FileIndex> by_key(files.size());
  std::iota(by_key.begin(), by_key.end(), 0);
  std::ranges::stable_sort(by_key, KeyLess,
                           [&](FileIndex i) { return std::string_view(files[i]->min_key); });
  for (const FileIndex index : by_key) {
    const FileEntry& entry = *files[index];
    auto strip =
        std::ranges::lower_bound(strips_, uint32_t{entry.vnodes.front()}, {}, &Strip::begin);
    for (; strip->begin <= entry.vnodes.back(); ++strip) {
      auto run = std::ranges::find_if(strip->runs, [&](const Run& members) {
        return KeyLess(members.back().max_key, entry.min_key);
      });
      if (run == strip->runs.end()) run = strip->runs.emplace(run);
      run->push_back({entry.min_key, entry.max_key, index});
      depth_ = std::max(depth_, strip->runs.size());
    }
  }
}

size_t PresentDepth(FileList files) {
  std::erase_if(files, [](const FileEntryPtr& entry) { return entry->is_history(); });
  return RunIndex(files).depth();
}

std::vector<FileList> PackRuns(const FileList& files) {
  std::vector<FileList> runs;
  for (const FileEntryPtr& entry : files) {
    auto run = std::ranges::find_if(runs, [&](const FileList& members) {
      return std::none_of(members.rbegin(), members.rend(),
                          [&](const FileEntryPtr& member) { return member->Overlaps(*entry); });
    });
    if (run == runs.end()) run = runs.emplace(run);
    run->push_back(entry);
  }
  return runs;
}

}  // namespace tidemark::internal

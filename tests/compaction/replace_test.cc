#include "compaction/replace.h"

#include <gtest/gtest.h>

namespace tidemark::internal {
namespace {

TEST(ReplaceTest, EntryOfTheSameFileInAnotherTierStays) {
  const auto info = std::make_shared<FileInfo>(FileInfo{{1, 1}, 100, 64, 0, {}, {}});
  const FileList files = {Share({info, VnodeSet::Of({1}), "a", "z", 1, 1, 0, 0, 5}),
                          Share({info, VnodeSet::Of({0}), "a", "z", 1, 1, 0, 0, 3})};
  TableVersion table{TableId{1}, {"t", {}}};
  table.files = std::make_shared<FileList>(files);
  TableDelta delta{table.id};
  TakeOut(table, {{info->id}, {2, 3}, VnodeSet::Of({0, 1})}, delta);
  EXPECT_EQ(delta.removed, std::vector{info->id});
  EXPECT_EQ(delta.added, FileList{files[0]});
}

}  // namespace
}  // namespace tidemark::internal

#include "storage/local_storage.h"

#include <gtest/gtest.h>

#include <cerrno>
#include <thread>

#include "tests/support/simulated_file_system.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"

namespace tidemark::internal {
namespace {

using test::Call;
using test::Must;
using test::Outcome;
using test::SystemCall;

absl::Status PutLocalFile(Storage& storage, std::string_view name, std::string_view bytes) {
  TM_ASSIGN_OR_RETURN(const auto file, storage.Create(name));
  TM_RETURN_IF_ERROR(file->Append(bytes));
  return file->Finish();
}

absl::StatusOr<std::string> ReadLocal(ReadableFile& file, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  TM_RETURN_IF_ERROR(file.Read(offset, bytes, Blocking::kAllowed));
  return bytes;
}

// The simulation is worth something only where it answers as the kernel does.
class LocalStorageOnBothSystems : public testing::TestWithParam<bool> {
 protected:
  LocalStorageOnBothSystems() {
    test::ThrowIfError(LocalFolder(folder.descriptors(), folder.Path("sst")).MakeWithParents());
  }

  test::TempDir directory;
  std::shared_ptr<FileSystem> system =
      GetParam() ? NewPosixFileSystem() : std::make_shared<test::SimulatedFileSystem>();
  LocalFolder folder{std::make_shared<DescriptorCache>(system, 4), directory / "a/b/"};
  std::shared_ptr<Storage> storage = NewLocalStorage(folder);
};

INSTANTIATE_TEST_SUITE_P(, LocalStorageOnBothSystems, testing::Bool(),
                         [](const auto& real) { return real.param ? "Posix" : "Simulated"; });

TEST_P(LocalStorageOnBothSystems, WritesListsReadsAndRemoves) {
  ASSERT_OK(PutLocalFile(*storage, "sst/b", std::string(600'000, 'x') + "end"));
  ASSERT_OK(PutLocalFile(*storage, "sst/a", ""));
  ASSERT_OK(storage->SyncFolder("sst"));
  const auto files = Must(storage->List("sst"));
  ASSERT_EQ(files.size(), 2);
  EXPECT_EQ(files[0].name, "a");
  EXPECT_EQ(files[1].size, 600'003);
  EXPECT_EQ(Must(ReadLocal(*storage->NewReader("sst/b"), 599'999, 4)), "xend");

  EXPECT_OK(storage->Remove(std::vector<std::string>{"sst/a", "sst/never", "sst/b"}));
  EXPECT_TRUE(Must(storage->List("sst")).empty());
  EXPECT_TRUE(Must(storage->List("missing")).empty());
}

TEST_P(LocalStorageOnBothSystems, ErrorsNameTheFile) {
  ASSERT_OK(PutLocalFile(*storage, "sst/a", "12345"));
  EXPECT_CODE(ReadLocal(*storage->NewReader("sst/a"), 3, 3), kDataLoss, "a/b/sst/a is cut short");
  EXPECT_CODE(ReadLocal(*storage->NewReader("sst/\x1b"), 0, 1), kNotFound, R"(sst/\x1b")");
  EXPECT_CODE(ReadLocal(*storage->NewReader("sst"), 0, 1), kDataLoss, "sst");
  EXPECT_CODE(storage->List("sst/a"), kFailedPrecondition, "sst/a");
}

TEST_P(LocalStorageOnBothSystems, NeverOverwritesAName) {
  ASSERT_OK(PutLocalFile(*storage, "sst/a", "first"));
  EXPECT_CODE(storage->Create("sst/a"), kUnavailable, "exists");
  EXPECT_EQ(system->Link(folder.Locate("sst/a"), folder.Locate("sst/a")), Errno::file_exists);
  EXPECT_EQ(Must(ReadLocal(*storage->NewReader("sst/a"), 0, 5)), "first");
}

TEST_P(LocalStorageOnBothSystems, LinksAndOpenFilesOutliveTheFirstName) {
  ASSERT_OK(PutLocalFile(*storage, "sst/a", "kept"));
  const auto reader = storage->NewReader("sst/a");
  ASSERT_OK(ReadLocal(*reader, 0, 1));
  ASSERT_EQ(system->Link(folder.Locate("sst/a"), folder.Locate("sst/b")), kNoError);
  ASSERT_OK(folder.Remove("sst/a"));
  ASSERT_OK(folder.Rename("sst/b", "sst/c"));
  EXPECT_EQ(Must(ReadLocal(*reader, 0, 4)), "kept");
  EXPECT_EQ(Must(ReadLocal(*storage->NewReader("sst/c"), 0, 4)), "kept");
}

TEST_P(LocalStorageOnBothSystems, ALockKeepsOutOtherDescriptorsUntilItIsClosed) {
  auto first = Must(folder.Open("", OpenMode::kFolder));
  const auto second = Must(folder.Open("", OpenMode::kFolder));
  EXPECT_EQ(first->TryLock(), kNoError);
  EXPECT_EQ(second->TryLock(), Errno::operation_would_block);
  first = nullptr;
  EXPECT_EQ(second->TryLock(), kNoError);
}

TEST_P(LocalStorageOnBothSystems, AReadThatMayNotBlockGivesTheBytesOrSaysSo) {
  ASSERT_OK(PutLocalFile(*storage, "sst/a", "cached"));
  const auto reader = storage->NewReader("sst/a");
  int answers = 0;
  for (int i = 0; i < 20; ++i) {
    std::string bytes(6, '\0');
    const absl::Status status = reader->Read(0, bytes, Blocking::kNever);
    if (IsWouldBlock(status)) continue;
    EXPECT_OK(status);
    EXPECT_EQ(bytes, "cached");
    ++answers;
  }
  EXPECT_GT(answers, 0);
}

TEST_P(LocalStorageOnBothSystems, ThreadsReadMoreFilesThanMayBeOpen) {
  std::vector<std::unique_ptr<ReadableFile>> readers;
  for (int i = 0; i < 10; ++i) {
    ASSERT_OK(PutLocalFile(*storage, Cat("sst/", i), Cat(i)));
    readers.push_back(storage->NewReader(Cat("sst/", i)));
  }
  std::vector<std::jthread> threads;
  for (const int stride : {1, 3, 7}) {
    threads.emplace_back([&, stride] {
      for (int i = 0; i < 300; ++i) {
        EXPECT_EQ(ReadLocal(*readers[i * stride % 10], 0, 1).value_or(""), Cat(i * stride % 10));
        EXPECT_OK(ReadLocal(*storage->NewReader("sst/0"), 0, 1));
      }
    });
  }
}

class LocalStorageWithFaults : public testing::Test {
 protected:
  LocalStorageWithFaults() {
    for (int i = 0; i < 20; ++i) {
      system->PutFile(Cat("/s/sst/", i), "bytes");
      readers.push_back(storage->NewReader(Cat("sst/", i)));
    }
  }

  std::shared_ptr<test::SimulatedFileSystem> system = std::make_shared<test::SimulatedFileSystem>();
  std::shared_ptr<Storage> storage =
      NewLocalStorage({std::make_shared<DescriptorCache>(system, 8), "/s"});
  std::vector<std::unique_ptr<ReadableFile>> readers;
};

TEST_F(LocalStorageWithFaults, GoesOnAfterShortWritesAndReads) {
  system->SetHook([](const SystemCall&) { return Outcome{.max_bytes = 3}; });
  ASSERT_OK(PutLocalFile(*storage, "sst/a", "in several pieces"));
  EXPECT_EQ(Must(ReadLocal(*storage->NewReader("sst/a"), 0, 17)), "in several pieces");
}

TEST_F(LocalStorageWithFaults, EachErrorHasItsStatus) {
  using Code = absl::StatusCode;
  const std::vector<std::pair<int, Code>> cases = {
      {ENOSPC, Code::kResourceExhausted}, {EDQUOT, Code::kResourceExhausted},
      {EFBIG, Code::kResourceExhausted},  {EACCES, Code::kPermissionDenied},
      {EROFS, Code::kPermissionDenied},   {EIO, Code::kUnavailable},
      {EMFILE, Code::kUnavailable}};
  for (const auto& error : cases) {
    system->SetHook([&](const SystemCall&) { return Outcome{static_cast<Errno>(error.first)}; });
    EXPECT_TRUE(test::HasCode(storage->Create("sst/a").status(), error.second, "/s/sst/a"));
  }
}

TEST_F(LocalStorageWithFaults, AFileWhoseSyncFailedIsNeverFinished) {
  const auto file = Must(storage->Create("sst/a"));
  ASSERT_OK(file->Append("bytes"));
  system->SetHook([](const SystemCall&) { return Outcome{Errno::io_error}; });
  EXPECT_CODE(file->Finish(), kUnavailable);
  system->SetHook(nullptr);
  EXPECT_CODE(file->Finish(), kUnavailable);
}

TEST_F(LocalStorageWithFaults, BoundsDescriptorsAndKeepsTheHotFileOpen) {
  int hot_opens = 0;
  system->SetHook([&](const SystemCall& call) {
    hot_opens += call.call == Call::kOpen && call.path == "/s/sst/0";
    return Outcome();
  });
  for (int i = 0; i < 200; ++i) {
    ASSERT_OK(ReadLocal(*readers[0], 0, 5));
    ASSERT_OK(ReadLocal(*readers[1 + i % 19], 0, 5));
    ASSERT_LE(system->open_descriptors(), 8);
  }
  EXPECT_EQ(hot_opens, 1);
  readers.clear();
  EXPECT_EQ(system->open_descriptors(), 0);
}

TEST_F(LocalStorageWithFaults, GivesUpDescriptorsWhenTheProcessHasNone) {
  system->SetDescriptorLimit(1);
  for (const auto& reader : readers) EXPECT_OK(ReadLocal(*reader, 0, 5));
  EXPECT_OK(storage->List("sst"));
  EXPECT_OK(ReadLocal(*readers[0], 0, 5));
  const auto file = Must(storage->Create("sst/new"));
  EXPECT_CODE(ReadLocal(*readers[0], 0, 5), kUnavailable, "Too many open files");
}

TEST(LocalFolder, RefusesWhatIsNotAPath) {
  EXPECT_CODE(LocalFolder::At("", nullptr), kInvalidArgument);
  EXPECT_CODE(LocalFolder::At(std::string_view("a\0b", 3), nullptr), kInvalidArgument);
  EXPECT_TRUE(Must(LocalFolder::At("relative", nullptr)).Path().starts_with('/'));
}

}  // namespace
}  // namespace tidemark::internal

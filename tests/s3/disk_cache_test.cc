// Copies of a bucket's files on the local disk save requests, and never change an answer.

#include <filesystem>
#include <fstream>

#include "tests/s3/minio.h"
#include "tests/s3/world.h"
#include "tests/support/tiny.h"
#include "tests/support/workload.h"

namespace tidemark::test {
namespace {

constexpr size_t kMemory = size_t{256} << 10;
constexpr int kRows = 3000;  // Of 1,000 bytes that do not compress: over ten times the memory.

std::string ValueOf(int row) {
  SeededRandom random(row);
  std::string value;
  while (value.size() < 1000) {
    const uint64_t word = random.Next();
    value.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  return value;
}

class DiskCacheTest : public testing::Test {
 protected:
  SimulatedHost Host(std::shared_ptr<SimulatedFileSystem> disk, uint64_t cache_bytes = 64 << 20) {
    return {server,
            ++hosts,
            internal::Tuning::ForBudget(kMemory),
            {.memory_bytes = kMemory, .cache_directory = "/cache", .cache_bytes = cache_bytes},
            std::move(disk)};
  }
  static std::unique_ptr<Store> Fill(const SimulatedHost& host) {
    auto store = host.Open();
    ThrowIfError(store->CreateTable("t", {.vnode_count = 1}));
    Writer writer = Must(store->NewWriter("t"));
    for (Epoch epoch = 1; epoch <= 10; ++epoch) {
      for (int i = static_cast<int>(epoch) - 1; i < kRows; i += 10)
        ThrowIfError(writer.Put(0, Cat(i), ValueOf(i)));
      ThrowIfError(writer.Seal(epoch));
      ThrowIfError(store->Commit(epoch));
    }
    ThrowIfError(store->Flush());
    ThrowIfError(store->WaitForIdle());
    return store;
  }
  // Gets every row, and gives the number of requests.
  static int GetAll(const SimulatedHost& host, const Store& store) {
    host.wire->TakeCounts();
    const Reader reader = Must(Must(store.NewSnapshot()).Read("t"));
    std::string value;
    for (int i = 0; i < kRows; ++i) {
      const int row = i * 7 % kRows;
      EXPECT_TRUE(Must(reader.Get(0, Cat(row), &value)) && value == ValueOf(row)) << row;
      host.executor->RunUntilIdle();
    }
    return host.wire->TakeCounts()["GET"];
  }

  std::shared_ptr<FakeS3> server = std::make_shared<FakeS3>();
  std::shared_ptr<SimulatedFileSystem> disk = std::make_shared<SimulatedFileSystem>();
  uint64_t hosts = 0;
};

TEST_F(DiskCacheTest, GetsMakeNoRequestAfterWritingNorAfterAKill) {
  const SimulatedHost host = Host(disk);
  const auto store = Fill(host);
  ASSERT_GT(disk->used_bytes(), 10 * kMemory);
  EXPECT_EQ(GetAll(host, *store), 0);
  const SimulatedHost restarted = Host(disk->AfterKill());
  EXPECT_EQ(GetAll(restarted, *restarted.Open()), 0);
}

TEST_F(DiskCacheTest, AnEmptyCacheFillsByReadsAndACopyGoesWithItsFile) {
  Fill(SimulatedHost(server, 9, internal::Tuning::ForBudget(kMemory)));
  const SimulatedHost host = Host(disk);
  const auto store = host.Open();
  EXPECT_GT(GetAll(host, *store), 0);
  EXPECT_EQ(GetAll(host, *store), 0);
  ASSERT_OK(store->DropTable("t"));
  ASSERT_OK(store->WaitForIdle());
  EXPECT_EQ(disk->used_bytes(), 0);
}

TEST_F(DiskCacheTest, NeverHoldsMoreThanItsLimit) {
  constexpr uint64_t kLimit = 1 << 20;
  uint64_t most = 0;
  disk->SetHook([&](const SystemCall& call) {
    if (call.call == Call::kWrite) most = std::max(most, disk->used_bytes() + call.bytes);
    return Outcome();
  });
  const SimulatedHost host = Host(disk, kLimit);
  GetAll(host, *Fill(host));
  EXPECT_LE(most, kLimit);
  EXPECT_GT(most, kLimit / 2);
}

TEST_F(DiskCacheTest, CopiesThatAreDamagedCutOrDeletedAreFetchedAgain) {
  const SimulatedHost writer = Host(disk);
  Fill(writer);
  for (int harm = 0; harm < 4; ++harm) {
    const auto harmed = disk->AfterKill();
    const SimulatedHost host = Host(harmed);
    for (auto [path, bytes] : harmed->Files()) {
      if (harm == 0) bytes[bytes.size() / 2] ^= 1;
      if (harm == 1) bytes.resize(bytes.size() / 2);
      if (harm == 2) bytes.assign(bytes.size(), '\0');
      harm == 3 ? harmed->EraseFile(path) : harmed->PutFile(path, bytes);
    }
    const auto store = host.OpenReadOnly();
    EXPECT_GT(GetAll(host, *store), 0) << harm;
    GetAll(host, *store);
    EXPECT_EQ(GetAll(host, *store), 0) << harm;
  }
}

TEST_F(DiskCacheTest, AnExportIsNotMisledByDamagedCopies) {
  const SimulatedHost host = Host(disk);
  const auto store = Fill(host);
  for (auto [path, bytes] : disk->Files()) {
    bytes[bytes.size() - 9] ^= 1;
    bytes[bytes.size() / 2] ^= 1;
    disk->PutFile(path, bytes);
  }
  for (const char* location : {"s3://bucket/backup", "/backup"}) {
    ASSERT_OK(ExportLast(*store, location));
    GetAll(host, *host.OpenReadOnly(location));
  }
}

TEST_F(DiskCacheTest, ADiskThatIsFullOrFailsOrCannotBeWrittenFailsNothing) {
  for (const auto error :
       {std::errc::no_space_on_device, std::errc::io_error, std::errc::read_only_file_system}) {
    server->SetObjects({});
    const auto bad = std::make_shared<SimulatedFileSystem>();
    SeededRandom random(BaseSeed());
    bad->SetHook([&](const SystemCall& call) {
      const bool fails =
          error == std::errc::io_error ? random.OneIn(30) : call.call >= Call::kCreate;
      return fails ? Outcome{.error = error} : Outcome();
    });
    const SimulatedHost host = Host(bad);
    EXPECT_GT(GetAll(host, *Fill(host)), 0);
  }
}

TEST_F(DiskCacheTest, ASecondRuntimeLeavesTheFolderAlone) {
  const SimulatedHost first = Host(disk);
  const auto store = Fill(first);
  const auto files = disk->Files();
  const SimulatedHost second = Host(disk, /*cache_bytes=*/1 << 20);
  EXPECT_GT(GetAll(second, *second.OpenReadOnly()), 0);
  EXPECT_TRUE(disk->Files() == files);
  EXPECT_EQ(GetAll(first, *store), 0);
}

// While the store runs, so any step may find that a file has gone.
void HarmAFile(const std::filesystem::path& folder, SeededRandom& random) {
  std::error_code ignored;
  if (random.OneIn(100)) std::filesystem::remove_all(folder, ignored);
  for (std::filesystem::directory_iterator at(folder, ignored), end; at != end;
       at.increment(ignored)) {
    if (!random.OneIn(8)) continue;
    const uint64_t place = random.Below(1000);
    if (random.OneIn(3)) {
      std::filesystem::remove(*at, ignored);
    } else if (random.OneIn(2)) {
      std::filesystem::resize_file(*at, place, ignored);
    } else {
      std::fstream(at->path(), std::ios::in | std::ios::out)
              .seekp(static_cast<std::streamoff>(place))
          << "harm";
    }
  }
}

TEST_F(MinioTest, RandomWorkloadAgreesWithTheModelThroughATinyDamagedCache) {
  const TempDir dir;
  const auto runtime = Must(internal::NewRuntime(
      {.memory_bytes = 64 << 10, .cache_directory = dir / "cache", .cache_bytes = 8000},
      {.tuning = TinyTuning()}));
  SeededRandom random(BaseSeed());

  RandomWorkload workload(BaseSeed(), Location("a"), {.runtime = runtime, .s3 = S3()}, [&] {
    if (random.OneIn(4)) HarmAFile(dir / "cache", random);
  });
  workload.Run(Scaled(600, 200));
}

TEST(DiskCacheModelTest, AgreesWithTheModelThoughCopiesAreDamaged) {
  uint64_t harmed = 0;
  for (int i = 0; i < Scaled(4, 1); ++i) {
    const uint64_t seed = BaseSeed() * 100 + i;
    SeededRandom random(seed);
    const SimulatedHost host(
        std::make_shared<FakeS3>(), seed, TinyTuning(),
        {.memory_bytes = 48 << 10, .cache_directory = "/cache", .cache_bytes = 3000U << i});
    RandomWorkload(seed, std::string(kStoreOnS3), host.options, [&] {
      host.executor->Step();
      for (auto [path, bytes] : host.disk->Files()) {
        if (bytes.empty() || !random.OneIn(50)) continue;
        bytes[random.Below(bytes.size())] ^= 1;
        host.disk->PutFile(path, bytes);
        ++harmed;
      }
    }).Run(600);
  }
  EXPECT_GT(harmed, 0);
}

}  // namespace
}  // namespace tidemark::test

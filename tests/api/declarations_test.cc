// Outside programs are written against these names, signatures and defaults. A failure here means
// that a change would break them.
#include <gtest/gtest.h>
#include <tidemark/tidemark.h>

#include <concepts>
#include <ranges>
#include <type_traits>

namespace tidemark {
namespace {

using absl::Status;
using absl::StatusOr;
using std::optional;
using std::same_as;
using std::span;
using std::string;
using std::string_view;
using std::vector;

// Each compiles only if its argument, or one of its overloads, has exactly this type.
template <typename Signature>
constexpr bool Function(Signature*) {
  return true;
}
template <typename Class, typename Signature>
constexpr bool Method(Signature Class::*) {
  return true;
}
template <typename Type, typename Class>
constexpr bool Field(Type Class::*) {
  return true;
}

static_assert(same_as<Epoch, uint64_t> && same_as<Vnode, uint16_t> && same_as<EventTime, int64_t>);
static_assert(same_as<WallTime, std::chrono::system_clock::time_point>);
static_assert(same_as<Bound, std::variant<string, EventTime>>);
static_assert(Function<Vnode(string_view, uint32_t)>(&VnodeOf));

static_assert(Function<VnodeSet()>(&VnodeSet::All));
static_assert(Function<VnodeSet(const vector<Vnode>&)>(&VnodeSet::Of));
static_assert(Function<VnodeSet(uint32_t, uint32_t)>(&VnodeSet::Range));
static_assert(Function<VnodeSet(uint32_t, uint32_t, uint32_t)>(&VnodeSet::Share));
static_assert(Function<StatusOr<VnodeSet>(string_view)>(&VnodeSet::Parse));
static_assert(Method<VnodeSet, bool(Vnode) const>(&VnodeSet::Contains));
static_assert(Method<VnodeSet, string() const>(&VnodeSet::ToString));
static_assert(Method<VnodeSet, VnodeSet(const VnodeSet&) const>(&VnodeSet::Union));
static_assert(Method<VnodeSet, VnodeSet(const VnodeSet&) const>(&VnodeSet::Intersection));
static_assert(std::ranges::forward_range<VnodeSet> && std::equality_comparable<VnodeSet>);

static_assert(std::default_initializable<Key> && std::convertible_to<const Key&, string_view>);
static_assert(std::convertible_to<string_view, Key> && std::convertible_to<const string&, Key> &&
              std::convertible_to<const char*, Key>);
static_assert(Method<Key, Key&(int64_t)&>(&Key::Int64));
static_assert(Method<Key, Key&(uint64_t)&>(&Key::Uint64));
static_assert(Method<Key, Key&(double)&>(&Key::Double));
static_assert(Method<Key, Key&(string_view) &>(&Key::String));
static_assert(std::constructible_from<KeyReader, string_view>);

static_assert(WatermarkKind::kAscending < WatermarkKind::kDescending &&
              WatermarkKind::kDescending < WatermarkKind::kTime);
static_assert(Compression::kAuto < Compression::kNone && Compression::kNone < Compression::kLz4 &&
              Compression::kLz4 < Compression::kZstd);
static_assert(Warmup::kNone < Warmup::kRaw && Warmup::kRaw < Warmup::kDecoded);

static_assert(Field<uint32_t>(&TableOptions::vnode_count));
static_assert(Field<WatermarkKind>(&TableOptions::watermark));
static_assert(Field<uint32_t>(&TableOptions::prefix_length));
static_assert(Field<Compression>(&TableOptions::compression));
static_assert(Field<string>(&TableInfo::name) && Field<TableOptions>(&TableInfo::options));
static_assert(Field<VnodeSet>(&Watermark::vnodes) && Field<Bound>(&Watermark::bound));
static_assert(Field<optional<Key>>(&ScanOptions::from) && Field<optional<Key>>(&ScanOptions::to));
static_assert(Field<Key>(&ScanOptions::prefix) && Field<optional<EventTime>>(&ScanOptions::since));
static_assert(Field<bool>(&ScanOptions::reverse) && Field<bool>(&ScanOptions::by_key));
static_assert(Field<optional<uint64_t>>(&ScanOptions::limit));
static_assert(Field<Warmup>(&ScanOptions::warmup));
static_assert(Field<Vnode>(&RowKey::vnode) && Field<string_view>(&RowKey::key));
static_assert(Field<string>(&Row::value) && Field<EventTime>(&Row::time));
static_assert(Field<VnodeSet>(&WriterOptions::vnodes) && Field<Epoch>(&WriterOptions::first_epoch));
static_assert(Field<vector<Watermark>>(&SealOptions::watermarks));
static_assert(Field<string>(&CommitOptions::metadata) && Field<bool>(&CommitOptions::sync));
static_assert(Field<optional<WallTime>>(&CommitOptions::time));
static_assert(Field<Epoch>(&CommitInfo::epoch) && Field<WallTime>(&CommitInfo::time));
static_assert(Field<string>(&CommitInfo::metadata));
static_assert(Retention::kAll == UINT64_MAX && Field<uint64_t>(&Retention::commits));
static_assert(Field<std::chrono::seconds>(&Retention::age));
static_assert(Field<size_t>(&RuntimeOptions::memory_bytes));
static_assert(Field<unsigned>(&RuntimeOptions::background_threads));
static_assert(Field<bool>(&Options::create_if_missing) && Field<bool>(&Options::read_only));
static_assert(Field<std::shared_ptr<Runtime>>(&Options::runtime));
static_assert(Field<std::function<void(string_view)>>(&Options::log));
static_assert(Field<string>(&MergeSource::location) && Field<VnodeSet>(&MergeSource::vnodes));

static_assert(Method<Iterator, bool() const>(&Iterator::Valid));
static_assert(Method<Iterator, void()>(&Iterator::Next));
static_assert(Method<Iterator, void(Vnode, string_view)>(&Iterator::Seek));
static_assert(Method<Iterator, Vnode() const>(&Iterator::vnode));
static_assert(Method<Iterator, string_view() const>(&Iterator::key));
static_assert(Method<Iterator, string_view() const>(&Iterator::value));
static_assert(Method<Iterator, EventTime() const>(&Iterator::time));
static_assert(Method<Iterator, Status() const>(&Iterator::status));

static_assert(!std::constructible_from<Reader, const Writer&> &&
              !std::constructible_from<Reader, Writer&&>);
static_assert(
    Method<Reader, StatusOr<bool>(Vnode, string_view, string*, EventTime*) const>(&Reader::Get));
static_assert(
    Method<Reader, Status(span<const RowKey>, span<optional<Row>>) const>(&Reader::MultiGet));
static_assert(Method<Reader, Iterator(Vnode, const ScanOptions&) const>(&Reader::Scan));
static_assert(Method<Reader, Iterator(const VnodeSet&, const ScanOptions&) const>(&Reader::Scan));
static_assert(Method<Reader, StatusOr<optional<Bound>>(Vnode) const>(&Reader::GetWatermark));

static_assert(std::derived_from<Writer, Reader> && !std::copy_constructible<Writer>);
static_assert(std::is_nothrow_move_constructible_v<Writer> &&
              std::is_nothrow_move_assignable_v<Writer>);
static_assert(Method<Writer, Status(Vnode, string_view, string_view)>(&Writer::Put));
static_assert(Method<Writer, Status(Vnode, string_view, string_view, EventTime)>(&Writer::Put));
static_assert(Method<Writer, Status(Vnode, string_view)>(&Writer::Delete));
static_assert(Method<Writer, Status(Epoch, const SealOptions&)>(&Writer::Seal));
static_assert(Method<Writer, void()>(&Writer::Discard));

static_assert(Method<ChangeIterator, bool() const>(&ChangeIterator::Valid));
static_assert(Method<ChangeIterator, void()>(&ChangeIterator::Next));
static_assert(Method<ChangeIterator, Vnode() const>(&ChangeIterator::vnode));
static_assert(Method<ChangeIterator, string_view() const>(&ChangeIterator::key));
static_assert(Method<ChangeIterator, const optional<Row>&() const>(&ChangeIterator::before));
static_assert(Method<ChangeIterator, const optional<Row>&() const>(&ChangeIterator::after));
static_assert(Method<ChangeIterator, Status() const>(&ChangeIterator::status));

static_assert(std::copyable<Snapshot> && Method<Snapshot, Epoch() const>(&Snapshot::epoch));
static_assert(Method<Snapshot, StatusOr<Reader>(string_view) const>(&Snapshot::Read));
static_assert(Method<Snapshot, StatusOr<ChangeIterator>(string_view, Epoch, const VnodeSet&) const>(
    &Snapshot::Changes));
static_assert(Method<Snapshot, Status(string_view, const VnodeSet&) const>(&Snapshot::Export));

static_assert(
    Function<StatusOr<std::shared_ptr<Runtime>>(const RuntimeOptions&)>(&Runtime::Create));
static_assert(same_as<decltype(Stats().ToPrometheus()), string>);
static_assert(same_as<decltype(Key().String("a").Int64(1)), Key>);  // So a reference keeps it.

static_assert(
    Function<StatusOr<std::unique_ptr<Store>>(string_view, const Options&)>(&Store::Open));
static_assert(Function<Status(string_view, span<const MergeSource>, optional<string>,
                              const Options&)>(&Store::Merge));
static_assert(Method<Store, Status(string_view, const TableOptions&)>(&Store::CreateTable));
static_assert(Method<Store, Status(string_view)>(&Store::DropTable));
static_assert(Method<Store, vector<TableInfo>() const>(&Store::ListTables));
static_assert(
    Method<Store, StatusOr<Writer>(string_view, const WriterOptions&)>(&Store::NewWriter));
static_assert(Method<Store, Status(Epoch, const CommitOptions&)>(&Store::Commit));
static_assert(Method<Store, std::future<Status>(Epoch, CommitOptions)>(&Store::CommitAsync));
static_assert(Method<Store, CommitInfo() const>(&Store::LastCommit));
static_assert(Method<Store, vector<CommitInfo>() const>(&Store::ListCommits));
static_assert(Method<Store, StatusOr<Snapshot>(optional<Epoch>) const>(&Store::NewSnapshot));
static_assert(Method<Store, StatusOr<Epoch>(WallTime) const>(&Store::EpochAt));
static_assert(Method<Store, Status(const Retention&)>(&Store::SetRetention));
static_assert(Method<Store, Status(Epoch)>(&Store::AdvanceSafeEpoch));
static_assert(Method<Store, Epoch() const>(&Store::SafeEpoch));
static_assert(Method<Store, Status(Epoch)>(&Store::Rollback));
static_assert(Method<Store, Status()>(&Store::Flush));
static_assert(Method<Store, Status(string_view)>(&Store::Compact));
static_assert(Method<Store, Status()>(&Store::WaitForIdle));
static_assert(Method<Store, Status()>(&Store::Refresh));
static_assert(Method<Store, Stats() const>(&Store::GetStats));
static_assert(Method<Store, Status()>(&Store::Close));

// Every argument that may be left out. Not called, but it must compile and link.
[[gnu::used]] void LeaveOutDefaultArguments(Store& store, Writer& writer,
                                            const Snapshot& snapshot) {
  string value;
  writer.Get(0, "k", &value).IgnoreError();
  writer.Scan(0);
  writer.Scan(VnodeSet::All());
  writer.Seal(1).IgnoreError();
  snapshot.Changes("t", 0).IgnoreError();
  snapshot.Export("to").IgnoreError();
  Runtime::Create().IgnoreError();
  Store::Open("at").IgnoreError();
  Store::Merge("to", {}).IgnoreError();
  Store::Merge("to", {}, "metadata").IgnoreError();
  store.CreateTable("t").IgnoreError();
  store.NewWriter("t").IgnoreError();
  store.Commit(1).IgnoreError();
  store.CommitAsync(1).wait();
  store.NewSnapshot().IgnoreError();
}

// The fields are named in order, as designated initialisers depend on it.
TEST(DeclarationsTest, TableAndStoreDefaultsStay) {
  EXPECT_EQ(TableOptions{}, (TableOptions{.vnode_count = 256,
                                          .watermark = WatermarkKind::kAscending,
                                          .prefix_length = 0,
                                          .compression = Compression::kAuto}));
  EXPECT_EQ(Retention{}, (Retention{.commits = 2, .age = std::chrono::seconds(0)}));
  const auto [memory_bytes, background_threads, cache_directory, cache_bytes] = RuntimeOptions{};
  EXPECT_EQ(memory_bytes, size_t{256} << 20);
  EXPECT_EQ(background_threads, 0);
  const Options options;
  EXPECT_TRUE(options.create_if_missing);
  EXPECT_FALSE(options.read_only || options.runtime || options.log);
  EXPECT_EQ(MergeSource{}.vnodes, VnodeSet::All());
}

TEST(DeclarationsTest, ReadAndWriteDefaultsStay) {
  const auto [from, to, prefix, since, reverse, by_key, limit, warmup] = ScanOptions{};
  EXPECT_FALSE(from || to || since || reverse || by_key || limit);
  EXPECT_EQ(prefix.view(), "");
  EXPECT_EQ(warmup, Warmup::kDecoded);
  const auto [vnodes, first_epoch] = WriterOptions{};
  EXPECT_EQ(vnodes, VnodeSet::All());
  EXPECT_EQ(first_epoch, 0);
  EXPECT_EQ(Watermark{}.vnodes, VnodeSet::All());
  const auto [metadata, sync, time] = CommitOptions{};
  EXPECT_TRUE(metadata.empty() && sync && !time);
}

}  // namespace
}  // namespace tidemark

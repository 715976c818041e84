#include "tests/support/workload.h"

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "base/text.h"
#include "tests/support/status_matchers.h"

namespace tidemark::test {
namespace {

using internal::Cat;

void Agree(bool agrees, std::string_view what) {
  if (!agrees) throw std::runtime_error(Cat("the store and the model disagree on ", what));
}

void AgreeOnRows(const std::vector<ScannedRow>& got, std::vector<ScannedRow> expected,
                 uint64_t most) {
  if (expected.size() > most) expected.resize(most);
  if (got != expected)
    Agree(false, Cat("a scan:\n  store: ", Show(got), "\n  model: ", Show(expected)));
}

template <typename Container>
auto& PickFrom(Container& items, SeededRandom& random) {
  return *std::next(items.begin(), static_cast<ptrdiff_t>(random.Below(items.size())));
}

}  // namespace

RandomWorkload::RandomWorkload(uint64_t seed, std::string location, Options options,
                               std::function<void()> pause)
    : seed_(seed),
      location_(std::move(location)),
      options_(std::move(options)),
      pause_(std::move(pause)),
      random_(seed),
      shared_bytes_(random_.OneIn(3) ? random_.Below(40) : 0, 's') {}

void RandomWorkload::Run(int steps) {
  int step = 0;
  try {
    if (!store_) Reopen();
    for (; step < steps; ++step) {
      Step();
      if (internal::Mix(seed_ + step) % 16 == 0)
        consumer_.CatchUp(location_, options_, *store_, model_);
      if (pause_) pause_();
    }
    CheckEverything();
    Reopen();
    CheckEverything();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(Cat("seed ", seed_, ", step ", step, ": ", error.what()));
  }
}

// NOLINTBEGIN(readability-avoid-return-with-void-value): a table of odds, one line each.
void RandomWorkload::Step() {
  const uint64_t dice = random_.Below(1000);
  if (writers_.empty() || dice < 8) return ChangeTables();
  OpenWriter& open = PickFrom(writers_, random_);
  if (dice < 16) return AlterTable();
  if (dice < 340) return Write(open);
  if (dice < 400) return Pop(open);
  if (dice < 570) return Read(open.writer, model_.tables.at(open.table), open.vnodes, kUnsealed);
  if (dice < 610) return SealAll();
  if (dice < 730) return Commit();
  if (dice < 745) return DealWriters();
  if (dice < 765) return ChangeRetention();
  if (dice < 775) return Rollback();
  if (dice < 782) return Reopen();
  if (dice < 810) return Maintain();
  if (dice < 820) {
    open.writer.Discard();
    return model_.tables.at(open.table).ForgetAbove(kUnsealed - 1, open.vnodes);
  }
  if (dice < 850 && !scans_.empty()) {
    AgreeOnRows(Drain(scans_.front().rows), scans_.front().expected, UINT64_MAX);
    return scans_.pop_front();
  }
  if (dice < 890 && !snapshots_.empty()) {
    const HeldSnapshot& held = PickFrom(snapshots_, random_);
    return ReadSnapshot(held.snapshot, held.model);
  }
  const Snapshot snapshot =
      Must(store_->NewSnapshot(AnyEpoch(model_.safe_epoch, model_.committed())));
  ReadSnapshot(snapshot, model_);
  if (random_.OneIn(10)) snapshots_.push_back({snapshot, model_});
  if (snapshots_.size() > 2) snapshots_.pop_front();
}
// NOLINTEND(readability-avoid-return-with-void-value)

void RandomWorkload::ChangeTables() {
  SealAll();
  writers_.clear();
  const std::string name = Cat("t", random_.Below(3));
  if (model_.tables.erase(name) > 0) {
    ThrowIfError(store_->DropTable(name));
    consumer_.NoteDrop(model_.committed());
  }
  TableOptions options{
      .vnode_count = random_.OneIn(4) ? 1 : 1 + static_cast<uint32_t>(random_.Below(6)),
      .watermark = static_cast<WatermarkKind>(std::min<uint64_t>(random_.Below(4), 2)),
  };
  DrawPrefix(options);
  ThrowIfError(store_->CreateTable(name, options));
  model_.tables[name] = {options};
  DealWriters();
}

void RandomWorkload::DrawPrefix(TableOptions& options) {
  constexpr KeyFormat kFormats[] = {{Field::kString, Field::kRest},
                                    {Field::kSized, Field::kInt64},
                                    {Field::kString, Field::kString}};
  const uint64_t dice = random_.Below(6);
  options.compression = static_cast<Compression>(random_.Below(4));
  options.key_format = dice < 3 ? KeyFormat() : kFormats[dice - 3];
  options.prefix_length = dice == 1 || dice == 2 ? shared_bytes_.size() + dice : 0;
  options.prefix_fields = dice < 3 ? 0 : dice == 5 ? 2 : 1;
}

void RandomWorkload::AlterTable() {
  SealAll();
  if (!random_.OneIn(3)) {
    Commit();
    SealAll();
  }
  writers_.clear();
  auto& [name, table] = PickFrom(model_.tables, random_);
  TableOptions options = table.options;
  DrawPrefix(options);
  absl::Status status = store_->AlterTable(name, options);
  if (absl::IsFailedPrecondition(status)) {
    Agree(status.message().find("commit them first") != absl::string_view::npos, "altering");
    while (model_.committed() < sealed_) Commit();
    status = store_->AlterTable(name, options);
  }
  ThrowIfError(status);
  table.options = options;
  DealWriters();
}

void RandomWorkload::DealWriters() {
  if (!writers_.empty()) SealAll();
  writers_.clear();
  for (const auto& [name, table] : model_.tables) {
    const VnodeSet all = VnodeSet::Range(0, table.options.vnode_count);
    const VnodeSet some = SomeOf(all);
    for (const VnodeSet& vnodes : {some, all - some}) {
      if (vnodes.empty()) continue;
      writers_.push_back({name, vnodes, Must(store_->NewWriter(name, {vnodes, sealed_ + 1}))});
    }
  }
}

// Before the two bytes of a time.
std::string RandomWorkload::KeyHead(const ModelTable& table) const {
  const bool is_sized =
      table.options.prefix_fields > 0 && table.options.key_format[0] == Field::kSized;
  return std::string(is_sized ? 1 : 0, static_cast<char>(shared_bytes_.size() + 2)) + shared_bytes_;
}

// Leads with its time, in the direction that the table's watermark moves.
std::string RandomWorkload::TimedKey(const ModelTable& table, int64_t time) {
  const int64_t place =
      table.options.watermark == WatermarkKind::kDescending ? 60000 - time : time + 3000;
  return KeyHead(table) + static_cast<char>(place >> 8) + static_cast<char>(place);
}

std::string RandomWorkload::AnyKey(const ModelTable& table) {
  static const std::string kPieces[] = {"",         std::string(1, '\0'), "a", "b", "\xff",
                                        "\xff\xff", "0123456789abcdefg"};
  std::string key;
  const bool is_timed =
      table.options.watermark == WatermarkKind::kTime ? random_.OneIn(3) : !random_.OneIn(4);
  if (is_timed)
    key = TimedKey(table, now_ - static_cast<int64_t>(random_.Below(random_.OneIn(5) ? 40 : 6)));
  if (!is_timed && !random_.OneIn(4)) key = KeyHead(table);
  const auto piece = [&] { return kPieces[random_.Below(std::size(kPieces))]; };
  for (uint32_t i = 0; i < table.options.prefix_fields && !random_.OneIn(12); ++i) {
    if (table.options.key_format[i] != Field::kString) break;
    key += Key().String(random_.OneIn(4) ? piece() : "").view();
  }
  for (uint64_t i = random_.Below(3); i > 0; --i) key += piece();
  return key;
}

std::string RandomWorkload::AnyPrefix(const ModelTable& table) {
  const std::string key = table.rows.empty() || random_.OneIn(2)
                              ? AnyKey(table)
                              : PickFrom(table.rows, random_).first.second;
  const std::optional<std::string> prefix = table.PrefixOf(key);
  return prefix && !random_.OneIn(4) ? *prefix
                                     : key.substr(0, KeyHead(table).size() + 1 + random_.Below(3));
}

Vnode RandomWorkload::AnyOf(const VnodeSet& vnodes) {
  return *std::next(vnodes.begin(), static_cast<ptrdiff_t>(random_.Below(vnodes.size())));
}

VnodeSet RandomWorkload::SomeOf(const VnodeSet& vnodes) {
  if (random_.OneIn(2)) return vnodes;
  std::vector<Vnode> some = {AnyOf(vnodes)};
  std::ranges::copy_if(vnodes, std::back_inserter(some), [&](Vnode) { return random_.OneIn(3); });
  return VnodeSet::Of(some);
}

Row RandomWorkload::AnyRow(const ModelTable& table) {
  Row row{random_.OneIn(10)
              ? ""
              : Cat("v", ++writes_, std::string(random_.OneIn(8) ? random_.Below(90) : 0, 'x'))};
  if (table.options.watermark == WatermarkKind::kTime)
    row.time = now_ + 3 - static_cast<int64_t>(random_.Below(random_.OneIn(4) ? 45 : 6));
  return row;
}

void RandomWorkload::Append(OpenWriter& open, Vnode vnode, const std::string& prefix) {
  ModelTable& table = model_.tables.at(open.table);
  Row row = AnyRow(table);
  row.value += Cat("a", ++writes_);
  const std::string key = Must(table.options.watermark == WatermarkKind::kTime
                                   ? open.writer.Append(vnode, prefix, row.value, row.time)
                                   : open.writer.Append(vnode, prefix, row.value))
                              .ToString();
  Agree(key.starts_with(prefix) && key.size() <= prefix.size() + kMaxSuffixBytes,
        "an appended key");
  const std::string suffix = key.substr(prefix.size());
  auto& earlier = appended_[{open.table, vnode}];
  std::erase_if(earlier, [&](const auto& entry) {
    const auto& [its_suffix, value] = entry.second;
    if (its_suffix < suffix) return false;
    Agree(table.Get(vnode, entry.first, kUnsealed).value_or(Row()).value != value,
          "the order of appends");
    return true;
  });
  earlier[key] = {suffix, row.value};
  table.Write(vnode, key, row);
}

void RandomWorkload::Write(OpenWriter& open) {
  ModelTable& table = model_.tables.at(open.table);
  for (uint64_t i = 1 + random_.Below(random_.OneIn(8) ? 80 : 6); i > 0; --i) {
    const Vnode vnode = AnyOf(open.vnodes);
    if (random_.OneIn(7)) {
      const std::string prefix = AnyPrefix(table);
      if (table.PrefixOf(prefix) != prefix) {
        Agree(absl::IsInvalidArgument(open.writer.DeletePrefix(vnode, prefix)), "what a prefix is");
      } else if (random_.OneIn(2)) {
        ThrowIfError(open.writer.DeletePrefix(vnode, prefix));
        table.DeletePrefix(vnode, prefix);
      } else {
        for (uint64_t n = 1 + random_.Below(random_.OneIn(12) ? 90 : 6); n > 0; --n)
          Append(open, vnode, prefix);
      }
      continue;
    }
    const std::string key = AnyKey(table);
    if (random_.OneIn(4)) {
      ThrowIfError(open.writer.Delete(vnode, key));
      table.Write(vnode, key, std::nullopt);
      continue;
    }
    const Row row = AnyRow(table);
    const absl::Status status = table.options.watermark == WatermarkKind::kTime
                                    ? open.writer.Put(vnode, key, row.value, row.time)
                                    : open.writer.Put(vnode, key, row.value);
    if (table.options.prefix_fields > 0 && !table.PrefixOf(key)) {
      Agree(absl::IsInvalidArgument(status), "a key without a prefix");
      continue;
    }
    ThrowIfError(status);
    table.Write(vnode, key, row);
  }
}

void RandomWorkload::Pop(OpenWriter& open) {
  ModelTable& table = model_.tables.at(open.table);
  const VnodeSet vnodes =
      random_.OneIn(4) ? SomeOf(open.vnodes) : VnodeSet::Of({AnyOf(open.vnodes)});
  const ScanOptions first{.prefix = random_.OneIn(3) ? AnyPrefix(table) : "",
                          .reverse = random_.OneIn(3),
                          .by_key = random_.OneIn(3),
                          .limit = 1};
  for (uint64_t i = 1 + random_.Below(random_.OneIn(6) ? 40 : 5); i > 0; --i) {
    const std::vector<ScannedRow> head = Drain(open.writer.Scan(vnodes, first));
    AgreeOnRows(head, table.Scan(vnodes, first, kUnsealed), 1);
    if (head.empty()) return;
    ThrowIfError(open.writer.Delete(head[0].vnode, head[0].key));
    table.Write(head[0].vnode, head[0].key, std::nullopt);
  }
}

void RandomWorkload::SealAll() {
  sealed_ += 1 + random_.Below(2);
  now_ += static_cast<int64_t>(random_.Below(3));
  for (OpenWriter& open : writers_) {
    ModelTable& table = model_.tables.at(open.table);
    SealOptions seal;
    while (random_.OneIn(3)) {
      const int64_t time = now_ - 10 - static_cast<int64_t>(random_.Below(25));
      Bound bound = time;
      if (table.options.watermark != WatermarkKind::kTime) {
        const std::string timed = TimedKey(table, time);
        const std::string bounds[] = {
            "",    timed.substr(0, timed.size() - 1), timed + "a", timed + "\xff", timed,
            timed, timed + std::string("\0\1\1", 3)};
        bound = bounds[random_.Below(std::size(bounds))];
      }
      seal.watermarks.push_back({random_.OneIn(2) ? VnodeSet::All() : SomeOf(open.vnodes), bound});
    }
    ThrowIfError(open.writer.Seal(sealed_, seal));
    table.Seal(open.vnodes, sealed_, seal);
  }
}

// Mostly a little unsteady, and now and then wrong by minutes or years.
WallTime RandomWorkload::ReadClock() {
  WallTime time(std::chrono::years(50) + std::chrono::seconds(now_ - random_.Below(3)));
  if (!random_.OneIn(8)) return time;
  const std::chrono::seconds error =
      random_.OneIn(2) ? std::chrono::years(1) : std::chrono::seconds(300);
  return random_.OneIn(2) ? time + error : time - error;
}

void RandomWorkload::Commit() {
  if (sealed_ == model_.committed() || !random_.OneIn(4)) SealAll();
  std::vector<std::future<absl::Status>> futures;
  do {
    const Epoch epoch = random_.OneIn(3) ? AnyEpoch(model_.committed() + 1, sealed_) : sealed_;
    const CommitOptions options{Cat("meta", epoch), random_.OneIn(4), ReadClock()};
    if (random_.OneIn(3)) {
      futures.push_back(store_->CommitAsync(epoch, options));
    } else if (random_.OneIn(8)) {
      const auto promise = std::make_shared<std::promise<absl::Status>>();
      futures.push_back(promise->get_future());
      store_->CommitAsFiles(epoch, options, [promise](const absl::StatusOr<CommitFiles>& commit) {
        promise->set_value(commit.status());
      });
    } else {
      ThrowIfError(store_->Commit(epoch, options));
    }
    model_.Commit({epoch, *options.time, options.metadata});
    if (!writers_.empty()) {
      OpenWriter& open = PickFrom(writers_, random_);
      Write(open);
      Read(open.writer, model_.tables.at(open.table), open.vnodes, kUnsealed);
    }
  } while (model_.committed() < sealed_ && random_.OneIn(2));
  for (auto& future : futures) {
    while (pause_ && future.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      pause_();
    ThrowIfError(future.get());
  }
  CheckCommits();
}

void RandomWorkload::ChangeRetention() {
  if (random_.OneIn(3)) {
    const Epoch epoch = AnyEpoch(model_.safe_epoch / 2, model_.committed());
    ThrowIfError(store_->AdvanceSafeEpoch(epoch));
    model_.AdvanceSafeEpoch(epoch);
  } else {
    const Retention retention{random_.OneIn(4) ? Retention::kAll : 1 + random_.Below(4),
                              std::chrono::seconds(random_.OneIn(2) ? random_.Below(12) : 0)};
    ThrowIfError(store_->SetRetention(retention));
    model_.SetRetention(retention);
  }
  CheckCommits();
}

void RandomWorkload::Rollback() {
  writers_.clear();
  sealed_ = PickFrom(model_.commits, random_).epoch;
  ThrowIfError(store_->Rollback(sealed_));
  model_.Rollback(sealed_);
  DealWriters();
  CheckCommits();
}

void RandomWorkload::Reopen() {
  if (store_) ThrowIfError(store_->Close());
  store_.reset();
  scans_.clear();
  snapshots_.clear();
  writers_.clear();
  store_ = Must(Store::Open(location_, options_));
  sealed_ = model_.committed();
  model_.Forget(sealed_);
  DealWriters();
  CheckCommits();
}

void RandomWorkload::Maintain() {
  const uint64_t dice = random_.Below(5);
  if (dice < 2) {
    ThrowIfError(store_->Flush());
  } else if (dice < 4) {
    ThrowIfError(store_->WaitForIdle());
  } else {
    ThrowIfError(store_->Compact(PickFrom(model_.tables, random_).first));
  }
}

void RandomWorkload::ReadSnapshot(const Snapshot& snapshot, const Model& model) {
  const auto& [name, table] = PickFrom(model.tables, random_);
  const VnodeSet all = VnodeSet::Range(0, table.options.vnode_count);
  Read(Must(snapshot.Read(name)), table, all, snapshot.epoch());
  const VnodeSet vnodes = SomeOf(all);
  const Epoch from = AnyEpoch(model.safe_epoch, snapshot.epoch());
  Agree(Drain(Must(snapshot.Changes(name, from, vnodes))) ==
            table.Changes(vnodes, from, snapshot.epoch()),
        "changes");
}

void RandomWorkload::Read(const Reader& reader, const ModelTable& table, const VnodeSet& vnodes,
                          Epoch epoch) {
  if (random_.OneIn(2)) {
    CheckScan(reader, table, vnodes, epoch);
    return;
  }
  std::vector<std::pair<Vnode, std::string>> places;
  for (uint64_t i = 1 + random_.Below(8); i > 0; --i) {
    places.emplace_back(AnyOf(vnodes), AnyKey(table));
    if (table.rows.empty() || random_.OneIn(2)) continue;
    if (const auto& written = PickFrom(table.rows, random_).first; vnodes.Contains(written.first))
      places.back() = written;
  }
  std::vector<RowKey> keys;
  keys.reserve(places.size());
  for (const auto& [vnode, key] : places) keys.push_back({vnode, key});
  std::vector<std::optional<Row>> rows(keys.size(), Row{"stale", 7});
  if (random_.OneIn(2)) {
    ThrowIfError(reader.MultiGet(keys, rows));
  } else {
    for (size_t i = 0; i < keys.size(); ++i) {
      if (!Must(reader.Get(keys[i].vnode, keys[i].key, &rows[i]->value, &rows[i]->time)))
        rows[i].reset();
    }
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    const auto& [vnode, key] = places[i];
    Agree(rows[i] == table.Get(vnode, key, epoch),
          Cat("the get of ", vnode, ":", internal::Quote(key), " at ", epoch));
    Agree(Must(reader.GetWatermark(vnode)) == table.WatermarkAt(vnode, epoch), "a watermark");
  }
}

void RandomWorkload::CheckScan(const Reader& reader, const ModelTable& table,
                               const VnodeSet& vnodes, Epoch epoch) {
  ScanOptions scan{.reverse = random_.OneIn(3),
                   .by_key = random_.OneIn(4),
                   .warmup = static_cast<Warmup>(random_.Below(3))};
  if (random_.OneIn(4)) scan.from = AnyKey(table);
  if (random_.OneIn(4)) scan.to = AnyKey(table);
  if (random_.OneIn(3)) scan.prefix = AnyPrefix(table);
  if (random_.OneIn(10)) {
    const std::string prefix = AnyPrefix(table);
    scan.from = prefix + std::string(random_.Below(2), '\1');
    scan.to = prefix + "b";
  }
  if (random_.OneIn(4)) scan.limit = random_.Below(6);
  if (table.options.watermark == WatermarkKind::kTime && random_.OneIn(2))
    scan.since = now_ - static_cast<int64_t>(random_.Below(30));
  const bool is_single = random_.OneIn(3);
  const VnodeSet scanned = is_single ? VnodeSet::Of({AnyOf(vnodes)}) : SomeOf(vnodes);
  Iterator rows = is_single ? reader.Scan(scanned.front(), scan)
                            : reader.Scan(scanned == vnodes ? VnodeSet::All() : scanned, scan);
  const std::vector<ScannedRow> expected = table.Scan(scanned, scan, epoch);
  if (!scan.limit && scans_.size() < 3 && random_.OneIn(8)) {
    scans_.push_back({std::move(rows), expected});
    return;
  }

  const uint64_t limit = scan.limit.value_or(UINT64_MAX);
  const uint64_t wanted = random_.OneIn(4) ? random_.Below(5) : UINT64_MAX;
  AgreeOnRows(Drain(rows, wanted), expected, std::min(wanted, limit));
  while (random_.OneIn(3)) {
    ScannedRow place{AnyOf(vnodes), AnyKey(table), {}};
    if (!expected.empty() && random_.OneIn(2)) place.key = PickFrom(expected, random_).key;
    const auto rank = [&](const ScannedRow& row) {
      return std::tuple(scan.by_key ? row.key : "", row.vnode, row.key);
    };
    std::vector<ScannedRow> rest = expected;
    std::erase_if(rest, [&](const ScannedRow& row) {
      return scan.reverse ? rank(row) > rank(place) : rank(row) < rank(place);
    });
    rows.Seek(place.vnode, place.key);
    AgreeOnRows(Drain(rows), rest, limit);
  }
}

void RandomWorkload::CheckCommits() {
  Agree(store_->ListCommits() == model_.commits, "the commits");
  Agree(store_->SafeEpoch() == model_.safe_epoch, "the safe epoch");
  Agree(store_->ListTables().size() == model_.tables.size(), "the tables");
  const WallTime time = PickFrom(model_.commits, random_).time;
  const auto after = std::ranges::upper_bound(model_.commits, time, {}, &CommitInfo::time);
  Agree(Must(store_->EpochAt(time)) == std::prev(after)->epoch, "the epoch at a time");
}

void RandomWorkload::CheckEverything() {
  for (Epoch epoch = model_.safe_epoch; epoch <= model_.committed(); ++epoch) {
    const Snapshot snapshot = Must(store_->NewSnapshot(epoch));
    for (const auto& [name, table] : model_.tables) {
      AgreeOnRows(Drain(Must(snapshot.Read(name)).Scan(VnodeSet::All())),
                  table.Scan(VnodeSet::All(), {}, epoch), UINT64_MAX);
    }
  }
}

}  // namespace tidemark::test

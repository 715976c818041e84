#include "read/scan.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "read/get.h"

namespace tidemark::internal {

namespace {

// A new leg costs about as much as passing over so many rows.
constexpr uint64_t kRowsWorthALeg = 16;
constexpr uint32_t kHiddenKeysBeforeALeg = 4;

}  // namespace

std::string_view SharedPrefix(const ScanOptions& options, PrefixRule rule) {
  if (const std::string_view prefix = rule.Of(options.prefix.view()); !prefix.empty())
    return prefix;
  return options.from ? rule.Of(KeyRange{*options.from, options.to}) : std::string_view();
}

Scan::Scan(const ScanSource& source, const ScanOptions& options)
    : source_(source),
      from_(options.from),
      to_(options.to),
      prefix_(options.prefix),
      rows_(*source.view, plan_),
      has_markers_(source.view->HasMarkers()) {
  if (const std::optional<std::string> end = PrefixEnd(prefix_)) prefix_end_ = *end;
  plan_.vnodes = {source.vnodes.data(), source.vnodes.size()};
  plan_.selection = {
      .keys = {prefix_, prefix_end_}, .max_epoch = source.epoch, .reverse = options.reverse};
  plan_.selection.keys.Intersect({from_ ? from_->view() : std::string_view(), to_});
  plan_.watermarks = source.watermarks.get();
  plan_.since = options.since.value_or(kMinTime);
  plan_.beneath = source.view->files.get();
  plan_.wants_deletes = false;
  plan_.limit = options.limit;
  plan_.warmup = options.warmup;
  plan_.prefix = source.view->prefix;
  if (!plan_.prefix.empty()) plan_.filter_prefix = plan_.prefix.Of(plan_.selection.keys);
  Count(source.view->io->stats().read.scans);
}

void Scan::NoteOwnRows() {
  has_markers_ = own_.has_markers() || (own_.none_above > 0 && has_markers_);
  plan_.selection.max_epoch = std::min(source_.epoch, own_.none_above);
}

void Scan::Begin() {
  const std::optional<Vnode> first = plan_.VnodeFrom(reverse() ? UINT16_MAX : 0);
  if (!first) return;
  const bool is_pop = IsOneVnode(source_.vnodes) && !reverse() && own_.none_above == kMaxEpoch &&
                      plan_.limit.value_or(UINT64_MAX) <= QueueFronts::kMaxScanRows;
  StartVnode(*first, {}, is_pop ? source_.fronts : nullptr);
  Settle();
}

void Scan::Seek(Vnode vnode, std::string_view key) {
  seek_key_ = reverse() ? KeyAfter(key) : std::string(key);
  rows_.ForgetPrefetch();
  const std::optional<Vnode> first = plan_.VnodeFrom(vnode);
  if (!first) {
    rows_.tree().Start({}, reverse());
    return;
  }
  const KeyRange rest = reverse() ? KeyRange{"", seek_key_} : KeyRange{seek_key_};
  StartVnode(*first, *first == vnode ? rest : KeyRange());
  Settle();
}

void Scan::SeekWithin(Vnode vnode, const KeyRange& keys, std::optional<uint64_t> limit,
                      bool goes_on) {
  ends_with_vnode_ = true;
  only_vnode_ = {vnode, vnode + 1U};
  if (!goes_on || plan_.vnodes.data() == &only_vnode_) rows_.ForgetPrefetch();
  plan_.vnodes = goes_on ? std::span(source_.vnodes.data(), source_.vnodes.size())
                         : std::span(&std::as_const(only_vnode_), 1);
  plan_.limit = limit;
  StartVnode(vnode, keys);
  Settle();
}

void Scan::StartVnode(Vnode vnode, const KeyRange& keys, QueueFronts* fronts) {
  vnode_ = vnode;
  status_ = absl::OkStatus();
  window_ = plan_.selection.keys;
  window_.Intersect(keys);
  window_.Intersect(plan_.watermarks->AliveIn(vnode).keys);
  rest_ = window_;
  looked_up_.clear();
  is_at_window_edge_ = true;
  dead_rows_ = 0;
  if (JumpFrom(reverse() ? window_.upper : window_.lower, 0) && fronts != nullptr &&
      !rest_.empty()) {
    front_ = fronts->FrontOf({vnode, jumped_.begin, rest_.lower, prefix_}, source_.view,
                             *source_.watermarks);
    StartLeg(front_.get());
  } else {
    StartLeg();
  }
}

void Scan::MoveEdge(std::string_view edge) {
  rest_ = window_;
  rest_.Intersect(reverse() ? KeyRange{"", edge} : KeyRange{edge});
}

bool Scan::JumpFrom(std::optional<std::string_view> edge, uint64_t least_rows) {
  if (!source_.empty_ranges ||
      !source_.empty_ranges->Find(vnode_, edge, reverse(), least_rows, jumped_))
    return false;
  if (reverse() || jumped_.end) {
    MoveEdge(reverse() ? jumped_.begin : *jumped_.end);
  } else {
    rest_ = {"", ""};
  }
  return true;
}

void Scan::StartLeg(const QueueFront* front, bool ends_with_prefix) {
  leg_end_.reset();
  if (front != nullptr && front->end) leg_end_ = front->end->view();
  if (ends_with_prefix) leg_end_ = reverse() ? looked_up_ : PrefixEnd(looked_up_);
  KeyRange keys = rest_;
  if (leg_end_) keys.Intersect(reverse() ? KeyRange{*leg_end_} : KeyRange{"", *leg_end_});

  const bool has_one_prefix = has_markers_ && !plan_.filter_prefix.empty() && !keys.empty();
  if (has_one_prefix && !LookUpMarker(plan_.filter_prefix)) return;
  has_floor_ = has_one_prefix || ends_with_prefix;
  checks_markers_ = has_markers_ && (!has_floor_ || marker_.rank == kFirstOwnRank);
  rows_.Start(vnode_, keys, &own_, front != nullptr ? &front->refs : nullptr,
              has_floor_ ? marker_ : Marker());
}

bool Scan::LookUpMarker(std::string_view prefix) {
  if (prefix == looked_up_) return true;
  looked_up_ = prefix;
  hidden_keys_ = 0;
  if (const BufferedRow* own = own_.MarkerOf(vnode_, prefix)) {
    marker_ = {kFirstOwnRank, kMaxEpoch};
    marker_ordinal_ = own->ordinal;
    return true;
  }
  const absl::StatusOr<Marker> found =
      FindMarker(*source_.view, vnode_, prefix, plan_.selection.max_epoch, 0, Blocking::kAllowed);
  marker_ = found.value_or(Marker());
  if (found.ok()) return true;
  status_ = found.status();
  rows_.tree().Start({}, reverse());
  return false;
}

bool Scan::IsHidden(const RowView& row) {
  if (looked_up_.empty() || !row.key.starts_with(looked_up_)) {
    const std::string_view prefix = plan_.prefix.Of(row.key);
    if (prefix.empty() || !LookUpMarker(prefix)) return false;
  }
  const uint64_t rank = rows_.tree().rank();
  if (rank < kFirstOwnRank) return marker_.Hides(rank, row.epoch);
  return marker_.rank == kFirstOwnRank && BufferedRow::WithKey(row.key).ordinal < marker_ordinal_;
}

void Scan::Settle() {
  LoserTree& tree = rows_.tree();
  uint64_t skipped = 0;
  while (tree.Valid() || status().ok()) {
    if (!tree.Valid() && leg_end_) {
      edge_ = *std::move(leg_end_);
      MoveEdge(edge_);
      StartLeg();
    } else if (!tree.Valid()) {
      EndStretch(std::nullopt);
      const std::optional<Vnode> next = ends_with_vnode_ ? std::nullopt : plan_.VnodeAfter(vnode_);
      if (!next) break;
      StartVnode(*next, {});
    } else if (tree.repeats_key()) {
      ++skipped;
      if (dead_rows_ > 0) ++dead_rows_;
      tree.Next();
    } else {
      const bool is_hidden = checks_markers_ && IsHidden(tree.row());
      if (!tree.Valid()) break;
      if (!is_hidden && IsPresent(tree.row(), rows_.min_time())) {
        EndStretch(tree.row().key);
        break;
      }
      ++skipped;
      PassDeadKey(is_hidden);
    }
  }
  if (skipped == 0) return;
  const TableView& view = *source_.view;
  Count(view.io->stats().read.rows_skipped, skipped);
  if (skipped >= kRowsWorthALeg && !source_.empty_ranges && plan_.since == kMinTime &&
      view.depth_cost)
    view.depth_cost->AddSkipped(skipped, view.io->on_costly_depth);
}

// A leg that began behind the last one could come round to the same row for ever.
bool Scan::CheckIsAhead(std::string_view key) {
  if (rest_.Contains(key)) return true;
  status_ = DataLoss("an SST has rows out of order; `tidemark verify` names it");
  rows_.tree().Start({}, reverse());
  return false;
}

void Scan::PassDeadKey(bool is_hidden) {
  LoserTree& tree = rows_.tree();
  const std::string_view key = tree.row().key;
  if (source_.empty_ranges) {
    if (dead_rows_++ == 0) {
      first_dead_ = key;
      next_look_ = 2;
    }
    last_dead_ = key;
    if (dead_rows_ >= next_look_) {
      next_look_ = 2 * dead_rows_;
      if (!CheckIsAhead(key)) return;
      if (JumpFrom(key, kRowsWorthALeg)) {
        next_look_ = dead_rows_ + 2;
        StartLeg();
        return;
      }
    }
  }
  if (is_hidden && !has_floor_ && ++hidden_keys_ >= kHiddenKeysBeforeALeg) {
    if (!CheckIsAhead(key)) return;
    edge_ = key;
    MoveEdge(edge_);
    StartLeg(nullptr, /*ends_with_prefix=*/true);
  } else {
    tree.Next();
  }
}

void Scan::EndStretch(std::optional<std::string_view> live_key) {
  const bool began_at_edge = std::exchange(is_at_window_edge_, false);
  const uint64_t rows = std::exchange(dead_rows_, 0);
  if (rows == 0 || plan_.since > kMinTime) return;
  if (!reverse()) {
    const KeyRange keys{began_at_edge ? window_.lower : first_dead_,
                        live_key ? live_key : window_.upper};
    source_.empty_ranges->Record(vnode_, {keys, first_dead_, last_dead_, rows});
    return;
  }
  const std::string after_live = live_key ? KeyAfter(*live_key) : "";
  const std::string after_dead = began_at_edge ? "" : KeyAfter(first_dead_);
  const KeyRange keys{live_key ? after_live : window_.lower,
                      began_at_edge ? window_.upper : after_dead};
  source_.empty_ranges->Record(vnode_, {keys, last_dead_, first_dead_, rows});
}

}  // namespace tidemark::internal

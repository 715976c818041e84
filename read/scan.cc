#include "read/scan.h"

#include <algorithm>

namespace tidemark::internal {

std::optional<std::string_view> SharedPrefix(const ScanOptions& options, size_t length) {
  if (length == 0) return std::nullopt;
  if (options.prefix.view().size() >= length) return options.prefix.view().substr(0, length);
  if (!options.from || !options.to) return std::nullopt;
  const std::string_view prefix = options.from->view().substr(0, length);
  if (prefix.size() < length || !options.to->view().starts_with(prefix)) return std::nullopt;
  return prefix;
}

Scan::Scan(const ScanSource& source, const ScanOptions& options)
    : source_(source),
      from_(options.from),
      to_(options.to),
      prefix_(options.prefix),
      rows_(*source.view, plan_) {
  if (const std::optional<std::string> end = PrefixEnd(prefix_)) prefix_end_ = *end;
  bounds_ = {prefix_, prefix_end_};
  bounds_.Intersect({from_ ? from_->view() : std::string_view(), to_});

  plan_.vnodes = {source.vnodes.data(), source.vnodes.size()};
  plan_.selection = {.keys = bounds_,
                     .max_epoch = std::min(source.epoch, source.own.none_above),
                     .reverse = options.reverse};
  if (source.queue_head) {
    const std::optional<Key>& head = source.queue_head->before.end;
    plan_.selection.keys.Intersect(head ? KeyRange{*head} : KeyRange{"", ""});
  }
  plan_.watermarks = source.watermarks.get();
  plan_.since = options.since.value_or(kMinTime);
  plan_.beneath = source.view->files.get();
  plan_.limit = options.limit;
  plan_.warmup = options.warmup;
  if (const auto shared = SharedPrefix(options, source.view->options.prefix_length)) {
    const Key& own_copy = from_ && prefix_.view().size() < shared->size() ? *from_ : prefix_;
    plan_.filter_prefix = own_copy.view().substr(0, shared->size());
  }
  Count(source.view->io->stats().read.scans);
}

void Scan::Begin() {
  if (const QueueFront* front = source_.queue_front.get()) {
    vnode_ = static_cast<Vnode>(source_.vnodes[0].begin);
    is_in_front_ = front->end.has_value();
    rows_.Start(vnode_, {"", front->end}, &source_.own, &front->refs);
    Settle();
  } else if (const std::optional<Vnode> first =
                 plan_.VnodeFrom(plan_.selection.reverse ? UINT16_MAX : 0)) {
    StartVnode(*first, {});
    Settle();
  }
}

void Scan::Seek(Vnode vnode, std::string_view key) {
  const bool reverse = plan_.selection.reverse;
  seek_key_ = reverse ? KeyAfter(key) : std::string(key);
  rows_.ForgetPrefetch();
  const std::optional<Vnode> first = plan_.VnodeFrom(vnode);
  if (!first) {
    rows_.tree().Start({}, reverse);
    return;
  }
  const KeyRange rest = reverse ? KeyRange{"", seek_key_} : KeyRange{seek_key_};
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

void Scan::StartVnode(Vnode vnode, const KeyRange& keys) {
  vnode_ = vnode;
  is_in_front_ = false;
  rows_.Start(vnode, keys, &source_.own);
}

void Scan::Settle() {
  LoserTree& tree = rows_.tree();
  const EmptyRange* gap =
      source_.queue_head && source_.queue_head->gap ? &*source_.queue_head->gap : nullptr;
  uint64_t skipped = 0;
  while (true) {
    if (!tree.Valid() && is_in_front_) {
      StartVnode(vnode_, {*source_.queue_front->end});
    } else if (!tree.Valid()) {
      const std::optional<Vnode> next = plan_.VnodeAfter(vnode_);
      if (!tree.status().ok() || !next || ends_with_vnode_) break;
      StartVnode(*next, {});
    } else if (!tree.repeats_key() && IsPresent(tree.row(), rows_.min_time())) {
      break;
    } else if (++skipped; gap != nullptr && gap->keys().Contains(tree.row().key)) {
      StartVnode(vnode_, gap->end ? KeyRange{*gap->end} : KeyRange{"", ""});
    } else {
      tree.Next();
    }
  }
  rows_skipped_ += skipped;
  if (skipped > 0) Count(source_.view->io->stats().read.rows_skipped, skipped);
}

}  // namespace tidemark::internal

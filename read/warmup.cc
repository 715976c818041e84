#include "read/warmup.h"

#include <string>

namespace tidemark::internal {
namespace {

// A query that can outlive its scan.
class OwnedQuery {
 public:
  explicit OwnedQuery(const BlockQuery& query)
      : query_(query),
        lower_(query.selection.keys.lower),
        upper_(query.selection.keys.upper),
        shielded_(query.shielded) {}

  BlockQuery Borrow() const {
    BlockQuery query = query_;
    query.selection.keys = {lower_, upper_};
    query.shielded = shielded_;
    return query;
  }

 private:
  BlockQuery query_;
  std::string lower_;
  std::optional<std::string> upper_;
  std::optional<std::pair<std::string, std::string>> shielded_;
};

void WarmNow(SstReader& reader, const BlockQuery& query, Warmup level) {
  if (!reader.Open(Blocking::kAllowed).ok()) return;
  BlockWalker walker;
  walker.Start(reader, query);
  if (!walker.Next(Blocking::kAllowed).value_or(false)) return;
  const Extent block = walker.handle().extent;
  if (level == Warmup::kDecoded) {
    reader.LoadBlock(block, CacheUse::kFill, Blocking::kAllowed, nullptr).IgnoreError();
  } else if (!reader.io().cache.Peek({reader.file()->cache_id(), block.offset})) {
    reader.file()->WarmFileBlock(block);
  }
}

}  // namespace

void StartWarmup(const std::shared_ptr<SstReader>& reader, const BlockQuery& query, Warmup level) {
  Count(reader->io().stats().read.warmups);
  reader->io().executor->Post(Lane::kRead,
                              [weak = std::weak_ptr(reader), owned = OwnedQuery(query), level] {
                                if (const auto file = weak.lock())
                                  WarmNow(*file, owned.Borrow(), level);
                              });
}

bool IsWarm(SstReader& reader, const BlockQuery& query) {
  if (!reader.Open(Blocking::kNever).ok()) return false;
  BlockWalker walker;
  walker.Start(reader, query);
  const absl::StatusOr<bool> found = walker.Next(Blocking::kNever);
  if (!found.ok()) return false;
  return !*found ||
         reader.io().cache.Peek({reader.file()->cache_id(), walker.handle().extent.offset});
}

}  // namespace tidemark::internal

// Vnodes and sets of them.
#include <vector>

#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"

namespace tidemark::internal {
namespace {

// `make` gives a VnodeSet, or a StatusOr of one.
template <typename Make>
tidemark_error* NewSet(tidemark_vnodes** set, const Make& make) {
  return Guard([&] {
    TM_REQUIRE_OUT(set);
    TM_ASSIGN_OR_RETURN(VnodeSet made, absl::StatusOr<VnodeSet>(make()));
    *set = new tidemark_vnodes{std::move(made)};
    return absl::OkStatus();
  });
}

}  // namespace

const VnodeSet& SetOf(const tidemark_vnodes* vnodes) {
  // Never destroyed, as a host's threads may call in while the process exits.
  static const VnodeSet& all = *new VnodeSet(VnodeSet::All());
  return vnodes == nullptr ? all : vnodes->set;
}

extern "C" {

uint16_t tidemark_vnode_of(tidemark_slice partition_key, uint32_t vnode_count) {
  return VnodeOf(View(partition_key), vnode_count);
}

tidemark_error* tidemark_vnodes_of(const uint16_t* members, size_t count, tidemark_vnodes** set) {
  return NewSet(set, [&]() -> absl::StatusOr<VnodeSet> {
    TM_REQUIRE_ARRAY(members, count);
    return VnodeSet::Of(std::vector<Vnode>(members, members + count));
  });
}

tidemark_error* tidemark_vnodes_range(uint32_t begin, uint32_t end, tidemark_vnodes** set) {
  return NewSet(set, [&] { return VnodeSet::Range(begin, end); });
}

tidemark_error* tidemark_vnodes_share(uint32_t index, uint32_t workers, uint32_t vnode_count,
                                      tidemark_vnodes** set) {
  return NewSet(set, [&] { return VnodeSet::Share(index, workers, vnode_count); });
}

tidemark_error* tidemark_vnodes_parse(tidemark_slice text, tidemark_vnodes** set) {
  return NewSet(set, [&]() -> absl::StatusOr<VnodeSet> {
    TM_REQUIRE(text);
    return VnodeSet::Parse(View(text));
  });
}

tidemark_error* tidemark_vnodes_union(const tidemark_vnodes* a, const tidemark_vnodes* b,
                                      tidemark_vnodes** set) {
  return NewSet(set, [&] { return SetOf(a) | SetOf(b); });
}

tidemark_error* tidemark_vnodes_intersection(const tidemark_vnodes* a, const tidemark_vnodes* b,
                                             tidemark_vnodes** set) {
  return NewSet(set, [&] { return SetOf(a) & SetOf(b); });
}

tidemark_error* tidemark_vnodes_difference(const tidemark_vnodes* a, const tidemark_vnodes* b,
                                           tidemark_vnodes** set) {
  return NewSet(set, [&] { return SetOf(a) - SetOf(b); });
}

bool tidemark_vnodes_is_all(const tidemark_vnodes* set) { return SetOf(set).is_all(); }

bool tidemark_vnodes_contains(const tidemark_vnodes* set, uint16_t vnode) {
  return SetOf(set).Contains(vnode);
}

bool tidemark_vnodes_includes(const tidemark_vnodes* set, const tidemark_vnodes* subset) {
  return SetOf(set).Contains(SetOf(subset));
}

bool tidemark_vnodes_intersects(const tidemark_vnodes* a, const tidemark_vnodes* b) {
  return SetOf(a).Intersects(SetOf(b));
}

bool tidemark_vnodes_equal(const tidemark_vnodes* a, const tidemark_vnodes* b) {
  return SetOf(a) == SetOf(b);
}

size_t tidemark_vnodes_list(const tidemark_vnodes* set, uint16_t* members, size_t capacity) {
  const size_t size = SetOf(set).size();
  std::copy_n(SetOf(set).begin(), std::min(size, capacity), members);
  return size;
}

tidemark_error* tidemark_vnodes_to_string(const tidemark_vnodes* set, tidemark_buffer* result) {
  return Guard([&] {
    TM_REQUIRE(result);
    result->bytes = SetOf(set).ToString();
    return absl::OkStatus();
  });
}

void tidemark_vnodes_free(tidemark_vnodes* set) { delete set; }

tidemark_error* tidemark_store_held_vnodes(const tidemark_store* store, tidemark_vnodes** set) {
  return NewSet(set, [&]() -> absl::StatusOr<VnodeSet> {
    TM_REQUIRE(store);
    return store->store->HeldVnodes();
  });
}

tidemark_error* tidemark_store_vnodes_of(const tidemark_store* store, tidemark_slice table,
                                         tidemark_vnodes** set) {
  return NewSet(set, [&]() -> absl::StatusOr<VnodeSet> {
    TM_REQUIRE(store);
    TM_REQUIRE(table);
    return store->store->VnodesOf(View(table));
  });
}

}  // extern "C"
}  // namespace tidemark::internal

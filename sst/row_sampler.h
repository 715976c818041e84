// Draws the samples of a file that is being written, and notes the watched keys that it has. See
// version/row_samples.h. For one thread at a time.
#pragma once

#include "iterator/cursor.h"
#include "sst/key_watch.h"
#include "version/row_samples.h"

namespace tidemark::internal {

struct Sampling {
  uint64_t floor = 16 << 10;
  const KeyWatch* watch = nullptr;  // Borrowed.
  // A small file gets a lower floor, and so has some samples too. Not spills, which come by the
  // thousand.
  bool samples_small_files = true;
};

class RowSampler {
 public:
  RowSampler(Sampling sampling, PrefixRule prefix) : sampling_(sampling), prefix_(prefix) {
    samples_.floor = sampling.samples_small_files ? 1 : sampling.floor;
    if (sampling.watch != nullptr) samples_.watch_floor = sampling.watch->floor();
  }

  // `hash` is of the row's key in the stored vnode. A key's versions come newest first.
  void Offer(Vnode stored, const RowView& row, KeyHash hash, Successor successor) {
    if (sampling_.watch != nullptr && sampling_.watch->Contains(hash)) [[unlikely]]
      NoteOverwrite(hash, row);
    // Or all the versions of a busy key would be drawn, or none.
    const KeyHash lot =
        successor.epoch == 0 ? hash : KeyHash{Mix(static_cast<uint64_t>(hash) + row.epoch)};
    if (IsDrawn(lot, row.raw_bytes(), samples_.floor)) [[unlikely]]
      Draw(RealVnode(stored), row, lot, successor);
  }
  // Of the rows since the last call.
  void NoteBlock(uint64_t raw_bytes, uint64_t stored_bytes);
  RowSamples Finish();

 private:
  void NoteOverwrite(KeyHash hash, const RowView& row);
  void Draw(Vnode vnode, const RowView& row, KeyHash lot, Successor successor);

  const Sampling sampling_;
  const PrefixRule prefix_;
  RowSamples samples_;  // Those of the present block have no density yet.
};

}  // namespace tidemark::internal

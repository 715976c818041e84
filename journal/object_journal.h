// The journal in a bucket: each record is an object, put only if its number is free.
//
// A bucket has no lock, so opening for writing takes the store over. The old writer may be paused
// at any point and for any time, with requests still on their way. Four rules make that safe:
//
//   1. A writer puts a claim that sorts above all others, and only then reads the journal. A claim
//      is deleted only by the holder of a higher one, so the fence never goes.
//   2. After putting a record, and before deleting anything, a writer lists the claims. If its own
//      is the highest, every successor will read all that it has written. A free number proves
//      nothing: it may have been cut.
//   3. Opening ends by putting a record with an empty payload. The old writer can have one record
//      on its way. It arrives before that one, and is read; or it finds its number taken; or its
//      number has been cut, and nobody looks there. So it never joins the journal after the
//      successor has taken the files it names for garbage.
//   4. No name is used for two things, so a deletion that arrives late can hit only garbage.
//
// Each manifest stays for a while with its records, so that a reader on a slow link can get them
// however fast the writer is.
//
// Whatever a gateway answers, the server may have stored the record. So once one has been denied,
// Sync fails until its number has been seen to be free.
#pragma once

#include <memory>

#include "base/clock.h"
#include "base/executor.h"
#include "base/tuning.h"
#include "journal/journal.h"
#include "storage/object_storage.h"

namespace tidemark::internal {

// `executor`, `clock` and `random` outlive the journal.
std::unique_ptr<Journal> NewObjectJournal(std::shared_ptr<ObjectStorage> storage,
                                          Executor& executor, Clock& clock, Random& random,
                                          const Tuning& tuning);

}  // namespace tidemark::internal

// The whole C++ API of Tidemark, an embedded state store for stream processors.
#pragma once

// IWYU pragma: begin_exports
#include "tidemark/commit.h"
#include "tidemark/key.h"
#include "tidemark/options.h"
#include "tidemark/parts.h"
#include "tidemark/reader.h"
#include "tidemark/runtime.h"
#include "tidemark/snapshot.h"
#include "tidemark/stats.h"
#include "tidemark/store.h"
#include "tidemark/table.h"
#include "tidemark/types.h"
#include "tidemark/vnode_set.h"
#include "tidemark/writer.h"
// IWYU pragma: end_exports

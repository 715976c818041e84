// Opening Tidemark as the method fixes it, for measurements that need the Store itself.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "bench/shape.h"
#include "tidemark/runtime.h"
#include "tidemark/store.h"

namespace tidemark::bench {

std::string TableName(uint32_t table);

// A store with no commit yet gets the shape's tables, and retains one commit.
std::unique_ptr<Store> OpenStore(const std::filesystem::path& directory, const Shape& shape,
                                 std::shared_ptr<Runtime> runtime);

}  // namespace tidemark::bench

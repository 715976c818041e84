// Opening Tidemark as the method fixes it, for measurements that need the Store itself.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>

#include "bench/shape.h"
#include "bench/subject.h"
#include "tidemark/runtime.h"
#include "tidemark/store.h"

namespace tidemark::bench {

std::string TableName(uint32_t table);

// A store with no commit yet gets the shape's tables, and retains one commit.
std::unique_ptr<Store> OpenStore(const std::filesystem::path& location, const Shape& shape,
                                 const Options& options);

// Of its checkpoints, it commits one in each `period`, and does not wait for that.
std::unique_ptr<Subject> NewPacedSubject(std::unique_ptr<Store> store, const Shape& shape,
                                         std::chrono::seconds period);

}  // namespace tidemark::bench

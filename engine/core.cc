#include "engine/core.h"

#include "base/status.h"
#include "engine/access.h"

namespace tidemark::internal {

void OpenTable::ResetViews() const {
  for (const auto& seat : writers) {
    const std::lock_guard lock(seat->view_mutex);
    seat->view.reset();
  }
}

Core::Core(std::shared_ptr<Runtime> shared_runtime, Options opened_with,
           std::shared_ptr<Storage> bare_storage)
    : runtime(std::move(shared_runtime)),
      resources(Access::ResourcesOf(*runtime)),
      options(std::move(opened_with)),
      storage(std::move(bare_storage)),
      io(resources.NewIoContext(storage)) {}

absl::Status Core::ClosedError() { return FailedPrecondition("the store is closed"); }

absl::Status Core::CheckWritable() const {
  if (is_closing) return ClosedError();
  if (options.read_only) return FailedPrecondition("the store was opened read-only");
  return stopped;
}

std::shared_ptr<const StoreState> Core::CurrentState() const {
  const std::lock_guard lock(mutex);
  return state;
}

OpenTable* Core::FindTable(TableId id) {
  const auto it = tables.find(id);
  return it == tables.end() ? nullptr : &it->second;
}

void Core::Log(std::string_view line) const {
  if (!options.log) return;
  const std::lock_guard lock(log_mutex_);
  options.log(line);
}

FailedIn Core::NoteFailure(std::string_view work, const absl::Status& status) const {
  Count(io->stats().compaction.background_failures);
  Log(Cat(work, " failed: ", status.ToString()));
  return background->NoteFailure(status);
}

}  // namespace tidemark::internal

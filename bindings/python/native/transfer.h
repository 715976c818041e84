// Commits as files, and new stores from others.
#pragma once

#include <memory>

#include "bindings/python/native/calls.h"
#include "tidemark/tidemark.h"

namespace tidemark::python {

class PyCommitFiles {
 public:
  PyCommitFiles(std::shared_ptr<Store> store, CommitFiles files)
      : pinned_(std::make_shared<const Pinned>(Pinned{std::move(store), std::move(files)})) {}

  Epoch GetEpoch() const { return pinned_->files.epoch(); }
  nb::bytes Manifest() const;
  nb::list Files() const;
  void CheckFile(nb::handle name) const;

 private:
  struct Pinned {
    std::shared_ptr<Store> store;
    CommitFiles files;
  };

  Held<const Pinned> pinned_;
};

void DefineTransfer(nb::module_& module);

}  // namespace tidemark::python

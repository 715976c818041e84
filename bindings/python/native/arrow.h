// A scan as an Arrow stream.
#pragma once

#include <memory>

#include "bindings/python/native/source.h"

namespace tidemark::python {

// The capsule of Arrow's PyCapsule interface. The stream holds one batch at a time, and its
// consumer may call it from any thread, with or without the GIL.
nb::object NewArrowStream(std::shared_ptr<Cursor<Iterator>> cursor);

}  // namespace tidemark::python

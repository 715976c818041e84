// A store, and its commits under way.
#pragma once

#include "bindings/python/native/calls.h"

namespace tidemark::python {

void DefineStore(nb::module_& module);

}  // namespace tidemark::python

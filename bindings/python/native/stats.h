// The statistics of one moment.
#pragma once

#include "bindings/python/native/calls.h"
#include "tidemark/stats.h"

namespace tidemark::python {

void DefineStats(nb::module_& module);

}  // namespace tidemark::python

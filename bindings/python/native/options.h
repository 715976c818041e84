// How a store is opened, with its runtime and callbacks.
#pragma once

#include "bindings/python/native/calls.h"
#include "tidemark/options.h"

namespace tidemark::python {

Options ToOptions(nb::handle opening);  // Of a tidemark._opening.Opening.

void DefineOptions(nb::module_& module);

}  // namespace tidemark::python

// The last step for a kernel that a test has lowered itself.
#ifndef TESTS_LOWERING_EMIT_H
#define TESTS_LOWERING_EMIT_H

#include "backends/common/lowering.h"
#include "backends/host/tables.h"

// A module whose only entry is this lowering of `checked`. Its `ptx` is null after errors.
ModulePlan emit_module(const Kernel *checked, Lowering *lowering, Diagnostics *diagnostics);

#endif

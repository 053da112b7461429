// Refusals of the user's overrides. Each names the rule that one breaks, and what would work.
#ifndef BACKENDS_PLAN_OVERRIDES_H
#define BACKENDS_PLAN_OVERRIDES_H

#include "backends/common/lowering.h"

// Whether the overrides are possible on the target at all.
bool check_options(const BackendOptions *options, Diagnostics *diagnostics);

// Whether an entry honours them. Only the first, aligned one has to.
bool check_overrides(const Lowering *lowering, Diagnostics *diagnostics);

// The first dot if none takes the family of `--mma`; else the first copy if none takes the method
// of `--copy`; else null.
const Op *lowering_unmet_override(const Lowering *lowering);

#endif

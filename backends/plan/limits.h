// Refusals: each names the rule that a request breaks, and what would work.
#ifndef BACKENDS_PLAN_LIMITS_H
#define BACKENDS_PLAN_LIMITS_H

#include "backends/common/lowering.h"

// Whether an entry is within the target's limits and, if it is the first, honours the overrides.
bool check_limits(const Lowering *lowering, const Kernel *checked, Diagnostics *diagnostics);

// The shared memory that buffers may take. Parameters, where they live there, come first, and the
// buffers start on the next whole KiB.
static inline int shared_room(const Target *target) {
  return target->shared_per_block - (target->parameters_in_shared ? 1024 : 0);
}

#endif

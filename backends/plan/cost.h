// The planner's model of time.
#ifndef BACKENDS_PLAN_COST_H
#define BACKENDS_PLAN_COST_H

#include "backends/common/lowering.h"

// Completes the estimate of a kernel that has been through all the passes.
void estimate_time(Lowering *lowering);

#endif

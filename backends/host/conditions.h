// Words the conditions under which an entry applies, and what a plan is for.
#ifndef BACKENDS_HOST_CONDITIONS_H
#define BACKENDS_HOST_CONDITIONS_H

#include "backends/host/launch.h"

// As in "a, b with address and strides in multiples of 16 bytes", or "any tensors".
const char *conditions_text(Arena *arena, const Kernel *kernel, const Entry *entry);

// As in "made for M = 16, N = 4096, with b transposed".
const char *plan_purpose_text(Arena *arena, const LaunchPlan *plan);

#endif

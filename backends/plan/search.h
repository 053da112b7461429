// Settles the warps, stages and schedules, by lowering candidates and comparing their estimates.
#ifndef BACKENDS_PLAN_SEARCH_H
#define BACKENDS_PLAN_SEARCH_H

#include "backends/common/lowering.h"

// What an entry is for.
typedef struct Aim {
  Aligned aligned;
  Expectation expected;
} Aim;

// The best choices for one entry. If nothing fits, the nearest miss.
Choices search_choices(Arena *arena, const Kernel *kernel, const BackendOptions *options, Aim aim);

// The cost of the best choices for the aligned entry, by a quicker search. If that is not below
// `bound`, it may give any cost that is not.
double search_cost(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                   Expectation expected, double bound);

// 0 if the general entry fits into shared memory. Otherwise a cost that is above that of any plan
// that fits, and that grows with the bytes.
double search_general_excess(Arena *arena, const Kernel *kernel, const BackendOptions *options);

#endif

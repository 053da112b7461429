// Settles the `auto`s, by the estimated time of the best plan for each set of them.
#ifndef BACKENDS_PLAN_AUTOS_H
#define BACKENDS_PLAN_AUTOS_H

#include "backends/common/options.h"
#include "backends/plan/source.h"
#include "ir/expectation.h"

// In the units of Arena.work: about a second.
enum { MOST_PLANNING_WORK = 1 << 28 };

// The best `auto`s that pass the checker, as far as MOST_PLANNING_WORK reaches. If none do, some
// that show why not.
const int *search_autos(Arena *arena, const KernelSource *source, const BackendOptions *options,
                        Expectation expected);

// The same for a plan that needs no general entry, by a climb from `start`.
const int *search_autos_from(Arena *arena, const KernelSource *source,
                             const BackendOptions *options, Expectation expected, const int *start);

#endif

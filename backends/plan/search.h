// Settles what the user left open, by lowering candidates and comparing their estimates.
#ifndef BACKENDS_PLAN_SEARCH_H
#define BACKENDS_PLAN_SEARCH_H

#include "backends/common/lowering.h"
#include "backends/plan/source.h"

// In the units of Arena.work: about a second.
enum { MOST_PLANNING_WORK = 1 << 28 };

// The best `auto`s that pass the checker, as far as MOST_PLANNING_WORK reaches. If none do, some
// that show why not.
const int *search_autos(Arena *arena, const KernelSource *source, const BackendOptions *options);

// The best warps, stages and schedules for one entry. If nothing fits, the nearest miss.
Choices search_choices(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                       bool is_aligned);

#endif

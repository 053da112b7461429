// The ways in which a kernel's tensors may lie, as `--transposed` and `--maybe-transposed` say.
#ifndef BACKENDS_PLAN_VIEWS_H
#define BACKENDS_PLAN_VIEWS_H

#include "backends/common/options.h"
#include "backends/plan/source.h"

// Each tensor that may be a view doubles the ways. 0 after errors.
int count_ways_to_lie(const Kernel *kernel, const BackendOptions *options,
                      Diagnostics *diagnostics);

// The same source, but its kernels have their tensors lie in one of those ways. In the first, only
// those that must be are transposed.
const KernelSource *source_with_views(Arena *arena, const KernelSource *source,
                                      const BackendOptions *options, int way);

#endif

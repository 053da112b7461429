// From a checked kernel to PTX.
#ifndef BACKENDS_BACKEND_H
#define BACKENDS_BACKEND_H

#include "backends/common/options.h"
#include "backends/common/remark.h"
#include "backends/host/launch.h"
#include "backends/plan/source.h"

// One plan of a kernel.
typedef struct PlannedKernel {
  LaunchPlan launch;
  LIST(struct Lowering *) lowerings; // One for each entry.
  Remarks remarks;                   // What `--explain` prints, in order.
  const int *autos;
  LIST(struct PlannedKernel *) others; // For each of `launch.others`.
} PlannedKernel;

static inline PlannedKernel *planned_at(PlannedKernel *first, int index) {
  return index ? first->others.items[index - 1] : first;
}

// Makes the first plan: settles the `auto`s, selects instructions and lowers each entry. Null after
// errors, among them an override that the target cannot meet.
PlannedKernel *backend_plan(Arena *arena, const KernelSource *source, const BackendOptions *options,
                            Diagnostics *diagnostics);

// Adds the plans for other sizes, and for the other ways in which tensors may lie. False after
// errors.
bool backend_add_plans(Arena *arena, PlannedKernel *first, const KernelSource *source,
                       const BackendOptions *options, Diagnostics *diagnostics);

// One module that holds all these plans, but not their others. For PTX it also gives the
// `.version`. Null after errors.
const char *backend_emit(Arena *arena, PlannedKernel *const *kernels, int kernel_count,
                         const BackendOptions *options, BackendOutput output, int *ptx_version,
                         Diagnostics *diagnostics);

// The name of the pass that comes at this place in the order of lowering; null past the last.
const char *backend_pass_name(int index);

// Such as "19.1.7".
const char *backend_llvm_version(void);

#endif

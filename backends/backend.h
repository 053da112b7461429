// From a checked kernel to PTX.
#ifndef BACKENDS_BACKEND_H
#define BACKENDS_BACKEND_H

#include "backends/common/options.h"
#include "backends/common/remark.h"
#include "backends/host/launch.h"
#include "backends/plan/source.h"

typedef struct PlannedKernel {
  LaunchPlan launch;
  LIST(struct Lowering *) lowerings; // One for each entry.
  Remarks remarks;                   // What `--explain` prints, in order.
} PlannedKernel;

// Settles the `auto`s, selects instructions and lowers each entry. Null after errors, among them
// an override that the target cannot meet.
PlannedKernel *backend_plan(Arena *arena, const KernelSource *source, const BackendOptions *options,
                            Diagnostics *diagnostics);

// One module that holds all these kernels. For PTX it also gives the `.version`. Null after errors.
const char *backend_emit(Arena *arena, PlannedKernel *const *kernels, int kernel_count,
                         const BackendOptions *options, BackendOutput output, int *ptx_version,
                         Diagnostics *diagnostics);

// The name of the pass that comes at this place in the order of lowering; null past the last.
const char *backend_pass_name(int index);

// Such as "19.1.7".
const char *backend_llvm_version(void);

#endif

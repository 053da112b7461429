// From a checked kernel to PTX.
#ifndef BACKENDS_BACKEND_H
#define BACKENDS_BACKEND_H

#include "backends/host/launch.h"
#include "isa/instructions/instruction.h"

// The schedules that `--without` can turn off.
typedef enum Schedule {
  SCHEDULE_PERSISTENT,
  SCHEDULE_ORDER,
  SCHEDULE_TMA_STORE,
  SCHEDULE_OVERLAP,
  SCHEDULE_PING_PONG,
  SCHEDULE_FRAGMENTS,
  SCHEDULE_PEEL,
  SCHEDULE_FOLD,
  SCHEDULE_TOTALS,
  SCHEDULE_COUNT
} Schedule;

extern const char *const schedule_names[SCHEDULE_COUNT];

// The user's overrides. Zero leaves a choice to the compiler.
typedef struct BackendOptions {
  const Target *target;
  MatrixFamily matrix; // --mma
  CopyMethod copy;     // --copy
  int warps, stages, cluster;
  int ptx_version; // 10 * major + minor
  bool assume_aligned;
  bool has_line_info;
  unsigned without; // A bit for each Schedule.
} BackendOptions;

// Checks the kernel anew for one choice of its `auto`s. Null after errors.
typedef struct KernelSource {
  Kernel *(*check)(void *context, Arena *arena, const int *autos, Diagnostics *diagnostics);
  void *context;
  int auto_count;
} KernelSource;

// Why something was chosen or rejected.
typedef struct Remark {
  Location location;
  const char *text;
} Remark;

typedef LIST(Remark) Remarks;

typedef struct PlannedKernel {
  LaunchPlan launch;
  LIST(struct Lowering *) lowerings; // One for each entry.
  Remarks remarks;                   // What `--explain` prints, in order.
} PlannedKernel;

// Settles the `auto`s, selects instructions and lowers each entry. Null after errors, among them
// an override that the target cannot meet.
PlannedKernel *backend_plan(Arena *arena, const KernelSource *source, const BackendOptions *options,
                            Diagnostics *diagnostics);

typedef enum BackendOutput { BACKEND_LOWERED, BACKEND_LLVM, BACKEND_PTX } BackendOutput;

// One module that holds all these kernels. For PTX it also gives the `.version`. Null after errors.
const char *backend_emit(Arena *arena, PlannedKernel *const *kernels, int kernel_count,
                         const BackendOptions *options, BackendOutput output, int *ptx_version,
                         Diagnostics *diagnostics);

// Such as "19.1.7".
const char *backend_llvm_version(void);

#endif

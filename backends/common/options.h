// What the user asks of the back end.
#ifndef BACKENDS_COMMON_OPTIONS_H
#define BACKENDS_COMMON_OPTIONS_H

#include "isa/instructions/matrix.h"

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
  SCHEDULE_SWAP,
  SCHEDULE_UNROLL,
  SCHEDULE_CONVERTER,
  SCHEDULE_RESCALE,
  SCHEDULE_SIDES,
  SCHEDULE_REVERSE,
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

  // For those who work on the compiler.
  const char *shown_pass; // The lowered IR is printed as this pass leaves it, if not null.
  bool verifies_passes;   // The IR is verified after each pass, and not only after the last.
} BackendOptions;

typedef enum BackendOutput { BACKEND_LOWERED, BACKEND_LLVM, BACKEND_PTX } BackendOutput;

#endif

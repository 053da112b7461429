// What the user asks of the back end.
#ifndef BACKENDS_COMMON_OPTIONS_H
#define BACKENDS_COMMON_OPTIONS_H

#include "isa/instructions/matrix.h"
#include "support/arena.h"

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
  SCHEDULE_SPLIT,
  SCHEDULE_COUNT
} Schedule;

extern const char *const schedule_names[SCHEDULE_COUNT];

// The sizes that a dimension is expected to have. Others still work.
typedef struct SizeRange {
  const char *dimension;
  int least, most;
} SizeRange;

// A tensor that is, or may be, a transposed view.
typedef struct View {
  const char *tensor;
  bool is_optional;
} View;

typedef LIST(SizeRange) SizeRanges;
typedef LIST(View) Views;

enum { DEFAULT_PLANS = 13 };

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
  int plans; // The most that a kernel gets, but one for each way in which its tensors may lie.
  bool joins_plans; // They are all in one text, and not each in a text of its own.
  SizeRanges sizes;
  Views views;

  // For those who work on the compiler.
  const char *shown_pass; // The lowered IR is printed as this pass leaves it, if not null.
  bool verifies_passes;   // The IR is verified after each pass, and not only after the last.
} BackendOptions;

typedef enum BackendOutput { BACKEND_LOWERED, BACKEND_LLVM, BACKEND_PTX } BackendOutput;

#endif

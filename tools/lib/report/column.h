// The columns of a comparison: each is one kernel, compiled for one GPU with one choice of the
// options. The files that this lists each add their part to a column's record.
#ifndef TOOLS_LIB_REPORT_COLUMN_H
#define TOOLS_LIB_REPORT_COLUMN_H

#include "backends/common/product.h"
#include "isa/targets/hardware.h"
#include "tools/cli/cli.h"
#include "tools/lib/report/document.h"
#include "tools/lib/run/workload.h"
#include "tools/lib/verify/given.h"

typedef struct Gpu {
  const Target *target;
  const char *product; // Null if only the target was named.
  const Card *card;
  const char *stood_for; // The product as it was spelt, if it has no card of its own; or null.
  const char *label;     // Unique among the GPUs.
} Gpu;

typedef LIST(Gpu) Gpus;

typedef struct Column {
  Request request; // For its kernel and its target alone.
  const Gpu *gpu;
  const Module *module;
  const Lowering
      *lowering; // Of the entry that `sizes` take. Null if the target refuses the kernel.
  Given given;
  const double *sizes;             // See sizes.h.
  const char *no_launch;           // Why they take no entry, or null. The first then stands in.
  const struct Forecast *forecast; // Null unless it was timed.
  json_t *record;
} Column;

static inline const LaunchPlan *column_plan(const Column *column) {
  return &column->module->kernels.items[0]->launch;
}

// The place of its entry among the plan's.
static inline int column_entry(const Column *column) {
  int index = 0;
  while (column->module->kernels.items[0]->lowerings.items[index] != column->lowering)
    index++;
  return index;
}

typedef struct Columns {
  const char *kernel;
  Column *items;
  int count;
} Columns;

typedef struct Comparison {
  Arena *arena;
  Source source;
  Gpus gpus;
  LIST(Columns) kernels;
  LIST(tilec_program *) programs;
} Comparison;

// gpus.c: those that --target names, in order and each once.
Gpus list_gpus(const Options *options);

// columns.c: compiles every kernel for every variant and GPU. Either way, comparison_free
// releases the result. A target's refusal is no failure.
Status comparison_compile(Comparison *comparison, const Options *options);
void comparison_free(Comparison *comparison);

// The first error, or null.
const Diagnostic *first_error(const Diagnostics *diagnostics);

// sizing.c: settles each column's sizes and entry. False after reporting that no column takes the
// sizes that were given.
bool choose_entries(const Options *options, const Columns *columns);
Workload column_workload(Arena *arena, const Column *column, const double *sizes);

// timing.c: each column's predicted time, or why it has none.
void describe_times(const Options *options, const Columns *columns);

// The labels of the timed columns, the fastest first. Empty unless there are several, at like
// sizes.
json_t *rank_columns(Arena *arena, const Columns *columns);

// plan.c: what the compiler chose.
void describe_plan(Arena *arena, const Column *column);

// "mma.m16n8k16" for "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32".
const char *short_spelling(Arena *arena, const char *spelling);

// The access that fills a ring's buffer.
const Op *buffer_source(const Lowering *lowering, const Buffer *buffer);

// The most stages that a ring has; 0 if there is no ring.
int deepest_ring(const Lowering *lowering);

// As `--copy` spells it.
const char *ring_method(const Ring *ring);

// Whether it is a load that a ring takes, through registers.
bool is_prefetch(const Op *load);

// mix.c: the main loop, as the PTX has it.
typedef enum Mix {
  MIX_MATRIX,
  MIX_FLOAT,
  MIX_FUNCTION,
  MIX_INTEGER,
  MIX_MOVE,
  MIX_SHARED,
  MIX_GLOBAL,
  MIX_CONTROL,
  MIX_COUNT
} Mix;

extern const char *const mix_names[MIX_COUNT];
void describe_loop(Arena *arena, const Column *column);

// assemble.c: what ptxas says of each column. Returns its release, or null if it does not run.
const char *describe_assemblies(const Comparison *comparison);

// simulate.c: the simulator's counts. False after reporting a failure.
bool describe_run(const Options *options, const Column *column);

// reasons.c: why the columns differ, and where they fall back.
json_t *list_reasons(Arena *arena, const Columns *columns);

// pictures.c: what the page draws, beyond the record.
json_t *describe_pictures(Arena *arena, const Column *column);

// timeline.c: the same of a column that was timed; and the words for each activity, by its name.
json_t *describe_timeline(const Column *column);
json_t *describe_activities(void);

#endif

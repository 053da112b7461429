// The columns of a comparison: each is one kernel, compiled for one GPU with one choice of the
// options. The files that this lists each add their part to a column's record.
#ifndef TOOLS_LIB_REPORT_COLUMN_H
#define TOOLS_LIB_REPORT_COLUMN_H

#include "backends/common/product.h"
#include "isa/targets/hardware.h"
#include "tools/lib/call/document.h"
#include "tools/lib/run/workload.h"
#include "tools/lib/verify/given.h"

#define COMPARISON_FORMAT "tilec-compare"

// Grows only if a field changes its meaning. Every earlier version must stay readable.
enum { COMPARISON_VERSION = 1 };
enum { COMPARISON_DIGITS = 6 }; // Of a real number in the document.

// One item of the option "target".
typedef struct ComparedGpu {
  const Target *target;
  const char *name; // Such as "A100". Null if only the target was named.
  const Card *card;
  const char *stood_for; // The name as it was spelt, if it has no card of its own; or null.
  const char *label;     // Unique among the GPUs.
} ComparedGpu;

typedef LIST(ComparedGpu) ComparedGpus;

typedef struct Column {
  Request request; // For its kernel and its target alone.
  const ComparedGpu *gpu;
  const Module *module;
  // Of the entry that `sizes` take. Null if the target refuses the kernel.
  const Lowering *lowering;
  Given given;
  const double *sizes;             // See sizes.h.
  const char *no_launch;           // Why they take no entry, or null. The first then stands in.
  const struct Forecast *forecast; // Null unless it was timed.
  json_t *record;                  // Its part of the document, which docs/compare.md describes.
} Column;

typedef LIST(Column *) ColumnList;

static inline const LaunchPlan *column_plan(const Column *column) {
  return &column->module->kernels.items[0]->launch;
}

// The plan that its entry belongs to.
static inline const PlannedKernel *column_planned(const Column *column) {
  return planned_at(column->module->kernels.items[0], column->lowering->entry.plan->number);
}

// The place of its entry among that plan's.
static inline int column_entry(const Column *column) {
  int index = 0;
  while (column_planned(column)->lowerings.items[index] != column->lowering)
    index++;
  return index;
}

static inline const char *column_ptx(const Column *column) {
  return module_entry_ptx(column->module, &column->lowering->entry);
}

// The lowering of its kernel's entry of this name; null if there is none.
const Lowering *column_find_lowering(const Column *column, const char *name);

// Those of one kernel.
typedef struct Columns {
  const char *kernel;
  Column *items;
  int count;
  ColumnList compiled; // The items that have a lowering.
} Columns;

typedef struct Comparison {
  Task *task;
  Source source;
  const Program *program; // Parsed once, so that all columns have the same imports.
  NameList import_paths;  // Of those that were read from disk.
  const json_t *baseline; // Or null.
  ComparedGpus gpus;
  LIST(Columns) kernels;
  ColumnList compiled; // Of all the kernels.
} Comparison;

// gpus.c: those that these names give, in order and each once.
ComparedGpus list_gpus(Arena *arena, const char *names);

// columns.c: compiles every kernel for every variant and GPU. False after task_fail; a target's
// refusal is no failure.
bool compile_columns(Comparison *comparison);

// The first error, or null.
const Diagnostic *first_error(const Diagnostics *diagnostics);

// sizing.c: settles each column's sizes and entry. False after task_fail, if no column takes the
// sizes that were given.
bool choose_entries(Task *task, const Columns *columns);
Workload column_workload(Arena *arena, const Column *column, const double *sizes);

// timing.c: each column's predicted time, or why it has none.
void describe_times(Task *task, const Columns *columns);

// The labels of the timed columns, the fastest first. Empty unless there are several, at like
// sizes.
json_t *rank_columns(Arena *arena, const Columns *columns);

// plan.c: what the compiler chose.
void describe_plan(Arena *arena, const Column *column);

// "mma.m16n8k16" for "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32".
const char *short_spelling(Arena *arena, const char *spelling);

// The access that fills a ring's buffer.
const Op *buffer_source(const Lowering *lowering, const Buffer *buffer);

// As `--copy` spells it.
const char *ring_method(const Ring *ring);

// mix.c: the main loop, as the PTX has it.
void describe_loop(Arena *arena, const Column *column);

// assemble.c: what ptxas says of each column. Returns its release, or null if it does not run.
const char *describe_assemblies(Arena *arena, const ColumnList *columns);

// simulate.c: the simulator's counts. If it gets none, it fails the task.
void describe_run(Task *task, const Column *column);

// reasons.c: why the columns differ, and where they fall back.
json_t *list_reasons(Arena *arena, const Columns *columns);

// pictures.c: what the page draws, beyond the record.
json_t *describe_pictures(Arena *arena, const Column *column);

// timeline.c: the same of a column that was timed; and the words for each activity, by its name.
json_t *describe_timeline(Arena *arena, const Column *column);
json_t *describe_activities(Arena *arena);

#endif

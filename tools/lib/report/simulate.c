// Runs each column once on the simulator, on random inputs, and records its counts.
#include "tools/lib/report/column.h"

#include "tools/lib/run/resident.h"
#include "tools/lib/run/sizes.h"
#include "tools/lib/verify/inputs.h"
#include "tools/lib/verify/search.h"

enum { DEFAULT_SIZE = 256, MOST_DEFAULT_BYTES = 2 << 20 };

// About a second of simulation: a matmul of 1024 cubed.
static const double most_bytes = 16 << 20, most_cost = 2e8, multiply_add_cost = 1.0 / 8;

// The wish does not depend on the tile, so columns get the same sizes unless `require` objects.
// `wished` may be null.
static const double *fill_open_sizes(Arena *arena, const Column *column, const double *given,
                                     const double *wished) {
  Wish wish = {.extents = {.points = 1, .round = DEFAULT_SIZE},
               .integer = 2,
               .real = 0.125,
               .entry = &column->lowering->entry,
               .numbers = wished};
  return search_sizes_within(arena, column_planned(column)->launch.kernel, wish, &(Random){0},
                             given, MOST_DEFAULT_BYTES);
}

static bool is_too_slow(const Workload *workload) {
  if (workload_bytes(workload) > most_bytes)
    return true;
  Survey survey = {.multiply_add_cost = multiply_add_cost, .cost_limit = most_cost};
  survey_run(&survey, workload);
  return survey.cost > most_cost;
}

// Given dimensions that are too large come down to the default ones, and stay as ragged as they
// were.
static const double *affordable_sizes(Arena *arena, const Column *column) {
  enum { RAGGED_UNIT = 16 };
  const Kernel *kernel = column_plan(column)->kernel;
  const double *given = column->given.sizes;
  const double *sizes = fill_open_sizes(arena, column, given, NULL);
  Workload workload = column_workload(arena, column, sizes);
  if (!workload_is_taken(&workload) || !is_too_slow(&workload))
    return sizes;
  double *wished = arena_copy(arena, given, (size_t)sizes_count(kernel) * sizeof *wished);
  const double *fixed = sizes_fixed(arena, kernel);
  const double *small = fill_open_sizes(arena, column, fixed, NULL);
  for (int i = 0; i < kernel->dimensions.count; i++)
    if (given[i] > small[i])
      wished[i] = small[i] + (small[i] < RAGGED_UNIT ? 0 : fmod(given[i], RAGGED_UNIT));
  return fill_open_sizes(arena, column, fixed, wished);
}

static void fill_tensors(Workload *workload) {
  for (int i = 0; i < workload->kernel->parameters.count; i++)
    if (workload->kernel->parameters.items[i].rank)
      workload_place(workload, i, (Placement){0});
  Survey survey = {.cost_limit = INFINITY, .finds_conflicts = true};
  inputs_fill(workload, VALUES_REAL, NULL, &(Random){0}, &survey);
}

// Of the device's last launch.
static json_t *read_counts(Arena *arena, const Device *device) {
  json_t *counts = document_new(arena, "{}");
  const char *name = NULL;
  uint64_t value = 0;
  for (int i = 0; !device->driver.tilecSimGetStatistic(i, &name, &value); i++)
    document_set(arena, counts, name, "I", (json_int_t)value);
  return counts;
}

static bool run_column(Task *task, Arena *scratch, const Column *column) {
  // The counts' own sizes might suit another entry than the column's.
  LaunchPlan plan = launch_plan_from(&column->lowering->entry);
  const double *sizes = affordable_sizes(scratch, column);
  Workload workload = workload_new(scratch, &column->request.source, plan.kernel, sizes);
  if (!workload_check(task, &workload))
    return false;
  fill_tensors(&workload);

  Simulation simulation = {column->module->options.target->name, .statistics = STATISTICS_COUNTED};
  Device *device = device_open_simulator(task, simulation);
  const Entry *entry = NULL;
  bool has_run = device && device_load(device, &column->module->plan) &&
                 workload_run(&workload, &plan, device, &entry);
  if (has_run) {
    Arena *arena = task->arena;
    // An empty grid launches nothing, and would leave the last launch's counts.
    json_t *counts = entry ? read_counts(arena, device) : document_new(arena, "{}");
    document_set(arena, column->record, "stats", "{ss ss? sO}", "sizes",
                 sizes_describe(arena, plan.kernel, sizes), "entry", entry ? entry->name : NULL,
                 "counts", counts);
  }
  device_close(device);
  return has_run;
}

void describe_run(Task *task, const Column *column) {
  bool has_run = run_column(task, arena_open_scratch(task->scratch), column);
  arena_close_scratch(task->scratch);
  if (!has_run)
    task_fail(task, TILEC_ERROR_FAILED, "--stats has no counts of %s for %s",
              column_plan(column)->kernel->name, document_text(column->record, "label"));
}

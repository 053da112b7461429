// Runs each column once on the simulator, on random inputs, and records its counts.
#include "tools/lib/report/column.h"

#include "tools/lib/run/sizes.h"
#include "tools/lib/verify/inputs.h"
#include "tools/lib/verify/search.h"

enum { DEFAULT_SIZE = 256, MOST_DEFAULT_BYTES = 2 << 20 };

// About a second of simulation: a matmul of 1024 cubed.
static const double most_bytes = 16 << 20, most_cost = 2e8, product_cost = 1.0 / 8;

// The wish does not depend on the tile, so columns get the same sizes unless `require` objects.
// `wished` may be null.
static const double *settle(Arena *arena, const Column *column, const double *given,
                            const double *wished) {
  Wish wish = {{.points = 1, .round = DEFAULT_SIZE},
               2,
               0.125,
               .entry = &column->lowering->entry,
               .numbers = wished};
  return search_sizes_within(arena, column_plan(column)->kernel, wish, &(Random){0}, given,
                             MOST_DEFAULT_BYTES);
}

static bool is_too_slow(const Workload *workload) {
  if (workload_bytes(workload) > most_bytes)
    return true;
  Survey survey = {.product_cost = product_cost, .cost_limit = most_cost};
  survey_run(&survey, workload);
  return survey.cost > most_cost;
}

// Given dimensions that are too large come down to the default ones, and stay as ragged as they
// were.
static const double *choose_sizes(Arena *arena, const Column *column, const double *given) {
  enum { RAGGED_UNIT = 16 };
  const Kernel *kernel = column_plan(column)->kernel;
  const double *sizes = settle(arena, column, given, NULL);
  Workload workload = column_workload(arena, column, sizes);
  if (!workload_is_taken(&workload) || !is_too_slow(&workload))
    return sizes;
  double *wished = arena_copy(arena, given, (size_t)sizes_count(kernel) * sizeof *wished);
  const double *fixed = sizes_fixed(arena, kernel);
  const double *small = settle(arena, column, fixed, NULL);
  for (int i = 0; i < kernel->dimensions.count; i++)
    if (given[i] > small[i])
      wished[i] = small[i] + (small[i] < RAGGED_UNIT ? 0 : fmod(given[i], RAGGED_UNIT));
  return settle(arena, column, fixed, wished);
}

static json_t *read_counts(const Device *device) {
  json_t *counts = json_object();
  const char *name = NULL;
  uint64_t value = 0;
  for (int i = 0; !device->driver.tilecSimGetStatistic(i, &name, &value); i++)
    json_object_set(counts, name, json_integer((json_int_t)value));
  return counts;
}

static bool run_column(Arena *arena, const Column *column, const double *given) {
  // The counts' own sizes might suit a faster entry than the column's, so those are left out.
  LaunchPlan *plan = arena_copy(arena, column_plan(column), sizeof *plan);
  plan->entries.items += column_entry(column);
  plan->entries.count -= column_entry(column);
  const double *sizes = choose_sizes(arena, column, given);
  Workload workload = column_workload(arena, column, sizes);
  if (!workload_check(cli_task, &workload))
    return false;
  for (int i = 0; i < plan->kernel->parameters.count; i++)
    if (plan->kernel->parameters.items[i].rank)
      workload_place(&workload, i, (Placement){0});
  Survey survey = {.cost_limit = INFINITY, .finds_conflicts = true};
  inputs_fill(&workload, VALUES_REAL, NULL, &(Random){0}, &survey);

  Simulation simulation = {column->module->options.target->name, .statistics = STATISTICS_COUNTED};
  Device *device = device_open_simulator(cli_task, simulation);
  const Entry *entry = NULL;
  bool has_run = device && device_load(device, &column->module->plan) &&
                 workload_run(&workload, plan, device, &entry);
  if (has_run) // An empty grid launches nothing, and would leave the last launch's counts.
    json_object_set(column->record, "stats",
                    json_pack("{ss ss? so}", "sizes", sizes_describe(arena, plan->kernel, sizes),
                              "entry", entry ? entry->name : NULL, "counts",
                              entry ? read_counts(device) : json_object()));
  device_close(device);
  return has_run;
}

bool describe_run(const Options *options, const Column *column) {
  Arena scratch = {.on_exhaustion = options->arena->on_exhaustion};
  const Kernel *kernel = column_plan(column)->kernel;
  bool has_run = run_column(&scratch, column, column->given.sizes);
  arena_free(&scratch);
  return has_run || cli_error("--stats has no counts of %s for %s", kernel->name,
                              document_text(column->record, "label"));
}

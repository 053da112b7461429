// Chooses the sizes at which each column is timed, and so the entry that the column describes.
#include "tools/lib/report/column.h"

#include "tools/lib/run/workload.h"
#include "tools/lib/time/forecast.h"

Workload column_workload(Arena *arena, const Column *column, const double *sizes) {
  return workload_new(arena, &column->request.source, column_plan(column)->kernel, sizes);
}

// What the user gave the column, and the `offered` sizes for the rest. Null if it refuses them.
static const double *adopt(const Options *options, const Column *column, const double *offered) {
  const LaunchPlan *plan = column_plan(column);
  double *sizes = ARENA_ARRAY(options->arena, double, sizes_count(plan->kernel));
  for (int i = 0; i < sizes_count(plan->kernel); i++)
    sizes[i] = isnan(column->given.sizes[i]) ? offered[i] : column->given.sizes[i];
  Workload workload = column_workload(options->arena, column, sizes);
  return workload_find_entry(&workload, plan, &(int){0}) ? sizes : NULL;
}

static int count_takers(const Options *options, const Columns *columns, const double *offered) {
  int count = 0;
  for (int i = 0; i < columns->count; i++)
    count += columns->items[i].lowering && adopt(options, &columns->items[i], offered);
  return count;
}

// Tiles and `require`s differ, so each column may wish for other sizes. Times compare only at like
// ones, so the wish that most columns take is taken by those.
static void share_sizes(const Options *options, const Columns *columns) {
  const double *shared = NULL;
  int most = -1;
  for (Column *column = columns->items; column < columns->items + columns->count; column++) {
    if (!column->lowering)
      continue;
    column->sizes = forecast_sizes(options->arena, column_plan(column), &column->given, 0);
    int takers = count_takers(options, columns, column->sizes);
    if (takers > most) {
      most = takers;
      shared = column->sizes;
    }
  }
  for (Column *column = columns->items; column < columns->items + columns->count; column++) {
    const double *sizes = column->lowering && shared ? adopt(options, column, shared) : NULL;
    column->sizes = sizes ? sizes : column->sizes;
  }
}

bool choose_entries(const Options *options, const Columns *columns) {
  Arena *arena = options->arena;
  share_sizes(options, columns);
  const Column *refuser = NULL;
  bool is_taken = false;
  for (Column *column = columns->items; column < columns->items + columns->count; column++) {
    if (!column->lowering)
      continue;
    Workload workload = column_workload(arena, column, column->sizes);
    int entry = 0;
    if (!workload_find_entry(&workload, column_plan(column), &entry)) {
      column->no_launch = document_clean(arena, launcher_message());
      refuser = refuser ? refuser : column;
      continue;
    }
    is_taken = true;
    if (entry < 0)
      column->no_launch = "the grid is empty";
    else
      column->lowering = column->module->kernels.items[0]->lowerings.items[entry];
  }
  // The fault is then the user's, as it would be in `bench`.
  if (is_taken || !refuser || !options->bindings.count)
    return true;
  Workload workload = column_workload(arena, refuser, refuser->sizes);
  return workload_check_launch(cli_task, &workload, column_plan(refuser));
}

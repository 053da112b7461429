// Chooses the sizes at which each column is timed, and so the entry that the column describes.
#include "tools/lib/report/column.h"

#include "tools/lib/time/forecast.h"

#include <string.h>

const Lowering *column_find_lowering(const Column *column, const char *name) {
  PlannedKernel *first = column->module->kernels.items[0];
  for (int i = 0; i < launch_plan_count(&first->launch); i++) {
    const PlannedKernel *planned = planned_at(first, i);
    for (int j = 0; j < planned->lowerings.count; j++)
      if (!strcmp(planned->lowerings.items[j]->entry.name, name))
        return planned->lowerings.items[j];
  }
  return NULL;
}

Workload column_workload(Arena *arena, const Column *column, const double *sizes) {
  return workload_new(arena, &column->request.source, column_plan(column)->kernel, sizes);
}

// What the user gave the column, and the `offered` sizes for the rest. Null if it refuses them.
static const double *adopt(Arena *arena, const Column *column, const double *offered) {
  const LaunchPlan *plan = column_plan(column);
  double *sizes = ARENA_ARRAY(arena, double, sizes_count(plan->kernel));
  for (int i = 0; i < sizes_count(plan->kernel); i++)
    sizes[i] = isnan(column->given.sizes[i]) ? offered[i] : column->given.sizes[i];
  Workload workload = column_workload(arena, column, sizes);
  LaunchPlan chosen;
  return workload_choose(&workload, plan, 1, &chosen) ? sizes : NULL;
}

static const double *most_adopted_sizes(Arena *arena, const ColumnList *columns) {
  const double *best = NULL;
  int most = -1;
  for (int i = 0; i < columns->count; i++) {
    const double *offered = columns->items[i]->sizes;
    int adopters = 0;
    for (int j = 0; j < columns->count; j++)
      adopters += adopt(arena, columns->items[j], offered) != NULL;
    if (adopters > most) {
      most = adopters;
      best = offered;
    }
  }
  return best;
}

// Tiles and `require`s differ, so each column may prefer other sizes. Times compare only at like
// ones, so the sizes that suit the most columns go to all that they suit.
static void agree_on_sizes(Arena *arena, const ColumnList *columns) {
  for (int i = 0; i < columns->count; i++) {
    Column *column = columns->items[i];
    column->sizes = forecast_sizes(arena, column_plan(column), &column->given, 0);
  }
  const double *common = most_adopted_sizes(arena, columns);
  for (int i = 0; i < columns->count; i++) {
    const double *adopted = adopt(arena, columns->items[i], common);
    if (adopted)
      columns->items[i]->sizes = adopted;
  }
}

// False if the column refuses its sizes.
static bool choose_entry(Arena *arena, Column *column) {
  Workload workload = column_workload(arena, column, column->sizes);
  LaunchPlan chosen;
  if (!workload_choose(&workload, column_plan(column), column->gpu->card->sm_count, &chosen)) {
    column->no_launch = document_clean(arena, launcher_message());
    return false;
  }
  if (!chosen.kernel)
    column->no_launch = "the grid is empty";
  else
    column->lowering = column_find_lowering(column, chosen.entries.items[0]->name);
  return true;
}

bool choose_entries(Task *task, const Columns *columns) {
  const ColumnList *compiled = &columns->compiled;
  agree_on_sizes(task->arena, compiled);
  bool is_taken = false;
  for (int i = 0; i < compiled->count; i++)
    is_taken |= choose_entry(task->arena, compiled->items[i]);
  if (is_taken || !compiled->count || !task->options->bindings.count)
    return true;
  // The fault is then the user's, as it would be in `bench`.
  const Column *first = compiled->items[0];
  Workload workload = column_workload(task->arena, first, first->sizes);
  return workload_check_launch(task, &workload, column_plan(first));
}

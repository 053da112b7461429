// tilec_simulator_environment: the variables under which another program finds the simulator as
// its CUDA driver. docs/simulator.md describes each.
#include "tools/lib/run/simulator.h"
#include "tools/lib/time/forecast.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef LIST(tilec_variable) Variables;

// With the simulator's folder first. Null after task_fail.
static const char *library_path(Task *task) {
  const char *folder = simulator_folder(task), *others = getenv("LD_LIBRARY_PATH");
  if (!folder)
    return NULL;
  const char *driver = arena_format(task->arena, "%s/libcuda.so.1", folder);
  if (access(driver, R_OK)) { // Else the program would quietly get a real GPU.
    task_fail(task, TILEC_ERROR_NO_DRIVER, "cannot read the simulator, %s: %s", driver,
              strerror(errno));
    return NULL;
  }
  if (strpbrk(folder, ":;")) {
    task_fail(task, TILEC_ERROR_FAILED,
              "the simulator's folder, %s, has a name that LD_LIBRARY_PATH cannot hold", folder);
    return NULL;
  }
  return others && *others ? arena_format(task->arena, "%s:%s", folder, others) : folder;
}

// The clock finds a GPU's card by its name. Nothing else needs more than its target.
static const char *name_gpu(Task *task, const Target *target) {
  const tilec_options *options = task->options;
  bool is_timed = options->wants_time || options->wants_time_only || getenv("TILEC_SIM_TIME") ||
                  getenv("TILEC_SIM_TIME_ONLY");
  if (!is_timed)
    return target->name;
  return forecast_gpu_name(forecast_card(task, options->target_names, target), target);
}

static const char *list_gpus(Task *task) {
  const Request *request = &task->options->request;
  Text gpus = {.arena = task->arena};
  for (int i = 0; i < request->targets.count; i++)
    text_format(&gpus, "%s%s", i ? "," : "", name_gpu(task, request->targets.items[i]));
  return text_string(&gpus);
}

static void add_switch(Task *task, Variables *variables, const char *name, bool is_on) {
  if (is_on)
    LIST_PUSH(task->arena, variables, (tilec_variable){name, "1"});
}

static bool list_variables(Task *task, void *context) {
  (void)context;
  const tilec_options *options = task->options;
  if (!options->request.targets.count)
    return task_fail(task, TILEC_ERROR_USAGE, "no target is set");
  if (options->wants_time_only && (options->wants_stats || options->wants_unwritten))
    return task_fail(task, TILEC_ERROR_USAGE,
                     "%s needs the launches to run; use --time in place of --time-only",
                     options->wants_stats ? "--stats" : "--unwritten");
  const char *path = library_path(task);
  if (!path)
    return false;

  Variables *variables = ARENA_NEW(task->arena, Variables);
  LIST_PUSH(task->arena, variables, (tilec_variable){"LD_LIBRARY_PATH", path});
  LIST_PUSH(task->arena, variables, (tilec_variable){"TILEC_SIM_TARGET", list_gpus(task)});
  add_switch(task, variables, "TILEC_SIM_TIME", options->wants_time || options->wants_time_only);
  add_switch(task, variables, "TILEC_SIM_TIME_ONLY", options->wants_time_only);
  add_switch(task, variables, "TILEC_SIM_STATS", options->wants_stats);
  add_switch(task, variables, "TILEC_SIM_UNWRITTEN", options->wants_unwritten);
  task->data = variables;
  return true;
}

int tilec_simulator_environment(const tilec_options *options, tilec_result **result) {
  return task_run(options, list_variables, NULL, result);
}

const tilec_variable *tilec_simulator_variable_at(const tilec_result *result, int index) {
  const Variables *variables = task_data(result, list_variables);
  return variables ? ITEM_OR_NULL(*variables, index) : NULL;
}

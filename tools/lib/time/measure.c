// The stopwatch of a GPU: it checks a kernel's result, and then times launches of it.
#include "tools/lib/time/bench.h"

#include "tools/lib/time/timer.h"
#include "tools/lib/verify/bindings.h"

typedef struct Measurement {
  const Bench *bench;
  Random random;
  Workload workload;
  Survey survey; // Of the workload's kernel.
  Device *device;
  Timer timer;
} Measurement;

static void fill_tensors(Measurement *measurement) {
  const Kernel *kernel = measurement->workload.kernel;
  Survey *survey = &measurement->survey;
  *survey = (Survey){.cost_limit = INFINITY};
  for (int i = 0; i < kernel->parameters.count; i++)
    if (kernel->parameters.items[i].rank) {
      workload_place(&measurement->workload, i, (Placement){0});
      // The search is slow at these sizes, and only loaded positions can be chosen to avoid one.
      survey->finds_conflicts |= kernel->parameters.items[i].element == ELEMENT_I32;
    }
  inputs_fill(&measurement->workload, VALUES_REAL,
              given_if_any_elements(&measurement->bench->given, kernel), &measurement->random,
              survey);
}

// Under `tilec sim --time` the driver is the simulator, and its events give predictions.
static bool is_predicted(const Device *device) {
  double seconds = 0;
  return device->driver.tilecSimTakePrediction &&
         !device->driver.tilecSimTakePrediction(&seconds, NULL, 0);
}

static bool time_only(void *context, const Module *module, double *seconds) {
  Measurement *measurement = context;
  LaunchTimes times;
  if (!device_load(measurement->device, &module->plan) ||
      !timer_measure(&measurement->timer, only_plan(module), &times))
    return false;
  *seconds = times.median;
  return true;
}

// Another compilation has other tiles, and so does other work on the same tensors.
static bool change_kernel(Measurement *measurement, const Module *module) {
  measurement->workload.kernel = only_plan(module)->kernel;
  survey_run(&measurement->survey, &measurement->workload);
  return device_load(measurement->device, &module->plan);
}

static bool time_fully(void *context, const Module *module, Timing *timing) {
  Measurement *measurement = context;
  const Bench *bench = measurement->bench;
  Device *device = measurement->device;
  if (module != bench->module && !change_kernel(measurement, module))
    return false;
  tilec_timing *figures = &timing->figures;
  figures->card = arena_format(bench->task->arena, "%s", device->name);
  LaunchTimes times;
  if (!sample_check(&measurement->workload, bench->sizes, &measurement->survey, only_plan(module),
                    device, &measurement->random, &timing->check) ||
      !timer_measure(&measurement->timer, only_plan(module), &times))
    return false;

  const Entry *entry = measurement->timer.entry;
  if (bench->task->options->wants_dependent_launch && !entry->can_overlap)
    task_note(bench->task, SEVERITY_NOTE, "%s cannot overlap the launch before it, so it did not",
              entry->name);
  timing->plan = entry->plan->number;
  figures->entry = entry->name;
  figures->is_predicted = is_predicted(device);
  figures->seconds = times.median;
  figures->least_seconds = times.least;
  figures->most_seconds = times.most;
  figures->flop = 2 * measurement->survey.multiply_adds;
  figures->bytes = workload_bytes(&measurement->workload);
  timing->fits_in_l2 = measurement->timer.copy_count * figures->bytes < device->l2_bytes;
  return true;
}

static bool measure_on_device(Bench *bench, Measurement *measurement) {
  Device *device = measurement->device;
  device->launch.flags = bench->task->options->wants_dependent_launch ? TILEC_LAUNCH_DEPENDENT : 0;
  if (!device_load(device, &bench->module->plan) ||
      !workload_check(bench->task, &measurement->workload))
    return false;
  fill_tensors(measurement);
  bool is_timed = timer_open(&measurement->timer, &measurement->workload, device) &&
                  time_and_tune(bench, &(Stopwatch){measurement, time_fully, time_only});
  timer_close(&measurement->timer);
  return is_timed;
}

bool bench_measure(Bench *bench) {
  Task *task = bench->task;
  const Kernel *kernel = only_plan(bench->module)->kernel;
  Measurement measurement = {
      .bench = bench,
      .random = {task->options->seed},
      .workload = workload_new(task->scratch, &bench->request.source, kernel, bench->sizes)};
  if (!bindings_check_shapes(task, &bench->given, &measurement.workload, bench->sizes))
    return false;
  measurement.device = device_open_gpu(task);
  if (!measurement.device) {
    task_note(task, SEVERITY_NOTE, "`--device sim` predicts the time with no GPU");
    return false;
  }
  bool is_timed = measure_on_device(bench, &measurement);
  device_close(measurement.device);
  return is_timed;
}

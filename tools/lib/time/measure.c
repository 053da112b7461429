// bench on the GPU: checks a kernel's result, then times it.
#include "tools/cli/forecast_report.h"
#include "tools/lib/time/bench.h"
#include "tools/lib/time/sample.h"
#include "tools/lib/time/timer.h"
#include "tools/lib/time/tune.h"
#include "tools/lib/verify/bindings.h"

typedef struct Measurement {
  const Bench *bench;
  Random random;
  Workload workload;
  Survey survey;
  Device *device;
  Timer timer;
  Stopwatch stopwatch;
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
  return device->driver.tilecSimTakePrediction &&
         !device->driver.tilecSimTakePrediction(&(double){0}, NULL, 0);
}

static void report_timing(const Measurement *measurement, Timing timing) {
  const Timer *timer = &measurement->timer;
  const Device *device = measurement->device;
  double bytes = workload_bytes(&measurement->workload);
  double flop = 2 * measurement->survey.multiply_adds;
  Arena *arena = measurement->workload.arena;
  bool predicts = measurement->stopwatch.predicts;
  if (measurement->bench->record) {
    json_object_update(measurement->bench->record,
                       json_pack("{ss sb so so so sf sf ss}", "entry", timer->entry->name,
                                 "predicted", predicts, "seconds",
                                 forecast_json_figure(arena, timing.median / 1e3), "least_seconds",
                                 forecast_json_figure(arena, timing.least / 1e3), "most_seconds",
                                 forecast_json_figure(arena, timing.most / 1e3), "flop", flop,
                                 "bytes", bytes, "card", document_clean(arena, device->name)));
    return;
  }
  printf("%s%.4f ms (from %.4f to %.4f)", predicts ? "predicted " : "", timing.median, timing.least,
         timing.most);
  if (flop > 0)
    printf(", %.1f TFLOP/s", flop / timing.median / 1e9);
  printf(", %.1f GB/s of tensors%s\n", bytes / timing.median / 1e6,
         timer->copy_count * bytes < device->l2_bytes ? ", which fit in L2" : "");
}

static bool check_and_time(Measurement *measurement, const LaunchPlan *plan) {
  const Bench *bench = measurement->bench;
  Device *device = measurement->device;
  const char *summary = sample_check(&measurement->workload, bench->sizes, &measurement->survey,
                                     plan, device, &measurement->random);
  if (summary && !bench->record)
    fputs(summary, stdout);
  Timing timing;
  if (!summary || !timer_measure(&measurement->timer, plan, &timing))
    return false;
  const Entry *entry = measurement->timer.entry;
  if (device->launch.flags & TILEC_LAUNCH_DEPENDENT && !entry->can_overlap)
    fprintf(stderr, "tilec: note: %s cannot overlap the launch before it, so it did not\n",
            entry->name);
  measurement->stopwatch.predicts = is_predicted(device);
  report_timing(measurement, timing);
  return true;
}

static bool load(Measurement *measurement, const Module *module) {
  return device_load(measurement->device, &module->plan);
}

static bool time_candidate(void *context, const Module *module, double *seconds) {
  Measurement *measurement = context;
  Timing timing = {0};
  bool is_well = load(measurement, module) &&
                 timer_measure(&measurement->timer, &module->kernels.items[0]->launch, &timing);
  *seconds = timing.median / 1e3;
  return is_well;
}

// The candidates are only timed, so the fastest is checked in its turn.
static bool report_fastest(void *context, const Module *module) {
  Measurement *measurement = context;
  const LaunchPlan *plan = &module->kernels.items[0]->launch;
  const Kernel *first = measurement->workload.kernel;
  measurement->workload.kernel = plan->kernel;
  survey_run(&measurement->survey, &measurement->workload);
  bool is_well = load(measurement, module) && check_and_time(measurement, plan);
  measurement->workload.kernel = first;
  return is_well;
}

static bool open_gpu(Measurement *measurement) {
  const Bench *bench = measurement->bench;
  Device *device = measurement->device = device_open_gpu(cli_task);
  if (!device) {
    task_note(cli_task, SEVERITY_NOTE, "`--device sim` predicts the time with no GPU");
    return false;
  }
  device->launch.flags = bench->options->wants_dependent_launch ? TILEC_LAUNCH_DEPENDENT : 0;
  return load(measurement, bench->module);
}

bool bench_measure(const Bench *bench) {
  const Options *options = bench->options;
  const LaunchPlan *plan = &bench->module->kernels.items[0]->launch;
  Measurement measurement = {
      bench,
      {options->seed},
      .workload = workload_new(options->arena, bench->source, plan->kernel, bench->sizes)};
  measurement.stopwatch =
      (Stopwatch){&measurement, time_candidate, report_fastest, .predicts = false};
  bool is_well =
      bindings_check_shapes(cli_task, &bench->given, &measurement.workload, bench->sizes) &&
      open_gpu(&measurement) && workload_check(cli_task, &measurement.workload);
  if (is_well)
    fill_tensors(&measurement);
  is_well = is_well && timer_open(&measurement.timer, &measurement.workload, measurement.device) &&
            check_and_time(&measurement, plan) &&
            (!options->wants_tuning || tune_kernel(bench, &measurement.stopwatch));
  timer_close(&measurement.timer);
  device_close(measurement.device);
  return is_well;
}

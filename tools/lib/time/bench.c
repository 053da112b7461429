// tilec_bench: compiles a kernel, settles its sizes, and has a GPU or the simulator time it.
#include "tools/lib/time/bench.h"

#include "isa/targets/gpus.h"
#include "tools/lib/compile/program.h"
#include "tools/lib/verify/bindings.h"

// Unlike the other calls, this one takes the GPU unless it is told otherwise.
static DeviceKind chosen_device(const tilec_options *options) {
  if (options->names_device)
    return options->device;
  return DEVICE_GPU;
}

static bool check_options(Task *task) {
  const tilec_options *options = task->options;
  DeviceKind device = chosen_device(options);
  const char *fault = NULL;
  if (device == DEVICE_REFERENCE)
    fault = "the reference evaluator has no time; bench takes --device gpu or sim";
  else if (device == DEVICE_SIMULATOR && options->wants_dependent_launch)
    fault = "the simulator predicts each launch alone, so --dependent-launch needs a GPU";
  else if (device == DEVICE_GPU && options->gpu)
    fault = "--gpu names the GPU that a prediction is for, so it needs --device sim";
  else if (options->request.targets.count != 1)
    fault = "bench takes one target";
  return !fault || task_fail(task, TILEC_ERROR_USAGE, "%s", fault);
}

static bool compile_kernel(Bench *bench, const Source *source) {
  Task *task = bench->task;
  bench->request = task->options->request;
  bench->request.source = *source;
  // It adds directives, by which waits get their source lines, and changes no instruction.
  bench->request.overrides.has_line_info = chosen_device(task->options) == DEVICE_SIMULATOR;
  const Compilation *compilation = compile_for_task(task, &bench->request);
  if (!compilation)
    return false;
  task_report(task, &compilation->diagnostics);
  if (compilation->diagnostics.error_count) {
    task->status = TILEC_ERROR_SOURCE;
    return false;
  }
  bench->module = &compilation->modules.items[0];
  return module_only_kernel(task, bench->module) != NULL;
}

// The card of the GPU that "gpu" names, or else "target" does.
static bool choose_card(Bench *bench) {
  Task *task = bench->task;
  const char *name = task->options->gpu;
  const Target *target = bench->module->options.target;
  if (!name) {
    bench->card = forecast_card(task, task->options->target_names, target);
    return true;
  }
  const Target *gpu = target_find(name);
  if (!gpu)
    return task_fail(task, TILEC_ERROR_USAGE, "--gpu: %s", target_find_error(task->arena, name));
  if (!target_loads(target_of_capability(gpu->major, gpu->minor), target))
    return task_fail(task, TILEC_ERROR_USAGE, "%s cannot load code for %s", name, target->name);
  bench->card = forecast_card(task, name, gpu);
  return true;
}

static bool choose_sizes(Bench *bench) {
  Task *task = bench->task;
  const LaunchPlan *plan = only_plan(bench->module);
  if (!bindings_check(task, bench->module) || !bindings_read(task, plan->kernel, &bench->given))
    return false;
  bench->sizes = forecast_sizes(task->arena, plan, &bench->given, task->options->seed);
  return true;
}

typedef struct BenchCall {
  Source source;
  tilec_callback *callback;
  void *context;
} BenchCall;

static bool run_bench(Task *task, void *context) {
  const BenchCall *call = context;
  if (!call->source.text)
    return task_fail(task, TILEC_ERROR_ARGUMENT, "the source is NULL");
  Bench *bench = ARENA_NEW(task->arena, Bench);
  *bench = (Bench){.task = task, .callback = call->callback, .callback_context = call->context};
  task->data = bench;
  bool predicts = chosen_device(task->options) == DEVICE_SIMULATOR;
  if (!check_options(task) || !compile_kernel(bench, &call->source))
    return false;
  if (predicts && !choose_card(bench))
    return false;
  if (!choose_sizes(bench))
    return false;

  bench_report_progress(bench);
  bool is_timed = predicts ? bench_predict(bench) : bench_measure(bench);
  if (is_timed)
    bench_report_json(bench);
  return is_timed;
}

int tilec_bench(const tilec_options *options, const char *name, const char *source, size_t length,
                tilec_callback *callback, void *context, tilec_result **result) {
  BenchCall call = {{name ? name : "<source>", source, length}, callback, context};
  return task_run(options, run_bench, &call, result);
}

const tilec_timing *tilec_bench_timing(const tilec_result *result) {
  const Bench *bench = task_data(result, run_bench);
  const Timing *timing = bench ? bench_last_timing(bench) : NULL;
  return timing ? &timing->figures : NULL;
}

const tilec_candidate *tilec_bench_candidate_at(const tilec_result *result, int index) {
  const Bench *bench = task_data(result, run_bench);
  return bench ? ITEM_OR_NULL(bench->candidates, index) : NULL;
}

const tilec_candidate *tilec_bench_fastest(const tilec_result *result) {
  const Bench *bench = task_data(result, run_bench);
  return bench ? bench->fastest : NULL;
}

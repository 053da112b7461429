// tilec bench: times a kernel on the GPU, or predicts its time on the simulator.
#include "isa/targets/gpus.h"
#include "tools/lib/time/bench.h"
#include "tools/lib/verify/bindings.h"

#include <string.h>

// The card that --gpu names, or else the target does. Null after reporting wrong usage.
static const Card *choose_card(const Options *options) {
  const Target *target = options->request.targets.items[0];
  if (!options->gpu)
    return forecast_card(options->arena, options->target_names, target);
  const Target *gpu = target_find(options->gpu);
  if (!gpu) {
    cli_error("--gpu: %s", target_find_error(options->arena, options->gpu));
    return NULL;
  }
  if (!target_loads(target_of_capability(gpu->major, gpu->minor), target)) {
    cli_error("%s cannot load code for %s", options->gpu, target->name);
    return NULL;
  }
  return forecast_card(options->arena, options->gpu, gpu);
}

static json_t *start_record(const Bench *bench, const Kernel *kernel) {
  json_t *sizes = json_object();
  for (int i = 0; i < sizes_count(kernel); i++) {
    double size = bench->sizes[i];
    bool is_whole = size == floor(size) && fabs(size) <= INT32_MAX;
    if (sizes_name(kernel, i) && isfinite(size))
      json_object_set(sizes, sizes_name(kernel, i),
                      is_whole ? json_integer((json_int_t)size) : json_real(size));
  }
  return json_pack("{ss ss so}", "kernel", kernel->name, "target",
                   bench->module->options.target->name, "sizes", sizes);
}

static Status bench_compiled(const Options *options, const Compilation *compilation) {
  Bench bench = {options, &compilation->source, .module = &compilation->modules.items[0]};
  document_use_arena(options->arena);
  bool predicts = options->device == DEVICE_SIMULATOR;
  const LaunchPlan *plan = cli_only_kernel(bench.module);
  bench.card = plan && predicts ? choose_card(options) : NULL;
  if (!plan || (predicts && !bench.card) || !bindings_check(cli_task, bench.module))
    return STATUS_USAGE;
  if (!bindings_read(cli_task, plan->kernel, &bench.given))
    return STATUS_FAULT;
  bench.sizes = forecast_sizes(options->arena, plan, &bench.given, options->seed);
  if (options->format && !strcmp(options->format, "json"))
    bench.record = start_record(&bench, plan->kernel);
  if (!(predicts ? bench_predict : bench_measure)(&bench))
    return STATUS_FAULT;
  if (bench.record) {
    json_dumpf(bench.record, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
  }
  return STATUS_OK;
}

static bool check_options(const Options *options) {
  static const char *const formats[] = {"text", "json"};
  if (options->format &&
      options_choose(options->arena, "format", options->format, formats, COUNT_OF(formats)) < 0)
    return false;
  if (options->device == DEVICE_REFERENCE)
    return cli_error("the reference evaluator has no time; bench takes --device gpu or sim");
  if (options->device == DEVICE_SIMULATOR && options->wants_dependent_launch)
    return cli_error("the simulator predicts each launch alone, so --dependent-launch needs a GPU");
  if (options->device == DEVICE_GPU && options->gpu)
    return cli_error("--gpu names the GPU that a prediction is for, so it needs --device sim");
  return cli_check_targets(options, false);
}

static Status bench(const Options *given) {
  Options options = *given;
  if (!options.names_device)
    options.device = DEVICE_GPU;
  // It adds directives, by which waits get their source lines, and changes no instruction.
  options.request.overrides.has_line_info = options.device == DEVICE_SIMULATOR;
  return check_options(&options) ? cli_with_compilation(&options, ARTIFACT_PTX, bench_compiled)
                                 : STATUS_USAGE;
}

const Command command_bench = {
    .name = "bench",
    .summary = "time a kernel on the GPU, or predict its time",
    .synopsis = "SRC --target T [NAME=VALUE...] [--device gpu|sim] [--format text|json] "
                "[OPTION...]",
    .description =
        "Checks a kernel's result on the machine's GPU, then times it on random data that\n"
        "outgrows L2. With --device sim it needs no GPU: it predicts the time, and says what\n"
        "bounds the kernel and where its warps wait. NAME=NUMBER sets a scalar or a dimension;\n"
        "tiled dimensions default to 4096. NAME=FILE.npy or NAME=LOW..HIGH gives a tensor its\n"
        "values. The FLOP are those of the dots that the kernel runs, on whole tiles. --tune then\n"
        "tries other tiles, stages, warps and clusters, and prints the fastest as flags.",
    .example = "bench matmul --target H100 --device sim M=8192 N=8192 K=8192",
    .groups =
        TAKES_SOURCE | TAKES_TARGET | TAKES_BINDINGS | TAKES_SEED | TAKES_TIMING | TAKES_FORMAT,
    .run = bench,
};

// tilec run: one launch of a kernel on .npy files.
#include "tools/cli/cli.h"
#include "tools/cli/files.h"
#include "tools/cli/tensor_files.h"
#include "tools/lib/run/sizes.h"
#include "tools/lib/run/workload.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool check_parameters(const Options *options, const Kernel *kernel) {
  Text missing = {.arena = options->arena};
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    const char *path = options_binding(options, parameter->name);
    if (!path)
      text_format(&missing, " %s=%s", parameter->name, parameter->rank ? "FILE.npy" : "NUMBER");
    else if (parameter->direction != DIRECTION_IN && !tilec_builtin(options->source) &&
             file_is_same(options->source, path))
      return cli_error("'%s' would replace the source", parameter->name);
    for (int j = 0; j < i && path && parameter->direction != DIRECTION_IN; j++) {
      const Parameter *other = &kernel->parameters.items[j];
      const char *other_path = options_binding(options, other->name);
      if (other->direction != DIRECTION_IN && other_path && file_is_same(path, other_path))
        return cli_error("'%s' and '%s' would both be written to %s", other->name, parameter->name,
                         path);
    }
  }
  return !missing.length || cli_error("%s also needs%s", kernel->name, text_string(&missing));
}

// The arrays by parameter. An `out` file that is missing or of no use has no data.
static NpyArray *read_arrays(const Options *options, const Kernel *kernel) {
  NpyArray *arrays = ARENA_ARRAY(options->arena, NpyArray, kernel->parameters.count);
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    const char *path = options_binding(options, parameter->name);
    bool is_output = parameter->direction == DIRECTION_OUT;
    if (!parameter->rank || (is_output && file_is_special(path)))
      continue;
    const char *fault = tensor_file_read(options->arena, parameter, path, &arrays[i]);
    if (fault && !is_output) {
      cli_error("cannot read '%s' from %s: %s", parameter->name, path, fault);
      return NULL;
    }
    if (fault)
      arrays[i] = (NpyArray){0};
  }
  return arrays;
}

// Settles open dimensions from the files of the outputs, or from those of the other tensors.
static void read_dimensions(const Kernel *kernel, const NpyArray *arrays, bool from_outputs,
                            double *sizes) {
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    if (!arrays[i].data || (parameter->direction == DIRECTION_OUT) != from_outputs)
      continue;
    for (int axis = 0; axis < parameter->rank; axis++) {
      const Value *extent = parameter->shape[axis];
      if (value_is(extent, OP_DIMENSION) && isnan(sizes[extent->op->dimension]))
        sizes[extent->op->dimension] = fmin((double)arrays[i].shape[axis], INT32_MAX);
    }
  }
}

static bool settle_dimensions(const Kernel *kernel, const NpyArray *arrays, double *sizes) {
  read_dimensions(kernel, arrays, false, sizes);
  read_dimensions(kernel, arrays, true, sizes);
  for (int i = 0; i < kernel->dimensions.count; i++) {
    const Dimension *dimension = &kernel->dimensions.items[i];
    if (isnan(sizes[i]))
      return cli_error("no input gives the dimension %s of '%s'; add -D %s=SIZE", dimension->name,
                       kernel->parameters.items[dimension->parameter].name, dimension->name);
  }
  return true;
}

static const char *describe_shape(Arena *arena, const Parameter *parameter, const int64_t *shape,
                                  bool has_names, const Kernel *kernel) {
  Text text = {.arena = arena};
  for (int axis = 0; axis < parameter->rank; axis++) {
    text_append(&text, axis ? ", " : "");
    if (has_names && value_is(parameter->shape[axis], OP_DIMENSION))
      text_format(&text,
                  "%s=", kernel->dimensions.items[parameter->shape[axis]->op->dimension].name);
    text_format(&text, "%lld", (long long)shape[axis]);
  }
  return text_string(&text);
}

static bool has_shape(const NpyArray *array, const Argument *tensor) {
  return array->data && !memcmp(array->shape, tensor->shape, sizeof array->shape);
}

static bool check_shapes(const Options *options, const Workload *workload, const NpyArray *arrays) {
  const Kernel *kernel = workload->kernel;
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    const Argument *tensor = &workload->arguments[i];
    if (parameter->rank && parameter->direction != DIRECTION_OUT && !has_shape(&arrays[i], tensor))
      return cli_error("'%s' must have the shape [%s], but %s has [%s]", parameter->name,
                       describe_shape(options->arena, parameter, tensor->shape, true, kernel),
                       options_binding(options, parameter->name),
                       describe_shape(options->arena, parameter, arrays[i].shape, false, kernel));
  }
  return workload_check(workload);
}

// To the simulator, the grid points that one persistent block runs look like one point. With SMs
// enough, each has a block of its own, and a race between any two is found.
static void spread_points(Arena *arena, const Target *target) {
  int sms = smaller(target->grid_limit[0] / target->blocks_per_sm, SHRT_MAX);
  setenv("TILEC_SIM_SMS", arena_format(arena, "%d", sms), false);
}

static bool execute(const Options *options, const Module *module, const Workload *workload) {
  if (options->device == DEVICE_REFERENCE)
    return workload_evaluate(workload);
  if (options->wants_stats)
    setenv("TILEC_SIM_STATS", "1", true);
  else if (options->device == DEVICE_SIMULATOR)
    spread_points(options->arena, module->options.target);
  Device device;
  const Entry *entry = NULL;
  bool has_run = cli_open_device(options->arena, options->device, module, &device) &&
                 workload_run(workload, &module->kernels.items[0]->launch, &device, &entry);
  device_close(&device);
  return has_run;
}

static bool write_results(const Options *options, const Workload *workload) {
  LIST(OutputFile) files = {0};
  for (int i = 0; i < workload->kernel->parameters.count; i++) {
    const Parameter *parameter = &workload->kernel->parameters.items[i];
    const Argument *tensor = &workload->arguments[i];
    if (parameter->direction == DIRECTION_IN)
      continue;
    OutputFile file = {options_binding(options, parameter->name), {.arena = options->arena}};
    npy_format(&file.contents, parameter->element, parameter->rank, tensor->shape, tensor->data);
    LIST_PUSH(options->arena, &files, file);
  }
  return files_replace(options->arena, files.items, files.count);
}

static Status run_compiled(const Options *options, const Compilation *compilation) {
  const Module *module = &compilation->modules.items[0];
  const LaunchPlan *plan = cli_only_kernel(module);
  if (!plan || !sizes_check_bindings(options, module) || !check_parameters(options, plan->kernel))
    return STATUS_USAGE;
  const Kernel *kernel = plan->kernel;
  double *sizes = sizes_given(options->arena, kernel, options);
  if (!sizes)
    return STATUS_USAGE;
  const NpyArray *arrays = read_arrays(options, kernel);
  if (!arrays || !settle_dimensions(kernel, arrays, sizes))
    return STATUS_FAULT;

  Workload workload = workload_new(options->arena, &compilation->source, kernel, sizes);
  if (!check_shapes(options, &workload, arrays))
    return STATUS_FAULT;
  for (int i = 0; i < kernel->parameters.count; i++) {
    if (kernel->parameters.items[i].rank)
      workload_place(&workload, i, (Placement){0});
    if (has_shape(&arrays[i], &workload.arguments[i]))
      npy_convert(&arrays[i], kernel->parameters.items[i].element, workload.arguments[i].data);
  }
  return execute(options, module, &workload) && write_results(options, &workload) ? STATUS_OK
                                                                                  : STATUS_FAULT;
}

static Status run(const Options *options) {
  bool is_reference = options->device == DEVICE_REFERENCE;
  if ((options->request.targets.count || !is_reference) && !cli_check_targets(options, false))
    return STATUS_USAGE;
  if (options->wants_stats && options->device != DEVICE_SIMULATOR) {
    cli_error("--stats counts on the simulator, so it needs --device sim");
    return STATUS_USAGE;
  }
  return cli_with_compilation(options, is_reference ? ARTIFACT_IR : ARTIFACT_PTX, run_compiled);
}

const Command command_run = {
    .name = "run",
    .summary = "run a kernel on .npy files",
    .synopsis = "SRC --target T NAME=FILE.npy... NAME=NUMBER... [--device sim|gpu|ref] [OPTION...]",
    .description =
        "Runs a kernel once, on the simulator, a GPU or the reference evaluator. Each tensor "
        "takes\n"
        "a file and each scalar a number. Dimensions are read off the inputs, values are cast to\n"
        "the parameters' types, and the files of `out` and `inout` tensors are written.",
    .example = "run matmul --target sm_90a a=a.npy b=b.npy c=c.npy",
    .groups = TAKES_SOURCE | TAKES_TARGET | TAKES_BINDINGS | TAKES_DEVICE | TAKES_STATS,
    .run = run,
};

// tilec_run: one launch of a kernel, on the arrays and files that the options bind to it.
#include "ir/debug.h"
#include "isa/targets/hardware.h"
#include "tools/lib/compile/program.h"
#include "tools/lib/run/indices.h"
#include "tools/lib/run/resident.h"
#include "tools/lib/run/sizes.h"
#include "tools/lib/run/tensors.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

static const LaunchPlan *choose_kernel(Task *task, const Module *module) {
  const char *name = task->options->request.kernel;
  if (!name)
    return module_only_kernel(task, module);
  for (int i = 0; i < module->kernels.count; i++)
    if (!strcmp(module->kernels.items[i]->launch.kernel->name, name))
      return &module->kernels.items[i]->launch;
  task_fail(task, TILEC_ERROR_USAGE, "the program has no kernel '%s'", name);
  return NULL;
}

static bool check_all_are_bound(Task *task, const Kernel *kernel) {
  Text missing = {.arena = task->scratch};
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    if (!options_bound_value(task->options, parameter->name))
      text_format(&missing, " %s=%s", parameter->name, parameter->rank ? "FILE.npy" : "NUMBER");
  }
  return !missing.length ||
         task_fail(task, TILEC_ERROR_USAGE, "%s also needs%s", kernel->name, text_string(&missing));
}

// The file of an `out` tensor only lends it a shape and first values, so it may be of no use.
static bool is_out_file(const tilec_options *options, const Parameter *tensor) {
  return tensor->direction == DIRECTION_OUT && !tensor_bound_array(options, tensor->name);
}

// It is left without data unless it serves. Reading a pipe or a device might never end.
static void read_out_file(Task *task, const Parameter *tensor, NpyArray *array) {
  struct stat status;
  bool is_regular =
      !stat(options_bound_value(task->options, tensor->name), &status) && S_ISREG(status.st_mode);
  if (!is_regular || tensor_read(task->scratch, task->options, tensor, array))
    *array = (NpyArray){0};
}

static bool read_array(Task *task, const Parameter *tensor, NpyArray *array) {
  const tilec_options *options = task->options;
  const char *fault = tensor_read(task->scratch, options, tensor, array);
  if (fault)
    return task_fail(task, TILEC_ERROR_ARGUMENT, "cannot read '%s' from %s: %s", tensor->name,
                     options_bound_value(options, tensor->name), fault);
  bool is_written = tensor->direction != DIRECTION_IN && tensor_bound_array(options, tensor->name);
  if (is_written && !npy_has_type(array, tensor->element))
    return task_fail(task, TILEC_ERROR_ARGUMENT, "'%s' is written, so its array must be of %s",
                     tensor->name, element_info[tensor->element].name);
  return true;
}

// By parameter. Null after task_fail.
static NpyArray *read_arrays(Task *task, const Kernel *kernel) {
  NpyArray *arrays = ARENA_ARRAY(task->scratch, NpyArray, kernel->parameters.count);
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    if (is_out_file(task->options, parameter))
      read_out_file(task, parameter, &arrays[i]);
    else if (parameter->rank && !read_array(task, parameter, &arrays[i]))
      return NULL;
  }
  return arrays;
}

// Settles the open dimensions that stand alone in the tensor's shape.
static void read_dimensions(const Parameter *tensor, const NpyArray *array, double *sizes) {
  if (!array->data)
    return;
  for (int axis = 0; axis < tensor->rank; axis++) {
    int dimension = sizes_dimension_of(tensor->shape[axis]);
    if (dimension >= 0 && isnan(sizes[dimension]))
      sizes[dimension] = fmin((double)array->shape[axis], INT32_MAX);
  }
}

// The inputs go first, as an output's file may be left from a run with other sizes.
static bool settle_dimensions(Task *task, const Kernel *kernel, const NpyArray *arrays,
                              double *sizes) {
  const Parameter *parameters = kernel->parameters.items;
  for (int i = 0; i < kernel->parameters.count; i++)
    if (parameters[i].direction != DIRECTION_OUT)
      read_dimensions(&parameters[i], &arrays[i], sizes);
  for (int i = 0; i < kernel->parameters.count; i++)
    if (parameters[i].direction == DIRECTION_OUT)
      read_dimensions(&parameters[i], &arrays[i], sizes);
  for (int i = 0; i < kernel->dimensions.count; i++) {
    const Dimension *dimension = &kernel->dimensions.items[i];
    if (isnan(sizes[i]))
      return task_fail(task, TILEC_ERROR_ARGUMENT,
                       "no input gives the dimension %s of '%s'; add -D %s=SIZE", dimension->name,
                       parameters[dimension->parameter].name, dimension->name);
  }
  return true;
}

// Such as "M=3, 64"; or "3, 64" with no kernel to name the dimensions.
static const char *describe_shape(Arena *arena, const Kernel *kernel, const Parameter *tensor,
                                  const int64_t *shape) {
  Text text = {.arena = arena};
  for (int axis = 0; axis < tensor->rank; axis++) {
    int dimension = sizes_dimension_of(tensor->shape[axis]);
    text_append(&text, axis ? ", " : "");
    if (kernel && dimension >= 0)
      text_format(&text, "%s=", kernel->dimensions.items[dimension].name);
    text_format(&text, "%lld", (long long)shape[axis]);
  }
  return text_string(&text);
}

static bool has_shape(const NpyArray *array, const Argument *tensor) {
  return array->data && !memcmp(array->shape, tensor->shape, sizeof array->shape);
}

static bool check_shapes(Task *task, const Workload *workload, const NpyArray *arrays) {
  const Kernel *kernel = workload->kernel;
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    const Argument *tensor = &workload->arguments[i];
    if (!parameter->rank || is_out_file(task->options, parameter) || has_shape(&arrays[i], tensor))
      continue;
    return task_fail(task, TILEC_ERROR_ARGUMENT, "'%s' must have the shape [%s], but %s has [%s]",
                     parameter->name,
                     describe_shape(task->scratch, kernel, parameter, tensor->shape),
                     options_bound_value(task->options, parameter->name),
                     describe_shape(task->scratch, NULL, parameter, arrays[i].shape));
  }
  return true;
}

// Its elements in C order, as arrays are converted. That is a copy if it is a transposed view.
static void *elements_in_order(const Workload *workload, int index) {
  const Parameter *tensor = &workload->kernel->parameters.items[index];
  if (!tensor->is_transposed)
    return workload->arguments[index].data;
  void *elements = arena_allocate(workload->arena, workload->allocations[index].size);
  for (int64_t i = 0; i < workload_count(workload, index); i++)
    element_write_bits(tensor->element, elements, i, workload_read_bits(workload, index, i));
  return elements;
}

static void fill_tensor(const Workload *workload, int index, const NpyArray *array) {
  const Parameter *tensor = &workload->kernel->parameters.items[index];
  void *elements = elements_in_order(workload, index);
  npy_convert(array, tensor->element, elements);
  for (int64_t i = 0; tensor->is_transposed && i < array->count; i++)
    workload_write_bits(workload, index, i, element_read_bits(tensor->element, elements, i));
}

static void fill_tensors(Workload *workload, const NpyArray *arrays) {
  const Kernel *kernel = workload->kernel;
  for (int i = 0; i < kernel->parameters.count; i++) {
    if (kernel->parameters.items[i].rank)
      workload_place(workload, i, (Placement){0});
    if (has_shape(&arrays[i], &workload->arguments[i]))
      fill_tensor(workload, i, &arrays[i]);
  }
}

static Device *open_device(Task *task, const Target *target) {
  if (task->options->device == DEVICE_GPU)
    return device_open_gpu(task);
  Simulation simulation = {.gpu = target->name, .keeps_output = true};
  // To the simulator, the grid points that one persistent block runs look like one point. With SMs
  // enough, each has a block of its own, and a race between any two is found.
  if (task->options->wants_stats)
    simulation.statistics = STATISTICS_LOGGED;
  else
    simulation.sm_count = smaller(target->grid_limit[0] / target->blocks_per_sm, SHRT_MAX);
  return device_open_simulator(task, simulation);
}

static bool evaluate(Task *task, const Workload *workload) {
  Text printed = {.arena = task->arena};
  Failure failure =
      evaluate_debugging(workload->arena, workload->kernel, workload->arguments, &printed);
  task->text = text_string(&printed);
  return !failure.assertion || task_fail(task, TILEC_ERROR_DRIVER, "%s", failure.message);
}

// A GPU's buffer is circular, and as it comes it would lose the start of a few large tiles.
static bool make_room_to_print(Device *device, const Kernel *kernel) {
  enum { PRINTF_BYTES = 256 << 20 };
  return device->task->options->device != DEVICE_GPU || !block_has(kernel->top, OP_PRINT) ||
         DEVICE_CALL(device, cuCtxSetLimit, DRIVER_LIMIT_PRINTF_BYTES, PRINTF_BYTES);
}

// A line of `print` starts with its grid point. The first other one is an assertion's.
static void hand_output_over(Task *task, const char *output) {
  const char *end = output;
  while (*end == '(')
    end += strcspn(end, "\n") + (strchr(end, '\n') != NULL);
  task->text = arena_string(task->arena, output, (size_t)(end - output));
  if (*end)
    task_fail(task, TILEC_ERROR_DRIVER, "%.*s", (int)strcspn(end, "\n"), end);
}

static bool execute(Task *task, const Module *module, const LaunchPlan *plan,
                    const Workload *workload) {
  if (task->options->checks_indices) {
    Diagnostics diagnostics = {.arena = task->scratch, .source = workload->source};
    Workload copy = workload_copy(task->scratch, workload);
    evaluate_checking_indices(&copy, &diagnostics);
    task_report(task, &diagnostics);
  }
  if (task->options->device == DEVICE_REFERENCE)
    return evaluate(task, workload);
  Device *device = open_device(task, module->options.target);
  // The simulator may have far more SMs than the GPU that it stands for, which would choose
  // otherwise.
  LaunchPlan chosen;
  if (task->options->device != DEVICE_GPU &&
      workload_choose(workload, plan, card_typical(module->options.target)->sm_count, &chosen) &&
      chosen.kernel)
    plan = &chosen;
  const Entry *entry = NULL;
  bool has_run = device && make_room_to_print(device, workload->kernel) &&
                 device_load(device, &module->plan) && workload_run(workload, plan, device, &entry);
  if (device)
    hand_output_over(task, device_output(device));
  device_close(device);
  return has_run;
}

static void hand_outputs_over(Task *task, const Workload *workload, const NpyArray *arrays) {
  for (int i = 0; i < workload->kernel->parameters.count; i++) {
    const Parameter *parameter = &workload->kernel->parameters.items[i];
    const Argument *tensor = &workload->arguments[i];
    if (parameter->direction == DIRECTION_IN)
      continue;
    if (tensor_bound_array(task->options, parameter->name)) {
      npy_overwrite(&arrays[i], parameter->element, elements_in_order(workload, i));
      continue;
    }
    Text contents = {.arena = task->arena};
    npy_format(&contents, parameter->element, parameter->rank, tensor->shape,
               elements_in_order(workload, i));
    const char *path = options_bound_value(task->options, parameter->name);
    task_add_file(task, arena_format(task->arena, "%s", path), &contents);
  }
}

static bool run_program(Task *task, void *context) {
  const tilec_program *program = context;
  const tilec_options *options = task->options;
  if (options->checks_indices && options->device != DEVICE_REFERENCE)
    return task_fail(task, TILEC_ERROR_USAGE, "--check-indices needs --device ref");
  if (!program_check_compiled(task, program, options->device != DEVICE_REFERENCE))
    return false;
  const Module *module = &program->compilation.modules.items[0];
  const LaunchPlan *plan = choose_kernel(task, module);
  if (!plan || !sizes_check_bindings(task, module) || !check_all_are_bound(task, plan->kernel))
    return false;

  const Kernel *kernel = plan->kernel;
  double *sizes = sizes_given(task, kernel, options->bindings);
  const NpyArray *arrays = sizes ? read_arrays(task, kernel) : NULL;
  if (!arrays || !settle_dimensions(task, kernel, arrays, sizes))
    return false;
  Workload workload = workload_new(task->scratch, &program->compilation.source, kernel, sizes);
  if (!check_shapes(task, &workload, arrays) || !workload_check(task, &workload))
    return false;

  fill_tensors(&workload, arrays);
  if (!execute(task, module, plan, &workload))
    return false;
  hand_outputs_over(task, &workload, arrays);
  return true;
}

int tilec_run(const tilec_options *options, const tilec_program *program, tilec_result **result) {
  return task_run(options, run_program, (void *)program, result);
}

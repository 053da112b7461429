// Fills an entry's parameters from a call's arguments, and launches it.
#include "backends/host/launcher/launcher.h"

#include <stdlib.h>
#include <string.h>

// Whether this release knows all that is set in a struct of `size` bytes.
static bool launcher_knows_options(const tilec_launch *given, size_t size, uint32_t flags) {
  if (size % 8 != 0 || size > 1024 || (flags & ~(uint32_t)TILEC_LAUNCH_DEPENDENT))
    return false;
  for (size_t i = sizeof *given; i < size; i++)
    if (((const char *)given)[i])
      return false;
  return true;
}

// A caller built against another release has a shorter struct, or a longer one. A size of 0
// stands for the first release's.
static int launcher_read_options(const tilec_launch *given, tilec_launch *options) {
  memset(options, 0, sizeof *options);
  if (!given)
    return TILEC_OK;
  size_t first_size = offsetof(tilec_launch, sm_limit) + sizeof options->sm_limit;
  size_t size = given->size ? given->size : first_size;
  memcpy(options, given, size < sizeof *options ? size : sizeof *options);
  if (!launcher_knows_options(given, size, options->flags))
    return launcher_fail(TILEC_ERROR_ARGUMENT,
                         "the tilec_launch has a size or an option that is not known");
  return TILEC_OK;
}

// The driver takes axes innermost first.
static int launcher_encode_map(const LauncherDriver *driver, const LauncherCall *call,
                               const LauncherMap *map, void *encoded) {
  static const uint32_t steps[LAUNCHER_MAX_RANK] = {1, 1, 1, 1, 1};
  const LauncherParameter *parameter = &call->kernel->parameters[map->parameter];
  const tilec_tensor *tensor = &call->arguments[map->parameter].tensor;
  int bits = element_info[parameter->type].bits;
  uint64_t extents[LAUNCHER_MAX_RANK] = {0}, strides[LAUNCHER_MAX_RANK] = {0};
  uint32_t box[LAUNCHER_MAX_RANK] = {0};
  for (int i = 0, place = parameter->rank - 1; place >= 0; i++, place--) {
    int axis = launcher_stored_axis(call, call->plan, map->parameter, place);
    extents[i] = (uint64_t)tensor->shape[axis];
    box[i] = (uint32_t)map->box[place];
    // It checks a stride even where no index can use it.
    strides[i] = tensor->shape[axis] > 1 ? (uint64_t)(tensor->stride[axis] * bits / 8) : 16;
  }
  if (bits < 8) // The map, like its box, counts bytes.
    extents[0] = (extents[0] * (uint64_t)bits + 7) / 8;
  return LAUNCHER_CALL(driver, cuTensorMapEncodeTiled, encoded, map->data_type,
                       (uint32_t)parameter->rank, tensor->data, extents, strides + 1, box, steps, 0,
                       map->swizzle, LAUNCHER_MAP_L2_PROMOTION_128, 0);
}

// NVIDIA's remedy for drivers that let Blackwell read past a tensor of under 128 KiB, with gaps.
static void launcher_mend_map(const LauncherLoaded *loaded, const LauncherCall *call,
                              const LauncherMap *map, char *encoded) {
  const LauncherParameter *parameter = &call->kernel->parameters[map->parameter];
  const tilec_tensor *tensor = &call->arguments[map->parameter].tensor;
  const int *gpus = loaded->module->map_fault_gpus;
  double span = 1;
  for (int axis = 0; axis < parameter->rank; axis++)
    span += (double)(tensor->shape[axis] - 1) * (double)tensor->stride[axis];
  bool has_fault = gpus[0] <= loaded->gpu.capability && loaded->gpu.capability <= gpus[1];
  bool is_small = span * element_info[parameter->type].bits / 8 < 128 * 1024;
  const int bit = 85; // Of the encoded map; the remedy is to clear it.
  if (has_fault && is_small)
    encoded[bit / 8] = (char)(encoded[bit / 8] & ~(1 << bit % 8));
}

// The parameter is the low bytes of this, as every host of a GPU is little-endian.
static uint64_t launcher_argument_bits(const LauncherCall *call, const LauncherArgument *argument) {
  if (argument->kind == LAUNCHER_ARGUMENT_DIMENSION)
    return (uint64_t)launcher_dimension(call, argument->index);
  if (argument->kind == LAUNCHER_ARGUMENT_SCALAR)
    return launcher_scalar_bits(call, argument->index);
  const tilec_argument *given = &call->arguments[argument->index];
  if (argument->kind == LAUNCHER_ARGUMENT_ADDRESS)
    return (uintptr_t)given->tensor.data;
  int axis = launcher_stored_axis(call, call->plan, argument->index, argument->axis);
  return given->tensor.shape[axis] > 1 ? (uint64_t)given->tensor.stride[axis] : 0;
}

// `room` has LAUNCHER_MAP_BYTES for each argument, and as many to align them with.
static int launcher_fill(const LauncherDriver *driver, const LauncherLoaded *loaded,
                         const LauncherCall *call, void **parameters, char *room) {
  const LauncherEntry *entry = launcher_chosen_entry(call);
  size_t padding = (0 - (uintptr_t)room) % LAUNCHER_MAP_BYTES;
  for (int i = 0; i < entry->argument_count; i++) {
    const LauncherArgument *argument = &entry->arguments[i];
    char *place = room + padding + (size_t)i * LAUNCHER_MAP_BYTES;
    parameters[i] = place;
    if (argument->kind == LAUNCHER_ARGUMENT_TENSOR_MAP) {
      const LauncherMap *map = &entry->maps[argument->index];
      int status = launcher_encode_map(driver, call, map, place);
      if (status)
        return status;
      launcher_mend_map(loaded, call, map, place);
    } else {
      uint64_t bits = launcher_argument_bits(call, argument);
      memcpy(place, &bits, sizeof bits);
    }
  }
  return TILEC_OK;
}

static int launcher_start(const LauncherDriver *driver, const LauncherCall *call, void *function,
                          unsigned blocks, const tilec_launch *options, void **parameters) {
  const LauncherEntry *entry = launcher_chosen_entry(call);
  unsigned threads = (unsigned)entry->threads, shared_bytes = (unsigned)entry->shared_bytes;
  LauncherAttribute overlap = {LAUNCHER_ATTRIBUTE_PROGRAMMATIC_SERIALIZATION, {{1, 0, 0}}};
  LauncherAttribute cluster = {LAUNCHER_ATTRIBUTE_CLUSTER_SIZES, {{call->split, 1, 1}}};
  LauncherAttribute attributes[2];
  LauncherConfig config = {{blocks, 1, 1},  {threads, 1, 1}, shared_bytes,
                           options->stream, attributes,      0};
  if (entry->can_overlap && options->flags & TILEC_LAUNCH_DEPENDENT)
    attributes[config.attribute_count++] = overlap;
  if (call->split > 1)
    attributes[config.attribute_count++] = cluster;
  if (config.attribute_count)
    return LAUNCHER_CALL(driver, cuLaunchKernelEx, &config, function, parameters, NULL);
  return LAUNCHER_CALL(driver, cuLaunchKernel, function, blocks, 1, 1, threads, 1, 1, shared_bytes,
                       options->stream, parameters, NULL);
}

typedef struct LauncherRequest {
  tilec_launch options;
  LauncherCall *call;
} LauncherRequest;

static int launcher_run_checked(const LauncherProgram *program, LauncherLoaded *loaded,
                                const tilec_launch *options, LauncherCall *call) {
  const LauncherDriver *driver = &program->state->driver;
  LauncherGpu gpu = loaded->gpu;
  if (options->sm_limit && options->sm_limit < (uint32_t)gpu.sm_count)
    gpu.sm_count = (int)options->sm_limit;
  int status = launcher_choose(call, &gpu, &program->state->choices);
  if (status || call->entry < 0)
    return status;
  status = launcher_load_plan(program, call->plan, loaded);
  if (status)
    return status;
  unsigned blocks = launcher_count_blocks(call, loaded->resident_blocks[call->entry], gpu.sm_count);
  size_t count = (size_t)launcher_chosen_entry(call)->argument_count;
  void **parameters = (void **)malloc(count * sizeof(void *) + (count + 1) * LAUNCHER_MAP_BYTES);
  if (!parameters)
    return launcher_fail(TILEC_ERROR_MEMORY, "out of memory");
  status = launcher_fill(driver, loaded, call, parameters, (char *)(parameters + count));
  if (!status)
    status =
        launcher_start(driver, call, loaded->functions[call->entry], blocks, options, parameters);
  free((void *)parameters);
  return status;
}

static int launcher_run_module(const LauncherProgram *program, LauncherLoaded *loaded,
                               void *context) {
  const LauncherRequest *request = (const LauncherRequest *)context;
  LauncherCall *call = request->call;
  call->kernel = &loaded->module->kernels[loaded->kernel];
  call->values =
      (LauncherResult *)malloc((size_t)call->kernel->value_count * sizeof(LauncherResult));
  if (!call->values)
    return launcher_fail(TILEC_ERROR_MEMORY, "out of memory");
  int status = launcher_check(call);
  if (!status)
    status = launcher_run_checked(program, loaded, &request->options, call);
  free(call->values);
  call->values = NULL;
  return status;
}

int launcher_run(const LauncherProgram *program, int kernel, const tilec_launch *launch,
                 LauncherCall *call) {
  LauncherRequest request;
  request.call = call;
  call->faulty_parameter = call->faulty_requirement = 0;
  int status = launcher_read_options(launch, &request.options);
  return status ? status : launcher_with_module(program, kernel, launcher_run_module, &request);
}

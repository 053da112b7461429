// A launch, with the checks that NVIDIA's driver makes first.
#include "tools/sim/driver/timing.h"

#include <stdlib.h>

#define REFUSE(status, format, ...)                                                                \
  driver_refuse(status, "kernel '%s' cannot be launched: " format,                                 \
                function->kernel->function->name, __VA_ARGS__)
#define SIZES "(%u, %u, %u)"
#define EACH(sizes) (sizes)[0], (sizes)[1], (sizes)[2]

static bool fits(const unsigned sizes[3], const int limits[3]) {
  for (int axis = 0; axis < 3; axis++)
    if (!sizes[axis] || sizes[axis] > (unsigned)limits[axis])
      return false;
  return true;
}

static CUresult check_sizes(const Function *function, const Launch *launch) {
  const unsigned *grid = launch->grid, *block = launch->block;
  unsigned required[3];
  if (!fits(grid, driver.gpu->grid_limit))
    return REFUSE(CUDA_ERROR_INVALID_VALUE, "the grid " SIZES " is empty, or beyond (%d, %d, %d)",
                  EACH(grid), EACH(driver.gpu->grid_limit));
  if (!fits(block, driver.gpu->block_limit) || volume(block) > function_most_threads(function))
    return REFUSE(CUDA_ERROR_INVALID_VALUE,
                  "the block " SIZES " is empty, beyond (%d, %d, %d), or more than %d threads",
                  EACH(block), EACH(driver.gpu->block_limit), function_most_threads(function));
  if (function_read_sizes(function->kernel->function, "reqntid", required) &&
      memcmp(required, block, sizeof required) != 0)
    return REFUSE(CUDA_ERROR_INVALID_VALUE, "the block is " SIZES ", but .reqntid says " SIZES,
                  EACH(block), EACH(required));
  if (launch->dynamic_shared_bytes > (unsigned)function->attributes.dynamic_shared_limit)
    return REFUSE(CUDA_ERROR_INVALID_VALUE,
                  "%u bytes of dynamic shared memory are more than its limit of %d; raise "
                  "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES",
                  launch->dynamic_shared_bytes, function->attributes.dynamic_shared_limit);
  for (int axis = 0; axis < 3; axis++)
    if (grid[axis] % launch->cluster[axis])
      return REFUSE(CUDA_ERROR_INVALID_CLUSTER_SIZE,
                    "the cluster " SIZES " does not divide the grid " SIZES, EACH(launch->cluster),
                    EACH(grid));
  return CUDA_SUCCESS;
}

static CUresult check_cluster(const Function *function, const Launch *launch) {
  const PtxFunction *entry = function->kernel->function;
  const unsigned *cluster = launch->cluster;
  unsigned most[3] = {function->attributes.allows_large_clusters ? LARGEST_CLUSTER
                                                                 : PORTABLE_CLUSTER},
           declared[3];
  if (function_read_sizes(entry, "maxclusterrank", declared) && declared[0] < most[0])
    most[0] = declared[0];
  if (!launch->has_explicit_cluster)
    return !ptx_find_directive(entry, "explicitcluster")
               ? CUDA_SUCCESS
               : REFUSE(CUDA_ERROR_INVALID_CLUSTER_SIZE, "%s needs a cluster size",
                        ".explicitcluster");
  if (!target_has(driver.gpu, FEATURE_CLUSTERS) && volume(cluster) != 1)
    return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "%s has no clusters", driver.gpu->name);
  if (volume(function->attributes.cluster) &&
      memcmp(cluster, function->attributes.cluster, sizeof function->attributes.cluster) != 0)
    return REFUSE(CUDA_ERROR_INVALID_CLUSTER_SIZE,
                  "the cluster is " SIZES ", but the kernel requires " SIZES, EACH(cluster),
                  EACH(function->attributes.cluster));
  if (!volume(cluster) || volume(cluster) > most[0])
    return REFUSE(CUDA_ERROR_INVALID_CLUSTER_SIZE,
                  "the cluster " SIZES " is empty, or has more than %u blocks", EACH(cluster),
                  most[0]);
  return CUDA_SUCCESS;
}

CUresult function_configure(const Function *function, const CUlaunchConfig *config,
                            Launch *launch) {
  if (!config || (config->numAttrs && !config->attrs))
    return CUDA_ERROR_INVALID_VALUE;
  *launch = (Launch){.settings = &driver.settings,
                     .gpu = driver.gpu,
                     .multiprocessors = driver_multiprocessors(),
                     .kernel = function->kernel,
                     .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                     .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                     .cluster = {1, 1, 1},
                     .has_explicit_cluster = volume(function->attributes.cluster) != 0,
                     .dynamic_shared_bytes = config->sharedMemBytes};
  if (launch->has_explicit_cluster)
    memcpy(launch->cluster, function->attributes.cluster, sizeof launch->cluster);
  for (const CUlaunchAttribute *attribute = config->attrs;
       attribute && attribute < config->attrs + config->numAttrs; attribute++) {
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute->value.cooperative)
      return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "%s are not simulated", "cooperative launches");
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      memcpy(launch->cluster, &attribute->value.clusterDim, sizeof launch->cluster);
      launch->has_explicit_cluster = true;
    }
  }
  return check_cluster(function, launch);
}

static CUresult copy_packed_parameters(const Function *function, void **extra, uint8_t *bytes) {
  const void *buffer = NULL;
  const size_t *size = NULL;
  for (; extra[0]; extra += 2)
    if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
      buffer = extra[1];
    else if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT)
      size = extra[1];
    else
      return CUDA_ERROR_INVALID_VALUE;
  if (!buffer || !size || *size < (size_t)function->kernel->parameter_bytes)
    return REFUSE(CUDA_ERROR_INVALID_VALUE, "it needs a buffer of %d bytes of parameters",
                  function->kernel->parameter_bytes);
  memcpy(bytes, buffer, (size_t)function->kernel->parameter_bytes);
  return CUDA_SUCCESS;
}

static CUresult copy_parameters(const Function *function, void **parameters, void **extra,
                                uint8_t *bytes) {
  const Kernel *kernel = function->kernel;
  if (extra && kernel->parameters.count)
    return parameters ? CUDA_ERROR_INVALID_VALUE : copy_packed_parameters(function, extra, bytes);
  for (int i = 0; i < kernel->parameters.count; i++) {
    if (!parameters || !parameters[i])
      return REFUSE(CUDA_ERROR_INVALID_VALUE, "parameter %d is missing", i);
    memcpy(bytes + kernel->parameters.items[i].offset, parameters[i],
           (size_t)kernel->parameters.items[i].bytes);
  }
  return CUDA_SUCCESS;
}

static void execute(Context *context, Launch *launch) {
  launch_run(launch);
  context->failure = (CUresult)launch->status;
  driver.statistics = launch->statistics;
  if (!launch->status && driver.settings.prints_statistics)
    statistics_print(driver_log(), &launch->statistics, launch->kernel->function->name);
}

// The clock goes first, as it reads the data that the launch starts with. A launch that it cannot
// follow is still run, since the report of a hazard says more.
void function_run(Context *context, Function *function, Launch *launch) {
  launch->memory = &context->memory;
  launch_lay_out(launch);
  Launch timed = *launch;
  bool lacks_time = driver_timing() && !timing_add_launch(context, function, &timed);
  if (driver_timing() != TIMING_ONLY)
    execute(context, launch);
  if (lacks_time && !context->failure)
    context->failure = CUDA_ERROR_LAUNCH_FAILED;
  if (context->failure)
    driver_record_failure(launch->kernel->function->name);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                          void **extra) {
  Context *context;
  Launch launch;
  CUresult status = function_enter_launch(&context, &function);
  status = status ? status : function_configure(function, config, &launch);
  status = status ? status : check_sizes(function, &launch);
  bool is_captured = !status && capture_takes(context, config->hStream);
  status = status || is_captured ? status : stream_check(context, config->hStream);
  if (status)
    return driver_leave(status);
  launch.parameters = calloc((size_t)function->kernel->parameter_bytes + 1, 1);
  status = launch.parameters ? copy_parameters(function, parameters, extra, launch.parameters)
                             : CUDA_ERROR_OUT_OF_MEMORY;
  if (!status && is_captured)
    status = capture_add(context, function, &launch);
  else if (!status)
    function_run(context, function, &launch);
  free(launch.parameters);
  return driver_leave(status);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra) {
  CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x, block_y,
                           block_z, shared_bytes, stream, NULL,    0};
  return cuLaunchKernelEx(&config, function, parameters, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void **parameters) {
  CUlaunchAttribute cooperative = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {.cooperative = 1}};
  CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x,      block_y,
                           block_z, shared_bytes, stream, &cooperative, 1};
  return cuLaunchKernelEx(&config, function, parameters, NULL);
}

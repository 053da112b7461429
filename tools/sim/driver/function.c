// A function's attributes, name and parameters.
#include "tools/sim/driver/module.h"

bool function_read_sizes(const PtxFunction *entry, const char *directive, unsigned sizes[3]) {
  const PtxDirective *found = ptx_find_directive(entry, directive);
  for (int axis = 0; found && axis < 3; axis++)
    sizes[axis] = axis < found->values.count ? (unsigned)found->values.items[axis] : 1;
  return found;
}

int function_fixed_shared(const Kernel *kernel) {
  enum { BUILT_IN_PARAMETER_BYTES = 16 };
  return kernel->static_shared_bytes + (driver.gpu->parameters_in_shared
                                            ? kernel->parameter_bytes + BUILT_IN_PARAMETER_BYTES
                                            : 0);
}

int function_most_threads(const Function *function) {
  unsigned sizes[3];
  const PtxFunction *entry = function->kernel->function;
  bool is_bounded =
      function_read_sizes(entry, "reqntid", sizes) || function_read_sizes(entry, "maxntid", sizes);
  return is_bounded && volume(sizes) < driver.gpu->threads_per_block
             ? (int)volume(sizes)
             : driver.gpu->threads_per_block;
}

// Takes the lock, as driver_enter does.
static CUresult enter_function(Context **context, const Function *function) {
  CUresult status = driver_enter_context(context);
  if (status)
    return status;
  return handle_is_in((*context)->handles, function, HANDLE_FUNCTION) ? CUDA_SUCCESS
                                                                      : CUDA_ERROR_INVALID_HANDLE;
}

CUresult function_enter_launch(Context **context, Function **function) {
  CUresult status = enter_function(context, *function);
  if (status == CUDA_ERROR_INVALID_HANDLE)
    return library_function(*context, (CUkernel)*function, function);
  return status;
}

// Only a timed launch is assembled, so the registers that a kernel takes read as 0.
CUresult function_get_attribute(const Function *function, CUfunction_attribute attribute,
                                int *value) {
  const Kernel *kernel = function->kernel;
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = function_most_threads(function); break;
  case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *value = kernel->static_shared_bytes; break;
  case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: *value = kernel->local_bytes; break;
  case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
  case CU_FUNC_ATTRIBUTE_NUM_REGS:
  case CU_FUNC_ATTRIBUTE_CACHE_MODE_CA: *value = 0; break;
  case CU_FUNC_ATTRIBUTE_PTX_VERSION:
    *value = 10 * function->target->major + function->target->minor;
    break;
  case CU_FUNC_ATTRIBUTE_BINARY_VERSION: *value = 10 * driver.gpu->major + driver.gpu->minor; break;
  case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
    *value = function->attributes.dynamic_shared_limit;
    break;
  case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    *value = function->attributes.carveout;
    break;
  case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET:
    *value = ptx_find_directive(kernel->function, "explicitcluster") != NULL;
    break;
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
    *value =
        (int)function->attributes.cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH];
    break;
  case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
    *value = function->attributes.allows_large_clusters;
    break;
  case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    *value = function->attributes.cluster_policy;
    break;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult function_set_attribute(Function *function, CUfunction_attribute attribute, int value) {
  int room = driver.gpu->shared_per_block - function_fixed_shared(function->kernel);
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
    if (value < 0 || value > room)
      return driver_refuse(
          CUDA_ERROR_INVALID_VALUE,
          "kernel '%s' asks for %d bytes of dynamic shared memory, but %s has room for %d",
          function->kernel->function->name, value, driver.gpu->name, room);
    function->attributes.dynamic_shared_limit = value;
    break;
  case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    if (value < -1 || value > 100)
      return CUDA_ERROR_INVALID_VALUE;
    function->attributes.carveout = value;
    break;
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
    if (value < 0 || ptx_find_directive(function->kernel->function, "reqnctapercluster"))
      return CUDA_ERROR_INVALID_VALUE;
    function->attributes.cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] =
        (unsigned)value;
    break;
  case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
    function->attributes.allows_large_clusters = value;
    break;
  case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    function->attributes.cluster_policy = value;
    break;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  Context *context;
  CUresult status = enter_function(&context, function);
  if (status)
    return driver_leave(status);
  return driver_leave(value ? function_get_attribute(function, attribute, value)
                            : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  Context *context;
  CUresult status = enter_function(&context, function);
  status = status ? status : function_set_attribute(function, attribute, value);
  if (!status)
    function->overridden |= 1U << attribute;
  return driver_leave(status);
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache preference) {
  (void)preference;
  Context *context;
  return driver_leave(enter_function(&context, function));
}

CUresult cuFuncGetName(const char **name, CUfunction function) {
  Context *context;
  CUresult status = enter_function(&context, function);
  if (status || !name)
    return driver_leave(status ? status : CUDA_ERROR_INVALID_VALUE);
  *name = function->kernel->function->name;
  return driver_leave(CUDA_SUCCESS);
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction function) {
  Context *context;
  CUresult status = enter_function(&context, function);
  if (status || !module)
    return driver_leave(status ? status : CUDA_ERROR_INVALID_VALUE);
  *module = function->module;
  return driver_leave(CUDA_SUCCESS);
}

CUresult function_describe_parameter(const Function *function, size_t index, size_t *offset,
                                     size_t *bytes) {
  if (!offset || index >= (size_t)function->kernel->parameters.count)
    return CUDA_ERROR_INVALID_VALUE;
  const Parameter *parameter = &function->kernel->parameters.items[index];
  *offset = (size_t)parameter->offset;
  if (bytes)
    *bytes = (size_t)parameter->bytes;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *bytes) {
  Context *context;
  CUresult status = enter_function(&context, function);
  return driver_leave(status ? status
                             : function_describe_parameter(function, index, offset, bytes));
}

// The part of the CUDA driver API that the commands call beside the launcher's: memory and events.
#ifndef TOOLS_LIB_RUN_DRIVER_H
#define TOOLS_LIB_RUN_DRIVER_H

#include <stddef.h>
#include <stdint.h>

typedef uint64_t DeviceAddress;

enum { DRIVER_DEVICE_SM_COUNT = 16, DRIVER_DEVICE_L2_BYTES = 38 };

// X(symbol, parameters...). Each returns a CUresult, which is 0 for success.
#define DRIVER_FUNCTIONS(X)                                                                        \
  X(cuInit, unsigned flags)                                                                        \
  X(cuGetErrorString, int result, const char **text)                                               \
  X(cuDeviceGet, int *device, int ordinal)                                                         \
  X(cuDeviceGetName, char *name, int size, int device)                                             \
  X(cuDeviceGetAttribute, int *value, int attribute, int device)                                   \
  X(cuDevicePrimaryCtxRetain, void **context, int device)                                          \
  X(cuDevicePrimaryCtxRelease_v2, int device)                                                      \
  X(cuCtxSetCurrent, void *context)                                                                \
  X(cuCtxSynchronize, void)                                                                        \
  X(cuMemAlloc_v2, DeviceAddress *address, size_t size)                                            \
  X(cuMemFree_v2, DeviceAddress address)                                                           \
  X(cuMemcpyHtoD_v2, DeviceAddress to, const void *from, size_t size)                              \
  X(cuMemcpyDtoH_v2, void *to, DeviceAddress from, size_t size)                                    \
  X(cuEventCreate, void **event, unsigned flags)                                                   \
  X(cuEventDestroy_v2, void *event)                                                                \
  X(cuEventRecord, void *event, void *stream)                                                      \
  X(cuEventElapsedTime, float *milliseconds, void *start, void *end)                               \
  X(tilecSimSetTarget, const char *name)                                                           \
  X(tilecSimSetTiming, int timing)                                                                 \
  X(tilecSimTakePrediction, double *seconds, void *longest, size_t size)                           \
  X(tilecSimGetStatistic, int index, const char **name, uint64_t *value)

// A function that the library lacks is null: a real driver has no simulated target.
typedef struct Driver {
#define DRIVER_MEMBER(symbol, ...) int (*(symbol))(__VA_ARGS__);
  DRIVER_FUNCTIONS(DRIVER_MEMBER)
#undef DRIVER_MEMBER
} Driver;

#endif

// Finds the CUDA driver and the current context, and keeps each thread's last message.
#include "backends/host/launcher/launcher.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static __thread char launcher_last_message[LAUNCHER_MESSAGE_BYTES];

const char *launcher_message(void) {
  return launcher_last_message;
}

int launcher_fail(int status, const char *format, ...) {
  char message[LAUNCHER_MESSAGE_BYTES]; // The arguments may include the previous one.
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  memcpy(launcher_last_message, message, strlen(message) + 1);
  return status;
}

void launcher_append(char *text, const char *format, ...) {
  size_t used = strlen(text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text + used, LAUNCHER_MESSAGE_BYTES - used, format, arguments);
  va_end(arguments);
}

int launcher_status(const LauncherDriver *driver, const char *symbol, int result) {
  const char *text = NULL;
  if (!result)
    return TILEC_OK;
  if (result == LAUNCHER_NO_SYMBOL)
    return launcher_fail(TILEC_ERROR_DRIVER, "the driver has no %s; a newer one is needed", symbol);
  if (driver->cuGetErrorString)
    driver->cuGetErrorString(result, &text);
  return launcher_fail(TILEC_ERROR_DRIVER, "%s failed: %s (%d)", symbol,
                       text ? text : "unknown error", result);
}

// ISO C has no cast from an object pointer to a function pointer.
static void launcher_find(void *library, const char *symbol, void *function) {
  void *address = dlsym(library, symbol);
  memcpy(function, &address, sizeof address);
}

// The library stays loaded for good: a driver has threads that outlive its contexts.
static int launcher_open(LauncherDriver *driver) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return launcher_fail(TILEC_ERROR_NO_DRIVER, "there is no CUDA driver: %s", dlerror());
#define LAUNCHER_FIND(symbol, ...) launcher_find(library, #symbol, (void *)&driver->symbol);
  LAUNCHER_FUNCTIONS(LAUNCHER_FIND)
#undef LAUNCHER_FIND
  if (LAUNCHER_CALL(driver, cuInit, 0))
    return launcher_fail(TILEC_ERROR_NO_DRIVER, "no GPU is available: %s", launcher_message());
  return TILEC_OK;
}

int launcher_find_context(const LauncherDriver *driver, LauncherContext *context) {
  context->handle = NULL;
  context->id = 0;
  int status = LAUNCHER_CALL(driver, cuCtxGetCurrent, &context->handle);
  if (!status && context->handle && driver->cuCtxGetId)
    status = LAUNCHER_CALL(driver, cuCtxGetId, context->handle, &context->id);
  return status;
}

// As the CUDA runtime does for a thread that has chosen no device.
static int launcher_enter_first_device(const LauncherDriver *driver, LauncherContext *context) {
  int device = 0;
  int status = LAUNCHER_CALL(driver, cuDeviceGet, &device, 0);
  if (!status)
    status = LAUNCHER_CALL(driver, cuDevicePrimaryCtxRetain, &context->handle, device);
  if (!status)
    status = LAUNCHER_CALL(driver, cuCtxSetCurrent, context->handle);
  return status ? status : launcher_find_context(driver, context);
}

int launcher_enter(LauncherState *state, LauncherContext *context) {
  if (!state->has_driver && launcher_open(&state->driver))
    return TILEC_ERROR_NO_DRIVER;
  state->has_driver = true;
  int status = launcher_find_context(&state->driver, context);
  if (status || context->handle)
    return status;
  return launcher_enter_first_device(&state->driver, context);
}

int launcher_describe_gpu(const LauncherDriver *driver, LauncherGpu *gpu) {
  static const int attributes[4] = {LAUNCHER_DEVICE_MAJOR, LAUNCHER_DEVICE_MINOR,
                                    LAUNCHER_DEVICE_SM_COUNT, LAUNCHER_DEVICE_SHARED_BYTES};
  int values[4] = {0, 0, 0, 0}, device = 0, opted_in = 0;
  int status = LAUNCHER_CALL(driver, cuCtxGetDevice, &device);
  for (int i = 0; i < 4 && !status; i++)
    status = LAUNCHER_CALL(driver, cuDeviceGetAttribute, &values[i], attributes[i], device);
  if (!status) // A driver that does not know this one has nothing to opt in to.
    driver->cuDeviceGetAttribute(&opted_in, LAUNCHER_DEVICE_OPT_IN_SHARED_BYTES, device);
  gpu->capability = 10 * values[0] + values[1];
  gpu->sm_count = values[2];
  gpu->default_shared_bytes = values[3];
  gpu->shared_bytes = opted_in > values[3] ? opted_in : values[3];
  return status;
}

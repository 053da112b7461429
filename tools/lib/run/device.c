// Opens a driver with dlopen, loads PTX into it and launches entries.
#include "tools/lib/run/device.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

PRINTF_LIKE(2) static bool fail(Device *device, const char *format, ...) {
  char message[sizeof device->error]; // The arguments may include the previous error.
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  memcpy(device->error, message, sizeof message);
  return false;
}

bool device_check(Device *device, const char *symbol, int result) {
  if (!result)
    return true;
  if (result == DEVICE_NO_SYMBOL)
    return fail(device, "the driver has no %s; a newer one is needed", symbol);
  const char *text = NULL;
  if (device->driver.cuGetErrorString)
    device->driver.cuGetErrorString(result, &text);
  return fail(device, "%s failed: %s (%d)", symbol, text ? text : "unknown error", result);
}

// The library stays loaded for good: a driver has threads that outlive its contexts.
static bool load_driver(Device *device, const char *path) {
  *device = (Device){.launch.size = sizeof device->launch, .lock = LAUNCHER_UNLOCKED};
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return fail(device, "%s", dlerror());
#define LOAD_MEMBER(symbol, ...) *(void **)&device->driver.symbol = dlsym(library, #symbol);
  DRIVER_FUNCTIONS(LOAD_MEMBER)
#undef LOAD_MEMBER
  return DEVICE_CALL(device, cuInit, 0);
}

static bool enter_context(Device *device) {
  return DEVICE_CALL(device, cuDeviceGet, &device->handle, 0) &&
         DEVICE_CALL(device, cuDeviceGetName, device->name, sizeof device->name, device->handle) &&
         DEVICE_CALL(device, cuDeviceGetAttribute, &device->l2_bytes, DRIVER_DEVICE_L2_BYTES,
                     device->handle) &&
         DEVICE_CALL(device, cuDevicePrimaryCtxRetain, &device->context, device->handle) &&
         DEVICE_CALL(device, cuCtxSetCurrent, device->context);
}

bool device_open_gpu(Device *device) {
  return (load_driver(device, "libcuda.so.1") && enter_context(device)) ||
         fail(device, "no GPU is available: %s", device->error);
}

bool device_open_simulator(Device *device, const char *path, const char *gpu, SimTiming timing) {
  return (load_driver(device, path) && DEVICE_CALL(device, tilecSimSetTarget, gpu) &&
          DEVICE_CALL(device, tilecSimSetTiming, (int)timing) && enter_context(device)) ||
         fail(device, "the simulator did not start: %s", device->error);
}

// The module's own tables may be gone by now, and unloading reads none.
static void unload(Device *device) {
  while (device->kernel_count)
    launcher_unload(&device->program, --device->kernel_count);
  arena_free(&device->arena);
}

void device_close(Device *device) {
  unload(device);
  // After a fault the driver may refuse every call, and then the launcher keeps its records.
  launcher_forget_all(&device->state);
  if (device->context) {
    DEVICE_CALL(device, cuCtxSetCurrent, NULL);
    DEVICE_CALL(device, cuDevicePrimaryCtxRelease_v2, device->handle);
  }
  device->context = NULL;
}

bool device_load(Device *device, const ModulePlan *module) {
  unload(device);
  LauncherModule *tables = ARENA_NEW(&device->arena, LauncherModule);
  *tables = tables_of_module(&device->arena, module);
  device->program = (LauncherProgram){tables, 1, &device->state, &device->lock};
  for (LauncherLoaded loaded; device->kernel_count < module->kernels.count; device->kernel_count++)
    if (launcher_load(&device->program, device->kernel_count, &loaded))
      return fail(device, "%s", launcher_message());
  return true;
}

int device_launch(Device *device, const LaunchPlan *plan, LauncherCall *call) {
  const LauncherKernel *kernels = device->program.modules->kernels;
  int index = 0;
  while (index + 1 < device->kernel_count && strcmp(kernels[index].name, plan->kernel->name) != 0)
    index++;
  int skipped = call->entry = kernels[index].entry_count - plan->entries.count;
  int status = launcher_run(&device->program, index, &device->launch, call);
  call->entry -= skipped;
  if (status)
    fail(device, "%s", launcher_message());
  return status;
}

bool device_synchronize(Device *device) {
  int (*synchronize)(void) = device->driver.cuCtxSynchronize;
  return device_check(device, "the kernel", synchronize ? synchronize() : DEVICE_NO_SYMBOL);
}

// Opens a driver for the launcher, and keeps the simulator to one thread at a time.
#include "tools/lib/run/device.h"

#include "tools/lib/run/simulator.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

// The simulator's GPU and settings belong to the whole process.
static pthread_mutex_t simulator_lock = PTHREAD_MUTEX_INITIALIZER;

static void pass_log_on(Device *device) {
  if (!device->log || fflush(device->log) || device->log_length == device->log_passed_on)
    return;
  task_quote(device->task, device->log_text + device->log_passed_on);
  device->log_passed_on = device->log_length;
}

bool device_check(Device *device, int status) {
  pass_log_on(device);
  return status == TILEC_OK || task_fail(device->task, status, "%s", launcher_message());
}

// The module's own tables may be gone by now, and unloading reads none.
static void unload(Device *device) {
  while (device->kernel_count)
    launcher_unload(&device->program, --device->kernel_count);
  arena_free(&device->tables);
}

static void release_simulator(Device *device) {
  if (device->driver.tilecSimSetClient)
    device->driver.tilecSimSetClient(NULL);
  if (device->log)
    fclose(device->log);
  free(device->log_text);
  if (device->output)
    fclose(device->output);
  free(device->output_text);
  pthread_mutex_unlock(&simulator_lock);
}

void device_close(Device *device) {
  if (!device)
    return;
  unload(device);
  // After a fault the driver may refuse every call, and then the launcher keeps its records.
  launcher_forget_all(&device->state);
  if (device->context)
    DEVICE_TRY(device, cuCtxDestroy_v2, device->context);
  if (device->holds_simulator)
    release_simulator(device);
  *device = (Device){0};
}

static void close_if_open(void *device) {
  device_close(device);
}

static Device *device_new(Task *task) {
  Device *device = ARENA_NEW(task->scratch, Device);
  *device = (Device){.task = task,
                     .launch.size = sizeof device->launch,
                     .lock = LAUNCHER_UNLOCKED,
                     .tables.on_exhaustion = task->arena->on_exhaustion};
  arena_defer(task->scratch, close_if_open, device);
  return device;
}

// The library stays loaded for good: a driver has threads that outlive its contexts.
static int find_functions(Device *device, const char *path) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return launcher_fail(TILEC_ERROR_NO_DRIVER, "%s", dlerror());
#define FIND_FOR_LAUNCHER(symbol, ...)                                                             \
  *(void **)&device->state.driver.symbol = dlsym(library, #symbol);
#define FIND_FOR_DEVICE(symbol, ...) *(void **)&device->driver.symbol = dlsym(library, #symbol);
  LAUNCHER_FUNCTIONS(FIND_FOR_LAUNCHER)
  DEVICE_FUNCTIONS(FIND_FOR_DEVICE)
  device->state.has_driver = true;
  return TILEC_OK;
}

// The primary context may be the program's too, and would then outlive a faulty kernel.
static bool create_context(Device *device) {
  const LauncherDriver *launcher = &device->state.driver;
  int gpu = 0;
  return !LAUNCHER_CALL(launcher, cuDeviceGet, &gpu, 0) &&
         !DEVICE_TRY(device, cuDeviceGetName, device->name, sizeof device->name, gpu) &&
         !LAUNCHER_CALL(launcher, cuDeviceGetAttribute, &device->sm_count, LAUNCHER_DEVICE_SM_COUNT,
                        gpu) &&
         !LAUNCHER_CALL(launcher, cuDeviceGetAttribute, &device->l2_bytes, DRIVER_DEVICE_L2_BYTES,
                        gpu) &&
         !DEVICE_TRY(device, cuCtxCreate_v2, &device->context, 0, gpu);
}

static Device *fail_to_open(Device *device, const char *what) {
  pass_log_on(device);
  task_fail(device->task, TILEC_ERROR_NO_DRIVER, "%s: %s", what, launcher_message());
  device_close(device);
  return NULL;
}

Device *device_open_gpu(Task *task) {
  Device *device = device_new(task);
  bool is_open = !find_functions(device, "libcuda.so.1") &&
                 !LAUNCHER_CALL(&device->state.driver, cuInit, 0) && create_context(device);
  return is_open ? device : fail_to_open(device, "no GPU is available");
}

Device *device_open_simulator(Task *task, Simulation simulation) {
  const char *path = simulator_private_path(task);
  if (!path)
    return NULL;
  Device *device = device_new(task);
  pthread_mutex_lock(&simulator_lock);
  device->holds_simulator = true;
  device->log = open_memstream(&device->log_text, &device->log_length);
  if (simulation.keeps_output)
    device->output = open_memstream(&device->output_text, &device->output_length);
  if (!device->log || (simulation.keeps_output && !device->output))
    arena_exhaust(task->arena);
  SimClient client = {.log = device->log,
                      .hides_progress = !task->options->shows_progress,
                      .statistics = simulation.statistics,
                      .multiprocessors = simulation.sm_count,
                      .output = device->output,
                      .drops_output = !simulation.keeps_output};
  bool is_open = !find_functions(device, path) && !DEVICE_TRY(device, tilecSimSetClient, &client) &&
                 !LAUNCHER_CALL(&device->state.driver, cuInit, 0) &&
                 !DEVICE_TRY(device, tilecSimSetTarget, simulation.gpu) &&
                 !DEVICE_TRY(device, tilecSimSetTiming, (int)simulation.timing) &&
                 create_context(device);
  return is_open ? device : fail_to_open(device, "the simulator did not start");
}

bool device_load(Device *device, const ModulePlan *module) {
  unload(device);
  LauncherModule *tables = ARENA_NEW(&device->tables, LauncherModule);
  *tables = tables_of_module(&device->tables, module);
  device->state.choices = (LauncherMemory){{0}}; // The old tables may have lain just there.
  device->program = (LauncherProgram){tables, 1, &device->state, &device->lock};
  for (int kernel = 0; kernel < module->kernels.count; kernel++) {
    if (!launcher_target(&device->program, kernel))
      return device_check(device, TILEC_ERROR_NO_MODULE);
    device->kernel_count++;
  }
  return true;
}

static int find_kernel(const Device *device, const char *name) {
  int index = 0;
  while (strcmp(device->program.modules->kernels[index].name, name) != 0)
    index++;
  return index;
}

int device_launch(Device *device, const LaunchPlan *plan, LauncherCall *call, const Entry **entry) {
  int kernel = find_kernel(device, plan->kernel->name);
  // A plan that is alone may leave out the first of its entries.
  const LauncherPlan *whole = &device->program.modules->kernels[kernel].plans[plan->number];
  int left_out = whole->entry_count - plan->entries.count;
  call->is_given = !plan->others.count;
  call->plan = plan->number;
  call->entry = left_out;
  call->split = larger(plan->split, 1);
  int status = launcher_run(&device->program, kernel, &device->launch, call);
  const LaunchPlan *taken = call->is_given || status ? plan : launch_plan_at(plan, call->plan);
  *entry = !status && call->entry >= 0 ? taken->entries.items[call->entry - left_out] : NULL;
  return status;
}

bool device_synchronize(Device *device) {
  int (*synchronize)(void) = device->driver.cuCtxSynchronize;
  int result = synchronize ? synchronize() : LAUNCHER_NO_SYMBOL;
  return device_check(device, launcher_status(&device->state.driver, "the kernel", result));
}

const char *device_output(Device *device) {
  if (device->output && (fflush(device->output) || ferror(device->output)))
    arena_exhaust(device->task->arena);
  return device->output ? device->output_text : "";
}

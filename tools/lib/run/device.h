// A GPU or the simulator, with a context of its own and one module loaded into it. The launcher
// loads and launches, as it does in generated code; a device adds memory and events.
#ifndef TOOLS_LIB_RUN_DEVICE_H
#define TOOLS_LIB_RUN_DEVICE_H

#include "backends/host/launcher/launcher.h"
#include "backends/host/tables.h"
#include "tools/lib/call/task.h"
#include "tools/lib/run/driver.h"

// How to set the simulator up.
typedef struct Simulation {
  const char *gpu; // The name of a target or of a GPU.
  SimTiming timing;
  SimStatistics statistics;
  int sm_count;      // 0 for the GPU's own. TILEC_SIM_SMS overrides either.
  bool keeps_output; // For device_output. Otherwise what kernels print is dropped.
} Simulation;

typedef struct Device {
  Task *task; // Gets the failures, and whatever the simulator reports.
  char name[128];
  int sm_count, l2_bytes;
  tilec_launch launch; // The options of every launch.
  DeviceFunctions driver;

  // The rest is for device.c alone.
  void *context;
  LauncherState state;
  LauncherLock lock;
  LauncherProgram program;
  int kernel_count; // That are loaded.
  Arena tables;     // Of the loaded module.

  bool holds_simulator;
  FILE *log; // The simulator's, in memory.
  char *log_text;
  size_t log_length, log_passed_on;
  FILE *output; // Likewise.
  char *output_text;
  size_t output_length;
} Device;

// These give null after task_fail. A process has one simulator, so the second waits until no other
// thread has it open.
Device *device_open_gpu(Task *task);
Device *device_open_simulator(Task *task, Simulation simulation);

// It takes null. A device that is still open when its task's work ends is closed then.
void device_close(Device *device);

// Calls one of DEVICE_FUNCTIONS and gives a TILEC_ status, as LAUNCHER_CALL does.
#define DEVICE_TRY(device, symbol, ...)                                                            \
  launcher_status(&(device)->state.driver, #symbol,                                                \
                  (device)->driver.symbol ? (device)->driver.symbol(__VA_ARGS__)                   \
                                          : LAUNCHER_NO_SYMBOL)

// The same, but false after task_fail, like the functions below that return a bool.
#define DEVICE_CALL(device, symbol, ...)                                                           \
  device_check(device, DEVICE_TRY(device, symbol, __VA_ARGS__))

// Takes the status of a call to the launcher or the driver.
bool device_check(Device *device, int status);

// Loads the module that later launches come from, in place of any other.
bool device_load(Device *device, const ModulePlan *module);

// Launches the loaded kernel that has the plan's name, by the fastest of the plan and its others,
// and gives the launcher's status. `*entry` is null if nothing was launched.
int device_launch(Device *device, const LaunchPlan *plan, LauncherCall *call, const Entry **entry);

bool device_synchronize(Device *device);

// What kernels have printed on the simulator; valid until the next launch. A GPU's driver writes
// that to standard output itself.
const char *device_output(Device *device);

#endif

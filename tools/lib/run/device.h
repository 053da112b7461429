// A client of the CUDA driver, found at run time. The simulator is a driver too, and gets the very
// same calls. Launches go through the launcher, as a generated one's do. A function that returns
// false leaves the reason in `error`.
#ifndef TOOLS_LIB_RUN_DEVICE_H
#define TOOLS_LIB_RUN_DEVICE_H

#include "backends/host/launcher/launcher.h"
#include "backends/host/tables.h"
#include "tools/lib/run/driver.h"
#include "tools/sim/driver/timing_modes.h"

// It must not move.
typedef struct Device {
  Driver driver;
  int handle;
  void *context;
  char name[128];
  int l2_bytes;
  tilec_launch launch; // The options of every launch.

  Arena arena; // Of the loaded module's tables.
  LauncherProgram program;
  int kernel_count;
  LauncherState state;
  LauncherLock lock;
  char error[4096];
} Device;

// Calls a driver function: `DEVICE_CALL(device, cuMemFree_v2, address)`.
#define DEVICE_CALL(device, symbol, ...)                                                           \
  device_check(device, #symbol,                                                                    \
               (device)->driver.symbol ? (device)->driver.symbol(__VA_ARGS__) : DEVICE_NO_SYMBOL)

enum { DEVICE_NO_SYMBOL = -1 };
bool device_check(Device *device, const char *symbol, int result);

// Opens the machine's first GPU, or the simulator at `path` as the GPU of that name. Either way,
// device_close releases it.
bool device_open_gpu(Device *device);
bool device_open_simulator(Device *device, const char *path, const char *gpu, SimTiming timing);
void device_close(Device *device);

// Loads the module that later launches come from, in place of any other.
bool device_load(Device *device, const ModulePlan *module);

// Launches the loaded kernel that has the plan's name, by the first of the plan's entries that
// applies, and gives a TILEC_ status. The call's `entry` then counts among the plan's.
int device_launch(Device *device, const LaunchPlan *plan, LauncherCall *call);

bool device_synchronize(Device *device);

#endif

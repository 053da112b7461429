// Launch plans as the launcher's tables. Launches, JSON and C source all come from these.
#ifndef BACKENDS_HOST_TABLES_H
#define BACKENDS_HOST_TABLES_H

#include "backends/host/launch.h"
#include "isa/targets/target.h"

typedef struct ModulePlan {
  const Target *target;
  bool is_fallback; // Compiled for later GPUs that no target which was named suits.
  int last_gpu;     // If not 0, GPUs after this SM number are better served by another module.
  const char *ptx;
  int ptx_version;
  Text cubin; // May be empty.
  LIST(const LaunchPlan *) kernels;
} ModulePlan;

typedef LIST(const ModulePlan *) ModulePlans;

LauncherKernel tables_of_kernel(Arena *arena, const LaunchPlan *plan);
LauncherModule tables_of_module(Arena *arena, const ModulePlan *module);

// In the order in which a launcher tries them.
LauncherModule *tables_of_modules(Arena *arena, ModulePlans modules);

#endif

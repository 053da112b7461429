// Launch plans as the launcher's tables. Launches, JSON and C source all come from these.
#ifndef BACKENDS_HOST_TABLES_H
#define BACKENDS_HOST_TABLES_H

#include "backends/host/launch.h"
#include "isa/targets/target.h"

// What the driver loads at a time.
typedef struct Image {
  const char *ptx;
  Text cubin; // May be empty.
} Image;

typedef struct ModulePlan {
  const Target *target;
  bool is_fallback;   // Compiled for later GPUs that no target which was named suits.
  int last_gpu;       // If not 0, GPUs after this SM number are better served by another module.
  LIST(Image) images; // The first has every kernel's first plan, and each other image one plan.
  int ptx_version;
  LIST(const LaunchPlan *) kernels; // Their first plans.
} ModulePlan;

static inline const char *module_plan_ptx(const ModulePlan *module) {
  return module->images.items[0].ptx;
}

typedef LIST(const ModulePlan *) ModulePlans;

LauncherEntry tables_of_entry(Arena *arena, const Kernel *kernel, const Entry *entry);
LauncherKernel tables_of_kernel(Arena *arena, const LaunchPlan *first);
LauncherModule tables_of_module(Arena *arena, const ModulePlan *module);

// In the order in which a launcher tries them.
LauncherModule *tables_of_modules(Arena *arena, ModulePlans modules);

#endif

// Plans and emits a request's kernels for one target, within a bound on memory.
#ifndef TOOLS_LIB_COMPILE_MODULE_H
#define TOOLS_LIB_COMPILE_MODULE_H

#include "backends/host/tables.h"
#include "tools/lib/compile/chosen.h"

typedef struct Module {
  BackendOptions options;
  LIST(PlannedKernel *) kernels; // Their first plans.
  const char *text;              // The artifact.
  ModulePlan plan;
  SourceList imports; // Of its source.

  // Its own, so that modules can be compiled at the same time.
  Arena arena;
  Diagnostics diagnostics;
  Location location; // Of the last kernel that was begun.
  bool is_too_large; // It was refused for want of budget.
  bool is_out_of_memory;
} Module;

// The module must not move afterwards. With no target, only the IR can be printed.
void module_start(Module *module, const Source *source, BackendOptions options,
                  const Target *target);

// Frees all that it holds, and leaves it as it started.
void module_clear(Module *module);

// Leaves `text` NULL after errors, or when memory runs out. The budget must outlive the module.
void module_compile(Module *module, const ChosenKernels *chosen, Artifact artifact,
                    ArenaBudget *budget);

// The text that has this entry.
static inline const char *module_entry_ptx(const Module *module, const Entry *entry) {
  return module->plan.images.items[entry->plan->image].ptx;
}

// The imported file that has this number in the `.loc`s of that text; null for the source itself.
const Source *module_import_numbered(Arena *arena, const Module *module, const Entry *entry,
                                     int number);

#endif

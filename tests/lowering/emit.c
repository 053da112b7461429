#include "tests/lowering/emit.h"

#include "backends/backend.h"

ModulePlan emit_module(const Kernel *checked, Lowering *lowering, Diagnostics *diagnostics) {
  Arena *arena = lowering->arena;
  PlannedKernel *planned = ARENA_NEW(arena, PlannedKernel);
  planned->launch.kernel = checked;
  lowering->entry.name = checked->name;
  lowering->entry.plan = &planned->launch;
  LIST_PUSH(arena, &planned->lowerings, lowering);
  LIST_PUSH(arena, &planned->launch.entries, &lowering->entry);
  ModulePlan module = {.target = lowering->platform.target};
  LIST_PUSH(arena, &module.kernels, &planned->launch);
  Image image = {.ptx = backend_emit(arena, &planned, 1, lowering->options, BACKEND_PTX,
                                     &module.ptx_version, diagnostics)};
  LIST_PUSH(arena, &module.images, image);
  return module;
}

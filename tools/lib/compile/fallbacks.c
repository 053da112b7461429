// Adds the modules that backends/host/fallback.h asks for, where they compile.
#include "tools/lib/compile/fallbacks.h"

#include "backends/host/fallback.h"
#include "isa/check/emulation.h"

// Keeps the module if it compiles, and the target emulates none of it. Else, with `warns`, its
// first error becomes a warning.
static bool try_fallback(Compilation *compilation, const Request *request, const Target *target,
                         BackendOptions overrides, bool warns) {
  Module *module = &compilation->modules.items[compilation->modules.count++];
  module_start(module, &compilation->source, overrides, target);
  module->plan.is_fallback = true;
  if (!overrides.plans) // No one asked for this target, so it should add little code.
    module->options.plans = larger(module->options.plans / 4, 1);
  module_compile(module, &compilation->chosen, request->artifact, &compilation->budget);
  if (module->text && !emulated_instruction(module->text, target, target))
    return true;
  compilation->is_out_of_memory = module->is_out_of_memory;
  if (warns && module->diagnostics.list.count) {
    const Diagnostic *first = &module->diagnostics.list.items[0];
    diagnose(&compilation->diagnostics, SEVERITY_WARNING, first->location,
             "some later GPUs get no fallback for %s, as they have %d KiB of shared memory: %s",
             target->name, target->shared_per_block / 1024, first->message);
  }
  arena_free(&module->arena);
  compilation->modules.count--;
  return false;
}

// The overrides were meant for the targets that were named, so a fallback may do without them.
static bool add_fallback(Compilation *compilation, const Request *request, const Target *target) {
  if (try_fallback(compilation, request, target, request->overrides, false))
    return true;
  const BackendOptions *given = &request->overrides;
  BackendOptions plain = {.assume_aligned = given->assume_aligned,
                          .has_line_info = given->has_line_info,
                          .plans = given->plans,
                          .joins_plans = given->joins_plans,
                          .sizes = given->sizes,
                          .views = given->views};
  return !compilation->is_out_of_memory && try_fallback(compilation, request, target, plain, true);
}

// One that does not fit is tried again for the GPUs that have more room.
static bool cover_later_gpus(Compilation *compilation, const Request *request) {
  ModulePlans named = compilation_plans(compilation);
  Fallbacks wanted = fallbacks_needed(&compilation->arena, named, 0);
  for (int i = 0; i < wanted.count; i++) {
    const Target *target = &wanted.items[i];
    if (add_fallback(compilation, request, target))
      continue;
    if (compilation->is_out_of_memory)
      return false;
    Fallbacks roomier = fallbacks_needed(&compilation->arena, named, target->shared_per_block);
    for (int j = 0; j < roomier.count; j++)
      if (!target_compare(&roomier.items[j], target))
        LIST_PUSH(&compilation->arena, &wanted, roomier.items[j]);
  }
  return true;
}

// GPUs that would only emulate an instruction of their code get code for the first of them. A later
// one may emulate something of that in turn.
static bool avoid_emulation(Compilation *compilation, const Request *request) {
  Arena *arena = &compilation->arena;
  Emulation found;
  int after = 0;
  while (!compilation->is_out_of_memory &&
         fallback_find_emulation(compilation_plans(compilation), after, &found)) {
    const Target *remedy = arena_copy(arena, &found.remedy, sizeof found.remedy);
    bool is_newer = target_compare(remedy, found.code) > 0;
    if (!is_newer || !add_fallback(compilation, request, remedy)) {
      after = target_number(found.last);
      continue;
    }
    compilation->modules.items[compilation->modules.count - 1].plan.last_gpu = found.last_gpu;
    diagnose(&compilation->diagnostics, SEVERITY_NOTE, (Location){0},
             "%s, so a fallback for %s is added", fallback_describe_emulation(arena, &found),
             remedy->name);
    after = target_number(found.first);
  }
  return !compilation->is_out_of_memory;
}

bool add_fallbacks(Compilation *compilation, const Request *request) {
  return cover_later_gpus(compilation, request) && avoid_emulation(compilation, request);
}

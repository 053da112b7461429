// Asks of each known GPU, and of one that is yet to come, which module it ought to run.
#include "backends/host/fallback.h"

#include "isa/check/emulation.h"

static bool plan_fits(const LaunchPlan *plan, const Target *gpu) {
  for (int i = 0; i < plan->entries.count; i++)
    if (plan->entries.items[i]->shared_bytes > gpu->shared_per_block)
      return false;
  return true;
}

static bool fits(const ModulePlan *module, const Target *gpu) {
  for (int i = 0; i < module->kernels.count; i++)
    for (int j = 0; j < launch_plan_count(module->kernels.items[i]); j++) {
      const LaunchPlan *plan = launch_plan_at(module->kernels.items[i], j);
      if (!plan->is_optional && !plan_fits(plan, gpu))
        return false;
    }
  return target_loads(gpu, module->target);
}

// Plain code that copies asynchronously serves a later GPU as well as a newer plain form would.
static bool is_good_as_it_is(const Target *code, const Target *gpu) {
  return target_loads(gpu, code) && target_has(code, FEATURE_ASYNC_COPY);
}

static bool is_better(const Target *code, const Target *other, const Target *gpu) {
  if (is_good_as_it_is(code, gpu) != is_good_as_it_is(other, gpu))
    return is_good_as_it_is(code, gpu);
  return target_compare(code, other) > 0;
}

// The module whose code the GPU should get, if need be in a plainer or smaller form.
static const ModulePlan *source_for(ModulePlans modules, const Target *gpu) {
  const ModulePlan *best = NULL;
  for (int i = 0; i < modules.count; i++) {
    const Target *code = modules.items[i]->target;
    if (target_loads(gpu, target_plain(code)) && (!best || is_better(code, best->target, gpu)))
      best = modules.items[i];
  }
  return best;
}

static void limit_shared_memory(Target *fallback, const Target *gpu) {
  if (gpu->shared_per_block < fallback->shared_per_block) {
    fallback->shared_per_block = gpu->shared_per_block;
    fallback->shared_per_sm = gpu->shared_per_sm;
  }
}

static void serve(Arena *arena, ModulePlans modules, const Target *gpu, Fallbacks *fallbacks) {
  const ModulePlan *source = source_for(modules, gpu);
  if (!source || fits(source, gpu))
    return;
  const Target *plain = target_plain(source->target);
  int index = 0;
  while (index < fallbacks->count && target_compare(&fallbacks->items[index], plain))
    index++;
  if (index == fallbacks->count)
    LIST_PUSH(arena, fallbacks, *plain);
  limit_shared_memory(&fallbacks->items[index], gpu);
}

Fallbacks fallbacks_needed(Arena *arena, ModulePlans modules, int too_little) {
  Fallbacks fallbacks = {0};
  for (int i = 0; i < TARGET_COUNT; i++)
    if (targets[i].shared_per_block > too_little)
      serve(arena, modules, &targets[i], &fallbacks);
  Target future = *target_plain(&targets[TARGET_COUNT - 1]);
  future.major++;
  if (future.shared_per_block > too_little)
    serve(arena, modules, &future, &fallbacks);
  return fallbacks;
}

// The module that a launcher would load, or null.
static const ModulePlan *choice_for(ModulePlans modules, const Target *gpu) {
  const ModulePlan *best = NULL;
  for (int i = 0; i < modules.count; i++) {
    const ModulePlan *module = modules.items[i];
    bool serves =
        fits(module, gpu) && (!module->last_gpu || target_number(gpu) <= module->last_gpu);
    if (serves && (!best || target_compare(module->target, best->target) > 0))
      best = module;
  }
  return best;
}

// Names any code that the GPU would get in place of `chosen`, if it had the shared memory.
static const char *newer_but_too_large(ModulePlans modules, const Target *gpu,
                                       const Target *chosen) {
  for (int i = 0; i < modules.count; i++) {
    const Target *code = modules.items[i]->target;
    if (target_loads(gpu, code) && !fits(modules.items[i], gpu) && target_compare(code, chosen) > 0)
      return code->name;
  }
  return NULL;
}

bool fallback_find_emulation(ModulePlans modules, int after, Emulation *found) {
  *found = (Emulation){0};
  for (const Target *gpu = targets; gpu < targets + TARGET_COUNT; gpu++) {
    if (target_number(gpu) <= after || gpu != target_of_capability(gpu->major, gpu->minor))
      continue;
    const ModulePlan *choice = choice_for(modules, gpu);
    const char *instruction =
        choice ? emulated_instruction(module_plan_ptx(choice), choice->target, gpu) : NULL;
    if (!instruction && found->first) {
      found->last_gpu = target_number(found->last);
      break;
    }
    if (!instruction)
      continue;
    if (!found->first)
      *found = (Emulation){.first = gpu,
                           .code = choice->target,
                           .instruction = instruction,
                           .remedy = *target_plain(gpu),
                           .too_large = newer_but_too_large(modules, gpu, choice->target)};
    found->last = gpu;
    limit_shared_memory(&found->remedy, gpu);
  }
  return found->first;
}

const char *fallback_describe_emulation(Arena *arena, const Emulation *emulation) {
  const char *first = emulation->remedy.name, *last = target_plain(emulation->last)->name;
  const char *gpus = arena_format(arena, "%s to %s only emulate", first, last);
  if (!emulation->last_gpu)
    gpus = arena_format(arena, "%s and later only emulate", first);
  else if (emulation->first == emulation->last)
    gpus = arena_format(arena, "%s only emulates", first);
  const char *reason = "";
  if (emulation->too_large)
    reason =
        arena_format(arena, " (that for %s needs too much shared memory)", emulation->too_large);
  return arena_format(arena, "%s `%s`, which the code for %s has%s", gpus, emulation->instruction,
                      emulation->code->name, reason);
}

void fallback_note_emulations(ModulePlans modules, Diagnostics *diagnostics) {
  Emulation found;
  for (int after = 0; fallback_find_emulation(modules, after, &found);
       after = target_number(found.last)) {
    const char *description = fallback_describe_emulation(diagnostics->arena, &found);
    if (target_number(found.code) == target_number(found.first))
      diagnose(diagnostics, SEVERITY_NOTE, (Location){0}, "%s, so it is slow there", description);
    else
      diagnose(diagnostics, SEVERITY_NOTE, (Location){0},
               "%s, so it is slow there; compile for %s too", description, found.remedy.name);
  }
}

// Reads --target as GPUs. Two GPUs of one target get the same code, but not the same time.
#include "tools/lib/report/column.h"

#include "isa/targets/target_native.h"

#include <string.h>

// What tells it from the other GPUs of its target.
static const char *own_name(const ComparedGpu *gpu) {
  return gpu->stood_for ? gpu->stood_for : gpu->card->name;
}

static ComparedGpu read_gpu(Arena *arena, const Meaning *meaning) {
  ComparedGpu gpu = {.target = meaning->target, .card = card_typical(meaning->target)};
  bool names_only_target = !meaning->chips;
  if (names_only_target)
    return gpu;
  gpu.name = arena_format(arena, "%s", meaning->name);
  const Card *own = card_find(meaning->spelling);
  if (own)
    gpu.card = own;
  else
    gpu.stood_for = meaning->spelling;
  return gpu;
}

static ComparedGpu *find_same(const ComparedGpus *gpus, const ComparedGpu *gpu) {
  for (int i = 0; i < gpus->count; i++) {
    ComparedGpu *other = &gpus->items[i];
    if (other->target == gpu->target && !strcmp(own_name(other), own_name(gpu)))
      return other;
  }
  return NULL;
}

static const char *label_of(Arena *arena, const ComparedGpus *gpus, const ComparedGpu *gpu) {
  const Target *target = gpu->target;
  for (int i = 0; i < gpus->count; i++)
    if (gpus->items[i].target == target && &gpus->items[i] != gpu)
      return arena_format(arena, "%s %s", target->name, document_clean(arena, own_name(gpu)));
  return arena_format(arena, "%s%s", target->name,
                      target->lacks_tensor_cores ? " without tensor cores" : "");
}

ComparedGpus list_gpus(Arena *arena, const char *names) {
  TargetList named = {0};
  target_list_read(arena, names, target_find_native, &named);
  ComparedGpus gpus = {0};
  for (int i = 0; i < named.count; i++) {
    ComparedGpu gpu = read_gpu(arena, &named.items[i]);
    ComparedGpu *same = find_same(&gpus, &gpu);
    if (!same)
      LIST_PUSH(arena, &gpus, gpu);
    else if (!same->name)
      same->name = gpu.name;
  }
  for (int i = 0; i < gpus.count; i++)
    gpus.items[i].label = label_of(arena, &gpus, &gpus.items[i]);
  return gpus;
}

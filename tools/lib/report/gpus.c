// Reads --target as GPUs. Two products of one target get the same code, but not the same time.
#include "tools/lib/report/column.h"

#include "isa/targets/target_native.h"

#include <string.h>

// What tells it from the other GPUs of its target.
static const char *own_name(const Gpu *gpu) {
  return gpu->stood_for ? gpu->stood_for : gpu->card->name;
}

static Gpu read_gpu(Arena *arena, const Meaning *meaning) {
  const Card *own = meaning->chips ? card_find(meaning->spelling) : NULL;
  return (Gpu){.target = meaning->target,
               .product = meaning->chips ? arena_format(arena, "%s", meaning->name) : NULL,
               .card = own ? own : card_typical(meaning->target),
               .stood_for = meaning->chips && !own ? meaning->spelling : NULL};
}

static Gpu *find_same(const Gpus *gpus, const Gpu *gpu) {
  for (Gpu *other = gpus->items; other && other < gpus->items + gpus->count; other++)
    if (other->target == gpu->target && !strcmp(own_name(other), own_name(gpu)))
      return other;
  return NULL;
}

static const char *label_of(Arena *arena, const Gpus *gpus, const Gpu *gpu) {
  const Target *target = gpu->target;
  for (int i = 0; i < gpus->count; i++)
    if (gpus->items[i].target == target && &gpus->items[i] != gpu)
      return arena_format(arena, "%s %s", target->name, document_clean(arena, own_name(gpu)));
  return arena_format(arena, "%s%s", target->name,
                      target->lacks_tensor_cores ? " without tensor cores" : "");
}

Gpus list_gpus(const Options *options) {
  Arena *arena = options->arena;
  TargetList named = {0};
  target_list_read(arena, options->target_names, target_find_native, &named);
  Gpus gpus = {0};
  for (int i = 0; i < named.count; i++) {
    Gpu gpu = read_gpu(arena, &named.items[i]);
    Gpu *same = find_same(&gpus, &gpu);
    if (!same)
      LIST_PUSH(arena, &gpus, gpu);
    else if (!same->product)
      same->product = gpu.product;
  }
  for (int i = 0; i < gpus.count; i++)
    gpus.items[i].label = label_of(arena, &gpus, &gpus.items[i]);
  return gpus;
}

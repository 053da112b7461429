// The targets as JSON: a row for each target, or for each meaning of a name.
#include "tools/lib/inspect/targets.h"

#include <math.h>

static json_t *limits_json(Arena *arena, const Target *target) {
  const int *block = target->block_limit, *grid = target->grid_limit;
  return document_new(
      arena, "{si si si s[iii] s[iii] si si si si si}", "threads_per_block",
      target->threads_per_block, "threads_per_sm", target->threads_per_sm, "blocks_per_sm",
      target->blocks_per_sm, "block", block[0], block[1], block[2], "grid", grid[0], grid[1],
      grid[2], "registers_per_thread", target->registers_per_thread, "registers_per_block",
      target->registers_per_block, "registers_per_sm", target->registers_per_sm,
      "shared_default_bytes", target->shared_default, "shared_bytes_per_sm", target->shared_per_sm);
}

static void add_lists(Arena *arena, json_t *row, const Target *target) {
  json_t *features = document_new(arena, "[]"), *types = document_new(arena, "[]"),
         *gpus = document_new(arena, "[]");
  for (Feature feature = FEATURE_NONE + 1; feature < FEATURE_COUNT; feature++)
    if (target_has(target, feature))
      document_append(arena, features, "s", feature_names[feature]);
  for (int i = 0; i < TENSOR_TYPE_COUNT; i++)
    if (target_has_tensor_type(arena, target, tensor_type_names[i]))
      document_append(arena, types, "s", tensor_type_names[i]);
  char name[LONGEST_NAME];
  for (const GpuSeries *series = gpu_series; series < gpu_series + gpu_series_count; series++) {
    if (!series_has_target(series, target))
      continue;
    const char *rest = series->models;
    while (gpu_next_name(series->brand, &rest, name))
      document_append(arena, gpus, "s", name);
  }
  document_set(arena, row, "features", "O", features);
  document_set(arena, row, "tensor_types", "O", types);
  document_set(arena, row, "products", "O", gpus);
}

static json_t *card_json(Arena *arena, const Target *target, const Card *own) {
  const Card *card = own ? own : card_typical(target);
  json_t *loaded = card->loaded_megahertz > 0
                       ? document_new(arena, "i", (int)lround(card->loaded_megahertz))
                       : NULL;
  return document_new(arena, "{ss sb si si sO? si sb}", "name", card->name, "typical", !own, "sms",
                      card->sm_count, "megahertz", (int)lround(card->megahertz), "loaded_megahertz",
                      loaded, "gigabytes_per_second", (int)lround(card->dram_gigabytes_per_second),
                      "calibrated", card->is_calibrated);
}

static json_t *target_json(Arena *arena, const Target *target, const char *meaning,
                           const Card *card) {
  const Chip *chip = target_chip(target);
  Lifetime lifetime = target_lifetime(target);
  json_t *cuda = document_new(
      arena, "{ss ss? ss?}", "first",
      version_text(arena, release_first_with(target->ptx_version, target)->cuda), "last",
      lifetime.last_cuda ? version_text(arena, lifetime.last_cuda) : NULL, "last_driver",
      lifetime.last_driver ? arena_format(arena, "r%d", lifetime.last_driver) : NULL);
  json_t *units =
      document_new(arena, "{si si si si si}", "f32", (int)chip->lanes.f32, "f64",
                   target_f64_units(target), "special_function", (int)chip->lanes.special, "tensor",
                   chip->tensor_cores.count, "schedulers", chip->schedulers);
  json_t *row = document_new(arena, "{ss ss* ss ss ss sO ss si sO sO si}", "name", target->name,
                             "meaning", meaning, "family", target->family, "compute_capability",
                             version_text(arena, target_number(target)), "ptx_version",
                             version_text(arena, target->ptx_version), "cuda", cuda, "gencode",
                             nvcc_flags(arena, target), "shared_bytes", target->shared_per_block,
                             "limits", limits_json(arena, target), "units_per_sm", units,
                             "tensor_generation", chip->tensor_cores.generation);
  add_lists(arena, row, target);
  document_set(arena, row, "card", "O", card_json(arena, target, card));
  return row;
}

json_t *targets_json(Arena *arena, const TargetQuery *query) {
  const Meanings *meanings = &query->meanings;
  json_t *list = document_new(arena, "[]");
  if (!query->name)
    for (int i = 0; i < TARGET_COUNT; i++)
      document_append(arena, list, "O", target_json(arena, &targets[i], NULL, NULL));
  for (int i = 0; i < meanings->count; i++) {
    const Meaning *meaning = &meanings->items[i];
    document_append(arena, list, "O",
                    target_json(arena, meaning->target, meaning->name, meaning_card(meaning)));
  }
  return list;
}

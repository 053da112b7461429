// tilec_describe_targets: finds what a name stands for, and has the facts that both forms show.
#include "tools/lib/inspect/targets.h"

#include "isa/targets/target_native.h"
#include "tools/lib/call/task.h"

#include <string.h>

const char *const tensor_type_names[TENSOR_TYPE_COUNT] = {"f16", "bf16", "tf32", "f64", "fp8",
                                                          "fp6", "fp4",  "i8",   "i4",  "b1"};

bool target_has_tensor_type(Arena *arena, const Target *target, const char *type) {
  return strstr(arena_format(arena, " %s ", target_chip(target)->tensor_cores.types),
                arena_format(arena, " %s ", type));
}

const char *nvcc_flags(Arena *arena, const Target *target) {
  const char *number = target_virtual(target)->name + strlen("sm_");
  return arena_format(arena, "-gencode arch=compute_%s,code=%s", number, target->name);
}

bool series_has_target(const GpuSeries *series, const Target *target) {
  return series->number == target_number(target) &&
         series->is_complete != target->lacks_tensor_cores;
}

const Card *meaning_card(const Meaning *meaning) {
  return meaning->chips ? card_find(meaning->spelling ? meaning->spelling : meaning->name) : NULL;
}

// A family's name is ambiguous, though --target takes some as PyTorch does.
static bool is_ambiguous(Arena *arena, const char *name) {
  Meanings meanings;
  meanings_of(name, &meanings);
  TargetList list = {0};
  return meanings.count > 1 &&
         (!meanings.items[0].chips || target_list_read(arena, name, NULL, &list));
}

// All the meanings of a name that has several, or else the targets that --target would take.
static bool find_meanings(Task *task, TargetQuery *query) {
  Meanings *meanings = &query->meanings;
  query->is_ambiguous = is_ambiguous(task->arena, query->name);
  if (query->is_ambiguous) {
    meanings_of(query->name, meanings);
    return true;
  }
  TargetList list = {0};
  const char *fault = target_list_read(task->arena, query->name, target_find_native, &list);
  if (fault)
    return task_fail(task, TILEC_ERROR_USAGE, "%s", fault);
  for (int i = 0; i < list.count; i++) {
    int count = meanings->count;
    meanings_add(meanings, list.items[i].target, list.items[i].name, list.items[i].chips);
    if (meanings->count > count)
      meanings->items[count].spelling = list.items[i].spelling;
  }
  return true;
}

static bool describe(Task *task, void *name) {
  TargetQuery query = {.name = name};
  if (name && !find_meanings(task, &query))
    return false;
  task->text = targets_text(task->arena, &query);
  task->json = document_file(task->arena, targets_json(task->arena, &query));
  return true;
}

int tilec_describe_targets(const char *names, tilec_result **result) {
  return task_run(NULL, describe, (void *)names, result);
}

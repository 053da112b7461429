// Asks ptxas for each column's registers, spills and notes, several columns at a time.
#include "tools/lib/report/column.h"

#include "isa/ptx/assembler.h"
#include "isa/targets/occupancy.h"

#include <string.h>
#include <unistd.h>

typedef struct Job {
  AssemblerRun run;
  const Column *column;
  const Target *gpu; // That it assembles for.
} Job;

// The target itself if this ptxas lists it, or else the oldest that it lists and that loads the
// target's code.
static const Target *nearest_gpu(Arena *arena, const char *help, const Target *target) {
  if (strstr(help, arena_format(arena, "'%s'", target->name)))
    return target;
  for (int i = 0; i < TARGET_COUNT; i++)
    if (target_loads(&targets[i], target) &&
        strstr(help, arena_format(arena, "'%s'", targets[i].name)))
      return &targets[i];
  return target;
}

static Job start_column(Arena *arena, const char *help, const Column *column) {
  const Target *target = column->lowering->platform.target, *gpu = nearest_gpu(arena, help, target);
  return (Job){assembler_start(arena, column->module->text, column->lowering->entry.name, gpu),
               column, gpu};
}

// Warnings, errors, and the numbered notes such as C7510, that a wgmma was serialised.
static json_t *list_notes(Arena *arena, const char *log) {
  json_t *notes = json_array();
  for (size_t length; *log; log += length + (log[length] == '\n')) {
    length = strcspn(log, "\n");
    const char *line = arena_string(arena, log, length), *message = strstr(line, ": ");
    if (message && (!strstr(line, "ptxas info") || !strncmp(message, ": (C", 4)))
      document_add_once(notes, json_string(message + 2));
  }
  return notes;
}

static void finish_column(Arena *arena, const Job *job) {
  Text printed = {.arena = arena};
  bool is_assembled = assembler_finish(&job->run, &printed, NULL);
  const char *log = document_clean(arena, text_string(&printed));
  json_t *notes = list_notes(arena, log), *record = job->column->record;
  Assembly assembly = assembler_read_report(log);
  int registers = assembly.registers;
  if (!is_assembled || !registers) {
    json_t *why = json_array_size(notes) ? json_array_get(notes, 0) : json_string("no report");
    json_object_set(record, "assembly_error", why);
    return;
  }
  const Entry *entry = &job->column->lowering->entry;
  const Target *target = job->column->lowering->platform.target;
  // A newer GPU's code may use more registers than the target has, and then says nothing of it.
  json_t *resident = json_null();
  Occupancy occupancy = occupancy_of(target, entry->threads, registers, entry->shared_bytes);
  int warps = occupancy.blocks * entry->threads / WARP_SIZE;
  if (warps)
    resident = json_pack("{si si si ss}", "blocks", occupancy.blocks, "warps", warps, "warp_limit",
                         target->threads_per_sm / WARP_SIZE, "limited_by", occupancy.limit);
  json_object_set(record, "assembly",
                  json_pack("{ss si si si si so so}", "target", job->gpu->name, "registers",
                            registers, "register_limit", target->registers_per_thread,
                            "spill_store_bytes", assembly.spill_store_bytes, "spill_load_bytes",
                            assembly.spill_load_bytes, "occupancy", resident, "notes", notes));
}

const char *describe_assemblies(const Comparison *comparison) {
  Arena *arena = comparison->arena;
  const char *version = assembler_ask(arena, "--version");
  const char *help = version ? assembler_ask(arena, "--help") : NULL;
  if (!help)
    return NULL;
  LIST(Job) jobs = {0};
  long processors = sysconf(_SC_NPROCESSORS_ONLN);
  int finished = 0;
  for (int i = 0; i < comparison->kernels.count; i++)
    for (int j = 0; j < comparison->kernels.items[i].count; j++) {
      const Column *column = &comparison->kernels.items[i].items[j];
      if (column->lowering)
        LIST_PUSH(arena, &jobs, start_column(arena, help, column));
      if (finished < jobs.count && jobs.count - finished >= processors)
        finish_column(arena, &jobs.items[finished++]);
    }
  while (finished < jobs.count)
    finish_column(arena, &jobs.items[finished++]);
  const char *release = strstr(document_clean(arena, version), ", V");
  return release ? arena_string(arena, release + 3, strcspn(release + 3, " \n")) : "unknown";
}

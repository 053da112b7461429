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
  bool is_running;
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

// If memory runs out meanwhile, no process must be left behind.
static void wait_if_running(void *resource) {
  const Job *job = resource;
  if (job->is_running)
    assembler_finish(&job->run, NULL, NULL);
}

static Job *start_job(Arena *arena, const char *help, const Column *column) {
  Job *job = ARENA_NEW(arena, Job);
  job->column = column;
  job->gpu = nearest_gpu(arena, help, column->lowering->platform.target);
  job->run = assembler_start(arena, column_ptx(column), column->lowering->entry.name, job->gpu);
  job->is_running = true;
  arena_defer(arena, wait_if_running, job);
  return job;
}

// Warnings, errors, and the numbered notes such as C7510, that a wgmma was serialised.
static json_t *list_notes(Arena *arena, const char *log) {
  json_t *notes = document_new(arena, "[]");
  char *lines = arena_string(arena, log, strlen(log)), *rest = NULL;
  for (const char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
    const char *colon = strstr(line, ": ");
    if (!colon)
      continue;
    const char *message = colon + strlen(": ");
    bool is_numbered = !strncmp(message, "(C", strlen("(C"));
    if (is_numbered || !strstr(line, "ptxas info"))
      document_add_once(arena, notes, "s", message);
  }
  return notes;
}

// Null if no block fits: a newer GPU's code may use more registers than the target has.
static json_t *occupancy_record(Arena *arena, const Lowering *lowering, int registers) {
  const Entry *entry = &lowering->entry;
  const Target *target = lowering->platform.target;
  Occupancy occupancy = occupancy_of(target, entry->threads, registers, entry->shared_bytes);
  int warps = occupancy.blocks * entry->threads / WARP_SIZE;
  if (!warps)
    return NULL;
  return document_new(arena, "{si si si ss}", "blocks", occupancy.blocks, "warps", warps,
                      "warp_limit", target->threads_per_sm / WARP_SIZE, "limited_by",
                      occupancy.limit);
}

static json_t *assembly_record(Arena *arena, const Job *job, Assembly assembly,
                               const json_t *notes) {
  const Lowering *lowering = job->column->lowering;
  json_t *record = document_new(arena, "{}");
  document_set(arena, record, "target", "s", job->gpu->name);
  document_set(arena, record, "registers", "i", assembly.registers);
  document_set(arena, record, "register_limit", "i",
               lowering->platform.target->registers_per_thread);
  document_set(arena, record, "spill_store_bytes", "i", assembly.spill_store_bytes);
  document_set(arena, record, "spill_load_bytes", "i", assembly.spill_load_bytes);
  document_set(arena, record, "occupancy", "O?",
               occupancy_record(arena, lowering, assembly.registers));
  document_set(arena, record, "notes", "O", notes);
  return record;
}

static void finish_job(Arena *arena, Job *job) {
  Text printed = {.arena = arena};
  job->is_running = false;
  bool is_assembled = assembler_finish(&job->run, &printed, NULL);
  const char *log = document_clean(arena, text_string(&printed));
  json_t *notes = list_notes(arena, log), *record = job->column->record;
  Assembly assembly = assembler_read_report(log);
  if (is_assembled && assembly.registers)
    document_set(arena, record, "assembly", "O", assembly_record(arena, job, assembly, notes));
  else if (json_array_size(notes))
    document_set(arena, record, "assembly_error", "O", json_array_get(notes, 0));
  else
    document_set(arena, record, "assembly_error", "s", "no report");
}

// "12.4.131" from "Cuda compilation tools, release 12.4, V12.4.131".
static const char *read_release(Arena *arena, const char *version) {
  const char *marker = strstr(document_clean(arena, version), ", V");
  if (!marker)
    return "unknown";
  const char *release = marker + strlen(", V");
  return arena_string(arena, release, strcspn(release, " \n"));
}

const char *describe_assemblies(Arena *arena, const ColumnList *columns) {
  const char *version = assembler_ask(arena, "--version");
  const char *help = version ? assembler_ask(arena, "--help") : NULL;
  if (!help)
    return NULL;
  long processors = sysconf(_SC_NPROCESSORS_ONLN);
  Job **jobs = ARENA_ARRAY(arena, Job *, columns->count);
  int finished = 0;
  for (int started = 0; started < columns->count; started++) {
    if (started > finished && started - finished >= processors)
      finish_job(arena, jobs[finished++]);
    jobs[started] = start_job(arena, help, columns->items[started]);
  }
  while (finished < columns->count)
    finish_job(arena, jobs[finished++]);
  return read_release(arena, version);
}

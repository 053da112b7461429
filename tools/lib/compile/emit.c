// tilec_emit: a compiled program as files, one for each module or one C launcher for them all.
#include "backends/host/c_source.h"
#include "backends/host/fallback.h"
#include "tools/lib/compile/cubin.h"
#include "tools/lib/compile/program.h"

// Copies, to which cubins can be added.
static ModulePlan *copy_plans(Arena *arena, const Compilation *compilation, ModulePlans *plans) {
  ModulePlan *copies = ARENA_ARRAY(arena, ModulePlan, compilation->modules.count);
  for (int i = 0; i < compilation->modules.count; i++) {
    copies[i] = compilation->modules.items[i].plan;
    size_t bytes = sizeof(Image) * (size_t)copies[i].images.count;
    copies[i].images.items = arena_copy(arena, copies[i].images.items, bytes);
    LIST_PUSH(arena, plans, &copies[i]);
  }
  return copies;
}

// The driver compiles PTX for any later GPU, which may only emulate some of it.
static void note_emulations(Task *task, const Compilation *compilation) {
  ModulePlans plans = {0};
  copy_plans(task->arena, compilation, &plans);
  Diagnostics notes = {.arena = task->arena, .source = &compilation->source};
  fallback_note_emulations(plans, &notes);
  task_report(task, &notes);
}

static bool emit_texts(Task *task, const Compilation *compilation, Artifact artifact) {
  if (artifact == ARTIFACT_PTX || artifact == ARTIFACT_JSON)
    note_emulations(task, compilation);
  for (int i = 0; i < compilation->modules.count; i++) {
    const Module *module = &compilation->modules.items[i];
    Text copy = {.arena = task->arena};
    text_append(&copy, module->text);
    task_add_file(task, module->options.target ? module->options.target->name : "", &copy);
  }
  return true;
}

static bool emit_cubins(Task *task, const Compilation *compilation) {
  for (int i = 0; i < compilation->modules.count; i++) {
    const Module *module = &compilation->modules.items[i];
    Text cubin = {.arena = task->arena};
    if (!cubin_assemble(task, module->options.target, module->text, false, &cubin))
      return false;
    task_add_file(task, module->options.target->name, &cubin);
  }
  return true;
}

// A ptxas that refuses a target has said so for the first image.
static bool embed_cubins(Task *task, const ModulePlan *module) {
  for (int i = 0; i < module->images.count; i++) {
    Image *image = &module->images.items[i];
    image->cubin.arena = task->arena;
    if (!cubin_assemble(task, module->target, image->ptx, true, &image->cubin))
      return false;
    if (!image->cubin.length)
      break;
  }
  return true;
}

static bool emit_launcher(Task *task, const Compilation *compilation) {
  ModulePlans plans = {0};
  ModulePlan *copies = copy_plans(task->arena, compilation, &plans);
  for (int i = 0; task->options->wants_cubins && i < compilation->modules.count; i++)
    if (!embed_cubins(task, &copies[i]))
      return false;
  note_emulations(task, compilation);

  LauncherFiles launcher;
  Diagnostics diagnostics = {.arena = task->arena, .source = &compilation->source};
  const char *prefix = task->options->prefix ? task->options->prefix : "";
  if (!c_source_write(plans, prefix, &launcher, &diagnostics)) {
    task_report(task, &diagnostics);
    task->status = TILEC_ERROR_SOURCE;
    return false;
  }
  task_add_file(task, "source", &launcher.source);
  task_add_file(task, "header", &launcher.header);
  return true;
}

static bool emit(Task *task, void *context) {
  const tilec_program *program = context;
  if (!program_check_compiled(task, program, false))
    return false;
  if (program->packaging == PACKAGING_CUBIN)
    return emit_cubins(task, &program->compilation);
  if (program->packaging == PACKAGING_LAUNCHER)
    return emit_launcher(task, &program->compilation);
  return emit_texts(task, &program->compilation, program->artifact);
}

int tilec_emit(const tilec_options *options, const tilec_program *program, tilec_result **result) {
  return task_run(options, emit, (void *)program, result);
}

// The pipeline, listed in run_pipeline. The source is parsed once, and threads share the result.
#include "tools/lib/compile/compile.h"

#include "tools/lib/call/thread.h"
#include "tools/lib/compile/fallbacks.h"
#include "tools/lib/compile/imports.h"

#include <stdatomic.h>
#include <unistd.h>

enum { MOST_HELPERS = 15 };

// What all modules may hold at a time, apart from LLVM's memory. docs/language-rules.md states it.
enum { MOST_MEBIBYTES = 1024 };

// A plain target may leave out the best instructions of its own GPU.
static void note_better_target(Compilation *compilation, const Module *module) {
  const Target *target = module->options.target;
  const Target *best = target ? target_of_capability(target->major, target->minor) : NULL;
  if (best && target_has(best, FEATURE_WGMMA) && !target_has(target, FEATURE_WGMMA))
    diagnose(&compilation->diagnostics, SEVERITY_NOTE, (Location){0},
             "%s has no wgmma; %s has, and is faster, but its code loads on no later GPU",
             target->name, best->name);
}

typedef struct Queue {
  Compilation *compilation;
  const ChosenKernels *chosen;
  Artifact artifact;
  atomic_int next;
  atomic_bool is_over_budget;
} Queue;

static void *serve_queue(void *context) {
  Queue *queue = context;
  Compilation *compilation = queue->compilation;
  while (!queue->is_over_budget) {
    int taken = queue->next++;
    if (taken >= compilation->modules.count)
      break;
    Module *module = &compilation->modules.items[taken];
    module_compile(module, queue->chosen, queue->artifact, &compilation->budget);
    if (module->is_too_large)
      queue->is_over_budget = true;
  }
  return NULL;
}

// The caller works too, so a thread that does not start only costs time. False if the budget ran
// out, and then some modules may not have been begun.
static bool compile_side_by_side(Queue *queue, int threads) {
  pthread_t helpers[MOST_HELPERS];
  int started = 0;
  while (started < MOST_HELPERS && started + 1 < threads &&
         thread_start(&helpers[started], serve_queue, queue))
    started++;
  serve_queue(queue);
  while (started)
    pthread_join(helpers[--started], NULL);
  return !queue->is_over_budget;
}

// Which of several threads meets the end of the budget is chance, and one at a time need less. So
// the modules are then compiled again, in order.
static void compile_modules(Compilation *compilation, const ChosenKernels *chosen,
                            Artifact artifact) {
  int count = compilation->modules.count;
  int threads = count > 1 ? smaller(count, (int)sysconf(_SC_NPROCESSORS_ONLN)) : 1;
  Queue queue = {.compilation = compilation, .chosen = chosen, .artifact = artifact};
  if (threads > 1) {
    if (compile_side_by_side(&queue, threads))
      return;
    for (int i = 0; i < count; i++)
      module_clear(&compilation->modules.items[i]);
  }
  for (int i = 0; i < count; i++)
    module_compile(&compilation->modules.items[i], chosen, artifact, &compilation->budget);
}

// Modules must not move, so there is room for a fallback for each, and for one for each GPU.
static void list_modules(Compilation *compilation, const Request *request) {
  compilation->modules.items =
      ARENA_ARRAY(&compilation->arena, Module, 2 * request->targets.count + TARGET_COUNT);
  compilation->modules.count = larger(request->targets.count, 1);
  for (int i = 0; i < compilation->modules.count; i++)
    module_start(&compilation->modules.items[i], &compilation->source, request->overrides,
                 request->targets.count ? request->targets.items[i] : NULL);
}

// In the order of the targets, up to the first that failed.
static bool collect_diagnostics(Compilation *compilation) {
  for (int i = 0; i < compilation->modules.count; i++) {
    const Module *module = &compilation->modules.items[i];
    diagnostics_copy(&compilation->diagnostics, &module->diagnostics);
    compilation->is_out_of_memory = module->is_out_of_memory;
    if (!module->text)
      return false;
    note_better_target(compilation, module);
  }
  return true;
}

static bool run_pipeline(Compilation *compilation, const Request *request) {
  ChosenKernels *chosen = &compilation->chosen;
  const Program *program = request->program;
  if (!program)
    program =
        imports_load(&request->imports, &compilation->diagnostics, &compilation->import_paths);
  compilation->program = program;
  if (!program || !choose_kernels(&compilation->diagnostics, request, program, chosen))
    return false;
  list_modules(compilation, request);
  compile_modules(compilation, chosen, request->artifact); // Plans, then emits each.
  if (!collect_diagnostics(compilation))
    return false;
  return !request->wants_fallbacks || add_fallbacks(compilation, request);
}

typedef struct Job {
  Compilation *compilation;
  const Request *request;
  bool is_done;
} Job;

static void *run_job(void *context) {
  Job *job = context;
  Compilation *compilation = job->compilation;
  Arena *arena = &compilation->arena;
  jmp_buf on_exhaustion;
  arena->on_exhaustion = &on_exhaustion;
  if (setjmp(on_exhaustion)) {
    compilation->is_out_of_memory = true;
  } else {
    const Source *source = &job->request->source;
    compilation->source =
        (Source){arena_format(arena, "%s", source->name),
                 arena_string(arena, source->text, source->length), source->length};
    job->is_done = run_pipeline(compilation, job->request);
  }
  arena->on_exhaustion = NULL;
  return NULL;
}

// The caller only waits, so its own stack may be small.
bool compilation_run(Compilation *compilation, const Request *request) {
  *compilation =
      (Compilation){.diagnostics = {.arena = &compilation->arena, .source = &compilation->source},
                    .budget.limit = (size_t)MOST_MEBIBYTES << 20};
  Job job = {compilation, request, false};
  pthread_t thread;
  if (thread_start(&thread, run_job, &job))
    pthread_join(thread, NULL);
  else
    compilation->is_out_of_memory = true;
  return job.is_done;
}

ModulePlans compilation_plans(Compilation *compilation) {
  ModulePlans plans = {0};
  for (int i = 0; i < compilation->modules.count; i++)
    LIST_PUSH(&compilation->arena, &plans, &compilation->modules.items[i].plan);
  return plans;
}

void compilation_free(Compilation *compilation) {
  for (int i = 0; i < compilation->modules.count; i++)
    arena_free(&compilation->modules.items[i].arena);
  arena_free(&compilation->arena);
}

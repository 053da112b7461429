// The programs of tilec.h: a compilation, and what callers may read of it.
#include "tools/lib/compile/program.h"

#include "backends/host/json.h"
#include "frontend/limits.h"
#include "support/source.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(TILEC_MOST_SOURCE_BYTES - MAX_SOURCE_BYTES == 0, "tilec.h states the limit");

const char *tilec_version(void) {
  return TILEC_VERSION;
}

const char *tilec_llvm_version(void) {
  return backend_llvm_version();
}

const char *tilec_error(void) {
  return launcher_message();
}

static const char *text_named(const Source *table, const char *name) {
  const Source *source = name ? source_find(table, name) : NULL;
  return source ? source->text : NULL;
}

static const char *name_at(const Source *table, int index) {
  for (int i = 0; table[i].name; i++)
    if (i == index)
      return table[i].name;
  return NULL;
}

const char *tilec_builtin(const char *name) {
  return text_named(frontend_builtins, name);
}

const char *tilec_builtin_name(int index) {
  return name_at(frontend_builtins, index);
}

const char *tilec_standard_file(const char *name) {
  return text_named(frontend_standard_files, name);
}

const char *tilec_standard_file_name(int index) {
  return name_at(frontend_standard_files, index);
}

static void render_reports(tilec_program *program) {
  Compilation *compilation = &program->compilation;
  Arena *arena = &compilation->arena;
  for (int i = 0; i < compilation->diagnostics.list.count; i++)
    LIST_PUSH(arena, &program->diagnostics,
              diagnostic_for_caller(arena, &compilation->diagnostics, i));
  Text messages = {.arena = arena};
  diagnostics_render(&compilation->diagnostics, &messages);
  program->messages = text_string(&messages);
  program->explanation = explain_compilation(compilation);
}

static void list_kernels(tilec_program *program) {
  Compilation *compilation = &program->compilation;
  for (int i = 0; i < compilation->chosen.count; i++)
    LIST_PUSH(&compilation->arena, &program->kernels,
              (tilec_kernel){program, i, heading_describe(compilation, i), NULL});
}

static void prepare_launches(tilec_program *program) {
  Compilation *compilation = &program->compilation;
  Arena *arena = &compilation->arena;
  program->launcher.modules = tables_of_modules(arena, compilation_plans(compilation));
  program->launcher.module_count = compilation->modules.count;
  for (int i = 0; i < compilation->modules.count; i++)
    LIST_PUSH(arena, &program->plans, NULL);
}

static int finish(tilec_program *program, bool is_compiled) {
  Arena *arena = &program->compilation.arena;
  jmp_buf on_exhaustion;
  arena->on_exhaustion = &on_exhaustion;
  if (setjmp(on_exhaustion)) {
    program->compilation.is_out_of_memory = true;
  } else {
    render_reports(program);
    if (is_compiled)
      list_kernels(program);
    if (is_compiled && program->artifact == ARTIFACT_PTX)
      prepare_launches(program);
  }
  arena->on_exhaustion = NULL;
  if (program->compilation.is_out_of_memory)
    return fail_for_memory();
  return is_compiled ? TILEC_OK : launcher_fail(TILEC_ERROR_SOURCE, "%s", program->messages);
}

// A GPU newer than the table loads the last plain target's code.
static int find_native_target(tilec_program *program, const Target **target) {
  LauncherContext context;
  LauncherGpu gpu;
  int status = launcher_enter(&program->state, &context);
  status = status ? status : launcher_describe_gpu(&program->state.driver, &gpu);
  if (status)
    return launcher_fail(status, "no target is set, and %s", launcher_message());
  Target present = {.major = gpu.capability / 10, .minor = gpu.capability % 10};
  *target = &targets[0];
  for (int i = 0; i < TARGET_COUNT; i++)
    if (target_loads(&present, &targets[i]))
      *target = &targets[i];
  return TILEC_OK;
}

int program_compile(const Request *given, tilec_program **program) {
  tilec_program *made = *program = calloc(1, sizeof *made);
  if (!made)
    return fail_for_memory();
  made->lock = (LauncherLock)LAUNCHER_UNLOCKED;
  made->launcher = (LauncherProgram){.state = &made->state, .lock = &made->lock};

  made->artifact = given->artifact;
  made->packaging = given->packaging;

  Request request = *given;
  const Target *native = NULL;
  if (!request.targets.count && request.artifact != ARTIFACT_IR) {
    int status = find_native_target(made, &native);
    if (status)
      return status;
    request.targets.items = &native;
    request.targets.count = 1;
  }
  return finish(made, compilation_run(&made->compilation, &request));
}

int tilec_compile(const tilec_options *options, const char *name, const char *source, size_t length,
                  tilec_program **program) {
  if (program)
    *program = NULL;
  if (!program || !source)
    return launcher_fail(TILEC_ERROR_ARGUMENT, "the source or the program's place is NULL");
  Request request = options ? options->request : (Request){0};
  request.source = (Source){name ? name : "<source>", source, length};
  return program_compile(&request, program);
}

bool program_check_compiled(Task *task, const tilec_program *program, bool needs_ptx) {
  if (!program || !program->kernels.count)
    return task_fail(task, TILEC_ERROR_ARGUMENT, "the program is NULL, or did not compile");
  return !needs_ptx || program->artifact == ARTIFACT_PTX ||
         task_fail(task, TILEC_ERROR_ARGUMENT, "the program was not compiled to PTX");
}

static void free_program(void *program) {
  tilec_program_free(program);
}

const Compilation *compile_for_task(Task *task, Request *request) {
  request->artifact = ARTIFACT_PTX;
  tilec_program *program = NULL;
  int status = program_compile(request, &program);
  arena_defer(task->arena, free_program, program);
  if (status == TILEC_ERROR_MEMORY)
    arena_exhaust(task->arena);
  if (status != TILEC_OK && status != TILEC_ERROR_SOURCE) {
    task_fail(task, status, "%s", tilec_error());
    return NULL;
  }
  request->program = program->compilation.program;
  if (task->options->wants_remarks)
    text_append(&task->messages, tilec_remarks(program));
  return &program->compilation;
}

const LaunchPlan *module_only_kernel(Task *task, const Module *module) {
  const LaunchPlan *first = &module->kernels.items[0]->launch;
  if (module->kernels.count == 1)
    return first;
  task_fail(task, TILEC_ERROR_USAGE, "the source has %d kernels; pick one, as in --kernel %s",
            module->kernels.count, first->kernel->name);
  return NULL;
}

void tilec_program_free(tilec_program *program) {
  if (!program)
    return;
  for (int i = 0; i < program->kernels.count; i++) {
    launcher_unload(&program->launcher, i);
    closure_free(program->kernels.items[i].closure);
  }
  // Other contexts may be gone, so their modules are left to them.
  launcher_forget_all(&program->state);
  pthread_mutex_destroy(&program->lock.mutex);
  pthread_cond_destroy(&program->lock.has_loaded);
  compilation_free(&program->compilation);
  free(program);
}

const tilec_diagnostic *tilec_diagnostic_at(const tilec_program *program, int index) {
  return program ? ITEM_OR_NULL(program->diagnostics, index) : NULL;
}

const char *tilec_import_path_at(const tilec_program *program, int index) {
  const char *const *path = program ? ITEM_OR_NULL(program->compilation.import_paths, index) : NULL;
  return path ? *path : NULL;
}

const char *tilec_messages(const tilec_program *program) {
  return program && program->messages ? program->messages : "";
}

const char *tilec_remarks(const tilec_program *program) {
  return program ? text_string(&program->explanation.text) : "";
}

const tilec_remark *tilec_remark_at(const tilec_program *program, int index) {
  return program ? ITEM_OR_NULL(program->explanation.remarks, index) : NULL;
}

static const ModulePlan *module_at(const tilec_program *program, int module) {
  bool exists = program && module >= 0 && module < program->plans.count;
  return exists ? &program->compilation.modules.items[module].plan : NULL;
}

const char *tilec_module_target(const tilec_program *program, int module) {
  return module_at(program, module) ? module_at(program, module)->target->name : NULL;
}

const char *tilec_module_ptx(const tilec_program *program, int module) {
  return module_at(program, module) ? module_plan_ptx(module_at(program, module)) : NULL;
}

static void write_plan(tilec_program *program, int module) {
  Arena *arena = &program->compilation.arena;
  jmp_buf on_exhaustion;
  arena->on_exhaustion = &on_exhaustion;
  if (!setjmp(on_exhaustion))
    program->plans.items[module] = plan_to_json(arena, module_at(program, module));
  arena->on_exhaustion = NULL;
}

const char *tilec_module_plan(tilec_program *program, int module) {
  if (!module_at(program, module))
    return NULL;
  pthread_mutex_lock(&program->lock.mutex);
  if (!program->plans.items[module])
    write_plan(program, module);
  const char *plan = program->plans.items[module];
  pthread_mutex_unlock(&program->lock.mutex);
  if (!plan)
    fail_for_memory();
  return plan;
}

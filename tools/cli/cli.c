// The steps that commands share: reading a source, compiling it, and opening a device for it.
#include "tools/cli/cli.h"

#include "isa/targets/target_native.h"
#include "tools/cli/files.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

Task *cli_task;

bool cli_error(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (cli_task) {
    task_fail(cli_task, TILEC_ERROR_FAILED, "%s",
              arena_format_list(cli_task->arena, format, arguments));
  } else {
    fputs("tilec: error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
  }
  va_end(arguments);
  return false;
}

void cli_report(Arena *arena, const Diagnostics *diagnostics) {
  Text text = {.arena = arena};
  diagnostics_render(diagnostics, &text);
  fputs(text_string(&text), stderr);
}

bool cli_set(const Options *options, const char *name, const char *value) {
  return cli_status(tilec_options_set(options->settings, name, value)) == STATUS_OK;
}

static Status exit_status(int status) {
  if (status == TILEC_OK)
    return STATUS_OK;
  return status == TILEC_ERROR_USAGE ? STATUS_USAGE : STATUS_FAULT;
}

Status cli_status(int status) {
  if (status != TILEC_OK)
    cli_error("%s", tilec_error());
  return exit_status(status);
}

Status cli_report_result(int status, const tilec_result *result) {
  fputs(tilec_result_messages(result), stderr);
  // There was no room to record that memory ran out.
  return status == TILEC_ERROR_MEMORY ? cli_status(status) : exit_status(status);
}

bool cli_write_files(const Options *options, const tilec_result *result,
                     const char *(*path_of)(const Options *options, const char *name)) {
  int count = 0;
  while (tilec_result_file_at(result, count))
    count++;
  Output *outputs = cli_allocate((size_t)count, sizeof *outputs);
  for (int i = 0; i < count; i++) {
    const tilec_file *file = tilec_result_file_at(result, i);
    outputs[i] =
        (Output){path_of ? path_of(options, file->name) : file->name, file->bytes, file->size};
  }
  return outputs_write(outputs, count);
}

bool cli_choose_json(const Options *options, bool *wants_json) {
  static const char *const formats[] = {"text", "json"};
  const char *format = options->format ? options->format : "text";
  *wants_json = !strcmp(format, "json");
  return cli_choose("format", format, formats, LENGTH_OF(formats)) >= 0;
}

bool cli_check_targets(const Options *options, bool allows_several) {
  int count = 0;
  while (tilec_options_target(options->settings, count))
    count++;
  if (!count)
    return cli_error("no target: add one such as --target sm_80; `tilec targets` lists them");
  return allows_several || count == 1 || cli_error("this command takes one target, not %d", count);
}

static const char *list_builtins(void) {
  const char *names = tilec_builtin_name(0);
  for (int i = 1; tilec_builtin_name(i); i++)
    names = cli_format("%s, %s", names, tilec_builtin_name(i));
  return names;
}

// A built-in's name wins over a file's, so that a command means the same in every folder.
bool cli_load_source(const Options *options, Input *source) {
  const char *name = options->source, *builtin = tilec_builtin(name);
  if (builtin) {
    *source = (Input){name, builtin, strlen(builtin)};
    return true;
  }
  if (input_read_or_stdin(name, TILEC_MOST_SOURCE_BYTES, source))
    return true;
  if (errno == ENOENT && !strpbrk(name, "./"))
    return cli_error("'%s' is neither a file nor a built-in kernel; those are %s", name,
                     list_builtins());
  return cli_error("cannot read %s: %s", name, strerror(errno));
}

Status cli_with_program(const Options *options,
                        Status (*use)(const Options *options, tilec_program *program)) {
  Input source;
  if (!cli_load_source(options, &source))
    return STATUS_FAULT;
  tilec_program *program = NULL;
  int result = tilec_compile(options->settings, source.name, source.bytes, source.length, &program);
  if (options->wants_remarks)
    fputs(tilec_remarks(program), stderr);
  fputs(tilec_messages(program), stderr);
  if (result != TILEC_ERROR_SOURCE) // The diagnostics have said why.
    cli_status(result);
  Status status = result == TILEC_OK ? use(options, program) : STATUS_FAULT;
  tilec_program_free(program);
  return status;
}

bool cli_read_source(Arena *arena, const char *name, Source *source) {
  (void)arena;
  Input input = {0};
  bool is_read = cli_load_source(&(Options){.source = name}, &input);
  *source = (Source){input.name, input.bytes, input.length};
  return is_read;
}

bool cli_spares_source(const Options *options, const char *path) {
  return tilec_builtin(options->source) || !file_is_same(options->source, path) ||
         cli_error("-o %s would replace the source", options->output);
}

typedef struct Handover {
  Status (*use)(const Options *options, const Compilation *compilation);
  const Options *options;
  const Compilation *compilation;
  Status status;
} Handover;

static bool hand_over(Task *task, void *context) {
  Handover *handover = context;
  cli_task = task;
  handover->status = handover->use(handover->options, handover->compilation);
  return true;
}

Status cli_in_task(const Options *options, const Compilation *compilation,
                   Status (*use)(const Options *options, const Compilation *compilation)) {
  Handover handover = {use, options, compilation, STATUS_FAULT};
  Task task;
  task_attempt(&task, options->settings, hand_over, &handover);
  cli_task = NULL;
  Status status = cli_report_result(task.status, &task);
  task_clear(&task);
  return status > handover.status ? status : handover.status;
}

Status cli_with_compilation(const Options *options, Artifact artifact,
                            Status (*use)(const Options *options, const Compilation *compilation)) {
  Request request = options->request;
  request.artifact = artifact;
  if (!cli_read_source(options->arena, options->source, &request.source))
    return STATUS_FAULT;
  tilec_program *program = NULL;
  int result = program_compile(&request, &program);
  fputs(options->wants_remarks ? tilec_remarks(program) : "", stderr);
  fputs(tilec_messages(program), stderr);
  if (result && result != TILEC_ERROR_SOURCE)
    cli_error("%s", tilec_error());
  Status status = result ? STATUS_FAULT : cli_in_task(options, &program->compilation, use);
  tilec_program_free(program);
  return status;
}

const LaunchPlan *cli_only_kernel(const Module *module) {
  const LaunchPlan *first = &module->kernels.items[0]->launch;
  if (module->kernels.count == 1)
    return first;
  cli_error("the source has %d kernels; pick one, as in --kernel %s", module->kernels.count,
            first->kernel->name);
  return NULL;
}

const char *cli_simulator_folder(Arena *arena) {
  char program[PATH_MAX] = "";
  char *slash =
      readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? strrchr(program, '/') : NULL;
  if (!slash) {
    cli_error("cannot find the simulator, as /proc/self/exe is unreadable: %s", strerror(errno));
    return NULL;
  }
  return arena_format(arena, "%.*s/../lib/tilec", (int)(slash - program), program);
}

const char *cli_product_name(Arena *arena, const char *names, const Target *target) {
  TargetList named = {0};
  target_list_read(arena, names, target_find_native, &named);
  for (int i = 0; i < named.count; i++)
    if (named.items[i].target == target && named.items[i].chips)
      return named.items[i].spelling;
  return NULL;
}

// The input, the log and the cubin are files with no name, which even an interrupt cannot leave
// behind.
#include "isa/ptx/assembler.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

const char *assembler_program(void) {
  const char *named = getenv("TILEC_PTXAS");
  return named && *named ? named : "ptxas";
}

static void spawn(AssemblerRun *run, const char *const *arguments, const char *text) {
  FILE *input = run->error ? NULL : tmpfile();
  run->log = input ? tmpfile() : NULL;
  if (run->log && fputs(text, input) >= 0 && !fseek(input, 0, SEEK_SET)) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(run->log), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(run->log), STDERR_FILENO);
    run->error =
        posix_spawnp(&run->child, arguments[0], &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
  } else if (!run->error) {
    run->error = errno ? errno : EIO;
  }
  if (input)
    fclose(input);
}

AssemblerRun assembler_start(Arena *arena, const char *ptx, const char *entry, const Target *gpu) {
  AssemblerRun run = {.output = tmpfile()};
  run.error = run.output ? 0 : errno;
  const char *arguments[] = {assembler_program(),
                             arena_format(arena, "-arch=%s", gpu->name),
                             "/dev/stdin",
                             "-o",
                             arena_format(arena, "/dev/fd/%d", run.output ? fileno(run.output) : 0),
                             entry ? "-v" : NULL,
                             "-e",
                             entry,
                             NULL};
  spawn(&run, arguments, ptx);
  return run;
}

// Closes the file. Either may be null.
static void drain(FILE *file, Text *text) {
  if (!file)
    return;
  char block[4096];
  bool is_wanted = text && !fseek(file, 0, SEEK_SET);
  while (is_wanted && !feof(file) && !ferror(file))
    text_append_bytes(text, block, fread(block, 1, sizeof block, file));
  fclose(file);
}

static bool ends_well(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR) // The program around the simulator may have handlers of its own.
      return false;
  return WIFEXITED(status) && !WEXITSTATUS(status);
}

bool assembler_finish(const AssemblerRun *run, Text *log, Text *cubin) {
  bool has_succeeded = !run->error && ends_well(run->child);
  drain(run->log, log);
  drain(run->output, has_succeeded ? cubin : NULL);
  return has_succeeded;
}

const char *assembler_ask(Arena *arena, const char *option) {
  AssemblerRun run = {0};
  Text answer = {.arena = arena};
  spawn(&run, (const char *[]){assembler_program(), option, NULL}, "");
  return assembler_finish(&run, &answer, NULL) ? text_string(&answer) : NULL;
}

// The number before `unit`, as in "168 registers"; -1 if there is none.
static int figure(const char *report, const char *unit) {
  const char *end = strstr(report, unit), *digits = end;
  while (digits && digits > report && digits[-1] >= '0' && digits[-1] <= '9')
    digits--;
  return digits == end ? -1 : (int)strtol(digits, NULL, 10);
}

// The notes from C7510 on each give a reason why "wgmma.mma_async instructions are serialized".
Assembly assembler_read_report(const char *log) {
  const char *entry = strstr(log, "Compiling entry function"); // What it calls may come first.
  const char *report = strstr(entry ? entry : log, "Function properties for");
  if (!report)
    return (Assembly){0};
  Assembly assembly = {figure(report, " registers"), figure(report, " bytes spill stores"),
                       figure(report, " bytes spill loads"),
                       strstr(log, "(C75") && strstr(log, "serialized")};
  bool is_whole =
      assembly.registers > 0 && assembly.spill_store_bytes >= 0 && assembly.spill_load_bytes >= 0;
  return is_whole ? assembly : (Assembly){0};
}

Assembly assembler_describe(Arena *arena, const char *ptx, const char *entry, const Target *gpu) {
  AssemblerRun run = assembler_start(arena, ptx, entry, gpu);
  Text log = {.arena = arena};
  return assembler_finish(&run, &log, NULL) ? assembler_read_report(text_string(&log))
                                            : (Assembly){0};
}

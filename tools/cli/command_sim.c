// tilec sim: runs a program with the simulator as its libcuda.so.1.
#include "tools/cli/cli.h"
#include "tools/lib/time/forecast.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// As shells report them.
enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNALLED = 128 };

extern char **environ;

static volatile sig_atomic_t child;

// We stay until the program has gone, to pass its status on and to remove the hazard file.
static void forward_signal(int number) {
  if (child > 0)
    kill(child, number);
}

static void forward_signals(void) {
  static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
  struct sigaction action = {.sa_handler = forward_signal, .sa_flags = SA_RESTART};
  for (int i = 0; i < COUNT_OF(numbers); i++)
    sigaction(numbers[i], &action, NULL);
}

static int run_program(char **words) {
  pid_t process;
  int error = posix_spawnp(&process, words[0], NULL, NULL, words, environ), status;
  if (error) {
    cli_error("cannot run '%s': %s", words[0], strerror(error));
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
  }
  child = process;
  forward_signals();
  if (waitpid(process, &status, 0) < 0) {
    cli_error("cannot wait for '%s': %s", words[0], strerror(errno));
    return STATUS_FAULT;
  }
  child = 0;
  return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

// The clock finds a product's card by its name. Nothing else needs more than its target.
static const char *name_gpu(const Options *options, const Target *target) {
  bool is_timed = options->wants_time || options->wants_time_only || getenv("TILEC_SIM_TIME") ||
                  getenv("TILEC_SIM_TIME_ONLY");
  const Card *card = is_timed ? forecast_card(cli_task, options->target_names, target) : NULL;
  return card ? forecast_gpu_name(card, target) : target->name;
}

static bool present_simulator(const Options *options) {
  const char *folder = cli_simulator_folder(options->arena), *others = getenv("LD_LIBRARY_PATH");
  if (!folder)
    return false;
  const char *library = arena_format(options->arena, "%s/libcuda.so.1", folder);
  if (access(library, R_OK)) // Else the program would quietly get a real GPU.
    return cli_error("cannot read the simulator, %s: %s", library, strerror(errno));
  if (strpbrk(folder, ":;"))
    return cli_error("the simulator's folder, %s, has a name that LD_LIBRARY_PATH cannot hold",
                     folder);
  setenv("LD_LIBRARY_PATH",
         others && *others ? arena_format(options->arena, "%s:%s", folder, others) : folder, true);
  Text gpus = {.arena = options->arena};
  for (int i = 0; i < options->request.targets.count; i++)
    text_format(&gpus, "%s%s", i ? "," : "", name_gpu(options, options->request.targets.items[i]));
  setenv("TILEC_SIM_TARGET", text_string(&gpus), true);
  if (options->wants_time || options->wants_time_only)
    setenv("TILEC_SIM_TIME", "1", true);
  if (options->wants_time_only)
    setenv("TILEC_SIM_TIME_ONLY", "1", true);
  if (options->wants_stats)
    setenv("TILEC_SIM_STATS", "1", true);
  if (options->wants_unwritten)
    setenv("TILEC_SIM_UNWRITTEN", "1", true);
  return true;
}

static Status present_in_task(const Options *options, const Compilation *none) {
  (void)none;
  return present_simulator(options) ? STATUS_OK : STATUS_FAULT;
}

static Status simulate(const Options *options) {
  if (!cli_check_targets(options, true))
    return STATUS_USAGE;
  if (!options->words.count) {
    cli_error("name the program to run, after --");
    return STATUS_USAGE;
  }
  if (options->wants_time_only && (options->wants_stats || options->wants_unwritten)) {
    cli_error("%s needs the launches to run; use --time in place of --time-only",
              options->wants_stats ? "--stats" : "--unwritten");
    return STATUS_USAGE;
  }
  if (cli_in_task(options, NULL, present_in_task))
    return STATUS_FAULT;
  const char *folder = getenv("TMPDIR");
  char *path = arena_format(options->arena, "%s/tilec-hazards-XXXXXX",
                            folder && *folder == '/' ? folder : "/tmp");
  int hazards = mkstemp(path);
  if (hazards < 0) {
    cli_error("cannot create %s: %s", path, strerror(errno));
    return STATUS_FAULT;
  }
  close(hazards);
  setenv("TILEC_SIM_HAZARD_FILE", path, true);
  char **words = ARENA_ARRAY(options->arena, char *, options->words.count + 1);
  memcpy(words, options->words.items, sizeof *words * (size_t)options->words.count);
  int status = run_program(words);
  struct stat file;
  bool has_hazard = !stat(path, &file) && file.st_size;
  unlink(path);
  // The program's status is not ours to explain: main would take a 2 for wrong usage.
  exit(status ? status : has_hazard ? STATUS_FAULT : STATUS_OK);
}

const Command command_sim = {
    .name = "sim",
    .summary = "run a CUDA driver program on the simulator",
    .synopsis = "--target T[,T...] [--time] [--time-only] [--stats] [--unwritten] -- COMMAND...",
    .description =
        "Runs COMMAND with the simulator as its libcuda.so.1, presenting a GPU of each target T.\n"
        "The program must load PTX through the driver API. Hazards go to standard error.\n"
        "So does each launch's predicted time with --time, and events then measure that time.\n"
        "The exit status is the program's, or 1 if that was 0 and a hazard was found or the\n"
        "program used the CUDA runtime, which cannot run on the simulator.",
    .example = "sim --target sm_90a -- python3 test_kernels.py",
    .groups = TAKES_TARGET | TAKES_STATS | TAKES_PROGRAM | TAKES_WORDS,
    .run = simulate,
};

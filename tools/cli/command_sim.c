// tilec sim: runs a program with the simulator as its libcuda.so.1.
#include "tools/cli/cli.h"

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
  for (int i = 0; i < LENGTH_OF(numbers); i++)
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

static Status set_environment(const Options *options) {
  tilec_result *result = NULL;
  int outcome = tilec_simulator_environment(options->settings, &result);
  Status status = cli_report_result(outcome, result);
  for (int i = 0; tilec_simulator_variable_at(result, i); i++) {
    const tilec_variable *variable = tilec_simulator_variable_at(result, i);
    setenv(variable->name, variable->value, true);
  }
  tilec_result_free(result);
  return status;
}

// An empty file, in which the simulator notes any hazard. Null after reporting a failure.
static const char *create_hazard_file(void) {
  const char *folder = getenv("TMPDIR");
  char *path = cli_format("%s/tilec-hazards-XXXXXX", folder && *folder == '/' ? folder : "/tmp");
  int descriptor = mkstemp(path);
  if (descriptor < 0) {
    cli_error("cannot create %s: %s", path, strerror(errno));
    return NULL;
  }
  close(descriptor);
  return path;
}

static Status simulate(const Options *options) {
  if (!cli_check_targets(options, true))
    return STATUS_USAGE;
  if (!options->word_count) {
    cli_error("name the program to run, after --");
    return STATUS_USAGE;
  }
  Status readiness = set_environment(options);
  if (readiness != STATUS_OK)
    return readiness;
  const char *hazard_path = create_hazard_file();
  if (!hazard_path)
    return STATUS_FAULT;
  setenv("TILEC_SIM_HAZARD_FILE", hazard_path, true);

  int status = run_program(options->words);
  struct stat file;
  bool has_hazard = !stat(hazard_path, &file) && file.st_size;
  unlink(hazard_path);
  if (status) // The program's status is not ours to explain: main would take a 2 for wrong usage.
    exit(status);
  return has_hazard ? STATUS_FAULT : STATUS_OK;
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

// The tilec program: finds the command, parses its options and runs it.
#include "tools/cli/cli.h"
#include "tools/lib/thread.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

static const Command *const commands[] = {
    &command_compile, &command_run,     &command_verify, &command_bench,    &command_compare,
    &command_check,   &command_targets, &command_sim,    &command_compress,
};

static void print_overview(FILE *stream) {
  fputs("usage: tilec COMMAND [ARGUMENT...]\n\n"
        "Compiles a tile program to PTX for NVIDIA GPUs.\n\ncommands:\n",
        stream);
  for (int i = 0; i < COUNT_OF(commands); i++)
    fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
  fputs("\nbuilt-in kernels:", stream);
  for (const Source *builtin = frontend_builtins; builtin->name; builtin++)
    fprintf(stream, " %s", builtin->name);
  fprintf(stream,
          "\n\nexample:\n  tilec %s\n\n"
          "`tilec COMMAND --help` describes a command, and `tilec --version` prints the version.\n",
          commands[0]->example);
}

static void print_help(const Command *command) {
  printf("usage: tilec %s %s\n\n%s\n\noptions:\n", command->name, command->synopsis,
         command->description);
  options_describe(command->groups, stdout);
  printf("\nexample:\n  tilec %s\n", command->example);
}

static Status dispatch(Arena *arena, char **arguments) {
  const char *name = *arguments++;
  bool wants_help = !strcmp(name, "help") || !strcmp(name, "--help") || !strcmp(name, "-h");
  if (wants_help && !*arguments) {
    print_overview(stdout);
    return STATUS_OK;
  }
  if (!strcmp(name, "--version")) {
    printf("tilec %s (LLVM %s)\n", tilec_version(), backend_llvm_version());
    return STATUS_OK;
  }

  const char *names[COUNT_OF(commands)];
  for (int i = 0; i < COUNT_OF(commands); i++)
    names[i] = commands[i]->name;
  int index =
      options_choose(arena, "command", wants_help ? *arguments++ : name, names, COUNT_OF(names));
  if (index < 0)
    return STATUS_USAGE;

  const Command *command = commands[index];
  Options options = {.arena = arena, .settings = tilec_options_new(), .wants_help = wants_help};
  if (!options.settings)
    cli_exit_for_memory();
  Status status = options_parse(&options, command->groups, arguments) ? STATUS_OK : STATUS_USAGE;
  if (status == STATUS_OK && options.wants_help)
    print_help(command);
  else if (status == STATUS_OK)
    status = command->run(&options);
  if (status == STATUS_USAGE)
    fprintf(stderr, "usage: tilec %s %s\n", command->name, command->synopsis);
  tilec_options_free(options.settings);
  return status;
}

typedef struct Invocation {
  char **arguments;
  Status status;
} Invocation;

static void *invoke(void *context) {
  Invocation *invocation = context;
  static jmp_buf on_exhaustion;
  static Arena arena = {.on_exhaustion = &on_exhaustion};
  if (setjmp(on_exhaustion)) {
    cli_error("out of memory");
    return NULL;
  }
  invocation->status = dispatch(&arena, invocation->arguments);
  arena_free(&arena);
  if (fflush(stdout) || ferror(stdout)) {
    cli_error("cannot write to standard output: %s", strerror(errno));
    invocation->status = STATUS_FAULT;
  }
  return NULL;
}

// The evaluator recurses as deep as blocks nest, so a command gets the compiler's kind of stack.
int main(int count, char **arguments) {
  if (count < 2) {
    print_overview(stderr);
    return STATUS_USAGE;
  }
  Invocation invocation = {arguments + 1, STATUS_FAULT};
  pthread_t thread;
  if (!thread_start(&thread, invoke, &invocation)) {
    cli_error("out of memory");
    return STATUS_FAULT;
  }
  sigset_t all; // Signals go to the command, which knows when to hold them.
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  pthread_join(thread, NULL);
  return invocation.status;
}

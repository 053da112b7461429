// The command line, parsed. One table in options.c holds every option, with its help.
#ifndef TOOLS_CLI_OPTIONS_H
#define TOOLS_CLI_OPTIONS_H

#include "tools/cli/memory.h"
#include "tools/lib/program.h"

#include <stdio.h>

typedef enum Status { STATUS_OK, STATUS_FAULT, STATUS_USAGE } Status;

// What a command takes.
typedef enum OptionGroup {
  TAKES_TARGET = 1 << 0,
  TAKES_SOURCE = 1 << 1, // SRC, with the options that say how to compile it.
  TAKES_OUTPUT = 1 << 2,
  TAKES_DEVICE = 1 << 3,
  TAKES_STATS = 1 << 4,
  TAKES_SEED = 1 << 5,
  TAKES_FORMAT = 1 << 6,
  TAKES_BINDINGS = 1 << 7, // NAME=VALUE words.
  TAKES_WORDS = 1 << 8,    // Any other words.
  TAKES_EMIT = 1 << 9,
  TAKES_LISTS = 1 << 10, // Options that compare several values, and a baseline.
  TAKES_QUICK = 1 << 11,
  TAKES_TIMING = 1 << 12,
  TAKES_PROGRAM = 1 << 13, // The options of a program that runs on the simulator.
} OptionGroup;

typedef struct Options {
  // Every option that the library knows, with the NAME=VALUE words and the lists.
  tilec_options *settings;

  // What the commands themselves look at. A string is null if its option was not given.
  const char *source, *output, *emit, *format, *prefix, *baseline, *max_slowdown, *gpu;
  const char *device_name;
  DefineList bindings;
  LIST(char *) words;
  bool wants_help, wants_remarks, wants_stats, wants_tuning, wants_dependent_launch;
  bool wants_cubins, refuses_fallbacks, wants_unwritten, wants_time, wants_time_only, omits_time;

  // Going: these are the library's own, and are copied from `settings`.
  Arena *arena;
  Request request;
  DefineList lists;
  const char *target_names;
  DeviceKind device;
  uint64_t seed;
  bool wants_quick, names_device;
} Options;

// Reads a null-terminated list of arguments. False after reporting wrong usage.
bool options_parse(Options *options, unsigned groups, char **arguments);

void options_describe(unsigned groups, FILE *stream);

// The VALUE of NAME=VALUE, or null.
const char *options_binding(const Options *options, const char *name);

// The index of `word` among `choices`, which may hold nulls; -1 after reporting that `what` is
// unknown.
int cli_choose(const char *what, const char *word, const char *const *choices, int count);

// Going: use cli_choose.
int options_choose(Arena *arena, const char *what, const char *word, const char *const *choices,
                   int count);

#endif

// The commands, and the steps that they share. Whatever fails here has already said why.
#ifndef TOOLS_CLI_CLI_H
#define TOOLS_CLI_CLI_H

#include "tools/cli/files.h"
#include "tools/cli/options.h"
#include "tools/lib/run/resident.h"

// Each is defined in command_NAME.c and listed in main.c.
typedef struct Command {
  const char *name, *summary;
  const char *synopsis, *description, *example;
  unsigned groups; // Of OptionGroup.
  Status (*run)(const Options *options);
} Command;

extern const Command command_compile, command_run, command_verify, command_bench, command_compare,
    command_check, command_targets, command_sim, command_compress;

// Prints `tilec: error: ...` and returns false.
PRINTF_LIKE(1) bool cli_error(const char *format, ...);

// Passes an option on to the library.
bool cli_set(const Options *options, const char *name, const char *value);

// The exit status after a call to the library that has no result. It prints tilec_error.
Status cli_status(int status);

// The same after one that has: it prints the result's messages.
Status cli_report_result(int status, const tilec_result *result);

// Writes a result's files, all or none. `path_of` gives the place for a file's name; if it is null,
// the name is the place.
bool cli_write_files(const Options *options, const tilec_result *result,
                     const char *(*path_of)(const Options *options, const char *name));

// Reads a --format that is text or json.
bool cli_choose_json(const Options *options, bool *wants_json);

// Whether there is a target, and no second one unless `allows_several`.
bool cli_check_targets(const Options *options, bool allows_several);

// Whether an output at `path` leaves SRC alone.
bool cli_spares_source(const Options *options, const char *path);

// Reads SRC: a built-in kernel, a file, or standard input.
bool cli_load_source(const Options *options, Input *source);

// Compiles SRC by the options, prints the diagnostics and any remarks, and passes the program to
// `use`. For the IR alone, which needs no target, first set "emit" to "ir".
Status cli_with_program(const Options *options,
                        Status (*use)(const Options *options, tilec_program *program));

// ---- Going: all below reach past tilec.h. In the library, use task.h, program.h and simulator.h.

void cli_report(Arena *arena, const Diagnostics *diagnostics);
bool cli_read_source(Arena *arena, const char *name, Source *source);
Status cli_with_compilation(const Options *options, Artifact artifact,
                            Status (*use)(const Options *options, const Compilation *compilation));

// The module's only kernel, or null.
const LaunchPlan *cli_only_kernel(const Module *module);

// The folder of the simulated driver, which lies at a fixed place from this program; or null.
const char *cli_simulator_folder(Arena *arena);

// The product by which a list of `names` gives this target, as it is spelt there; or null.
const char *cli_product_name(Arena *arena, const char *names, const Target *target);

// The task that `use` runs in.
extern Task *cli_task;
Status cli_in_task(const Options *options, const Compilation *compilation,
                   Status (*use)(const Options *options, const Compilation *compilation));

#endif

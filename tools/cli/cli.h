// The commands, and the steps that they share. Whatever fails here has already said why.
#ifndef TOOLS_CLI_CLI_H
#define TOOLS_CLI_CLI_H

#include "tools/cli/options.h"
#include "tools/lib/run/device.h"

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

// Until it is called with null, cli_error appends its lines here and prints nothing.
void cli_hold_errors(Text *errors);

void cli_report(Arena *arena, const Diagnostics *diagnostics);

// Whether there is a target, and no second one unless `allows_several`.
bool cli_check_targets(const Options *options, bool allows_several);

bool cli_read_source(Arena *arena, const char *name, Source *source);

// Whether an output at `path` leaves SRC alone.
bool cli_spares_source(const Options *options, const char *path);

// Compiles SRC, prints the diagnostics and any remarks, and passes the result to `use`.
Status cli_with_compilation(const Options *options, Artifact artifact,
                            Status (*use)(const Options *options, const Compilation *compilation));

// The module's only kernel, or null.
const LaunchPlan *cli_only_kernel(const Module *module);

// The folder of the simulated driver, which lies at a fixed place from this program; or null.
const char *cli_simulator_folder(Arena *arena);

// The product by which a list of `names` gives this target, as it is spelt there; or null.
const char *cli_product_name(Arena *arena, const char *names, const Target *target);

// Opens a device and loads a module of PTX into it. Either way, device_close releases it.
bool cli_open_device(Arena *arena, DeviceKind kind, const Module *module, Device *device);

// The same for the simulator as the GPU of that name, which predicts launches and runs none.
bool cli_open_clock(Arena *arena, const char *gpu, const Module *module, Device *device);

#endif

// tilec run: one launch of a kernel on .npy files.
#include "tools/cli/cli.h"

#include <string.h>

// The file that a parameter would be written to, or null.
static const char *output_path(const Options *options, const tilec_parameter *parameter) {
  return parameter->direction == TILEC_IN ? NULL : options_binding(options, parameter->name);
}

// No output may replace the source, what it imports, or another output.
static bool check_output_paths(const Options *options, tilec_program *program) {
  const tilec_kernel *kernel = tilec_kernel_at(program, 0);
  for (int i = 0; tilec_kernel_parameter_at(kernel, i); i++) {
    const tilec_parameter *parameter = tilec_kernel_parameter_at(kernel, i);
    const char *path = output_path(options, parameter);
    if (!path)
      continue;
    if (!tilec_builtin(options->source) && file_is_same(options->source, path))
      return cli_error("'%s' would replace the source", parameter->name);
    if (!cli_spares_imports(program, path))
      return false;
    for (int j = 0; j < i; j++) {
      const tilec_parameter *other = tilec_kernel_parameter_at(kernel, j);
      const char *other_path = output_path(options, other);
      if (other_path && file_is_same(path, other_path))
        return cli_error("'%s' and '%s' would both be written to %s", other->name, parameter->name,
                         path);
    }
  }
  return true;
}

static Status run_program(const Options *options, tilec_program *program) {
  bool has_one_kernel = !tilec_kernel_at(program, 1); // Or else tilec_run refuses.
  if (has_one_kernel && !check_output_paths(options, program))
    return STATUS_USAGE;
  tilec_result *result = NULL;
  int status = tilec_run(options->settings, program, &result);
  size_t printed = 0;
  cli_print_rest(stdout, tilec_result_text(result), &printed);
  Status exit_status = cli_report_result(status, result);
  if (exit_status == STATUS_OK && !cli_write_files(options, result, NULL))
    exit_status = STATUS_FAULT;
  tilec_result_free(result);
  return exit_status;
}

static Status run(const Options *options) {
  const char *device = options->device_name ? options->device_name : "sim";
  bool is_reference = !strcmp(device, "ref");
  bool does_without_target = is_reference && !tilec_options_target(options->settings, 0);
  if (!does_without_target && !cli_check_targets(options, false))
    return STATUS_USAGE;
  if (options->wants_stats && strcmp(device, "sim") != 0) {
    cli_error("--stats counts on the simulator, so it needs --device sim");
    return STATUS_USAGE;
  }
  if ((is_reference && !cli_set(options, "emit", "ir")) || !cli_set(options, "progress", "true"))
    return STATUS_FAULT;
  return cli_with_program(options, run_program);
}

const Command command_run = {
    .name = "run",
    .summary = "run a kernel on .npy files",
    .synopsis = "SRC --target T NAME=FILE.npy... NAME=NUMBER... [--device sim|gpu|ref] [OPTION...]",
    .description =
        "Runs a kernel once, on the simulator, a GPU or the reference evaluator. Each tensor "
        "takes\n"
        "a file and each scalar a number. Dimensions are read off the inputs, values are cast to\n"
        "the parameters' types, and the files of `out` and `inout` tensors are written.",
    .example = "run matmul --target sm_90a a=a.npy b=b.npy c=c.npy",
    .groups = TAKES_SOURCE | TAKES_TARGET | TAKES_BINDINGS | TAKES_DEVICE | TAKES_STATS |
              TAKES_INDEX_CHECK,
    .run = run,
};

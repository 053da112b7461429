// tilec compress: a dense array with 2:4 sparsity becomes the two operands of `expand`.
#include "tools/cli/cli.h"

static bool check_bindings(const Options *options) {
  static const char *const names[] = {"dense", "values", "indices"};
  for (int i = 0; i < options->binding_count; i++)
    if (cli_choose("file", options->bindings[i].name, names, LENGTH_OF(names)) < 0)
      return false;
  for (int i = 0; i < LENGTH_OF(names); i++) {
    const char *path = options_binding(options, names[i]);
    if (!path)
      return cli_error("compress also needs %s=FILE.npy", names[i]);
    for (int j = 0; j < i; j++)
      if (file_is_same(path, options_binding(options, names[j])))
        return cli_error("'%s' and '%s' must be different files", names[j], names[i]);
  }
  return true;
}

static Status compress(const Options *options) {
  if (!check_bindings(options))
    return STATUS_USAGE;
  tilec_result *result = NULL;
  int outcome = tilec_compress(options->settings, &result);
  Status status = cli_report_result(outcome, result);
  if (status == STATUS_OK && !cli_write_files(options, result, options_binding))
    status = STATUS_FAULT;
  tilec_result_free(result);
  return status;
}

const Command command_compress = {
    .name = "compress",
    .summary = "split a 2:4 sparse array into values and indices",
    .synopsis = "dense=FILE.npy values=FILE.npy indices=FILE.npy",
    .description =
        "Reads an array that has at most two values other than zero in each group of four along\n"
        "its last axis, and writes what `expand` and the built-in sparse_matmul take.",
    .example = "compress dense=a.npy values=a_values.npy indices=a_indices.npy",
    .groups = TAKES_BINDINGS,
    .run = compress,
};

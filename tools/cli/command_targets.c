// tilec targets: the matrix of targets, or all that is known of those that a name stands for.
#include "tools/cli/cli.h"

static Status list_targets(const Options *options) {
  bool wants_json = false;
  if (!cli_choose_json(options, &wants_json))
    return STATUS_USAGE;
  const char *name = NULL; // It may come as several words, as in `RTX 3060`.
  for (int i = 0; i < options->word_count; i++)
    name = name ? cli_format("%s %s", name, options->words[i]) : options->words[i];

  tilec_result *result = NULL;
  int outcome = tilec_describe_targets(name, &result);
  Status status = cli_report_result(outcome, result);
  if (status == STATUS_OK)
    fputs(wants_json ? tilec_result_json(result) : tilec_result_text(result), stdout);
  tilec_result_free(result);
  return status;
}

const Command command_targets = {
    .name = "targets",
    .summary = "describe the targets and GPUs",
    .synopsis = "[T] [--format text|json]",
    .description =
        "Prints the matrix of targets against features and types. With T, which is a target,\n"
        "a family, a chip, a product or a list, prints limits, units, features, CUDA releases,\n"
        "and the card that times are predicted for.",
    .example = "targets \"RTX 3060\"",
    .groups = TAKES_FORMAT | TAKES_WORDS,
    .run = list_targets,
};

// tilec verify: every kernel of a source, on every target given, against the reference evaluator.
#include "tools/cli/cli.h"

#include <stdio.h>
#include <string.h>

// How much of a growing result has been printed.
typedef struct Printer {
  size_t messages_printed;
  int findings_printed;
} Printer;

static void print_finding(const tilec_finding *finding) {
  static const char *const labels[] = {[TILEC_VERDICT_SKIPPED] = "skip",
                                       [TILEC_VERDICT_NOTHING] = "ok",
                                       [TILEC_VERDICT_RIGHT] = "ok",
                                       [TILEC_VERDICT_UNSURE] = "unsure",
                                       [TILEC_VERDICT_WRONG] = "FAIL"};
  printf("%-4s %s %s: %s\n", labels[finding->verdict], finding->target,
         finding->entry ? finding->entry : finding->kernel, finding->text);
  fflush(stdout);
}

// The messages go first, as they say why a launch failed.
static void print_news(void *context, const tilec_result *result) {
  Printer *printer = context;
  cli_print_rest(stderr, tilec_result_messages(result), &printer->messages_printed);
  for (; tilec_verify_finding_at(result, printer->findings_printed); printer->findings_printed++)
    print_finding(tilec_verify_finding_at(result, printer->findings_printed));
}

static Status verify_program(const Options *options, tilec_program *program) {
  Printer printer = {0};
  tilec_result *result = NULL;
  int status = tilec_verify(options->settings, program, print_news, &printer, &result);
  print_news(&printer, result);
  tilec_result_free(result);
  return cli_report_result(status, NULL); // Its messages have been printed.
}

static Status verify(const Options *options) {
  if (options->device_name && !strcmp(options->device_name, "ref")) {
    cli_error("verify compares a device with the reference, so it takes --device sim or gpu");
    return STATUS_USAGE;
  }
  if (!cli_check_targets(options, true))
    return STATUS_USAGE;
  return cli_set(options, "progress", "true") ? cli_with_program(options, verify_program)
                                              : STATUS_FAULT;
}

const Command command_verify = {
    .name = "verify",
    .summary = "check compiled kernels against the reference evaluator",
    .synopsis = "SRC --target T[,T...] [NAME=VALUE...] [--device sim|gpu] [--seed N] [OPTION...]",
    .description =
        "Runs every entry of each kernel on random inputs of ragged sizes, and compares the\n"
        "results with the reference evaluator's. Prints a line for each case, and warns of\n"
        "whatever it could not check, such as a branch that never ran. NAME=NUMBER sets a scalar,\n"
        "or a dimension without fixing it at compile time as -D does. NAME=LOW..HIGH keeps one,\n"
        "or a tensor's elements, within a range. NAME=FILE.npy gives a tensor and its shape.",
    .example = "verify attention --target sm_61,sm_80,sm_90a -D CAUSAL=true",
    .groups =
        TAKES_SOURCE | TAKES_TARGET | TAKES_BINDINGS | TAKES_DEVICE | TAKES_SEED | TAKES_QUICK,
    .run = verify,
};

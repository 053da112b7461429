// tilec bench: times a kernel on the GPU, or predicts its time on the simulator.
#include "tools/cli/cli.h"

// How much of a growing result has been printed.
typedef struct Printer {
  bool wants_json;
  size_t messages_printed, text_printed;
} Printer;

static void print_news(void *context, const tilec_result *result) {
  Printer *printer = context;
  cli_print_rest(stderr, tilec_result_messages(result), &printer->messages_printed);
  if (!printer->wants_json)
    cli_print_rest(stdout, tilec_result_text(result), &printer->text_printed);
}

static Status bench(const Options *options) {
  Printer printer = {0};
  if (!cli_choose_json(options, &printer.wants_json) || !cli_check_targets(options, false))
    return STATUS_USAGE;
  Input source;
  if (!cli_load_source(options, &source) || !cli_set(options, "progress", "true"))
    return STATUS_FAULT;
  tilec_result *result = NULL;
  int status = tilec_bench(options->settings, source.name, source.bytes, source.length, print_news,
                           &printer, &result);
  print_news(&printer, result);
  if (status == TILEC_OK && printer.wants_json)
    fputs(tilec_result_json(result), stdout);
  tilec_result_free(result);
  return cli_report_result(status, NULL); // Its messages have been printed.
}

const Command command_bench = {
    .name = "bench",
    .summary = "time a kernel on the GPU, or predict its time",
    .synopsis = "SRC --target T [NAME=VALUE...] [--device gpu|sim] [--format text|json] "
                "[OPTION...]",
    .description =
        "Checks a kernel's result on the machine's GPU, then times it on random data that\n"
        "outgrows L2. With --device sim it needs no GPU: it predicts the time, and says what\n"
        "bounds the kernel and where its warps wait. NAME=NUMBER sets a scalar or a dimension;\n"
        "tiled dimensions default to 4096. NAME=FILE.npy or NAME=LOW..HIGH gives a tensor its\n"
        "values. The FLOP are those of the dots that the kernel runs, on whole tiles. --tune then\n"
        "tries other tiles, stages, warps and clusters, and prints the fastest as flags.",
    .example = "bench matmul --target H100 --device sim M=8192 N=8192 K=8192",
    .groups =
        TAKES_SOURCE | TAKES_TARGET | TAKES_BINDINGS | TAKES_SEED | TAKES_TIMING | TAKES_FORMAT,
    .run = bench,
};

// tilec check: judges a PTX file, and says the least that it needs.
#include "tools/cli/cli.h"

#include <errno.h>
#include <string.h>

static bool read_ptx(const char *path, Input *ptx) {
  if (!input_read_or_stdin(path, TILEC_MOST_PTX_BYTES, ptx))
    return cli_error("cannot read %s: %s", path, strerror(errno));
  return ptx->length <= TILEC_MOST_PTX_BYTES ||
         cli_error("%s passes the limit of %d MiB", path, TILEC_MOST_PTX_BYTES >> 20);
}

static Status check(const Options *options) {
  bool wants_json = false, has_target = tilec_options_target(options->settings, 0);
  if (!cli_choose_json(options, &wants_json) || (has_target && !cli_check_targets(options, false)))
    return STATUS_USAGE;
  if (options->word_count != 1) {
    cli_error("name one PTX file, or - for standard input");
    return STATUS_USAGE;
  }
  Input ptx;
  if (!read_ptx(options->words[0], &ptx))
    return STATUS_FAULT;

  tilec_result *result = NULL;
  int status = tilec_check_ptx(options->settings, ptx.name, ptx.bytes, ptx.length, &result);
  const char *verdict = wants_json ? tilec_result_json(result) : tilec_result_text(result);
  if (!wants_json || !verdict) // The JSON holds the diagnostics itself.
    cli_report_result(status, result);
  if (verdict)
    fputs(verdict, stdout);
  tilec_result_free(result);
  return status == TILEC_OK ? STATUS_OK : STATUS_FAULT;
}

const Command command_check = {
    .name = "check",
    .summary = "judge any PTX file, and say what it needs",
    .synopsis = "FILE.ptx [--target T] [--format text|json]",
    .description =
        "Holds each instruction to the file's .target and .version, and its threads, registers\n"
        "and memory to their limits. With --target, also says whether it loads on that GPU. Ends\n"
        "with the lowest target and version that would serve. It needs no CUDA toolkit.",
    .example = "check kernel.ptx --target \"RTX 3060\"",
    .groups = TAKES_TARGET | TAKES_FORMAT | TAKES_WORDS,
    .run = check,
};

// tilec verify: every kernel of a source, on every target given, against the reference evaluator.
#include "tools/cli/cli.h"
#include "tools/lib/verify/bindings.h"
#include "tools/lib/verify/verify.h"

static void print_finding(void *target_name, const Finding *finding) {
  static const char *const labels[] = {[VERDICT_SKIPPED] = "skip",
                                       [VERDICT_NOTHING] = "ok",
                                       [VERDICT_RIGHT] = "ok",
                                       [VERDICT_UNSURE] = "unsure",
                                       [VERDICT_WRONG] = "FAIL"};
  printf("%-4s %s %s: %s\n", labels[finding->verdict], (const char *)target_name, finding->name,
         finding->text);
  fflush(stdout);
}

// Each kernel gets a fresh context, as a fault leaves one unusable.
static Status verify_one(const Options *options, const Module *module, const LaunchPlan *plan,
                         Diagnostics *diagnostics) {
  Device device;
  Verification verification = {.source = diagnostics->source,
                               .options = &module->options,
                               .plan = plan,
                               .device = &device,
                               .is_simulated = options->device == DEVICE_SIMULATOR,
                               .is_quick = options->wants_quick,
                               .seed = options->seed,
                               .report = print_finding,
                               .context = (void *)module->options.target->name,
                               .diagnostics = diagnostics};
  Status status = bindings_read(options, plan->kernel, &verification.given);
  if (status != STATUS_OK)
    return status;
  bool is_right = cli_open_device(options->arena, options->device, module, &device) &&
                  verify_kernel(options->arena, &verification);
  device_close(&device);
  return is_right ? STATUS_OK : STATUS_FAULT;
}

// What could not be checked comes last, and once for all the targets.
static Status verify_compiled(const Options *options, const Compilation *compilation) {
  if (!bindings_check(options, &compilation->modules.items[0]))
    return STATUS_USAGE;
  Diagnostics diagnostics = {.arena = options->arena, .source = &compilation->source};
  Status worst = STATUS_OK;
  for (int i = 0; i < compilation->modules.count; i++) {
    const Module *module = &compilation->modules.items[i];
    for (int j = 0; j < module->kernels.count && worst != STATUS_USAGE; j++) {
      Status status = verify_one(options, module, &module->kernels.items[j]->launch, &diagnostics);
      if (status > worst)
        worst = status;
    }
  }
  cli_report(options->arena, &diagnostics);
  return worst;
}

static Status verify(const Options *options) {
  if (options->device == DEVICE_REFERENCE) {
    cli_error("verify compares a device with the reference, so it takes --device sim or gpu");
    return STATUS_USAGE;
  }
  return cli_check_targets(options, true)
             ? cli_with_compilation(options, ARTIFACT_PTX, verify_compiled)
             : STATUS_USAGE;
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

// tilec_verify: every kernel of a program, on every target, against the reference evaluator.
//
// series.c orders a kernel's cases. For each, setup.c has search.c choose the sizes and inputs.c
// the values. trial.c runs it on the device and through reference.c, and judge.c compares the two.
// coverage.c lists what the cases should make the source do. Where they did not, steer.c and
// probing.c look for arguments that do, and gaps.c warns of the rest.
#include "tools/lib/compile/program.h"
#include "tools/lib/verify/bindings.h"
#include "tools/lib/verify/series.h"

typedef struct VerifyCall {
  const tilec_program *program;
  Findings findings;
} VerifyCall;

static Device *open_device(Task *task, const Module *module) {
  if (task->options->device == DEVICE_GPU)
    return device_open_gpu(task);
  return device_open_simulator(task, (Simulation){.gpu = module->options.target->name});
}

// Each kernel gets a fresh context, as a fault leaves one unusable.
static bool verify_kernel(Verification verification, const Module *module) {
  Task *task = verification.task;
  if (!bindings_read(task, verification.plan->kernel, &verification.given))
    return false;
  verification.device = open_device(task, module);
  bool is_right = verification.device && device_load(verification.device, &module->plan);
  const LaunchPlan *first = verification.plan;
  for (int i = 0; i < launch_plan_count(first) && is_right; i++) {
    LaunchPlan alone = launch_plan_from(launch_plan_at(first, i)->entries.items[0]);
    verification.plan = &alone;
    is_right = series_run(task->scratch, &verification);
  }
  device_close(verification.device);
  return is_right;
}

// A kernel that fails does not keep the others from being heard.
static bool verify_module(Verification verification, const Module *module) {
  bool is_right = true;
  verification.options = &module->options;
  for (int i = 0; i < module->kernels.count; i++) {
    if (verification.task->status == TILEC_ERROR_USAGE)
      return false;
    verification.plan = &module->kernels.items[i]->launch;
    is_right &= verify_kernel(verification, module);
  }
  return is_right;
}

static bool verify_program(Task *task, void *context) {
  const VerifyCall *call = context;
  if (task->options->device == DEVICE_REFERENCE)
    return task_fail(
        task, TILEC_ERROR_USAGE,
        "verify compares a device with the reference, so it takes --device sim or gpu");
  if (!program_check_compiled(task, call->program, true))
    return false;
  const Compilation *compilation = &call->program->compilation;
  if (!bindings_check(task, &compilation->modules.items[0]))
    return false;

  Diagnostics diagnostics = {.arena = task->scratch, .source = &compilation->source};
  Verification verification = {.task = task,
                               .source = &compilation->source,
                               .findings =
                                   arena_copy(task->arena, &call->findings, sizeof call->findings),
                               .diagnostics = &diagnostics};
  task->data = verification.findings;
  bool is_right = true;
  for (int i = 0; i < compilation->modules.count; i++)
    is_right &= verify_module(verification, &compilation->modules.items[i]);
  task_report(task, &diagnostics); // What could not be checked comes once for all the targets.
  return is_right;
}

int tilec_verify(const tilec_options *options, const tilec_program *program,
                 tilec_callback *callback, void *context, tilec_result **result) {
  VerifyCall call = {program, {.callback = callback, .context = context}};
  return task_run(options, verify_program, &call, result);
}

const tilec_finding *tilec_verify_finding_at(const tilec_result *result, int index) {
  const Findings *findings = task_data(result, verify_program);
  return findings ? ITEM_OR_NULL(findings->list, index) : NULL;
}

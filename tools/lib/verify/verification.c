// Records a kernel's findings, and says how large its cases can afford to be.
#include "tools/lib/verify/verification.h"

#include "tools/lib/verify/findings.h"

// A GPU leaves only the reference evaluator to wait for.
static const double simulator_budget = 4e6, gpu_budget = 3e7, quick_budget = 1e6;
static const double tensor_core_cost = 1.0 / 8;

void verification_report(const Verification *verification, tilec_finding draft) {
  Task *task = verification->task;
  Findings *findings = verification->findings;
  draft.target = verification->options->target->name;
  draft.kernel = verification->plan->kernel->name;
  tilec_finding finding = finding_finish(task->arena, &draft);
  LIST_PUSH(task->arena, &findings->list, finding);
  // For tilec_error. It is no message, as those would then say what the findings do.
  if (finding.verdict == TILEC_VERDICT_WRONG)
    text_format(&task->errors, "%s is wrong on %s: %s\n", finding.kernel, finding.target,
                finding.text);
  if (findings->callback)
    findings->callback(findings->context, task);
}

bool verification_is_simulated(const Verification *verification) {
  return verification->task->options->device == DEVICE_SIMULATOR;
}

double verification_budget(const Verification *verification) {
  if (verification->task->options->wants_quick)
    return quick_budget;
  return verification_is_simulated(verification) ? simulator_budget : gpu_budget;
}

double verification_multiply_add_cost(const Verification *verification) {
  const Kernel *kernel = verification->plan->kernel;
  bool has_tensor_cores = target_has(verification->options->target, FEATURE_MMA_M16N8K8) &&
                          matrix_families_use_tensor_cores(verification->options->matrix);
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_DOT && element_info[op_operand(op, 0)->type.element].bytes > 2)
      has_tensor_cores = false;
  }
  return has_tensor_cores || !verification_is_simulated(verification) ? tensor_core_cost : 1;
}

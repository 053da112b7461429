// Lists the remarks of each kernel of each module, and words them.
#include "tools/lib/compile/explain.h"

static void explain_kernel(Explanation *explanation, Arena *arena, const PlannedKernel *planned,
                           int module, const Source *source) {
  const Kernel *kernel = planned->launch.kernel;
  int first = explanation->remarks.count;
  for (int i = 0; i < planned->remarks.count; i++) {
    const Remark *remark = &planned->remarks.items[i];
    Location at = remark->location.line ? remark->location : kernel->location;
    tilec_remark described = {
        .kind = remark_kind_name(remark->kind),
        .subject = subject_name(remark->subject.kind),
        .reason = reason_name(remark->reason),
        .text = remark_text(arena, remark),
        .pass = remark->pass,
        .module = module,
        .kernel = kernel->name,
        .entry = remark->entry ? remark->entry->name : NULL,
        .line = at.line,
        .column = at.column,
        .parent = remark->parent == NO_REMARK ? -1 : first + remark->parent,
        .file = location_file(at, source)->name,
    };
    LIST_PUSH(arena, &explanation->remarks, described);
  }
}

static void write_remark(Text *text, const Compilation *compilation, const tilec_remark *remark) {
  const Module *module = &compilation->modules.items[remark->module];
  text_format(text, "%s:%d:%d: %s%s: %s%s\n", remark->file, remark->line, remark->column,
              module->options.target->name, module->plan.is_fallback ? " (fallback)" : "",
              remark->parent < 0 ? "" : "  ", remark->text);
}

Explanation explain_compilation(Compilation *compilation) {
  Explanation explanation = {.text.arena = &compilation->arena};
  for (int i = 0; i < compilation->modules.count; i++) {
    const Module *module = &compilation->modules.items[i];
    for (int j = 0; j < module->kernels.count; j++)
      for (int plan = 0; plan < launch_plan_count(&module->kernels.items[j]->launch); plan++)
        explain_kernel(&explanation, &compilation->arena,
                       planned_at(module->kernels.items[j], plan), i, &compilation->source);
  }
  for (int i = 0; i < explanation.remarks.count; i++)
    write_remark(&explanation.text, compilation, &explanation.remarks.items[i]);
  return explanation;
}

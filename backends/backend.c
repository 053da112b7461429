#include "backends/backend.h"

#include "backends/llvm/listing.h"
#include "backends/llvm/module.h"
#include "backends/llvm/release.h"
#include "backends/lower/dump.h"
#include "backends/lower/lower.h"
#include "backends/plan/autos.h"
#include "backends/plan/limits.h"
#include "backends/plan/overrides.h"
#include "backends/plan/search.h"

#include <ctype.h>
#include <string.h>

// The `pass` of the remarks that are made here, around the passes proper.
static const char planner[] = "plan";

static void remark_on_resources(Lowering *lowering) {
  Location location = lowering->kernel->location;
  const Role *converter = lowering_converter(lowering);
  lowering->pass = planner;
  REMARK(
      lowering, REMARK_MEASURED, location,
      {SUBJECT_RESOURCES, .resources = {.warps = lowering->choices.warps,
                                        .has_producer = lowering_producer(lowering) != NULL,
                                        .converting_warps = converter ? converter->warps : 0,
                                        .shared_bytes = lowering->entry.shared_bytes,
                                        .shared_limit = lowering->platform.target->shared_per_block,
                                        .registers = lowering->estimate.registers,
                                        .register_limit = lowering->estimate.register_limit}});
  if (lowering->entry_registers)
    REMARK(lowering, REMARK_MEASURED, location,
           {SUBJECT_ROLE_REGISTERS,
            .registers = {.at_entry = lowering->entry_registers,
                          .producer = lowering_producer(lowering)->registers,
                          .consumers = lowering_main_role(lowering)->registers}});
}

// Null after errors.
static Lowering *add_entry(Arena *arena, PlannedKernel *planned, const BackendOptions *options,
                           Aligned aligned, Diagnostics *diagnostics) {
  const Kernel *kernel = planned->launch.kernel;
  Choices choices = search_choices(arena, kernel, options, aligned);
  Lowering *lowering =
      lowering_new(kernel_copy(arena, kernel), options, choices, &planned->remarks);
  lowering->pass = planner;
  REMARK(lowering, REMARK_CHOSE, kernel->location, {SUBJECT_ENTRY, .kernel = kernel});
  const char *fault = run_and_verify(lowering, all_passes());
  if (fault) {
    diagnose(diagnostics, SEVERITY_ERROR, kernel->location, "internal error: %s", fault);
    return NULL;
  }
  static const char *const endings[] = {
      [ALIGNED_NONE] = "_general", [ALIGNED_STREAMS] = "_any_result", [ALIGNED_ALL] = ""};
  lowering->entry.name = arena_format(arena, "%s%s", kernel->name, endings[aligned]);
  remark_on_resources(lowering);
  LIST_PUSH(arena, &planned->lowerings, lowering);
  LIST_PUSH(arena, &planned->launch.entries, &lowering->entry);
  if (!check_limits(lowering, kernel, diagnostics))
    return NULL;
  // The general entry never has them, so only the aligned one has given them up.
  if (aligned != ALIGNED_NONE && !choices.has_finishing_schedules)
    REMARK(lowering, REMARK_DECLINED, kernel->location, {.kind = SUBJECT_FINISHING},
           {.kind = REASON_CROWDS_PLAN});
  return lowering;
}

static bool has_autos(const Kernel *kernel) {
  for (int i = 0; i < kernel->settings.count; i++)
    if (kernel->settings.items[i].is_auto)
      return true;
  return false;
}

static void remark_on_autos(Arena *arena, PlannedKernel *planned) {
  const Kernel *kernel = planned->launch.kernel;
  Remark remark = {
      REMARK_CHOSE, kernel->location, {SUBJECT_AUTOS, .kernel = kernel}, .pass = planner};
  if (has_autos(kernel))
    remarks_add(arena, &planned->remarks, remark, false);
}

static void remark_on_debugging(Arena *arena, PlannedKernel *planned) {
  WALK_OPS(op, planned->launch.kernel->top) {
    if (op_is(op, DEBUGS)) {
      Remark remark = {REMARK_APPLIED, op->location, {.kind = SUBJECT_DEBUGGING}, .pass = planner};
      remarks_add(arena, &planned->remarks, remark, false);
      return;
    }
  }
}

PlannedKernel *backend_plan(Arena *arena, const KernelSource *source, const BackendOptions *options,
                            Diagnostics *diagnostics) {
  if (!check_options(options, diagnostics))
    return NULL;
  options = arena_copy(arena, options, sizeof *options);
  const Kernel *kernel =
      source->check(source->context, arena, search_autos(arena, source, options), diagnostics);
  if (!kernel)
    return NULL;
  PlannedKernel *planned = ARENA_NEW(arena, PlannedKernel);
  planned->launch.kernel = kernel;
  remark_on_autos(arena, planned);
  remark_on_debugging(arena, planned);
  const Lowering *fastest = add_entry(arena, planned, options, ALIGNED_ALL, diagnostics);
  if (!fastest)
    return NULL;
  bool is_assumed = options->assume_aligned && !fastest->entry.asks_more_than_assumed;
  if (!fastest->entry.conditions.count || is_assumed)
    return planned;
  return add_entry(arena, planned, options, ALIGNED_NONE, diagnostics) ? planned : NULL;
}

// Whether PTX names one of the entry's parameters so.
static bool names_parameter(const char *name, const Entry *entry) {
  static const char infix[] = "_param_";
  size_t length = strlen(entry->name);
  return !strncmp(name, entry->name, length) && !strncmp(name + length, infix, strlen(infix)) &&
         isdigit((unsigned char)name[length + strlen(infix)]);
}

static bool any_debugs(Lowering *const *lowerings, int count) {
  for (int i = 0; i < count; i++)
    if (lowering_has(lowerings[i], OP_PRINT) || lowering_has(lowerings[i], OP_ASSERT))
      return true;
  return false;
}

static bool check_entry_names(Lowering *const *lowerings, int count, Diagnostics *diagnostics) {
  int errors = diagnostics->error_count;
  for (int i = 0; i < count; i++) {
    const Kernel *kernel = lowerings[i]->kernel;
    const char *name = lowerings[i]->entry.name;
    if (!strcmp(name, "vprintf") && any_debugs(lowerings, count))
      diagnose(diagnostics, SEVERITY_ERROR, kernel->location,
               "`print` and `assert` need the name `vprintf` in PTX; rename the kernel");
    for (int j = 0; j < count; j++)
      if ((j < i && !strcmp(name, lowerings[j]->entry.name)) ||
          names_parameter(name, &lowerings[j]->entry))
        diagnose(diagnostics, SEVERITY_ERROR, kernel->location,
                 "kernels `%s` and `%s` both need the name `%s` in PTX; rename one of them",
                 lowerings[j]->kernel->name, kernel->name, name);
  }
  return diagnostics->error_count == errors;
}

static const char *print_lowered(Arena *arena, PlannedKernel *const *kernels, int count) {
  Text text = {.arena = arena};
  for (int i = 0; i < count; i++)
    for (int j = 0; j < kernels[i]->lowerings.count; j++)
      dump_entry(&text, kernels[i]->launch.kernel, kernels[i]->lowerings.items[j]);
  return text_string(&text);
}

const char *backend_emit(Arena *arena, PlannedKernel *const *kernels, int kernel_count,
                         const BackendOptions *options, BackendOutput output, int *ptx_version,
                         Diagnostics *diagnostics) {
  if (output == BACKEND_LOWERED)
    return print_lowered(arena, kernels, kernel_count);
  LIST(Lowering *) all = {0};
  for (int i = 0; i < kernel_count; i++)
    for (int j = 0; j < kernels[i]->lowerings.count; j++)
      LIST_PUSH(arena, &all, kernels[i]->lowerings.items[j]);

  if (!check_entry_names(all.items, all.count, diagnostics))
    return NULL;
  Platform platform = {options->target, 0};
  const char *text = llvm_compile(arena, options->target, all.items, all.count, output,
                                  &platform.ptx_version, diagnostics);
  if (!text || output != BACKEND_PTX)
    return text;
  *ptx_version = platform.ptx_version = larger(platform.ptx_version, options->ptx_version);
  return listing_finish(arena, all.items, all.count, platform, text);
}

const char *backend_pass_name(int index) {
  Passes passes = all_passes();
  return index < passes.count ? passes.items[index].name : NULL;
}

const char *backend_llvm_version(void) {
  return llvm_version();
}

// One target's part of a compilation: plan each kernel, then emit them together.
#include "tools/lib/compile/module.h"

#include "backends/host/json.h"
#include "backends/plan/autos.h"
#include "ir/print.h"
#include "isa/check/check.h"
#include "isa/ptx/digest.h"
#include "isa/targets/hardware.h"
#include "support/source.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

// The value of every `auto` when there is no target to choose for, rounded up to its step.
enum { UNTARGETED_AUTO = 32 };

// Products without tensor cores take much code, and gain little from tiles that fit closely. The
// ways in which tensors may lie share the plans, and each should have half of the usual number.
static int default_plans(const BackendOptions *options) {
  bool has_tensor_cores =
      options->target && card_typical(options->target)->chip->tensor_cores.count;
  int usual = has_tensor_cores ? DEFAULT_PLANS : 2 * DEFAULT_PLANS / 3, plans = usual / 2;
  for (int i = 0; i < options->views.count && plans < LAUNCHER_MAX_PLANS; i++)
    plans <<= options->views.items[i].is_optional;
  return smaller(larger(plans, usual), LAUNCHER_MAX_PLANS);
}

void module_start(Module *module, const Source *source, BackendOptions options,
                  const Target *target) {
  options.target = target;
  if (!options.plans)
    options.plans = options.joins_plans ? 1 : default_plans(&options);
  options.verifies_passes = getenv("TILEC_VERIFY_PASSES") != NULL;
  *module =
      (Module){.options = options, .diagnostics = {.arena = &module->arena, .source = source}};
}

void module_clear(Module *module) {
  arena_free(&module->arena);
#ifdef __GLIBC__
  malloc_trim(0); // It would keep the pages for one thread, while others spend the budget again.
#endif
  module_start(module, module->diagnostics.source, module->options, module->options.target);
}

static Kernel *check_kernel(void *context, Arena *arena, const int *autos,
                            Diagnostics *diagnostics) {
  const ChosenKernel *chosen = context;
  return frontend_check(arena, chosen->program, chosen->index, chosen->defines, autos, diagnostics);
}

static KernelSource source_of(Arena *arena, ChosenKernel *chosen) {
  int count = frontend_auto_count(chosen->program, chosen->index, chosen->defines);
  int *steps = ARENA_ARRAY(arena, int, count);
  for (int i = 0; i < count; i++)
    steps[i] = frontend_auto_step(chosen->program, chosen->index, chosen->defines, i);
  return (KernelSource){check_kernel, chosen, count, steps};
}

static PlannedKernel *plan_kernel(Module *module, ChosenKernel *chosen) {
  Arena *arena = &module->arena;
  KernelSource source = source_of(arena, chosen);
  if (module->options.target)
    return backend_plan(arena, &source, &module->options, &module->diagnostics);
  int *autos = ARENA_ARRAY(arena, int, source.auto_count);
  for (int i = 0; i < source.auto_count; i++)
    autos[i] = round_up(UNTARGETED_AUTO, larger(source.steps[i], 1));
  PlannedKernel *planned = ARENA_NEW(arena, PlannedKernel);
  planned->launch.kernel = check_kernel(chosen, arena, autos, &module->diagnostics);
  return planned->launch.kernel ? planned : NULL;
}

// After a kernel fails, the others are still planned for their messages, while that is quick.
static bool plan_module(Module *module, const ChosenKernels *chosen) {
  bool all_planned = true;
  for (int i = 0; i < chosen->count; i++) {
    if (!all_planned && module->arena.work >= MOST_PLANNING_WORK)
      break;
    module->location = frontend_kernel_location(chosen->items[i].program, chosen->items[i].index);
    PlannedKernel *planned = plan_kernel(module, &chosen->items[i]);
    if (planned)
      LIST_PUSH(&module->arena, &module->kernels, planned);
    all_planned &= planned != NULL;
  }
  return all_planned;
}

static const char *print_module(Arena *arena, const Module *module) {
  Text text = {.arena = arena};
  for (int i = 0; i < module->kernels.count; i++) {
    text_append(&text, i ? "\n" : "");
    ir_print(&text, module->kernels.items[i]->launch.kernel, NULL);
  }
  return text_string(&text);
}

// The finished PTX is held to the same rules as anyone's.
static bool is_legal(Module *module, Arena *scratch, const char *ptx) {
  Source source = ptx_digest(scratch, ptx);
  Diagnostics found = {.arena = scratch, .source = &source};
  check_ptx(&found, NULL);
  for (int i = 0; i < found.list.count; i++)
    if (found.list.items[i].severity == SEVERITY_ERROR) {
      diagnose(&module->diagnostics, SEVERITY_ERROR, (Location){0},
               "internal error: line %d of the generated PTX is illegal: %s",
               found.list.items[i].location.line, found.list.items[i].message);
      return false;
    }
  return true;
}

// Once the first plans have set the version of PTX, the others keep to it. So a driver that loads
// one loads them all.
static BackendOptions options_at_version(const Module *module) {
  BackendOptions options = module->options;
  options.ptx_version = larger(options.ptx_version, module->plan.ptx_version);
  return options;
}

// Emitting takes several times the memory of its text, and only the text is kept.
static const char *emit_code(Module *module, PlannedKernel *const *plans, int count,
                             BackendOutput output) {
  Arena *scratch = arena_open_scratch(&module->arena);
  BackendOptions options = options_at_version(module);
  const char *code = backend_emit(scratch, plans, count, &options, output,
                                  &module->plan.ptx_version, &module->diagnostics);
  bool is_sound = code && (output != BACKEND_PTX || is_legal(module, scratch, code));
  const char *kept = is_sound ? arena_string(&module->arena, code, strlen(code)) : NULL;
  arena_close_scratch(&module->arena);
  return kept;
}

static BackendOutput output_for(Artifact artifact) {
  switch (artifact) {
  case ARTIFACT_LOWERED: return BACKEND_LOWERED;
  case ARTIFACT_LLVM: return BACKEND_LLVM;
  default: return BACKEND_PTX; // The other artifacts hold PTX, or are made from it.
  }
}

static bool add_image(Module *module, PlannedKernel *const *plans, int count,
                      BackendOutput output) {
  Image image = {.ptx = emit_code(module, plans, count, output)};
  LIST_PUSH(&module->arena, &module->plan.images, image);
  return image.ptx != NULL;
}

typedef LIST(PlannedKernel *) Plans;

// Gives all of the kernels' plans, or false after errors.
static bool add_plans(Module *module, const ChosenKernels *chosen, Plans *all) {
  BackendOptions options = options_at_version(module);
  for (int i = 0; i < module->kernels.count; i++) {
    PlannedKernel *first = module->kernels.items[i];
    KernelSource source = source_of(&module->arena, &chosen->items[i]);
    module->location = first->launch.kernel->location;
    if (!backend_add_plans(&module->arena, first, &source, &options, &module->diagnostics))
      return false;
    for (int j = 0; j < launch_plan_count(&first->launch); j++)
      LIST_PUSH(&module->arena, all, planned_at(first, j));
  }
  return true;
}

static bool emit_images(Module *module, const ChosenKernels *chosen, BackendOutput output) {
  const BackendOptions *options = &module->options;
  bool has_others = options->plans > 1 || options->views.count;
  if (!add_image(module, module->kernels.items, module->kernels.count,
                 has_others ? BACKEND_PTX : output))
    return false;
  Plans all = {0};
  if (!has_others || !add_plans(module, chosen, &all))
    return !has_others;
  if (options->joins_plans) {
    module->plan.images.count = 0;
    return add_image(module, all.items, all.count, output);
  }
  for (int i = 0; i < all.count; i++) {
    if (!all.items[i]->launch.number)
      continue;
    all.items[i]->launch.image = module->plan.images.count;
    if (!add_image(module, &all.items[i], 1, output))
      return false;
  }
  return true;
}

static const char *emit_module(Module *module, const ChosenKernels *chosen, Artifact artifact) {
  Arena *arena = &module->arena;
  if (artifact == ARTIFACT_IR)
    return print_module(arena, module);
  ModulePlan *plan = &module->plan;
  plan->target = module->options.target;
  if (!emit_images(module, chosen, output_for(artifact)))
    return NULL;
  for (int i = 0; i < module->kernels.count; i++)
    LIST_PUSH(arena, &plan->kernels, &module->kernels.items[i]->launch);
  if (artifact != ARTIFACT_JSON)
    return module_plan_ptx(plan);
  const char *json = plan_to_json(arena, plan);
  module->is_out_of_memory = !json;
  return json;
}

const Source *module_import_numbered(Arena *arena, const Module *module, const Entry *entry,
                                     int number) {
  const char *opening = arena_format(arena, "\n\t.file\t%d \"", number);
  const char *name =
      module->imports.count ? strstr(module_entry_ptx(module, entry), opening) : NULL;
  if (!name)
    return NULL;
  name += strlen(opening);
  name = arena_string(arena, name, strcspn(name, "\""));
  for (int i = 0; i < module->imports.count; i++)
    if (!strcmp(name, source_ascii_name(arena, module->imports.items[i], true)))
      return module->imports.items[i];
  return NULL;
}

// False if the module's arena is exhausted.
static bool plan_and_emit(Module *module, const ChosenKernels *chosen, Artifact artifact) {
  jmp_buf on_exhaustion;
  module->arena.on_exhaustion = &on_exhaustion;
  if (setjmp(on_exhaustion))
    return false;
  if (plan_module(module, chosen))
    module->text = emit_module(module, chosen, artifact);
  return true;
}

// Drops all that the module held, to leave room for the other targets. False if there is no memory
// even for the message.
static bool refuse_for_size(Module *module, size_t limit) {
  Location location = module->location;
  module_clear(module);
  module->is_too_large = true;
  jmp_buf on_exhaustion;
  module->arena.on_exhaustion = &on_exhaustion;
  if (setjmp(on_exhaustion))
    return false;
  diagnose_with_advice(
      &module->diagnostics, SEVERITY_ERROR, location,
      "use a `for` loop for what repeats, or compile fewer kernels or targets at a time",
      "with this kernel, the file passes the limit of %zu MiB of the compiler's memory",
      limit >> 20);
  return true;
}

void module_compile(Module *module, const ChosenKernels *chosen, Artifact artifact,
                    ArenaBudget *budget) {
  locale_t outer = text_enter_c_locale();
  Arena *arena = &module->arena;
  arena->budget = budget;
  module->imports = frontend_imports(chosen->items[0].program);
  if (!plan_and_emit(module, chosen, artifact))
    module->is_out_of_memory = true;
  arena_close_scratch(arena);
  if (arena->is_over_budget)
    module->is_out_of_memory = !refuse_for_size(module, budget->limit);
  arena->on_exhaustion = NULL;
  text_leave_c_locale(outer);
}

// Makes a kernel's plans, and lowers their entries.
#include "backends/backend.h"

#include "backends/lower/lower.h"
#include "backends/plan/autos.h"
#include "backends/plan/limits.h"
#include "backends/plan/overrides.h"
#include "backends/plan/plans.h"
#include "backends/plan/search.h"
#include "backends/plan/views.h"
#include "ir/retiling.h"
#include "ir/steps.h"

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

static const char *name_entry(Arena *arena, const LaunchPlan *plan, Aligned aligned) {
  static const char *const endings[] = {
      [ALIGNED_NONE] = "_general", [ALIGNED_STREAMS] = "_any_result", [ALIGNED_ALL] = ""};
  const char *number = plan->number ? arena_format(arena, "_plan%d", plan->number) : "";
  return arena_format(arena, "%s%s%s", plan->kernel->name, number, endings[aligned]);
}

// Null after errors.
static Lowering *add_entry(Arena *arena, PlannedKernel *planned, const BackendOptions *options,
                           Choices choices, Diagnostics *diagnostics) {
  const Kernel *kernel = planned->launch.kernel;
  Lowering *lowering =
      lowering_new(kernel_copy(arena, kernel), options, choices, &planned->remarks);
  lowering->pass = planner;
  REMARK(lowering, REMARK_CHOSE, kernel->location, {SUBJECT_ENTRY, .kernel = kernel});
  const char *fault = run_and_verify(lowering, all_passes());
  if (fault) {
    diagnose(diagnostics, SEVERITY_ERROR, kernel->location, "internal error: %s", fault);
    return NULL;
  }
  lowering->entry.name = name_entry(arena, &planned->launch, choices.aligned);
  lowering->entry.plan = &planned->launch;
  remark_on_resources(lowering);
  LIST_PUSH(arena, &planned->lowerings, lowering);
  LIST_PUSH(arena, &planned->launch.entries, &lowering->entry);
  if (!check_limits(lowering, kernel, diagnostics))
    return NULL;
  // The general entry never has them, so only the aligned one has given them up.
  if (choices.aligned != ALIGNED_NONE && !choices.has_finishing_schedules)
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

static void remark_on_plan(Arena *arena, PlannedKernel *planned) {
  const LaunchPlan *plan = &planned->launch;
  Remark remark = {
      REMARK_CHOSE, plan->kernel->location, {SUBJECT_PLAN, .plan = plan}, .pass = planner};
  if (plan->number || plan->expected.sizes || kernel_has_views(plan->kernel))
    remarks_add(arena, &planned->remarks, remark, false);
}

// ---- Plans that take any tensors

// What the plans for one way in which the tensors lie are made from.
typedef struct Planning {
  Arena *arena;
  const KernelSource *source;
  const BackendOptions *options;
  Diagnostics *diagnostics;
} Planning;

// With no entries yet. Null after errors.
static PlannedKernel *start_plan(const Planning *planning, const int *autos, Expectation expected,
                                 int number) {
  Arena *arena = planning->arena;
  const KernelSource *source = planning->source;
  const Kernel *kernel = source->check(source->context, arena, autos, planning->diagnostics);
  if (!kernel)
    return NULL;
  PlannedKernel *planned = ARENA_NEW(arena, PlannedKernel);
  planned->autos = autos;
  planned->launch = (LaunchPlan){.kernel = kernel, .expected = expected, .number = number};
  remark_on_plan(arena, planned);
  remark_on_autos(arena, planned);
  return planned;
}

static Lowering *search_and_add_entry(const Planning *planning, PlannedKernel *planned,
                                      Aligned aligned) {
  Choices choices = search_choices(planning->arena, planned->launch.kernel, planning->options,
                                   (Aim){aligned, planned->launch.expected});
  return add_entry(planning->arena, planned, planning->options, choices, planning->diagnostics);
}

// How many of the entry's conditions one that asks only `aligned` would have too, of those that
// the general entry has not.
static int count_shared_conditions(const Lowering *lowering, Aligned aligned) {
  const bool *may_ask = find_askable_tensors(lowering->kernel, aligned);
  int count = 0;
  for (int i = 0; i < lowering->entry.conditions.count; i++) {
    const Condition *condition = &lowering->entry.conditions.items[i];
    bool is_declared = lowering->kernel->parameters.items[condition->parameter].alignment > 0;
    count += may_ask[condition->parameter] || (is_declared && condition->is_mapped);
  }
  return count;
}

// An entry between the first and the general one is worth its code only where it keeps a producer,
// which the general entry cannot have, and has the registers for the accesses that TMA then leaves.
static bool may_gain_by_middle_entry(const Lowering *fastest) {
  enum { SPARE_REGISTERS = 24 };
  return lowering_producer(fastest) && !fastest->options->assume_aligned &&
         fastest->estimate.registers + SPARE_REGISTERS <= fastest->estimate.register_limit;
}

// Each entry asks less than the one before.
static bool add_entries(const Planning *planning, PlannedKernel *planned) {
  const Lowering *fastest = search_and_add_entry(planning, planned, ALIGNED_ALL);
  if (!fastest)
    return false;
  int conditions = count_shared_conditions(fastest, ALIGNED_ALL);
  if (!conditions || (planning->options->assume_aligned && !fastest->entry.asks_more_than_assumed))
    return true;
  bool needs_middle = may_gain_by_middle_entry(fastest) &&
                      count_shared_conditions(fastest, ALIGNED_STREAMS) < conditions;
  if (needs_middle && !search_and_add_entry(planning, planned, ALIGNED_STREAMS))
    return false;
  return search_and_add_entry(planning, planned, ALIGNED_NONE);
}

// The heading is the same whatever the `auto`s, so any that the checker takes serve to read it.
static Expectation expect_launch(const Planning *planning) {
  const KernelSource *source = planning->source;
  if (!planning->options->sizes.count)
    return (Expectation){0};
  Diagnostics ignored = {.arena = planning->arena};
  const int *autos = search_autos(planning->arena, source, planning->options, (Expectation){0});
  const Kernel *kernel = source->check(source->context, planning->arena, autos, &ignored);
  return kernel ? expect_first_launch(planning->arena, kernel, planning->options)
                : (Expectation){0};
}

// No launch could keep an `align` that a fixed length of the rows breaks.
static bool check_alignments(const Kernel *kernel, Diagnostics *diagnostics) {
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *tensor = &kernel->parameters.items[i];
    const Value *length =
        tensor->alignment ? tensor->shape[parameter_stored_axis(tensor, tensor->rank - 1)] : NULL;
    if (!length || !value_is(length, OP_CONSTANT) ||
        (int64_t)length->op->number * element_info[tensor->element].bits %
                (INT64_C(8) * tensor->alignment) ==
            0)
      continue;
    diagnose(diagnostics, SEVERITY_ERROR, tensor->location,
             "`%s` has `align %d`, but its rows of %.0f elements are no multiple of %d bytes",
             tensor->name, tensor->alignment, length->op->number, tensor->alignment);
    return false;
  }
  return true;
}

PlannedKernel *backend_plan(Arena *arena, const KernelSource *source, const BackendOptions *options,
                            Diagnostics *diagnostics) {
  if (!check_options(options, diagnostics))
    return NULL;
  options = arena_copy(arena, options, sizeof *options);
  Planning planning = {arena, source_with_views(arena, source, options, 0), options, diagnostics};
  Expectation expected = expect_launch(&planning);
  const int *autos = search_autos(arena, planning.source, options, expected);
  PlannedKernel *planned = start_plan(&planning, autos, expected, 0);
  if (!planned || !check_alignments(planned->launch.kernel, diagnostics) ||
      !count_ways_to_lie(planned->launch.kernel, options, diagnostics))
    return NULL;
  remark_on_debugging(arena, planned);
  return add_entries(&planning, planned) ? planned : NULL;
}

// ---- Plans for other sizes

static void enlist(Arena *arena, PlannedKernel *first, PlannedKernel *other) {
  LIST_PUSH(arena, &first->others, other);
  LIST_PUSH(arena, &first->launch.others, &other->launch);
}

// The proposal is in memory that will not last.
static bool add_optional_plan(const Planning *planning, PlannedKernel *first,
                              const Proposal *proposal) {
  Arena *arena = planning->arena;
  Choices choices = proposal->choices;
  size_t size_bytes = sizeof(int) * (size_t)proposal->kernel->dimensions.count;
  choices.expected.sizes = arena_copy(arena, choices.expected.sizes, size_bytes);
  const int *autos =
      arena_copy(arena, proposal->autos, sizeof(int) * (size_t)planning->source->auto_count);
  Diagnostics own = {.arena = arena}; // Its warnings would only repeat the first plan's.
  Planning quiet = {arena, planning->source, planning->options, &own};
  PlannedKernel *planned =
      start_plan(&quiet, autos, choices.expected, launch_plan_count(&first->launch));
  Lowering *lowering = planned ? add_entry(arena, planned, planning->options, choices, &own) : NULL;
  if (!lowering) {
    diagnostics_copy(planning->diagnostics, &own);
    return false;
  }
  lowering->entry.outlook = proposal->outlook;
  planned->launch.steps = ir_count_steps(arena, planned->launch.kernel);
  planned->launch.is_optional = true;
  enlist(arena, first, planned);
  return true;
}

// A kernel's messages name the grid point, which would differ from plan to plan.
static bool debugs(const Kernel *kernel) {
  return block_has(kernel->top, OP_PRINT) || block_has(kernel->top, OP_ASSERT);
}

static bool add_optional_plans(const Planning *planning, PlannedKernel *first, PlannedKernel *whole,
                               int most) {
  const Kernel *kernel = whole->launch.kernel;
  const BackendOptions *options = planning->options;
  if (most < 1 || debugs(kernel))
    return true;
  Arena *scratch = arena_open_scratch(planning->arena);
  Proposer proposer = {scratch, planning->source, options,
                       .samples = draw_samples(scratch, kernel, options)};
  for (int i = 0; i < whole->lowerings.count; i++) {
    Lowering *lowering = whole->lowerings.items[i];
    lowering->entry.outlook =
        propose_given(&proposer, whole->autos, kernel, lowering->choices)->outlook;
  }
  whole->launch.steps = ir_count_steps(planning->arena, kernel);
  Proposals chosen = choose_plans(&proposer, most);
  if (proposer.keeps_autos) {
    Remark remark = {REMARK_DECLINED,
                     kernel->location,
                     {.kind = SUBJECT_PLAN},
                     {.kind = REASON_RESULTS_NEED_AUTOS},
                     .pass = planner};
    remarks_add(planning->arena, &whole->remarks, remark, false);
  }
  bool is_sound = true;
  for (int i = 0; i < chosen.count && is_sound; i++)
    is_sound = add_optional_plan(planning, first, chosen.items[i]);
  arena_close_scratch(planning->arena);
  return is_sound;
}

// Its own, unless those would change the results.
static const int *choose_autos_of_way(const Planning *planning, const PlannedKernel *first) {
  Arena *arena = planning->arena;
  const KernelSource *source = planning->source;
  const int *autos = search_autos(arena, source, planning->options, first->launch.expected);
  Diagnostics ignored = {.arena = arena};
  const Kernel *kernel = source->check(source->context, arena, autos, &ignored);
  return kernel && ir_is_retiling(arena, first->launch.kernel, kernel) ? autos : first->autos;
}

bool backend_add_plans(Arena *arena, PlannedKernel *first, const KernelSource *source,
                       const BackendOptions *options, Diagnostics *diagnostics) {
  options = arena_copy(arena, options, sizeof *options);
  int ways = count_ways_to_lie(first->launch.kernel, options, diagnostics);
  for (int way = 0; way < ways; way++) {
    Planning planning = {arena, source_with_views(arena, source, options, way), options,
                         diagnostics};
    PlannedKernel *whole = first;
    if (way > 0) {
      whole = start_plan(&planning, choose_autos_of_way(&planning, first), first->launch.expected,
                         launch_plan_count(&first->launch));
      if (!whole || !add_entries(&planning, whole))
        return false;
      enlist(arena, first, whole);
    }
    if (!add_optional_plans(&planning, first, whole, options->plans / ways - 1))
      return false;
  }
  return true;
}

// The order of the cases. Each entry runs those of cases.h that suit its kernel. A case is then
// steered to each branch, loop or access that has not run. Edge cases follow while an allowance
// lasts, and cases for the other goals. Each dimension is then made zero in turn. Last come extreme
// values, for the goals on data that are left.
#include "tools/lib/verify/series.h"

#include "tools/lib/verify/choices.h"
#include "tools/lib/verify/gaps.h"
#include "tools/lib/verify/probing.h"
#include "tools/lib/verify/setup.h"
#include "tools/lib/verify/steer.h"

enum {
  STEERING_EFFORT = 3000000, // For each entry; see Steering.
  STEERED_BUDGETS = 32,      // The most that a steered case may cost.
  MOST_WIDE_STEERINGS = 8,   // Of an entry. Later ones start from small sizes.
  MOST_OPTIONAL_CASES = 12,  // The cases of an entry for goals that are not required.
};

// The allowance for edge cases is this fraction of what the first ones cost, taken as 1 to 3
// budgets.
static const double allowed_fraction = 0.5, quick_fraction = 0.125, most_counted_budgets = 3;

// The cases that every entry starts with; cases.h describes them.
enum { DEEP, WIDE, SMALL, NEGATIVE, LARGE, HINTED, SPECIAL, FIRST_CASES };

static bool has_open_dimension(const Verification *verification) {
  for (int i = 0; i < verification->plan->kernel->dimensions.count; i++)
    if (isnan(verification->given.sizes[i]))
      return true;
  return false;
}

typedef enum Steered { STEERED_MISSED, STEERED_RIGHT, STEERED_WRONG } Steered;

// Runs a case that reaches a goal, if one is found from `start` that costs no more than `limit`.
static Steered run_steered_case(Progress *progress, Steering *steering, const Goal *goal,
                                const Outcome *start, Reach reach, double limit) {
  steering->cost_limit = limit;
  Given found;
  if (!start->has_run || !steer_to(progress->arena, steering, goal, start->sizes, &found))
    return STEERED_MISSED;
  return progress_run_case(progress, &steered_case, &found, reach, goal->op).has_failed
             ? STEERED_WRONG
             : STEERED_RIGHT;
}

// The earlier case that a search for small sizes starts from.
static const Outcome *small_start(const Outcome *first) {
  return first[SMALL].has_run ? &first[SMALL] : &first[WIDE];
}

static Steered run_small_steered_case(Progress *progress, Steering *steering, const Goal *goal,
                                      const Outcome *first) {
  const Outcome *start = small_start(first);
  double limit = 2 * start->cost + STEERED_BUDGETS * verification_budget(progress->verification);
  return run_steered_case(progress, steering, goal, start, REACH_SMALL, limit);
}

// Each is tried at full size first, as far as that can be afforded.
static bool run_required_goals(Progress *progress, Steering *steering, const Outcome *first) {
  double wide_limit = 2 * first[WIDE].cost + verification_budget(progress->verification);
  int wide_count = 0;
  for (int i = 0; i < progress->coverage.goals.count; i++) {
    Goal goal = progress->coverage.goals.items[i];
    if (!first[WIDE].entry) // Its grid was empty.
      goal.causes = causes_joined(goal.causes, progress->coverage.grid_causes);
    if (!goal.is_required || goal_is_for_warning(&progress->coverage, i) ||
        !steer_can_move(steering->kernel, steering->given, &goal))
      continue;
    Steered steered = STEERED_MISSED;
    if (progress->reaches[i] < REACH_FULL && goal_needs_output(&goal) &&
        wide_count < MOST_WIDE_STEERINGS)
      steered = run_steered_case(progress, steering, &goal, &first[WIDE], REACH_FULL, wide_limit);
    if (steered == STEERED_RIGHT)
      wide_count++;
    if (steered == STEERED_MISSED && progress->reaches[i] == REACH_NONE)
      steered = run_small_steered_case(progress, steering, &goal, first);
    if (steered == STEERED_WRONG)
      return false;
  }
  return true;
}

// All of a tile is tried first, as a few of its elements may lie outside the tensors.
static bool run_large_goals(Progress *progress, Steering *steering, const Outcome *first) {
  for (int i = 0; i < progress->coverage.goals.count; i++) {
    Goal goal = progress->coverage.goals.items[i];
    if (!goal.may_be_large || progress->reaches[i] != REACH_NONE ||
        !steer_can_move(steering->kernel, steering->given, &goal))
      continue;
    goal.is_whole = op_decides_on_tiles(goal.op);
    Steered steered = run_small_steered_case(progress, steering, &goal, first);
    if (steered == STEERED_MISSED && goal.is_whole) {
      goal.is_whole = false;
      steered = run_small_steered_case(progress, steering, &goal, first);
    }
    if (steered == STEERED_WRONG)
      return false;
  }
  return true;
}

static bool run_huge_case(Progress *progress) {
  for (int i = 0; i < progress->plan.kernel->parameters.count; i++)
    progress->needs_huge_values |= progress_has_one_value(progress, i);
  return !progress->needs_huge_values ||
         !progress_run_case(progress, &huge_case, &progress->verification->given, REACH_SMALL, NULL)
              .has_failed;
}

static const Outcome *likeliest_start(const Goal *goal, const Outcome *first) {
  if (goal->event == EVENT_FILLS)
    return &first[WIDE];
  if (goal->event == EVENT_WRAPS_RING || !first[SMALL].has_run)
    return &first[DEEP];
  return &first[SMALL];
}

// What a parameter decides gets its cases whatever the allowance. The grid's do not.
static bool run_other_goals(Progress *progress, Steering *steering, const Outcome *first,
                            double allowance) {
  double budget = verification_budget(progress->verification);
  int count = 0;
  for (int i = 0; i < progress->coverage.goals.count && count < MOST_OPTIONAL_CASES; i++) {
    const Goal *goal = &progress->coverage.goals.items[i];
    if (goal->is_required || goal->may_be_large || progress->reaches[i] != REACH_NONE ||
        !steer_can_move(steering->kernel, steering->given, goal))
      continue;
    if (goal->event == EVENT_LONG_AXIS && progress->reached[i]) // Too costly for each entry.
      continue;
    const Outcome *start = likeliest_start(goal, first);
    double limit = start->cost + budget / 2;
    if (goal->op->code == OP_GRID)
      limit = goal->event == EVENT_LONG_AXIS ? 1.5 * allowance : allowance / 2;
    Steered steered = run_steered_case(progress, steering, goal, start, REACH_SMALL, limit);
    if (steered == STEERED_WRONG)
      return false;
    count += steered == STEERED_RIGHT;
  }
  return true;
}

static bool run_edge_cases(Progress *progress, double most_spent) {
  const Verification *verification = progress->verification;
  double budget = verification_budget(verification), start = progress->spent;
  for (int i = 0; i < EDGE_CASES && progress->spent < most_spent; i++) {
    Case kind =
        edge_case(i, (most_spent - start) / 3 / budget, (most_spent - progress->spent) / budget);
    bool has_new_values = inputs_differ(progress->arena, progress->plan.kernel, kind.values);
    if (!has_new_values)
      kind.values = VALUES_REAL;
    if ((has_new_values || has_open_dimension(verification)) &&
        progress_run_case(progress, &kind, &verification->given, REACH_SMALL, NULL).has_failed)
      return false;
  }
  return true;
}

// False at the first that is wrong.
static bool run_first_cases(Progress *progress, Outcome *outcomes) {
  const Verification *verification = progress->verification;
  const Kernel *kernel = verification->plan->kernel;
  const Given *given = &verification->given;
  bool has_sizes = has_open_dimension(verification);
  int integers = scalars_count(kernel, given, false), reals = scalars_count(kernel, given, true);
  const struct {
    const Case *kind;
    bool is_wanted;
  } cases[FIRST_CASES] = {{&deep_case, true},
                          {&wide_case, true},
                          {&small_case, has_sizes || integers || reals},
                          {&negative_case, integers || reals > 1},
                          {&large_case, integers},
                          {&hinted_case, inputs_differ(progress->arena, kernel, VALUES_HINTED)},
                          {&special_case, inputs_differ(progress->arena, kernel, VALUES_SPECIAL)}};
  for (int i = 0; i < FIRST_CASES; i++) {
    bool is_entry_out_of_reach = !has_sizes && !progress->is_entered && outcomes[DEEP].entry;
    if (is_entry_out_of_reach) // The given sizes send every case to a later one.
      break;
    Reach reach = i <= WIDE || !has_sizes ? REACH_FULL : REACH_SMALL;
    if (cases[i].is_wanted)
      outcomes[i] = progress_run_case(progress, cases[i].kind, given, reach, NULL);
    if (outcomes[i].has_failed)
      return false;
  }
  return true;
}

// A later entry's accesses have a way for each alignment, which takes its turn from case to case.
// Where that is cheap, each way sees whole tiles.
static bool run_alignments(Progress *progress, const Outcome *wide) {
  const Verification *verification = progress->verification;
  bool is_later = progress->plan.entries.count < verification->plan->entries.count;
  if (!is_later || !wide->entry || wide->cost > quick_fraction * verification_budget(verification))
    return true;
  for (int i = 0; i < ALIGNMENT_TURNS; i++)
    if (progress_run_case(progress, &wide_case, &verification->given, REACH_FULL, NULL).has_failed)
      return false;
  return true;
}

// What the optional cases of an entry may cost.
static double find_allowance(const Progress *progress) {
  double budget = verification_budget(progress->verification);
  double fraction =
      progress->verification->task->options->wants_quick ? quick_fraction : allowed_fraction;
  return fraction * budget * fmin(fmax(progress->spent / budget, 1), most_counted_budgets);
}

static bool verify_entry(Progress *progress) {
  const Verification *verification = progress->verification;
  const Entry *entry = progress->plan.entries.items[0];
  Outcome first[FIRST_CASES] = {0};
  if (!run_first_cases(progress, first) || !run_alignments(progress, &first[WIDE]))
    return false;
  double allowance = find_allowance(progress);
  Steering steering = {.source = verification->source,
                       .kernel = progress->plan.kernel,
                       .entry = entry,
                       .given = &verification->given,
                       .multiply_add_cost = verification_multiply_add_cost(verification),
                       .random = &progress->random,
                       .effort = STEERING_EFFORT};
  bool had_empty_grid = !first[DEEP].entry || (first[WIDE].has_run && !first[WIDE].entry);
  if ((progress->is_entered || had_empty_grid) && !run_required_goals(progress, &steering, first))
    return false;
  if (!progress->is_entered) {
    verification_report(verification, (tilec_finding){TILEC_FINDING_UNREACHED,
                                                      TILEC_VERDICT_SKIPPED, .entry = entry->name});
    return true;
  }
  return run_edge_cases(progress, progress->spent + allowance) &&
         run_other_goals(progress, &steering, first, allowance) &&
         run_large_goals(progress, &steering, first) && run_huge_case(progress);
}

// Runs the cases in which one dimension is 0. Only `has_run` and `has_failed` are set.
static Outcome run_empty_cases(Progress *progress, int dimension) {
  const Verification *verification = progress->verification;
  Given given = verification->given;
  double *sizes =
      arena_copy(progress->arena, given.sizes, sizeof(double) * sizes_count(progress->plan.kernel));
  sizes[dimension] = 0;
  given.sizes = sizes;
  Outcome all = {0};
  for (int entry = 0; entry < verification->plan->entries.count && !all.has_failed; entry++) {
    progress_choose_entry(progress, entry);
    Outcome outcome = progress_run_case(progress, &empty_case, &given, REACH_SMALL, NULL);
    all.has_run |= outcome.has_run;
    all.has_failed = outcome.has_failed;
    // The launcher may have taken a later entry, which then needs no case of its own.
    if (verification->task->options->wants_quick || !progress->is_entered)
      break;
  }
  return all;
}

static bool verify_empty(Progress *progress) {
  const Verification *verification = progress->verification;
  const Kernel *kernel = verification->plan->kernel;
  const Given *given = &verification->given;
  NameList names = {0};
  progress->earlier = (SizesList){0};
  for (int i = 0; i < kernel->dimensions.count; i++) {
    bool may_be_zero = isnan(given->sizes[i]) && range_clamp(given->ranges[i], 0) == 0;
    if (!may_be_zero)
      continue;
    Outcome outcome = run_empty_cases(progress, i);
    if (outcome.has_failed)
      return false;
    if (outcome.has_run)
      LIST_PUSH(progress->arena, &names, sizes_name(kernel, i));
  }
  if (names.count)
    verification_report(
        verification, (tilec_finding){TILEC_FINDING_EMPTY_TENSORS, TILEC_VERDICT_RIGHT,
                                      .size_count = names.count, .size_names = names.items,
                                      .sizes = ARENA_ARRAY(progress->arena, double, names.count)});
  return true;
}

// The first plan's cases have judged the source, so those of an optional one only try its code.
static bool verify_optional_plan(Progress *progress) {
  progress_choose_entry(progress, 0);
  if (!verify_entry(progress))
    return false;
  const Entry *entry = progress->plan.entries.items[0];
  return progress->verification->options->assume_aligned || entry->maps.count ||
         verify_empty(progress);
}

bool series_run(Arena *arena, const Verification *verification) {
  const LaunchPlan *plan = verification->plan;
  Progress progress = progress_new(arena, verification);
  if (plan->is_optional)
    return verify_optional_plan(&progress);
  for (int i = 0; i < plan->entries.count; i++) {
    progress_choose_entry(&progress, i);
    if (!verify_entry(&progress))
      return false;
  }
  // An empty tensor has no tensor map, so the fastest entry alone may refuse it.
  if (!verification->options->assume_aligned && !verify_empty(&progress))
    return false;
  if (!probing_run(&progress))
    return false;
  if (!plan->number)
    warn_of_gaps(&progress);
  return true;
}

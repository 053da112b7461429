// The order of the cases. Each entry runs those of cases.h that suit its kernel. A case is then
// steered to each branch, loop or access that has not run. Edge cases follow while an allowance
// lasts, and cases for the other goals. Each dimension is then made zero in turn. Last come extreme
// values, for the goals on data that are left.
#include "tools/lib/verify/series.h"

#include "tools/lib/verify/gaps.h"
#include "tools/lib/verify/probing.h"
#include "tools/lib/verify/steer.h"

enum {
  STEERING_EFFORT = 3000000, // For each entry; see Steering.
  STEERED_BUDGETS = 32,      // The most that a steered case may cost.
  MOST_WIDE_STEERINGS = 8,   // Of an entry. Later ones start from small sizes.
  MOST_DETOURS = 12,         // The cases of an entry for goals that are not required.
};

// The allowance for edge cases is this share of what the first ones cost, taken as 1 to 3 budgets.
static const double allowed_share = 0.5, quick_share = 0.125, most_counted_budgets = 3;

enum { DEEP, WIDE, SMALL, NEGATIVE, LARGE, HINTED, SPECIAL, FIRST_CASES };

static bool has_open_dimension(const Verification *verification) {
  for (int i = 0; i < verification->plan->kernel->dimensions.count; i++)
    if (isnan(verification->given.sizes[i]))
      return true;
  return false;
}

typedef enum Pursuit { PURSUIT_MISSED, PURSUIT_RIGHT, PURSUIT_WRONG } Pursuit;

// Runs a case that reaches a goal, if one is found from `start` that costs no more than `limit`.
static Pursuit pursue(Progress *progress, Steering *steering, const Goal *goal,
                      const Outcome *start, Reach reach, double limit) {
  steering->cost_limit = limit;
  Given found;
  if (!start->has_run || !steer_to(progress->arena, steering, goal, start->sizes, &found))
    return PURSUIT_MISSED;
  return progress_run_case(progress, &steered_case, &found, reach, goal->op->location.line)
                 .has_failed
             ? PURSUIT_WRONG
             : PURSUIT_RIGHT;
}

static bool run_required_goals(Progress *progress, Steering *steering, const Outcome *first) {
  double budget = verification_budget(progress->verification);
  int wide_count = 0;
  for (int i = 0; i < progress->coverage.goals.count; i++) {
    Goal aim = progress->coverage.goals.items[i], *goal = &aim;
    if (!first[WIDE].entry) // Its grid was empty.
      aim.causes = causes_joined(aim.causes, progress->coverage.grid_causes);
    if (!goal->is_required || goal_is_companion(&progress->coverage, i) ||
        !steer_can_move(steering->kernel, steering->given, goal))
      continue;
    Pursuit pursuit = PURSUIT_MISSED;
    if (progress->reaches[i] < REACH_FULL && goal_needs_output(goal) &&
        wide_count < MOST_WIDE_STEERINGS)
      pursuit =
          pursue(progress, steering, goal, &first[WIDE], REACH_FULL, 2 * first[WIDE].cost + budget);
    wide_count += pursuit == PURSUIT_RIGHT;
    const Outcome *small = &first[first[SMALL].has_run ? SMALL : WIDE];
    if (pursuit == PURSUIT_MISSED && progress->reaches[i] == REACH_NONE)
      pursuit = pursue(progress, steering, goal, small, REACH_SMALL,
                       2 * small->cost + STEERED_BUDGETS * budget);
    if (pursuit == PURSUIT_WRONG)
      return false;
  }
  return true;
}

// All of a tile is tried first, as a few of its elements may lie outside the tensors.
static bool run_far_goals(Progress *progress, Steering *steering, const Outcome *first) {
  const Outcome *small = &first[first[SMALL].has_run ? SMALL : WIDE];
  double limit = 2 * small->cost + STEERED_BUDGETS * verification_budget(progress->verification);
  for (int i = 0; i < progress->coverage.goals.count; i++) {
    Goal goal = progress->coverage.goals.items[i];
    if (!goal.is_far || progress->reaches[i] != REACH_NONE ||
        !steer_can_move(steering->kernel, steering->given, &goal))
      continue;
    goal.is_whole = goal_is_on_tiles(&goal);
    Pursuit pursuit = pursue(progress, steering, &goal, small, REACH_SMALL, limit);
    if (pursuit == PURSUIT_MISSED && goal.is_whole) {
      goal.is_whole = false;
      pursuit = pursue(progress, steering, &goal, small, REACH_SMALL, limit);
    }
    if (pursuit == PURSUIT_WRONG)
      return false;
  }
  return true;
}

static bool run_huge_case(Progress *progress) {
  for (int i = 0; i < progress->plan.kernel->parameters.count; i++)
    progress->needs_huge_values |= progress_is_stuck(progress, i);
  return !progress->needs_huge_values ||
         !progress_run_case(progress, &huge_case, &progress->verification->given, REACH_SMALL, 0)
              .has_failed;
}

// What a parameter decides gets its cases whatever the allowance. The grid's do not.
static bool run_other_goals(Progress *progress, Steering *steering, const Outcome *first,
                            double allowance) {
  double budget = verification_budget(progress->verification);
  int count = 0;
  for (int i = 0; i < progress->coverage.goals.count && count < MOST_DETOURS; i++) {
    const Goal *goal = &progress->coverage.goals.items[i];
    if (goal->is_required || goal->is_far || progress->reaches[i] != REACH_NONE ||
        !steer_can_move(steering->kernel, steering->given, goal))
      continue;
    if (goal->event == EVENT_STRETCHES && progress->reached[i]) // Too dear for each entry.
      continue;
    bool is_deep = goal->event == EVENT_GOES_ROUND || !first[SMALL].has_run;
    const Outcome *start = &first[is_deep ? DEEP : SMALL];
    if (goal->event == EVENT_FILLS)
      start = &first[WIDE];
    double limit = start->cost + budget / 2;
    if (goal->op->code == OP_GRID)
      limit = goal->event == EVENT_STRETCHES ? 1.5 * allowance : allowance / 2;
    Pursuit pursuit = pursue(progress, steering, goal, start, REACH_SMALL, limit);
    if (pursuit == PURSUIT_WRONG)
      return false;
    count += pursuit == PURSUIT_RIGHT;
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
        progress_run_case(progress, &kind, &verification->given, REACH_SMALL, 0).has_failed)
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
  for (int i = 0; i < FIRST_CASES && (has_sizes || progress->is_entered || !outcomes[DEEP].entry);
       i++) {
    Reach reach = i <= WIDE || !has_sizes ? REACH_FULL : REACH_SMALL;
    if (cases[i].is_wanted)
      outcomes[i] = progress_run_case(progress, cases[i].kind, given, reach, 0);
    if (outcomes[i].has_failed)
      return false;
  }
  return true;
}

static bool verify_entry(Progress *progress) {
  const Verification *verification = progress->verification;
  const Entry *entry = progress->plan.entries.items[0];
  Outcome first[FIRST_CASES] = {0};
  if (!run_first_cases(progress, first))
    return false;
  double budget = verification_budget(verification);
  double allowance = (verification->task->options->wants_quick ? quick_share : allowed_share) *
                     budget * fmin(fmax(progress->spent / budget, 1), most_counted_budgets);
  Steering steering = {verification->source,
                       progress->plan.kernel,
                       entry,
                       &verification->given,
                       verification_multiply_add_cost(verification),
                       .random = &progress->random,
                       .effort = STEERING_EFFORT};
  bool had_empty_grid = !first[DEEP].entry || (first[WIDE].has_run && !first[WIDE].entry);
  if ((progress->is_entered || had_empty_grid) && !run_required_goals(progress, &steering, first))
    return false;
  if (progress->is_entered)
    return run_edge_cases(progress, progress->spent + allowance) &&
           run_other_goals(progress, &steering, first, allowance) &&
           run_far_goals(progress, &steering, first) && run_huge_case(progress);
  verification_report(verification, (tilec_finding){TILEC_FINDING_UNREACHED, TILEC_VERDICT_SKIPPED,
                                                    .entry = entry->name});
  return true;
}

static bool verify_empty(Progress *progress) {
  const Verification *verification = progress->verification;
  const Kernel *kernel = verification->plan->kernel;
  NameList names = {0};
  progress->earlier = (SizesList){0};
  for (int i = 0; i < kernel->dimensions.count; i++) {
    Given given = verification->given;
    if (!isnan(given.sizes[i]) || range_clamp(given.ranges[i], 0) != 0)
      continue;
    double *sizes = arena_copy(progress->arena, given.sizes, sizeof(double) * sizes_count(kernel));
    sizes[i] = 0;
    given.sizes = sizes;
    // The launcher may take a later entry than the first, which then needs no case of its own.
    bool has_run = false;
    for (int entry = 0; entry < verification->plan->entries.count; entry++) {
      progress_choose_entry(progress, entry);
      Outcome outcome = progress_run_case(progress, &empty_case, &given, REACH_SMALL, 0);
      if (outcome.has_failed)
        return false;
      has_run |= outcome.has_run;
      if (verification->task->options->wants_quick || !progress->is_entered)
        break;
    }
    if (has_run)
      LIST_PUSH(progress->arena, &names, sizes_name(kernel, i));
  }
  if (names.count)
    verification_report(
        verification, (tilec_finding){TILEC_FINDING_EMPTY_TENSORS, TILEC_VERDICT_RIGHT,
                                      .size_count = names.count, .size_names = names.items,
                                      .sizes = ARENA_ARRAY(progress->arena, double, names.count)});
  return true;
}

bool series_run(Arena *arena, const Verification *verification) {
  const LaunchPlan *plan = verification->plan;
  Progress progress = {arena,
                       verification,
                       {verification->task->options->seed},
                       coverage_new(arena, plan->kernel),
                       .plan = *plan};
  progress.reached = ARENA_ARRAY(arena, bool, progress.coverage.goals.count);
  progress.is_excused = ARENA_ARRAY(arena, bool, progress.coverage.goals.count);
  progress.first_runs = ARENA_ARRAY(arena, Given, progress.coverage.goals.count);
  for (Reach reach = REACH_SMALL; reach < REACH_COUNT; reach++)
    progress.yields[reach] = ARENA_ARRAY(arena, Yield, plan->kernel->parameters.count);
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
  warn_of_gaps(&progress);
  return true;
}

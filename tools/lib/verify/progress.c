// Runs a case as a trial, and adds what it reached and wrote to the totals.
#include "tools/lib/verify/progress.h"

#include "tools/lib/verify/steer.h"

Progress progress_new(Arena *arena, const Verification *verification) {
  const Kernel *kernel = verification->plan->kernel;
  Coverage coverage = coverage_new(arena, kernel);
  Progress progress = {.arena = arena,
                       .verification = verification,
                       .random = {verification->task->options->seed},
                       .coverage = coverage,
                       .reached = ARENA_ARRAY(arena, bool, coverage.goals.count),
                       .is_excused = ARENA_ARRAY(arena, bool, coverage.goals.count),
                       .first_runs = ARENA_ARRAY(arena, Given, coverage.goals.count),
                       .plan = *verification->plan};
  for (Reach reach = REACH_SMALL; reach < REACH_COUNT; reach++)
    progress.summaries[reach] = ARENA_ARRAY(arena, OutputSummary, kernel->parameters.count);
  return progress;
}

void progress_choose_entry(Progress *progress, int index) {
  const LaunchPlan *plan = progress->verification->plan;
  progress->plan.entries.items = plan->entries.items + index;
  progress->plan.entries.count = plan->entries.count - index;
  progress->reaches = ARENA_ARRAY(progress->arena, Reach, progress->coverage.goals.count);
  progress->is_entered = false;
  progress->spent = 0;
}

Trial progress_trial(Progress *progress, const Case *kind, const Given *given, const Op *aim) {
  Trial trial = {.verification = progress->verification,
                 .kind = *kind,
                 .plan = progress->plan,
                 .given = *given,
                 .earlier = progress->earlier,
                 .coverage = &progress->coverage,
                 .aim = aim,
                 .random = &progress->random};
  // Each case splits a loop among another number of blocks.
  static const int splits[] = {LAUNCHER_MAX_SPLIT, 3, 2, 1, 6, 4};
  if (trial.plan.entries.items[0]->can_split)
    trial.plan.split = splits[progress->earlier.count % COUNT_OF(splits)];
  // Every other entry has its scalars the other way round.
  int entry = progress->verification->plan->entries.count - progress->plan.entries.count;
  if (entry % 2)
    trial.kind.scalars.is_descending = !kind->scalars.is_descending;
  return trial;
}

Outcome progress_run_case(Progress *progress, const Case *kind, const Given *given, Reach reach,
                          const Op *aim) {
  Trial trial = progress_trial(progress, kind, given, aim);
  Outcome outcome = trial_run(progress->arena, &trial);
  if (!outcome.has_run)
    return outcome;
  bool is_entered = outcome.entry == progress->plan.entries.items[0];
  progress->is_entered |= is_entered;
  progress->has_launched |= outcome.entry != NULL;
  progress->spent += outcome.cost + LAUNCH_COST;
  progress->total_spent += outcome.cost + LAUNCH_COST;
  LIST_PUSH(progress->arena, &progress->earlier, outcome.sizes);
  for (int i = 0; i < progress->coverage.goals.count; i++) {
    if (outcome.reached[i] && !progress->reached[i])
      progress->first_runs[i] = (Given){outcome.sizes, given->ranges, given->contents};
    progress->reached[i] |= outcome.reached[i];
    if (is_entered && outcome.reached[i] && reach > progress->reaches[i])
      progress->reaches[i] = reach;
  }
  for (int i = 0; i < progress->plan.kernel->parameters.count; i++)
    progress->summaries[reach][i] =
        summaries_joined(progress->summaries[reach][i], outcome.summaries[i]);
  return outcome;
}

bool progress_has_one_value(const Progress *progress, int parameter) {
  OutputSummary summary = summaries_joined(progress->summaries[REACH_SMALL][parameter],
                                           progress->summaries[REACH_FULL][parameter]);
  Goal inputs = {.causes.parameters = progress->coverage.output_causes[parameter].parameters};
  return summary.finite > 1 && summary.finite == summary.written && summary.least == summary.most &&
         steer_can_move(progress->plan.kernel, &progress->verification->given, &inputs);
}

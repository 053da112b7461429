#include "tools/lib/verify/progress.h"

#include "tools/lib/verify/steer.h"

void progress_choose_entry(Progress *progress, int index) {
  const LaunchPlan *plan = progress->verification->plan;
  progress->plan.entries.items = plan->entries.items + index;
  progress->plan.entries.count = plan->entries.count - index;
  progress->reaches = ARENA_ARRAY(progress->arena, Reach, progress->coverage.goals.count);
  progress->is_entered = false;
  progress->spent = 0;
}

Trial progress_trial(Progress *progress, const Case *kind, const Given *given, int line) {
  Trial trial = {progress->verification, *kind, progress->plan,   *given, progress->earlier,
                 &progress->coverage,    line,  &progress->random};
  // Every other entry has its scalars the other way round.
  trial.kind.scalars.is_descending ^=
      (progress->verification->plan->entries.count - progress->plan.entries.count) % 2;
  return trial;
}

Outcome progress_run_case(Progress *progress, const Case *kind, const Given *given, Reach reach,
                          int line) {
  Trial trial = progress_trial(progress, kind, given, line);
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
    progress->yields[reach][i] = yields_joined(progress->yields[reach][i], outcome.yields[i]);
  return outcome;
}

bool progress_is_stuck(const Progress *progress, int parameter) {
  Yield yield = yields_joined(progress->yields[REACH_SMALL][parameter],
                              progress->yields[REACH_FULL][parameter]);
  Goal inputs = {.causes.parameters = progress->coverage.output_causes[parameter].parameters};
  return yield.finite > 1 && yield.finite == yield.written && yield.least == yield.most &&
         steer_can_move(progress->plan.kernel, &progress->verification->given, &inputs);
}

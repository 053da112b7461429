// The planner's model of time.
#ifndef BACKENDS_PLAN_COST_H
#define BACKENDS_PLAN_COST_H

#include "backends/plan/stretches.h"

// What the time of a lowered kernel follows from, but for the depth of its rings and the blocks
// that an SM holds. So those can be varied without lowering it again.
typedef struct TimeModel {
  const Lowering *lowering;
  const Card *card;
  int sms; // That its clusters can use.
  double points_per_sm, busy_sms; // A point of a split loop counts once for each block.
  Stretches stretches;
} TimeModel;

TimeModel model_time(const Lowering *lowering);

// Of a typical launch on the target's typical card, with no spills. It is only good for ranking.
double launch_microseconds(const TimeModel *model);

// The model, cut down to what a launcher can evaluate for any sizes. The typical launch's points
// have so many `steps`, and all times are multiplied by `factor`.
LauncherTimes foresee_times(const TimeModel *model, double steps, double factor);

#endif

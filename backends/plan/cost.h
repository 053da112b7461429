// The planner's model of time.
#ifndef BACKENDS_PLAN_COST_H
#define BACKENDS_PLAN_COST_H

#include "backends/plan/stretches.h"

// What the time of a lowered kernel follows from, but for the depth of its rings and the blocks
// that an SM holds. So those can be varied without lowering it again.
typedef struct TimeModel {
  const Lowering *lowering;
  const Card *card;
  int sms;                        // That its clusters can use.
  double points_per_sm, busy_sms; // A point of a split loop counts once for each block.
  double retraced_bytes;          // Of a block; see traffic.h.
  Stretches stretches;
} TimeModel;

TimeModel model_time(const Lowering *lowering);

// Of a typical launch on the target's typical card, with no spills. It is only good for ranking.
double launch_microseconds(const TimeModel *model);

// The clocks of one block, apart from the launch that it is in.
typedef struct BlockClocks {
  double start;  // What a persistent block takes only once.
  double alone;  // With its SM, and all of L2 and DRAM, to itself.
  double beside; // What each further block on that SM adds.
  double power;  // Over which its work would draw an SM's share of the card's limit.
  Demand demand; // If every SM has such a block.
} BlockClocks;

// With its loops `length` times as long as they typically are.
BlockClocks time_block(const TimeModel *model, double length);

// What it takes to add up the sums of a split loop, by the number of the cluster's other blocks.
LauncherCost join_clocks(const TimeModel *model);

#endif

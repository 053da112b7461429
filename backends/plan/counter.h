// Adds up one op's demand, for demand.c and arithmetic.c.
#ifndef BACKENDS_PLAN_COUNTER_H
#define BACKENDS_PLAN_COUNTER_H

#include "backends/plan/demand.h"

typedef struct Counter {
  const Lowering *lowering;
  const Chip *chip;
  int warps;
  Demand demand;
} Counter;

// ---- Instructions. Each `count` is for one warp.

static inline void add_issue(Counter *counter, double count) {
  const Chip *chip = counter->chip;
  counter->demand.busy[UNIT_ISSUE] +=
      count * counter->warps / (chip->schedulers * chip->issue_rate);
}

static inline void add_instructions(Counter *counter, double count, Unit unit, double lanes) {
  add_issue(counter, count);
  counter->demand.busy[unit] += count * counter->warps * WARP_SIZE / lanes;
}

static inline void add_float(Counter *counter, double count) {
  add_instructions(counter, count, UNIT_FLOAT, counter->chip->lanes.f32);
}

static inline void add_logic(Counter *counter, double count) {
  add_instructions(counter, count, UNIT_LOGIC, counter->chip->lanes.logic);
}

static inline void add_special(Counter *counter, double count) {
  add_instructions(counter, count, UNIT_SPECIAL, counter->chip->lanes.special);
}

static inline void add_shared_bytes(Counter *counter, double bytes) {
  counter->demand.busy[UNIT_SHARED] += bytes / counter->chip->shared_bytes_per_cycle;
}

// ---- Arithmetic. Each `count` is of one thread's elements.

static inline double held_elements(const Value *value) {
  return value->layout ? layout_size(value->layout) : 1;
}

void add_cast(Counter *counter, Element from, Element to, double count);
void add_elementwise(Counter *counter, const Op *op);
void add_reduction(Counter *counter, const Op *reduce);

#endif

#include "ir/carried.h"

// Whether a dot of this block gives `sum`, to just one user.
static bool is_partial_sum(const Value *sum, const Block *body) {
  return value_has_trait(sum, WHOLE_DOT) && sum->op->block == body && sum->use_count == 1;
}

// Follows the accumulators back from the end of an iteration to its start.
static bool accumulates_through(Carried carried, const Op *dot) {
  bool has_met_dot = false;
  const Value *sum = carried.next;
  while (is_partial_sum(sum, dot->block)) {
    has_met_dot |= sum->op == dot;
    sum = dot_accumulator(sum->op);
  }
  return has_met_dot && sum == carried.current;
}

int dot_carried_accumulator(const Op *dot) {
  const Op *loop = dot->block->owner;
  for (int i = 0; i < loop_carried_count(loop); i++) {
    Carried carried = loop_carried(loop, i);
    if (carried_is_private(carried) && accumulates_through(carried, dot))
      return i;
  }
  return -1;
}

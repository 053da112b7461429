// How much a scalar grows from one iteration of a loop to the next.
#ifndef IR_SLOPE_H
#define IR_SLOPE_H

#include "ir/operands.h"

typedef struct Slope {
  bool is_known; // It is the same constant in every iteration.
  int step;
} Slope;

// In a loop over i, the step of `64 * i + n` is 64 and that of `n` is 0; `i * n` has none that is
// known, nor has any value but an i32.
Slope loop_slope(const Op *loop, const Value *value);

#endif

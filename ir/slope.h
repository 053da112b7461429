// How much a scalar grows from one iteration of a loop to the next.
#ifndef IR_SLOPE_H
#define IR_SLOPE_H

#include "ir/operands.h"

typedef struct Slope {
  bool is_known; // It is the same constant in every iteration.
  int step;      // 0 if it is not known.
} Slope;

// In a loop over i, the step of `64 * i + n` is 64 and that of `n` is 0; `i * n` has none that is
// known, nor has any value but an i32.
Slope loop_slope(const Op *loop, const Value *value);

// Whether, along this axis, an access in each iteration lies beyond the one in the last.
bool loop_moves_clear(const Op *loop, const Op *access, int axis);

#endif

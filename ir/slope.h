// How much a scalar grows from one iteration of a loop to the next.
#ifndef IR_SLOPE_H
#define IR_SLOPE_H

#include "ir/operands.h"

// In a loop over i, the step of `64 * i + n` is 64 and that of `n` is 0. It is also 0 where it is
// no known constant, as for `i * n`, and for any value but an i32.
int loop_step(const Op *loop, const Value *value);

// Whether, along this axis, an access in each iteration lies beyond the one in the last.
bool loop_moves_clear(const Op *loop, const Op *access, int axis);

#endif

#include "ir/slope.h"

#include "support/linear.h"

#include <stdlib.h>

enum { MOST_OPS_VISITED = 256, LARGEST_STEP = 1 << 20, MOST_OPERANDS = 3 };

typedef struct Slope {
  bool is_known; // It is the same constant in every iteration.
  int step;      // 0 if it is not known.
} Slope;

static const Slope unknown = {.is_known = false};

static Slope known(int64_t step) {
  if (step < -LARGEST_STEP || step > LARGEST_STEP)
    return unknown;
  return (Slope){.is_known = true, .step = (int)step};
}

// 0 unless the count is a constant that shifts by less than the width.
static int64_t factor_of_shift(const Value *count) {
  bool is_known = value_is(count, OP_CONSTANT) && count->op->number >= 0 && count->op->number < 32;
  return is_known ? INT64_C(1) << (int)count->op->number : 0;
}

// The step of an op that is linear in its operands, given theirs; 0 for any other op.
static int64_t linear_step(const Op *op, const int64_t *steps) {
  switch (op->code) {
  case OP_ADD: return steps[0] + steps[1];
  case OP_SUBTRACT: return steps[0] - steps[1];
  case OP_NEGATE: return -steps[0];
  case OP_SHIFT_LEFT: return steps[0] * factor_of_shift(op_operand(op, 1));
  case OP_MULTIPLY:
    if (value_is(op_operand(op, 0), OP_CONSTANT))
      return (int64_t)op_operand(op, 0)->op->number * steps[1];
    if (value_is(op_operand(op, 1), OP_CONSTANT))
      return steps[0] * (int64_t)op_operand(op, 1)->op->number;
    return 0;
  default: return 0;
  }
}

// `visited` counts ops, since values that are used twice could make the search exponential.
static Slope find_slope(const Op *loop, const Value *value, int *visited) {
  if (value == loop_index(loop))
    return known(1);
  if (!block_contains(loop_body(loop), value_block(value)) || value_is(value, OP_CONSTANT))
    return known(0);
  if (!value_has_trait(value, ELEMENTWISE) || value->type.element != ELEMENT_I32)
    return unknown;
  if (++*visited > MOST_OPS_VISITED)
    return unknown;

  int64_t steps[MOST_OPERANDS] = {0};
  bool has_moving_operand = false;
  for (int i = 0; i < value->op->operands.count; i++) {
    Slope operand = find_slope(loop, op_operand(value->op, i), visited);
    if (!operand.is_known)
      return unknown;
    steps[i] = operand.step;
    has_moving_operand |= operand.step != 0;
  }
  if (!has_moving_operand)
    return known(0);
  int64_t step = linear_step(value->op, steps);
  return step ? known(step) : unknown;
}

int loop_step(const Op *loop, const Value *value) {
  int visited = 0;
  return value->type.element == ELEMENT_I32 ? find_slope(loop, value, &visited).step : 0;
}

bool loop_moves_clear(const Op *loop, const Op *access, int axis) {
  return abs(loop_step(loop, slice_start(access, axis))) >= larger(access->slice.extents[axis], 1);
}

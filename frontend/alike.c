// The checker merges nothing, so what the source writes twice, as `L / 2`, is two values.
#include "frontend/checker.h"

#include "ir/evaluate.h"

enum { MOST_STEPS = 64 };

// A dimension that `-D` has fixed is folded in a shape, but not in the body.
static bool fold(const Value *value, double *number, int *steps_left) {
  const Op *op = value->op;
  if (value_is(value, OP_CONSTANT)) {
    *number = op->number;
    return true;
  }
  if (!value_has_trait(value, ELEMENTWISE) || --*steps_left < 0)
    return false;
  double operands[3] = {0};
  for (int i = 0; i < op->operands.count; i++)
    if (!fold(op_operand(op, i), &operands[i], steps_left))
      return false;
  return evaluate_constant(op->code, value->type.element, op_last_operand(op)->type.element,
                           operands, number);
}

static bool do_same_work(const Op *first, const Op *second) {
  if (first->code != second->code || first->operands.count != second->operands.count)
    return false;
  if (first->code == OP_LOAD)
    return first->slice.parameter == second->slice.parameter;
  return op_is(first, ELEMENTWISE) || first->code == OP_BROADCAST;
}

static bool are_alike(const Value *a, const Value *b, int *steps_left) {
  if (a == b)
    return true;
  if (!a->op || !b->op || !type_equal(a->type, b->type) || --*steps_left < 0)
    return false;
  if (value_is(a, OP_CONSTANT) || value_is(b, OP_CONSTANT)) {
    double first, second;
    return fold(a, &first, steps_left) && fold(b, &second, steps_left) && first == second;
  }
  if (!do_same_work(a->op, b->op))
    return false;
  for (int i = 0; i < a->op->operands.count; i++)
    if (!are_alike(op_operand(a->op, i), op_operand(b->op, i), steps_left))
      return false;
  return true;
}

bool values_are_alike(const Value *a, const Value *b) {
  int steps_left = MOST_STEPS;
  return are_alike(a, b, &steps_left);
}

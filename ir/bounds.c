// Proves bounds by following a value back through the ops that made it.
#include "ir/bounds.h"

#include <math.h>

// How many ops a proof may go back through. A softmax needs six. `depth` counts them.
enum { LONGEST_PROOF = 10 };

// Looks through the ops that leave each element at its row and column.
static const Value *origin_of(const Value *value) {
  while (value_is(value, OP_BROADCAST) || value_has_trait(value, CONVERSION))
    value = op_operand(value->op, 0);
  return value;
}

static bool is_constant_within(const Value *value, double least, double most) {
  value = origin_of(value);
  return value_is(value, OP_CONSTANT) && value->op->number >= least && value->op->number <= most;
}

// Whether the select only replaces one number by a larger, as where(x == -inf, 0, x) does.
static bool only_raises(const Op *select) {
  const Value *test = origin_of(op_operand(select, 0));
  if (!value_is(test, OP_EQUAL))
    return false;
  const Value *replaced = origin_of(op_operand(test->op, 1));
  return origin_of(op_operand(test->op, 0)) == origin_of(op_operand(select, 2)) &&
         value_is(replaced, OP_CONSTANT) &&
         is_constant_within(op_operand(select, 1), replaced->op->number, INFINITY);
}

// Whether low <= high wherever `low` is not NaN.
static bool is_at_most(const Value *low, const Value *high, int depth) {
  high = origin_of(high);
  if (origin_of(low) == high)
    return true;
  const Op *op = high->op;
  if (!op || depth == LONGEST_PROOF)
    return false;
  switch (op->code) {
  case OP_MAXIMUM:
    return is_at_most(low, op_operand(op, 0), depth + 1) ||
           is_at_most(low, op_operand(op, 1), depth + 1);
  case OP_REDUCE:
    return op->reduction.combine == OP_MAXIMUM && is_at_most(low, op_operand(op, 0), depth + 1);
  case OP_SELECT:
    return is_at_most(low, op_operand(op, 2), depth + 1) &&
           (only_raises(op) || is_at_most(low, op_operand(op, 1), depth + 1));
  default: return false;
  }
}

static bool is_never_positive(const Value *value, int depth) {
  const Op *op = origin_of(value)->op;
  if (!op || depth == LONGEST_PROOF)
    return false;
  switch (op->code) {
  case OP_SUBTRACT: return is_at_most(op_operand(op, 0), op_operand(op, 1), depth + 1);
  case OP_MULTIPLY:
    if (is_constant_within(op_operand(op, 0), 0, INFINITY))
      return is_never_positive(op_operand(op, 1), depth + 1);
    return is_constant_within(op_operand(op, 1), 0, INFINITY) &&
           is_never_positive(op_operand(op, 0), depth + 1);
  default: return false;
  }
}

static bool is_fraction(const Value *value, int depth) {
  const Op *op = origin_of(value)->op;
  if (!op || depth == LONGEST_PROOF)
    return false;
  switch (op->code) {
  case OP_CONSTANT: return is_constant_within(value, 0, 1);
  case OP_EXP:
  case OP_EXP2: return is_never_positive(op_operand(op, 0), depth + 1);
  case OP_CAST: // An integer could have wrapped.
    return element_info[op_operand(op, 0)->type.element].is_float &&
           is_fraction(op_operand(op, 0), depth + 1);
  case OP_SELECT:
    return is_fraction(op_operand(op, 1), depth + 1) && is_fraction(op_operand(op, 2), depth + 1);
  default: return false;
  }
}

bool value_is_fraction(const Value *value) {
  return is_fraction(value, 0);
}

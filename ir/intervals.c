// Follows a few ops back to constants and dimensions, as in (M + 127) / 128.
#include "ir/intervals.h"

#include <math.h>

enum { LONGEST_PROOF = 6 };

static const Interval any = {INT32_MIN, INT32_MAX};

static Interval interval_of_op(Opcode code, Interval a, Interval b) {
  switch (code) {
  case OP_ADD: return (Interval){a.least + b.least, a.most + b.most};
  case OP_SUBTRACT: return (Interval){a.least - b.most, a.most - b.least};
  case OP_MINIMUM: return (Interval){fmin(a.least, b.least), fmin(a.most, b.most)};
  case OP_DIVIDE:
  case OP_CEIL_DIVIDE: {
    double divisor = fmax(b.least, 1); // Dividing by zero gives zero.
    Interval quotient = {floor(fmin(a.least, 0) / divisor), ceil(fmax(a.most, 0) / divisor)};
    return b.least < 0 ? any : quotient;
  }
  default: return any;
  }
}

static Interval interval_at(const Value *value, int depth) {
  const Op *op = value->op;
  if (value_is(value, OP_CONSTANT))
    return (Interval){op->number, op->number};
  if (value_is(value, OP_DIMENSION))
    return (Interval){0, LARGEST_DIMENSION};
  if (!value_has_trait(value, ELEMENTWISE) || op->operands.count != 2 || depth == LONGEST_PROOF)
    return any;
  Interval result = interval_of_op(op->code, interval_at(op_operand(op, 0), depth + 1),
                                   interval_at(op_operand(op, 1), depth + 1));
  return result.least < any.least || result.most > any.most ? any : result;
}

Interval value_interval(const Value *integer) {
  return interval_at(integer, 0);
}

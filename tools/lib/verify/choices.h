// The ops by which a kernel chooses between values: comparisons, `where`, `min` and `max`.
#ifndef TOOLS_LIB_VERIFY_CHOICES_H
#define TOOLS_LIB_VERIFY_CHOICES_H

#include "ir/ir.h"

static inline bool op_is_clamp(const Op *op) {
  return op->code == OP_MINIMUM || op->code == OP_MAXIMUM;
}

static inline bool op_is_equality(const Op *op) {
  return op->code == OP_EQUAL || op->code == OP_NOT_EQUAL;
}

static inline bool op_is_choice(const Op *op) {
  return op->code == OP_SELECT || op_is_clamp(op) || op_is(op, COMPARISON);
}

// What an `if` or a `where` tests.
static inline const Value *condition_of(const Op *op) {
  return value_unbroadcast(op_operand(op, 0));
}

// The value that shows which way an elementwise op went: a `where`'s condition, or else the result.
static inline const Value *decision_of(const Op *op) {
  return op->code == OP_SELECT ? condition_of(op) : op_result(op);
}

// Whether an elementwise op decides for each element of a tile apart.
static inline bool op_decides_on_tiles(const Op *op) {
  return op_is(op, ELEMENTWISE) && type_is_tile(decision_of(op)->type);
}

#endif

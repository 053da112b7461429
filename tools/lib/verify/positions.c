// Evaluates the expression of such a tile again, for one corner at a time.
#include "tools/lib/verify/positions.h"

// Parts may be shared, and are then worked out once for each use.
enum { MOST_PARTS = 96 };

static bool has_few_parts(const Value *value, int *parts) {
  const Op *op = value->op;
  if (++*parts > MOST_PARTS || element_info[value->type.element].is_float)
    return false;
  if (!type_is_tile(value->type))
    return true;
  if (!op || !(op_is(op, ELEMENTWISE) || op->code == OP_IOTA || op->code == OP_BROADCAST ||
               op->code == OP_TRANSPOSE))
    return false;
  for (int i = 0; i < op->operands.count; i++)
    if (!has_few_parts(op_operand(op, i), parts))
      return false;
  return true;
}

bool is_position(const Value *value) {
  return has_few_parts(value, &(int){0});
}

// A corner has one bit for the last row, and one for the last column.
enum { LAST_COLUMN = 1, LAST_ROW = 2 };

double position_at(const Value *value, int corner, ValueArrays values) {
  const Op *op = value->op;
  if (!type_is_tile(value->type))
    return *values[value->id];
  if (op->code == OP_IOTA)
    return corner & LAST_COLUMN ? value->type.columns - 1 : 0;
  if (op->code == OP_TRANSPOSE)
    corner = (corner & LAST_COLUMN ? LAST_ROW : 0) | (corner & LAST_ROW ? LAST_COLUMN : 0);
  double operands[3] = {0};
  for (int i = 0; i < op->operands.count; i++)
    operands[i] = position_at(op_operand(op, i), corner, values);
  if (!op_is(op, ELEMENTWISE))
    return operands[0];
  return evaluate_element(op->code, value->type.element, op_last_operand(op)->type.element,
                          operands);
}

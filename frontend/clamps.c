// In NumPy and Triton, `max(t, 1)` reduces axis 1. Here it is a clamp, with a type that fits the
// same places, so a softmax that is written that way compiles and is wrong.
//
// A float tile's `max` or `min` with the integer literal 1 or -1 is a suspect. `checker->clamps`
// maps it to itself, and `max(top, suspect)` to it too. Only a use that makes no sense of a clamp
// gets the warning. Axis 0 cannot be told from a relu.
#include "frontend/checker.h"

#include "ir/observe.h"

#include <string.h>

static bool is_last_axis(const Expression *argument) {
  if (argument->kind == EXPRESSION_UNARY && argument->code == OP_NEGATE)
    argument = argument->operands.items[0];
  return argument->kind == EXPRESSION_NUMBER && !argument->number.is_float &&
         argument->number.integer == 1;
}

// Null unless the value is a suspect, or comes from one.
static const Op *find_clamp(const Checker *checker, Value *value) {
  return value_map_has(&checker->clamps, value) ? value_map_get(&checker->clamps, value)->op : NULL;
}

void note_clamp(Checker *checker, const Expression *call, Operand result) {
  bool is_extreme = !strcmp(call->text, "max") || !strcmp(call->text, "min");
  if (!is_extreme || result.kind != OPERAND_VALUE || !operand_is_float(result) ||
      result.type.columns < 2)
    return;
  const Op *op = result.value->op;
  if (is_last_axis(call->operands.items[1])) {
    value_map_set(&checker->clamps, result.value, result.value);
    return;
  }
  for (int i = 0; i < op->operands.count; i++) {
    const Op *clamp = find_clamp(checker, op_operand(op, i));
    if (clamp && clamp->code == op->code)
      value_map_set(&checker->clamps, result.value, op_result(clamp));
  }
}

static void warn_of_clamp(Checker *checker, const Op *clamp) {
  const char *name = clamp->code == OP_MAXIMUM ? "max" : "min";
  warn(checker, clamp->location,
       arena_format(checker->arena,
                    "`%s` compares element by element, and takes no axis; write `a%s(t, 1)` to "
                    "reduce each row, or a float such as 1.0 to clamp",
                    name, name));
}

void warn_if_clamp_misfits(Checker *checker, Operand operand, Type wanted) {
  if (operand.kind != OPERAND_VALUE)
    return;
  Value *value = operand.value;
  const Op *clamp =
      find_clamp(checker, value_is(value, OP_TRANSPOSE) ? op_operand(value->op, 0) : value);
  bool is_line = wanted.rows <= 1 || wanted.columns <= 1;
  if (clamp && is_line && evaluate_size(wanted) == op_result(clamp)->type.rows)
    warn_of_clamp(checker, clamp);
}

// Goes from `a * c` and `b * c` to `a` and `b`. False if they share no factor.
static bool drop_common_factor(Value **a, Value **b) {
  if (!value_is(*a, OP_MULTIPLY) && !value_is(*a, OP_DIVIDE))
    return false;
  const Op *first = (*a)->op, *second = (*b)->op;
  for (int i = 0; value_is(*b, first->code) && i < 2; i++)
    if (values_are_alike(op_operand(first, 1 - i), op_operand(second, 1 - i))) {
      *a = op_operand(first, i);
      *b = op_operand(second, i);
      return true;
    }
  return false;
}

static void warn_if_clamp_of(Checker *checker, Value *tile, Value *suspect) {
  enum { MOST_FACTORS = 4 };
  for (int i = 0; i < MOST_FACTORS; i++)
    if (!drop_common_factor(&tile, &suspect))
      break;
  const Op *clamp = find_clamp(checker, suspect);
  if (clamp && values_are_alike(tile, op_operand(clamp, 0)))
    warn_of_clamp(checker, clamp);
}

void warn_if_clamp_reduces(Checker *checker, Opcode code, Operand left, Operand right) {
  if (left.kind != OPERAND_VALUE || right.kind != OPERAND_VALUE)
    return;
  if (code == OP_SUBTRACT || code == OP_DIVIDE || code == OP_EQUAL)
    warn_if_clamp_of(checker, left.value, right.value);
  if (code == OP_EQUAL) // Not `max(t, 1) - t`, which is a hinge.
    warn_if_clamp_of(checker, right.value, left.value);
}

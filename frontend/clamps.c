// In NumPy and Triton, `max(t, 1)` reduces axis 1. Here it is a clamp, with a type that fits the
// same places, so a softmax that is written that way compiles and is wrong.
//
// A float tile's `max` or `min` with the integer literal 1 or -1 is a suspect. `checker->clamps`
// maps it to itself, and `max(top, suspect)` to it too. Only a use that makes no sense of a clamp
// gets the warning. Axis 0 cannot be told from a relu.
#include "frontend/checker.h"

#include <string.h>

static bool is_last_axis(const Expression *argument) {
  if (argument->kind == EXPRESSION_UNARY && argument->code == OP_NEGATE)
    argument = argument->operands.items[0];
  return argument->kind == EXPRESSION_NUMBER && !argument->number.is_float &&
         argument->number.integer == 1;
}

// Null unless the operand is a suspect, or comes from one.
static const Op *find_clamp(const Checker *checker, Operand operand) {
  if (operand.kind != OPERAND_VALUE || !value_map_has(&checker->clamps, operand.value))
    return NULL;
  return value_map_get(&checker->clamps, operand.value)->op;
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
    const Op *clamp = find_clamp(checker, operand_of(op_operand(op, i), op->location));
    if (clamp && clamp->code == op->code)
      value_map_set(&checker->clamps, result.value, op_result(clamp));
  }
}

void warn_if_clamp(Checker *checker, Operand operand) {
  const Op *clamp = find_clamp(checker, operand);
  if (!clamp)
    return;
  const char *name = clamp->code == OP_MAXIMUM ? "max" : "min";
  warn(checker, clamp->location,
       arena_format(checker->arena,
                    "`%s` compares element by element, and takes no axis; write `a%s(t, 1)` to "
                    "reduce each row, or a float such as 1.0 to clamp",
                    name, name));
}

void warn_if_clamp_reduces(Checker *checker, Opcode code, Operand left, Operand right) {
  bool measures_against = code == OP_SUBTRACT || code == OP_DIVIDE || code == OP_EQUAL;
  const Op *clamp = measures_against ? find_clamp(checker, right) : NULL;
  if (clamp && left.kind == OPERAND_VALUE && values_are_alike(left.value, op_operand(clamp, 0)))
    warn_if_clamp(checker, right);
}

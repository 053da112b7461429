#include "tools/lib/verify/hints.h"

#include <math.h>

// By value id, the scalars that follow from constants and parameters, and their broadcasts. The
// others are NaN.
static double *find_numbers(Arena *arena, const Kernel *kernel, const Argument *arguments) {
  double *numbers = ARENA_ARRAY(arena, double, kernel->value_count);
  for (int id = 0; id < kernel->value_count; id++)
    numbers[id] = NAN;
  WALK_OPS(op, kernel->top) {
    bool is_known = true;
    for (int i = 0; i < op->operands.count; i++)
      is_known = is_known && !isnan(numbers[op_operand(op, i)->id]);
    if (op->code == OP_PARAMETER)
      numbers[op_result(op)->id] = arguments ? arguments[op->parameter].number : 1;
    else if (op->code == OP_BROADCAST)
      numbers[op_result(op)->id] = numbers[op_operand(op, 0)->id];
    else if (is_known && (op->code == OP_CONSTANT || op_is(op, ELEMENTWISE)))
      numbers[op_result(op)->id] = evaluate_scalar(op, numbers);
  }
  return numbers;
}

static bool is_equality(const Op *op) {
  return op->code == OP_EQUAL || op->code == OP_NOT_EQUAL;
}

NumberList hints_find(Arena *arena, const Kernel *kernel, const Argument *arguments) {
  NumberList hints = {0};
  const double *numbers = find_numbers(arena, kernel, arguments);
  bool *is_loaded = ARENA_ARRAY(arena, bool, kernel->value_count);
  WALK_OPS(op, kernel->top) {
    bool has_loaded = op->code == OP_LOAD || op_has_regions(op);
    for (int i = 0; i < op->operands.count; i++)
      has_loaded |= is_loaded[op_operand(op, i)->id] ||
                    (!op_operand(op, i)->op && type_is_tile(op_operand(op, i)->type));
    for (int i = 0; i < op->results.count; i++)
      is_loaded[op->results.items[i]->id] = has_loaded && type_is_tile(op->results.items[i]->type);
    bool decides = op_is(op, COMPARISON) || op->code == OP_MINIMUM || op->code == OP_MAXIMUM;
    for (int i = 0; decides && has_loaded && i < op->operands.count; i++) {
      double number = numbers[op_operand(op, i)->id];
      if (isfinite(number) && (is_equality(op) || number != 0)) // Real values lie around 0.
        LIST_PUSH(arena, &hints, number);
    }
  }
  return hints;
}

NumberList hints_find_special(Arena *arena, const Kernel *kernel, int parameter) {
  NumberList specials = {0};
  if (!element_info[kernel->parameters.items[parameter].element].is_float)
    return specials;
  const double *numbers = find_numbers(arena, kernel, NULL);
  // They are not followed through a dot, which would turn an infinity into NaN everywhere.
  bool *is_loaded = ARENA_ARRAY(arena, bool, kernel->value_count);
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_LOAD)
      is_loaded[op_result(op)->id] = op->slice.parameter == parameter;
    if (!op_is(op, PURE) || op->code == OP_DOT)
      continue;
    for (int i = 0; i < op->operands.count; i++) {
      const Value *operand = op_operand(op, i);
      is_loaded[op_result(op)->id] |= is_loaded[operand->id];
      if (!op_is(op, COMPARISON) || !is_loaded[operand->id] ||
          !element_info[operand->type.element].is_float)
        continue;
      double other = numbers[op_operand(op, 1 - i)->id];
      if (i == 0 && operand == op_operand(op, 1))
        LIST_PUSH(arena, &specials, NAN);
      else if (other == 0 || isinf(other))
        LIST_PUSH(arena, &specials, other);
    }
  }
  return specials;
}

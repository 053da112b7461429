// Saves the conversion of each position in a bias such as `f32(key - row)`. Such a tile rises by a
// constant along each axis, so a thread converts one element, and adds a constant for each other.
// That is exact while the positions are small enough, which the steady state assumes.
#include "backends/schedule/steady.h"

#include <math.h>

// Any two integers of this size differ by one that an f32 holds.
enum { LARGEST_POSITION = 1 << 23 };

enum { MOST_OPS_VISITED = 32 };

// How much a tile grows from one row to the next, and from one column to the next.
typedef struct Gradient {
  double rows, columns;
} Gradient;

// Adds `factor` times a tile's gradient to `sum`; false if it has none.
static bool add_gradient(Value *tile, double factor, Gradient *sum, int *visited) {
  if (!type_is_tile(value_origin(tile)->type))
    return true;
  const Op *op = tile->op;
  if (!op || ++*visited > MOST_OPS_VISITED)
    return false;
  switch (op->code) {
  case OP_IOTA: sum->columns += tile->type.columns > 1 ? factor : 0; return true;
  case OP_BROADCAST: return add_gradient(op_operand(op, 0), factor, sum, visited);
  case OP_NEGATE: return add_gradient(op_operand(op, 0), -factor, sum, visited);
  case OP_ADD:
  case OP_SUBTRACT:
    return add_gradient(op_operand(op, 0), factor, sum, visited) &&
           add_gradient(op_operand(op, 1), op->code == OP_ADD ? factor : -factor, sum, visited);
  case OP_MULTIPLY:
    for (int i = 0; i < 2; i++) {
      const Value *other = value_origin(op_operand(op, 1 - i));
      if (value_is(other, OP_CONSTANT))
        return add_gradient(op_operand(op, i), factor * other->op->number, sum, visited);
    }
    return false;
  case OP_TRANSPOSE: {
    Gradient turned = {sum->columns, sum->rows};
    bool has_gradient = add_gradient(op_operand(op, 0), factor, &turned, visited);
    *sum = (Gradient){turned.columns, turned.rows};
    return has_gradient;
  }
  default: return false;
  }
}

static Span span_of_small_positions(Steady *steady, Value *positions) {
  Formulas *formulas = &steady->conditions.formulas;
  Range range = condition_range(&steady->conditions, positions);
  Range least = range_of_scalar(formula_number(formulas, -LARGEST_POSITION));
  Range most = range_of_scalar(formula_number(formulas, LARGEST_POSITION));
  Range start = range; // On the side that it moves away from, its start decides.
  start.step = 0;
  Span is_above = span_below(formulas, least, 0, range.step < 0 ? range : start);
  return span_both(formulas, is_above,
                   span_below(formulas, range.step > 0 ? range : start, 0, most));
}

static void form_ramp(Steady *steady, Op *cast) {
  Value *result = op_result(cast), *positions = op_operand(cast, 0);
  bool is_absolute = value_is(positions, OP_ABSOLUTE);
  if (is_absolute)
    positions = op_operand(positions->op, 0);
  Gradient gradient = {0};
  int visited = 0;
  if (!value_same_layout(positions, result) || !add_gradient(positions, 1, &gradient, &visited) ||
      fabs(gradient.rows) + fabs(gradient.columns) > LARGEST_POSITION)
    return;
  Span span = span_of_small_positions(steady, positions);
  if (!span.is_known)
    return;
  steady_assume(steady, span);
  Builder at = builder_before(steady->lowering->kernel, cast);
  Value *row_step = build_constant(&at, ELEMENT_I32, gradient.rows);
  Value *column_step = build_constant(&at, ELEMENT_I32, gradient.columns);
  Value *ramp = build(&at, OP_RAMP, result->type, positions, row_step, column_step);
  ramp->layout = result->layout;
  value_replace(result, is_absolute ? build_like(&at, ramp, OP_ABSOLUTE, ramp, NULL) : ramp);
  remark_applied(steady->lowering, cast, SUBJECT_RAMP);
}

void form_ramps(Steady *steady) {
  FOR_EACH_OP(op, loop_body(steady->loop)) {
    if (op->code == OP_CAST && op_result(op)->type.element == ELEMENT_F32 &&
        op_operand(op, 0)->type.element == ELEMENT_I32 && op_result(op)->layout &&
        layout_size(op_result(op)->layout) > 2)
      form_ramp(steady, op);
  }
}

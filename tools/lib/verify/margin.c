// An op's margin is how far its operands' margins can move its result, plus its own rounding. The
// bounds are those of docs/language-rules.md and docs/types.md, with room for the reference's
// rounding.
#include "tools/lib/verify/margin.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_OPERANDS = 3, LARGEST_ANGLE = 1000000 };

// A value of the reference's, with its margin.
typedef struct Estimate {
  double value, margin;
} Estimate;

// How a type's arithmetic rounds.
typedef struct Rounding {
  double relative, absolute; // The most that one op loses: of its result, and near zero.
  double largest;            // Finite value.
  double largest_whole;      // Sums of whole numbers are exact up to here, in any order.
} Rounding;

static Rounding rounding_of(Element element) {
  switch (element) {
  case ELEMENT_F16: return (Rounding){0x1p-10, 0x1p-24, 65504, 0x1p11};
  case ELEMENT_BF16: return (Rounding){0x1p-7, FLT_MIN, 0x1.FEp127, 0x1p8};
  case ELEMENT_F32: return (Rounding){0x1p-22, FLT_MIN, FLT_MAX, 0x1p21};
  default: return (Rounding){0x1p-51, DBL_MIN, DBL_MAX, 0x1p50};
  }
}

double margin_between(double a, double b) {
  if (a == b || (isnan(a) && isnan(b)))
    return 0;
  return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

double margin_of_flushing(Element element, double value) {
  bool has_range_of_f32 = element_info[element].exponent_bits == 8;
  return has_range_of_f32 && fabs(value) < FLT_MIN ? fabs(value) : 0;
}

double margin_of_atomic(Element element, double term, double total) {
  if (!element_info[element].is_float || !isfinite(total))
    return 0;
  // In another order, the totals on the way may be larger.
  return 2 * rounding_of(element).relative * (fabs(term) + fabs(total)) +
         margin_of_flushing(element, total);
}

// Unlike fmax, the compiler inlines it.
static double larger(double a, double b) {
  return a > b ? a : b;
}

// Near the end of the type's range, one run may overflow where another does not. `size` is the
// result's before it was rounded.
static double with_overflow(const Rounding *rounding, double size, double result, double margin) {
  if (size + margin < rounding->largest)
    return margin;
  bool surely_overflows = isinf(result) && size - margin > 2 * rounding->largest;
  return surely_overflows || margin == 0 ? 0 : INFINITY;
}

// How far the result moves when each operand moves to either end of its margin.
static double spread_over_ends(const Op *op, const Estimate *operands, double result) {
  Element from = op_last_operand(op)->type.element, to = op_result(op)->type.element;
  double spread = 0;
  for (int ends = 0; ends < 1 << op->operands.count; ends++) {
    double moved[MOST_OPERANDS] = {0};
    for (int i = 0; i < op->operands.count; i++) {
      moved[i] = operands[i].value + (ends >> i & 1 ? operands[i].margin : -operands[i].margin);
      if (!element_info[from].is_float)
        moved[i] = element_round(from, moved[i]);
    }
    spread = larger(spread, margin_between(result, evaluate_element(op->code, to, from, moved)));
  }
  return spread;
}

static double margin_of_selection(const Estimate *operands) {
  bool takes_first = operands[0].value != 0;
  Estimate chosen = takes_first ? operands[1] : operands[2];
  Estimate other = takes_first ? operands[2] : operands[1];
  if (operands[0].margin == 0)
    return chosen.margin;
  return larger(chosen.margin, margin_between(chosen.value, other.value) + other.margin);
}

static double margin_of_comparison(Estimate a, Estimate b) {
  double reach = a.margin + b.margin;
  return reach > 0 && margin_between(a.value, b.value) <= reach;
}

// Whether a double cannot tell the integers within this margin apart.
static bool is_blurred(Element element, Estimate integer) {
  return element_is_wide(element) && fabs(integer.value) + integer.margin >= 0x1p53;
}

static double margin_of_cast(const Op *op, Estimate operand, double result) {
  Element to = op_result(op)->type.element;
  if (to == ELEMENT_TF32 && isfinite(operand.value)) // Its ties may go either way.
    operand.margin += 0x1p-40 * fabs(operand.value);
  if (operand.margin == 0)
    return 0;
  if (to == ELEMENT_BOOL)
    return fabs(operand.value) <= operand.margin;
  if (is_blurred(op_operand(op, 0)->type.element, operand) && !element_info[to].is_float)
    return ldexp(1, element_info[to].bits);
  return isinf(operand.margin) ? INFINITY : spread_over_ends(op, &operand, result);
}

// Arithmetic may give any NaN.
static double margin_of_bitcast(const Op *op, Estimate operand) {
  const Value *source = op_operand(op, 0);
  bool is_open = value_has_trait(source, ELEMENTWISE) && !value_is(source, OP_BITCAST) &&
                 !value_is(source, OP_SELECT) && isnan(operand.value);
  if (operand.margin == 0 && !is_open)
    return 0;
  const ElementInfo *result = &element_info[op_result(op)->type.element];
  return result->is_float ? INFINITY : ldexp(1, result->bits);
}

// Whether an integer op's result neither jumps nor turns back while its operands move.
static bool is_monotonic(Opcode code, const Estimate *operands) {
  if (code == OP_ADD || code == OP_SUBTRACT || code == OP_MULTIPLY)
    return true;
  bool follows_first_operand = code == OP_DIVIDE || code == OP_CEIL_DIVIDE ||
                               code == OP_SHIFT_RIGHT || code == OP_MINIMUM || code == OP_MAXIMUM ||
                               code == OP_NEGATE || code == OP_ABSOLUTE || code == OP_NOT;
  return follows_first_operand && operands[1].margin == 0;
}

static double margin_of_integer(const Op *op, const Estimate *operands, double result) {
  Element element = op_result(op)->type.element;
  double reach = operands[0].margin + operands[1].margin;
  if (reach == 0)
    return 0;
  // The ends tell all if nothing lies between them. Otherwise the result could be anything.
  bool has_sharp_ends = !is_blurred(element, operands[0]) && !is_blurred(element, operands[1]) &&
                        !is_blurred(element, (Estimate){result, 0});
  if (element == ELEMENT_BOOL ||
      (has_sharp_ends && (reach <= 1 || is_monotonic(op->code, operands))))
    return spread_over_ends(op, operands, result);
  return ldexp(1, element_info[element].bits);
}

static bool is_whole(Estimate number) {
  return number.margin == 0 && number.value == floor(number.value);
}

static double margin_of_sum(const Rounding *rounding, Estimate a, Estimate b, double result) {
  if (!isfinite(a.value) || !isfinite(b.value))
    return 0;
  double sum = a.value + b.value, margin = a.margin + b.margin;
  // A longer sum may be reordered, so the rounding goes by the terms and not by their total.
  bool is_exact = a.value == 0 || b.value == 0 || (sum == result && is_whole(a) && is_whole(b));
  if (!is_exact || margin > 0)
    margin += rounding->relative * (fabs(a.value) + fabs(b.value));
  return with_overflow(rounding, fabs(sum), result, margin);
}

static double margin_of_multiplication(const Rounding *rounding, Estimate a, Estimate b,
                                       double result) {
  if (!isfinite(a.value) || !isfinite(b.value)) {
    Estimate other = isfinite(a.value) ? a : b;
    return other.margin > 0 && other.margin >= fabs(other.value) ? INFINITY : 0;
  }
  double product = a.value * b.value;
  double margin = a.margin * (fabs(b.value) + b.margin) + b.margin * fabs(a.value);
  bool is_exact = product == result && fabs(product) < rounding->largest;
  if (!is_exact || margin > 0 || rounding->largest == DBL_MAX) // A double cannot tell of an f64.
    margin += rounding->relative * fabs(product) + (product != 0 ? rounding->absolute : 0);
  return with_overflow(rounding, fabs(product), result, margin);
}

static bool is_periodic(Opcode code) {
  return code == OP_SIN || code == OP_COS;
}

// The hardware's own error in a quotient or a function of `x`. `unit` is that of the last place.
static double approximation_error(Opcode code, double x, double size, double unit) {
  if (code == OP_LOG || code == OP_LOG2)
    return 6 * unit * larger(size, 1);
  if (code == OP_TANH || code == OP_LOG1P)
    return 24 * unit * size;
  if (is_periodic(code) && fabs(x) > LARGEST_ANGLE)
    return 2;
  if (is_periodic(code))
    return 5 * unit * (code == OP_SIN ? fmin(fabs(x), 1) : 1);
  double error = 5 * unit * size;
  if (code == OP_EXP && isfinite(x)) // It is an `exp2` of a rounded multiple of x.
    error += 2 * fabs(x) * unit * size;
  return error;
}

// Of a quotient or a function, which the hardware approximates.
static double margin_of_function(const Op *op, const Rounding *rounding, const Estimate *operands,
                                 double result) {
  double x = operands[0].value, size = fabs(result);
  if (op->code == OP_DIVIDE && operands[1].margin > 0 &&
      operands[1].margin >= fabs(operands[1].value))
    return INFINITY;
  bool is_exponential = op->code == OP_EXP || op->code == OP_EXP2;
  double margin = 0;
  if (is_exponential && operands[0].margin < 0.5 && isfinite(result)) // The usual case, quickly.
    margin = size * operands[0].margin * (1 + operands[0].margin);
  else if (is_periodic(op->code)) // It may turn back between the ends, but is never steeper than 1.
    margin = fmin(operands[0].margin, 2);
  else if (operands[0].margin + operands[1].margin > 0)
    margin = spread_over_ends(op, operands, result);
  if (!isfinite(result))
    return margin;

  bool is_f64 = rounding->largest == DBL_MAX;
  double error = approximation_error(op->code, x, size, is_f64 ? 0 : 0x1p-23);
  bool is_surely_zero = result == 0 && (x == 0 || isinf(x));
  margin += error + rounding->relative * size + (is_surely_zero ? 0 : rounding->absolute);
  return with_overflow(rounding, size, result, margin);
}

// Of the larger of two.
static double margin_of_maximum(Estimate a, Estimate b) {
  if (isnan(a.value) || isnan(b.value))
    return a.margin + b.margin;
  Estimate high = a.value < b.value ? b : a;
  Estimate low = a.value < b.value ? a : b;
  return larger(high.margin, low.margin - margin_between(high.value, low.value));
}

static Estimate negated(Estimate number) {
  return (Estimate){-number.value, number.margin};
}

static double margin_of_float(const Op *op, const Rounding *rounding, const Estimate *operands,
                              double result) {
  Estimate a = operands[0], b = operands[1];
  if (isinf(a.margin + b.margin))
    return INFINITY;
  switch (opcode_scalar(op->code)) {
  case SCALAR_ADD: return margin_of_sum(rounding, a, b, result);
  case SCALAR_SUBTRACT: return margin_of_sum(rounding, a, negated(b), result);
  case SCALAR_MULTIPLY: return margin_of_multiplication(rounding, a, b, result);
  case SCALAR_MAXIMUM: return margin_of_maximum(a, b);
  case SCALAR_MINIMUM: return margin_of_maximum(negated(a), negated(b));
  case SCALAR_NEGATE:
  case SCALAR_ABSOLUTE: return a.margin;
  case SCALAR_DIVIDE:
  case SCALAR_MULTIPLY_ADD:
  case SCALAR_EXP:
  case SCALAR_EXP2:
  case SCALAR_LOG:
  case SCALAR_LOG2:
  case SCALAR_SQRT:
  case SCALAR_RSQRT:
  case SCALAR_TANH:
  case SCALAR_ERF:
  case SCALAR_LOG1P:
  case SCALAR_SIN:
  case SCALAR_COS: return margin_of_function(op, rounding, operands, result);
  case SCALAR_FLOOR:
  case SCALAR_CEIL:
  case SCALAR_ROUND: return a.margin > 0 ? spread_over_ends(op, operands, result) : 0;
  // These give no float, or margin_of_element has a rule for them.
  case SCALAR_MULTIPLY_HIGH:
  case SCALAR_REMAINDER:
  case SCALAR_CEIL_DIVIDE:
  case SCALAR_SHIFT_LEFT:
  case SCALAR_SHIFT_RIGHT:
  case SCALAR_AND:
  case SCALAR_OR:
  case SCALAR_XOR:
  case SCALAR_NOT:
  case SCALAR_EQUAL:
  case SCALAR_NOT_EQUAL:
  case SCALAR_LESS:
  case SCALAR_LESS_EQUAL:
  case SCALAR_GREATER:
  case SCALAR_GREATER_EQUAL:
  case SCALAR_SELECT:
  case SCALAR_CAST:
  case SCALAR_BITCAST:
  case SCALAR_CONSTANT:
  case SCALAR_PARAMETER:
  case SCALAR_DIMENSION: break;
  }
  return 0;
}

static double margin_of_element(const Op *op, const Rounding *rounding, const Estimate *operands,
                                double result) {
  if (op->code == OP_SELECT)
    return margin_of_selection(operands);
  if (op->code == OP_CAST)
    return margin_of_cast(op, operands[0], result);
  if (op->code == OP_BITCAST)
    return margin_of_bitcast(op, operands[0]);
  if (op_is(op, COMPARISON))
    return margin_of_comparison(operands[0], operands[1]);
  if (element_info[op_result(op)->type.element].is_float)
    return margin_of_float(op, rounding, operands, result);
  return margin_of_integer(op, operands, result);
}

static void follow_elementwise(const Op *op, ValueArrays values) {
  const Value *result = op_result(op);
  Element element = result->type.element;
  Rounding rounding = rounding_of(element);
  int size = evaluate_size(result->type), count = op->operands.count;
  const double *numbers[MOST_OPERANDS] = {0}, *operand_margins[MOST_OPERANDS] = {0};
  for (int j = 0; j < count; j++) {
    numbers[j] = values[op_operand(op, j)->id];
    operand_margins[j] = margins_of(values, op_operand(op, j));
  }
  const double *results = values[result->id];
  double *margins = margins_of(values, result);
  for (int i = 0; i < size; i++) {
    Estimate operands[MOST_OPERANDS] = {0};
    for (int j = 0; j < count; j++)
      operands[j] = (Estimate){numbers[j][i], operand_margins[j][i]};
    margins[i] = margin_of_element(op, &rounding, operands, results[i]);
    if (element_info[element].is_float)
      margins[i] = larger(margins[i], margin_of_flushing(element, results[i]));
  }
}

// A row or a column of a tile, and the margins that follow the tile.
typedef struct Line {
  const double *values, *margins;
  int length, step;
} Line;

static Line line_of(ValueArrays values, const Value *tile, bool is_column, int index) {
  Type type = tile->type;
  int first = is_column ? index : index * type.columns;
  int length = is_column ? type.rows : type.columns;
  int step = is_column ? type.columns : 1;
  return (Line){values[tile->id] + first, margins_of(values, tile) + first, length, step};
}

static double margin_of_extreme(Line line, double result) {
  double margin = 0;
  for (int i = 0; i < line.length * line.step; i += line.step) {
    double lag = margin_between(line.values[i], result);
    margin = isinf(line.margins[i]) ? INFINITY : larger(margin, line.margins[i] - lag);
  }
  return margin;
}

static double margin_of_total(Element element, Line line, double result) {
  double margin = 0, size = 0;
  bool are_whole = true;
  for (int i = 0; i < line.length * line.step; i += line.step) {
    margin += line.margins[i];
    size += isfinite(line.values[i]) ? fabs(line.values[i]) : 0;
    are_whole = are_whole && is_whole((Estimate){line.values[i], line.margins[i]});
  }
  Rounding rounding = rounding_of(element);
  if (!element_info[element].is_float || (are_whole && size <= rounding.largest_whole))
    return margin;
  if (isinf(margin) || size >= rounding.largest)
    return INFINITY;
  if (!isfinite(result))
    return 0;
  Rounding inner = element == ELEMENT_F64 ? rounding : rounding_of(ELEMENT_F32);
  margin += inner.relative * sqrt(line.length) * size;
  return margin + rounding.relative * (fabs(result) + margin) + rounding.absolute;
}

static void follow_reduction(const Op *op, ValueArrays values) {
  const Value *result = op_result(op);
  for (int i = 0; i < evaluate_size(result->type); i++) {
    Line line = line_of(values, op_operand(op, 0), op->reduction.axis == 0, i);
    double value = values[result->id][i];
    margins_of(values, result)[i] = op->reduction.combine == OP_ADD
                                        ? margin_of_total(result->type.element, line, value)
                                        : margin_of_extreme(line, value);
  }
}

// Of the finite elements. Tensor cores align products by their factors' exponent fields, so a
// subnormal costs the sum as many bits as the least normal number would.
static double norm_of(Line line, Element element) {
  double least_normal = ldexp(1, 2 - (1 << (element_info[element].exponent_bits - 1)));
  double squares = 0;
  for (int i = 0; i < line.length * line.step; i += line.step) {
    double size = larger(fabs(line.values[i]), least_normal);
    squares += isfinite(line.values[i]) && line.values[i] != 0 ? size * size : 0;
  }
  return sqrt(squares);
}

static bool has_margins(ValueArrays values, const Value *tile) {
  const double *margins = margins_of(values, tile);
  for (int i = 0, size = evaluate_size(tile->type); i < size; i++)
    if (margins[i] != 0)
      return true;
  return false;
}

static void add_sizes(double *restrict sums, double factor, const double *restrict row, int count) {
  for (int i = 0; i < count; i++)
    sums[i] += factor * fabs(row[i]);
}

// Adds what the margins of the two factors do to a dot. NaN stands for anything.
static void add_factors_margins(const Op *dot, ValueArrays values, double *margins) {
  const Value *left = dot_left(dot), *right = dot_right(dot);
  int depth = left->type.columns, columns = right->type.columns;
  bool right_has_margins = has_margins(values, right);
  for (int row = 0; row < left->type.rows; row++) {
    Line factors = line_of(values, left, false, row);
    double *sums = margins + row * columns;
    for (int k = 0; k < depth; k++) {
      Line others = line_of(values, right, false, k);
      if (factors.margins[k] != 0)
        add_sizes(sums, factors.margins[k], others.values, columns);
      if (right_has_margins)
        add_sizes(sums, fabs(factors.values[k]) + factors.margins[k], others.margins, columns);
    }
  }
}

// The rounding of `acc` plus `depth` products, whose sizes add up to at most `bound`. Errors of
// both signs mostly cancel. But tensor cores truncate, so as far as the products have one sign,
// the errors have too, and grow with the depth.
static double rounding_of_dot(double unit, double bound, int depth, double acc, double result) {
  double products = fabs(result - acc);
  double one_sidedness = products < bound ? products / bound : 1;
  return unit * (bound + sqrt(depth) * (fabs(acc) + fabs(result)) +
                 depth / 2.0 * one_sidedness * products);
}

// Of one element of a dot of floats. `result` has the margin that the operands give it, and
// `bound` is as above.
static double margin_of_dot(const Op *dot, const Rounding *rounding, double bound, double acc,
                            Estimate result) {
  double size = bound + (isfinite(acc) ? fabs(acc) : 0);
  if (!(size + result.margin < rounding->largest))
    return INFINITY;
  if (!isfinite(result.value))
    return 0;
  if (size == 0)
    return result.margin;
  Type left = dot_left(dot)->type;
  int depth = left.columns;
  bool sums_in_f16 = op_result(dot)->type.element == ELEMENT_F16;
  double unit = sums_in_f16 ? rounding->relative : 2 * rounding->relative;
  double margin = result.margin + rounding_of_dot(unit, bound, depth, acc, result.value);
  margin += depth * rounding->absolute;
  // 8-bit floats sum one dot's terms in 13 bits, apart from the accumulator.
  if (element_info[left.element].bits == 8)
    margin += rounding_of_dot(0x1p-13, bound, depth, 0, result.value - acc);
  return margin;
}

enum { STRIP_COLUMNS = 256 }; // Whose norms are at hand together.

// By Cauchy and Schwarz, the norms of a row and a column bound the sizes of an element's terms.
static void add_rounding_of_strip(const Op *dot, ValueArrays values, int first_column) {
  const Value *result = op_result(dot), *left = dot_left(dot);
  Type type = result->type;
  Rounding rounding = rounding_of(type.element);
  const double *accumulator = values[dot_accumulator(dot)->id];
  double *margins = margins_of(values, result), column_norms[STRIP_COLUMNS];
  int count = (int)fmin(type.columns - first_column, STRIP_COLUMNS);
  for (int column = 0; column < count; column++)
    column_norms[column] =
        norm_of(line_of(values, dot_right(dot), true, first_column + column), left->type.element);
  for (int row = 0; row < type.rows; row++) {
    double row_norm = norm_of(line_of(values, left, false, row), left->type.element);
    for (int column = 0; column < count; column++) {
      int i = row * type.columns + first_column + column;
      margins[i] = margin_of_dot(dot, &rounding, row_norm * column_norms[column], accumulator[i],
                                 (Estimate){values[result->id][i], margins[i]});
    }
  }
}

// The compiler may make one term of a wide sum the accumulator of the dots that give the other.
// Each of their steps then rounds a total that includes it, as in `rounding_of_dot`.
static void add_rounding_as_accumulator(const Op *sum, int side, ValueArrays values) {
  const Value *result = op_result(sum), *term = op_operand(sum, 1 - side);
  Element element = result->type.element;
  if (element != ELEMENT_F32 && element != ELEMENT_F64)
    return;
  double unit = 0; // Of the accumulator's size.
  for (; value_is(term, OP_DOT); term = dot_accumulator(term->op)) {
    Type left = dot_left(term->op)->type;
    if (element_info[left.element].bits != 8) // 8-bit floats are summed apart from it.
      unit += rounding_of_dot(2 * rounding_of(element).relative, 0, left.columns, 1, 1);
  }
  const double *addends = values[op_operand(sum, side)->id], *totals = values[result->id];
  for (int i = 0; unit > 0 && i < evaluate_size(result->type); i++)
    if (isfinite(totals[i]))
      margins_of(values, result)[i] += unit * fabs(addends[i]);
}

static void follow_dot(const Op *dot, ValueArrays values) {
  Type type = op_result(dot)->type;
  double *margins = margins_of(values, op_result(dot));
  memcpy(margins, margins_of(values, dot_accumulator(dot)), sizeof *margins * evaluate_size(type));
  add_factors_margins(dot, values, margins);
  if (element_info[type.element].is_float) {
    for (int first = 0; first < type.columns; first += STRIP_COLUMNS)
      add_rounding_of_strip(dot, values, first);
    return;
  }
  for (int i = 0; i < evaluate_size(type); i++)
    if (isnan(margins[i]))
      margins[i] = INFINITY;
}

// Where a position is in doubt, the result may be any element at all.
static void follow_take(const Op *take, ValueArrays values) {
  const Value *result = op_result(take);
  for (int i = 0; i < evaluate_size(result->type); i++) {
    int taken = evaluate_taken_index(take, values, i);
    double margin = taken < 0 ? 0 : margins_of(values, take_source(take))[taken];
    for (int axis = 0; axis < 2; axis++)
      margin = margins_of(values, take_positions(take, axis))[i] > 0 ? INFINITY : margin;
    margins_of(values, result)[i] = margin;
  }
}

void margins_follow(const Op *op, ValueArrays values) {
  double *margins = margins_of(values, op_result(op));
  switch (op->code) {
  case OP_CONSTANT:
  case OP_PARAMETER:
  case OP_DIMENSION:
  case OP_IOTA: memset(margins, 0, sizeof *margins * evaluate_size(op_result(op)->type)); break;
  case ELEMENTWISE_OPS:
    follow_elementwise(op, values);
    for (int side = 0; op->code == OP_ADD && side < 2; side++)
      add_rounding_as_accumulator(op, side, values);
    break;
  case OP_BROADCAST:
  case OP_TRANSPOSE:
  case OP_EXPAND:
    evaluate_movement(op, values, margins_of(values, op_operand(op, 0)), margins);
    break;
  case OP_TAKE: follow_take(op, values); break;
  case OP_REDUCE: follow_reduction(op, values); break;
  case OP_DOT: follow_dot(op, values); break;
  // These are not pure, or are in no checked kernel.
  case OP_LOAD:
  case OP_STORE:
  case OP_ATOMIC:
  case OP_REQUIRE:
  case OP_PRINT:
  case OP_ASSERT:
  case OP_GRID:
  case OP_FOR:
  case OP_IF:
  case OP_YIELD:
  case LOWERED_OPS: break;
  }
}

// Arithmetic on ranges and spans. Sums and multiples are right however they wrap. Whatever orders
// two elements needs ranges that do not wrap, and adds that to `never_wraps`.
#include "ir/ranges.h"

#include "ir/evaluate.h"
#include "support/linear.h"

#include <math.h>
#include <stdlib.h>

enum {
  LARGEST_STEP = 1 << 20,
  LARGEST_SPREAD = 1 << 28,
  LARGEST_DIVISOR = 1 << 24,
  LARGEST_FACTOR = 1 << 13,                      // Of those that are known only at run time.
  LONGEST_TRAVEL = (1 << 30) + 2 * LARGEST_STEP, // Enough to walk any dimension.
  FAR = LONGEST_TRAVEL + 2,                      // No range travels such a distance.
};

// ---- Scalars

Value *formula_number(Formulas *formulas, int number) {
  return build_constant(&formulas->at, ELEMENT_I32, number);
}

Value *formula(Formulas *formulas, Opcode code, Value *a, Value *b) {
  if ((code == OP_ADD || code == OP_SUBTRACT) && value_is_number(b, 0))
    return a;
  if ((code == OP_ADD && value_is_number(a, 0)) || (code == OP_AND && value_is_number(a, 1)))
    return b;
  if ((code == OP_AND || code == OP_CEIL_DIVIDE) && value_is_number(b, 1))
    return a;
  Value *result = build_binary(&formulas->at, code, a, b);
  if (!value_is(a, OP_CONSTANT) || !value_is(b, OP_CONSTANT))
    return result;
  double operands[3] = {a->op->number, b->op->number};
  Element element = result->type.element;
  return build_constant(&formulas->at, element,
                        evaluate_element(code, element, a->type.element, operands));
}

Value *formula_select(Formulas *formulas, Value *condition, Value *if_true, Value *if_false) {
  if (value_is(condition, OP_CONSTANT))
    return condition->op->number ? if_true : if_false;
  return build(&formulas->at, OP_SELECT, if_true->type, condition, if_true, if_false);
}

static Value *with(Formulas *formulas, Opcode code, Value *a, int number) {
  return formula(formulas, code, a, formula_number(formulas, number));
}

// to - from, kept within FAR of zero, with no overflow on the way.
static Value *distance(Formulas *formulas, Value *from, Value *to) {
  Value *least =
      with(formulas, OP_SUBTRACT, with(formulas, OP_MAXIMUM, from, INT32_MIN + FAR), FAR);
  Value *most = with(formulas, OP_ADD, with(formulas, OP_MINIMUM, from, INT32_MAX - FAR), FAR);
  Value *near = formula(formulas, OP_MINIMUM, formula(formulas, OP_MAXIMUM, to, least), most);
  return formula(formulas, OP_SUBTRACT, near, from);
}

Formulas formulas_before(Kernel *kernel, Op *loop) {
  Formulas formulas = {.at = builder_before(kernel, loop), .largest_step = 1};
  formulas.never_wraps = build_constant(&formulas.at, ELEMENT_BOOL, 1);
  Value *end = formula(&formulas, OP_MAXIMUM, loop_to(loop), loop_from(loop));
  formulas.trips = distance(&formulas, loop_from(loop), end);
  return formulas;
}

int formulas_reach(const Formulas *formulas) {
  return LONGEST_TRAVEL / formulas->largest_step;
}

// ---- Spans

Span span_if(Formulas *formulas, Value *condition) {
  if (value_is(condition, OP_CONSTANT))
    return condition->op->number ? every_iteration : (Span){0};
  Span span = every_iteration;
  span.end = formula_select(formulas, condition, formulas->trips, formula_number(formulas, 0));
  return span;
}

static Value *tighter(Formulas *formulas, Opcode code, Value *a, Value *b) {
  if (!a || !b || a == b)
    return a ? a : b;
  return formula(formulas, code, a, b);
}

Span span_both(Formulas *formulas, Span a, Span b) {
  if (!a.is_known || !b.is_known)
    return (Span){0};
  return (Span){true, a.is_exact && b.is_exact, tighter(formulas, OP_MAXIMUM, a.first, b.first),
                tighter(formulas, OP_MINIMUM, a.end, b.end)};
}

Span span_clamp(Formulas *formulas, Span span) {
  Value *zero = formula_number(formulas, 0);
  span.end = tighter(formulas, OP_MINIMUM, span.end, formulas->trips);
  span.end = formula(formulas, OP_MAXIMUM, span.end, zero);
  if (span.first)
    span.first =
        formula(formulas, OP_MINIMUM, formula(formulas, OP_MAXIMUM, span.first, zero), span.end);
  else
    span.first = zero;
  return span;
}

Span span_either(Formulas *formulas, Span a, Span b) {
  if (!a.is_known || !b.is_known) {
    Span known = a.is_known ? a : b;
    known.is_exact = false;
    return known;
  }
  bool is_exact = a.is_exact && b.is_exact, have_same_start = !a.first && !b.first;
  a = span_clamp(formulas, a);
  b = span_clamp(formulas, b);
  if (have_same_start)
    return (Span){true, is_exact, NULL, formula(formulas, OP_MAXIMUM, a.end, b.end)};
  Value *takes_a = formula(formulas, OP_GREATER, formula(formulas, OP_SUBTRACT, a.end, a.first),
                           formula(formulas, OP_SUBTRACT, b.end, b.first));
  return (Span){true, false, formula_select(formulas, takes_a, a.first, b.first),
                formula_select(formulas, takes_a, a.end, b.end)};
}

// ---- Ranges

Range range_of_scalar(Value *fixed) {
  return (Range){.span = every_iteration, .low = fixed, .high = fixed};
}

static bool is_in_bounds(double step, double spread, double count) {
  return fabs(step) <= LARGEST_STEP && spread <= LARGEST_SPREAD && fabs(count) <= LARGEST_STEP;
}

Range range_add(Formulas *formulas, Range a, Range b) {
  Range sum = {.span = span_both(formulas, a.span, b.span),
               .spread = a.spread + b.spread,
               .step = a.step + b.step,
               .symbol = a.count ? a.symbol : b.symbol,
               .count = a.count + b.count};
  if (!sum.span.is_known || !is_in_bounds(sum.step, sum.spread, sum.count) ||
      (a.count && b.count && a.symbol != b.symbol))
    return (Range){0};
  sum.low = formula(formulas, OP_ADD, a.low, b.low);
  sum.high = sum.spread ? formula(formulas, OP_ADD, a.high, b.high) : sum.low;
  return sum;
}

Range range_times(Formulas *formulas, Range range, double factor) {
  if (!range.span.is_known ||
      !is_in_bounds(range.step * factor, range.spread * fabs(factor), range.count * factor))
    return (Range){0};
  Value *low = factor < 0 ? range.high : range.low;
  Value *high = factor < 0 ? range.low : range.high;
  range.spread = (int)(range.spread * fabs(factor));
  range.step = (int)(range.step * factor);
  range.count = (int)(range.count * factor);
  range.low = with(formulas, OP_MULTIPLY, low, (int)factor);
  range.high = range.spread ? with(formulas, OP_MULTIPLY, high, (int)factor) : range.low;
  return range;
}

static bool is_plain(Range range) {
  return range.span.is_known && !range.count;
}

static void rely_on(Formulas *formulas, Value *condition) {
  formulas->never_wraps = formula(formulas, OP_AND, formulas->never_wraps, condition);
}

static void rely_on_order(Formulas *formulas, Range range) {
  formulas->largest_step = larger(formulas->largest_step, abs(range.step));
  if (range.spread)
    rely_on(formulas, formula(formulas, OP_LESS_EQUAL, range.low, range.high));
  if (range.step > 0)
    rely_on(formulas, with(formulas, OP_LESS_EQUAL, range.high, INT32_MAX - LONGEST_TRAVEL));
  if (range.step < 0)
    rely_on(formulas, with(formulas, OP_GREATER_EQUAL, range.low, INT32_MIN + LONGEST_TRAVEL));
}

Span span_below(Formulas *formulas, Range a, int gap, Range b) {
  if (!is_plain(a) || !is_plain(b))
    return (Span){0};
  rely_on_order(formulas, a);
  rely_on_order(formulas, b);
  int approach = a.step - b.step;
  formulas->largest_step = larger(formulas->largest_step, abs(approach));
  Span span = every_iteration;
  if (approach > 0) {
    Value *room = with(formulas, OP_ADD, distance(formulas, a.high, b.low), 1 - gap);
    span.end = with(formulas, OP_CEIL_DIVIDE, room, approach);
  } else if (approach < 0) {
    Value *excess = with(formulas, OP_ADD, distance(formulas, b.low, a.high), gap);
    span.first = with(formulas, OP_CEIL_DIVIDE, excess, -approach);
  } else {
    span = span_if(formulas, formula(formulas, gap ? OP_LESS : OP_LESS_EQUAL, a.high, b.low));
  }
  span.is_exact = !a.spread && !b.spread;
  return span_both(formulas, span, span_both(formulas, a.span, b.span));
}

static void narrow_to(Formulas *formulas, Range *range, Value *condition) {
  range->span = span_both(formulas, range->span, span_if(formulas, condition));
  range->span.is_exact = false;
}

// 0 unless it is a constant that leaves a positive i32.
static int divisor_of(Opcode code, const Value *operand) {
  double number = value_is(operand, OP_CONSTANT) ? operand->op->number : -1;
  if (code == OP_SHIFT_RIGHT)
    return number >= 0 && number < 31 ? 1 << (int)number : 0;
  return number > 0 ? (int)number : 0;
}

// Division truncates, so a range that rises keeps its step only if it starts from zero or above.
Range range_divide(Formulas *formulas, Opcode code, Range range, Value *fixed) {
  int divisor = divisor_of(code, fixed);
  bool keeps_step = divisor && range.step > 0 && range.step % divisor == 0;
  if (!is_plain(range) || (range.step && !keeps_step) || (code == OP_SHIFT_RIGHT && !divisor))
    return (Range){0};
  rely_on_order(formulas, range);
  if (!divisor)
    narrow_to(formulas, &range, with(formulas, OP_GREATER, fixed, 0));
  if (keeps_step) {
    narrow_to(formulas, &range, with(formulas, OP_GREATER_EQUAL, range.low, 0));
    range.step /= divisor;
  }
  range.low = formula(formulas, code, range.low, fixed);
  range.high = formula(formulas, code, range.high, fixed);
  return range;
}

// Narrows a range to where a scalar is from 1 to `most`.
static void assume_positive(Formulas *formulas, Range *range, Value *fixed, int most) {
  narrow_to(formulas, range, with(formulas, OP_GREATER, fixed, 0));
  narrow_to(formulas, range, with(formulas, OP_LESS_EQUAL, fixed, most));
}

// Division truncates, so the dividends of zero and of a negative quotient end at its multiple.
static Value *least_dividend(Formulas *formulas, Opcode code, Value *quotient, Value *divisor) {
  Value *multiple = formula(formulas, OP_MULTIPLY, quotient, divisor);
  if (code == OP_SHIFT_RIGHT)
    return multiple;
  Value *below = formula(formulas, OP_SUBTRACT, multiple, with(formulas, OP_SUBTRACT, divisor, 1));
  return formula_select(formulas, with(formulas, OP_GREATER, quotient, 0), multiple, below);
}

Range range_least_dividends(Formulas *formulas, Opcode code, Range quotients, Value *fixed) {
  if (!is_plain(quotients) || quotients.step)
    return (Range){0};
  Value *divisor = code == OP_DIVIDE ? fixed : formula_number(formulas, divisor_of(code, fixed));
  rely_on_order(formulas, quotients);
  assume_positive(formulas, &quotients, divisor, LARGEST_DIVISOR);
  Value *most = formula(formulas, OP_DIVIDE, formula_number(formulas, LARGEST_SPREAD / 2), divisor);
  Value *least = formula(formulas, OP_SUBTRACT, formula_number(formulas, 0), most);
  narrow_to(formulas, &quotients, formula(formulas, OP_GREATER, quotients.low, least));
  narrow_to(formulas, &quotients, formula(formulas, OP_LESS_EQUAL, quotients.high, most));
  quotients.low = least_dividend(formulas, code, quotients.low, divisor);
  quotients.high = least_dividend(formulas, code, quotients.high, divisor);
  quotients.spread = LARGEST_SPREAD;
  return quotients;
}

// Remainders keep the order of their dividends, unless a multiple of the divisor lies among those.
Range range_remainder(Formulas *formulas, Range range, Value *fixed) {
  if (!is_plain(range) || range.step)
    return (Range){0};
  Value *low = formula(formulas, OP_REMAINDER, range.low, fixed);
  if (!range.spread) {
    range.low = range.high = low;
    return range;
  }
  rely_on_order(formulas, range);
  int modulus = divisor_of(OP_DIVIDE, fixed);
  int spread = modulus ? smaller(modulus, LARGEST_DIVISOR) : LARGEST_FACTOR;
  assume_positive(formulas, &range, fixed, spread);
  narrow_to(formulas, &range, with(formulas, OP_GREATER_EQUAL, range.low, 0));
  Value *width = formula(formulas, OP_SUBTRACT, range.high, range.low);
  Value *high = formula(formulas, OP_ADD, low, width);
  Value *keeps_order = formula(formulas, OP_LESS, high, fixed);
  range.low = formula_select(formulas, keeps_order, low, formula_number(formulas, 0));
  range.high = formula_select(formulas, keeps_order, high, with(formulas, OP_SUBTRACT, fixed, 1));
  range.spread = spread;
  return range;
}

Range range_scale(Formulas *formulas, Range range, Value *fixed) {
  if (value_is(fixed, OP_CONSTANT))
    return range_times(formulas, range, fixed->op->number);
  if (!is_plain(range) || range.step || range.spread > LARGEST_SPREAD / LARGEST_FACTOR)
    return (Range){0};
  assume_positive(formulas, &range, fixed, LARGEST_FACTOR);
  range.low = formula(formulas, OP_MULTIPLY, range.low, fixed);
  range.high = formula(formulas, OP_MULTIPLY, range.high, fixed);
  range.spread *= LARGEST_FACTOR;
  return range;
}

// Of two that part ways, one is the result for the bulk of a loop and the other only clamps its
// end: the first in min(64 * i, n), min(64, n - 64 * i) and max(n - 64 * i, 0).
static Range unclamped(Formulas *formulas, Opcode code, Range a, Range b) {
  bool takes_a = code == OP_MINIMUM ? a.step > b.step : a.step != 0;
  bool is_a_below = takes_a == (code == OP_MINIMUM);
  Range result = takes_a ? a : b;
  result.span = is_a_below ? span_below(formulas, a, 0, b) : span_below(formulas, b, 0, a);
  result.span.is_exact = false;
  return result;
}

// Whose elements are each from `a` or from `b`, which have one step.
static Range one_of(Formulas *formulas, Range a, Range b, Value *low, Value *high) {
  a.span = span_both(formulas, a.span, b.span);
  a.low = low;
  a.high = high;
  a.spread = larger(a.spread, b.spread);
  return a;
}

Range range_extreme(Formulas *formulas, Opcode code, Range a, Range b) {
  if (!is_plain(a) || !is_plain(b))
    return (Range){0};
  if (a.step != b.step)
    return unclamped(formulas, code, a, b);
  rely_on_order(formulas, a);
  rely_on_order(formulas, b);
  Value *low = formula(formulas, code, a.low, b.low);
  return one_of(formulas, a, b, low, formula(formulas, code, a.high, b.high));
}

Range range_select(Formulas *formulas, Value *fixed_condition, Range a, Range b) {
  if (!is_plain(a) || !is_plain(b) || a.step != b.step)
    return (Range){0};
  Value *low = formula_select(formulas, fixed_condition, a.low, b.low);
  return one_of(formulas, a, b, low, formula_select(formulas, fixed_condition, a.high, b.high));
}

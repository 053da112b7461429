// Works forward from a condition's sources, once for each value: an i32 gets a range, and a bool
// the spans in which it is all true and all false.
#include "ir/conditions.h"

#include <math.h>

enum { MOST_COMPARISONS = 128 }; // In a loop. LLVM's time grows faster than their formulas.

typedef struct Term {
  Value *fixed; // A scalar from before the loop that every element always equals, or null.
  Range range;
  Span when[2]; // By truth.
} Term;

bool op_only_moves(const Op *op) {
  return op->code == OP_BROADCAST || op->code == OP_TRANSPOSE || op->code == OP_DUPLICATE ||
         op_is(op, CONVERSION);
}

Value *value_origin(Value *value) {
  while (value->op && op_only_moves(value->op))
    value = op_operand(value->op, 0);
  return value;
}

bool value_is_quotient(const Value *value) {
  return value_is(value, OP_DIVIDE) || value_is(value, OP_SHIFT_RIGHT);
}

// ---- Leaves

static Term fixed_term(Formulas *formulas, Value *scalar) {
  Term term = {.fixed = scalar};
  if (scalar->type.element == ELEMENT_I32)
    term.range = range_of_scalar(scalar);
  if (scalar->type.element == ELEMENT_BOOL) {
    Value *no = build_constant(&formulas->at, ELEMENT_BOOL, 0);
    term.when[true] = span_if(formulas, scalar);
    term.when[false] = span_if(formulas, formula(formulas, OP_EQUAL, scalar, no));
  }
  return term;
}

static Term opaque_term(Formulas *formulas, const Value *value) {
  if (!type_equal(value->type, type_scalar(ELEMENT_I32)))
    return (Term){0};
  Range range = range_of_scalar(formula_number(formulas, 0));
  range.symbol = value;
  range.count = 1;
  range.span.is_exact = false;
  return (Term){.range = range};
}

static bool is_outer_scalar(const Conditions *conditions, const Value *value) {
  return !type_is_tile(value->type) &&
         !block_contains(loop_body(conditions->loop), value_block(value));
}

static Term leaf_term(Conditions *conditions, Value *value) {
  if (is_outer_scalar(conditions, value))
    return fixed_term(&conditions->formulas, value);
  if (value != loop_index(conditions->loop))
    return opaque_term(&conditions->formulas, value);
  Range range = range_of_scalar(loop_from(conditions->loop));
  range.step = 1;
  return (Term){.range = range};
}

static Term **place_of(Conditions *conditions, const Value *value) {
  while (conditions->terms.count <= value->id)
    LIST_PUSH(conditions->formulas.at.kernel->arena, &conditions->terms, NULL);
  return &conditions->terms.items[value->id];
}

static void remember(Conditions *conditions, const Value *value, Term term) {
  *place_of(conditions, value) =
      arena_copy(conditions->formulas.at.kernel->arena, &term, sizeof term);
}

// Of a leaf, or of a value that has been visited.
static const Term *known_term(Conditions *conditions, Value *value) {
  if (!*place_of(conditions, value))
    remember(conditions, value, leaf_term(conditions, value));
  return *place_of(conditions, value);
}

// ---- Integers

// 2 to the power of a shift's count; 0 unless that is a constant and fits.
static double power_of(const Term *count) {
  bool is_constant = count->fixed && value_is(count->fixed, OP_CONSTANT);
  double bits = is_constant ? count->fixed->op->number : -1;
  return bits >= 0 && bits < 31 ? exp2(bits) : 0;
}

static Range range_of_op(Formulas *formulas, const Op *op, const Term *const *x) {
  switch (op->code) {
  case OP_ADD: return range_add(formulas, x[0]->range, x[1]->range);
  case OP_SUBTRACT: return range_add(formulas, x[0]->range, range_times(formulas, x[1]->range, -1));
  case OP_NEGATE: return range_times(formulas, x[0]->range, -1);
  case OP_MINIMUM:
  case OP_MAXIMUM: return range_extreme(formulas, op->code, x[0]->range, x[1]->range);
  case OP_MULTIPLY:
    for (int i = 0; i < 2; i++)
      if (x[i]->fixed)
        return range_scale(formulas, x[1 - i]->range, x[i]->fixed);
    break;
  case OP_SHIFT_LEFT:
    if (power_of(x[1]))
      return range_times(formulas, x[0]->range, power_of(x[1]));
    break;
  case OP_DIVIDE:
  case OP_SHIFT_RIGHT:
    if (x[1]->fixed)
      return range_divide(formulas, op->code, x[0]->range, x[1]->fixed);
    break;
  case OP_REMAINDER:
    if (x[1]->fixed)
      return range_remainder(formulas, x[0]->range, x[1]->fixed);
    break;
  case OP_SELECT:
    if (x[0]->fixed)
      return range_select(formulas, x[0]->fixed, x[1]->range, x[2]->range);
    break;
  default: break;
  }
  return (Range){0};
}

// ---- Bools

static Term negation(Term term) {
  return (Term){.when = {term.when[true], term.when[false]}};
}

static Term conjunction(Formulas *formulas, Term a, Term b) {
  Span when_false = span_either(formulas, a.when[false], b.when[false]);
  return (Term){.when = {when_false, span_both(formulas, a.when[true], b.when[true])}};
}

static Term disjunction(Formulas *formulas, Term a, Term b) {
  return negation(conjunction(formulas, negation(a), negation(b)));
}

static Term choice(Formulas *formulas, Term condition, Term if_true, Term if_false) {
  Term first = conjunction(formulas, condition, if_true);
  return disjunction(formulas, first, conjunction(formulas, negation(condition), if_false));
}

static Term ranges_less(Formulas *formulas, Range a, Range b) {
  Span when_false = span_below(formulas, b, 0, a);
  return (Term){.when = {when_false, span_below(formulas, a, 1, b)}};
}

// The two ranges whose maximum a value is. An absolute value that moves has no range of its own.
static bool read_absolute(Conditions *conditions, Value *value, Range sides[2]) {
  value = value_origin(value);
  if (!value_is(value, OP_ABSOLUTE) || known_term(conditions, value)->fixed)
    return false;
  sides[0] = known_term(conditions, op_operand(value->op, 0))->range;
  sides[1] = range_times(&conditions->formulas, sides[0], -1);
  return true;
}

// A quotient such as (64 * i + iota(64)) / 1024 rises in stairs, and so has no range either.
static const Op *read_stairs(Conditions *conditions, Value *value) {
  value = value_origin(value);
  if (!value_is_quotient(value) || value->type.element != ELEMENT_I32)
    return NULL;
  Range range = known_term(conditions, value)->range;
  bool has_range = range.span.is_known && !range.count;
  return !has_range && known_term(conditions, op_operand(value->op, 1))->fixed ? value->op : NULL;
}

// Compares the dividend in the quotient's place.
static Term stairs_less(Conditions *conditions, const Op *stairs, Range bound) {
  Formulas *formulas = &conditions->formulas;
  Value *divisor = known_term(conditions, op_operand(stairs, 1))->fixed;
  Range edge = range_least_dividends(formulas, stairs->code, bound, divisor);
  return ranges_less(formulas, known_term(conditions, op_operand(stairs, 0))->range, edge);
}

static Term less(Conditions *conditions, Value *left, Value *right) {
  if (++conditions->comparisons > MOST_COMPARISONS)
    return (Term){0};
  Formulas *formulas = &conditions->formulas;
  Range a = known_term(conditions, left)->range, b = known_term(conditions, right)->range, sides[2];
  if (read_absolute(conditions, left, sides)) {
    Term first = ranges_less(formulas, sides[0], b);
    return conjunction(formulas, first, ranges_less(formulas, sides[1], b));
  }
  if (read_absolute(conditions, right, sides)) {
    Term first = ranges_less(formulas, a, sides[0]);
    return disjunction(formulas, first, ranges_less(formulas, a, sides[1]));
  }
  const Op *stairs = read_stairs(conditions, left);
  if (stairs)
    return stairs_less(conditions, stairs, b);
  stairs = read_stairs(conditions, right);
  if (stairs) {
    Range above = range_add(formulas, a, range_of_scalar(formula_number(formulas, 1)));
    return negation(stairs_less(conditions, stairs, above));
  }
  return ranges_less(formulas, a, b);
}

static Term differs(Conditions *conditions, Value *a, Value *b) {
  Term is_below = less(conditions, a, b);
  return disjunction(&conditions->formulas, is_below, less(conditions, b, a));
}

static Term truth_of_op(Conditions *conditions, const Op *op, const Term *const *x) {
  Formulas *formulas = &conditions->formulas;
  Value *a = op_operand(op, 0), *b = op_last_operand(op);
  switch (op->code) {
  case OP_NOT: return negation(*x[0]);
  case OP_AND: return conjunction(formulas, *x[0], *x[1]);
  case OP_OR: return disjunction(formulas, *x[0], *x[1]);
  case OP_SELECT: return choice(formulas, *x[0], *x[1], *x[2]);
  case OP_LESS: return less(conditions, a, b);
  case OP_GREATER: return less(conditions, b, a);
  case OP_LESS_EQUAL: return negation(less(conditions, b, a));
  case OP_GREATER_EQUAL: return negation(less(conditions, a, b));
  case OP_NOT_EQUAL: return differs(conditions, a, b);
  case OP_EQUAL: return negation(differs(conditions, a, b));
  default: return (Term){0};
  }
}

// ---- The walk

static Term term_of_op(Conditions *conditions, const Op *op) {
  Formulas *formulas = &conditions->formulas;
  const Value *result = op_result(op);
  if (op->code == OP_IOTA) {
    Range range = range_of_scalar(formula_number(formulas, 0));
    range.spread = result->type.columns - 1;
    range.high = formula_number(formulas, range.spread);
    return (Term){.range = range};
  }
  static const Term nothing = {0};
  const Term *x[3] = {&nothing, &nothing, &nothing};
  Value *fixed[3] = {0};
  bool is_fixed = true;
  for (int i = 0; i < op->operands.count; i++) {
    x[i] = known_term(conditions, op_operand(op, i));
    fixed[i] = x[i]->fixed;
    is_fixed &= fixed[i] != NULL;
  }
  if (op_only_moves(op))
    return *x[0];
  if (is_fixed) {
    Value *scalar = build_variant(&formulas->at, op, fixed);
    scalar->type = type_scalar(result->type.element);
    return fixed_term(formulas, scalar);
  }
  if (result->type.element == ELEMENT_BOOL)
    return truth_of_op(conditions, op, x);
  Range range = range_of_op(formulas, op, x);
  return range.span.is_known ? (Term){.range = range} : opaque_term(formulas, result);
}

static bool is_pending(void *context, const Value *value) {
  Conditions *conditions = context;
  const Op *op = value->op;
  bool is_followed = value->type.element == ELEMENT_I32 || value->type.element == ELEMENT_BOOL;
  if (!op || !is_followed || *place_of(conditions, value) || is_outer_scalar(conditions, value))
    return false;
  return op_is(op, ELEMENTWISE) || op_only_moves(op) || (op_is(op, PURE) && !op->operands.count);
}

static void visit(void *context, Value *value) {
  remember(context, value, term_of_op(context, value->op));
}

static const Term *term_of(Conditions *conditions, Value *value) {
  Arena *arena = conditions->formulas.at.kernel->arena;
  walk_sources(&(SourceWalk){arena, is_pending, visit, .context = conditions}, value);
  return known_term(conditions, value);
}

Conditions conditions_of(Kernel *kernel, Op *loop) {
  return (Conditions){.formulas = formulas_before(kernel, loop), .loop = loop};
}

Span condition_span(Conditions *conditions, Value *condition, bool truth) {
  return term_of(conditions, condition)->when[truth];
}

Range condition_range(Conditions *conditions, Value *integer) {
  return term_of(conditions, integer)->range;
}

bool condition_varies(Conditions *conditions, Value *condition) {
  return !term_of(conditions, condition)->fixed;
}

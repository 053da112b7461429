// Leaves one multiply-add before each exponential of a steady state. With s = x c and c > 0,
//
//     amax(s) = amax(x) c        exp2((s - y) d) = exp2(fma(x, c d, -y d))
//
// Here c and d are products of factors and divisors that are the same in every iteration, and `exp`
// is `exp2` with one more factor in d.
//
// The fused form does not round s, so at the maximum it leaves y's rounding error where the plain
// form leaves zero. Past |y d| = 2^24 that error alone could overflow the exponential, so there
// both terms are first scaled down to that size. This disturbs only elements within some tens of
// units in the last place of the maximum, where the scores are rounding noise anyway.
//
// Any other division by a fixed scalar becomes a multiplication by its reciprocal.
#include "backends/schedule/factors.h"

#include <float.h>
#include <math.h>

static const double largest_fused = 0x1p24;

enum { SHRINK_INSTRUCTIONS = 7 }; // For each y that is scaled down.

// exp2((s - y) d), or exp2((s c + y) d) if `ir_fuse_multiplies` has been there.
typedef struct Exponent {
  Op *exponential, *sum;
  Chain inner, outer; // c and d.
  Link fused;
  Value *offset; // y, a row or a column.
  bool subtracts;
  Op *maximum; // Of s, if it has one.
} Exponent;

static bool read_offset(Exponent *exponent) {
  Value *tile = op_last_operand(exponent->sum);
  exponent->subtracts = exponent->sum->code == OP_SUBTRACT;
  if (value_is(tile, OP_NEGATE)) {
    exponent->subtracts = !exponent->subtracts;
    tile = op_operand(tile->op, 0);
  }
  exponent->offset = value_unbroadcast(tile);
  return exponent->offset != tile && exponent->offset->layout;
}

// False if something else than the exponent and one maximum uses s.
static bool find_maximum(Exponent *exponent, const Value *scores) {
  FOR_EACH_USE (use, scores) {
    Op *user = use->user;
    if (user == exponent->sum)
      continue;
    if (exponent->maximum || user->code != OP_REDUCE || user->reduction.combine != OP_MAXIMUM)
      return false;
    exponent->maximum = user;
  }
  return true;
}

static bool read_exponent(const Steady *steady, Exponent *exponent) {
  Value *argument = op_operand(exponent->exponential, 0);
  exponent->outer = read_chain(steady, argument);
  Value *sum = exponent->outer.source;
  if (argument->use_count != 1 || sum->use_count != 1 || !sum->op ||
      sum->op->block != loop_body(steady->loop))
    return false;
  exponent->sum = sum->op;
  if (value_is(sum, OP_MULTIPLY_ADD))
    exponent->fused = read_factor(steady, sum->op);
  if ((!value_is(sum, OP_SUBTRACT) && !exponent->fused.op) || !read_offset(exponent))
    return false;
  Value *scores = op_operand(sum->op, exponent->fused.operand);
  exponent->inner = (Chain){.source = scores};
  if (find_maximum(exponent, scores))
    exponent->inner = read_chain(steady, scores);
  return true;
}

// Where the plain form is exact at the maximum, the fused one needs scaling down.
static bool needs_shrink(const Exponent *exponent) {
  return !exponent->fused.op && op_operand(exponent->sum, 0)->use_count > 1;
}

static bool is_rounded(const Value *value) {
  return value_has_trait(value, ANY_DOT) || value_is(value, OP_DOT_WAIT) ||
         value_is(value, OP_FROM_ACCUMULATOR) || value_is(value, OP_MULTIPLY_ADD) ||
         value_is(value, OP_MULTIPLY) || value_is(value, OP_ADD);
}

// Moving d into the terms adds an error as large as a rounding of s, so s must have had one. If
// that is not a factor's, s may hold a huge bias that y cancels, which only scaling down survives.
static bool is_accurate(const Exponent *exponent) {
  return exponent->inner.factors || exponent->fused.op ||
         (is_rounded(exponent->inner.source) && needs_shrink(exponent));
}

// Whether a thread saves more instructions on its elements than it spends on their offsets.
static bool is_worth_folding(const Exponent *exponent) {
  int outer_factors = exponent->outer.factors + (exponent->exponential->code == OP_EXP);
  int saved =
      (exponent->inner.factors + outer_factors) * layout_size(op_result(exponent->sum)->layout);
  int spent = (outer_factors > 0) + (needs_shrink(exponent) ? SHRINK_INSTRUCTIONS : 0);
  return saved > spent * layout_size(exponent->offset->layout);
}

static Value *scale_by(Builder *at, Opcode code, Value *tile, Value *scalar) {
  if (value_is_number(scalar, 1))
    return tile;
  return build_like(at, tile, code, tile, build_like(at, tile, OP_BROADCAST, scalar, NULL));
}

// min(1, largest / |y|), never 0. Two reciprocal roots cost less than a division.
static Value *build_shrink(Builder *at, Value *y, Value *largest) {
  Value *size = build_like(at, y, OP_ABSOLUTE, y, NULL);
  Value *finite_size = build_like(at, y, OP_MINIMUM, size, fill_like(at, y, FLT_MAX));
  Value *root = build_like(at, y, OP_RSQRT, finite_size, NULL);
  Value *ratio = build_like(at, y, OP_MULTIPLY, scale_by(at, OP_MULTIPLY, root, largest), root);
  // Clamped on both sides, it becomes the multiplication's own saturation.
  ratio = build_like(at, y, OP_MAXIMUM, ratio, fill_like(at, y, 0));
  return build_like(at, y, OP_MINIMUM, ratio, fill_like(at, y, 1));
}

// Each factor after the first rounds twice more, so it takes off a part of the size.
static Value *build_largest(Steady *steady, const Exponent *exponent, Value *outer) {
  int factors = exponent->inner.factors + !value_is_number(outer, 1);
  Value *largest = float_before_loop(steady, largest_fused / larger(2 * factors - 1, 1));
  return formula(&steady->conditions.formulas, OP_DIVIDE, largest, outer);
}

// Turns the sum into multiply_add(x, shrink * whole, shrink * y * outer), with y's sign.
static void fuse_sum(Steady *steady, const Exponent *exponent, Value *whole, Value *outer) {
  Op *sum = exponent->sum;
  Builder at = builder_before(steady->lowering->kernel, sum);
  Value *y = exponent->offset, *factor = whole;
  if (needs_shrink(exponent)) {
    Value *shrink = build_shrink(&at, y, build_largest(steady, exponent, outer));
    factor = scale_by(&at, OP_MULTIPLY, shrink, whole);
    y = build_like(&at, y, OP_MULTIPLY, shrink, y);
  }
  y = scale_by(&at, OP_MULTIPLY, y, outer);
  if (exponent->subtracts)
    y = build_like(&at, y, OP_NEGATE, y, NULL);
  op_set_operand(sum, 0, op_operand(sum, exponent->fused.operand));
  op_drop_operands(sum, 1);
  sum->code = OP_MULTIPLY_ADD;
  op_add_operand(at.kernel, sum, build_like(&at, op_result(sum), OP_BROADCAST, factor, NULL));
  op_add_operand(at.kernel, sum, build_like(&at, op_result(sum), OP_BROADCAST, y, NULL));
}

// The factors apply in the order in which they were written, so the maximum keeps every bit.
static void scale_maximum(Steady *steady, const Exponent *exponent) {
  Builder at = builder_after(steady->lowering->kernel, exponent->maximum);
  Value *maximum = op_result(exponent->maximum);
  for (int i = exponent->inner.count - 1; i >= 0; i--) {
    Link link = exponent->inner.links[i];
    if (!link.scalar)
      continue;
    Value *scaled =
        scale_by(&at, link_scaling(link), maximum, scalar_before_loop(steady, link.scalar));
    if (scaled != maximum)
      value_replace(maximum, scaled);
    maximum = scaled;
  }
}

static void fold_exponent(Steady *steady, Op *exponential) {
  Exponent exponent = {.exponential = exponential};
  if (!read_exponent(steady, &exponent) || !is_accurate(&exponent) || !is_worth_folding(&exponent))
    return;
  Span span = every_iteration;
  Value *base = float_before_loop(steady, exponential->code == OP_EXP ? M_LOG2E : 1);
  Value *outer = multiply_out(steady, &exponent.outer, base, &span);
  span = span_both(&steady->conditions.formulas, span, span_within(steady, outer, 0x1p-32, 0x1p32));
  Value *whole =
      multiply_out(steady, &(Chain){.links = {exponent.fused}, .count = 1}, outer, &span);
  whole = multiply_out(steady, &exponent.inner, whole, &span);
  if (!span.is_known)
    return;
  steady_assume(steady, span);
  remark_applied(steady->lowering, exponent.inner.count ? exponent.inner.links[0].op : exponent.sum,
                 SUBJECT_FOLD);
  fuse_sum(steady, &exponent, whole, outer);
  if (exponent.maximum)
    scale_maximum(steady, &exponent);
  bypass_chain(&exponent.inner);
  bypass_chain(&exponent.outer);
  exponential->code = OP_EXP2;
}

static bool gives_f32_tile(const Op *op) {
  return op_result(op)->type.element == ELEMENT_F32 && type_is_tile(op_result(op)->type);
}

void fold_scales(Steady *steady) {
  FOR_EACH_OP(op, loop_body(steady->loop)) {
    if ((op->code == OP_EXP || op->code == OP_EXP2) && gives_f32_tile(op))
      fold_exponent(steady, op);
  }
  FOR_EACH_OP(op, loop_body(steady->loop)) {
    // A row or a column is not worth an assumption, and may be a maximum that must stay exact.
    if (op->code == OP_DIVIDE && gives_f32_tile(op) && op_result(op)->type.rows > 1 &&
        op_result(op)->type.columns > 1)
      invert_divisor(steady, op);
  }
}

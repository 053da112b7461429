// Saves a multiplication for each element of a softmax: with s = x c and c > 0,
//
//     amax(s) = amax(x) c        exp(s - y) = exp(fma(x, c, -y))
//
// The fused form does not round s, so at the maximum it leaves y's rounding error where the plain
// form leaves zero. Past |y| = 2^24 that error alone could overflow the exponential, so there both
// terms are first scaled down to that size. This disturbs only elements within some tens of units
// in the last place of the maximum, where the scores are rounding noise anyway.
#include "backends/schedule/fold.h"

#include <float.h>

static const double largest_fused = 0x1p24;

static bool is_maximum(const Op *op) {
  return op->code == OP_REDUCE && op->reduction.combine == OP_MAXIMUM;
}

// Whether `op` takes a broadcast row or column from its first operand, for exponentials alone.
static bool is_exponent(const Op *op) {
  if (op->code != OP_SUBTRACT || !value_is(op_operand(op, 1), OP_BROADCAST) ||
      !op_operand(op_operand(op, 1)->op, 0)->layout)
    return false;
  for (const Op *user = op->next; user; user = user->next)
    if (op_uses(user, op_result(op)) && user->code != OP_EXP && user->code != OP_EXP2)
      return false;
  return true;
}

static bool only_feeds_maxima_and_exponents(const Op *op) {
  int maxima = 0, exponents = 0;
  for (const Op *user = op->next; user; user = user->next) {
    if (!op_uses(user, op_result(op)))
      continue;
    if (!is_maximum(user) && !is_exponent(user))
      return false;
    maxima += is_maximum(user);
    exponents += !is_maximum(user);
  }
  return maxima && exponents;
}

static Value *build_like(Builder *at, const Value *like, Opcode code, Value *a, Value *b) {
  Value *value = build(at, code, like->type, a, b, NULL);
  value->layout = like->layout;
  return value;
}

static Value *fill_like(Builder *at, const Value *like, double number) {
  return build_like(at, like, OP_BROADCAST, build_constant(at, ELEMENT_F32, number), NULL);
}

// min(1, largest_fused / |y|), never 0. Two reciprocal roots cost less than a division.
static Value *build_shrink(Builder *at, Value *y) {
  Value *size = build_like(at, y, OP_MINIMUM, build_like(at, y, OP_ABSOLUTE, y, NULL),
                           fill_like(at, y, FLT_MAX));
  Value *root = build_like(at, y, OP_RSQRT, size, NULL);
  Value *ratio =
      build_like(at, y, OP_MULTIPLY,
                 build_like(at, y, OP_MULTIPLY, root, fill_like(at, y, largest_fused)), root);
  // Clamped on both sides, it becomes the multiplication's own saturation.
  ratio = build_like(at, y, OP_MAXIMUM, ratio, fill_like(at, y, 0));
  return build_like(at, y, OP_MINIMUM, ratio, fill_like(at, y, 1));
}

static void fuse_exponent(Kernel *kernel, Op *op, Value *scale) {
  Builder at = builder_before(kernel, op);
  Value *y = op_operand(op_operand(op, 1)->op, 0), *shrink = build_shrink(&at, y);
  Value *factor =
      build_like(&at, y, OP_MULTIPLY, shrink, build_like(&at, y, OP_BROADCAST, scale, NULL));
  Value *addend = build_like(&at, y, OP_NEGATE, build_like(&at, y, OP_MULTIPLY, shrink, y), NULL);
  op->code = OP_MULTIPLY_ADD;
  op_set_operand(op, 1, build_like(&at, op_result(op), OP_BROADCAST, factor, NULL));
  op_add_operand(kernel, op, build_like(&at, op_result(op), OP_BROADCAST, addend, NULL));
}

static void scale_maximum(Kernel *kernel, Op *op, Value *scale) {
  Builder at = builder_after(kernel, op);
  Value *maximum = op_result(op);
  value_replace(maximum, build_like(&at, maximum, OP_MULTIPLY, maximum,
                                    build_like(&at, maximum, OP_BROADCAST, scale, NULL)));
}

Value *fold_scale(Lowering *lowering, Op *op) {
  if (op->code != OP_MULTIPLY || op_result(op)->type.element != ELEMENT_F32)
    return NULL;
  int side = value_is(op_operand(op, 1), OP_BROADCAST);
  Value *scale = value_unbroadcast(op_operand(op, side));
  if (type_is_tile(scale->type) || value_block(scale) == op->block ||
      !only_feeds_maxima_and_exponents(op))
    return NULL;
  for (Op *user = op->next; user; user = user->next)
    if (op_uses(user, op_result(op))) {
      op_set_operand(user, 0, op_operand(op, 1 - side));
      (is_maximum(user) ? scale_maximum : fuse_exponent)(lowering->kernel, user, scale);
    }
  remark_applied(lowering, op, SUBJECT_FOLD);
  return scale;
}

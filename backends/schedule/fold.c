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

// Of an exponent `s - y`: the row or column y, before it is broadcast.
static Value *offset_of(const Op *exponent) {
  return op_operand(op_operand(exponent, 1)->op, 0);
}

// Whether `op` is such an exponent, and only exponentials of its own block use it.
static bool is_exponent(const Op *op) {
  if (op->code != OP_SUBTRACT || !value_is(op_operand(op, 1), OP_BROADCAST) ||
      !offset_of(op)->layout)
    return false;
  FOR_EACH_USE (use, op_result(op)) {
    bool is_exponential = use->user->code == OP_EXP || use->user->code == OP_EXP2;
    if (!is_exponential || use->user->block != op->block)
      return false;
  }
  return true;
}

// Whether the op's users are maxima and exponents of its own block, at least one of each.
static bool only_feeds_softmax(const Op *op) {
  bool has_maximum = false, has_exponent = false;
  FOR_EACH_USE (use, op_result(op)) {
    if (use->user->block != op->block)
      return false;
    if (is_maximum(use->user))
      has_maximum = true;
    else if (is_exponent(use->user))
      has_exponent = true;
    else
      return false;
  }
  return has_maximum && has_exponent;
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
  Value *size = build_like(at, y, OP_ABSOLUTE, y, NULL);
  Value *finite_size = build_like(at, y, OP_MINIMUM, size, fill_like(at, y, FLT_MAX));
  Value *root = build_like(at, y, OP_RSQRT, finite_size, NULL);
  Value *scaled_root = build_like(at, y, OP_MULTIPLY, root, fill_like(at, y, largest_fused));
  Value *ratio = build_like(at, y, OP_MULTIPLY, scaled_root, root);
  // Clamped on both sides, it becomes the multiplication's own saturation.
  ratio = build_like(at, y, OP_MAXIMUM, ratio, fill_like(at, y, 0));
  return build_like(at, y, OP_MINIMUM, ratio, fill_like(at, y, 1));
}

// Turns x - y into multiply_add(x, shrink * scale, -(shrink * y)).
static void fuse_exponent(Kernel *kernel, Op *op, Value *scale) {
  Builder at = builder_before(kernel, op);
  Value *y = offset_of(op), *shrink = build_shrink(&at, y);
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
  Value *scales = build_like(&at, maximum, OP_BROADCAST, scale, NULL);
  value_replace(maximum, build_like(&at, maximum, OP_MULTIPLY, maximum, scales));
}

Value *fold_scale(Lowering *lowering, Op *op) {
  if (op->code != OP_MULTIPLY || op_result(op)->type.element != ELEMENT_F32)
    return NULL;
  Value *left = op_operand(op, 0), *right = op_operand(op, 1);
  bool scales_by_right = value_is(right, OP_BROADCAST);
  Value *tile = scales_by_right ? left : right;
  Value *scale = value_unbroadcast(scales_by_right ? right : left);
  if (type_is_tile(scale->type) || value_block(scale) == op->block || !only_feeds_softmax(op))
    return NULL;

  const Value *scaled = op_result(op);
  while (scaled->uses) {
    Op *user = scaled->uses->user;
    op_set_operand(user, scaled->uses->operand, tile);
    if (is_maximum(user))
      scale_maximum(lowering->kernel, user, scale);
    else
      fuse_exponent(lowering->kernel, user, scale);
  }
  remark_applied(lowering, op, SUBJECT_FOLD);
  return scale;
}

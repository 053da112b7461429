// Splits a grid axis that the kernel takes apart by hand, so that later passes see which work the
// points share:
//
//     grid (t < A * B) { work(t / B, t % B) }   =>   grid (i < A, j < B) { work(i, j) }
#include "ir/intervals.h"
#include "ir/passes.h"

enum { MOST_FACTORS = 8, MOST_AXES = 8 };

// An i32 as a positive constant times other values.
typedef struct Factors {
  int64_t constant;
  Value *values[MOST_FACTORS];
  int count;
} Factors;

static Factors factors_of(Value *product) {
  Factors factors = {.constant = 1, .values = {product}, .count = 1};
  for (int i = 0; i < factors.count;) {
    const Value *value = factors.values[i];
    double number = value_is(value, OP_CONSTANT) ? value->op->number : 0;
    if (number > 0 && number * (double)factors.constant <= INT32_MAX) {
      factors.constant *= (int64_t)number;
      factors.values[i] = factors.values[--factors.count];
    } else if (value_is(value, OP_MULTIPLY) && factors.count < MOST_FACTORS) {
      factors.values[factors.count++] = op_operand(value->op, 1);
      factors.values[i] = op_operand(value->op, 0);
    } else {
      i++;
    }
  }
  return factors;
}

// Takes `divisor` out of `factors`. False if they do not have it.
static bool divide(Factors *factors, Factors divisor) {
  if (factors->constant % divisor.constant)
    return false;
  factors->constant /= divisor.constant;
  for (int i = 0; i < divisor.count; i++) {
    int place = 0;
    while (place < factors->count && factors->values[place] != divisor.values[i])
      place++;
    if (place == factors->count)
      return false;
    factors->values[place] = factors->values[--factors->count];
  }
  return true;
}

static Value *build_product(Builder *at, Factors factors) {
  Value *product = build_constant(at, ELEMENT_I32, (double)factors.constant);
  for (int i = 0; i < factors.count; i++)
    product = build_binary(at, OP_MULTIPLY, product, factors.values[i]);
  return product;
}

// Two negative factors would make a grid that has points, out of axes that have none.
static bool has_one_sign_at_most(Factors factors) {
  int signs = 0;
  for (int i = 0; i < factors.count; i++)
    signs += value_interval(factors.values[i]).least < 0;
  return signs <= 1;
}

static bool divides_index(const Op *op, const Value *index) {
  return op && op->code == OP_DIVIDE && op_operand(op, 0) == index;
}

// The n of `index % n` or `index - index / n * n`; null for any other op.
static Value *modulus_of(const Op *op, const Value *index) {
  if ((op->code != OP_REMAINDER && op->code != OP_SUBTRACT) || op_operand(op, 0) != index)
    return NULL;
  Value *right = op_operand(op, 1);
  if (op->code == OP_REMAINDER)
    return right;
  for (int side = 0; side < 2 && value_is(right, OP_MULTIPLY); side++) {
    const Op *quotient = op_operand(right->op, side)->op;
    Value *modulus = op_operand(right->op, 1 - side);
    if (divides_index(quotient, index) && op_operand(quotient, 1) == modulus)
      return modulus;
  }
  return NULL;
}

// The least modulus of the axis's index that is a proper part of its extent, or null.
static Value *find_inner_extent(const Op *grid, int axis) {
  const Value *index = grid_index(grid, axis);
  Factors extent = factors_of(grid_extent(grid, axis));
  if (!has_one_sign_at_most(extent))
    return NULL;
  Value *least = NULL;
  FOR_EACH_USE (use, index) {
    Value *modulus = modulus_of(use->user, index);
    Factors rest = extent, least_rest = least ? factors_of(least) : extent;
    if (modulus && !value_is_number(modulus, 1) && divide(&rest, factors_of(modulus)) &&
        (rest.count || rest.constant > 1) && divide(&least_rest, factors_of(modulus)))
      least = modulus;
  }
  return least;
}

static Value *insert_axis(Kernel *kernel, Op *grid, int axis, Value *extent) {
  Value *index = block_add_argument(kernel, grid_body(grid), extent->type);
  Value **indices = grid_body(grid)->arguments.items;
  op_add_operand(kernel, grid, extent);
  for (int i = grid_rank(grid) - 1; i > axis; i--) {
    indices[i] = indices[i - 1];
    op_set_operand(grid, i, grid_extent(grid, i - 1));
  }
  indices[axis] = index;
  op_set_operand(grid, axis, extent);
  return index;
}

// The axis's own index becomes the outer one.
static void split_axis(Kernel *kernel, Op *grid, int axis, Value *modulus) {
  Value *index = grid_index(grid, axis);
  LIST(Use) uses = {0};
  ValueList remainders = {0};
  FOR_EACH_USE (use, index) {
    if (modulus_of(use->user, index) == modulus)
      LIST_PUSH(kernel->arena, &remainders, op_result(use->user));
    else
      LIST_PUSH(kernel->arena, &uses, *use);
  }
  Builder top = builder_before(kernel, grid), inside = builder_at_start(kernel, grid_body(grid));
  Factors inner = factors_of(modulus), outer = factors_of(grid_extent(grid, axis));
  divide(&outer, inner);
  op_set_operand(grid, axis, build_product(&top, outer));
  Value *extent = build_product(&top, inner);
  Value *inner_index = insert_axis(kernel, grid, axis + 1, extent);
  Value *start = build_binary(&inside, OP_MULTIPLY, index, extent);
  Value *whole = build_binary(&inside, OP_ADD, start, inner_index);

  for (int i = 0; i < remainders.count; i++)
    value_replace(remainders.items[i], inner_index);
  for (int i = 0; i < uses.count; i++) {
    Use use = uses.items[i];
    bool is_dividend = use.user->code == OP_DIVIDE && use.operand == 0;
    Factors rest = factors_of(is_dividend ? op_operand(use.user, 1) : index);
    Factors part_of_outer = outer; // So that the quotient's divisor cannot have overflowed.
    if (is_dividend && divide(&rest, inner) && divide(&part_of_outer, rest))
      op_set_operand(use.user, 1, build_product(&top, rest));
    else
      op_set_operand(use.user, use.operand, whole);
  }
}

void ir_split_axes(Kernel *kernel) {
  Op *grid = kernel_grid(kernel);
  for (int axis = 0; axis < grid_rank(grid) && grid_rank(grid) < MOST_AXES;) {
    Value *modulus = find_inner_extent(grid, axis);
    if (!modulus) {
      axis++;
      continue;
    }
    split_axis(kernel, grid, axis, modulus);
    ir_simplify(kernel);
  }
}

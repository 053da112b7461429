// Layouts need extents that are powers of two, so this rounds the others up. The padding may then
// hold anything, and is kept from the places where it could be seen: an access stops at the true
// extent, and a reduction, a dot and an expansion get a neutral number in its place.
//
// Splitting a tile of 96 into 64 and 32 would waste no work on padding. It would stand here too.
#include "ir/build_tiles.h"
#include "ir/passes.h"
#include "support/linear.h"

#include <math.h>

static Type padded(Type type) {
  return (Type){type.element, bits_ceiling(type.rows), bits_ceiling(type.columns)};
}

static bool is_power_of_two_or_zero(int extent) {
  return bits_lowest((uint32_t)extent) == (uint32_t)extent;
}

bool op_needs_padding(const Op *op) {
  for (int i = 0; i < op->results.count; i++) {
    Type type = op->results.items[i]->type;
    if (!is_power_of_two_or_zero(type.rows) || !is_power_of_two_or_zero(type.columns))
      return true;
  }
  return false;
}

static int extent_along(Type type, int axis) {
  return axis ? type.columns : type.rows;
}

static void limit_access(Kernel *kernel, Op *access) {
  for (int axis = 0; axis < access->slice.rank; axis++) {
    int extent = access->slice.extents[axis];
    if (is_power_of_two_or_zero(extent))
      continue;
    Builder before = builder_before(kernel, access);
    // If this wraps, the start is beyond any tensor, and no limit matters.
    Value *end = build_with(&before, OP_ADD, slice_start(access, axis), extent);
    op_set_operand(access, access->slice.rank + axis,
                   build_binary(&before, OP_MINIMUM, slice_limit(access, axis), end));
    access->slice.extents[axis] = bits_ceiling(extent);
  }
}

// Whether a tile's padding is 0, as it is beyond a load's limit and in an expansion.
static bool is_padded_with_zeros(const Value *tile) {
  while (value_is(tile, OP_TRANSPOSE))
    tile = op_operand(tile->op, 0);
  return value_is(tile, OP_LOAD) || value_is(tile, OP_EXPAND);
}

// Gives an op an operand whose padding along `axis` is `number`.
static void fill_padding(Kernel *kernel, Op *op, int operand, int axis, double number) {
  Value *tile = op_operand(op, operand);
  Type type = padded(tile->type);
  int extent = extent_along(tile->type, axis);
  if (extent == extent_along(type, axis) || (number == 0 && is_padded_with_zeros(tile)))
    return;
  Builder before = builder_before(kernel, op);
  Value *positions =
      build(&before, OP_IOTA, (Type){ELEMENT_I32, 1, extent_along(type, axis)}, NULL, NULL, NULL);
  if (axis == 0)
    positions = build_transpose(&before, positions);
  Value *is_inside =
      build_broadcast(&before, build_with(&before, OP_LESS, positions, extent), type);
  op_set_operand(op, operand,
                 build_select(&before, is_inside, tile, build_number(&before, type, number)));
}

static double neutral_number(Opcode combine, Element element) {
  if (combine == OP_ADD)
    return 0;
  if (element_info[element].is_float)
    return NAN; // A maximum passes over it, yet is NaN if all else is.
  return element_round(element, combine == OP_MAXIMUM ? -INFINITY : INFINITY);
}

// Zero values under words of 0 expand to zeros. Filling the dense tile instead would stand between
// it and its dot, which could then not take a sparse instruction.
static void fill_compressed_operands(Kernel *kernel, Op *expansion) {
  for (int operand = 0; operand < expansion->operands.count; operand++)
    for (int axis = 0; axis < 2; axis++)
      fill_padding(kernel, expansion, operand, axis, 0);
}

static void hide_from_reduction(Kernel *kernel, Op *op) {
  double neutral = neutral_number(op->reduction.combine, op_result(op)->type.element);
  fill_padding(kernel, op, 0, op->reduction.axis, neutral);
}

static void hide_padding(Kernel *kernel, Op *op) {
  switch (op->code) {
  case OP_LOAD:
  case OP_STORE:
  case OP_ATOMIC_ADD: limit_access(kernel, op); break;
  case OP_REDUCE: hide_from_reduction(kernel, op); break;
  case OP_DOT: // Both factors, as 0 times an infinity is NaN.
    fill_padding(kernel, op, DOT_LEFT, 1, 0);
    fill_padding(kernel, op, DOT_RIGHT, 0, 0);
    break;
  case OP_EXPAND: fill_compressed_operands(kernel, op); break;
  // Through these, padding leads only to padding.
  case ELEMENTWISE_OPS:
  case OP_BROADCAST:
  case OP_TRANSPOSE:
  case OP_FOR:
  case OP_IF:
  case OP_YIELD:
  // These take no tile, or come after this pass.
  case OP_CONSTANT:
  case OP_PARAMETER:
  case OP_DIMENSION:
  case OP_IOTA:
  case OP_REQUIRE:
  case OP_GRID:
  case LOWERED_OPS: break;
  }
}

static void pad_values(const ValueList *values) {
  for (int i = 0; i < values->count; i++)
    values->items[i]->type = padded(values->items[i]->type);
}

static bool has_extents_to_pad(const Kernel *kernel) {
  WALK_OPS(op, kernel->top) {
    if (op_needs_padding(op))
      return true;
  }
  return false;
}

void ir_pad_extents(Kernel *kernel) {
  if (!has_extents_to_pad(kernel))
    return;
  WALK_OPS(op, kernel->top) {
    hide_padding(kernel, op);
  }
  WALK_OPS(op, kernel->top) {
    pad_values(&op->results);
    FOR_EACH_REGION (region, op) {
      pad_values(&region->arguments);
    }
  }
}

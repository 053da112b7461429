// Replaces the grid by arithmetic on one number, the point's place in the order of work. That is
// the block's index or, in a persistent entry, the index of a loop that each block runs.
#include "backends/schedule/schedule.h"

enum { GROUP_ROWS = 16 };

static uint32_t axes_of_operands(const Lowering *lowering, const Op *op, int first, int count) {
  uint32_t axes = 0;
  for (int i = first; i < first + count; i++)
    axes |= lowering->facts[op_operand(op, i)->id].axes;
  return axes;
}

void choose_grid_order(Lowering *lowering) {
  const Op *grid = kernel_grid(lowering->kernel);
  int count = grid_rank(grid);
  uint32_t last_two = count >= 2 && count <= 32 ? UINT32_C(3) << (count - 2) : 0, alone = 0;
  GridOrder order = {0};
  WALK_OPS(op, grid_body(grid)) {
    if (op->code == OP_FOR) {
      order.is_uneven |= axes_of_operands(lowering, op, 0, 2) != 0;
      order.reversed |=
          axes_of_operands(lowering, op, 1, 1) & ~axes_of_operands(lowering, op, 0, 1);
    }
    if (op->code == OP_LOAD && value_is_shared(op_result(op)) && op->block->owner->code == OP_FOR) {
      uint32_t axes = axes_of_operands(lowering, op, 0, op->slice.rank) & last_two;
      alone |= bits_count(axes) == 1 ? axes : 0;
    }
  }
  order.is_grouped = last_two && alone == last_two;
  order.is_grouped &= lowering_uses(lowering, SCHEDULE_ORDER);
  order.reversed = lowering_uses(lowering, SCHEDULE_ORDER) ? order.reversed : 0;
  lowering->order = order;
}

// Takes the next coordinate off `*place`, as its least significant digit.
static Value *take_digit(Builder *at, Value **place, Value *extent, bool is_last) {
  Value *whole = *place;
  if (is_last)
    return whole;
  *place = build_binary(at, OP_DIVIDE, whole, extent);
  return build_binary(at, OP_SUBTRACT, whole, build_binary(at, OP_MULTIPLY, *place, extent));
}

// Walks a plane in bands of a few rows, column by column, so that the blocks that run together
// cover a square and find each other's operands in the L2 cache.
static void take_plane(Builder *at, Value **place, Value *const *extents, bool is_last,
                       Value **indices) {
  Value *rows = extents[0], *columns = extents[1];
  Value *band = take_digit(at, place, build_binary(at, OP_MULTIPLY, rows, columns), is_last);
  Value *height = build_binary(at, OP_MINIMUM, rows, build_constant(at, ELEMENT_I32, GROUP_ROWS));
  Value *column = take_digit(at, &band, build_binary(at, OP_MULTIPLY, height, columns), false);
  Value *top = build_binary(at, OP_MULTIPLY, band, height);
  height = build_binary(at, OP_MINIMUM, height, build_binary(at, OP_SUBTRACT, rows, top));
  indices[0] = build_binary(at, OP_ADD, top, take_digit(at, &column, height, false));
  indices[1] = column;
}

static void replace_indices(Builder *at, const Op *grid, GridOrder order, Value *place) {
  int count = grid_rank(grid), axis = count;
  Value **indices = ARENA_ARRAY(at->kernel->arena, Value *, count);
  if (order.is_grouped) {
    axis -= 2;
    take_plane(at, &place, grid->operands.items + axis, axis == 0, indices + axis);
  }
  while (axis--)
    indices[axis] = take_digit(at, &place, grid_extent(grid, axis), axis == 0);
  for (axis = 0; axis < count; axis++) {
    if (axis < 32 && order.reversed >> axis & 1) {
      Value *next = build_binary(at, OP_ADD, indices[axis], build_constant(at, ELEMENT_I32, 1));
      indices[axis] = build_binary(at, OP_SUBTRACT, grid_extent(grid, axis), next);
    }
    value_replace(grid_index(grid, axis), indices[axis]);
  }
}

// A loop over the points, from this block's on. Returns the builder for its body.
static Builder build_grid_loop(Builder *at, const Op *grid, Value **place) {
  Value *points = grid_extent(grid, 0);
  for (int axis = 1; axis < grid_rank(grid); axis++)
    points = build_binary(at, OP_MULTIPLY, points, grid_extent(grid, axis));
  Op *loop = build_loop(at, *place, points);
  loop->loop = (LoopAttributes){LOOP_OVER_GRID, .trips = 1};
  *place = loop_index(loop);
  Builder inside = builder_at_end(at->kernel, loop_body(loop));
  inside.before = build_op(&inside, OP_YIELD);
  return inside;
}

// A producer can fetch the next point's tiles during this one's epilogue. But where points differ
// in length, the GPU's own dealing of blocks evens the load better.
bool lowering_is_persistent(const Lowering *lowering) {
  return lowering_is_specialised(lowering) && !lowering->order.is_uneven &&
         lowering_uses(lowering, SCHEDULE_PERSISTENT);
}

void map_grid(Lowering *lowering) {
  Op *grid = kernel_grid(lowering->kernel);
  GridOrder order = lowering->order;
  lowering->entry.is_persistent = lowering_is_persistent(lowering);
  lowering->entry.is_persistent |= lowering->platform.target->grid_limit[0] < LAUNCHER_MAX_POINTS;
  Builder at = builder_before(lowering->kernel, grid);
  Value *place = build(&at, OP_BLOCK_INDEX, type_scalar(ELEMENT_I32), NULL, NULL, NULL);
  if (lowering->entry.is_persistent)
    at = build_grid_loop(&at, grid, &place);
  replace_indices(&at, grid, order, place);
  FOR_EACH_OP(op, grid_body(grid)) {
    if (op->code != OP_YIELD)
      op_move(&at, op);
  }
  op_remove(grid);
  if (lowering->entry.is_persistent)
    REMARK(lowering, REMARK_APPLIED, grid->location, {.kind = SUBJECT_PERSISTENT},
           {.kind = lowering_is_persistent(lowering) ? REASON_RINGS_RUN_ON : REASON_SHORT_GRIDS});
  if (order.is_grouped)
    REMARK(lowering, REMARK_APPLIED, grid->location, {SUBJECT_GRID_BANDS, .band_rows = GROUP_ROWS});
  if (order.reversed)
    remark_applied(lowering, grid, SUBJECT_GRID_BACKWARD);
}

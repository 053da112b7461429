// Replaces the grid by arithmetic on one number, the point's place in the order of work. That is
// the block's index, or its cluster's if that splits a loop, or, in a persistent entry, the index
// of a loop that each block runs.
#include "backends/schedule/schedule.h"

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
  Value *height = build_binary(at, OP_MINIMUM, rows, build_constant(at, ELEMENT_I32, BAND_ROWS));
  Value *column = take_digit(at, &band, build_binary(at, OP_MULTIPLY, height, columns), false);
  Value *top = build_binary(at, OP_MULTIPLY, band, height);
  height = build_binary(at, OP_MINIMUM, height, build_binary(at, OP_SUBTRACT, rows, top));
  indices[0] = build_binary(at, OP_ADD, top, take_digit(at, &column, height, false));
  indices[1] = column;
}

// The last axis changes fastest.
static Value **split_place(Builder *at, const Op *grid, GridOrder order, Value *place) {
  Value **indices = ARENA_ARRAY(at->kernel->arena, Value *, grid_rank(grid));
  int plain_axes = order.is_banded ? grid_rank(grid) - 2 : grid_rank(grid);
  if (order.is_banded)
    take_plane(at, &place, grid->operands.items + plain_axes, plain_axes == 0,
               indices + plain_axes);
  for (int axis = plain_axes - 1; axis >= 0; axis--)
    indices[axis] = take_digit(at, &place, grid_extent(grid, axis), axis == 0);
  return indices;
}

static Value *reverse_index(Builder *at, Value *index, Value *extent) {
  Value *next = build_binary(at, OP_ADD, index, build_constant(at, ELEMENT_I32, 1));
  return build_binary(at, OP_SUBTRACT, extent, next);
}

static void replace_indices(Builder *at, const Op *grid, GridOrder order, Value *place) {
  Value **indices = split_place(at, grid, order, place);
  for (int axis = 0; axis < grid_rank(grid); axis++) {
    Value *index = indices[axis];
    if (axis < AXES_IN_A_SET && order.reversed >> axis & 1)
      index = reverse_index(at, index, grid_extent(grid, axis));
    value_replace(grid_index(grid, axis), index);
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

// A role that runs ahead can fetch the next point's tiles during this one's epilogue. But where
// points differ in length, the GPU's own dealing of blocks evens the load better.
bool lowering_is_persistent(const Lowering *lowering) {
  return lowering_is_specialised(lowering) && !lowering->order.is_uneven &&
         !lowering->entry.can_split && lowering_uses(lowering, SCHEDULE_PERSISTENT);
}

static void remark_on_grid(Lowering *lowering, const Op *grid) {
  if (lowering->entry.is_persistent)
    REMARK(lowering, REMARK_APPLIED, grid->location, {.kind = SUBJECT_PERSISTENT},
           {.kind = lowering_is_persistent(lowering) ? REASON_RINGS_RUN_ON : REASON_SHORT_GRIDS});
  if (lowering->order.is_banded)
    REMARK(lowering, REMARK_APPLIED, grid->location, {SUBJECT_GRID_BANDS, .band_rows = BAND_ROWS});
  if (lowering->order.reversed)
    remark_applied(lowering, grid, SUBJECT_GRID_BACKWARD);
}

void map_grid(Lowering *lowering) {
  Op *grid = kernel_grid(lowering->kernel);
  lowering->entry.is_persistent = lowering_is_persistent(lowering);
  lowering->entry.is_persistent |= lowering->platform.target->grid_limit[0] < LAUNCHER_MAX_POINTS;
  Builder at = builder_before(lowering->kernel, grid);
  Value *place = build(&at, OP_BLOCK_INDEX, type_scalar(ELEMENT_I32), NULL, NULL, NULL);
  if (lowering->entry.can_split) {
    Value *blocks = build(&at, OP_CLUSTER_SIZE, place->type, NULL, NULL, NULL);
    place = build_binary(&at, OP_DIVIDE, place, blocks);
  }
  if (lowering->entry.is_persistent)
    at = build_grid_loop(&at, grid, &place);
  replace_indices(&at, grid, lowering->order, place);
  FOR_EACH_OP(op, grid_body(grid)) {
    if (op->code != OP_YIELD)
      op_move(&at, op);
  }
  op_remove(grid);
  remark_on_grid(lowering, grid);
}

// Chooses the order in which the grid's points are worked on. grid.c carries it out.
#include "backends/schedule/schedule.h"

static uint32_t axes_of(const Lowering *lowering, const Value *value) {
  return lowering->facts[value->id].axes;
}

static uint32_t axes_of_starts(const Lowering *lowering, const Op *access) {
  uint32_t axes = 0;
  for (int axis = 0; axis < access->slice.rank; axis++)
    axes |= axes_of(lowering, slice_start(access, axis));
  return axes;
}

static bool is_operand_load_in_loop(const Op *op) {
  return op->code == OP_LOAD && value_is_shared(op_result(op)) && op->block->owner->code == OP_FOR;
}

// Whether each of the last two axes has operands that the other does not change, as in a matmul.
static bool reuses_along_last_axes(const Lowering *lowering, const Op *grid) {
  int rank = grid_rank(grid);
  if (rank < 2 || rank > AXES_IN_A_SET)
    return false;
  uint32_t last_two = UINT32_C(3) << (rank - 2);
  uint32_t sole_axes = 0; // Those that are the only one of the two to change some operand.
  WALK_OPS(op, grid_body(grid)) {
    if (!is_operand_load_in_loop(op))
      continue;
    uint32_t axes = axes_of_starts(lowering, op) & last_two;
    if (bits_count(axes) == 1)
      sole_axes |= axes;
  }
  return sole_axes == last_two;
}

void choose_grid_order(Lowering *lowering) {
  const Op *grid = kernel_grid(lowering->kernel);
  GridOrder *order = &lowering->order;
  uint32_t lengthening_axes = 0;
  WALK_OPS(op, grid_body(grid)) {
    if (op->code != OP_FOR)
      continue;
    uint32_t from_axes = axes_of(lowering, loop_from(op)), to_axes = axes_of(lowering, loop_to(op));
    if (from_axes || to_axes)
      order->is_uneven = true;
    lengthening_axes |= to_axes & ~from_axes;
  }
  if (!lowering_uses(lowering, SCHEDULE_ORDER))
    return;
  order->is_banded = reuses_along_last_axes(lowering, grid);
  order->reversed = lengthening_axes;
}

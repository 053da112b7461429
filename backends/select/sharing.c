// Sorts the grid's axes so that points which read the same tiles are neighbours, and so find them
// in the L2 cache. The last axis changes fastest, so the axes that change all the tiles read in
// loops come first, and those that change none come last. Otherwise they stay as written.
#include "backends/select/select.h"

static bool is_tile_load_in_loop(const Op *op) {
  if (op->code != OP_LOAD || op_result(op)->type.rows <= 1 || op_result(op)->type.columns <= 1)
    return false;
  const Op *owner = op->block->owner;
  while (owner && owner->code != OP_FOR)
    owner = owner->block->owner;
  return owner != NULL;
}

// `order` has the old place of each axis.
static void permute_axes(Op *grid, const int *order) {
  int rank = grid_rank(grid);
  Value *extents[AXES_IN_A_SET], *indices[AXES_IN_A_SET];
  for (int axis = 0; axis < rank; axis++) {
    extents[axis] = grid_extent(grid, order[axis]);
    indices[axis] = grid_index(grid, order[axis]);
  }
  for (int axis = 0; axis < rank; axis++) {
    op_set_operand(grid, axis, extents[axis]);
    grid_body(grid)->arguments.items[axis] = indices[axis];
  }
}

bool sort_axes_by_sharing(Lowering *lowering) {
  Op *grid = kernel_grid(lowering->kernel);
  if (grid_rank(grid) > AXES_IN_A_SET || !lowering_uses(lowering, SCHEDULE_ORDER))
    return false;
  uint32_t change_all = UINT32_MAX, change_any = 0;
  WALK_OPS(op, grid_body(grid)) {
    if (!is_tile_load_in_loop(op))
      continue;
    change_all &= lowering->typical.read_axes[op->slice.parameter];
    change_any |= lowering->typical.read_axes[op->slice.parameter];
  }
  const uint32_t groups[] = {change_any & change_all, change_any & ~change_all, ~change_any};
  int order[AXES_IN_A_SET] = {0}, placed = 0;
  bool has_moved = false;
  for (int group = 0; group < COUNT_OF(groups); group++)
    for (int axis = 0; axis < grid_rank(grid); axis++)
      if (groups[group] >> axis & 1) {
        has_moved |= axis != placed;
        order[placed++] = axis;
      }
  if (has_moved) {
    permute_axes(grid, order);
    remark_applied(lowering, grid, SUBJECT_GRID_AXES);
  }
  return has_moved;
}

// Notes what is known of the scalars, and how much work a typical launch is, while the kernel still
// has its grid and its loops as they were written.
#include "backends/select/select.h"

static double typical(const Lowering *lowering, const Value *value) {
  return lowering_fact(lowering, value).typical;
}

static void count_points(Lowering *lowering, const Op *grid) {
  lowering->points = 1;
  lowering->is_grid_fixed = true;
  for (int axis = 0; axis < grid_rank(grid); axis++) {
    lowering->points *= larger((int)typical(lowering, grid_extent(grid, axis)), 1);
    lowering->is_grid_fixed &= value_is(grid_extent(grid, axis), OP_CONSTANT);
  }
}

static void guess_trips(const Lowering *lowering, Op *loop) {
  double trips = typical(lowering, loop_to(loop)) - typical(lowering, loop_from(loop));
  loop->loop.trips = trips > 1 ? trips : 1;
}

void find_facts(Lowering *lowering) {
  Kernel *kernel = lowering->kernel;
  lowering->facts = ir_analyse(kernel);
  lowering->fact_count = kernel->value_count;
  count_points(lowering, kernel_grid(kernel));
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_FOR)
      guess_trips(lowering, op);
  }
}

// Notes what is known of the scalars, and how much work a typical launch is, while the kernel still
// has its grid and its loops as they were written.
#include "backends/select/select.h"

static double typical(const Lowering *lowering, const Value *value) {
  return lowering_fact(lowering, value).typical;
}

static void measure_grid(Lowering *lowering, const Op *grid) {
  TypicalLaunch *launch = &lowering->typical;
  *launch = (TypicalLaunch){.rank = grid_rank(grid), .points = 1, .is_grid_fixed = true};
  launch->extents = ARENA_ARRAY(lowering->arena, double, launch->rank);
  for (int axis = 0; axis < launch->rank; axis++) {
    launch->extents[axis] = larger((int)typical(lowering, grid_extent(grid, axis)), 1);
    launch->points *= launch->extents[axis];
    launch->is_grid_fixed &= value_is(grid_extent(grid, axis), OP_CONSTANT);
    if (axis < AXES_IN_A_SET && value_has_trait(grid_extent(grid, axis), ELEMENTWISE))
      launch->open_tiled_axes |= UINT32_C(1) << axis;
  }
}

static void note_read(Lowering *lowering, const Op *load) {
  for (int axis = 0; axis < load->slice.rank; axis++)
    lowering->typical.read_axes[load->slice.parameter] |=
        lowering_fact(lowering, slice_start(load, axis)).axes;
}

static void guess_trips(const Lowering *lowering, Op *loop) {
  double trips = typical(lowering, loop_to(loop)) - typical(lowering, loop_from(loop));
  loop->loop.trips = trips > 1 ? trips : 1;
}

void find_facts(Lowering *lowering) {
  Kernel *kernel = lowering->kernel;
  lowering->facts = ir_analyse(kernel);
  lowering->fact_count = kernel->value_count;
  measure_grid(lowering, kernel_grid(kernel));
  lowering->typical.read_axes = ARENA_ARRAY(lowering->arena, uint32_t, kernel->parameters.count);
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_FOR)
      guess_trips(lowering, op);
    if (op->code == OP_LOAD)
      note_read(lowering, op);
  }
}

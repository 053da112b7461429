// Notes what is known of the scalars, and how much work a typical launch is, while the kernel still
// has its grid and its loops as they were written.
#include "backends/select/select.h"
#include "isa/targets/hardware.h"
#include "isa/targets/occupancy.h"

#include <math.h>

static double typical(const Lowering *lowering, const Value *value) {
  return lowering_fact(lowering, value).typical;
}

static void measure_grid(Lowering *lowering, const Op *grid) {
  TypicalLaunch *launch = &lowering->typical;
  Expectation expected = lowering->choices.expected;
  *launch =
      (TypicalLaunch){.rank = grid_rank(grid), .points = 1, .split = 1, .is_grid_fixed = true};
  launch->extents = ARENA_ARRAY(lowering->arena, double, launch->rank);
  for (int axis = 0; axis < launch->rank; axis++) {
    launch->extents[axis] = larger((int)typical(lowering, grid_extent(grid, axis)), 1);
    launch->points *= launch->extents[axis];
    launch->is_grid_fixed &= expected.is_exact || value_is(grid_extent(grid, axis), OP_CONSTANT);
    if (!expected.sizes && axis < AXES_IN_A_SET &&
        value_has_trait(grid_extent(grid, axis), ELEMENTWISE))
      launch->open_tiled_axes |= UINT32_C(1) << axis;
  }
}

// Whether neighbouring points run much the same iterations of a loop whose start they compute, as
// with a sliding window. The typical start is half-way along the axes that it depends on.
static bool ranges_overlap(const Lowering *lowering, const Op *loop, uint32_t axes) {
  double step = 2 * typical(lowering, loop_from(loop));
  for (int axis = 0; axis < lowering->typical.rank; axis++)
    step /= axes >> axis % AXES_IN_A_SET & 1 ? lowering->typical.extents[axis] : 1;
  return loop->loop.trips > 2 * step;
}

// Points whose loops only end at different places, or overlap, still read the same tiles. So here,
// unlike in a Fact, a loop's index has only the axes along which its ranges lie apart.
static void find_read_axes(Lowering *lowering) {
  const Kernel *kernel = lowering->kernel;
  uint32_t *read_axes = ARENA_ARRAY(lowering->arena, uint32_t, kernel->parameters.count);
  uint32_t *axes = ARENA_ARRAY(lowering->arena, uint32_t, kernel->value_count);
  bool *is_loaded = ARENA_ARRAY(lowering->arena, bool, kernel->value_count);
  for (int id = 0; id < kernel->value_count; id++)
    axes[id] = lowering->facts[id].axes;
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_FOR) {
      int from = loop_from(op)->id;
      bool overlaps = !is_loaded[from] && ranges_overlap(lowering, op, axes[from]);
      axes[loop_index(op)->id] = overlaps ? 0 : axes[from];
    }
    bool only_moves = op->code == OP_BROADCAST || op->code == OP_TRANSPOSE;
    if (op->code != OP_LOAD && !op_is(op, ELEMENTWISE) && !only_moves)
      continue;
    int result = op_result(op)->id;
    axes[result] = 0;
    is_loaded[result] = op->code == OP_LOAD;
    for (int i = 0; i < (op->code == OP_LOAD ? op->slice.rank : op->operands.count); i++) {
      axes[result] |= axes[op_operand(op, i)->id];
      is_loaded[result] |= is_loaded[op_operand(op, i)->id];
    }
    if (op->code == OP_LOAD)
      read_axes[op->slice.parameter] |= axes[result];
  }
  lowering->typical.read_axes = read_axes;
}

static void guess_trips(const Lowering *lowering, Op *loop) {
  double trips = typical(lowering, loop_to(loop)) - typical(lowering, loop_from(loop));
  if (loop->loop.is_split)
    trips = ceil(loop->loop.whole_trips / lowering->typical.split);
  loop->loop.trips = trips > 1 ? trips : 1;
}

// The largest that leaves each block an SM.
static int typical_split(const Lowering *lowering) {
  const Target *target = lowering->platform.target;
  int split = lowering->choices.expected.split, sms = card_typical(target)->sm_count;
  while (split > 2 && lowering->typical.points > occupancy_of_clusters(target, sms, 1, split))
    split /= 2;
  return split;
}

void find_facts(Lowering *lowering) {
  Kernel *kernel = lowering->kernel;
  Expectation expected = lowering->choices.expected;
  lowering->facts = ir_analyse_expecting(kernel, expected);
  lowering->fact_count = kernel->value_count;
  measure_grid(lowering, kernel_grid(kernel));
  if (lowering->entry.can_split) {
    expected.split = lowering->typical.split = typical_split(lowering);
    lowering->facts = ir_analyse_expecting(kernel, expected);
  }
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_FOR)
      guess_trips(lowering, op);
  }
  find_read_axes(lowering);
}

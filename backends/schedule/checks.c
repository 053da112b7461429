// Takes out of a steady state the bounds checks that change from one iteration to the next: the
// guard of a read that runs ahead, the ends of the axis that it walks, and a `limit` that only the
// last tiles reach.
#include "backends/schedule/steady.h"
#include "ir/intervals.h"

static Range range_of_number(Formulas *formulas, int number) {
  return range_of_scalar(formula_number(formulas, number));
}

// The positions that an access covers along an axis.
static Range positions_of(Steady *steady, const Op *access, int axis) {
  Formulas *formulas = &steady->conditions.formulas;
  Range offsets = range_of_number(formulas, 0);
  offsets.spread = larger(access->slice.extents[axis], 1) - 1;
  offsets.high = formula_number(formulas, offsets.spread);
  return range_add(formulas, condition_range(&steady->conditions, slice_start(access, axis)),
                   offsets);
}

// Where the positions lie below a limit that draws nearer. If both share an unknown term, their
// distance decides: while that is less than a dimension, the limit wraps only if the positions lie
// outside the tensor anyway.
static Span span_before_limit(Formulas *formulas, Range positions, Range limit) {
  Range room = range_add(formulas, limit, range_times(formulas, positions, -1));
  if (!room.span.is_known || room.count || room.step >= 0)
    return (Span){0};
  if (!positions.count)
    return span_below(formulas, positions, 1, limit);
  Value *is_near =
      formula(formulas, OP_LESS, room.high, formula_number(formulas, LARGEST_DIMENSION));
  Span has_room = span_below(formulas, range_of_number(formulas, 0), 1, room);
  return span_both(formulas, has_room, span_if(formulas, is_near));
}

// An adaptive access must see how near it is to the ends of its rows.
static int droppable_axes(const Op *access) {
  return access->slice.rank - access_adapts(access);
}

static void drop_limit(Steady *steady, Op *access, int axis) {
  Value *extent = lowering_tensor(steady->lowering, access)->shape[axis];
  if (slice_limit(access, axis) == extent)
    return;
  Range limit = condition_range(&steady->conditions, slice_limit(access, axis));
  Span span =
      span_before_limit(&steady->conditions.formulas, positions_of(steady, access, axis), limit);
  if (!span.is_known)
    return;
  steady_assume(steady, span);
  op_set_operand(access, access->slice.rank + axis, extent);
}

// If a read walks along this axis, assumes that it stays in range there, and has it step from its
// first start.
static void step_along(Steady *steady, Op *read, int axis) {
  Formulas *formulas = &steady->conditions.formulas;
  Value *extent = lowering_tensor(steady->lowering, read)->shape[axis];
  if (type_is_tile(slice_start(read, axis)->type))
    return;
  Range positions = positions_of(steady, read, axis);
  if (positions.step <= 0 || slice_limit(read, axis) != extent)
    return;
  Span span = span_below(formulas, positions, 1, range_of_scalar(extent));
  if (!span.is_known)
    return;
  Value *starts_inside =
      formula(formulas, OP_GREATER_EQUAL, positions.low, formula_number(formulas, 0));
  span = span_both(formulas, span, span_if(formulas, starts_inside));
  if (!span.is_known)
    return;
  steady_assume(steady, span);
  read->slice.steps[axis] = positions.step;
  op_set_operand(read, axis, positions.low);
}

// In place of its guard, the read gets the loop's index and the first value of that.
static void drop_guard(Steady *steady, Op *read) {
  Span span = condition_span(&steady->conditions, read_guard(read), true);
  if (!span.is_known)
    return;
  steady_assume(steady, span);
  Kernel *kernel = steady->lowering->kernel;
  read->slice.is_guarded = false;
  read->slice.is_steady = true;
  op_drop_operands(read, slice_operand_count(read));
  op_add_operand(kernel, read, loop_index(steady->loop));
  op_add_operand(kernel, read, loop_from(steady->loop));
  for (int axis = 0; axis < droppable_axes(read); axis++)
    step_along(steady, read, axis);
}

// TMA checks its own bounds, at no cost to the threads.
static bool is_checked_by_threads(const Op *op) {
  const Ring *ring = op_ring(op);
  return op_is(op, ACCESS) && op->code != OP_TENSOR_STORE &&
         !(ring && ring->completion == COMPLETION_BYTE_COUNT);
}

void drop_bounds_checks(Steady *steady) {
  FOR_EACH_OP(op, loop_body(steady->loop)) {
    if (!is_checked_by_threads(op))
      continue;
    for (int axis = 0; axis < droppable_axes(op); axis++)
      drop_limit(steady, op, axis);
    if (op->slice.is_guarded)
      drop_guard(steady, op);
  }
}

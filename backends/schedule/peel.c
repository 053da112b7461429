// Splits a loop of products in two. The first, the steady state, runs for as long as its masks are
// known to be skipped and its reads known to be in range along the axis that they walk, and has
// neither. The second is the loop as it was, for the iterations that remain.
#include "backends/schedule/fold.h"
#include "backends/schedule/schedule.h"

#include <math.h>

enum { MOST_STEPS = 256, LARGEST_SLOPE = 1 << 20 };

typedef struct Peeler {
  Kernel *kernel;
  Op *loop;
  Builder before;
  ValueMap at_start; // The body's scalars in the first iteration.
  Value *trips;      // How many iterations all that is assumed so far holds for.
} Peeler;

// How much a scalar grows in each iteration, if that is a constant.
static bool find_slope(const Block *body, const Value *value, int64_t *slope, int *steps) {
  *slope = value == body->arguments.items[0];
  if (*slope || value_block(value) != body || value_is(value, OP_CONSTANT))
    return true;
  const Op *op = value->op;
  int64_t slopes[3] = {0};
  if (!op || !op_is(op, ELEMENTWISE) || value->type.element != ELEMENT_I32 || ++*steps > MOST_STEPS)
    return false;
  for (int i = 0; i < op->operands.count; i++)
    if (!find_slope(body, op_operand(op, i), &slopes[i], steps))
      return false;
  if (op->code == OP_ADD || op->code == OP_SUBTRACT)
    *slope = op->code == OP_ADD ? slopes[0] + slopes[1] : slopes[0] - slopes[1];
  for (int i = 0; op->code == OP_MULTIPLY && i < 2; i++)
    if (value_is(op_operand(op, i), OP_CONSTANT))
      *slope = slopes[1 - i] * (int64_t)op_operand(op, i)->op->number;
  bool is_linear = *slope || !(slopes[0] || slopes[1] || slopes[2]);
  return is_linear && *slope >= -LARGEST_SLOPE && *slope <= LARGEST_SLOPE;
}

// The slope, or -1 if it is unknown or negative.
static int rise_of(const Peeler *peeler, const Value *value) {
  int64_t slope = 0;
  int steps = 0;
  bool is_known = value->type.element == ELEMENT_I32 &&
                  find_slope(loop_body(peeler->loop), value, &slope, &steps);
  return is_known && slope >= 0 ? (int)slope : -1;
}

static Value *first_value(Peeler *peeler, Value *value) {
  return build_copy_of_value(&peeler->before, loop_body(peeler->loop), value, &peeler->at_start);
}

static Value *number(Peeler *peeler, int value) {
  return build_constant(&peeler->before, ELEMENT_I32, value);
}

static void assume(Peeler *peeler, Value *condition, Value *trips) {
  Builder *at = &peeler->before;
  trips = build(at, OP_SELECT, trips->type, condition, trips, number(peeler, 0));
  peeler->trips = peeler->trips ? build_binary(at, OP_MINIMUM, peeler->trips, trips) : trips;
}

// Assumes rising + margin < bound. If the distance overflows, the steady state is merely empty.
static void assume_below(Peeler *peeler, Value *rising, int margin, Value *bound) {
  Builder *at = &peeler->before;
  Value *start = first_value(peeler, rising), *end = first_value(peeler, bound);
  Value *distance = build_binary(at, OP_SUBTRACT, build_binary(at, OP_SUBTRACT, end, start),
                                 number(peeler, margin));
  assume(peeler, build_binary(at, OP_LESS_EQUAL, start, end),
         build_binary(at, OP_CEIL_DIVIDE, distance, number(peeler, rise_of(peeler, rising))));
}

// The region that a comparison of a rising value with a fixed one takes at first, or -1.
static int early_region(const Peeler *peeler, const Op *test, int *rising) {
  if (!test || test->code < OP_LESS || test->code > OP_GREATER_EQUAL)
    return -1;
  *rising = rise_of(peeler, op_operand(test, 1)) > 0;
  if (rise_of(peeler, op_operand(test, *rising)) <= 0 ||
      rise_of(peeler, op_operand(test, 1 - *rising)) != 0)
    return -1;
  return (test->code <= OP_LESS_EQUAL) == *rising;
}

// The empty region of an `if` that the steady state takes, or -1.
static int assume_skipped(Peeler *peeler, const Op *branch) {
  const Op *test = op_operand(branch, 0)->op;
  int rising = 0, region = early_region(peeler, test, &rising);
  if (region < 0 || op_region(branch, region)->first->code != OP_YIELD)
    return -1;
  bool holds_if_equal = test->code == OP_LESS_EQUAL || test->code == OP_GREATER_EQUAL;
  assume_below(peeler, op_operand(test, rising), -(holds_if_equal == (region == 0)),
               op_operand(test, 1 - rising));
  return region;
}

// Makes `steady`, the copy of a read that runs ahead, rely on staying in range.
static void assume_inside(Peeler *peeler, const Lowering *lowering, const Op *read, Op *steady) {
  const Op *guard = read_guard(read)->op;
  if (!guard || guard->code != OP_LESS || rise_of(peeler, op_operand(guard, 0)) <= 0)
    return;
  assume_below(peeler, op_operand(guard, 0), 0, op_operand(guard, 1));
  steady->slice.is_guarded = false;
  op_set_operand(steady, slice_operand_count(steady), steady->block->arguments.items[0]);
  op_add_operand(peeler->kernel, steady, loop_from(peeler->loop));
  for (int axis = 0; axis < read->slice.rank; axis++) {
    Value *start = slice_start(read, axis), *extent = lowering_tensor(lowering, read)->shape[axis];
    if (rise_of(peeler, start) <= 0 || rise_of(peeler, slice_limit(read, axis)) != 0)
      continue;
    Value *end = build_binary(&peeler->before, OP_MINIMUM, extent,
                              first_value(peeler, slice_limit(read, axis)));
    assume_below(peeler, start, larger(read->slice.extents[axis], 1) - 1, end);
    assume(peeler,
           build_binary(&peeler->before, OP_GREATER_EQUAL, first_value(peeler, start),
                        number(peeler, 0)),
           peeler->trips);
    steady->slice.steps[axis] = rise_of(peeler, start);
    op_set_operand(steady, axis, first_value(peeler, start));
  }
}

static void simplify_steady_op(Peeler *peeler, const Lowering *lowering, const Op *original,
                               Op *op) {
  int region = op->code == OP_IF ? assume_skipped(peeler, original) : -1;
  for (int i = 0; region >= 0 && i < op->results.count; i++)
    value_replace(op->results.items[i], op_operand(op_region(op, region)->last, i));
  if (region >= 0)
    op_remove(op);
  if (op_is(op, ACCESS) && op->slice.is_guarded)
    assume_inside(peeler, lowering, original, op);
}

static void fold_scales(Peeler *peeler, Lowering *lowering, Block *body) {
  FOR_EACH_OP(op, body) {
    Value *scale = fold_scale(lowering, op);
    if (!scale)
      continue;
    Builder *at = &peeler->before;
    Value *is_positive = build_binary(at, OP_GREATER, scale, build_constant(at, ELEMENT_F32, 0));
    Value *is_finite = build_binary(at, OP_LESS, scale, build_constant(at, ELEMENT_F32, INFINITY));
    assume(peeler, build_binary(at, OP_AND, is_positive, is_finite), peeler->trips);
  }
}

// A buffer that lives within one iteration would otherwise live from one loop to the other.
static void renew_buffers(Lowering *lowering, Block *body) {
  WALK_OPS(op, body) {
    if (op->code == OP_SHARE)
      value_set_buffer(op_result(op), lowering_copy_buffer(lowering, op_result(op)->buffer));
    else if (op_buffer(op) && !op_ring(op))
      op_set_buffer(op, lowering_copy_buffer(lowering, op_buffer(op)));
  }
}

static void peel(Lowering *lowering, Op *loop) {
  Kernel *kernel = lowering->kernel;
  Builder at = builder_before(kernel, loop);
  Op *steady = build_copy(&at, loop, &(ValueMap){.arena = kernel->arena});
  Peeler peeler = {kernel, loop, builder_before(kernel, steady), {.arena = kernel->arena}, NULL};
  Value *from = loop_from(loop), *to = loop_to(loop);
  value_map_set(&peeler.at_start, loop_index(loop), from);
  const Op *original = loop_body(loop)->first;
  FOR_EACH_OP(op, loop_body(steady)) {
    simplify_steady_op(&peeler, lowering, original, op);
    original = original->next;
  }
  if (!peeler.trips) {
    op_remove(steady);
    return;
  }
  renew_buffers(lowering, loop_body(steady));
  if (lowering_uses(lowering, SCHEDULE_FOLD))
    fold_scales(&peeler, lowering, loop_body(steady));
  at = peeler.before;
  Value *trips =
      build_binary(&at, OP_MINIMUM, peeler.trips,
                   build_binary(&at, OP_SUBTRACT, build_binary(&at, OP_MAXIMUM, to, from), from));
  Value *split =
      build_binary(&at, OP_ADD, from, build_binary(&at, OP_MAXIMUM, trips, number(&peeler, 0)));
  op_set_operand(steady, LOOP_TO, split);
  op_set_operand(loop, LOOP_FROM, split);
  steady->loop.kind = LOOP_STEADY;
  loop->loop.trips = 0;
  for (int i = 0; i < loop->results.count; i++)
    loop_set_initial(loop, i, steady->results.items[i]);
  remark_applied(lowering, loop, SUBJECT_PEEL);
}

static bool can_peel(const Op *loop) {
  bool has_product = false;
  WALK_OPS(op, loop_body(loop)) {
    // A ring that lives within one iteration would come to live from one loop to the other.
    if (op->code == OP_FOR ||
        (op_ring(op) && (op_ring(op)->slots == 1 || op_ring(op)->is_released_late)))
      return false;
    has_product |= op_product(op) != NULL;
  }
  return has_product;
}

void peel_loops(Lowering *lowering) {
  if (!lowering->choices.has_finishing_schedules || !lowering_uses(lowering, SCHEDULE_PEEL))
    return;
  Block *root = lowering->kernel->top;
  WALK_OPS(op, root) {
    if (op->code == OP_FOR && !op_is_grid_loop(op) && can_peel(op))
      peel(lowering, op);
  }
  ir_remove_dead(lowering->kernel);
}

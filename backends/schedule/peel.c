// Splits a loop of products in two. The first, the steady state, runs for as long as its masks are
// known to be skipped and its reads known to be in range along the axis that they walk, and has
// neither. The second is the loop as it was, for the iterations that remain.
//
//     for i in 0 .. n {                    for i in 0 .. split { work(i) }
//       if i >= last { mask(i) }     =>    for i in split .. n {
//       work(i)                              if i >= last { mask(i) }
//     }                                      work(i)
//                                          }
//
// Each thing left out of the steady state is an assumption, and the split comes where the first of
// them would fail.
#include "backends/schedule/fold.h"
#include "backends/schedule/schedule.h"
#include "ir/slope.h"

#include <math.h>

typedef struct Peeler {
  Lowering *lowering;
  Op *loop, *steady; // The original, and the copy before it.
  Builder before;    // Both.
  ValueMap at_start; // The body's scalars in the first iteration.
  Value *trips;      // How many iterations all the assumptions hold for; null while there are none.
} Peeler;

static bool rises(const Peeler *peeler, const Value *value) {
  Slope slope = loop_slope(peeler->loop, value);
  return slope.is_known && slope.step > 0;
}

static bool is_fixed(const Peeler *peeler, const Value *value) {
  Slope slope = loop_slope(peeler->loop, value);
  return slope.is_known && slope.step == 0;
}

// What a scalar of the body is in the first iteration.
static Value *first_value(Peeler *peeler, Value *value) {
  return build_copy_of_value(&peeler->before, loop_body(peeler->loop), value, &peeler->at_start);
}

static Value *number(Peeler *peeler, int value) {
  return build_constant(&peeler->before, ELEMENT_I32, value);
}

// ---- Assumptions

// Ends the steady state after `trips` iterations at most, or at once if `condition` is false.
static void limit_trips(Peeler *peeler, Value *condition, Value *trips) {
  Builder *at = &peeler->before;
  trips = build(at, OP_SELECT, trips->type, condition, trips, number(peeler, 0));
  peeler->trips = peeler->trips ? build_binary(at, OP_MINIMUM, peeler->trips, trips) : trips;
}

// Assumes a condition that is the same in every iteration. It cannot be the first assumption.
static void assume(Peeler *peeler, Value *condition) {
  limit_trips(peeler, condition, peeler->trips);
}

// Assumes rising + margin < bound. If the distance overflows, the steady state is merely empty.
static void assume_below(Peeler *peeler, Value *rising, int margin, Value *bound) {
  Builder *at = &peeler->before;
  Value *start = first_value(peeler, rising), *end = first_value(peeler, bound);
  Value *distance = build_binary(at, OP_SUBTRACT, end, start);
  Value *room = build_binary(at, OP_SUBTRACT, distance, number(peeler, margin));
  Value *step = number(peeler, loop_slope(peeler->loop, rising).step);
  Value *trips = build_binary(at, OP_CEIL_DIVIDE, room, step);
  limit_trips(peeler, build_binary(at, OP_LESS_EQUAL, start, end), trips);
}

// ---- Masks

// low < high, or low <= high.
typedef struct Inequality {
  Value *low, *high;
  bool holds_if_equal;
} Inequality;

static bool read_inequality(const Value *condition, Inequality *inequality) {
  if (!value_has_trait(condition, COMPARISON))
    return false;
  Value *left = op_operand(condition->op, 0), *right = op_operand(condition->op, 1);
  switch (condition->op->code) {
  case OP_LESS: *inequality = (Inequality){left, right, false}; return true;
  case OP_LESS_EQUAL: *inequality = (Inequality){left, right, true}; return true;
  case OP_GREATER: *inequality = (Inequality){right, left, false}; return true;
  case OP_GREATER_EQUAL: *inequality = (Inequality){right, left, true}; return true;
  default: return false;
  }
}

static Inequality negation(Inequality inequality) {
  return (Inequality){inequality.high, inequality.low, !inequality.holds_if_equal};
}

// Whether it compares a rising value with a fixed bound above it, and so holds only at first.
static bool holds_at_first(const Peeler *peeler, Inequality inequality) {
  return rises(peeler, inequality.low) && is_fixed(peeler, inequality.high);
}

// Replaces an `if` by one of its regions, which holds nothing but its yield.
static void replace_by_region(Op *branch, const Block *region) {
  for (int i = 0; i < branch->results.count; i++)
    value_replace(branch->results.items[i], region_yielded(region, i));
  op_remove(branch);
}

// Drops the steady state's copy of an `if`, if the first iterations take an empty region.
static void drop_mask(Peeler *peeler, const Op *branch, Op *copy) {
  Inequality condition;
  if (!read_inequality(branch_condition(branch), &condition))
    return;
  bool starts_true = holds_at_first(peeler, condition);
  Inequality early = starts_true ? condition : negation(condition);
  const Block *region = starts_true ? branch_then(copy) : branch_else(copy);
  if (!holds_at_first(peeler, early) || region->first != region_yield(region))
    return;
  assume_below(peeler, early.low, early.holds_if_equal ? -1 : 0, early.high);
  replace_by_region(copy, region);
}

// ---- Bounds checks

// If a read walks along this axis, assumes that it stays in range there, and has `copy` step from
// its first start.
static void step_along(Peeler *peeler, const Op *read, Op *copy, int axis) {
  Value *start = slice_start(read, axis), *limit = slice_limit(read, axis);
  if (!rises(peeler, start) || !is_fixed(peeler, limit))
    return;
  Builder *at = &peeler->before;
  Value *extent = lowering_tensor(peeler->lowering, read)->shape[axis];
  Value *end = build_binary(at, OP_MINIMUM, extent, first_value(peeler, limit));
  int last_offset = larger(read->slice.extents[axis], 1) - 1;
  assume_below(peeler, start, last_offset, end);
  Value *first_start = first_value(peeler, start);
  assume(peeler, build_binary(at, OP_GREATER_EQUAL, first_start, number(peeler, 0)));
  copy->slice.steps[axis] = loop_slope(peeler->loop, start).step;
  op_set_operand(copy, axis, first_start);
}

// A read that runs ahead is guarded by `rising < bound`. The steady state's copy has the loop's
// index and its first value in place of the guard.
static void drop_bounds_checks(Peeler *peeler, const Op *read, Op *copy) {
  const Value *guard = read_guard(read);
  if (!value_is(guard, OP_LESS) || !rises(peeler, op_operand(guard->op, 0)))
    return;
  assume_below(peeler, op_operand(guard->op, 0), 0, op_operand(guard->op, 1));
  Kernel *kernel = peeler->lowering->kernel;
  copy->slice.is_guarded = false;
  copy->slice.is_steady = true;
  op_drop_operands(copy, slice_operand_count(copy));
  op_add_operand(kernel, copy, loop_index(peeler->steady));
  op_add_operand(kernel, copy, loop_from(peeler->loop));
  for (int axis = 0; axis < read->slice.rank; axis++)
    step_along(peeler, read, copy, axis);
}

// ---- The steady state

// It goes through the two bodies side by side.
static void simplify_steady_state(Peeler *peeler) {
  const Op *original = loop_body(peeler->loop)->first;
  FOR_EACH_OP(copy, loop_body(peeler->steady)) {
    if (copy->code == OP_IF)
      drop_mask(peeler, original, copy);
    else if (op_is(copy, ACCESS) && copy->slice.is_guarded)
      drop_bounds_checks(peeler, original, copy);
    original = original->next;
  }
}

static void fold_scales(Peeler *peeler) {
  Builder *at = &peeler->before;
  FOR_EACH_OP(op, loop_body(peeler->steady)) {
    Value *scale = fold_scale(peeler->lowering, op);
    if (!scale)
      continue;
    Value *is_positive = build_binary(at, OP_GREATER, scale, build_constant(at, ELEMENT_F32, 0));
    Value *is_finite = build_binary(at, OP_LESS, scale, build_constant(at, ELEMENT_F32, INFINITY));
    assume(peeler, build_binary(at, OP_AND, is_positive, is_finite));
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

// The index at which the steady state ends, kept within the loop's own range.
static Value *build_split(Peeler *peeler) {
  Builder *at = &peeler->before;
  Value *from = loop_from(peeler->loop);
  Value *end = build_binary(at, OP_MAXIMUM, loop_to(peeler->loop), from);
  Value *all_trips = build_binary(at, OP_SUBTRACT, end, from);
  Value *trips = build_binary(at, OP_MINIMUM, peeler->trips, all_trips);
  trips = build_binary(at, OP_MAXIMUM, trips, number(peeler, 0));
  return build_binary(at, OP_ADD, from, trips);
}

// Has `remainder` go on from where `steady` stops.
static void chain_loops(Op *steady, Op *remainder, Value *split) {
  op_set_operand(steady, LOOP_TO, split);
  op_set_operand(remainder, LOOP_FROM, split);
  for (int i = 0; i < loop_carried_count(remainder); i++)
    loop_set_initial(remainder, i, loop_carried(steady, i).result);
  steady->loop.kind = LOOP_STEADY;
  remainder->loop.trips = 0;
}

static void peel(Lowering *lowering, Op *loop) {
  Kernel *kernel = lowering->kernel;
  Builder at = builder_before(kernel, loop);
  Op *steady = build_copy(&at, loop, &(ValueMap){.arena = kernel->arena});
  Peeler peeler = {.lowering = lowering,
                   .loop = loop,
                   .steady = steady,
                   .before = builder_before(kernel, steady),
                   .at_start = {.arena = kernel->arena}};
  value_map_set(&peeler.at_start, loop_index(loop), loop_from(loop));
  simplify_steady_state(&peeler);
  if (!peeler.trips) { // It is no simpler than the original.
    op_remove(steady);
    return;
  }
  renew_buffers(lowering, loop_body(steady));
  if (lowering_uses(lowering, SCHEDULE_FOLD))
    fold_scales(&peeler);
  chain_loops(steady, loop, build_split(&peeler));
  remark_applied(lowering, loop, SUBJECT_PEEL);
}

// A ring of one slot would come to live from one loop to the other, and a late release counts on
// the loop's first iteration being the first of all.
static bool ties_ring_to_loop(const Op *op) {
  const Ring *ring = op_ring(op);
  return ring && (ring->slots == 1 || ring->is_released_late);
}

// Only an innermost loop with a product is worth its code twice.
static bool can_peel(const Op *loop) {
  bool has_product = false;
  WALK_OPS(op, loop_body(loop)) {
    if (op->code == OP_FOR || ties_ring_to_loop(op))
      return false;
    has_product |= op_product(op) != NULL;
  }
  return has_product;
}

void peel_loops(Lowering *lowering) {
  if (!lowering->choices.has_finishing_schedules || !lowering_uses(lowering, SCHEDULE_PEEL))
    return;
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == OP_FOR && !op_is_grid_loop(op) && can_peel(op))
      peel(lowering, op);
  }
  ir_remove_dead(lowering->kernel);
}

// Runs a loop's last asynchronous product one iteration late, just after the next iteration's
// first. The tensor cores then work on it while the threads do the arithmetic between the two.
//
//     for i in a .. b {                  if a < b {
//       x = dot(first(i))                  y = f(dot(first(a)))
//       y = f(x)                   =>      for i in a + 1 .. b {
//       z = dot(y, second(i), g(z))          x = dot(first(i))
//     }                                      z = dot(y, second(i - 1), g(z))
//                                            y = f(x)
//                                          }
//                                          z = dot(y, second(b - 1), g(z))
//                                        }
//
// The ops that move with the last product are called late: here they are `g` and the wait for
// `second`. A value that they take from the other ops, as `y`, crosses into the next iteration.
#include "backends/common/product.h"
#include "backends/schedule/schedule.h"

typedef struct Rotation {
  Kernel *kernel;
  Op *loop;
  Op *first, *last; // Its first and last asynchronous dots.
  int accumulator;  // Which carried value `last` adds to.
  bool *is_late;    // By value.
  ValueList crossing;
  bool takes_turns; // The warpgroups start their products one after another.
} Rotation;

// ---- What to move

static bool is_late(const Rotation *rotation, const Op *op) {
  return op->results.count && rotation->is_late[op_result(op)->id];
}

static void mark_late(Rotation *rotation, const Value *value) {
  rotation->is_late[value->id] = true;
}

// Whether an op only computes or loads, with no dots. Such ops can be copied and reordered freely.
static bool is_plain_work(const Op *op) {
  if (op->code != OP_IF)
    return (op_is(op, PURE) && !op_is(op, ANY_DOT)) || op->code == OP_LOAD || op->code == OP_YIELD;
  FOR_EACH_REGION (region, op) {
    for (const Op *inner = region->first; inner; inner = inner->next)
      if (!is_plain_work(inner))
        return false;
  }
  return true;
}

// Whether a loop holds nothing but dots, plain work, and waits for another role.
static bool only_computes(const Op *loop) {
  for (const Op *op = loop_body(loop)->first; op; op = op->next) {
    bool waits_for_role = op->code == OP_WAIT && ring_joins_roles(op_ring(op));
    if (!op_is(op, WHOLE_DOT) && !is_plain_work(op) && !waits_for_role)
      return false;
  }
  return true;
}

// False unless there are at least two, and the last takes its left operand from registers.
static bool find_dots(Rotation *rotation) {
  FOR_EACH_OP(op, loop_body(rotation->loop)) {
    if (!is_async_dot(op))
      continue;
    if (!rotation->first)
      rotation->first = op;
    rotation->last = op;
  }
  return rotation->first != rotation->last && !value_is_shared(dot_left(rotation->last));
}

// False unless the last dot's sum goes round the loop, and nowhere else.
static bool find_accumulator(Rotation *rotation) {
  const Value *sum = op_result(rotation->last);
  if (sum->use_count != 1 || sum->uses->user != region_yield(loop_body(rotation->loop)))
    return false;
  rotation->accumulator = sum->uses->operand;
  return true;
}

static Value *current_sum(const Rotation *rotation) {
  return loop_carried(rotation->loop, rotation->accumulator).current;
}

static bool has_late_operand(const Rotation *rotation, const Op *op) {
  for (int i = 0; i < op->operands.count; i++)
    if (rotation->is_late[op_operand(op, i)->id])
      return true;
  return false;
}

static bool has_only_late_users(const Rotation *rotation, const Value *value) {
  FOR_EACH_USE (use, value) {
    if (!is_late(rotation, use->user))
      return false;
  }
  return true;
}

// Marks the accumulator, and the elementwise ops that lead from it to the last dot. False if none
// leads there.
static bool mark_path_of_accumulator(Rotation *rotation) {
  const Op *last = rotation->last;
  mark_late(rotation, current_sum(rotation));
  for (const Op *op = last->block->first; op != last; op = op->next)
    if (op_is(op, ELEMENTWISE) && has_late_operand(rotation, op))
      mark_late(rotation, op_result(op));
  mark_late(rotation, op_result(last));
  return has_late_operand(rotation, last);
}

// A broadcast or a wait that serves only late ops moves with them, and so need not cross.
static void mark_sources_of_late_ops(Rotation *rotation) {
  for (const Op *op = rotation->last->previous; op; op = op->previous) {
    bool can_move = op->code == OP_BROADCAST || (op->code == OP_WAIT && op->results.count == 1);
    if (can_move && has_only_late_users(rotation, op_result(op)))
      mark_late(rotation, op_result(op));
  }
}

// Whether an op that stays in its iteration needs a value that would come an iteration later.
static bool needs_late_value(const Rotation *rotation) {
  for (const Op *op = rotation->last->previous; op; op = op->previous)
    if (is_late(rotation, op) && !has_only_late_users(rotation, op_result(op)))
      return true;
  return !has_only_late_users(rotation, current_sum(rotation));
}

static bool find_late_ops(Rotation *rotation) {
  rotation->is_late = ARENA_ARRAY(rotation->kernel->arena, bool, rotation->kernel->value_count);
  if (!mark_path_of_accumulator(rotation))
    return false;
  mark_sources_of_late_ops(rotation);
  return !needs_late_value(rotation);
}

// False if one is in shared memory, since a loop carries only registers.
static bool find_crossing_values(Rotation *rotation) {
  Kernel *kernel = rotation->kernel;
  const Block *body = loop_body(rotation->loop);
  bool *is_listed = ARENA_ARRAY(kernel->arena, bool, kernel->value_count);
  FOR_EACH_OP(op, body) {
    if (!is_late(rotation, op))
      continue;
    for (int i = 0; i < op->operands.count; i++) {
      Value *value = op_operand(op, i);
      bool crosses = value_block(value) == body && !rotation->is_late[value->id];
      if (!crosses || is_listed[value->id])
        continue;
      if (value_is_shared(value))
        return false;
      is_listed[value->id] = true;
      LIST_PUSH(kernel->arena, &rotation->crossing, value);
    }
  }
  return true;
}

static bool plan_rotation(Rotation *rotation) {
  return find_dots(rotation) && only_computes(rotation->loop) && find_accumulator(rotation) &&
         find_late_ops(rotation) && find_crossing_values(rotation);
}

// ---- Moving it

// What one copy of an iteration hands to the next.
typedef struct State {
  Value **all;
  int count;
  Value **carried, **crossing; // The two parts of `all`.
} State;

static State initial_state(const Rotation *rotation) {
  int carried_count = loop_carried_count(rotation->loop);
  State state = {.count = carried_count + rotation->crossing.count};
  state.all = ARENA_ARRAY(rotation->kernel->arena, Value *, state.count);
  state.carried = state.all;
  state.crossing = state.all + carried_count;
  for (int i = 0; i < carried_count; i++)
    state.carried[i] = loop_carried(rotation->loop, i).initial;
  return state;
}

// Finishes the iteration that left `state`.
static void copy_late_ops(const Rotation *rotation, Builder *at, State *state) {
  ValueMap map = {.arena = rotation->kernel->arena};
  value_map_set(&map, current_sum(rotation), state->carried[rotation->accumulator]);
  for (int i = 0; i < rotation->crossing.count; i++)
    value_map_set(&map, rotation->crossing.items[i], state->crossing[i]);
  FOR_EACH_OP(op, loop_body(rotation->loop)) {
    if (is_late(rotation, op))
      build_copy(at, op, &map);
  }
  state->carried[rotation->accumulator] = value_map_get(&map, op_result(rotation->last));
}

// This iteration's first dot, and right behind it the last dot of the iteration before.
static void copy_both_dots(const Rotation *rotation, Builder *at, ValueMap *map, State *state) {
  if (rotation->takes_turns)
    build_op(at, OP_TAKE_TURN);
  build_copy(at, rotation->first, map);
  copy_late_ops(rotation, at, state);
  if (rotation->takes_turns)
    build_op(at, OP_PASS_TURN);
}

// Copies all but the late ops of one iteration. If there is one before it, it finishes that.
static void copy_iteration(const Rotation *rotation, Builder *at, Value *index, State *state,
                           bool has_previous) {
  const Op *loop = rotation->loop;
  const Block *body = loop_body(loop);
  ValueMap map = {.arena = rotation->kernel->arena};
  value_map_set(&map, loop_index(loop), index);
  for (int i = 0; i < loop_carried_count(loop); i++)
    value_map_set(&map, loop_carried(loop, i).current, state->carried[i]);

  for (const Op *op = body->first; op != region_yield(body); op = op->next) {
    if (op == rotation->first && has_previous)
      copy_both_dots(rotation, at, &map, state);
    else if (!is_late(rotation, op))
      build_copy(at, op, &map);
  }

  for (int i = 0; i < loop_carried_count(loop); i++)
    if (i != rotation->accumulator)
      state->carried[i] = value_map_get(&map, loop_carried(loop, i).next);
  for (int i = 0; i < rotation->crossing.count; i++)
    state->crossing[i] = value_map_get(&map, rotation->crossing.items[i]);
}

// A loop over all the iterations but the first.
static void build_later_iterations(const Rotation *rotation, Builder *at, State *state) {
  Kernel *kernel = rotation->kernel;
  const Op *original = rotation->loop;
  Value *second = build_binary(at, OP_ADD, loop_from(original), build_constant(at, ELEMENT_I32, 1));
  Op *loop = build_loop(at, second, loop_to(original));
  loop->loop.trips = original->loop.trips - 1;
  Builder at_end = builder_at_end(kernel, loop_body(loop));
  Builder inside = builder_before(kernel, build_op(&at_end, OP_YIELD));

  for (int i = 0; i < state->count; i++)
    state->all[i] = loop_add_carried(kernel, loop, state->all[i]).current;
  copy_iteration(rotation, &inside, loop_index(loop), state, true);
  for (int i = 0; i < state->count; i++) {
    loop_set_next(loop, i, state->all[i]);
    state->all[i] = loop_carried(loop, i).result;
  }
}

// Hands the loop's results, with their users and all that is known of them, to `guard`.
static void replace_loop(Kernel *kernel, Op *loop, Op *guard, const State *final) {
  guard->results = loop->results;
  for (int i = 0; i < loop_carried_count(loop); i++) {
    Carried carried = loop_carried(loop, i);
    carried.result->op = guard;
    op_add_operand(kernel, region_yield(branch_then(guard)), final->carried[i]);
    op_add_operand(kernel, region_yield(branch_else(guard)), carried.initial);
  }
  op_remove(loop);
}

static void rotate(const Rotation *rotation) {
  Kernel *kernel = rotation->kernel;
  Op *loop = rotation->loop;
  Builder before = builder_before(kernel, loop);
  Op *guard = build_if(&before, build_binary(&before, OP_LESS, loop_from(loop), loop_to(loop)));
  guard->branch.is_likely = true;

  Builder at = builder_at_start(kernel, branch_then(guard));
  State state = initial_state(rotation);
  copy_iteration(rotation, &at, loop_from(loop), &state, false);
  build_later_iterations(rotation, &at, &state);
  copy_late_ops(rotation, &at, &state);
  replace_loop(kernel, loop, guard, &state);
}

static void overlap_loop(Lowering *lowering, Op *loop) {
  Rotation rotation = {.kernel = lowering->kernel, .loop = loop};
  if (!plan_rotation(&rotation))
    return;
  remark_applied(lowering, rotation.last, SUBJECT_OVERLAP);
  rotation.takes_turns = lowering_role(lowering, loop)->warps > WARPGROUP_WARPS &&
                         lowering_uses(lowering, SCHEDULE_PING_PONG);
  if (rotation.takes_turns)
    remark_applied(lowering, loop, SUBJECT_PING_PONG);
  lowering->is_overlapped = true;
  rotate(&rotation);
}

static void overlap_in(Lowering *lowering, Block *block) {
  FOR_EACH_OP(op, block) {
    FOR_EACH_REGION (region, op) {
      overlap_in(lowering, region);
    }
    if (op->code == OP_FOR)
      overlap_loop(lowering, op);
  }
}

void overlap_products(Lowering *lowering) {
  if (lowering->choices.overlap == OVERLAP_ACROSS_ITERATIONS &&
      lowering_uses(lowering, SCHEDULE_OVERLAP) && lowering_is_specialised(lowering) &&
      lowering->choices.stages > 1)
    overlap_in(lowering, lowering->kernel->top);
}

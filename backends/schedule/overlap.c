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
#include "backends/common/product.h"
#include "backends/schedule/schedule.h"

typedef struct Rotation {
  Kernel *kernel;
  Op *loop, *first, *last; // The two products.
  int accumulator;         // Which carried value `last` adds to.
  bool *is_late;           // By value.
  bool takes_turns;        // The warpgroups start their products one after another.
  ValueList crossing;      // What the late ops take from the others.
} Rotation;

static bool is_late(const Rotation *rotation, const Op *op) {
  return op->results.count && rotation->is_late[op_result(op)->id];
}

// Whether a block does nothing but compute and wait for the producer.
static bool only_computes(const Block *block, bool is_nested) {
  for (const Op *op = block->first; op; op = op->next) {
    bool waits = op->code == OP_WAIT && ring_joins_roles(op_ring(op)) && !is_nested;
    bool branches = op->code == OP_IF && only_computes(branch_then(op), true) &&
                    only_computes(branch_else(op), true);
    bool computes = op_is(op, PURE) && !(is_nested && op_is(op, ANY_DOT));
    if (!waits && !branches && !computes && op->code != OP_YIELD && op->code != OP_LOAD)
      return false;
  }
  return true;
}

static bool find_products(Rotation *rotation) {
  const Block *body = loop_body(rotation->loop);
  for (Op *op = body->first; op; op = op->next)
    if (is_async_dot(op))
      *(rotation->first ? &rotation->last : &rotation->first) = op;
  if (!rotation->last || !only_computes(body, false) || value_is_shared(dot_left(rotation->last)))
    return false;
  for (int i = 0; i < body->last->operands.count; i++)
    if (op_operand(body->last, i) == op_result(rotation->last))
      rotation->accumulator = i;
  return rotation->accumulator >= 0;
}

// The late ops are the last product, all that depends on its accumulator, and the waits and
// broadcasts that only those use. False if anything else needs one of them.
static bool find_late_ops(Rotation *rotation) {
  const Block *body = loop_body(rotation->loop);
  const Value *accumulator = body->arguments.items[rotation->accumulator + 1];
  int *uses = ARENA_ARRAY(rotation->kernel->arena, int, rotation->kernel->value_count);
  WALK_OPS(op, body) {
    for (int i = 0; i < op->operands.count; i++)
      uses[op_operand(op, i)->id]++;
  }
  if (uses[op_result(rotation->last)->id] != 1)
    return false;
  rotation->is_late[accumulator->id] = true;
  for (const Op *op = body->first; op != rotation->last->next; op = op->next)
    for (int i = 0; i < op->operands.count; i++)
      if (rotation->is_late[op_operand(op, i)->id] &&
          (op_is(op, ELEMENTWISE) || op == rotation->last))
        rotation->is_late[op_result(op)->id] = true;
  if (!is_late(rotation, rotation->last))
    return false;
  uses[op_result(rotation->last)->id] = 0;
  for (const Op *op = rotation->last; op; op = op->previous) {
    if ((op->code == OP_BROADCAST || op->code == OP_WAIT) && op->results.count == 1 &&
        !uses[op_result(op)->id])
      rotation->is_late[op_result(op)->id] = true;
    if (is_late(rotation, op) && uses[op_result(op)->id])
      return false;
    for (int i = 0; is_late(rotation, op) && i < op->operands.count; i++)
      uses[op_operand(op, i)->id]--;
  }
  return !uses[accumulator->id];
}

static bool find_crossing(Rotation *rotation) {
  const Block *body = loop_body(rotation->loop);
  bool *is_listed = ARENA_ARRAY(rotation->kernel->arena, bool, rotation->kernel->value_count);
  for (const Op *op = body->first; op; op = op->next)
    for (int i = 0; is_late(rotation, op) && i < op->operands.count; i++) {
      Value *value = op_operand(op, i);
      if (value_block(value) != body || rotation->is_late[value->id] || is_listed[value->id])
        continue;
      if (value_is_shared(value))
        return false;
      is_listed[value->id] = true;
      LIST_PUSH(rotation->kernel->arena, &rotation->crossing, value);
    }
  return true;
}

// The state between iterations is the loop's carried values, then the crossing ones.
static void copy_late(const Rotation *rotation, Builder *builder, Value **state) {
  const Block *body = loop_body(rotation->loop);
  ValueMap map = {.arena = rotation->kernel->arena};
  value_map_set(&map, body->arguments.items[rotation->accumulator + 1],
                state[rotation->accumulator]);
  for (int i = 0; i < rotation->crossing.count; i++)
    value_map_set(&map, rotation->crossing.items[i], state[rotation->loop->results.count + i]);
  for (const Op *op = body->first; op; op = op->next)
    if (is_late(rotation, op))
      build_copy(builder, op, &map);
  state[rotation->accumulator] = value_map_get(&map, op_result(rotation->last));
}

static void copy_iteration(const Rotation *rotation, Builder *builder, Value *index, Value **state,
                           bool has_previous) {
  const Block *body = loop_body(rotation->loop);
  int carried = rotation->loop->results.count;
  ValueMap map = {.arena = rotation->kernel->arena};
  for (int i = 0; i <= carried; i++)
    value_map_set(&map, body->arguments.items[i], i ? state[i - 1] : index);
  for (const Op *op = body->first; op != body->last; op = op->next) {
    bool starts_both = op == rotation->first && has_previous;
    if (starts_both && rotation->takes_turns)
      build_op(builder, OP_TAKE_TURN);
    if (!is_late(rotation, op))
      build_copy(builder, op, &map);
    if (starts_both)
      copy_late(rotation, builder, state);
    if (starts_both && rotation->takes_turns)
      build_op(builder, OP_PASS_TURN);
  }
  for (int i = 0; i < carried; i++)
    if (i != rotation->accumulator)
      state[i] = value_map_get(&map, op_operand(body->last, i));
  for (int i = 0; i < rotation->crossing.count; i++)
    state[carried + i] = value_map_get(&map, rotation->crossing.items[i]);
}

static void build_steady_loop(const Rotation *rotation, Builder *builder, Value **state,
                              int count) {
  Kernel *kernel = rotation->kernel;
  Value *second = build_binary(builder, OP_ADD, loop_from(rotation->loop),
                               build_constant(builder, ELEMENT_I32, 1));
  Op *loop = build_op(builder, OP_FOR);
  loop->loop.trips = rotation->loop->loop.trips - 1;
  op_add_operand(kernel, loop, second);
  op_add_operand(kernel, loop, loop_to(rotation->loop));
  Block *body = op_add_region(kernel, loop);
  Value *index = block_add_argument(kernel, body, second->type);
  for (int i = 0; i < count; i++) {
    const Layout *layout = state[i]->layout;
    op_add_operand(kernel, loop, state[i]);
    op_add_result(kernel, loop, state[i]->type)->layout = layout;
    state[i] = block_add_argument(kernel, body, state[i]->type);
    state[i]->layout = layout;
  }
  Builder inside = builder_at_end(kernel, body);
  copy_iteration(rotation, &inside, index, state, true);
  Op *yield = build_op(&inside, OP_YIELD);
  for (int i = 0; i < count; i++) {
    op_add_operand(kernel, yield, state[i]);
    state[i] = loop->results.items[i];
  }
}

static void rotate(const Rotation *rotation) {
  Kernel *kernel = rotation->kernel;
  Op *loop = rotation->loop;
  int carried = loop->results.count, count = carried + rotation->crossing.count;
  Builder builder = builder_before(kernel, loop);
  Op *guard = build_if(&builder, build_binary(&builder, OP_LESS, loop_from(loop), loop_to(loop)));
  guard->branch.is_likely = true;
  Value **state = ARENA_ARRAY(kernel->arena, Value *, count);
  for (int i = 0; i < carried; i++)
    state[i] = loop_carried(loop, i).initial;
  builder = builder_at_start(kernel, branch_then(guard));
  copy_iteration(rotation, &builder, loop_from(loop), state, false);
  build_steady_loop(rotation, &builder, state, count);
  copy_late(rotation, &builder, state);
  guard->results = loop->results;
  for (int i = 0; i < carried; i++) {
    guard->results.items[i]->op = guard;
    op_add_operand(kernel, branch_then(guard)->last, state[i]);
    op_add_operand(kernel, branch_else(guard)->last, loop_carried(loop, i).initial);
  }
  op_remove(loop);
}

static void overlap_in(Lowering *lowering, Block *block) {
  FOR_EACH_OP(op, block) {
    FOR_EACH_REGION (region, op) {
      overlap_in(lowering, region);
    }
    Rotation rotation = {.kernel = lowering->kernel, .loop = op, .accumulator = -1};
    if (op->code != OP_FOR || !find_products(&rotation))
      continue;
    rotation.is_late = ARENA_ARRAY(lowering->arena, bool, lowering->kernel->value_count);
    if (!find_late_ops(&rotation) || !find_crossing(&rotation))
      continue;
    remark_applied(lowering, rotation.last, SUBJECT_OVERLAP);
    rotation.takes_turns = lowering_role(lowering, op)->warps > WARPGROUP_WARPS &&
                           lowering_uses(lowering, SCHEDULE_PING_PONG);
    if (rotation.takes_turns)
      remark_applied(lowering, op, SUBJECT_PING_PONG);
    lowering->is_overlapped = true;
    rotate(&rotation);
  }
}

void overlap_products(Lowering *lowering) {
  if (lowering->choices.overlaps && lowering_uses(lowering, SCHEDULE_OVERLAP) &&
      lowering_is_specialised(lowering) && lowering->choices.stages > 1)
    overlap_in(lowering, lowering->kernel->top);
}

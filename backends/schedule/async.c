// Splits each asynchronous product into its start and its wait, and moves the wait as late as it
// can go: to the first use of the result or, in a loop that only accumulates, into the next
// iteration.
#include "backends/common/product.h"
#include "backends/schedule/schedule.h"

static bool is_produced(const Value *value) {
  return value_is_shared(value) && value->buffer->ring && ring_joins_roles(value->buffer->ring);
}

// Whether a product may stay in flight across `op`: it writes no shared memory.
static bool is_harmless(const Op *op) {
  FOR_EACH_REGION (region, op) {
    for (const Op *inner = region->first; inner; inner = inner->next)
      if (inner->code != OP_YIELD && (op_is(inner, STARTED_DOT) || !is_harmless(inner)))
        return false;
  }
  return (op_is(op, PURE) && !op_is(op, ANY_DOT)) || op->code == OP_IF || op->code == OP_LOAD ||
         op->code == OP_UNSHARE || op->code == OP_FETCH || op->code == OP_PASS_TURN ||
         op_is(op, STARTED_DOT) || (op->code == OP_WAIT && ring_joins_roles(op_ring(op)));
}

// Makes `token` a value in flight, and hands its users the tile that `wait` gives.
static void land(Kernel *kernel, Op *wait, Value *token) {
  op_add_operand(kernel, wait, token);
  Value *tile = op_add_result(kernel, wait, token->type);
  tile->layout = token->layout;
  tile->name = token->name;
  token->is_in_flight = true;
  value_replace(token, tile);
}

// Whether the op only makes, for the next iteration, the register operand that `start` is reading.
// Computing that before the wait would need a second set of registers.
static bool replaces_operand(const Op *op, const Op *start) {
  const Block *body = op->block;
  for (int i = 1; op->results.count && i < body->arguments.count; i++)
    if (body->arguments.items[i] == dot_left(start) &&
        op_operand(body->last, i - 1) == op_result(op))
      return true;
  return false;
}

// Moves such an op down to the end of its block, if nothing else uses it.
static void sink_replacement(Kernel *kernel, const Op *start) {
  Op *yield = start->block->last, *op = start->next;
  while (op && !replaces_operand(op, start))
    op = op->next;
  if (!op || !op_is(op, ELEMENTWISE))
    return;
  const Op *user = op->next;
  while (!op_uses(user, op_result(op)))
    user = user->next;
  Builder end = builder_before(kernel, yield);
  if (user == yield)
    op_move(&end, op);
}

// Whether the op takes as its accumulator the registers that `start` is reading.
static bool adds_to_operand(const Op *op, const Op *start) {
  return op_is(op, STARTED_DOT) && dot_accumulator(op) == dot_left(start);
}

static void start_alone(Kernel *kernel, Op *dot) {
  dot->code = op_is(dot, SPARSE) ? OP_SPARSE_DOT_START : OP_DOT_START;
  sink_replacement(kernel, dot);
  Op *stop = dot->next;
  int later_starts = 0;
  bool follows_work = false;
  for (; stop->next && is_harmless(stop) && !op_uses(stop, op_result(dot)) &&
         !replaces_operand(stop, dot) && !adds_to_operand(stop, dot);
       stop = stop->next) {
    later_starts += op_is(stop, STARTED_DOT);
    follows_work |= stop->code == OP_REDUCE || op_is(stop, FUNCTION);
  }
  Builder builder = builder_before(kernel, stop);
  builder.location = dot->location;
  Op *wait = build_op(&builder, OP_DOT_WAIT);
  wait->dot_wait = (DotWait){op_product(dot), later_starts, follows_work};
  land(kernel, wait, op_result(dot));
  for (int i = 0; i < dot->operands.count; i++)
    if (i != DOT_ACCUMULATOR)
      op_add_operand(kernel, wait, op_operand(dot, i));
}

// Which carried value a dot adds to, through a chain of like dots that nothing else reads; or -1.
static int accumulator_of(const Op *dot) {
  const Block *body = dot->block;
  const Value *first = dot_accumulator(dot);
  for (; first->op && first->op->block == body && is_async_dot(first->op);
       first = op_operand(first->op, 2))
    if (first->use_count != 1)
      return -1;
  for (int i = 1; i < body->arguments.count; i++) {
    const Value *last = op_operand(body->last, i - 1);
    while (last->op && last->op != dot && last->op->block == body && is_async_dot(last->op) &&
           last->use_count == 1)
      last = op_operand(last->op, 2);
    if (body->arguments.items[i] == first && first->use_count == 1 && last->op == dot &&
        last->use_count == 1)
      return i - 1;
  }
  return -1;
}

// Whether an operand stays whole for one more iteration without any barrier.
static bool outlasts_iteration(const Block *body, const Value *operand) {
  if (value_block(operand) != body)
    return value_is_shared(operand);
  return is_produced(operand) && operand->buffer->ring->slots > 1;
}

static bool only_accumulates(const Op *loop) {
  const Block *body = loop_body(loop);
  bool has_product = false;
  for (const Op *op = body->first; op != body->last; op = op->next) {
    if (!is_async_dot(op)) {
      if (!is_harmless(op))
        return false;
      continue;
    }
    has_product = true;
    if (op_is(op, SPARSE) || accumulator_of(op) < 0 ||
        !outlasts_iteration(body, op_operand(op, 0)) ||
        !outlasts_iteration(body, op_operand(op, 1)))
      return false;
  }
  return has_product;
}

// Frees the slot of the iteration before `index`, if there was one.
static Op *release_late(Builder *builder, Ring *ring, const Op *loop, Value *index) {
  Value *guard = build_binary(builder, OP_LESS, loop_from(loop), index);
  Op *release = build_ring_op(builder, OP_RELEASE, ring);
  op_add_operand(builder->kernel, release, guard);
  return release;
}

// Where a loop's first sum merges several values, ptxas would count their moves as made in flight,
// and serialise the products.
static void duplicate_first_sum(Kernel *kernel, Op *loop, int index) {
  Builder before = builder_before(kernel, loop);
  Value *first = loop_carried(loop, index).initial;
  if (value_constant(first))
    return;
  Value *copy = build(&before, OP_DUPLICATE, first->type, first, NULL, NULL);
  copy->layout = first->layout;
  loop_set_initial(loop, index, copy);
}

// Each iteration waits only for the one before, and frees that one's slots.
static void start_across_iterations(Kernel *kernel, Op *loop) {
  Block *body = loop_body(loop);
  Builder end = builder_before(kernel, body->last), after = builder_after(kernel, loop);
  Op *previous = build_op(&end, OP_DOT_WAIT), *final = build_op(&after, OP_DOT_WAIT);
  FOR_EACH_OP(op, body) {
    if (!is_async_dot(op))
      continue;
    op->code = OP_DOT_START;
    dot_accumulator(op)->is_in_flight = op_result(op)->is_in_flight = true;
    previous->dot_wait.product = final->dot_wait.product = op_product(op);
    previous->dot_wait.pending++;
  }
  for (int i = 0; i < loop->results.count; i++) {
    if (!body->arguments.items[i + 1]->is_in_flight)
      continue;
    land(kernel, final, loop->results.items[i]);
    duplicate_first_sum(kernel, loop, i);
  }
  for (const Op *op = body->first; op; op = op->next)
    for (int i = 0; op_is(op, STARTED_DOT) && i < 2; i++) {
      Value *operand = op_operand(op, i);
      Ring *ring = operand->buffer->ring;
      if (value_block(operand) != body) {
        op_add_operand(kernel, final, operand);
      } else if (!ring->is_released_late) {
        ring->is_released_late = true;
        release_late(&end, ring, loop, body->arguments.items[0])->release.frees_older = true;
        release_late(&after, ring, loop, loop_to(loop));
      }
    }
}

// Backward, so that each wait finds the later products already started.
static void start_in(Lowering *lowering, Block *block) {
  for (Op *op = block->last; op; op = op->previous) {
    if (op->code == OP_FOR && only_accumulates(op)) {
      start_across_iterations(lowering->kernel, op);
      remark_applied(lowering, op, SUBJECT_IN_FLIGHT);
    }
    FOR_EACH_REGION (region, op) {
      start_in(lowering, region);
    }
    if (is_async_dot(op))
      start_alone(lowering->kernel, op);
  }
}

void start_products(Lowering *lowering) {
  start_in(lowering, lowering->kernel->top);
}

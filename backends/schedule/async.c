// Splits each asynchronous product into its start and its wait, and moves the wait as late as it
// can go: to the first use of the result or, in a loop that only accumulates, into the next
// iteration.
#include "backends/common/product.h"

static bool is_produced(const Value *value) {
  return value->buffer && value->buffer->ring && value->buffer->ring->kind == RING_PRODUCED;
}

// Whether a product may stay in flight across `op`: it writes no shared memory.
static bool is_harmless(const Op *op) {
  for (int i = 0; i < COUNT_OF(op->regions) && op->regions[i]; i++)
    for (const Op *inner = op->regions[i]->first; inner; inner = inner->next)
      if (inner->code != OP_YIELD && (inner->code == OP_DOT_START || !is_harmless(inner)))
        return false;
  return (op_is(op, PURE) && !op->buffer && op->code != OP_DOT) || op->code == OP_IF ||
         op->code == OP_LOAD || op->code == OP_UNSHARE || op->code == OP_PASS_TURN ||
         op->code == OP_DOT_START || (op->code == OP_WAIT && op->ring->kind == RING_PRODUCED);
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
    if (body->arguments.items[i] == op_operand(start, 0) &&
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
  return op->code == OP_DOT_START && op_operand(op, 2) == op_operand(start, 0);
}

static void start_alone(Kernel *kernel, Op *dot) {
  dot->code = OP_DOT_START;
  sink_replacement(kernel, dot);
  Op *stop = dot->next;
  int later_starts = 0;
  bool follows_work = false;
  for (; stop->next && is_harmless(stop) && !op_uses(stop, op_result(dot)) &&
         !replaces_operand(stop, dot) && !adds_to_operand(stop, dot);
       stop = stop->next) {
    later_starts += stop->code == OP_DOT_START;
    follows_work |= stop->code == OP_REDUCE || op_is(stop, FUNCTION);
  }
  Builder builder = builder_before(kernel, stop);
  builder.location = dot->location;
  Op *wait = build_op(&builder, OP_DOT_WAIT);
  wait->pending = later_starts;
  wait->follows_work = follows_work;
  land(kernel, wait, op_result(dot));
  for (int i = 0; i < dot->operands.count; i++)
    if (i != 2)
      op_add_operand(kernel, wait, op_operand(dot, i));
}

// Which carried value a dot adds to, through a chain of like dots that nothing else reads; or -1.
static int accumulator_of(const Op *dot, const int *uses) {
  const Block *body = dot->block;
  const Value *first = op_operand(dot, 2);
  for (; first->op && first->op->block == body && is_async_dot(first->op);
       first = op_operand(first->op, 2))
    if (uses[first->id] != 1)
      return -1;
  for (int i = 1; i < body->arguments.count; i++) {
    const Value *last = op_operand(body->last, i - 1);
    while (last->op && last->op != dot && last->op->block == body && is_async_dot(last->op) &&
           uses[last->id] == 1)
      last = op_operand(last->op, 2);
    if (body->arguments.items[i] == first && uses[first->id] == 1 && last->op == dot &&
        uses[last->id] == 1)
      return i - 1;
  }
  return -1;
}

// Whether an operand stays whole for one more iteration without any barrier.
static bool outlasts_iteration(const Block *body, const Value *operand) {
  if (value_block(operand) != body)
    return operand->buffer != NULL;
  return is_produced(operand) && operand->buffer->ring->slots > 1;
}

static bool only_accumulates(const Kernel *kernel, const Op *loop) {
  const Block *body = loop->regions[0];
  const int *uses = NULL;
  for (const Op *op = body->first; op != body->last; op = op->next) {
    if (!is_async_dot(op)) {
      if (!is_harmless(op))
        return false;
      continue;
    }
    uses = uses ? uses : ir_count_uses(kernel);
    if (op->product->instruction->is_sparse || accumulator_of(op, uses) < 0 ||
        !outlasts_iteration(body, op_operand(op, 0)) ||
        !outlasts_iteration(body, op_operand(op, 1)))
      return false;
  }
  return uses != NULL;
}

// Frees the slot of the iteration before `index`, if there was one.
static Op *release_late(Builder *builder, Ring *ring, const Op *loop, Value *index) {
  Value *guard = build_binary(builder, OP_LESS, op_operand(loop, 0), index);
  Op *release = build_op(builder, OP_RELEASE);
  release->ring = ring;
  op_add_operand(builder->kernel, release, guard);
  return release;
}

// Where a loop's first sum merges several values, ptxas would count their moves as made in flight,
// and serialise the products.
static void duplicate_first_sum(Kernel *kernel, Op *loop, int index) {
  Builder before = builder_before(kernel, loop);
  Value **sum = &loop->operands.items[index + 2], *first = *sum;
  if (value_constant(first))
    return;
  *sum = build(&before, OP_DUPLICATE, first->type, first, NULL, NULL);
  (*sum)->layout = first->layout;
}

// Each iteration waits only for the one before, and frees that one's slots.
static void start_across_iterations(Kernel *kernel, Op *loop) {
  Block *body = loop->regions[0];
  Builder end = builder_before(kernel, body->last), after = builder_after(kernel, loop);
  Op *previous = build_op(&end, OP_DOT_WAIT), *final = build_op(&after, OP_DOT_WAIT);
  FOR_EACH_OP(op, body) {
    if (!is_async_dot(op))
      continue;
    op->code = OP_DOT_START;
    op_operand(op, 2)->is_in_flight = op_result(op)->is_in_flight = true;
    previous->pending++;
  }
  for (int i = 0; i < loop->results.count; i++) {
    if (!body->arguments.items[i + 1]->is_in_flight)
      continue;
    land(kernel, final, loop->results.items[i]);
    duplicate_first_sum(kernel, loop, i);
  }
  for (const Op *op = body->first; op; op = op->next)
    for (int i = 0; op->code == OP_DOT_START && i < 2; i++) {
      Value *operand = op_operand(op, i);
      Ring *ring = operand->buffer->ring;
      if (value_block(operand) != body) {
        op_add_operand(kernel, final, operand);
      } else if (!ring->is_released_late) {
        ring->is_released_late = true;
        release_late(&end, ring, loop, body->arguments.items[0])->pending = 1;
        release_late(&after, ring, loop, op_operand(loop, 1));
      }
    }
}

// Backward, so that each wait finds the later products already started.
static void start_in(Lowering *lowering, Block *block) {
  for (Op *op = block->last; op; op = op->previous) {
    if (op->code == OP_FOR && only_accumulates(lowering->kernel, op)) {
      start_across_iterations(lowering->kernel, op);
      REMARK(lowering, op->location, "loop: its products stay in flight into the next iteration");
    }
    for (int i = 0; i < COUNT_OF(op->regions) && op->regions[i]; i++)
      start_in(lowering, op->regions[i]);
    if (is_async_dot(op))
      start_alone(lowering->kernel, op);
  }
}

void start_products(Lowering *lowering) {
  start_in(lowering, consumer_block(lowering));
}

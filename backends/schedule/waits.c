// A role's fills land in the order of their commits. So a wait can leave later fills unfinished,
// and a wait for a later fill can stand in for it.
#include "backends/schedule/waits.h"

static bool is_wait_in_place(const Op *op) {
  return op->code == OP_WAIT && !ring_joins_roles(op_ring(op)) && op_ring(op)->slots == 1;
}

// The loop that comes right after this wait and the waits beside it; or null.
static Op *loop_after(Op *wait) {
  Op *op = wait->next;
  while (op->code == OP_WAIT)
    op = op->next;
  return op->code == OP_FOR ? op : NULL;
}

// The wait with which the scheduler will begin each trip of a loop; or null.
static const Op *first_wait(const Op *loop) {
  for (const Op *op = loop_body(loop)->first; op; op = op->next)
    if (op->code == OP_WAIT && op_ring(op)->runs_ahead)
      return op;
  return NULL;
}

// Whether all that `wait` does is done by the wait `later`.
static bool stands_in_for(const Op *later, const Op *wait) {
  const Ring *ring = op_ring(wait), *later_ring = op_ring(later);
  bool is_alike = !ring_joins_roles(later_ring) && later_ring->writer == ring->writer &&
                  later_ring->completion == ring->completion;
  bool lacks_fence = op_result(wait)->buffer->feeds_async && !op_result(later)->buffer->feeds_async;
  return is_alike && !lacks_fence;
}

static bool is_used_after(const Op *loop, const Value *tile) {
  for (const Op *op = loop->next; op; op = op->next)
    if (op_uses(op, tile))
      return true;
  return false;
}

// A tile that only the next loop reads needs no wait of its own, if that loop starts by waiting
// for later fills of the same kind. The close keeps its buffer alive if the loop never runs.
static void leave_to_next_loop(Kernel *kernel, Op *wait) {
  Op *loop = loop_after(wait);
  const Op *later = loop ? first_wait(loop) : NULL;
  if (!later || !stands_in_for(later, wait) || is_used_after(loop, op_result(wait)))
    return;
  op_ring(wait)->lands_with_next_loop = true;
  Builder after = builder_after(kernel, loop);
  while (after.before->code == OP_CLOSE)
    after.before = after.before->next;
  build_ring_op(&after, OP_CLOSE, op_ring(wait));
}

// The groups of copies that the role commits between this wait's own fill and the wait.
static int count_later_groups(const Op *wait) {
  const Ring *ring = op_ring(wait);
  int count = 0;
  for (const Op *op = wait->previous; op_ring(op) != ring; op = op->previous)
    if (op->code == OP_COMMIT && op_ring(op)->writer == ring->writer &&
        ring_has_groups(op_ring(op)))
      count++;
  return count;
}

void relax_waits(Kernel *kernel, Block *block) {
  FOR_EACH_OP(op, block) {
    if (is_wait_in_place(op))
      leave_to_next_loop(kernel, op);
  }
  FOR_EACH_OP(op, block) {
    if (is_wait_in_place(op) && op_ring(op)->completion == COMPLETION_COPY_GROUPS)
      op->wait.pending = count_later_groups(op);
  }
}

// Gives each slot back to the producer after its last use.
#include "backends/schedule/schedule.h"

static void release_after_last_use(Kernel *kernel, Op *wait) {
  Op *last = wait;
  for (Op *op = wait->next; op; op = op->next)
    for (int i = 0; i < wait->results.count; i++)
      last = op_uses(op, wait->results.items[i]) ? op : last;
  Builder builder = builder_after(kernel, last);
  build_ring_op(&builder, OP_RELEASE, op_ring(wait));
}

void place_releases(Lowering *lowering) {
  Block *root = lowering->kernel->top;
  bool *is_read_plainly = ARENA_ARRAY(lowering->arena, bool, lowering->rings.count);
  WALK_OPS(op, root) {
    if (op->code == OP_WAIT && ring_joins_roles(op_ring(op)) && !op_ring(op)->is_released_late)
      release_after_last_use(lowering->kernel, op);
    for (int i = 0; (op_is(op, WHOLE_DOT) || op->code == OP_UNSHARE || op->code == OP_FETCH) &&
                    i < op->operands.count;
         i++)
      if (op_operand(op, i)->buffer && op_operand(op, i)->buffer->ring)
        is_read_plainly[op_operand(op, i)->buffer->ring->id] = true;
  }
  // TMA's next write is ordered after a plain read only by a proxy fence.
  WALK_OPS(op, root) {
    if (op->code == OP_RELEASE)
      op->release.has_fence = is_read_plainly[op_ring(op)->id];
  }
}

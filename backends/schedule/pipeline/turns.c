// Ping-pong: the warpgroups take turns to start the products with which a trip begins, so that one
// does its arithmetic while the other's products run.
#include "backends/common/product.h"
#include "backends/schedule/pipeline/placement.h"

// A barrier between a turn's two ends would wait for a warpgroup that waits for its turn.
static bool may_need_barrier(const Op *op) {
  if (op_is(op, WRITES_TENSOR))
    return !op->slice.is_alone;
  bool writes_buffer = op->code == OP_SHARE || op_buffer(op);
  bool is_own_ring = op_ring(op) && !ring_joins_roles(op_ring(op));
  return writes_buffer || is_own_ring;
}

static bool awaits_product(const Op *op, const Block *body) {
  for (int i = 0; i < op->operands.count; i++) {
    const Op *source = op_operand(op, i)->op;
    bool continues_sum = is_async_dot(op) && i == DOT_ACCUMULATOR;
    if (source && source->block == body && is_async_dot(source) && !continues_sum)
      return true;
  }
  return op_has_regions(op);
}

void take_turns(Lowering *lowering, const Op *loop) {
  Block *body = loop_body(loop);
  if (lowering_role(lowering, loop)->warps <= WARPGROUP_WARPS)
    return;
  WALK_OPS(op, body) {
    if (may_need_barrier(op)) {
      decline(lowering, loop, SUBJECT_PING_PONG, REASON_NEEDS_BARRIER);
      return;
    }
  }
  Op *first = body->first;
  while (!is_async_dot(first))
    first = first->next;
  Op *last = first;
  for (Op *op = first->next; op && !awaits_product(op, body); op = op->next)
    if (is_async_dot(op))
      last = op;
  if (last == first)
    return;
  Builder before = builder_before(lowering->kernel, first);
  Builder after = builder_after(lowering->kernel, last);
  build_op(&before, OP_TAKE_TURN);
  build_op(&after, OP_PASS_TURN);
  remark_applied(lowering, loop, SUBJECT_PING_PONG);
}

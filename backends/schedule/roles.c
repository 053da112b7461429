// Warp specialisation. The kernel is copied: the producer keeps the fills of produced rings, the
// consumers keep all else, and each sheds the arithmetic that it no longer needs.
#include "backends/schedule/schedule.h"

static bool is_producer_work(const Op *op) {
  return (op->code == OP_ACQUIRE || op->code == OP_COPY || op->code == OP_COMMIT) &&
         op_ring(op)->kind == RING_PRODUCED;
}

static void keep_work_of(int role, Block *block) {
  FOR_EACH_OP(op, block) {
    FOR_EACH_REGION (region, op) {
      keep_work_of(role, region);
    }
    if (op_is(op, EFFECT) && is_producer_work(op) != (role == ROLE_PRODUCER))
      op_remove(op);
  }
}

void split_roles(Lowering *lowering) {
  if (!lowering->has_producer)
    return;
  Kernel *kernel = lowering->kernel;
  Builder top = builder_at_end(kernel, kernel->top);
  Op *roles = build_op(&top, OP_ROLES);
  Builder consumers = builder_at_end(kernel, op_add_region(kernel, roles));
  Builder producer = builder_at_end(kernel, op_add_region(kernel, roles));
  ValueMap map = {.arena = lowering->arena};
  bool is_in_grid = false;
  FOR_EACH_OP(op, kernel->top) {
    is_in_grid |= op->code == OP_BLOCK_INDEX;
    if (is_in_grid && op != roles) {
      build_copy(&producer, op, &map);
      op_move(&consumers, op);
    }
  }
  build_op(&consumers, OP_YIELD);
  build_op(&producer, OP_YIELD);
  keep_work_of(ROLE_CONSUMERS, consumers.block);
  keep_work_of(ROLE_PRODUCER, producer.block);
  ir_remove_dead(kernel);
}

// Puts loops in the form that pipelining expects.
#include "ir/passes.h"

static bool is_invariant(const Op *loop, const Value *value) {
  return !block_contains(loop_body(loop), value_block(value));
}

static void hoist_scalars(Kernel *kernel, Op *loop) {
  FOR_EACH_OP(op, loop_body(loop)) {
    bool can_move = op_is(op, PURE) && !type_is_tile(op_result(op)->type);
    for (int i = 0; can_move && i < op->operands.count; i++)
      can_move = is_invariant(loop, op_operand(op, i));
    Builder before = builder_before(kernel, loop);
    if (can_move)
      op_move(&before, op);
  }
}

// Where `carried` goes round as carried + step or carried - step, the step.
static Value *step_of(const Op *loop, const Value *carried, const Value *next) {
  if (!type_equal(carried->type, type_scalar(ELEMENT_I32)) ||
      !(value_is(next, OP_ADD) || value_is(next, OP_SUBTRACT)))
    return NULL;
  for (int i = 0; i < (value_is(next, OP_ADD) ? 2 : 1); i++)
    if (op_operand(next->op, i) == carried && is_invariant(loop, op_operand(next->op, 1 - i)))
      return op_operand(next->op, 1 - i);
  return NULL;
}

static void close_inductions(Kernel *kernel, Op *loop) {
  for (int i = 0; i < loop_carried_count(loop); i++) {
    Carried carried = loop_carried(loop, i);
    Value *step = step_of(loop, carried.current, carried.next);
    if (!step)
      continue;
    Builder at = builder_at_start(kernel, loop_body(loop));
    Value *trips = build_binary(&at, OP_SUBTRACT, loop_index(loop), loop_from(loop));
    Value *distance = build_binary(&at, OP_MULTIPLY, trips, step);
    value_replace(carried.current,
                  build_binary(&at, carried.next->op->code, carried.initial, distance));
  }
}

static void normalise_block(Kernel *kernel, Block *block) {
  FOR_EACH_OP(op, block) {
    FOR_EACH_REGION (region, op) {
      normalise_block(kernel, region);
    }
    if (op->code == OP_FOR) {
      hoist_scalars(kernel, op);
      close_inductions(kernel, op);
    }
  }
}

void ir_normalise_loops(Kernel *kernel) {
  normalise_block(kernel, kernel->top);
}

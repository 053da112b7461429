// Puts loops in the form that pipelining expects.
#include "ir/build_tiles.h"
#include "ir/passes.h"

static bool is_invariant(const Op *loop, const Value *value) {
  return !block_contains(loop_body(loop), value_block(value));
}

// A read is safe wherever it points, so it may run even if the loop does not.
static bool can_hoist(const Kernel *kernel, const Op *loop, const Op *op) {
  if (!(op_is(op, PURE) || op_reads_input(kernel, op)) || type_is_tile(op_result(op)->type))
    return false;
  for (int i = 0; i < op->operands.count; i++)
    if (!is_invariant(loop, op_operand(op, i)))
      return false;
  return true;
}

static void hoist_scalars(Kernel *kernel, Op *loop) {
  Builder before = builder_before(kernel, loop);
  FOR_EACH_OP(op, loop_body(loop)) {
    if (can_hoist(kernel, loop, op))
      op_move(&before, op);
  }
}

// The step of an i32 that each iteration adds an invariant scalar to, or takes one from; or null.
static Value *step_of(const Op *loop, Carried carried) {
  bool adds = value_is(carried.next, OP_ADD), subtracts = value_is(carried.next, OP_SUBTRACT);
  if (carried.current->type.element != ELEMENT_I32 || !(adds || subtracts))
    return NULL;
  Value *left = op_operand(carried.next->op, 0), *right = op_operand(carried.next->op, 1);
  if (left != carried.current && !(adds && right == carried.current))
    return NULL;
  Value *step = value_unbroadcast(left == carried.current ? right : left);
  return !type_is_tile(step->type) && is_invariant(loop, step) ? step : NULL;
}

// With `x += step` in the body, x is initial + (index - from) * step.
static void rewrite_inductions(Kernel *kernel, Op *loop) {
  for (int i = 0; i < loop_carried_count(loop); i++) {
    Carried carried = loop_carried(loop, i);
    Value *step = step_of(loop, carried);
    if (!step)
      continue;
    Builder at = builder_at_start(kernel, loop_body(loop));
    Value *trips = build_binary(&at, OP_SUBTRACT, loop_index(loop), loop_from(loop));
    Value *distance = build_binary(&at, OP_MULTIPLY, trips, step);
    distance = build_broadcast(&at, distance, carried.initial->type);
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
      rewrite_inductions(kernel, op);
    }
  }
}

void ir_normalise_loops(Kernel *kernel) {
  normalise_block(kernel, kernel->top);
}

// Skips the rescaling of a running sum while its maximum stands still, as FlashAttention-4 does. In
//
//     peak = max(top, amax(s, 1))
//     acc = dot(p, v, acc * exp(top - peak))
//
// the factor of a row is exactly 1 unless the iteration raised its maximum, which grows rare as the
// loop goes on. The multiplication becomes a `rescale`, which a warp skips if all its factors are
// 1. That changes no result, so the search for such factors is only a matter of speed.
#include "backends/common/product.h"
#include "backends/schedule/schedule.h"

enum {
  LEAST_ELEMENTS_A_FACTOR = 8, // In each thread. With fewer, the test costs too much.
  MOST_VALUES_VISITED = 32,
};

// What an earlier iteration left in a carried value; any other value is itself.
static const Value *earlier_value(const Op *loop, const Value *value) {
  int index = loop_find_carried(loop, value);
  return index < 0 ? value : loop_carried(loop, index).next;
}

static bool is_running_maximum(const Op *loop, const Value *value) {
  if (!value_is(value, OP_MAXIMUM))
    return false;
  return earlier_value(loop, op_operand(value->op, 0)) == value ||
         earlier_value(loop, op_operand(value->op, 1)) == value;
}

// Whether the factor is an exponential of something that follows from a running maximum.
static bool fades_by_maximum(const Op *loop, const Value *factor) {
  const Value *queue[MOST_VALUES_VISITED] = {earlier_value(loop, factor)};
  if (!value_is(queue[0], OP_EXP) && !value_is(queue[0], OP_EXP2))
    return false;
  for (int next = 0, count = 1; next < count; next++) {
    const Value *value = earlier_value(loop, queue[next]);
    if (is_running_maximum(loop, value))
      return true;
    if (!value_has_trait(value, ELEMENTWISE))
      continue;
    for (int i = 0; i < value->op->operands.count && count < MOST_VALUES_VISITED; i++)
      queue[count++] = op_operand(value->op, i);
  }
  return false;
}

static bool is_fading_factor(const Op *loop, const Value *operand) {
  if (!value_is(operand, OP_BROADCAST))
    return false;
  const Value *factor = op_operand(operand->op, 0);
  return factor->layout && fades_by_maximum(loop, factor) &&
         layout_size(operand->layout) >= LEAST_ELEMENTS_A_FACTOR * layout_size(factor->layout);
}

static void skip_rescale(Lowering *lowering, const Op *loop, const Op *dot) {
  const Value *sum = dot_accumulator(dot);
  if (!value_is(sum, OP_MULTIPLY) || sum->type.element != ELEMENT_F32 ||
      sum->op->block != dot->block)
    return;
  Op *multiply = sum->op;
  int side = is_fading_factor(loop, op_operand(multiply, 1)) ? 1 : 0;
  Value *factors = op_operand(multiply, side), *tile = op_operand(multiply, 1 - side);
  if (!is_fading_factor(loop, factors))
    return;
  bool is_told = loop->loop.kind != LOOP_STEADY; // The loop that it was split from tells it.
  if (!op_is(dot, STARTED_DOT)) {
    if (is_told)
      decline(lowering, multiply, SUBJECT_RESCALE, REASON_PARTS_PRODUCTS);
    return;
  }
  multiply->code = OP_RESCALE;
  op_set_operand(multiply, 0, tile);
  op_set_operand(multiply, 1, factors);
  if (is_told)
    remark_applied(lowering, multiply, SUBJECT_RESCALE);
}

void skip_rescales(Lowering *lowering) {
  if (!lowering_uses(lowering, SCHEDULE_RESCALE))
    return;
  WALK_OPS(op, lowering->kernel->top) {
    const Op *owner = op->block->owner;
    if (op_product(op) && owner && owner->code == OP_FOR)
      skip_rescale(lowering, owner, op);
  }
}

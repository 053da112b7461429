// wmma: each warp takes whole 16 x 16 blocks, and loads both operands from shared memory.
//
// Which element of a block is in which register is not published, so a `refragment` leads to and
// from those registers, through shared memory. It moves out of each loop that only accumulates.
#include "backends/families/wmma/wmma.h"

void wmma_arrange(Product *product, const Arrangement *arrangement) {
  product_tile(product, arrangement, WMMA_SIDE);
  for (int i = 0; i < 2; i++) {
    product_derive_operand(product, i, WMMA_SIDE);
    product->operands[i].is_shared = true;
    product->operands[i].panel = WMMA_SIDE;
  }
}

static Value *refragment(Lowering *lowering, Builder *builder, const Product *product, Value *tile,
                         bool is_inward) {
  if (is_inward && value_is(tile, OP_FROM_ACCUMULATOR))
    return op_operand(tile->op, 0);
  if (value_is(tile, OP_BROADCAST) && !type_is_tile(op_operand(tile->op, 0)->type))
    return tile;
  Value *result = build(builder, is_inward ? OP_TO_ACCUMULATOR : OP_FROM_ACCUMULATOR, tile->type,
                        tile, NULL, NULL);
  result->layout = tile->layout;
  Buffer *scratch = lowering_add_buffer(
      lowering, (Type){tile->type.element, WMMA_SIDE * product->query.warps, WMMA_SIDE});
  buffer_arrange(scratch, false);
  result->op->accumulator_move = (AccumulatorMove){product, scratch};
  return result;
}

// Makes `op` take one operand, and give one result, as fragments.
static void wrap(Lowering *lowering, const Product *product, Op *op, int operand, Value *result) {
  Builder before = builder_before(lowering->kernel, op),
          after = builder_after(lowering->kernel, op);
  op_set_operand(op, operand,
                 refragment(lowering, &before, product, op_operand(op, operand), true));
  value_replace(result, refragment(lowering, &after, product, result, false));
}

static void hoist(Lowering *lowering, Op *loop, int index) {
  Block *body = loop_body(loop);
  Value *carried = loop_carried(loop, index).current, *next = loop_carried(loop, index).next;
  Op *inward = body->first;
  while (inward && !op_uses(inward, carried))
    inward = inward->next;
  if (!inward || inward->code != OP_TO_ACCUMULATOR || !value_is(next, OP_FROM_ACCUMULATOR) ||
      carried->use_count != 1)
    return;
  value_replace(op_result(inward), carried);
  loop_set_next(loop, index, op_operand(next->op, 0));
  wrap(lowering, inward->accumulator_move.product, loop, LOOP_FIRST_INITIAL + index,
       loop->results.items[index]);
}

static bool wrap_in(Lowering *lowering, Block *block) {
  bool has_any = false;
  FOR_EACH_OP(op, block) {
    bool has_inside = false;
    FOR_EACH_REGION (region, op) {
      has_inside |= wrap_in(lowering, region);
    }
    for (int i = 0; has_inside && op->code == OP_FOR && i < op->results.count; i++)
      hoist(lowering, op, i);
    bool is_opaque = op->code == OP_DOT && op_product(op)->instruction->family == MATRIX_WMMA;
    if (is_opaque)
      wrap(lowering, op_product(op), op, DOT_ACCUMULATOR, op_result(op));
    has_any |= has_inside || is_opaque;
  }
  return has_any;
}

void wrap_opaque_products(Lowering *lowering) {
  if (wrap_in(lowering, lowering->kernel->top))
    ir_remove_dead(lowering->kernel);
}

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

static Value *refragment(Lowering *lowering, Builder *builder, Value *tile, bool is_inward) {
  if (is_inward && value_is(tile, OP_REFRAGMENT))
    return op_operand(tile->op, 0);
  if (value_is(tile, OP_BROADCAST) && !type_is_tile(op_operand(tile->op, 0)->type))
    return tile;
  Value *result = build(builder, OP_REFRAGMENT, tile->type, tile, NULL, NULL);
  result->layout = tile->layout;
  result->op->index = is_inward;
  result->op->buffer = lowering_add_buffer(
      lowering, (Type){tile->type.element, WMMA_SIDE * lowering->choices.warps, WMMA_SIDE});
  buffer_arrange(result->op->buffer, false);
  return result;
}

// Makes `op` take one operand, and give one result, as fragments.
static void wrap(Lowering *lowering, Op *op, int operand, Value *result) {
  Builder before = builder_before(lowering->kernel, op),
          after = builder_after(lowering->kernel, op);
  op->operands.items[operand] = refragment(lowering, &before, op_operand(op, operand), true);
  value_replace(result, refragment(lowering, &after, result, false));
}

static void hoist(Lowering *lowering, Op *loop, int index) {
  Block *body = loop->regions[0];
  Value *carried = body->arguments.items[index + 1], **next = &body->last->operands.items[index];
  Op *inward = body->first;
  while (inward && !op_uses(inward, carried))
    inward = inward->next;
  if (!inward || inward->code != OP_REFRAGMENT || !value_is(*next, OP_REFRAGMENT) ||
      ir_count_uses(lowering->kernel)[carried->id] != 1)
    return;
  value_replace(op_result(inward), carried);
  *next = op_operand((*next)->op, 0);
  wrap(lowering, loop, index + 2, loop->results.items[index]);
}

static bool wrap_in(Lowering *lowering, Block *block) {
  bool has_any = false;
  FOR_EACH_OP(op, block) {
    bool has_inside = false;
    for (int i = 0; i < COUNT_OF(op->regions) && op->regions[i]; i++)
      has_inside |= wrap_in(lowering, op->regions[i]);
    for (int i = 0; has_inside && op->code == OP_FOR && i < op->results.count; i++)
      hoist(lowering, op, i);
    bool is_opaque = op->code == OP_DOT && op->product->instruction->family == MATRIX_WMMA;
    if (is_opaque)
      wrap(lowering, op, 2, op_result(op));
    has_any |= has_inside || is_opaque;
  }
  return has_any;
}

void wrap_opaque_products(Lowering *lowering) {
  if (wrap_in(lowering, consumer_block(lowering)))
    ir_remove_dead(lowering->kernel);
}

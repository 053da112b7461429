// Some instructions keep their sums outside the ordinary registers. This pass puts a move on either
// side of each such dot, and takes the moves out of each loop that only accumulates:
//
//     for (%sum = %initial) {                      %in = to_accumulator %initial
//       %in = to_accumulator %sum                  %out = for (%sum = %in) {
//       %out = dot %a, %b, %in          becomes      yield dot %a, %b, %sum
//       yield from_accumulator %out                }
//     }                                            from_accumulator %out
#include "backends/common/product.h"

static Storage accumulator_storage(const Product *product) {
  return storage_set_first(product->instruction->accumulator.storages);
}

static Value *build_move(Lowering *lowering, Builder *builder, Opcode code, const Product *product,
                         Value *tile) {
  Buffer *scratch = lowering_add_buffer(lowering, product->family->accumulator_scratch(product));
  buffer_arrange(scratch, false);
  Value *moved = build(builder, code, tile->type, tile, NULL, NULL);
  moved->layout = tile->layout;
  moved->storage = code == OP_TO_ACCUMULATOR ? accumulator_storage(product) : STORAGE_REGISTERS;
  moved->op->accumulator_move = (AccumulatorMove){product, scratch};
  return moved;
}

static bool was_moved_out_of(const Value *tile, Storage storage) {
  return value_is(tile, OP_FROM_ACCUMULATOR) && op_operand(tile->op, 0)->storage == storage;
}

static Value *move_in(Lowering *lowering, Builder *builder, const Product *product, Value *tile) {
  Storage storage = accumulator_storage(product);
  if (was_moved_out_of(tile, storage))
    return op_operand(tile->op, 0);
  if (value_fits_storage(tile, storage))
    return tile;
  return build_move(lowering, builder, OP_TO_ACCUMULATOR, product, tile);
}

// Makes `op` take one operand, and give one result, where the product keeps its sums.
static void surround(Lowering *lowering, const Product *product, Op *op, int operand,
                     Value *result) {
  Builder before = builder_before(lowering->kernel, op);
  op_set_operand(op, operand, move_in(lowering, &before, product, op_operand(op, operand)));
  result->storage = accumulator_storage(product);
  Builder after = builder_after(lowering->kernel, op);
  value_replace(result, build_move(lowering, &after, OP_FROM_ACCUMULATOR, product, result));
}

// The move that each iteration makes of a carried value, if it does nothing else with the value,
// and moves the next one out of the same storage. Else null.
static const Op *find_repeated_move(const Op *loop, Carried carried) {
  if (carried.current->use_count != 1)
    return NULL;
  const Op *user = carried.current->uses->user;
  if (user->code != OP_TO_ACCUMULATOR || user->block != loop_body(loop))
    return NULL;
  return was_moved_out_of(carried.next, op_result(user)->storage) ? user : NULL;
}

static void hoist_moves(Lowering *lowering, Op *loop) {
  for (int i = 0; i < loop_carried_count(loop); i++) {
    Carried carried = loop_carried(loop, i);
    const Op *move = find_repeated_move(loop, carried);
    if (!move)
      continue;
    carried.current->storage = op_result(move)->storage;
    value_replace(op_result(move), carried.current);
    loop_set_next(loop, i, op_operand(carried.next->op, 0));
    surround(lowering, move->accumulator_move.product, loop, LOOP_FIRST_INITIAL + i,
             carried.result);
  }
}

// Returns whether the block has any dot that needs moves.
static bool add_moves(Lowering *lowering, Block *block) {
  bool has_any = false;
  FOR_EACH_OP(op, block) {
    FOR_EACH_REGION (region, op) {
      has_any |= add_moves(lowering, region);
    }
    if (op->code == OP_FOR)
      hoist_moves(lowering, op);
    const Product *product = op_product(op);
    if (product && accumulator_storage(product) != STORAGE_REGISTERS) {
      surround(lowering, product, op, DOT_ACCUMULATOR, op_result(op));
      has_any = true;
    }
  }
  return has_any;
}

void move_accumulators(Lowering *lowering) {
  if (add_moves(lowering, lowering->kernel->top))
    ir_remove_dead(lowering->kernel);
}

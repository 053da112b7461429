// Moves an accumulator into and out of wmma's opaque registers, a block at a time. Each warp passes
// its blocks through a part of the scratch buffer that is its own.
#include "backends/families/wmma/blocks.h"
#include "backends/families/wmma/family.h"
#include "backends/llvm/assembly.h"
#include "backends/llvm/products.h"
#include "backends/llvm/shared.h"

#include <string.h>

Type wmma_accumulator_scratch(const Product *product) {
  return (Type){product->instruction->accumulator.element, WMMA_SIDE * product->query.warps,
                WMMA_SIDE};
}

// Lanes keep their places within a block, and the warps' blocks lie one below the other.
static Layout scratch_layout(const Layout *accumulator, const Buffer *scratch) {
  LinearMap threads = accumulator->threads;
  for (int bit = LANE_BITS; bit < threads.count; bit++)
    threads.images[bit] = ROW(WMMA_SIDE << (bit - LANE_BITS));
  return layout_of(threads, scratch->type);
}

static void emit_warp_barrier(Emitter *emitter) {
  emit_instruction(emitter, NULL, PTX_WARP_BARRIER, " 0xffffffff;");
}

static void move_block(Emitter *emitter, const Op *move, const Holder *holder,
                       Ref block[BLOCK_SUMS]) {
  const Product *product = move->accumulator_move.product;
  const Buffer *scratch = move->accumulator_move.scratch;
  SharedTile tile = shared_tile(scratch, emit_add(emitter, emitter->shared, scratch->address),
                                scratch->type.element);
  SharedAddress address = wmma_block_address(emitter, &tile, *holder, 0);
  if (move->code == OP_TO_ACCUMULATOR) {
    shared_write(emitter, &tile, holder, NULL, block);
    emit_warp_barrier(emitter);
    BlockWords words = wmma_load_block(emitter, product, DOT_ACCUMULATOR, false, address);
    memcpy(block, words.items, BLOCK_SUMS * sizeof *block);
  } else {
    wmma_store_sums(emitter, product, address, block);
    emit_warp_barrier(emitter);
    shared_read(emitter, &tile, holder, 0, block);
  }
  emit_warp_barrier(emitter);
}

void wmma_emit_accumulator_move(Emitter *emitter, const Op *move) {
  emit_comment(emitter, "%s wmma's fragments, through shared memory",
               move->code == OP_TO_ACCUMULATOR ? "into" : "out of");
  const Layout *layout = op_result(move)->layout;
  Holder holder = {scratch_layout(layout, move->accumulator_move.scratch), emitter->thread};
  LinearMap within_block = linear_spread(holder.layout.registers);
  const Ref *source = registers_of(emitter, op_operand(move, 0));
  Ref *result = define_registers(emitter, op_result(move));
  for (int i = 0; i < layout_size(layout); i++) {
    Coordinate at = layout_coordinate(layout, i);
    bool starts_block = !(at & holder.layout.registers);
    if (!starts_block)
      continue;
    Ref block[BLOCK_SUMS];
    gather_fragment(layout, source, &within_block, at, block);
    move_block(emitter, move, &holder, block);
    scatter_fragment(layout, result, &within_block, at, block);
  }
}

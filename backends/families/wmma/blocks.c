// Spells wmma.load and wmma.store.
#include "backends/families/wmma/blocks.h"

#include "backends/families/wmma/family.h"
#include "backends/llvm/assembly.h"
#include "backends/llvm/products.h"
#include "backends/llvm/shared.h"
#include "backends/llvm/words.h"

SharedAddress wmma_block_address(Emitter *emitter, const SharedTile *tile, Holder holder,
                                 Coordinate at) {
  for (int lane_bit = 0; lane_bit < LANE_BITS; lane_bit++)
    holder.layout.threads.images[lane_bit] = 0;
  return shared_address(emitter, tile, &holder, at);
}

BlockWords wmma_load_block(Emitter *emitter, const Product *product, DotOperand operand,
                           bool is_transposed, SharedAddress address) {
  static const char *const names[] = {[DOT_LEFT] = "a", [DOT_RIGHT] = "b", [DOT_ACCUMULATOR] = "c"};
  WordFormat format = fragment_format(emitter, &product->instruction->operands[operand]);
  BlockWords words = {.count = format.word_count};
  Assembly assembly = assembly_begin(emitter, format.word, words.count, NULL);
  assembly_add(&assembly, NULL, PTX_WMMA_LOAD,
               ".%s.sync.aligned.%s.m16n16k16.shared.%s %o, [%v+%d], %d;", names[operand],
               is_transposed ? "col" : "row", matrix_type_name(format.element), 0, words.count,
               address.base, address.offset, WMMA_SIDE);
  assembly_finish(&assembly, words.items);
  return words;
}

void wmma_store_sums(Emitter *emitter, const Product *product, SharedAddress address,
                     const Ref sums[BLOCK_SUMS]) {
  emit_instruction(emitter, NULL, PTX_WMMA_STORE,
                   ".d.sync.aligned.row.m16n16k16.shared.%s [%v], %l, %d;",
                   matrix_type_name(product->instruction->accumulator.element), address.base, sums,
                   BLOCK_SUMS, WMMA_SIDE);
}

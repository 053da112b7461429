// Moves a block of 16 x 16 between shared memory and a warp's opaque registers. Buffers lie in
// panels as wide as a block, so each block's rows follow one another.
#ifndef BACKENDS_FAMILIES_WMMA_BLOCKS_H
#define BACKENDS_FAMILIES_WMMA_BLOCKS_H

#include "backends/llvm/shared.h"

enum { BLOCK_MOST_WORDS = 8, BLOCK_SUMS = 8 };

// One thread's part of a block.
typedef struct BlockWords {
  Ref items[BLOCK_MOST_WORDS];
  int count;
} BlockWords;

// The address of the block at `at` in this warp's part of a tile. It is the same in all lanes.
SharedAddress wmma_block_address(Emitter *emitter, const SharedTile *tile, Holder holder,
                                 Coordinate at);

BlockWords wmma_load_block(Emitter *emitter, const Product *product, DotOperand operand,
                           bool is_transposed, SharedAddress address);
void wmma_store_sums(Emitter *emitter, const Product *product, SharedAddress address,
                     const Ref sums[BLOCK_SUMS]);

#endif

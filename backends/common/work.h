// How much work the parts of a lowered kernel do, and which loop does the most.
#ifndef BACKENDS_COMMON_WORK_H
#define BACKENDS_COMMON_WORK_H

#include "backends/common/lowering.h"

// Of one block of threads.
typedef struct Work {
  double product_flop, other_flop; // Of dots, and of other arithmetic on tiles of floats.
  double global_bytes;             // Of the tiles that it takes from and gives to tensors.
} Work;

// For one pass through a block of the threads that compute. Both regions of an `if` count, and an
// inner loop counts for each trip if its bounds are constants, or else once.
Work block_work(const Lowering *lowering, const Block *block);

// The loop that has most of a typical launch's work in its own body. Where no loop has much, it is
// that over a persistent block's grid points, or else null.
const Op *main_loop(const Lowering *lowering);

#endif

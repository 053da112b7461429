// What the lowered IR adds: shared memory, rings, roles and asynchronous products.
//
// A tile lives in registers or in a buffer. `share` and `unshare` move it between the two, and
// only `unshare` and the products read a buffer.
//
// A ring is a queue of slots that carries tiles from global memory. The filling side runs
// `acquire`, then a `copy` or `put` for each buffer, then `commit`. The reading side's `wait` gives
// the oldest slot not yet waited for, and `release` frees the last one taken or, "leaving 1", the
// one before. Because these are queue operations, a schedule is just the place of each in the
// program:
//   - Where the same threads fill and read, fills run ahead between an `open` and a `close`. The
//     barrier after each wait also frees the slot before, so there is no acquire or release.
//   - With `roles`, the producer's region fills and the consumers' region reads.
//
// `dot_start` gives a token: its result is in flight. A token may be carried round a loop or be
// the accumulator of another `dot_start`; only `dot_wait` makes a readable tile of it. The wait
// also names the operands that must stay untouched until then.
#ifndef IR_LOWERED_H
#define IR_LOWERED_H

#include "ir/buffer.h"
#include "ir/build.h"

typedef enum RingKind {
  RING_SYNC,     // Filled by loads and stores.
  RING_ASYNC,    // Filled by asynchronous copies, in groups.
  RING_PRODUCED, // Filled by the producer, and handed over through a pair of mbarriers a slot.
} RingKind;

typedef struct Ring {
  int id;
  RingKind kind;
  int slots;
  LIST(Buffer *) buffers;
  bool spans_cluster;    // A slot is free when every block of the cluster has released it.
  bool is_covered;       // Its one fill lands by the first wait of the loop that reads it.
  bool is_released_late; // Its release is already placed, an iteration after its wait.
  int barriers;          // The address of a produced ring's "full" mbarriers; "empty" ones follow.
} Ring;

static inline bool ring_has_groups(const Ring *ring) {
  return ring->kind == RING_ASYNC && !ring->is_covered;
}

enum { MBARRIER_BYTES = 8 };
enum { ROLE_CONSUMERS, ROLE_PRODUCER };

// The ring that an op works on, or null.
Ring *op_ring(const Op *op);

// The buffer that an op names among its attributes, or null. Its operands and results may have
// others.
Buffer *op_buffer(const Op *op);
void op_set_buffer(Op *op, Buffer *buffer); // The op must be of a kind that has one.

// The product of a dot whose instruction has been selected; null for any other op.
static inline const struct Product *op_product(const Op *op) {
  return op_is(op, ANY_DOT) ? op->dot.product : NULL;
}

// An op whose attributes name a ring, with no operands or results yet.
Op *build_ring_op(Builder *builder, Opcode code, Ring *ring);

// The lane bits across which a `reduce` that has its layouts shuffles.
unsigned reduction_lanes(const Op *op);

#endif

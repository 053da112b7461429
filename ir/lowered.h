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

// A group of warps with a region of its own. Its threads are numbered from its first warp.
typedef struct Role {
  const char *name;
  int warps, first_warp;
  bool is_one_thread; // It only issues instructions, so one thread runs it and it holds no tiles.
  Block *region;      // The kernel's top block, unless there is a `roles` op.
  int registers;      // What setmaxnreg gives each of its threads; 0 if registers are not moved.
} Role;

// How a fill is known to have landed.
typedef enum Completion {
  COMPLETION_STORES,      // The writer's threads store it themselves.
  COMPLETION_COPY_GROUPS, // They wait for their group of cp.async copies.
  COMPLETION_BYTE_COUNT,  // TMA counts its bytes on an mbarrier.
} Completion;

typedef struct Ring {
  int id;
  const Role *writer, *reader; // They may be the same.
  Completion completion;
  int slots;
  LIST(Buffer *) buffers;
  bool spans_cluster;        // A slot is free when every block of the cluster has released it.
  bool lands_with_next_loop; // Its one fill lands by the first wait of the loop that reads it.
  bool is_released_late;     // Its release is already placed, an iteration after its wait.
  int barriers; // Between roles: the address of the "full" mbarriers, then the "empty".
} Ring;

enum { MBARRIER_BYTES = 8 };

static inline int role_threads(const Role *role) {
  return role->warps << LANE_BITS;
}

// Such a ring hands its slots over through mbarriers.
static inline bool ring_joins_roles(const Ring *ring) {
  return ring->writer != ring->reader;
}

static inline bool ring_has_groups(const Ring *ring) {
  return ring->completion == COMPLETION_COPY_GROUPS && !ring->lands_with_next_loop;
}

// The role in whose region of a `roles` op the block lies; null outside any.
const Role *block_role(const Block *block);

// The role that a schedule has given an op to, or else its side of its ring, or else null.
const Role *op_given_role(const Op *op);

// The role in whose region an op lies or, until the roles are split, the one that it was given to.
const Role *op_role(const Op *op);

// The role that must run one of a ring's ops: the writer, or the reader.
const Role *ring_op_side(const Op *op);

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

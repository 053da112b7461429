// What the lowered IR adds: buffers, roles, rings and asynchronous products.
//
// BUFFERS. A tile lives in registers or in a buffer. `share` and `unshare` move it between the two,
// and only `unshare`, `fetch` and the products read a buffer.
//
// ROLES. A role is a group of warps with a region of its own. A kernel starts with one role, which
// runs the top block. A schedule may add others and give them ops; the pass `roles` then makes a
// `roles` op, whose regions all run at once.
//
// RINGS. A ring is a queue of slots from a writer role to a reader role. Each slot has room for one
// tile in each of the ring's buffers. A loop that multiplies tiles which TMA loads looks like this:
//
//     roles @consumers {                  @producer {
//       for ... {                           for ... {
//         %a, %b = wait ring0                 acquire ring0
//         %sum = dot %a, %b, %before          copy a[...] ring0 buffer0
//         release ring0                       copy b[...] ring0 buffer1
//       }                                     commit ring0
//     }                                     }
//                                         }
//
// A fill is a `copy` from a tensor, or a `put` from registers, for each buffer, and then a
// `commit`. A `wait` takes the oldest slot that has not been taken. How slots come free depends on
// the roles:
//   - Between two roles, each fill begins with an `acquire`, which waits for a free slot. A
//     `release` frees the last slot taken or, if it says "older", the one before.
//   - Within one role, fills stand between an `open` and, if they run ahead of a loop, a `close`.
//     The barrier after each wait frees the slot before.
// As these are queue operations, a schedule is just the place of each in the program. Only the last
// pass, `cursors`, says which slot each one means.
//
// ASYNCHRONOUS PRODUCTS. `dot_start` gives a token: its result is in flight. A token may be carried
// round a loop or be the accumulator of another `dot_start`; only `dot_wait` makes a readable tile
// of it. The wait also names the operands that must stay untouched until then.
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

  // The rest is set by the passes of place/.
  int registers_needed;   // By each thread; an estimate.
  int registers;          // What setmaxnreg gives each thread; 0 if the roles do not trade them.
  int barrier;            // The id of the named barrier at which its threads meet.
  bool takes_turns;       // Its warpgroups do, by `take_turn` and `pass_turn`.
  int first_turn_barrier; // They then have one more barrier each, from this id on.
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
  bool runs_ahead;           // Within one role: it is filled for a later iteration of its loop.
  bool keeps_older_slot;     // Its fills also spare the slot that the iteration before has read.
  bool lands_with_next_loop; // Its one fill lands by the first wait of the loop that reads it.
  bool is_released_late;     // Its release is already placed, an iteration after its wait.
  int full_barriers, empty_barriers; // Between roles: the addresses of an mbarrier for each slot.
} Ring;

enum { MBARRIER_BYTES = 8 };

static inline int role_threads(const Role *role) {
  return role->warps << LANE_BITS;
}

// Such a ring hands its slots over through mbarriers.
// By how many iterations its fills can run ahead.
static inline int ring_distance(const Ring *ring) {
  return ring->slots - 1 - ring->keeps_older_slot;
}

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

void ring_add_buffer(Arena *arena, Ring *ring, Buffer *buffer);

// The ring that an op works on, or null.
Ring *op_ring(const Op *op);

// The buffer that an op names among its attributes, or null. Its operands and results may have
// others.
Buffer *op_buffer(const Op *op);
void op_set_buffer(Op *op, Buffer *buffer); // The op must be of a kind that has one.

static inline bool op_is_atomic(const Op *op) {
  return op->code == OP_ATOMIC || op->code == OP_BULK_ADD;
}

// The ring's buffer that a read of a tensor fills, as a `copy` or as a `load` for a `put`. Null for
// any other op.
const Buffer *filled_buffer(const Op *op);

// The product of a dot whose instruction has been selected; null for any other op.
static inline const struct Product *op_product(const Op *op) {
  return op_is(op, ANY_DOT) ? op->dot.product : NULL;
}

// An op whose attributes name a ring, with no operands or results yet.
Op *build_ring_op(Builder *builder, Opcode code, Ring *ring);
Op *build_put(Builder *builder, Value *tile, Buffer *buffer);

// The cursors among a ring op's operands, once it has them. ops.def says which it takes.
Value *ring_op_slot(const Op *op);

static inline Value *ring_op_phase(const Op *op) {
  return op_operand(op, 1);
}

static inline Value *release_barrier(const Op *release) {
  return op_last_operand(release);
}

// The condition under which a release takes place; null if it always does.
Value *release_guard(const Op *release);

// Null if the ops of every ring keep to the protocol above, else the first broken rule. Until
// `has_releases`, the slots of rings between roles need not be released.
const char *ir_verify_rings(const Kernel *kernel, bool has_releases);

// Whether a tile may stand where one of this storage is needed. One number in every element is the
// same in any order, so in ordinary registers it also serves for opaque ones.
bool value_fits_storage(const Value *tile, Storage storage);

// From how many other blocks a `cluster_sum` reads at once, in the registers that it can spare.
static inline int cluster_sum_peers_at_once(const Op *sum) {
  enum { SPARE_WORDS = 64, MOST_PEERS = 7 };
  return smaller(larger(SPARE_WORDS / sum->scratch->type.columns, 1), MOST_PEERS);
}

// The lane bits across which a `reduce` that has its layouts shuffles.
unsigned reduction_lanes(const Op *op);

#endif

// What emits each op, and the steps that ops have in common, listed by the file that defines them.
// emit_block chooses among them.
#ifndef BACKENDS_LLVM_OPS_H
#define BACKENDS_LLVM_OPS_H

#include "backends/llvm/emitter.h"

// elementwise.c, lookup.c, pairs.c, dpx.c
void emit_elementwise(Emitter *emitter, const Op *op);
bool emit_lookup(Emitter *emitter, const Op *op);   // False if it is no table of constants.
bool emit_pairwise(Emitter *emitter, const Op *op); // False if it cannot take two at a time.
bool emit_dpx(Emitter *emitter, const Op *op);      // False if the op has no such form.

// fields.c
void emit_unpacking(Emitter *emitter, const Op *pick); // After it has repeated the bytes.

// tiles.c
void emit_renaming(Emitter *emitter, const Op *op, Coordinate origin);
void emit_iota(Emitter *emitter, const Op *op);
void emit_ramp(Emitter *emitter, const Op *op);
void emit_reduce(Emitter *emitter, const Op *op);
void emit_convert(Emitter *emitter, const Op *op);

// takes.c
void emit_pick(Emitter *emitter, const Op *op);
void emit_take(Emitter *emitter, const Op *op);
void emit_look_up(Emitter *emitter, const Op *op);

// positions.c
void find_positions(Emitter *emitter);                  // Once for each entry.
bool emit_by_positions(Emitter *emitter, const Op *op); // False if an element needs an instruction.

// shared.c
void emit_share(Emitter *emitter, const Op *op);
void emit_unshare(Emitter *emitter, const Op *op);

// global.c
void emit_load(Emitter *emitter, const Op *op);
void emit_store(Emitter *emitter, const Op *op);
void emit_thread_copy(Emitter *emitter, const Op *op, Ref destination);

// atomics.c
void emit_atomic(Emitter *emitter, const Op *op);
// How an instruction that updates `count` elements names their type, as in ".noftz.v2.f16x2".
const char *atomic_type(Emitter *emitter, const Op *op, int count);

// debug.c
void emit_print(Emitter *emitter, const Op *op);
void emit_assert(Emitter *emitter, const Op *op);

// rescale.c
void emit_rescale(Emitter *emitter, const Op *op);

// fills.c
void find_lane_copies(Emitter *emitter);
bool copies_by_lanes(const Emitter *emitter, const Role *role); // All its warps must then run.
Ref emit_is_elected(Emitter *emitter);                          // True in one lane of the warp.

// rings.c
void emit_ring_setup(Emitter *emitter, const Ring *ring); // Of a ring between roles; by one thread.
void emit_acquire(Emitter *emitter, const Op *op);
void emit_copy(Emitter *emitter, const Op *op);
void emit_put(Emitter *emitter, const Op *op);
void emit_commit(Emitter *emitter, const Op *op);
void emit_close(Emitter *emitter, const Op *op);
void emit_drain(Emitter *emitter, const Op *op);
void emit_wait(Emitter *emitter, const Op *op);
void emit_release(Emitter *emitter, const Op *op);
void emit_advance(Emitter *emitter, const Op *op);
void emit_empty_barrier(Emitter *emitter, const Op *op);

// roles.c
void emit_roles(Emitter *emitter, const Op *op);

// barriers.c: among the threads of the role in hand.
void emit_barrier(Emitter *emitter);
void emit_take_turn(Emitter *emitter);
void emit_pass_turn(Emitter *emitter);
void emit_first_turn(Emitter *emitter); // The last warpgroup passes it, before any takes one.

// tensor.c
void emit_tensor_load(Emitter *emitter, const Op *op, Ref destination, Ref barrier);
void emit_bulk_add(Emitter *emitter, const Op *op);
void emit_tensor_store(Emitter *emitter, const Op *op);
void emit_tensor_store_drain(Emitter *emitter); // Shared memory must outlast the stores' reads.

// products.c
void emit_fetch(Emitter *emitter, const Op *op);

// duplicate.c
void emit_duplicate(Emitter *emitter, const Op *op);
// Zero, in a form that ptxas cannot fold or match with that of another `number`.
Ref emit_hidden_zero(Emitter *emitter, int number);

// regions.c
void emit_for(Emitter *emitter, const Op *op);
void emit_if(Emitter *emitter, const Op *op);

// ops.c
void emit_block(Emitter *emitter, const Block *block);

// cluster_sum.c
Ref emit_cluster_rank(Emitter *emitter);
Ref emit_cluster_size(Emitter *emitter);
void emit_cluster_sum(Emitter *emitter, const Op *op);

// dependence.c
const Op *find_last_store(const Lowering *lowering); // Null if it is in a loop or a branch.
void emit_await_prior_grid(Emitter *emitter);
void emit_allow_next_grid(Emitter *emitter); // Before the last store, or else at the entry's end.

#endif

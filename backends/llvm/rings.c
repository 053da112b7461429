// The ops of a ring (see ir/lowered.h).
//
// A ring between roles has two mbarriers for each slot. The writer arrives at "full", for which the
// reader waits; the reader arrives at "empty", for which the writer waits.
//
// TMA cannot stop at a `limit`, so a warp of the writer fetches each tile that one cuts, and waits
// for it to land. So that several can be on their way, such a ring's slots are dealt out among the
// writer's warps, and each does all the filling of its own. The reader sees no difference.
// The same goes for a ring with side loads, which the warp's lanes always copy.
#include "backends/llvm/assembly.h"
#include "backends/llvm/control.h"
#include "backends/llvm/copies.h"
#include "backends/llvm/cuts.h"
#include "backends/llvm/ops.h"
#include "backends/llvm/shared.h"

typedef struct Position {
  Ref slot;
  Ref phase; // Of the slot's mbarriers; it flips with each lap of the ring.
} Position;

static Ref slot_of(const Emitter *emitter, const Op *op) {
  return scalar_of(emitter, ring_op_slot(op));
}

static Position position_of(const Emitter *emitter, const Op *op) {
  return (Position){slot_of(emitter, op), scalar_of(emitter, ring_op_phase(op))};
}

static Position next_position(Emitter *emitter, const Ring *ring, Position position) {
  LLVMBuilderRef builder = emitter->builder;
  Ref next = emit_add(emitter, position.slot, 1);
  Ref ends_lap = ring->slots == 1
                     ? LLVMConstAllOnes(emitter->i1)
                     : LLVMBuildICmp(builder, LLVMIntEQ, next, emit_int(emitter, ring->slots), "");
  Ref slot = LLVMBuildSelect(builder, ends_lap, emit_int(emitter, 0), next, "");
  Ref flip = LLVMBuildZExt(builder, ends_lap, emitter->i32, "");
  return (Position){slot, LLVMBuildXor(builder, position.phase, flip, "")};
}

// ---- Addresses

// In an array that has an item of `bytes` for each slot.
static Ref item_address(Emitter *emitter, const Ring *ring, Ref array, Ref slot, int bytes) {
  if (ring->slots == 1)
    return array;
  Ref offset = LLVMBuildMul(emitter->builder, slot, emit_int(emitter, bytes), "");
  return LLVMBuildAdd(emitter->builder, array, offset, "");
}

static Ref slot_address(Emitter *emitter, const Buffer *buffer, Ref slot) {
  Ref first = emit_add(emitter, emitter->shared, buffer->address);
  return item_address(emitter, buffer->ring, first, slot, buffer_slot_bytes(buffer));
}

static Ref full_barrier(Emitter *emitter, const Ring *ring, Ref slot) {
  Ref first = emit_add(emitter, emitter->shared, ring->full_barriers);
  return item_address(emitter, ring, first, slot, MBARRIER_BYTES);
}

// `shared` is the shared memory of this block, or of another in its cluster.
static Ref empty_barrier(Emitter *emitter, const Ring *ring, Ref shared, Ref slot) {
  Ref first = emit_add(emitter, shared, ring->empty_barriers);
  return item_address(emitter, ring, first, slot, MBARRIER_BYTES);
}

// ---- mbarriers

static void initialise_barriers(Emitter *emitter, const Ring *ring, int first, Ref arrivals) {
  for (int slot = 0; slot < ring->slots; slot++)
    emit_instruction(emitter, NULL, PTX_MBARRIER_INIT, " [%v+%d], %v;", emitter->shared,
                     first + slot * MBARRIER_BYTES, arrivals);
}

// A producer's ring that TMA has no part in. Each warp copies a part of every slot.
static bool has_only_side_loads(const Ring *ring) {
  return ring->completion == COMPLETION_BYTE_COUNT && !ring->buffers.items[0]->box_rows;
}

// One lane arrives for each warp that runs.
void emit_ring_setup(Emitter *emitter, const Ring *ring) {
  Ref writers = emit_int(
      emitter, ring->writer->is_one_thread && !has_only_side_loads(ring) ? 1 : ring->writer->warps);
  if (ring->spans_cluster && emitter->is_ring_cut[ring->id])
    writers = emitter->cluster.size;
  Ref readers = emit_int(emitter, ring->reader->warps);
  if (ring->spans_cluster)
    readers = LLVMBuildMul(emitter->builder, readers, emitter->cluster.size, "");
  initialise_barriers(emitter, ring, ring->full_barriers, writers);
  initialise_barriers(emitter, ring, ring->empty_barriers, readers);
}

static void wait_for_phase(Emitter *emitter, Ref barrier, Ref parity) {
  Assembly assembly = assembly_begin(emitter, NULL, 0, NULL);
  assembly_append(&assembly, "{\n\t.reg .pred done;\n\tretry:");
  assembly_add(&assembly, NULL, PTX_MBARRIER_TRY, " done, [%v], %v;", barrier, parity);
  assembly_append(&assembly, "\n\t@!done bra retry;\n\t}");
  assembly_finish(&assembly, NULL);
}

// A fresh mbarrier counts as having just finished phase 1, so the first lap does not wait.
static void wait_until_empty(Emitter *emitter, const Ring *ring, Position position) {
  Ref parity = LLVMBuildXor(emitter->builder, position.phase, emit_int(emitter, 1), "");
  wait_for_phase(emitter, empty_barrier(emitter, ring, emitter->shared, position.slot), parity);
}

static void emit_fence_if(Emitter *emitter, bool has_fence) {
  if (has_fence)
    emit_instruction(emitter, NULL, PTX_PROXY_FENCE, ";");
}

// Before one lane arrives for its warp, the others' accesses must be over.
static void gather_lanes(Emitter *emitter) {
  emit_instruction(emitter, NULL, PTX_WARP_BARRIER, " 0xffffffff;");
}

// ---- Who issues TMA's copies

Ref emit_is_elected(Emitter *emitter) {
  Ref is_elected = NULL;
  Assembly assembly = assembly_begin(emitter, emitter->i1, 1, NULL);
  assembly_add(&assembly, NULL, PTX_ELECT, " _|%o, 0xffffffff;", 0, 1);
  assembly_finish(&assembly, &is_elected);
  return is_elected;
}

// In a ring that TMA fills, the copy of a tile that has no box.
static bool is_left_to_lanes(const Op *op) {
  return op->code == OP_COPY && op_ring(op)->completion == COMPLETION_BYTE_COUNT &&
         !op_buffer(op)->box_rows;
}

static bool may_be_cut(const Emitter *emitter, const Op *op) {
  return op->code == OP_COPY && op_ring(op)->completion == COMPLETION_BYTE_COUNT &&
         access_has_limit(emitter->lowering, op);
}

void find_cut_rings(Emitter *emitter) {
  const Lowering *lowering = emitter->lowering;
  emitter->is_ring_cut = ARENA_ARRAY(emitter->arena, bool, lowering->rings.count);
  WALK_OPS(op, lowering->kernel->top) {
    if (may_be_cut(emitter, op) || is_left_to_lanes(op))
      emitter->is_ring_cut[op_ring(op)->id] = true;
  }
}

bool fetches_cut_tiles(const Emitter *emitter, const Role *role) {
  for (int i = 0; i < emitter->lowering->rings.count; i++)
    if (emitter->is_ring_cut[i] && emitter->lowering->rings.items[i]->writer == role)
      return true;
  return false;
}

// These two narrow down the threads that run what follows, up to `rejoin`. They return null where
// the role needs no narrowing.
static LLVMBasicBlockRef enter_owner(Emitter *emitter, const Ring *ring, Ref slot) {
  if (!fetches_cut_tiles(emitter, ring->writer) || has_only_side_loads(ring))
    return NULL;
  Ref owner = emit_int(emitter, 0);
  if (emitter->is_ring_cut[ring->id])
    owner = LLVMBuildAnd(emitter->builder, emit_add(emitter, slot, ring->id * ring->slots),
                         emit_int(emitter, ring->writer->warps - 1), "");
  return emit_branch(emitter, LLVMBuildICmp(emitter->builder, LLVMIntEQ, emitter->warp, owner, ""));
}

static LLVMBasicBlockRef enter_issuer(Emitter *emitter, const Ring *ring) {
  if (!fetches_cut_tiles(emitter, ring->writer))
    return NULL;
  return emit_branch(emitter, emit_is_elected(emitter));
}

static void rejoin(Emitter *emitter, LLVMBasicBlockRef others) {
  if (others)
    emit_join(emitter, others);
}

// ---- The writer's ops

static void expect_whole_slot(Emitter *emitter, const Ring *ring, Ref slot) {
  int bytes = 0;
  for (int i = 0; i < ring->buffers.count; i++)
    bytes += buffer_slot_bytes(ring->buffers.items[i]);
  LLVMBasicBlockRef other_lanes = enter_issuer(emitter, ring);
  emit_instruction(emitter, NULL, PTX_MBARRIER_EXPECT, " _, [%v], %d;",
                   full_barrier(emitter, ring, slot), bytes);
  rejoin(emitter, other_lanes);
}

void emit_acquire(Emitter *emitter, const Op *op) {
  const Ring *ring = op_ring(op);
  emit_comment(emitter, "wait for a free stage of ring %d", ring->id);
  LLVMBasicBlockRef other_warps = enter_owner(emitter, ring, slot_of(emitter, op));
  wait_until_empty(emitter, ring, position_of(emitter, op));
  if (other_warps) // No lane may miss this phase.
    gather_lanes(emitter);
  if (ring->completion == COMPLETION_BYTE_COUNT && !emitter->is_ring_cut[ring->id])
    expect_whole_slot(emitter, ring, slot_of(emitter, op));
  rejoin(emitter, other_warps);
}

// Where tiles may be cut, each copy announces its own bytes, and the commit arrives.
static void copy_whole_tile(Emitter *emitter, const Op *op, Ref destination) {
  const Ring *ring = op_ring(op);
  LLVMBasicBlockRef other_lanes = enter_issuer(emitter, ring);
  Ref barrier = full_barrier(emitter, ring, slot_of(emitter, op));
  if (emitter->is_ring_cut[ring->id])
    emit_instruction(emitter, NULL, PTX_MBARRIER_ADD_BYTES, " [%v], %d;", barrier,
                     buffer_slot_bytes(op_buffer(op)));
  emit_tensor_load(emitter, op, destination, barrier);
  rejoin(emitter, other_lanes);
}

static void copy_up_to_limit(Emitter *emitter, const Op *op, Ref destination) {
  Patch patch = {.access = op, .type = op_buffer(op)->type, .address = destination};
  for (int axis = 0; axis < op->slice.rank; axis++)
    patch.starts[axis] = scalar_of(emitter, slice_start(op, axis));
  LLVMBasicBlockRef done = new_block(emitter);
  LLVMBasicBlockRef is_whole = emit_branch(emitter, emit_is_cut(emitter, &patch));
  emit_cut_load(emitter, &patch);
  LLVMBuildBr(emitter->builder, done);
  continue_in(emitter, is_whole);
  copy_whole_tile(emitter, op, destination);
  emit_join(emitter, done);
}

// The slot's mbarrier waits for each lane's copies, so the warp itself goes on.
static void copy_by_lanes(Emitter *emitter, const Op *op, Ref destination) {
  Ref thread = emit_lane(emitter);
  int warps = 1;
  if (has_only_side_loads(op_ring(op))) {
    Ref first = LLVMBuildMul(emitter->builder, emitter->warp, emit_int(emitter, WARP_SIZE), "");
    thread = LLVMBuildOr(emitter->builder, first, thread, "");
    warps = emitter->role->warps;
  }
  emit_side_copy(emitter, op, destination, thread, warps);
  if (op->next->code == OP_COPY && is_left_to_lanes(op->next))
    return;
  emit_instruction(emitter, NULL, PTX_COPY_ARRIVE, " [%v];",
                   full_barrier(emitter, op_ring(op), slot_of(emitter, op)));
  gather_lanes(emitter);
}

static void copy_by_threads(Emitter *emitter, const Op *op, Ref destination) {
  int piece_bytes = op->slice.width * element_info[op_buffer(op)->type.element].bytes;
  bool is_narrow = piece_bytes < copy_instructions[COPY_ASYNC].least_bytes;
  bool is_scalar = !type_is_tile(slice_type(emitter->lowering->kernel, &op->slice));
  bool may_skip = op_buffer(op)->is_conditional && op->slice.is_guarded;
  LLVMBasicBlockRef skipped =
      may_skip ? emit_branch(emitter, scalar_of(emitter, read_guard(op))) : NULL;
  if (op_ring(op)->completion == COMPLETION_COPY_GROUPS && (is_narrow || is_scalar))
    emit_side_copy(emitter, op, destination, emitter->thread, emitter->role->warps);
  else
    emit_thread_copy(emitter, op, destination);
  rejoin(emitter, skipped);
}

void emit_copy(Emitter *emitter, const Op *op) {
  const Ring *ring = op_ring(op);
  emit_comment(emitter, "copy from %s into ring %d", lowering_tensor(emitter->lowering, op)->name,
               ring->id);
  Ref slot = slot_of(emitter, op);
  LLVMBasicBlockRef other_warps = enter_owner(emitter, ring, slot);
  Ref destination = slot_address(emitter, op_buffer(op), slot);
  if (is_left_to_lanes(op))
    copy_by_lanes(emitter, op, destination);
  else if (may_be_cut(emitter, op))
    copy_up_to_limit(emitter, op, destination);
  else if (ring->completion == COMPLETION_BYTE_COUNT)
    copy_whole_tile(emitter, op, destination);
  else
    copy_by_threads(emitter, op, destination);
  rejoin(emitter, other_warps);
}

void emit_put(Emitter *emitter, const Op *op) {
  const Value *value = op_operand(op, 0);
  emit_comment(emitter, "put the tile loaded above into ring %d", op_ring(op)->id);
  Ref destination = slot_address(emitter, op_buffer(op), slot_of(emitter, op));
  SharedTile tile = shared_tile(op_buffer(op), destination, value->type.element);
  Holder holder = holder_of(emitter, value);
  shared_write(emitter, &tile, &holder, NULL, registers_of(emitter, value));
}

static void await_all_groups(Emitter *emitter, const Ring *ring) {
  if (ring_has_groups(ring))
    emit_instruction(emitter, NULL, PTX_COPY_WAIT, " 0;");
}

// A multicast keeps a block from running a lap ahead of its peers. As a cut tile has none, each
// block arrives in all.
static void arrive_as_owner(Emitter *emitter, const Ring *ring, Ref slot) {
  LLVMBasicBlockRef other_warps = enter_owner(emitter, ring, slot);
  if (ring->spans_cluster) {
    Ref first = emit_add(emitter, emitter->cluster.peer, ring->full_barriers);
    gather_lanes(emitter);
    emit_instruction(emitter, emitter->cluster.has_peer, PTX_PEER_ARRIVE, " _, [%v];",
                     item_address(emitter, ring, first, slot, MBARRIER_BYTES));
  } else {
    emit_instruction(emitter, emit_is_elected(emitter), PTX_MBARRIER_ARRIVE, " _, [%v];",
                     full_barrier(emitter, ring, slot));
  }
  rejoin(emitter, other_warps);
}

void emit_commit(Emitter *emitter, const Op *op) {
  const Ring *ring = op_ring(op);
  if (emitter->is_ring_cut[ring->id])
    arrive_as_owner(emitter, ring, slot_of(emitter, op));
  if (ring_has_groups(ring))
    emit_instruction(emitter, NULL, PTX_COPY_COMMIT, ";");
  // TMA arrives by itself; threads must tell a reader in another role.
  if (!ring_joins_roles(ring) || ring->completion == COMPLETION_BYTE_COUNT)
    return;
  await_all_groups(emitter, ring);
  emit_fence_if(emitter, op->commit.has_fence);
  gather_lanes(emitter);
  Ref barrier = full_barrier(emitter, ring, slot_of(emitter, op));
  emit_instruction(emitter, emit_is_first_lane(emitter), PTX_MBARRIER_ARRIVE, " _, [%v];", barrier);
}

// The fills for iterations that never came are still writing zeros.
void emit_close(Emitter *emitter, const Op *op) {
  await_all_groups(emitter, op_ring(op));
}

void emit_drain(Emitter *emitter, const Op *op) {
  const Ring *ring = op_ring(op);
  Position position = position_of(emitter, op);
  for (int i = 0; i < ring->slots; i++) {
    LLVMBasicBlockRef other_warps = enter_owner(emitter, ring, position.slot);
    wait_until_empty(emitter, ring, position);
    rejoin(emitter, other_warps);
    position = next_position(emitter, ring, position);
  }
}

// ---- The reader's ops

void emit_wait(Emitter *emitter, const Op *op) {
  const Ring *ring = op_ring(op);
  Position position = position_of(emitter, op);
  emit_comment(emitter, "take the next stage of ring %d", ring->id);
  if (ring_joins_roles(ring))
    wait_for_phase(emitter, full_barrier(emitter, ring, position.slot), position.phase);
  else if (ring_has_groups(ring))
    emit_instruction(emitter, NULL, PTX_COPY_WAIT, " %d;", op->wait.pending);
  emit_fence_if(emitter, op->wait.has_fence);
  for (int i = 0; i < op->results.count; i++) {
    const Value *tile = op->results.items[i];
    *define_registers(emitter, tile) = slot_address(emitter, tile->buffer, position.slot);
  }
}

// One lane speaks for its warp, to each block that the ring spans.
void emit_release(Emitter *emitter, const Op *op) {
  const Ring *ring = op_ring(op);
  emit_comment(emitter, "give a stage of ring %d back", ring->id);
  emit_fence_if(emitter, op->release.has_fence);
  if (op->release.gathers_lanes)
    gather_lanes(emitter);
  Ref guard = release_guard(op) ? scalar_of(emitter, release_guard(op)) : NULL;
  Ref speaks = ring->spans_cluster ? emitter->cluster.has_peer : emit_is_first_lane(emitter);
  emit_instruction(emitter, emit_both(emitter, guard, speaks),
                   ring->spans_cluster ? PTX_PEER_ARRIVE : PTX_MBARRIER_ARRIVE, " _, [%v];",
                   scalar_of(emitter, release_barrier(op)));
}

// ---- Cursors

void emit_advance(Emitter *emitter, const Op *op) {
  Position next = next_position(emitter, op_ring(op), position_of(emitter, op));
  *define_registers(emitter, op->results.items[0]) = next.slot;
  *define_registers(emitter, op->results.items[1]) = next.phase;
}

// If the ring spans a cluster, each lane means the mbarrier in its own peer.
void emit_empty_barrier(Emitter *emitter, const Op *op) {
  const Ring *ring = op_ring(op);
  Ref shared = ring->spans_cluster ? emitter->cluster.peer : emitter->shared;
  *define_registers(emitter, op_result(op)) =
      empty_barrier(emitter, ring, shared, slot_of(emitter, op));
}

// The ops of a ring (see ir/lowered.h).
//
// A ring between roles has two mbarriers for each slot. The writer arrives at "full", for which the
// reader waits; the reader arrives at "empty", for which the writer waits.
#include "backends/llvm/assembly.h"
#include "backends/llvm/fills.h"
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

// One lane arrives for each warp that runs.
void emit_ring_setup(Emitter *emitter, const Ring *ring) {
  Ref writers = emit_int(
      emitter, ring->writer->is_one_thread && !has_only_side_loads(ring) ? 1 : ring->writer->warps);
  if (ring->spans_cluster && emitter->has_lane_copies[ring->id])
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
  if (ring->completion == COMPLETION_BYTE_COUNT && !emitter->has_lane_copies[ring->id])
    expect_whole_slot(emitter, ring, slot_of(emitter, op));
  rejoin(emitter, other_warps);
}

void emit_copy(Emitter *emitter, const Op *op) {
  const Ring *ring = op_ring(op);
  emit_comment(emitter, "copy from %s into ring %d", lowering_tensor(emitter->lowering, op)->name,
               ring->id);
  Ref slot = slot_of(emitter, op);
  LLVMBasicBlockRef other_warps = enter_owner(emitter, ring, slot);
  Ref barrier = ring_joins_roles(ring) ? full_barrier(emitter, ring, slot) : NULL;
  emit_fill(emitter, op, slot_address(emitter, op_buffer(op), slot), barrier);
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
  if (emitter->has_lane_copies[ring->id])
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

// A prologue that is a loop runs at least once.
static bool commits_a_group(const Op *op) {
  if (op->code == OP_FOR && op->loop.kind == LOOP_PROLOGUE)
    for (const Op *inner = loop_body(op)->first; inner; inner = inner->next)
      if (commits_a_group(inner))
        return true;
  return op->code == OP_COMMIT && ring_has_groups(op_ring(op));
}

// Whether the one fill of the ring that this op closes is committed even if the next loop never
// runs. It is not if that loop's first fills stand in a branch.
static bool always_joins_a_group(const Op *close) {
  for (const Op *op = close->previous; op; op = op->previous) {
    if (op->code == OP_COMMIT && op_ring(op) == op_ring(close))
      break;
    if (commits_a_group(op))
      return true;
  }
  return false;
}

// The fills for iterations that never came are still writing zeros.
void emit_close(Emitter *emitter, const Op *op) {
  const Ring *ring = op_ring(op);
  await_all_groups(emitter, ring);
  if (ring->completion == COMPLETION_COPY_GROUPS && ring->lands_with_next_loop &&
      !always_joins_a_group(op)) {
    emit_instruction(emitter, NULL, PTX_COPY_COMMIT, ";");
    emit_instruction(emitter, NULL, PTX_COPY_WAIT, " 0;");
  }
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

// The ops of a ring (see ir/lowered.h), for each kind of ring.
#include "backends/llvm/assembly.h"

static Ref *cursor(Emitter *emitter, const Ring *ring, Cursor which) {
  return &emitter->cursors[ring->id * CURSOR_COUNT + which];
}

// Moves a slot cursor on. Each lap flips the mbarrier phase that follows it among the cursors.
static void step(Emitter *emitter, const Ring *ring, Cursor which) {
  LLVMBuilderRef builder = emitter->builder;
  Ref *slot = cursor(emitter, ring, which), *phase = slot + 1, next = emit_add(emitter, *slot, 1);
  Ref laps = ring->slots == 1
                 ? LLVMConstAllOnes(emitter->i1)
                 : LLVMBuildICmp(builder, LLVMIntEQ, next, emit_int(emitter, ring->slots), "");
  *slot = LLVMBuildSelect(builder, laps, emit_int(emitter, 0), next, "");
  *phase = LLVMBuildXor(builder, *phase, LLVMBuildZExt(builder, laps, emitter->i32, ""), "");
}

static Ref address_at(Emitter *emitter, const Ring *ring, Cursor which, Ref base, int size) {
  if (ring->slots == 1)
    return base;
  return LLVMBuildAdd(
      emitter->builder, base,
      LLVMBuildMul(emitter->builder, *cursor(emitter, ring, which), emit_int(emitter, size), ""),
      "");
}

static Ref slot_address(Emitter *emitter, const Buffer *buffer, Cursor which) {
  return address_at(emitter, buffer->ring, which,
                    emit_add(emitter, emitter->shared, buffer->address), buffer_slot_bytes(buffer));
}

static Ref full_barrier(Emitter *emitter, const Ring *ring, Cursor which) {
  return address_at(emitter, ring, which, emit_add(emitter, emitter->shared, ring->barriers),
                    MBARRIER_BYTES);
}

// The reader of a ring that spans a cluster means the one in its lane's peer.
static Ref empty_barrier(Emitter *emitter, const Ring *ring, Cursor which) {
  Ref shared = ring->spans_cluster && which == READ_SLOT ? emitter->cluster.peer : emitter->shared;
  return address_at(emitter, ring, which,
                    emit_add(emitter, shared, ring->barriers + ring->slots * MBARRIER_BYTES),
                    MBARRIER_BYTES);
}

static void wait_for_phase(Emitter *emitter, Ref barrier, Ref parity) {
  Assembly assembly = assembly_begin(emitter, NULL, 0, NULL);
  assembly_append(&assembly, "{\n\t.reg .pred done;\n\tretry:");
  assembly_add(&assembly, NULL, PTX_MBARRIER_TRY, " done, [%v], %v;", barrier, parity);
  assembly_append(&assembly, "\n\t@!done bra retry;\n\t}");
  assembly_finish(&assembly, NULL);
}

// A fresh mbarrier counts as having just finished phase 1, so the first lap does not wait.
static void wait_until_empty(Emitter *emitter, const Ring *ring) {
  Ref parity =
      LLVMBuildXor(emitter->builder, *cursor(emitter, ring, FILL_PHASE), emit_int(emitter, 1), "");
  wait_for_phase(emitter, empty_barrier(emitter, ring, FILL_SLOT), parity);
}

// A block may not exit while the others' last releases are on their way to it.
void emit_ring_drain(Emitter *emitter, const Ring *ring) {
  for (int i = 0; i < ring->slots; i++) {
    wait_until_empty(emitter, ring);
    step(emitter, ring, FILL_SLOT);
  }
}

static void acquire(Emitter *emitter, const Op *op) {
  const Ring *ring = op_ring(op);
  emit_comment(emitter, "wait for a free stage of ring %d", ring->id);
  wait_until_empty(emitter, ring);
  int bytes = 0;
  for (int i = 0; i < ring->buffers.count; i++)
    bytes += buffer_slot_bytes(ring->buffers.items[i]);
  emit_instruction(emitter, NULL, PTX_MBARRIER_EXPECT, " _, [%v], %d;",
                   full_barrier(emitter, ring, FILL_SLOT), bytes);
}

static void copy(Emitter *emitter, const Op *op) {
  emit_comment(emitter, "copy from %s into ring %d", lowering_tensor(emitter->lowering, op)->name,
               op_ring(op)->id);
  Ref destination = slot_address(emitter, op_buffer(op), FILL_SLOT);
  if (op_ring(op)->completion == COMPLETION_BYTE_COUNT)
    emit_tensor_load(emitter, op, destination, full_barrier(emitter, op_ring(op), FILL_SLOT));
  else
    emit_thread_copy(emitter, op, destination);
}

static void put(Emitter *emitter, const Op *op) {
  const Value *value = op_operand(op, 0);
  emit_comment(emitter, "put the tile loaded above into ring %d", op_ring(op)->id);
  SharedTile tile = shared_tile(op_buffer(op), slot_address(emitter, op_buffer(op), FILL_SLOT),
                                value->type.element);
  Holder holder = holder_of(emitter, value);
  shared_write(emitter, &tile, &holder, NULL, registers_of(emitter, value));
}

static void await(Emitter *emitter, const Op *op) {
  const Ring *ring = op_ring(op);
  emit_comment(emitter, "take the next stage of ring %d", ring->id);
  if (ring_joins_roles(ring))
    wait_for_phase(emitter, full_barrier(emitter, ring, READ_SLOT),
                   *cursor(emitter, ring, READ_PHASE));
  if (ring_has_groups(ring))
    emit_instruction(emitter, NULL, PTX_COPY_WAIT, " %d;", op->wait.pending);
  if (op->wait.has_fence)
    emit_instruction(emitter, NULL, PTX_PROXY_FENCE, ";");
  for (int i = 0; i < op->results.count; i++)
    *define_registers(emitter, op->results.items[i]) =
        slot_address(emitter, op->results.items[i]->buffer, READ_SLOT);
  if (ring_joins_roles(ring)) {
    *cursor(emitter, ring, OLDER_HELD) = *cursor(emitter, ring, NEWEST_HELD);
    *cursor(emitter, ring, NEWEST_HELD) = empty_barrier(emitter, ring, READ_SLOT);
  } else { // The next fill takes the slot that this wait frees.
    *cursor(emitter, ring, FILL_SLOT) = *cursor(emitter, ring, NEWEST_HELD);
    *cursor(emitter, ring, NEWEST_HELD) = *cursor(emitter, ring, READ_SLOT);
  }
  step(emitter, ring, READ_SLOT);
}

// One lane speaks for its warp, to each block that shares the ring. A wait for products is
// warp-wide already; plain reads are not.
static void release(Emitter *emitter, const Op *op) {
  emit_comment(emitter, "give a stage of ring %d back", op_ring(op)->id);
  if (op->release.has_fence) {
    emit_instruction(emitter, NULL, PTX_PROXY_FENCE, ";");
    emit_instruction(emitter, NULL, PTX_WARP_BARRIER, " 0xffffffff;");
  }
  Ref barrier = *cursor(emitter, op_ring(op), op->release.frees_older ? OLDER_HELD : NEWEST_HELD);
  Ref guard = op->operands.count ? scalar_of(emitter, op_operand(op, 0)) : NULL;
  bool is_remote = op_ring(op)->spans_cluster;
  guard = emit_both(emitter, guard,
                    is_remote ? emitter->cluster.has_peer : emit_is_first_lane(emitter));
  emit_instruction(emitter, guard, is_remote ? PTX_PEER_ARRIVE : PTX_MBARRIER_ARRIVE, " _, [%v];",
                   barrier);
}

void emit_ring_op(Emitter *emitter, const Op *op) {
  const Ring *ring = op_ring(op);
  switch (op->code) {
  case OP_OPEN:
    *cursor(emitter, ring, FILL_SLOT) = *cursor(emitter, ring, READ_SLOT) = emit_int(emitter, 0);
    *cursor(emitter, ring, NEWEST_HELD) = emit_int(emitter, ring->slots - 1);
    break;
  case OP_ACQUIRE: acquire(emitter, op); break;
  case OP_COPY: copy(emitter, op); break;
  case OP_PUT: put(emitter, op); break;
  case OP_WAIT: await(emitter, op); break;
  case OP_RELEASE: release(emitter, op); break;
  case OP_COMMIT:
    if (ring_has_groups(ring))
      emit_instruction(emitter, NULL, PTX_COPY_COMMIT, ";");
    step(emitter, ring, FILL_SLOT);
    break;
  default: // At the close, the fills for iterations that never came are still writing zeros.
    if (ring_has_groups(ring))
      emit_instruction(emitter, NULL, PTX_COPY_WAIT, " 0;");
  }
}

// Copies a tile into a ring's slot, and says which of the writer's threads do so.
//
// TMA cannot stop at a `limit`, so a warp of the writer fetches each tile that one cuts, and waits
// for it to land. So that several can be on their way, such a ring's slots are dealt out among the
// writer's warps, and each does all the filling of its own. The reader sees no difference.
// The same goes for a ring with side loads, which the warp's lanes always copy.
#include "backends/llvm/fills.h"

#include "backends/llvm/assembly.h"
#include "backends/llvm/control.h"
#include "backends/llvm/copies.h"
#include "backends/llvm/cuts.h"
#include "backends/llvm/ops.h"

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

bool has_only_side_loads(const Ring *ring) {
  return ring->completion == COMPLETION_BYTE_COUNT && !ring->buffers.items[0]->box_rows;
}

void find_lane_copies(Emitter *emitter) {
  const Lowering *lowering = emitter->lowering;
  emitter->has_lane_copies = ARENA_ARRAY(emitter->arena, bool, lowering->rings.count);
  WALK_OPS(op, lowering->kernel->top) {
    if (may_be_cut(emitter, op) || is_left_to_lanes(op))
      emitter->has_lane_copies[op_ring(op)->id] = true;
  }
}

bool copies_by_lanes(const Emitter *emitter, const Role *role) {
  for (int i = 0; i < emitter->lowering->rings.count; i++)
    if (emitter->has_lane_copies[i] && emitter->lowering->rings.items[i]->writer == role)
      return true;
  return false;
}

LLVMBasicBlockRef enter_owner(Emitter *emitter, const Ring *ring, Ref slot) {
  if (!copies_by_lanes(emitter, ring->writer) || has_only_side_loads(ring))
    return NULL;
  Ref owner = emit_int(emitter, 0);
  if (emitter->has_lane_copies[ring->id])
    owner = LLVMBuildAnd(emitter->builder, emit_add(emitter, slot, ring->id * ring->slots),
                         emit_int(emitter, ring->writer->warps - 1), "");
  return emit_branch(emitter, LLVMBuildICmp(emitter->builder, LLVMIntEQ, emitter->warp, owner, ""));
}

LLVMBasicBlockRef enter_issuer(Emitter *emitter, const Ring *ring) {
  if (!copies_by_lanes(emitter, ring->writer))
    return NULL;
  return emit_branch(emitter, emit_is_elected(emitter));
}

void rejoin(Emitter *emitter, LLVMBasicBlockRef others) {
  if (others)
    emit_join(emitter, others);
}

// ---- The copies

// Where tiles may be cut, each copy announces its own bytes, and the commit arrives.
static void copy_whole_tile(Emitter *emitter, const Op *op, Ref destination, Ref barrier) {
  const Ring *ring = op_ring(op);
  LLVMBasicBlockRef other_lanes = enter_issuer(emitter, ring);
  if (emitter->has_lane_copies[ring->id])
    emit_instruction(emitter, NULL, PTX_MBARRIER_ADD_BYTES, " [%v], %d;", barrier,
                     buffer_slot_bytes(op_buffer(op)));
  emit_tensor_load(emitter, op, destination, barrier);
  rejoin(emitter, other_lanes);
}

static void copy_up_to_limit(Emitter *emitter, const Op *op, Ref destination, Ref barrier) {
  Patch patch = {.access = op, .type = op_buffer(op)->type, .address = destination};
  for (int axis = 0; axis < op->slice.rank; axis++)
    patch.starts[axis] = scalar_of(emitter, slice_start(op, axis));
  LLVMBasicBlockRef done = new_block(emitter);
  LLVMBasicBlockRef is_whole = emit_branch(emitter, emit_is_cut(emitter, &patch));
  emit_cut_load(emitter, &patch);
  LLVMBuildBr(emitter->builder, done);
  continue_in(emitter, is_whole);
  copy_whole_tile(emitter, op, destination, barrier);
  emit_join(emitter, done);
}

// The slot's mbarrier waits for each lane's copies, so the warp itself goes on.
static void copy_by_lanes(Emitter *emitter, const Op *op, Ref destination, Ref barrier) {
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
  emit_instruction(emitter, NULL, PTX_COPY_ARRIVE, " [%v];", barrier);
  emit_instruction(emitter, NULL, PTX_WARP_BARRIER, " 0xffffffff;");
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

void emit_fill(Emitter *emitter, const Op *copy, Ref destination, Ref barrier) {
  if (is_left_to_lanes(copy))
    copy_by_lanes(emitter, copy, destination, barrier);
  else if (may_be_cut(emitter, copy))
    copy_up_to_limit(emitter, copy, destination, barrier);
  else if (op_ring(copy)->completion == COMPLETION_BYTE_COUNT)
    copy_whole_tile(emitter, copy, destination, barrier);
  else
    copy_by_threads(emitter, copy, destination);
}

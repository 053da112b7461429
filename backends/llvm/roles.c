// The `roles` op: sets up the rings between the roles, and then sends each warp to its role's
// region.
#include "backends/llvm/assembly.h"
#include "backends/llvm/control.h"
#include "backends/llvm/ops.h"

// The blocks of a cluster work together if its size divides their axis of the grid.
static void find_peers(Emitter *emitter) {
  LLVMBuilderRef builder = emitter->builder;
  int size = emitter->lowering->entry.cluster;
  Ref block = emit_intrinsic(emitter, "llvm.nvvm.read.ptx.sreg.ctaid.x", emitter->i32, NULL, 0);
  Ref rank = LLVMBuildAnd(builder, block, emit_int(emitter, size - 1), "");
  Ref together =
      emit_bits_equal(emitter, scalar_of(emitter, emitter->lowering->cluster_extent), size - 1, 0);
  Ref own = LLVMBuildShl(builder, emit_int(emitter, 1), rank, ""),
      all = emit_int(emitter, (1 << size) - 1);

  emitter->cluster.size =
      LLVMBuildSelect(builder, together, emit_int(emitter, size), emit_int(emitter, 1), "");
  Ref lane = LLVMBuildAnd(builder, emitter->thread, emit_int(emitter, WARP_SIZE - 1), "");
  Ref peer = LLVMBuildSelect(
      builder, together, LLVMBuildAnd(builder, lane, emit_int(emitter, size - 1), ""), rank, "");
  emitter->cluster.peer =
      emit_pure(emitter, emitter->i32, PTX_PEER_ADDRESS, "%v, %v;", emitter->shared, peer);
  emitter->cluster.has_peer = LLVMBuildICmp(builder, LLVMIntULT, lane, emitter->cluster.size, "");
  emitter->cluster.receivers =
      LLVMBuildTrunc(builder, LLVMBuildSelect(builder, together, all, own, ""), emitter->i16, "");
  emitter->cluster.parts = LLVMBuildSelect(builder, together, own, all, "");
}

// One thread prepares what the roles have in common, and all wait for it.
static void set_up(Emitter *emitter, const Op *split) {
  const Lowering *lowering = emitter->lowering;
  emit_comment(emitter, "set up the rings' mbarriers");
  if (lowering->entry.cluster > 1)
    find_peers(emitter);
  LLVMBasicBlockRef others =
      emit_branch(emitter, emit_bits_equal(emitter, emitter->thread, ~0U, 0));
  for (int i = 0; i < lowering->entry.maps.count; i++)
    emit_instruction(emitter, NULL, PTX_PREFETCH_MAP, " [%v];",
                     entry_argument(emitter, LAUNCHER_ARGUMENT_TENSOR_MAP, i, 0));
  for (int i = 0; i < lowering->rings.count; i++)
    if (ring_joins_roles(lowering->rings.items[i]))
      emit_ring_setup(emitter, lowering->rings.items[i]);
  emit_join(emitter, others);
  if (lowering->entry.cluster > 1) {
    emit_instruction(emitter, NULL, PTX_CLUSTER_ARRIVE, ";");
    emit_instruction(emitter, NULL, PTX_CLUSTER_WAIT, ";");
  } else {
    emit_instruction(emitter, NULL, PTX_BARRIER, " %d;", split->roles.barrier);
  }
}

static Ref emit_is_in_role(Emitter *emitter, const Role *role) {
  LLVMBuilderRef builder = emitter->builder;
  int end = role->first_warp + role->warps;
  Ref is_not_before =
      LLVMBuildICmp(builder, LLVMIntUGE, emitter->warp, emit_int(emitter, role->first_warp), "");
  if (end * WARP_SIZE == emitter->lowering->entry.threads)
    return is_not_before;
  Ref is_not_after = LLVMBuildICmp(builder, LLVMIntULT, emitter->warp, emit_int(emitter, end), "");
  return emit_both(emitter, is_not_before, is_not_after);
}

static void emit_register_count(Emitter *emitter, const Role *role) {
  int at_entry = emitter->lowering->entry_registers;
  if (!at_entry)
    return;
  bool gives = role->is_one_thread ? role->registers <= at_entry : role->registers < at_entry;
  emit_instruction(emitter, NULL, gives ? PTX_GIVE_REGISTERS : PTX_TAKE_REGISTERS, " %d;",
                   role->registers);
}

static void run_in_one_thread(Emitter *emitter, const Role *role) {
  Ref is_first_warp = LLVMBuildICmp(emitter->builder, LLVMIntEQ, emitter->warp,
                                    emit_int(emitter, role->first_warp), "");
  LLVMBasicBlockRef other_warps = emit_branch(emitter, is_first_warp);
  LLVMBasicBlockRef other_lanes = emit_branch(emitter, emit_is_elected(emitter));
  emit_block(emitter, role->region);
  emit_join(emitter, other_lanes);
  emit_join(emitter, other_warps);
}

static void run_in_all_warps(Emitter *emitter, const Role *role) {
  Ref thread_in_block = emitter->thread, warp_in_block = emitter->warp;
  emitter->thread = emit_add(emitter, thread_in_block, -(int64_t)role->first_warp * WARP_SIZE);
  emitter->warp = emit_add(emitter, warp_in_block, -role->first_warp);
  if (role->takes_turns)
    emit_first_turn(emitter);
  emit_block(emitter, role->region);
  if (block_has(role->region, OP_TENSOR_STORE) || block_has(role->region, OP_BULK_ADD))
    emit_tensor_store_drain(emitter);
  emitter->thread = thread_in_block;
  emitter->warp = warp_in_block;
}

static void emit_role(Emitter *emitter, const Role *role) {
  emitter->role = role;
  emit_comment(emitter, "the %s", role->name);
  emit_register_count(emitter, role);
  if (role->is_one_thread && !copies_by_lanes(emitter, role))
    run_in_one_thread(emitter, role);
  else
    run_in_all_warps(emitter, role);
}

// The other roles branch off and return. The main one is left, and goes on to the entry's end.
void emit_roles(Emitter *emitter, const Op *op) {
  const Roles *roles = &op->roles.list;
  set_up(emitter, op);
  emit_await_prior_grid(emitter);
  for (int i = 1; i < roles->count; i++) {
    LLVMBasicBlockRef others = emit_branch(emitter, emit_is_in_role(emitter, roles->items[i]));
    emit_role(emitter, roles->items[i]);
    LLVMBuildRetVoid(emitter->builder);
    LLVMPositionBuilderAtEnd(emitter->builder, others);
  }
  emit_role(emitter, roles->items[0]);
}

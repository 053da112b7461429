// Splits a block into consumers, in its first warps, and a producer: one lane of the next warp.
#include "backends/llvm/assembly.h"

enum { FIRST_TURN_BARRIER = 2 };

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

// A slot is full after the producer's arrival, and empty after one from each consumer warp.
static void initialise_ring(Emitter *emitter, const Ring *ring) {
  Ref consumers = emit_int(emitter, emitter->role->warps);
  if (ring->spans_cluster)
    consumers = LLVMBuildMul(emitter->builder, consumers, emitter->cluster.size, "");
  for (int i = 0; i < 2 * ring->slots; i++)
    emit_instruction(emitter, NULL, PTX_MBARRIER_INIT, " [%v+%d], %v;", emitter->shared,
                     ring->barriers + i * MBARRIER_BYTES,
                     i < ring->slots ? emit_int(emitter, 1) : consumers);
}

static void initialise_rings(Emitter *emitter) {
  const Lowering *lowering = emitter->lowering;
  if (lowering->entry.cluster > 1)
    find_peers(emitter);
  LLVMBasicBlockRef others =
      emit_branch(emitter, emit_bits_equal(emitter, emitter->thread, ~0U, 0));
  for (int i = 0; i < lowering->entry.maps.count; i++)
    emit_instruction(emitter, NULL, PTX_PREFETCH_MAP, " [%v];",
                     entry_argument(emitter, LAUNCHER_ARGUMENT_TENSOR_MAP, i, 0));
  for (int i = 0; i < lowering->rings.count; i++)
    if (ring_joins_roles(lowering->rings.items[i]))
      initialise_ring(emitter, lowering->rings.items[i]);
  emit_join(emitter, others);
  if (lowering->entry.cluster > 1) {
    emit_instruction(emitter, NULL, PTX_CLUSTER_ARRIVE, ";");
    emit_instruction(emitter, NULL, PTX_CLUSTER_WAIT, ";");
  } else {
    emit_instruction(emitter, NULL, PTX_BARRIER, " 0;");
  }
}

static int warpgroup_count(const Emitter *emitter) {
  return emitter->role->warps / WARPGROUP_WARPS;
}

static Ref warpgroup(Emitter *emitter) {
  return LLVMBuildLShr(emitter->builder, emitter->warp,
                       emit_int(emitter, bits_log2(WARPGROUP_WARPS)), "");
}

// Each warpgroup has a barrier at which it meets the one before it.
void emit_turn(Emitter *emitter, Opcode code) {
  Ref group =
      LLVMBuildAnd(emitter->builder, emit_add(emitter, warpgroup(emitter), code == OP_PASS_TURN),
                   emit_int(emitter, warpgroup_count(emitter) - 1), "");
  emit_instruction(emitter, NULL, code == OP_PASS_TURN ? PTX_BARRIER_ARRIVE : PTX_BARRIER,
                   " %v, %d;", emit_add(emitter, group, FIRST_TURN_BARRIER),
                   2 * WARPGROUP_WARPS * WARP_SIZE);
}

// The last warpgroup passes the first turn.
static void start_turns(Emitter *emitter) {
  if (!lowering_has(emitter->lowering, OP_PASS_TURN))
    return;
  int group = warpgroup_count(emitter) - 1;
  LLVMBasicBlockRef others =
      emit_branch(emitter, emit_bits_equal(emitter, warpgroup(emitter), ~0U, group));
  emit_turn(emitter, OP_PASS_TURN);
  emit_join(emitter, others);
}

static void emit_producer(Emitter *emitter, Ref first_warp) {
  emit_comment(emitter, "the producer");
  if (emitter->lowering->entry_registers)
    emit_instruction(emitter, NULL, PTX_GIVE_REGISTERS, " %d;",
                     lowering_producer(emitter->lowering)->registers);
  LLVMBasicBlockRef other_warps = emit_branch(
      emitter, LLVMBuildICmp(emitter->builder, LLVMIntEQ, emitter->warp, first_warp, ""));
  Ref is_elected = NULL;
  Assembly assembly = assembly_begin(emitter, emitter->i1, 1, NULL);
  assembly_add(&assembly, NULL, PTX_ELECT, " _|%o, 0xffffffff;", 0, 1);
  assembly_finish(&assembly, &is_elected);
  LLVMBasicBlockRef other_lanes = emit_branch(emitter, is_elected);
  emit_block(emitter, lowering_producer(emitter->lowering)->region);
  for (int i = 0; i < emitter->lowering->rings.count; i++)
    if (emitter->lowering->rings.items[i]->spans_cluster)
      emit_ring_drain(emitter, emitter->lowering->rings.items[i]);
  emit_join(emitter, other_lanes);
  emit_join(emitter, other_warps);
}

void emit_roles(Emitter *emitter, const Op *op) {
  (void)op;
  const Lowering *lowering = emitter->lowering;
  emit_comment(emitter, "set up the rings' mbarriers");
  initialise_rings(emitter);
  emit_await_prior_grid(emitter);
  Ref first_producer = emit_int(emitter, lowering->choices.warps);
  LLVMBasicBlockRef consumers = emit_branch(
      emitter, LLVMBuildICmp(emitter->builder, LLVMIntUGE, emitter->warp, first_producer, ""));
  emit_producer(emitter, first_producer);
  LLVMBuildRetVoid(emitter->builder);

  LLVMPositionBuilderAtEnd(emitter->builder, consumers);
  for (int i = 0; i < lowering->rings.count * CURSOR_COUNT; i++)
    emitter->cursors[i] = emit_int(emitter, 0);
  emit_comment(emitter, "the consumers");
  if (lowering->entry_registers)
    emit_instruction(emitter, NULL, PTX_TAKE_REGISTERS, " %d;",
                     lowering_main_role(lowering)->registers);
  start_turns(emitter);
  emit_block(emitter, lowering_main_role(lowering)->region);

  emit_tensor_store_drain(emitter);
}

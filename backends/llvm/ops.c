// Walks the lowered IR, and hands each op to the code that emits it.
#include "backends/llvm/ops.h"

#include "backends/llvm/assembly.h"
#include "backends/llvm/chains.h"
#include "backends/llvm/lines.h"
#include "backends/llvm/renewal.h"
#include "backends/llvm/size.h"

static void emit_product(Emitter *emitter, const Op *op) {
  const Product *product = op_product(op);
  emit_comment(emitter, "product, %d x %d x %d", product->m, product->n, product->k);
  product->family->emit_dot(emitter, op);
}

static Ref emit_leaf(Emitter *emitter, const Op *op) {
  Element element = op_result(op)->type.element;
  if (op->code == OP_CONSTANT)
    return emit_number(emitter, element, op->number);
  if (op->code == OP_BLOCK_INDEX)
    return emit_intrinsic(emitter, "llvm.nvvm.read.ptx.sreg.ctaid.x", emitter->i32, NULL, 0);
  if (op->code == OP_CLUSTER_RANK)
    return emit_cluster_rank(emitter);
  if (op->code == OP_CLUSTER_SIZE)
    return emit_cluster_size(emitter);
  if (op->code == OP_DIMENSION)
    return entry_argument(emitter, LAUNCHER_ARGUMENT_DIMENSION, op->dimension, 0);
  Ref argument = entry_argument(emitter, LAUNCHER_ARGUMENT_SCALAR, op->parameter, 0);
  return element == ELEMENT_BOOL ? emit_cast(emitter, argument, ELEMENT_U8, element) : argument;
}

static void emit_op(Emitter *emitter, const Op *op) {
  switch (op->code) {
  case OP_CONSTANT:
  case OP_PARAMETER:
  case OP_DIMENSION:
  case OP_CLUSTER_RANK:
  case OP_CLUSTER_SIZE:
  case OP_BLOCK_INDEX: *define_registers(emitter, op_result(op)) = emit_leaf(emitter, op); break;
  case ELEMENTWISE_OPS:
    if (!emit_by_positions(emitter, op))
      emit_elementwise(emitter, op);
    break;
  case OP_IOTA: emit_iota(emitter, op); break;
  case OP_BROADCAST:
  case OP_TRANSPOSE: emit_renaming(emitter, op, 0); break;
  case OP_PICK: emit_pick(emitter, op); break;
  case OP_TAKE: emit_take(emitter, op); break;
  case OP_LOOK_UP: emit_look_up(emitter, op); break;
  case OP_REDUCE: emit_reduce(emitter, op); break;
  case OP_SHUFFLE:
  case OP_EXCHANGE: emit_convert(emitter, op); break;
  case OP_TO_ACCUMULATOR:
  case OP_FROM_ACCUMULATOR:
    op->accumulator_move.product->family->emit_accumulator_move(emitter, op);
    break;
  case OP_DOT:
  case OP_SPARSE_DOT:
  case OP_DOT_START:
  case OP_SPARSE_DOT_START: emit_product(emitter, op); break;
  case OP_RAMP: emit_ramp(emitter, op); break;
  case OP_RESCALE: emit_rescale(emitter, op); break;
  case OP_DUPLICATE: emit_duplicate(emitter, op); break;
  case OP_DOT_WAIT: op->dot_wait.product->family->emit_wait(emitter, op); break;
  case OP_LOAD: emit_load(emitter, op); break;
  case OP_STORE: emit_store(emitter, op); break;
  case OP_ATOMIC: emit_atomic(emitter, op); break;
  case OP_BULK_ADD: emit_bulk_add(emitter, op); break;
  case OP_TENSOR_STORE: emit_tensor_store(emitter, op); break;
  case OP_PRINT: emit_print(emitter, op); break;
  case OP_ASSERT: emit_assert(emitter, op); break;
  case OP_SHARE: emit_share(emitter, op); break;
  case OP_UNSHARE: emit_unshare(emitter, op); break;
  case OP_FETCH: emit_fetch(emitter, op); break;
  case OP_BARRIER: emit_barrier(emitter); break;
  case OP_CLUSTER_SUM: emit_cluster_sum(emitter, op); break;
  case OP_TAKE_TURN: emit_take_turn(emitter); break;
  case OP_PASS_TURN: emit_pass_turn(emitter); break;
  case OP_FOR: emit_for(emitter, op); break;
  case OP_IF: emit_if(emitter, op); break;
  case OP_ROLES: emit_roles(emitter, op); break;
  case OP_ACQUIRE: emit_acquire(emitter, op); break;
  case OP_COPY: emit_copy(emitter, op); break;
  case OP_PUT: emit_put(emitter, op); break;
  case OP_COMMIT: emit_commit(emitter, op); break;
  case OP_WAIT: emit_wait(emitter, op); break;
  case OP_RELEASE: emit_release(emitter, op); break;
  case OP_CLOSE: emit_close(emitter, op); break;
  case OP_DRAIN: emit_drain(emitter, op); break;
  case OP_ADVANCE: emit_advance(emitter, op); break;
  case OP_EMPTY_BARRIER: emit_empty_barrier(emitter, op); break;
  case OP_OPEN:    // It has become the first values of cursors.
  case OP_REQUIRE: // The launcher checks it.
  case OP_YIELD:   // The region's op takes its operands.
  case OP_GRID:    // Lowering has replaced these two.
  case OP_EXPAND: break;
  }
}

static void emit_and_count(Emitter *emitter, const Op *op) {
  lines_move_to(emitter, op->location);
  if (op == emitter->last_store)
    emit_allow_next_grid(emitter);
  emit_op(emitter, op);
  size_count(emitter, op);
}

static void emit_chain(Emitter *emitter, const Op *first, const Op *last) {
  LLVMBasicBlockRef block = LLVMGetInsertBlock(emitter->builder);
  Ref before = LLVMGetLastInstruction(block);
  for (const Op *op = first; op != last->next; op = op->next)
    emit_and_count(emitter, op);
  if (LLVMGetInsertBlock(emitter->builder) == block) // No op has branched.
    interleave_chain(emitter, first, last, before);
}

void emit_block(Emitter *emitter, const Block *block) {
  Location outer = emitter->location;
  Ref thread = emitter->thread;
  renew_addresses_in(emitter, block);
  for (const Op *op = block->first; op; op = op->next) {
    const Op *last = crowded_chain_end(emitter, op);
    if (last) {
      emit_chain(emitter, op, last);
      op = last;
    } else {
      emit_and_count(emitter, op);
    }
    renew_addresses_after(emitter, op);
  }
  emitter->thread = thread;
  lines_move_to(emitter, outer);
}

// Walks the lowered IR, and emits its control flow. The rings' cursors are variables that the IR
// does not name, so they are carried through each `for` and `if` beside its own values.
#include "backends/llvm/assembly.h"
#include "backends/llvm/listing.h"
#include "backends/llvm/size.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

static LLVMBasicBlockRef new_block(Emitter *emitter) {
  return LLVMAppendBasicBlockInContext(emitter->context, emitter->function, "");
}

static void continue_in(Emitter *emitter, LLVMBasicBlockRef block) {
  LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(emitter->builder));
  LLVMPositionBuilderAtEnd(emitter->builder, block);
}

LLVMBasicBlockRef emit_branch(Emitter *emitter, Ref condition) {
  LLVMBasicBlockRef taken = new_block(emitter), other = new_block(emitter);
  LLVMBuildCondBr(emitter->builder, condition, taken, other);
  continue_in(emitter, taken);
  return other;
}

void emit_join(Emitter *emitter, LLVMBasicBlockRef block) {
  LLVMBuildBr(emitter->builder, block);
  continue_in(emitter, block);
}

static Ref new_phi(Emitter *emitter, Ref value, LLVMBasicBlockRef from) {
  Ref phi = LLVMBuildPhi(emitter->builder, LLVMTypeOf(value), "");
  LLVMAddIncoming(phi, &value, &from, 1);
  return phi;
}

// The test is at the top, so a carried value has one phi: a product in flight is never copied.
Loop loop_begin(Emitter *emitter, Ref from, Ref to, Ref *state, int count) {
  LLVMBasicBlockRef before = LLVMGetInsertBlock(emitter->builder);
  Loop loop = {
      .head = new_block(emitter), .phis = ARENA_ARRAY(emitter->arena, Ref, count), .count = count};
  emit_join(emitter, loop.head);
  loop.index = new_phi(emitter, from, before);
  for (int i = 0; i < count; i++)
    state[i] = loop.phis[i] = new_phi(emitter, state[i], before);
  loop.exit = emit_branch(emitter, LLVMBuildICmp(emitter->builder, LLVMIntSLT, loop.index, to, ""));
  if (LLVMIsAConstantInt(from) && LLVMIsAConstantInt(to))
    emit_comment(emitter, COMMENT_TRIPS "%lld",
                 LLVMConstIntGetSExtValue(to) - LLVMConstIntGetSExtValue(from));
  return loop;
}

static void forbid_unrolling(Emitter *emitter, Ref branch) {
  static const char hint[] = "llvm.loop.unroll.disable", kind[] = "llvm.loop";
  LLVMContextRef context = emitter->context;
  LLVMMetadataRef name = LLVMMDStringInContext2(context, hint, strlen(hint));
  LLVMMetadataRef parts[] = {LLVMTemporaryMDNode(context, NULL, 0),
                             LLVMMDNodeInContext2(context, &name, 1)};
  LLVMMetadataRef identity = LLVMMDNodeInContext2(context, parts, COUNT_OF(parts));
  LLVMMetadataReplaceAllUsesWith(parts[0], identity);
  LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(context, kind, strlen(kind)),
                  LLVMMetadataAsValue(context, identity));
}

void loop_end(Emitter *emitter, const Loop *loop, Ref step, Ref *state, bool may_unroll) {
  Ref next = LLVMBuildNSWAdd(emitter->builder, loop->index, step, "");
  LLVMBasicBlockRef last = LLVMGetInsertBlock(emitter->builder);
  LLVMAddIncoming(loop->index, &next, &last, 1);
  for (int i = 0; i < loop->count; i++) {
    LLVMAddIncoming(loop->phis[i], &state[i], &last, 1);
    state[i] = loop->phis[i];
  }
  Ref branch = LLVMBuildBr(emitter->builder, loop->head);
  if (!may_unroll)
    forbid_unrolling(emitter, branch);
  continue_in(emitter, loop->exit);
}

Holder holder_in_loop(Emitter *emitter, const Holder *holder, Coordinate counted,
                      const Loop *loop) {
  Holder wider = *holder;
  Ref high = LLVMBuildShl(emitter->builder, loop->index,
                          emit_int(emitter, holder->layout.threads.count), "");
  wider.thread = LLVMBuildOr(emitter->builder, holder->thread, high, "");
  wider.layout.registers &= ~counted;
  for (; counted; counted &= counted - 1)
    linear_append(&wider.layout.threads, bits_lowest(counted));
  return wider;
}

// What crosses the edge of a region: some values, narrow ones packed in words, and some cursors.
typedef struct State {
  LIST(Ref) words;
  LIST(Ref *) cursors;
} State;

static State new_state(Emitter *emitter, const Op *op) {
  State state = {0};
  bool *is_listed = ARENA_ARRAY(emitter->arena, bool, emitter->lowering->rings.count);
  FOR_EACH_REGION (region, op) {
    WALK_OPS(inner, region) {
      for (int j = 0; op_ring(inner) && !is_listed[op_ring(inner)->id] && j < CURSOR_COUNT; j++)
        LIST_PUSH(emitter->arena, &state.cursors,
                  &emitter->cursors[op_ring(inner)->id * CURSOR_COUNT + j]);
      if (op_ring(inner))
        is_listed[op_ring(inner)->id] = true;
    }
  }
  return state;
}

// The register bits along which instructions pack a tile's narrow elements into a word: the first
// of the axis along which the thread holds the longer run.
static LinearMap word_bits(const Value *value) {
  int each = 4 / element_info[value->type.element].bytes;
  LinearMap bits = {0};
  if (value->type.element == ELEMENT_BOOL || each < 2 || value_size(value) < each)
    return bits;
  Layout turned = layout_transpose(value->layout);
  Coordinate left = value->layout->registers;
  Coordinate axis = coordinate_axis(layout_run(value->layout, each) >= layout_run(&turned, each));
  for (; 1 << bits.count < each; left &= ~linear_reach(&bits))
    linear_append(&bits, bits_lowest(left & axis ? left & axis : left));
  return bits;
}

static void save_state(Emitter *emitter, State *state, Value *const *values, int count) {
  state->words.items = NULL;
  state->words.count = 0;
  for (int i = 0; i < count; i++) {
    LinearMap bits = word_bits(values[i]);
    Layout layout = holder_of(emitter, values[i]).layout;
    for (int j = 0; j < layout_size(&layout); j++) {
      Coordinate at = layout_coordinate(&layout, j);
      if (at & linear_reach(&bits))
        continue;
      Ref elements[4];
      gather_fragment(&layout, registers_of(emitter, values[i]), &bits, at, elements);
      Ref word = bits.count ? word_pack(emitter, values[i]->type.element, elements, 1 << bits.count)
                            : elements[0];
      LIST_PUSH(emitter->arena, &state->words, word);
    }
  }
  for (int i = 0; i < state->cursors.count; i++)
    LIST_PUSH(emitter->arena, &state->words, *state->cursors.items[i]);
}

static void restore_state(Emitter *emitter, const State *state, Value *const *values, int count) {
  const Ref *word = state->words.items;
  for (int i = 0; i < count; i++) {
    Ref *registers = define_registers(emitter, values[i]);
    LinearMap bits = word_bits(values[i]);
    Layout layout = holder_of(emitter, values[i]).layout;
    for (int j = 0; j < layout_size(&layout); j++) {
      Coordinate at = layout_coordinate(&layout, j);
      if (at & linear_reach(&bits))
        continue;
      Ref elements[4];
      word_unpack(emitter, values[i]->type.element, *word++, elements, 1 << bits.count);
      scatter_fragment(&layout, registers, &bits, at, elements);
    }
  }
  for (int i = 0; i < state->cursors.count; i++)
    *state->cursors.items[i] = *word++;
}

static void emit_for(Emitter *emitter, const Op *op) {
  const Block *body = loop_body(op);
  int count = op->results.count;
  State state = new_state(emitter, op);
  save_state(emitter, &state, loop_initial_values(op), count);
  Loop loop = loop_begin(emitter, scalar_of(emitter, loop_from(op)),
                         scalar_of(emitter, loop_to(op)), state.words.items, state.words.count);
  *define_registers(emitter, loop_index(op)) = loop.index;
  restore_state(emitter, &state, loop_current_values(op), count);
  emit_comment(emitter, "%s%s", op == emitter->main_loop ? COMMENT_MAIN_LOOP : "the loop's body",
               op_is_grid_loop(op)            ? ", for each of this block's grid points"
               : op->loop.kind == LOOP_STEADY ? ", in its steady state"
                                              : "");
  emit_block(emitter, body);
  save_state(emitter, &state, body->last->operands.items, count);
  Ref step = op_is_grid_loop(op) ? emit_block_count(emitter) : emit_int(emitter, 1);
  loop_end(emitter, &loop, step, state.words.items, !state.cursors.count && !op_is_grid_loop(op));
  restore_state(emitter, &state, op->results.items, count);
  emit_comment(emitter, "after the loop");
}

static void emit_if(Emitter *emitter, const Op *op) {
  State before = new_state(emitter, op), states[2] = {before, before};
  save_state(emitter, &before, NULL, 0);
  LLVMBasicBlockRef other = emit_branch(emitter, scalar_of(emitter, branch_condition(op)));
  LLVMBasicBlockRef after = new_block(emitter), ends[2];
  for (int i = 0; i < 2; i++) {
    restore_state(emitter, &before, NULL, 0);
    emit_block(emitter, op_region(op, i));
    save_state(emitter, &states[i], op_region(op, i)->last->operands.items, op->results.count);
    ends[i] = LLVMGetInsertBlock(emitter->builder);
    LLVMBuildBr(emitter->builder, after);
    continue_in(emitter, i ? after : other);
  }
  for (int i = 0; i < states[0].words.count; i++) {
    Ref *word = &states[0].words.items[i];
    if (*word != states[1].words.items[i]) {
      *word = new_phi(emitter, *word, ends[0]);
      LLVMAddIncoming(*word, &states[1].words.items[i], &ends[1], 1);
    }
  }
  restore_state(emitter, &states[0], op->results.items, op->results.count);
}

static void emit_product(Emitter *emitter, const Op *op) {
  const Product *product = op_product(op);
  emit_comment(emitter, "product, %d x %d x %d", product->m, product->n, product->k);
  product_family(product)->emit(emitter, op);
}

static Ref emit_leaf(Emitter *emitter, const Op *op) {
  Element element = op_result(op)->type.element;
  if (op->code == OP_CONSTANT)
    return emit_number(emitter, element, op->number);
  if (op->code == OP_BLOCK_INDEX)
    return emit_intrinsic(emitter, "llvm.nvvm.read.ptx.sreg.ctaid.x", emitter->i32, NULL, 0);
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
  case OP_BLOCK_INDEX: *define_registers(emitter, op_result(op)) = emit_leaf(emitter, op); break;
  case ELEMENTWISE_OPS: emit_elementwise(emitter, op); break;
  case OP_IOTA: emit_iota(emitter, op); break;
  case OP_BROADCAST:
  case OP_PICK:
  case OP_TRANSPOSE: emit_reshape(emitter, op); break;
  case OP_REDUCE: emit_reduce(emitter, op); break;
  case OP_SHUFFLE:
  case OP_EXCHANGE: emit_convert(emitter, op); break;
  case OP_TO_ACCUMULATOR:
  case OP_FROM_ACCUMULATOR: emit_refragment(emitter, op); break;
  case OP_DOT:
  case OP_SPARSE_DOT:
  case OP_DOT_START:
  case OP_SPARSE_DOT_START: emit_product(emitter, op); break;
  case OP_DUPLICATE: emit_duplicate(emitter, op); break;
  case OP_DOT_WAIT: emit_product_wait(emitter, op); break;
  case OP_LOAD: emit_load(emitter, op); break;
  case OP_STORE:
  case OP_ATOMIC_ADD: emit_store(emitter, op); break;
  case OP_TENSOR_STORE: emit_tensor_store(emitter, op); break;
  case OP_SHARE: emit_share(emitter, op); break;
  case OP_UNSHARE: emit_unshare(emitter, op); break;
  case OP_FETCH: emit_fetch(emitter, op); break;
  case OP_BARRIER: emit_barrier(emitter); break;
  case OP_TAKE_TURN:
  case OP_PASS_TURN: emit_turn(emitter, op->code); break;
  case OP_FOR: emit_for(emitter, op); break;
  case OP_IF: emit_if(emitter, op); break;
  case OP_ROLES: emit_roles(emitter, op); break;
  case OP_OPEN:
  case OP_ACQUIRE:
  case OP_COPY:
  case OP_PUT:
  case OP_COMMIT:
  case OP_WAIT:
  case OP_RELEASE:
  case OP_CLOSE: emit_ring_op(emitter, op); break;
  case OP_REQUIRE: // The launcher checks it.
  case OP_YIELD:   // The region's op takes its operands.
  case OP_GRID:    // Lowering has replaced these two.
  case OP_EXPAND: break;
  }
}

void emit_block(Emitter *emitter, const Block *block) {
  Location outer = emitter->location;
  for (const Op *op = block->first; op; op = op->next) {
    lines_move_to(emitter, op->location);
    if (op == emitter->last_store)
      emit_allow_next_grid(emitter);
    emit_op(emitter, op);
    size_count(emitter, op);
  }
  lines_move_to(emitter, outer);
}

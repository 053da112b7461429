// If all the loads of a tile stand before its first use, ptxas issues them all and spills the sums
// that they are to meet, as with a product's residual. Given each load beside its use, it moves up
// only as many as there is room for.
#include "backends/llvm/chains.h"

#include "backends/llvm/size.h"

enum { MOST_OPS = 256 }; // It bounds the depth of put_back's recursion.

// Its instructions touch no memory but to read a tensor, so they may stand in any order.
static bool is_link(const Op *op) {
  if (op->code == OP_LOAD)
    return !access_adapts(op); // That has branches.
  return op_is(op, PURE) && !op_is(op, ANY_DOT) && op->code != OP_REDUCE;
}

static int count_elements(const Op *op) {
  return op_result(op)->layout ? value_size(op_result(op)) : 0;
}

static bool is_many(const Emitter *emitter, int elements) {
  return elements > emitter->lowering->platform.target->registers_per_thread / 2;
}

const Op *crowded_chain_end(const Emitter *emitter, const Op *first) {
  if (first->code != OP_LOAD || !is_link(first))
    return NULL;
  const Op *last = first;
  int loaded = count_elements(first);
  for (int count = 1; count < MOST_OPS && last->next && is_link(last->next); count++) {
    last = last->next;
    loaded += last->code == OP_LOAD ? count_elements(last) : 0;
  }
  return last != first && is_many(emitter, loaded) ? last : NULL;
}

// Appends an instruction that was taken out of its block, after those that it needs.
static void put_back(LLVMBuilderRef builder, Ref value) {
  if (!LLVMIsAInstruction(value) || LLVMGetInstructionParent(value))
    return;
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    put_back(builder, LLVMGetOperand(value, (unsigned)i));
  LLVMInsertIntoBuilder(builder, value);
}

void interleave_chain(Emitter *emitter, const Op *first, const Op *last, Ref before) {
  LLVMBasicBlockRef block = LLVMGetInsertBlock(emitter->builder);
  LIST(Ref) taken = {0};
  for (Ref each = before ? LLVMGetNextInstruction(before) : LLVMGetFirstInstruction(block); each;
       each = LLVMGetNextInstruction(each))
    if (LLVMGetTypeKind(LLVMTypeOf(each)) != LLVMVoidTypeKind) // Comments stay.
      LIST_PUSH(emitter->arena, &taken, each);
  for (int i = 0; i < taken.count; i++)
    LLVMInstructionRemoveFromParent(taken.items[i]);

  // The emitter's own builder would give them all its line.
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(emitter->context);
  LLVMPositionBuilderAtEnd(builder, block);
  for (const Op *op = last; op != first; op = op->previous)
    for (int i = 0; i < count_elements(op); i++)
      put_back(builder, registers_of(emitter, op_result(op))[i]);
  for (int i = 0; i < taken.count; i++)
    put_back(builder, taken.items[i]);
  LLVMDisposeBuilder(builder);
  size_skip_to_end(emitter);
}

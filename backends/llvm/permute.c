#include "backends/llvm/permute.h"

enum { OTHER_WORD = 0x4444 }; // Flips each place from one word to the other.
enum { SELECT_CONDITION, SELECT_IF_TRUE, SELECT_IF_FALSE };
enum { PERMUTED_LOW, PERMUTED_HIGH, PERMUTED_PLACES };

static const char *const intrinsic = "llvm.nvvm.prmt";

static Ref build_permutation(Emitter *emitter, Ref low, Ref high, Ref places) {
  Ref operands[] = {low, high, places};
  return emit_intrinsic(emitter, intrinsic, emitter->i32, operands, COUNT_OF(operands));
}

// Whether they are the same two words, which trade places under one condition.
static bool are_swapped_pair(Ref low, Ref high) {
  return LLVMIsASelectInst(low) && LLVMIsASelectInst(high) &&
         LLVMGetOperand(low, SELECT_CONDITION) == LLVMGetOperand(high, SELECT_CONDITION) &&
         LLVMGetOperand(low, SELECT_IF_TRUE) == LLVMGetOperand(high, SELECT_IF_FALSE) &&
         LLVMGetOperand(low, SELECT_IF_FALSE) == LLVMGetOperand(high, SELECT_IF_TRUE);
}

Ref emit_byte_pick(Emitter *emitter, Ref low, Ref high, unsigned places) {
  if (!are_swapped_pair(low, high))
    return build_permutation(emitter, low, high, emit_int(emitter, places));
  Ref chosen =
      LLVMBuildSelect(emitter->builder, LLVMGetOperand(low, SELECT_CONDITION),
                      emit_int(emitter, places), emit_int(emitter, places ^ OTHER_WORD), "");
  return build_permutation(emitter, LLVMGetOperand(low, SELECT_IF_TRUE),
                           LLVMGetOperand(low, SELECT_IF_FALSE), chosen);
}

static bool is_permutation(const Emitter *emitter, Ref word) {
  return LLVMIsACallInst(word) &&
         LLVMGetCalledValue(word) == LLVMGetNamedFunction(emitter->module, intrinsic);
}

Ref emit_word_choice(Emitter *emitter, Ref condition, Ref if_true, Ref if_false) {
  bool permute_same_words =
      is_permutation(emitter, if_true) && is_permutation(emitter, if_false) &&
      LLVMGetOperand(if_true, PERMUTED_LOW) == LLVMGetOperand(if_false, PERMUTED_LOW) &&
      LLVMGetOperand(if_true, PERMUTED_HIGH) == LLVMGetOperand(if_false, PERMUTED_HIGH);
  if (!permute_same_words)
    return LLVMBuildSelect(emitter->builder, condition, if_true, if_false, "");
  Ref places =
      LLVMBuildSelect(emitter->builder, condition, LLVMGetOperand(if_true, PERMUTED_PLACES),
                      LLVMGetOperand(if_false, PERMUTED_PLACES), "");
  return build_permutation(emitter, LLVMGetOperand(if_true, PERMUTED_LOW),
                           LLVMGetOperand(if_true, PERMUTED_HIGH), places);
}

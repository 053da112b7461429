// Each function looks at the LLVM instructions that made its words, and folds them into the places.
#include "backends/llvm/permute.h"

enum { OTHER_WORD = 0x4444 }; // Flips each place from one word to the other.
enum { EACH_PLACE = 0x1111 };
enum { SELECT_CONDITION, SELECT_IF_TRUE, SELECT_IF_FALSE };
enum { PERMUTED_LOW, PERMUTED_HIGH, PERMUTED_PLACES };

static const char *const intrinsic = "llvm.nvvm.prmt";

Ref emit_permutation(Emitter *emitter, Ref low, Ref high, Ref places) {
  Ref operands[] = {low, high, places};
  return emit_intrinsic(emitter, intrinsic, emitter->i32, operands, COUNT_OF(operands));
}

static bool is_permutation(const Emitter *emitter, Ref word) {
  return LLVMIsACallInst(word) &&
         LLVMGetCalledValue(word) == LLVMGetNamedFunction(emitter->module, intrinsic);
}

Ref word_shift_late(Emitter *emitter, Ref word) {
  if (!is_permutation(emitter, word) || !LLVMIsAPHINode(LLVMGetOperand(word, PERMUTED_PLACES)))
    return word;
  return emit_permutation(emitter, LLVMGetOperand(word, PERMUTED_LOW),
                          LLVMGetOperand(word, PERMUTED_HIGH),
                          LLVMGetOperand(word, PERMUTED_PLACES));
}

// ---- Choices between words

// Whether they are the same two words, which trade places under one condition.
static bool are_swapped_pair(Ref low, Ref high) {
  return LLVMIsASelectInst(low) && LLVMIsASelectInst(high) &&
         LLVMGetOperand(low, SELECT_CONDITION) == LLVMGetOperand(high, SELECT_CONDITION) &&
         LLVMGetOperand(low, SELECT_IF_TRUE) == LLVMGetOperand(high, SELECT_IF_FALSE) &&
         LLVMGetOperand(low, SELECT_IF_FALSE) == LLVMGetOperand(high, SELECT_IF_TRUE);
}

static Ref pick_bytes(Emitter *emitter, Ref low, Ref high, unsigned places) {
  if (!are_swapped_pair(low, high))
    return emit_permutation(emitter, low, high, emit_int(emitter, places));
  Ref chosen =
      LLVMBuildSelect(emitter->builder, LLVMGetOperand(low, SELECT_CONDITION),
                      emit_int(emitter, places), emit_int(emitter, places ^ OTHER_WORD), "");
  return emit_permutation(emitter, LLVMGetOperand(low, SELECT_IF_TRUE),
                          LLVMGetOperand(low, SELECT_IF_FALSE), chosen);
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
  return emit_permutation(emitter, LLVMGetOperand(if_true, PERMUTED_LOW),
                          LLVMGetOperand(if_true, PERMUTED_HIGH), places);
}

// ---- Words whose low bytes are skipped

static Ref permute_skipping(Emitter *emitter, Ref low, Ref high, Ref added, unsigned places) {
  Ref sum = LLVMBuildAdd(emitter->builder, added, emit_int(emitter, places), "");
  return emit_permutation(emitter, low, high, sum);
}

Ref word_skip_bytes(Emitter *emitter, Ref word, Ref bytes) {
  Ref added = LLVMBuildMul(emitter->builder, bytes, emit_int(emitter, EACH_PLACE), "");
  return permute_skipping(emitter, word, word, added, IN_ORDER);
}

// If word_skip_bytes made this word: what that added to each place. Else null.
static Ref skipped_places(Emitter *emitter, Ref word) {
  if (!is_permutation(emitter, word))
    return NULL;
  Ref places = LLVMGetOperand(word, PERMUTED_PLACES);
  bool only_skips = LLVMGetInstructionOpcode(places) == LLVMAdd &&
                    LLVMGetOperand(places, 1) == emit_int(emitter, IN_ORDER);
  return only_skips ? LLVMGetOperand(places, 0) : NULL;
}

bool word_has_skipped_bytes(Emitter *emitter, Ref word) {
  return skipped_places(emitter, word) != NULL;
}

Ref word_permute(Emitter *emitter, Ref low, Ref high, unsigned places) {
  Ref added = skipped_places(emitter, low), high_added = skipped_places(emitter, high);
  bool skip_alike =
      added && high_added && LLVMGetOperand(added, 0) == LLVMGetOperand(high_added, 0);
  if (!skip_alike)
    return pick_bytes(emitter, low, high, places);
  return permute_skipping(emitter, LLVMGetOperand(low, PERMUTED_LOW),
                          LLVMGetOperand(high, PERMUTED_LOW), added, places);
}

Ref word_lower_bytes(Emitter *emitter, Ref word, int bits) {
  if (!bits)
    return word;
  Ref added = skipped_places(emitter, word);
  Ref whole = added ? LLVMGetOperand(word, PERMUTED_LOW) : word;
  Ref lowered = LLVMBuildLShr(emitter->builder, whole, emit_int(emitter, bits), "");
  return added ? permute_skipping(emitter, lowered, lowered, added, IN_ORDER) : lowered;
}

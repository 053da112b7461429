// Copies of registers that ptxas cannot see through, as it would through a move.
#include "backends/llvm/ops.h"
#include "backends/llvm/words.h"

enum { WARP_NUMBER_BITS = 5 };

Ref emit_hidden_zero(Emitter *emitter, int number) {
  Ref beyond_any_warp = emit_int(emitter, (int64_t)number << WARP_NUMBER_BITS);
  return LLVMBuildAnd(emitter->builder, emitter->warp, beyond_any_warp, "");
}

void emit_duplicate(Emitter *emitter, const Op *op) {
  LLVMBuilderRef builder = emitter->builder;
  const Value *copy = op_result(op);
  WordFormat format = word_format(emitter, copy->type.element, value_size(copy));
  Ref zero = emit_hidden_zero(emitter, copy->id);
  Ref *words = ARENA_ARRAY(emitter->arena, Ref, format.word_count);
  words_pack(emitter, &format, registers_of(emitter, op_operand(op, 0)), words);
  for (int i = 0; i < format.word_count; i++) {
    Ref bits = LLVMBuildBitCast(builder, words[i], emitter->i32, "");
    words[i] = LLVMBuildBitCast(builder, LLVMBuildOr(builder, bits, zero, ""), format.word, "");
  }
  words_unpack(emitter, &format, words, define_registers(emitter, copy));
}

// An e8m0 is the exponent field of an f32 or a bf16, but at its two ends. There the top bit of the
// fraction must be set: it makes 2^-127 of the byte 0, and a NaN of 255.
#include "backends/llvm/scales.h"

#include "backends/llvm/assembly.h"
#include "backends/llvm/pairs.h"
#include "backends/llvm/words.h"

#include <math.h>

enum { F32_FRACTION = 23, F32_TOP_OF_FRACTION = 1 << 22, BF16_FRACTION = 7, GREATEST_BYTE = 254 };

// A maximum mends the one end. At the other, an infinity times 0 is a NaN.
Ref emit_scale_to_f32(Emitter *emitter, Ref byte) {
  LLVMBuilderRef builder = emitter->builder;
  Ref field = LLVMBuildZExt(builder, byte, emitter->i32, "");
  Ref bits = emit_with(emitter, OP_MAXIMUM, emit_with(emitter, OP_SHIFT_LEFT, field, F32_FRACTION),
                       F32_TOP_OF_FRACTION);
  Ref value = LLVMBuildBitCast(builder, bits, emitter->f32, "");
  if (can_use(emitter, PTX_FUSED_MULTIPLY_ADD))
    return emit_multiply_add(emitter, value, emit_number(emitter, ELEMENT_F32, 0), value);
  // The older instruction would flush 2^-127 to zero.
  return LLVMBuildSelect(builder, emit_with(emitter, OP_GREATER, field, GREATEST_BYTE),
                         emit_number(emitter, ELEMENT_F32, NAN), value, "");
}

Ref emit_scales_to_bf16(Emitter *emitter, const Ref pair[2]) {
  Ref zero = LLVMConstNull(emitter->i8);
  Ref fields = word_join_bytes(emitter, (Ref[]){pair[0], zero, pair[1], zero}, 4);
  Ref values = emit_pair_binary(emitter, OP_MAXIMUM, ELEMENT_BF16,
                                emit_with(emitter, OP_SHIFT_LEFT, fields, BF16_FRACTION),
                                emit_number_pair(emitter, ELEMENT_BF16, 0x1p-127, 0x1p-127));
  return emit_pure(emitter, emitter->i32, PTX_MULTIPLY_ADD_BF16_PAIR, "%v, %v, %v;", values,
                   emit_int(emitter, 0), values);
}

// Any fraction carries into the exponent. As an integer, a negative f32 is below 2^-127 too.
Ref emit_scale_of_f32(Emitter *emitter, Ref value) {
  LLVMBuilderRef builder = emitter->builder;
  Ref bits = LLVMBuildBitCast(builder, value, emitter->i32, "");
  Ref field = LLVMBuildLShr(builder, emit_add(emitter, bits, (1 << F32_FRACTION) - 1),
                            emit_int(emitter, F32_FRACTION), "");
  return LLVMBuildSelect(builder, emit_with(emitter, OP_GREATER, bits, F32_TOP_OF_FRACTION),
                         emit_with(emitter, OP_MINIMUM, field, GREATEST_BYTE), emit_int(emitter, 0),
                         "");
}

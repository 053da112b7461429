// Arithmetic on indices and conditions.
#include "backends/llvm/emitter.h"

Ref emit_int(Emitter *emitter, int64_t number) {
  return LLVMConstInt(emitter->i32, (uint32_t)number, false);
}

Ref emit_add(Emitter *emitter, Ref a, int64_t number) {
  return number ? LLVMBuildAdd(emitter->builder, a, emit_int(emitter, number), "") : a;
}

Ref emit_both(Emitter *emitter, Ref a, Ref b) {
  if (a && b)
    return LLVMBuildAnd(emitter->builder, a, b, "");
  return a ? a : b;
}

Ref emit_bits_equal(Emitter *emitter, Ref bits, uint32_t mask, uint32_t wanted) {
  if (!mask)
    return NULL;
  Ref masked = LLVMBuildAnd(emitter->builder, bits, emit_int(emitter, mask), "");
  return LLVMBuildICmp(emitter->builder, LLVMIntEQ, masked, emit_int(emitter, wanted & mask), "");
}

Ref emit_is_owner(Emitter *emitter, const Holder *holder) {
  return emit_bits_equal(emitter, holder->thread, layout_copy_bits(&holder->layout), 0);
}

// All the input bits that move by the same distance move together, by one mask and one shift.
static Ref build_linear(Emitter *emitter, const LinearMap *map, Ref input) {
  LLVMBuilderRef builder = emitter->builder;
  uint32_t masks[63] = {0};
  for (int i = 0; i < map->count; i++)
    for (uint32_t image = map->images[i]; image; image &= image - 1)
      masks[31 + bits_log2(image) - i] |= UINT32_C(1) << i;
  Ref output = NULL;
  for (int distance = -31; distance <= 31; distance++) {
    if (!masks[31 + distance])
      continue;
    Ref term = LLVMBuildAnd(builder, input, emit_int(emitter, masks[31 + distance]), "");
    if (distance)
      term = distance > 0 ? LLVMBuildShl(builder, term, emit_int(emitter, distance), "")
                          : LLVMBuildLShr(builder, term, emit_int(emitter, -distance), "");
    output = output ? LLVMBuildXor(builder, output, term, "") : term;
  }
  return output ? output : emit_int(emitter, 0);
}

// A tile's accesses ask for one map many times running; LLVM would merge them, but slowly.
Ref emit_linear(Emitter *emitter, const LinearMap *map, Ref input) {
  LLVMBasicBlockRef block = LLVMGetInsertBlock(emitter->builder);
  LastLinear *last = &emitter->last_linear;
  if (last->block != block || last->input != input || !linear_equal(&last->map, map))
    *last = (LastLinear){block, *map, input, build_linear(emitter, map, input)};
  return last->output;
}

Ref emit_intrinsic(Emitter *emitter, const char *name, LLVMTypeRef result, Ref *arguments,
                   int count) {
  LLVMTypeRef types[] = {result, result, result};
  LLVMTypeRef signature = LLVMFunctionType(result, types, count, false);
  Ref function = LLVMGetNamedFunction(emitter->module, name);
  if (!function)
    function = LLVMAddFunction(emitter->module, name, signature);
  return LLVMBuildCall2(emitter->builder, signature, function, arguments, count, "");
}

Ref emit_block_count(Emitter *emitter) {
  return emit_intrinsic(emitter, "llvm.nvvm.read.ptx.sreg.nctaid.x", emitter->i32, NULL, 0);
}

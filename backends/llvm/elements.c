// Elements as LLVM values, and their packing into the words that instructions take.
#include "backends/llvm/assembly.h"

LLVMTypeRef element_type(Emitter *emitter, Element element) {
  switch (element) {
  case ELEMENT_F32: return emitter->f32;
  case ELEMENT_F64: return emitter->f64;
  case ELEMENT_BOOL: return emitter->i1;
  default: return LLVMIntTypeInContext(emitter->context, 8 * element_info[element].bytes);
  }
}

Ref emit_number(Emitter *emitter, Element element, double number) {
  LLVMTypeRef type = element_type(emitter, element);
  return LLVMGetTypeKind(type) == LLVMIntegerTypeKind
             ? LLVMConstInt(type, element_encode(element, number), false)
             : LLVMConstReal(type, number);
}

WordFormat word_format(Emitter *emitter, Element element, int count) {
  static const char *const suffixes[3][5] = {{".u8", ".b16", ".b32", ".v2.b32", ".v4.b32"},
                                             {NULL, NULL, ".f32", ".v2.f32", ".v4.f32"},
                                             {NULL, NULL, NULL, ".f64", ".v2.f64"}};
  int size = element_info[element].bytes, bytes = count * size;
  int kind = element == ELEMENT_F64 ? 2 : element == ELEMENT_F32;
  return (WordFormat){element, count, larger(bytes / larger(size, 4), 1),
                      size >= 4   ? element_type(emitter, element)
                      : bytes < 4 ? emitter->i16
                                  : emitter->i32,
                      bytes <= WIDEST_ACCESS ? suffixes[kind][bits_log2(bytes)] : NULL};
}

// The word that these two halves were unpacked from, if they were. Packing it anew would cost an
// instruction and a register whenever the two steps lie in different basic blocks.
static Ref origin_of_pair(Ref low, Ref high) {
  if (!LLVMIsAExtractElementInst(low) || !LLVMIsAExtractElementInst(high) ||
      LLVMGetOperand(low, 0) != LLVMGetOperand(high, 0) || !LLVMIsNull(LLVMGetOperand(low, 1)) ||
      LLVMIsNull(LLVMGetOperand(high, 1)))
    return NULL;
  return LLVMGetOperand(LLVMGetOperand(low, 0), 0);
}

static Ref pack_halves(Emitter *emitter, const Ref *elements) {
  Ref word = origin_of_pair(elements[0], elements[1]);
  if (word)
    return word;
  Ref pair = LLVMGetPoison(LLVMVectorType(emitter->i16, 2));
  for (int i = 0; i < 2; i++)
    pair = LLVMBuildInsertElement(emitter->builder, pair, elements[i], emit_int(emitter, i), "");
  return LLVMBuildBitCast(emitter->builder, pair, emitter->i32, "");
}

// Some bytes of one word: `places` has a hexadecimal digit for each, which says where it is.
typedef struct Bytes {
  Ref word;
  unsigned places;
} Bytes;

// Where a byte was unpacked from, if it was.
static Bytes origin_of_byte(Emitter *emitter, Ref byte) {
  Ref word = LLVMIsATruncInst(byte) ? LLVMGetOperand(byte, 0) : NULL;
  if (!word || LLVMTypeOf(word) != emitter->i32)
    return (Bytes){LLVMBuildZExt(emitter->builder, byte, emitter->i32, ""), 0};
  if (LLVMGetInstructionOpcode(word) != LLVMLShr || !LLVMIsAConstantInt(LLVMGetOperand(word, 1)))
    return (Bytes){word, 0};
  unsigned shift = (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(word, 1));
  return shift % 8 || shift > 24 ? (Bytes){word, 0} : (Bytes){LLVMGetOperand(word, 0), shift / 8};
}

static Ref permute_by_shifts(Emitter *emitter, Bytes bytes, Ref other, int count) {
  LLVMBuilderRef builder = emitter->builder;
  Ref word = emit_int(emitter, 0);
  for (int i = 0; i < count; i++, bytes.places >>= 4) {
    Ref byte = LLVMBuildLShr(builder, bytes.places & 4 ? other : bytes.word,
                             emit_int(emitter, 8 * (bytes.places & 3)), "");
    byte = LLVMBuildAnd(builder, byte, emit_int(emitter, 0xFF), "");
    word =
        LLVMBuildOr(builder, word, LLVMBuildShl(builder, byte, emit_int(emitter, 8 * i), ""), "");
  }
  return word;
}

// The same bytes, in order from the lowest, picked from `word` and (places from 4) `other`.
static Bytes permute(Emitter *emitter, Bytes bytes, Ref other, int count) {
  unsigned in_order = 0x3210 & ((1U << 4 * count) - 1);
  Ref operands[] = {bytes.word, other, emit_int(emitter, bytes.places)};
  if (bytes.places == in_order)
    return bytes;
  if (LLVMIsNull(bytes.word) && LLVMIsNull(other))
    return (Bytes){other, in_order};
  if (!target_has(emitter->lowering->platform.target, FEATURE_BIT_FIELDS))
    return (Bytes){permute_by_shifts(emitter, bytes, other, count), in_order};
  return (Bytes){emit_intrinsic(emitter, "llvm.nvvm.prmt", emitter->i32, operands, 3), in_order};
}

// Joins bytes by halves. One prmt picks from two words, so a half is gathered first only if there
// would be more.
static Bytes join_bytes(Emitter *emitter, const Ref *elements, int count) {
  Bytes bytes = origin_of_byte(emitter, elements[0]);
  Ref other = NULL;
  for (int i = 1; i < count; i++) {
    Bytes next = origin_of_byte(emitter, elements[i]);
    if (next.word != bytes.word && other && next.word != other) {
      Bytes low = join_bytes(emitter, elements, 2), high = join_bytes(emitter, elements + 2, 2);
      low.places |= (high.places | 0x44) << 8;
      return permute(emitter, low, high.word, count);
    }
    other = next.word != bytes.word ? next.word : other;
    bytes.places |= (next.places | (next.word != bytes.word) << 2) << 4 * i;
  }
  return other ? permute(emitter, bytes, other, count) : bytes;
}

Ref word_pack(Emitter *emitter, Element element, const Ref *elements, int count) {
  if (count * element_info[element].bytes >= 2 && count == 1)
    return elements[0];
  if (element_info[element].bytes == 2)
    return pack_halves(emitter, elements);
  if (count == 1)
    return LLVMBuildZExt(emitter->builder, elements[0], emitter->i16, "");
  Bytes bytes = join_bytes(emitter, elements, count);
  Ref word = permute(emitter, bytes, bytes.word, count).word;
  return count < 4 ? LLVMBuildTrunc(emitter->builder, word, emitter->i16, "") : word;
}

void word_unpack(Emitter *emitter, Element element, Ref word, Ref *elements, int count) {
  LLVMBuilderRef builder = emitter->builder;
  if (element_type(emitter, element) == LLVMTypeOf(word)) {
    elements[0] = word;
  } else if (element_info[element].bytes == 2) {
    Ref pair = LLVMBuildBitCast(builder, word, LLVMVectorType(emitter->i16, 2), "");
    for (int i = 0; i < 2; i++)
      elements[i] = LLVMBuildExtractElement(builder, pair, emit_int(emitter, i), "");
  } else {
    word = LLVMBuildZExtOrBitCast(builder, word, emitter->i32, "");
    for (int i = 0; i < count; i++) {
      Ref shifted = LLVMBuildLShr(builder, word, emit_int(emitter, 8 * i), "");
      Ref byte = LLVMBuildTrunc(builder, shifted, emitter->i8, "");
      elements[i] = element == ELEMENT_BOOL ? emit_cast(emitter, byte, ELEMENT_U8, element) : byte;
    }
  }
}

void words_pack(Emitter *emitter, const WordFormat *format, const Ref *elements, Ref *words) {
  int each = format->count / format->word_count;
  for (int i = 0; i < format->word_count; i++)
    words[i] = word_pack(emitter, format->element, elements + i * each, each);
}

void words_unpack(Emitter *emitter, const WordFormat *format, const Ref *words, Ref *elements) {
  int each = format->count / format->word_count;
  for (int i = 0; i < format->word_count; i++)
    word_unpack(emitter, format->element, words[i], elements + i * each, each);
}

// Casts. Floats meet in f32, by the target's instruction where it has one and else by arithmetic
// on their bits.
#include "backends/llvm/assembly.h"
#include "backends/llvm/pairs.h"
#include "backends/llvm/permute.h"
#include "backends/llvm/scales.h"
#include "backends/llvm/words.h"

#include <math.h>

enum { F32_FRACTION = 23, F32_BIAS = 127, F16_FRACTION = 10, F16_BIAS = 15, TF32_UNIT = 1 << 13 };

static bool is_fp8(Element element) {
  return element == ELEMENT_E4M3 || element == ELEMENT_E5M2;
}

static bool exceeds_i32(Element element) {
  return element == ELEMENT_U32 || element_is_wide(element);
}

static int bias_of(Element element) {
  return (1 << (element_info[element].exponent_bits - 1)) - 1;
}

static Ref on_float(Emitter *emitter, Opcode code, Ref value, double number) {
  return emit_binary(emitter, code, ELEMENT_F32, value, LLVMConstReal(emitter->f32, number));
}

static Ref bits_of(Emitter *emitter, Ref value) {
  return LLVMBuildBitCast(emitter->builder, value, emitter->i32, "");
}

static Ref is_nan(Emitter *emitter, Ref value) {
  return LLVMBuildFCmp(emitter->builder, LLVMRealUNO, value, value, "");
}

static int sign_position(Element element) {
  return element_info[element].exponent_bits + element_info[element].fraction_bits;
}

// An e5m2 is the high byte of an f16. So are an e4m3 and an e2m1, some bits lower and but for their
// biases and the former's NaN.
static Ref widen_byte(Emitter *emitter, Ref value, Element from) {
  LLVMBuilderRef builder = emitter->builder;
  int shift = F16_FRACTION - element_info[from].fraction_bits;
  int unused = 7 - sign_position(from), size_mask = 0x7F >> unused;
  if (unused)
    value = LLVMBuildShl(builder, value, emit_number(emitter, ELEMENT_U8, unused), "");
  Ref bits = LLVMBuildSExt(builder, value, emitter->i32, "");
  Ref half = emit_with(emitter, OP_AND, emit_with(emitter, OP_SHIFT_LEFT, bits, shift - unused),
                       0x8000 | size_mask << shift);
  Ref wide =
      emit_cast(emitter, LLVMBuildTrunc(builder, half, emitter->i16, ""), ELEMENT_F16, ELEMENT_F32);
  if (from == ELEMENT_E5M2)
    return wide;
  wide = on_float(emitter, OP_MULTIPLY, wide, 1 << (F16_BIAS - bias_of(from)));
  if (from != ELEMENT_E4M3)
    return wide;
  return LLVMBuildSelect(builder, emit_bits_equal(emitter, bits, 0x7F, 0x7F),
                         LLVMConstReal(emitter->f32, NAN), wide, "");
}

// The same for two fp8 at once, to a pair of f16. The carry out of a NaN completes its exponent.
static Ref widen_fp8_pair(Emitter *emitter, const Ref *pair, Element from) {
  enum { BOTH = 0x10001 };
  Ref zero = LLVMConstNull(emitter->i8);
  Ref high = word_pack(emitter, from, (Ref[]){zero, pair[0], zero, pair[1]}, 4);
  if (from == ELEMENT_E5M2)
    return high;
  Ref size = emit_with(emitter, OP_AND, emit_with(emitter, OP_SHIFT_RIGHT, high, 1), 0x3F80 * BOTH);
  Ref carry = emit_with(emitter, OP_AND, emit_add(emitter, size, 0x80 * BOTH), 0x4000 * BOTH);
  Ref bits = LLVMBuildOr(emitter->builder, LLVMBuildOr(emitter->builder, size, carry, ""),
                         emit_with(emitter, OP_AND, high, INT64_C(0x8000) * BOTH), "");
  uint64_t scale = element_encode(ELEMENT_F16, 1 << (F16_BIAS - bias_of(from)));
  Ref scales = emit_pure(emitter, emitter->i32, PTX_MOVE, "%d;", (int)scale * BOTH);
  return emit_pure(emitter, emitter->i32, PTX_MULTIPLY_PAIR, "%v, %v;", bits, scales);
}

// Two e4m3 to a pair of bf16, or null. Read as a number, a NaN is the only value that overflows in
// the second product, and an infinity times 0 is a NaN again.
static Ref e4m3_to_bf16_pair(Emitter *emitter, const Ref *pair) {
  enum { AND_ITS_SIGN = 0x11, SIGN_OF_BYTE = 0x80, SHIFT = 4, BETWEEN_LARGEST_AND_NAN = 464 };
  Field fields[2];
  unsigned places = 0;
  for (int i = 0; i < 2; i++) {
    fields[i] = find_field(emitter, (Integer){pair[i], false});
    if (fields[i].width != 8 || fields[i].position % 8)
      return NULL;
    places |= ((4 * i + fields[i].position / 8) * AND_ITS_SIGN | SIGN_OF_BYTE) << 8 * i;
  }
  Ref halves = word_permute(emitter, fields[0].word, fields[1].word, places);
  Ref bits =
      emit_with(emitter, OP_AND, emit_with(emitter, OP_SHIFT_LEFT, halves, SHIFT), 0x87F087F0);
  double scale = ldexp(1, F32_BIAS - bias_of(ELEMENT_E4M3));
  double overflow = ldexp(1, F32_BIAS + 1) / BETWEEN_LARGEST_AND_NAN;
  Ref numbers = emit_pair_binary(emitter, OP_MULTIPLY, ELEMENT_BF16, bits,
                                 emit_number_pair(emitter, ELEMENT_BF16, scale, scale));
  Ref huge = emit_pair_binary(emitter, OP_MULTIPLY, ELEMENT_BF16, numbers,
                              emit_number_pair(emitter, ELEMENT_BF16, overflow, overflow));
  return emit_pure(emitter, emitter->i32, PTX_MULTIPLY_ADD_BF16_PAIR, "%v, %v, %v;", huge,
                   emit_int(emitter, 0), numbers);
}

static Ref widen_float(Emitter *emitter, Ref value, Element from) {
  LLVMBuilderRef builder = emitter->builder;
  switch (from) {
  case ELEMENT_F32: return value;
  case ELEMENT_F16:
    value = LLVMBuildBitCast(builder, value, LLVMHalfTypeInContext(emitter->context), "");
    return LLVMBuildFPExt(builder, value, emitter->f32, "");
  case ELEMENT_BF16:
    value = emit_with(emitter, OP_SHIFT_LEFT, LLVMBuildZExt(builder, value, emitter->i32, ""), 16);
    return LLVMBuildBitCast(builder, value, emitter->f32, "");
  case ELEMENT_TF32:
    value = emit_with(emitter, OP_AND, value, -TF32_UNIT);
    return LLVMBuildBitCast(builder, value, emitter->f32, "");
  case ELEMENT_E8M0: return emit_scale_to_f32(emitter, value);
  default: return widen_byte(emitter, value, from);
  }
}

// An f32's bits, less those that `to` has no room for. Adding just under half a unit, plus the last
// kept bit, rounds to nearest even.
static Ref round_bits(Emitter *emitter, Ref value, Element to) {
  int dropped = F32_FRACTION - element_info[to].fraction_bits;
  Ref bits = bits_of(emitter, value);
  Ref odd = emit_with(emitter, OP_AND, emit_with(emitter, OP_SHIFT_RIGHT, bits, dropped), 1);
  bits = LLVMBuildAdd(emitter->builder, emit_add(emitter, bits, (1 << (dropped - 1)) - 1), odd, "");
  return emit_with(emitter, OP_SHIFT_RIGHT, bits, dropped);
}

// A subnormal is rounded by adding a number whose last place is the subnormals' unit.
static Ref round_to_byte(Emitter *emitter, Ref value, Element to) {
  LLVMBuilderRef builder = emitter->builder;
  int fraction = element_info[to].fraction_bits;
  double least_normal = ldexp(1, 1 - bias_of(to));
  double anchor = ldexp(least_normal, F32_FRACTION - fraction);
  Ref size = emit_intrinsic(emitter, "llvm.fabs.f32", emitter->f32, &value, 1);
  size = on_float(emitter, OP_MINIMUM, size, element_round(to, INFINITY));
  Ref normal =
      emit_add(emitter, round_bits(emitter, size, to), -((F32_BIAS - bias_of(to)) << fraction));
  Ref subnormal =
      emit_with(emitter, OP_AND, bits_of(emitter, on_float(emitter, OP_ADD, size, anchor)), 0x7F);
  Ref sign = emit_with(emitter, OP_SHIFT_RIGHT, bits_of(emitter, value), 31 - sign_position(to));
  sign = emit_with(emitter, OP_AND, sign, 1 << sign_position(to));
  Ref is_small = on_float(emitter, OP_LESS, size, least_normal);
  return LLVMBuildOr(builder, sign, LLVMBuildSelect(builder, is_small, subnormal, normal, ""), "");
}

static Ref to_fp8_pair(Emitter *emitter, Ref low, Ref high, Element to) {
  Assembly assembly = assembly_begin(emitter, emitter->i16, 1, NULL);
  assembly.is_pure = true;
  assembly_add(&assembly, NULL, PTX_TO_FP8_PAIR, ".%sx2.f32 %o, %v, %v;", element_info[to].name, 0,
               1, high, low);
  assembly_finish(&assembly, &low);
  return low;
}

static Ref from_fp8_pair(Emitter *emitter, const Ref *pair, Element from) {
  if (!can_use(emitter, PTX_FROM_FP8_PAIR))
    return widen_fp8_pair(emitter, pair, from);
  Ref word = word_pack(emitter, from, pair, 2);
  Assembly assembly = assembly_begin(emitter, emitter->i32, 1, NULL);
  assembly.is_pure = true;
  assembly_add(&assembly, NULL, PTX_FROM_FP8_PAIR, ".%sx2 %o, %v;", element_info[from].name, 0, 1,
               word);
  assembly_finish(&assembly, &word);
  return word;
}

// For targets with no instruction that converts to `to`. NaN is left to the caller.
static Ref round_by_arithmetic(Emitter *emitter, Ref value, Element to) {
  if (to == ELEMENT_E8M0)
    return emit_scale_of_f32(emitter, value);
  if (element_info[to].bytes == 1)
    return round_to_byte(emitter, value, to);
  if (to != ELEMENT_TF32)
    return round_bits(emitter, value, to);
  Ref raised = emit_add(emitter, bits_of(emitter, value), TF32_UNIT / 2);
  return emit_with(emitter, OP_AND, raised, -TF32_UNIT);
}

static Ref narrow_float(Emitter *emitter, Ref value, Element to) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMTypeRef type = element_type(emitter, to);
  if (to == ELEMENT_F32)
    return value;
  if (to == ELEMENT_F64)
    return LLVMBuildFPExt(builder, value, type, "");
  if (to == ELEMENT_F16)
    return LLVMBuildBitCast(
        builder, LLVMBuildFPTrunc(builder, value, LLVMHalfTypeInContext(emitter->context), ""),
        type, "");
  if (to == ELEMENT_BF16 && can_use(emitter, PTX_TO_BF16))
    return emit_pure(emitter, type, PTX_TO_BF16, "%v;", value);
  if (is_fp8(to) && can_use(emitter, PTX_TO_FP8_PAIR))
    return LLVMBuildTrunc(builder, to_fp8_pair(emitter, value, value, to), type, "");
  if (to == ELEMENT_TF32 && can_use(emitter, PTX_TO_TF32))
    return emit_pure(emitter, type, PTX_TO_TF32, "%v;", value);
  Ref bits = round_by_arithmetic(emitter, value, to);
  return LLVMBuildSelect(builder, is_nan(emitter, value), emit_number(emitter, to, NAN),
                         LLVMBuildTruncOrBitCast(builder, bits, type, ""), "");
}

// One instruction that names both types, which have 32 or 64 bits.
static Ref convert(Emitter *emitter, InstructionCode code, Ref value, Element from, Element to) {
  Assembly assembly = assembly_begin(emitter, element_type(emitter, to), 1, NULL);
  assembly.is_pure = true;
  assembly_add(&assembly, NULL, code, "%s%s %o, %v;", assembly_type(to), assembly_type(from), 0, 1,
               value);
  assembly_finish(&assembly, &value);
  return value;
}

// Rounding to f32 on the way to a narrower float would round twice. Rounding toward zero, with the
// last bit set if anything was lost, leaves the second rounding unchanged.
static Ref narrow_cut(Emitter *emitter, Ref cut, Ref is_inexact, Element to) {
  LLVMBuilderRef builder = emitter->builder;
  Ref bits = LLVMBuildOr(builder, bits_of(emitter, cut),
                         LLVMBuildZExt(builder, is_inexact, emitter->i32, ""), "");
  return narrow_float(emitter, LLVMBuildBitCast(builder, bits, emitter->f32, ""), to);
}

static Ref narrow_f64(Emitter *emitter, Ref value, Element to) {
  LLVMBuilderRef builder = emitter->builder;
  if (to == ELEMENT_F32)
    return LLVMBuildFPTrunc(builder, value, emitter->f32, "");
  Ref cut = convert(emitter, PTX_TOWARD_ZERO, value, ELEMENT_F64, ELEMENT_F32);
  Ref is_inexact = LLVMBuildFCmp(builder, LLVMRealONE, value,
                                 LLVMBuildFPExt(builder, cut, emitter->f64, ""), "");
  return narrow_cut(emitter, cut, is_inexact, to);
}

// From an integer that an i32 cannot hold.
static Ref large_integer_to_float(Emitter *emitter, Ref value, Element from, Element to) {
  if (to == ELEMENT_F32 || to == ELEMENT_F64)
    return LLVMBuildCast(emitter->builder, element_info[from].is_signed ? LLVMSIToFP : LLVMUIToFP,
                         value, element_type(emitter, to), "");
  Ref cut = convert(emitter, PTX_TOWARD_ZERO, value, from, ELEMENT_F32);
  Ref kept = convert(emitter, PTX_TO_INTEGER, cut, ELEMENT_F32, from);
  return narrow_cut(emitter, cut, emit_binary(emitter, OP_NOT_EQUAL, from, kept, value), to);
}

// An i32 that f32 cannot hold avoids two roundings too: its low bits fold into one sticky bit.
static Ref fold_low_bits(Emitter *emitter, Ref value) {
  LLVMBuilderRef builder = emitter->builder;
  Ref sticky = emit_add(emitter, emit_with(emitter, OP_AND, value, 0xFF), 0xFF);
  Ref folded = emit_with(emitter, OP_AND, LLVMBuildOr(builder, value, sticky, ""), ~0xFF);
  Ref is_exact = LLVMBuildICmp(builder, LLVMIntULT, emit_add(emitter, value, 1 << 24),
                               emit_int(emitter, 1 << 25), "");
  return LLVMBuildSelect(builder, is_exact, value, folded, "");
}

static Ref cast_integer(Emitter *emitter, Ref value, Element from, Element to) {
  LLVMBuilderRef builder = emitter->builder;
  if (to == ELEMENT_BOOL)
    return LLVMBuildICmp(builder, LLVMIntNE, value, LLVMConstNull(LLVMTypeOf(value)), "");
  bool is_signed = element_info[from].is_signed;
  if (!element_info[to].is_float)
    return LLVMBuildIntCast2(builder, value, element_type(emitter, to), is_signed, "");
  Ref exact = to == ELEMENT_F64 ? NULL : emit_small_to_f32(emitter, (Integer){value, is_signed});
  if (exact)
    return narrow_float(emitter, exact, to);
  if (exceeds_i32(from))
    return large_integer_to_float(emitter, value, from, to);
  value = LLVMBuildIntCast2(builder, value, emitter->i32, is_signed, "");
  if (to == ELEMENT_F64)
    return LLVMBuildSIToFP(builder, value, emitter->f64, "");
  if (from == ELEMENT_I32 && (to == ELEMENT_BF16 || to == ELEMENT_TF32 || to == ELEMENT_E8M0))
    value = fold_low_bits(emitter, value);
  return narrow_float(emitter, LLVMBuildSIToFP(builder, value, emitter->f32, ""), to);
}

// From an f32 or an f64. The instruction takes NaN to 0 only if neither type has 64 bits.
static Ref float_to_integer(Emitter *emitter, Ref value, Element to) {
  LLVMBuilderRef builder = emitter->builder;
  if (to == ELEMENT_BOOL)
    return LLVMBuildFCmp(builder, LLVMRealUNE, value, LLVMConstNull(LLVMTypeOf(value)), "");
  Element from = LLVMTypeOf(value) == emitter->f64 ? ELEMENT_F64 : ELEMENT_F32;
  Element integer = exceeds_i32(to) ? to : ELEMENT_I32;
  Ref whole = convert(emitter, PTX_TO_INTEGER, value, from, integer);
  if (from == ELEMENT_F64 || element_is_wide(to))
    whole = LLVMBuildSelect(builder, is_nan(emitter, value), emit_number(emitter, integer, 0),
                            whole, "");
  if (to == integer)
    return whole;
  whole = emit_with(emitter, OP_MAXIMUM, whole, (int64_t)element_round(to, -INFINITY));
  whole = emit_with(emitter, OP_MINIMUM, whole, (int64_t)element_round(to, INFINITY));
  return cast_integer(emitter, whole, ELEMENT_I32, to);
}

Ref emit_cast(Emitter *emitter, Ref value, Element from, Element to) {
  if (from == ELEMENT_E2M1 || to == ELEMENT_E2M1) // A byte of them, which a cast only keeps.
    return LLVMBuildIntCast2(emitter->builder, value, element_type(emitter, to), false, "");
  if (from == to)
    return value;
  if (!element_info[from].is_float)
    return cast_integer(emitter, value, from, to);
  if (from != ELEMENT_F64)
    value = widen_float(emitter, value, from);
  if (!element_info[to].is_float)
    return float_to_integer(emitter, value, to);
  return from == ELEMENT_F64 ? narrow_f64(emitter, value, to) : narrow_float(emitter, value, to);
}

// Two neighbours as a word of f16 or bf16, by bit operations; null if there is no such way.
static Ref cast_by_bits(Emitter *emitter, const Ref *pair, Element from, Element to) {
  bool is_signed = element_info[from].is_signed;
  if (!element_info[from].is_float)
    return emit_small_pair(emitter, (Integer[]){{pair[0], is_signed}, {pair[1], is_signed}}, to);
  if (from == ELEMENT_E8M0 && to == ELEMENT_BF16 && has_pair_arithmetic(emitter, to))
    return emit_scales_to_bf16(emitter, pair);
  bool pays = from == ELEMENT_E4M3 && to == ELEMENT_BF16 && has_pair_arithmetic(emitter, to) &&
              !can_use(emitter, PTX_FROM_FP8_PAIR);
  return pays ? e4m3_to_bf16_pair(emitter, pair) : NULL;
}

// Casts two neighbours at once, if the target can.
static bool cast_pair(Emitter *emitter, Ref *pair, Element from, Element to) {
  InstructionCode code = to == ELEMENT_F16 ? PTX_TO_F16_PAIR : PTX_TO_BF16_PAIR;
  Ref word = cast_by_bits(emitter, pair, from, to);
  if (word) {
    word_unpack(emitter, to, word, pair, 2);
  } else if (is_fp8(from) && to != from && can_use(emitter, PTX_MULTIPLY_PAIR)) {
    word_unpack(emitter, ELEMENT_F16, from_fp8_pair(emitter, pair, from), pair, 2);
    emit_casts(emitter, pair, 2, ELEMENT_F16, to);
  } else if (from == ELEMENT_F32 && is_fp8(to) && can_use(emitter, PTX_TO_FP8_PAIR)) {
    word_unpack(emitter, to, to_fp8_pair(emitter, pair[0], pair[1], to), pair, 2);
  } else if (from == ELEMENT_F32 && (to == ELEMENT_F16 || to == ELEMENT_BF16) &&
             can_use(emitter, code)) {
    word_unpack(emitter, to, emit_pure(emitter, emitter->i32, code, "%v, %v;", pair[1], pair[0]),
                pair, 2);
  } else {
    return false;
  }
  return true;
}

void emit_casts(Emitter *emitter, Ref *values, int count, Element from, Element to) {
  int group = count % 2 == 0 ? 2 : 1;
  for (int first = 0; first < count; first += group) {
    if (group == 2 && cast_pair(emitter, values + first, from, to))
      continue;
    for (int i = first; i < first + group; i++)
      values[i] = emit_cast(emitter, values[i], from, to);
  }
}

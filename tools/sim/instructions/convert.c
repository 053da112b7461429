// cvt, between every pair of integer and float types, and cvt.pack.
#include "tools/sim/instructions/decoder.h"

#include <math.h>

#define INTEGERS "u32 s32 u64 s64 u16 s16 u8 s8"
#define CONVERTIBLE INTEGERS " f32 f16 bf16 f64 f16x2 bf16x2 e4m3x2 e5m2x2"

enum { FLAG_INTEGRAL = FLAG_OWN };

static double to_integral(double value, Rounding rounding) {
  switch (rounding) {
  case ROUND_ZERO: return trunc(value);
  case ROUND_DOWN: return floor(value);
  case ROUND_UP: return ceil(value);
  default: return nearbyint(value);
  }
}

static double source_float(const Instruction *instruction, uint64_t bits) {
  const Type *type = instruction->source_type;
  bool flushes = instruction->flags & FLAG_FLUSH && type->bits == 32;
  double value = float_decode(type, flushes ? float_flush(type, bits) : bits);
  return instruction->flags & FLAG_INTEGRAL ? to_integral(value, instruction->rounding) : value;
}

// The low bits of a long integer are folded into a sticky one, unless the result is a double:
// then it is rounded here.
static double source_integer(const Instruction *instruction, uint64_t bits) {
  uint64_t value = integer_extend(instruction->source_type, bits);
  bool is_negative = bits & instruction->source_type->sign;
  uint64_t magnitude = is_negative ? 0 - value : value;
  double result = (double)magnitude;
  if (magnitude >> 53) {
    uint64_t unit = UINT64_C(1) << (11 - __builtin_clzll(magnitude)), rest = magnitude & (unit - 1);
    Rounding rounding = instruction->rounding;
    if (instruction->type->bits < 64)
      result = (double)((magnitude - rest) | (rest ? unit : 0));
    else if (rounding != ROUND_NEAREST)
      result = (double)(magnitude - rest) +
               (rest && rounding == (is_negative ? ROUND_DOWN : ROUND_UP) ? (double)unit : 0);
  }
  return is_negative ? -result : result;
}

static uint64_t result_float(const Instruction *instruction, double value) {
  const Type *type = instruction->type;
  unsigned flags = instruction->flags;
  if (flags & FLAG_SATURATE)
    value = float_saturate(value);
  if (flags & FLAG_RELU && value <= 0)
    value = 0;
  if (flags & FLAG_FINITE && fabs(value) > float_largest(type))
    value = copysign(float_largest(type), value);
  uint64_t bits = float_encode(type, value, instruction->rounding);
  return flags & FLAG_FLUSH && type->bits == 32 ? float_flush(type, bits) : bits;
}

static uint64_t result_integer(const Instruction *instruction, double value) {
  const Type *type = instruction->type;
  uint64_t most = type->mask - type->sign;
  if (isnan(value))
    return type->bits == 64 || instruction->source_type->bits == 64
               ? integer_extend(type, UINT64_C(1) << (type->bits - 1))
               : 0;
  if (value >= (double)most)
    return most;
  if (value <= -(double)type->sign)
    return 0 - type->sign;
  return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static uint64_t saturate(const Type *to, const Type *from, uint64_t bits) {
  uint64_t value = integer_extend(from, bits), most = to->mask - to->sign;
  if (bits & from->sign)
    return (int64_t)value < (int64_t)(0 - to->sign) ? 0 - to->sign : value;
  return value > most ? most : value;
}

// Most conversions give the one canonical NaN. On an H100, these keep its sign and payload.
static bool keeps_nan(const Instruction *instruction) {
  const Type *from = instruction->source_type, *to = instruction->type;
  return from->bits == 64 || to->bits == 64 || instruction->rounding == ROUND_AWAY ||
         (from->exponent_bits == to->exponent_bits && from->bits < to->bits);
}

static uint64_t convert_nan(const Instruction *instruction, uint64_t bits) {
  const Type *from = instruction->source_type, *to = instruction->type;
  if (instruction->flags & FLAG_FLUSH && from->bits == 32)
    bits = from->sign - 1;
  uint64_t payload = bits << (64 - from->fraction_bits) >> (64 - to->fraction_bits);
  if (from->exponent_bits != to->exponent_bits || from == to)
    payload |= UINT64_C(1) << (to->fraction_bits - 1);
  uint64_t result = float_encode(to, bits & from->sign ? -INFINITY : INFINITY, ROUND_NEAREST) |
                    payload << to->padding_bits;
  return instruction->flags & FLAG_FINITE ? result - (UINT64_C(1) << to->padding_bits) : result;
}

// Two sources fill a packed result from the top; one packed source fills it in order.
static uint64_t convert_floats(const Instruction *instruction, uint64_t a, uint64_t b) {
  const Type *from = instruction->source_type, *to = instruction->type;
  if (to->count == 1 && isnan(float_decode(from, a)) && keeps_nan(instruction) &&
      !(instruction->flags & FLAG_SATURATE))
    return convert_nan(instruction, a);
  if (to->count == 1)
    return result_float(instruction, source_float(instruction, a));
  uint64_t low = from->count > 1 ? a : b, high = from->count > 1 ? a >> from->bits : a;
  return result_float(instruction, source_float(instruction, low)) |
         result_float(instruction, source_float(instruction, high)) << to->bits;
}

static uint64_t pack(const Instruction *instruction, uint64_t a, uint64_t b, uint64_t c) {
  const Type *from = instruction->source_type, *to = instruction->type;
  return (c << to->bits | (saturate(to, from, a) & to->mask)) << to->bits |
         (saturate(to, from, b) & to->mask);
}

LANEWISE(compute_resize, integer_extend(type, integer_extend(instruction->source_type, a)))
LANEWISE(compute_saturate, saturate(type, instruction->source_type, a))
LANEWISE(compute_from_integer, result_float(instruction, source_integer(instruction, a)))
LANEWISE(compute_to_integer, result_integer(instruction, source_float(instruction, a)))
LANEWISE(compute_floats, convert_floats(instruction, a, b))
LANEWISE(compute_pack, pack(instruction, a, b, c))

static void decode_pack(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  require(decoder, "sat");
  instruction->type = require_type(decoder, "u16 s16 u8 s8 u4 s4 u2 s2");
  instruction->source_type = require_type(decoder, "s32");
  instruction->compute = compute_pack;
  read_result(decoder, instruction->source_type);
  read_sources(decoder, instruction->source_type, 2);
  if (instruction->type->bits < 16)
    read_source(decoder, require_type(decoder, "b32"));
}

static void take_rounding(Decoder *decoder, const Type *to, const Type *from) {
  const char *integral = "rni rzi rmi rpi";
  const char *fractional = type_is(to, "tf32") ? "rn rz rm rp rna" : "rn rz rm rp";
  bool narrows = from->kind != TYPE_FLOAT || to->kind != TYPE_FLOAT || to->bits < from->bits ||
                 type_is(to, "tf32");
  bool is_integral = to->kind != TYPE_FLOAT || to == from;
  // The assembler takes a rounding, needless as it is, where bf16 is widened, but not elsewhere.
  if (!narrows && to->count == 1 && to->bits > from->bits && !type_is(from, "bf16"))
    return;
  int choice =
      (narrows ? require_choice : take_choice)(decoder, is_integral ? integral : fractional);
  decoder->instruction->rounding = choice < 0 ? ROUND_NEAREST : (Rounding)choice;
  decoder->instruction->flags |= is_integral && choice >= 0 ? FLAG_INTEGRAL : 0;
}

static void decode_cvt(Decoder *decoder) {
  if (take(decoder, "pack")) {
    decode_pack(decoder);
    return;
  }
  Instruction *instruction = decoder->instruction;
  const Type *to = instruction->type = require_type(decoder, CONVERTIBLE " tf32");
  const Type *from = instruction->source_type = require_type(decoder, CONVERTIBLE);
  bool to_float = to->kind == TYPE_FLOAT, from_float = from->kind == TYPE_FLOAT;
  if (to->count < from->count || (to->count > from->count && !type_is(from, "f32")))
    decode_fail(decoder, "there is no conversion between these types");
  bool saturates = take_flag(decoder, "sat", FLAG_SATURATE);
  if (to_float || from_float) {
    take_rounding(decoder, to, from);
    take_flag(decoder, "ftz", FLAG_FLUSH);
  }
  if (to_float && from_float) {
    take_flag(decoder, "relu", FLAG_RELU);
    take_flag(decoder, "satfinite", FLAG_FINITE);
  }
  if (to_float)
    instruction->compute = from_float ? compute_floats : compute_from_integer;
  else if (from_float)
    instruction->compute = compute_to_integer;
  else
    instruction->compute = saturates ? compute_saturate : compute_resize;
  if (!to_float && !from_float)
    instruction->category = CATEGORY_INTEGER;
  read_result_wide(decoder, to, 1);
  for (int i = 0; i < to->count / from->count; i++)
    read_source_wide(decoder, from, 1);
}

const Opcode convert_opcodes[] = {{"cvt", decode_cvt, 0, CATEGORY_CONVERSION}, {0}};

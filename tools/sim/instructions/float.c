// Floating-point arithmetic. The general handler computes in double and rounds once to the type;
// the commonest f32 forms have handlers of their own. The approximate instructions give the
// nearest value, which is within the manual's bounds but not the hardware's very bits.
#include "tools/sim/instructions/decoder.h"

#include <math.h>

typedef enum Operation {
  ADD,
  SUBTRACT,
  MULTIPLY,
  FUSED,
  DIVIDE,
  RECIPROCAL,
  ROOT,
  INVERSE_ROOT,
  MINIMUM,
  MAXIMUM,
  NEGATE,
  ABSOLUTE,
  COPY_SIGN,
  SINE,
  COSINE,
  LOGARITHM,
  POWER,
  TANH
} Operation;

enum { FLAG_APPROXIMATE = FLAG_OWN, FLAG_UNFUSED = FLAG_OWN << 1 };

// An inexact sum gets an odd last bit, so that rounding it again to a narrower type is right.
static double fused(const Instruction *instruction, double a, double b, double c) {
  if (instruction->flags & FLAG_UNFUSED) // The product's significand is cut to 24 bits first.
    return f64_from_bits(f64_bits(a * b) & UINT64_MAX << 29) + c;
  if (instruction->type->bits == 64 || instruction->rounding != ROUND_NEAREST)
    return fma(a, b, c);
  double product = a * b, sum = product + c, part = sum - product;
  double error = (product - (sum - part)) + (c - part);
  if (!isfinite(sum) || error == 0 || f64_bits(sum) & 1)
    return sum;
  return nextafter(sum, error > 0 ? INFINITY : -INFINITY);
}

static double extreme(const Instruction *instruction, double a, double b) {
  if (instruction->flags & FLAG_XOR_SIGN) {
    double sign = !signbit(a) == !signbit(b) ? 1 : -1;
    a = fabs(a);
    b = fabs(b);
    Instruction plain = {.operation = instruction->operation,
                         .flags = instruction->flags & FLAG_NAN};
    return copysign(extreme(&plain, a, b), sign);
  }
  if (isnan(a) || isnan(b)) {
    if (instruction->flags & FLAG_NAN)
      return NAN;
    return isnan(a) ? b : a;
  }
  bool is_less = a == b ? signbit(a) != 0 : a < b;
  return is_less == (instruction->operation == MINIMUM) ? a : b;
}

// div.approx multiplies by a reciprocal, which is zero where it would be subnormal.
static double divide(const Instruction *instruction, double a, double b) {
  return instruction->flags & FLAG_APPROXIMATE && fabs(b) > 0x1p126 ? a * copysign(0, b) : a / b;
}

static double evaluate(const Instruction *instruction, double a, double b, double c) {
  switch ((Operation)instruction->operation) {
  case ADD: return a + b;
  case SUBTRACT: return a - b;
  case MULTIPLY: return a * b;
  case FUSED: return fused(instruction, a, b, c);
  case DIVIDE: return divide(instruction, a, b);
  case RECIPROCAL: return 1 / a;
  case ROOT: return sqrt(a);
  case INVERSE_ROOT: return 1 / sqrt(a);
  case MINIMUM:
  case MAXIMUM: return extreme(instruction, a, b);
  case NEGATE: return isnan(a) ? a : -a;
  case ABSOLUTE: return fabs(a);
  case SINE: return sin(a);
  case COSINE: return cos(a);
  case LOGARITHM: return log2(a);
  case POWER: return exp2(a);
  default: return tanh(a);
  }
}

static uint64_t evaluate_element(const Instruction *instruction, uint64_t a, uint64_t b,
                                 uint64_t c) {
  const Type *type = instruction->type;
  unsigned flags = instruction->flags;
  if (flags & FLAG_FLUSH) {
    a = float_flush(type, a);
    b = float_flush(type, b);
    c = float_flush(type, c);
  }
  double value = evaluate(instruction, float_decode(type, a), float_decode(type, b),
                          instruction->operation == FUSED ? float_decode(type, c) : 0);
  if (flags & FLAG_SATURATE)
    value = float_saturate(value);
  if (flags & FLAG_RELU && value <= 0)
    value = 0;
  uint64_t bits = float_encode(type, value, instruction->rounding);
  if (!(flags & FLAG_FLUSH))
    return bits;
  // A result is flushed if it would be too small with its full precision, as it has when doubled.
  uint64_t doubled = float_encode(type, 2 * value, instruction->rounding) & (type->sign - 1);
  return doubled >> type->fraction_bits < 2 ? bits & type->sign : bits;
}

static void compute_general(Lanes *registers, const Instruction *instruction) {
  const Type *type = instruction->type;
  const int *sources = instruction->sources;
  if (instruction->rounding != ROUND_NEAREST)
    float_set_rounding(instruction->rounding);
  for (int lane = 0; lane < WARP_SIZE; lane++) {
    uint64_t result = 0;
    for (int shift = 0; shift < type->bits * type->count && shift < 64; shift += type->bits)
      result |= evaluate_element(instruction, registers[sources[0]][lane] >> shift,
                                 registers[sources[1]][lane] >> shift,
                                 registers[sources[2]][lane] >> shift)
                << shift;
    registers[instruction->results[0]][lane] = result;
  }
  if (instruction->rounding != ROUND_NEAREST)
    float_set_rounding(ROUND_NEAREST);
}

// Orders f32 values as integers, with -0 below +0.
static inline int32_t rank_of(uint64_t bits) {
  return (int32_t)bits < 0 ? (int32_t)bits ^ INT32_MAX : (int32_t)bits;
}

static inline uint32_t choose_number(bool wants_a, uint64_t a, uint64_t b) {
  float x = f32_from_bits(a), y = f32_from_bits(b);
  return f32_result((y != y) | (wants_a & (x == x)) ? x : y);
}

static inline uint32_t power_of_two(const Instruction *instruction, uint64_t a) {
  uint32_t bits = f32_result(exp2f(f32_from_bits(a)));
  return instruction->flags & FLAG_FLUSH ? (uint32_t)float_flush(instruction->type, bits) : bits;
}

#define F32(bits) f32_from_bits(bits)
LANEWISE(compute_add, f32_result(F32(a) + F32(b)))
LANEWISE(compute_subtract, f32_result(F32(a) - F32(b)))
LANEWISE(compute_multiply, f32_result(F32(a) * F32(b)))
LANEWISE(compute_fused, f32_result(fmaf(F32(a), F32(b), F32(c))))
LANEWISE(compute_divide, f32_result(F32(a) / F32(b)))
LANEWISE(compute_minimum, choose_number(rank_of(a) < rank_of(b), a, b))
LANEWISE(compute_maximum, choose_number(rank_of(a) > rank_of(b), a, b))
LANEWISE(compute_power, power_of_two(instruction, a))
LANEWISE(compute_copy_sign, (a & type->sign) | (b & ~type->sign))

#define FULL "f32 f64"
#define HALVES " f16 f16x2 bf16 bf16x2"

// How a rounding modifier may be spelt, and whether one is needed.
typedef enum Precision {
  EXACT,
  MAY_ROUND,
  MUST_ROUND,
  ROUNDS_OR_APPROXIMATES,
  APPROXIMATES
} Precision;

static const struct {
  const char *types;
  int sources;
  Precision precision;
  Compute *fast; // For plain f32.
} forms[] = {[ADD] = {FULL HALVES, 2, MAY_ROUND, compute_add},
             [SUBTRACT] = {FULL HALVES, 2, MAY_ROUND, compute_subtract},
             [MULTIPLY] = {FULL HALVES, 2, MAY_ROUND, compute_multiply},
             [FUSED] = {FULL HALVES, 3, MUST_ROUND, compute_fused},
             [DIVIDE] = {FULL, 2, ROUNDS_OR_APPROXIMATES, compute_divide},
             [RECIPROCAL] = {FULL, 1, ROUNDS_OR_APPROXIMATES, NULL},
             [ROOT] = {FULL, 1, ROUNDS_OR_APPROXIMATES, NULL},
             [INVERSE_ROOT] = {FULL, 1, APPROXIMATES, NULL},
             [MINIMUM] = {FULL HALVES, 2, EXACT, compute_minimum},
             [MAXIMUM] = {FULL HALVES, 2, EXACT, compute_maximum},
             [NEGATE] = {FULL HALVES, 1, EXACT, NULL},
             [ABSOLUTE] = {FULL HALVES, 1, EXACT, NULL},
             [COPY_SIGN] = {FULL, 2, EXACT, NULL},
             [SINE] = {"f32", 1, APPROXIMATES, NULL},
             [COSINE] = {"f32", 1, APPROXIMATES, NULL},
             [LOGARITHM] = {"f32", 1, APPROXIMATES, NULL},
             [POWER] = {"f32" HALVES, 1, APPROXIMATES, NULL},
             [TANH] = {"f32" HALVES, 1, APPROXIMATES, NULL}};

static void take_precision(Decoder *decoder, Precision precision) {
  Instruction *instruction = decoder->instruction;
  bool divides = instruction->operation == DIVIDE;
  if (precision == APPROXIMATES) {
    require(decoder, "approx");
  } else if (precision == ROUNDS_OR_APPROXIMATES &&
             (take_flag(decoder, "approx", divides ? FLAG_APPROXIMATE : 0) ||
              (divides && take(decoder, "full")))) {
    return;
  } else if (precision != EXACT) {
    const char *roundings = instruction->type->bits == 16 ? "rn" : "rn rz rm rp";
    int choice = (precision == MAY_ROUND ? take_choice : require_choice)(decoder, roundings);
    instruction->rounding = choice < 0 ? ROUND_NEAREST : (Rounding)choice;
  }
}

static void decode_float(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  Operation operation = (Operation)instruction->operation;
  const Type *type = instruction->type = require_type(decoder, forms[operation].types);
  // Before the fused multiply-add, f32 has no subnormals either.
  bool is_early = type_is(type, "f32") && !target_has(decoder->program->target, FEATURE_FUSED_FMA);
  instruction->flags |= is_early ? FLAG_FLUSH : 0;
  if (is_early && !strcmp(decoder->text->opcode, "mad"))
    instruction->flags |= target_has(decoder->program->gpu, FEATURE_FUSED_FMA) ? 0 : FLAG_UNFUSED;
  else
    take_precision(decoder, forms[operation].precision);
  if (operation != COPY_SIGN && operation != TANH)
    take_flag(decoder, "ftz", FLAG_FLUSH);
  if (operation <= FUSED && type->bits < 64)
    take_flag(decoder, "sat", FLAG_SATURATE);
  if (operation == FUSED && type->bits == 16)
    take_flag(decoder, "relu", FLAG_RELU);
  if ((operation == MINIMUM || operation == MAXIMUM) && type->bits < 64) {
    take_flag(decoder, "NaN", FLAG_NAN);
    if (take_flag(decoder, "xorsign", FLAG_XOR_SIGN))
      require(decoder, "abs");
  }
  bool is_single = type_is(type, "f32");
  instruction->compute = compute_general;
  if (operation == COPY_SIGN)
    instruction->compute = compute_copy_sign;
  else if (operation == POWER && is_single)
    instruction->compute = compute_power;
  else if (is_single && forms[operation].fast && !instruction->flags && !instruction->rounding)
    instruction->compute = forms[operation].fast;
  read_result(decoder, type);
  read_sources(decoder, type, forms[operation].sources);
}

const Opcode float_opcodes[] = {{"fma", decode_float, FUSED, CATEGORY_FLOAT},
                                {"mad", decode_float, FUSED, CATEGORY_FLOAT},
                                {"add", decode_float, ADD, CATEGORY_FLOAT},
                                {"sub", decode_float, SUBTRACT, CATEGORY_FLOAT},
                                {"mul", decode_float, MULTIPLY, CATEGORY_FLOAT},
                                {"min", decode_float, MINIMUM, CATEGORY_FLOAT},
                                {"max", decode_float, MAXIMUM, CATEGORY_FLOAT},
                                {"neg", decode_float, NEGATE, CATEGORY_FLOAT},
                                {"abs", decode_float, ABSOLUTE, CATEGORY_FLOAT},
                                {"copysign", decode_float, COPY_SIGN, CATEGORY_FLOAT},
                                {"div", decode_float, DIVIDE, CATEGORY_TRANSCENDENTAL},
                                {"rcp", decode_float, RECIPROCAL, CATEGORY_TRANSCENDENTAL},
                                {"sqrt", decode_float, ROOT, CATEGORY_TRANSCENDENTAL},
                                {"rsqrt", decode_float, INVERSE_ROOT, CATEGORY_TRANSCENDENTAL},
                                {"sin", decode_float, SINE, CATEGORY_TRANSCENDENTAL},
                                {"cos", decode_float, COSINE, CATEGORY_TRANSCENDENTAL},
                                {"lg2", decode_float, LOGARITHM, CATEGORY_TRANSCENDENTAL},
                                {"ex2", decode_float, POWER, CATEGORY_TRANSCENDENTAL},
                                {"tanh", decode_float, TANH, CATEGORY_TRANSCENDENTAL},
                                {0}};

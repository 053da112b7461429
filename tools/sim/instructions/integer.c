// Integer arithmetic. One handler serves every width: it extends its sources to 64 bits.
#include "tools/sim/instructions/decoder.h"

#define INTEGERS "s32 u32 s64 u64 s16 u16"

__extension__ typedef __int128 Wide;
__extension__ typedef unsigned __int128 UnsignedWide;

typedef enum Operation { ADD, SUBTRACT, MINIMUM, MAXIMUM, DIVIDE, REMAINDER } Operation;
typedef enum Part { PART_LOW, PART_HIGH, PART_WIDE } Part;
enum { FLAG_24_BITS = FLAG_OWN, FLAG_PRODUCT = FLAG_OWN << 1 };

static inline Wide value_of(const Type *type, uint64_t bits) {
  return type->sign ? (Wide)(int64_t)integer_extend(type, bits) : (Wide)(bits & type->mask);
}

static inline bool is_less(const Type *type, uint64_t a, uint64_t b) {
  return ((a & type->mask) ^ type->sign) < ((b & type->mask) ^ type->sign);
}

// Dividing by zero gives all ones, as on an H100.
static uint64_t combine(const Instruction *instruction, uint64_t a, uint64_t b) {
  const Type *type = instruction->type;
  Wide x = value_of(type, a), y = value_of(type, b), result;
  switch ((Operation)instruction->operation) {
  case ADD: result = x + y; break;
  case SUBTRACT: result = x - y; break;
  case MINIMUM: result = x < y ? x : y; break;
  case MAXIMUM: result = x > y ? x : y; break;
  case DIVIDE: result = y ? x / y : -1; break;
  default: result = y ? x % y : -1;
  }
  if (instruction->flags & FLAG_RELU && result < 0)
    return 0;
  return instruction->flags & FLAG_SATURATE ? integer_saturate(type, (int64_t)result)
                                            : (uint64_t)result;
}

static uint64_t combine_elements(const Instruction *instruction, uint64_t a, uint64_t b) {
  const Type *type = instruction->type;
  uint64_t result = 0;
  for (int shift = 0; shift < type->bits * type->count; shift += type->bits)
    result |= (combine(instruction, a >> shift, b >> shift) & type->mask) << shift;
  return result;
}

// The part of the product that a mul, mad or mul24 wants.
static uint64_t product(const Instruction *instruction, uint64_t a, uint64_t b) {
  Type type = *instruction->type;
  if (instruction->flags & FLAG_24_BITS) {
    type.mask >>= 8;
    type.sign >>= 8;
    type.bits = 16;
  }
  UnsignedWide whole = (UnsignedWide)value_of(&type, a) * (UnsignedWide)value_of(&type, b);
  return (uint64_t)(instruction->operation == PART_HIGH ? whole >> type.bits : whole);
}

static uint64_t add_to_product(const Instruction *instruction, uint64_t a, uint64_t b, uint64_t c) {
  const Type *type = instruction->type;
  uint64_t sum = integer_extend(type, product(instruction, a, b)) + integer_extend(type, c);
  return instruction->flags & FLAG_SATURATE ? integer_saturate(type, (int64_t)sum) : sum;
}

// dp4a and dp2a; `operation` is the first byte of b.
static uint64_t dot_product(const Instruction *instruction, uint64_t a, uint64_t b, uint64_t c) {
  const Type *left = instruction->type, *right = instruction->source_type;
  for (int i = 0; i < 32 / left->bits; i++)
    c += integer_extend(left, a >> i * left->bits) *
         integer_extend(right, b >> (instruction->operation + i) * right->bits);
  return c;
}

LANEWISE(compute_add, a + b)
LANEWISE(compute_subtract, a - b)
LANEWISE(compute_minimum, is_less(type, a, b) ? a : b)
LANEWISE(compute_maximum, is_less(type, a, b) ? b : a)
LANEWISE(compute_elements, combine_elements(instruction, a, b))
LANEWISE(compute_low_product, a *b + c)
LANEWISE(compute_wide_product, integer_extend(type, a) * integer_extend(type, b) + c)
LANEWISE(compute_other_product, add_to_product(instruction, a, b, c))
LANEWISE(compute_negate, 0 - a)
LANEWISE(compute_absolute, a & type->sign ? 0 - a : a)
LANEWISE(compute_distance, c + (is_less(type, a, b) ? b - a : a - b))
LANEWISE(compute_dot_product, dot_product(instruction, a, b, c))

// The carry is the last source and the second result, or zero and the sink.
static void compute_with_carry(Lanes *registers, const Instruction *instruction) {
  const int *sources = instruction->sources;
  const Type *type = instruction->type;
  bool is_product = instruction->flags & FLAG_PRODUCT;
  for (int lane = 0; lane < WARP_SIZE; lane++) {
    uint64_t a = registers[sources[0]][lane], b = registers[sources[1]][lane];
    Wide x = (is_product ? product(instruction, a, b) : a) & type->mask;
    Wide y = registers[sources[1 + is_product]][lane] & type->mask;
    Wide carry = registers[sources[instruction->source_count - 1]][lane] & 1;
    Wide sum = !is_product && instruction->operation == SUBTRACT ? x - y - carry : x + y + carry;
    registers[instruction->results[0]][lane] = (uint64_t)sum;
    registers[instruction->results[1]][lane] = sum >> type->bits != 0;
  }
}

// Handles `.cc`, and the opcodes that end in c.
static void finish_carry(Decoder *decoder) {
  bool reads = decoder->text->opcode[3] == 'c', writes = take(decoder, "cc");
  if (!reads && !writes)
    return;
  add_source(decoder, reads ? CARRY_REGISTER : ZERO_REGISTER);
  add_result(decoder, writes ? CARRY_REGISTER : SINK_REGISTER);
  decoder->instruction->compute = compute_with_carry;
}

static void decode_binary(Decoder *decoder) {
  static Compute *const fast[] = {compute_add,     compute_subtract, compute_minimum,
                                  compute_maximum, compute_elements, compute_elements};
  Instruction *instruction = decoder->instruction;
  Operation operation = (Operation)instruction->operation;
  bool may_be_packed = operation != SUBTRACT && operation < DIVIDE;
  const Type *type = require_type(decoder, may_be_packed ? INTEGERS " s16x2 u16x2" : INTEGERS);
  if (operation <= SUBTRACT && type_is(type, "s32"))
    take_flag(decoder, "sat", FLAG_SATURATE);
  if ((operation == MINIMUM || operation == MAXIMUM) && type->sign && type_bytes(type) == 4)
    take_flag(decoder, "relu", FLAG_RELU);
  instruction->type = type;
  instruction->compute = instruction->flags || type->count > 1 ? compute_elements : fast[operation];
  read_result(decoder, type);
  read_sources(decoder, type, 2);
  if (operation <= SUBTRACT)
    finish_carry(decoder);
}

// `operation` starts as whether there is an addend.
static void decode_product(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  bool adds = instruction->operation, is_24 = strstr(decoder->text->opcode, "24");
  Part part = (Part)require_choice(decoder, is_24 ? "lo hi" : "lo hi wide");
  const char *types = part == PART_WIDE ? "s32 u32 s16 u16" : INTEGERS;
  const Type *type = instruction->type = require_type(decoder, is_24 ? "s32 u32" : types);
  const Type *result = type;
  if (part == PART_WIDE)
    result = type_named(type->bits == 32 ? "b64" : "b32");
  if (adds && part == PART_HIGH && type_is(type, "s32"))
    take_flag(decoder, "sat", FLAG_SATURATE);
  instruction->operation = (int)part;
  instruction->flags |= FLAG_PRODUCT | (is_24 ? FLAG_24_BITS : 0);
  if (part == PART_WIDE)
    instruction->compute = compute_wide_product;
  else if (part == PART_LOW && !is_24)
    instruction->compute = compute_low_product;
  else
    instruction->compute = compute_other_product;
  read_result(decoder, result);
  read_sources(decoder, type, 2);
  read_sources(decoder, result, adds);
  if (adds && !is_24 && part != PART_WIDE)
    finish_carry(decoder);
}

static void decode_sign(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  instruction->type = require_type(decoder, "s32 s64 s16");
  instruction->compute = instruction->operation ? compute_absolute : compute_negate;
  read_result(decoder, instruction->type);
  read_source(decoder, instruction->type);
}

static void decode_distance(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  instruction->type = require_type(decoder, INTEGERS);
  instruction->compute = compute_distance;
  read_result(decoder, instruction->type);
  read_sources(decoder, instruction->type, 3);
}

// `operation` starts as the number of products.
static void decode_dot_product(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  bool is_pair = instruction->operation == 2;
  const Type *left = require_type(decoder, "u32 s32"), *right = require_type(decoder, "u32 s32");
  instruction->operation = is_pair ? 2 * require_choice(decoder, "lo hi") : 0;
  instruction->type = type_named(left->sign ? (is_pair ? "s16" : "s8") : (is_pair ? "u16" : "u8"));
  instruction->source_type = type_named(right->sign ? "s8" : "u8");
  instruction->compute = compute_dot_product;
  read_result(decoder, left);
  read_sources(decoder, left, 3);
}

const Opcode integer_opcodes[] = {{"add", decode_binary, ADD, CATEGORY_INTEGER},
                                  {"addc", decode_binary, ADD, CATEGORY_INTEGER},
                                  {"sub", decode_binary, SUBTRACT, CATEGORY_INTEGER},
                                  {"subc", decode_binary, SUBTRACT, CATEGORY_INTEGER},
                                  {"min", decode_binary, MINIMUM, CATEGORY_INTEGER},
                                  {"max", decode_binary, MAXIMUM, CATEGORY_INTEGER},
                                  {"div", decode_binary, DIVIDE, CATEGORY_INTEGER},
                                  {"rem", decode_binary, REMAINDER, CATEGORY_INTEGER},
                                  {"mul", decode_product, false, CATEGORY_INTEGER},
                                  {"mul24", decode_product, false, CATEGORY_INTEGER},
                                  {"mad", decode_product, true, CATEGORY_INTEGER},
                                  {"madc", decode_product, true, CATEGORY_INTEGER},
                                  {"mad24", decode_product, true, CATEGORY_INTEGER},
                                  {"neg", decode_sign, false, CATEGORY_INTEGER},
                                  {"abs", decode_sign, true, CATEGORY_INTEGER},
                                  {"sad", decode_distance, 0, CATEGORY_INTEGER},
                                  {"dp2a", decode_dot_product, 2, CATEGORY_INTEGER},
                                  {"dp4a", decode_dot_product, 4, CATEGORY_INTEGER},
                                  {0}};

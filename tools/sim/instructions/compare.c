// Comparison and selection. A comparison is the set of relations for which it holds.
#include "tools/sim/instructions/decoder.h"

#include <math.h>

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
typedef enum Combiner { COMBINE_NONE, COMBINE_AND, COMBINE_OR, COMBINE_XOR } Combiner;

#define VALUES "b32 f32 u32 s32 b16 u16 s16 b64 u64 s64 f64"
#define COMPARABLE VALUES " f16 f16x2 bf16 bf16x2"

static inline int integer_relation(const Type *type, uint64_t a, uint64_t b) {
  uint64_t x = (a & type->mask) ^ type->sign, y = (b & type->mask) ^ type->sign;
  if (x < y)
    return LESS;
  return x == y ? EQUAL : GREATER;
}

static inline int float_relation(double x, double y) {
  if (x < y)
    return LESS;
  if (x == y)
    return EQUAL;
  return x > y ? GREATER : UNORDERED;
}

static bool holds(const Instruction *instruction, uint64_t a, uint64_t b) {
  const Type *type = instruction->source_type;
  if (type->kind != TYPE_FLOAT)
    return integer_relation(type, a, b) & instruction->operation;
  if (instruction->flags & FLAG_FLUSH) {
    a = float_flush(type, a);
    b = float_flush(type, b);
  }
  return float_relation(float_decode(type, a), float_decode(type, b)) & instruction->operation;
}

static bool combine(const Instruction *instruction, bool truth, uint64_t predicate) {
  bool other = (predicate & 1) != ((instruction->flags & FLAG_NEGATE) != 0);
  switch ((Combiner)instruction->count) {
  case COMBINE_AND: return truth && other;
  case COMBINE_OR: return truth || other;
  case COMBINE_XOR: return truth != other;
  default: return truth;
  }
}

// The second result is the complement or, for a packed type, the upper half's.
static void compute_predicates(Lanes *registers, const Instruction *instruction) {
  const int *sources = instruction->sources;
  for (int lane = 0; lane < WARP_SIZE; lane++) {
    uint64_t a = registers[sources[0]][lane], b = registers[sources[1]][lane];
    uint64_t c = registers[sources[2]][lane];
    bool first = holds(instruction, a, b);
    bool second =
        instruction->source_type->count > 1 ? holds(instruction, a >> 16, b >> 16) : !first;
    registers[instruction->results[0]][lane] = combine(instruction, first, c);
    registers[instruction->results[1]][lane] = combine(instruction, second, c);
  }
}

static uint64_t set_elements(const Instruction *instruction, uint64_t a, uint64_t b, uint64_t c) {
  const Type *type = instruction->type;
  int count = instruction->source_type->count;
  uint64_t truth = count > 1 ? UINT16_MAX : type->mask;
  if (type->kind == TYPE_FLOAT)
    truth = float_encode(type, 1, ROUND_NEAREST);
  uint64_t result = 0;
  for (int shift = 0; shift < 16 * count; shift += 16)
    result |=
        combine(instruction, holds(instruction, a >> shift, b >> shift), c) ? truth << shift : 0;
  return result;
}

static bool is_of_class(const Instruction *instruction, uint64_t a) {
  const Type *type = instruction->type;
  double value = float_decode(type, a);
  bool is_subnormal = (float_flush(type, a) ^ a) & type->mask;
  bool answers[] = {isfinite(value),
                    isinf(value) != 0,
                    !isnan(value),
                    isnan(value),
                    isfinite(value) && !is_subnormal,
                    is_subnormal};
  return answers[instruction->operation];
}

LANEWISE(compute_integer_predicate,
         (integer_relation(instruction->source_type, a, b) & instruction->operation) != 0)
LANEWISE(compute_f32_predicate,
         (float_relation(f32_from_bits(a), f32_from_bits(b)) & instruction->operation) != 0)
LANEWISE(compute_set, set_elements(instruction, a, b, c))
LANEWISE(compute_select, c & 1 ? a : b)
LANEWISE(compute_select_negated, c & 1 ? b : a)
LANEWISE(compute_select_by_sign, holds(instruction, c, 0) ? a : b)
LANEWISE(compute_test, is_of_class(instruction, a))

// Those of eq, ne, lt, le, gt and ge.
static const int relations[] = {EQUAL,        LESS | GREATER, LESS,
                                LESS | EQUAL, GREATER,        GREATER | EQUAL};

static int require_float_relations(Decoder *decoder) {
  enum { CHOICE_EQU = 6, CHOICE_NUM = 12, CHOICE_NAN };
  int choice = require_choice(decoder, "eq ne lt le gt ge equ neu ltu leu gtu geu num nan");
  if (choice == CHOICE_NUM)
    return LESS | EQUAL | GREATER;
  if (choice == CHOICE_NAN)
    return UNORDERED;
  return choice < CHOICE_EQU ? relations[choice] : relations[choice - CHOICE_EQU] | UNORDERED;
}

static int require_integer_relations(Decoder *decoder, const Type *type) {
  enum { CHOICE_LT = 2, CHOICE_LO = 6 }; // From `lo` on, they are other names for those from `lt`.
  const char *choices = "eq ne lt le gt ge lo ls hi hs";
  if (type->kind == TYPE_BITS)
    choices = "eq ne";
  else if (type->kind == TYPE_SIGNED)
    choices = "eq ne lt le gt ge";
  int choice = require_choice(decoder, choices);
  return relations[choice < CHOICE_LO ? choice : choice - CHOICE_LO + CHOICE_LT];
}

static void read_comparison(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  const Type *type = instruction->source_type = require_type(decoder, COMPARABLE);
  if (type->kind == TYPE_FLOAT) {
    instruction->operation = require_float_relations(decoder);
    take_flag(decoder, "ftz", FLAG_FLUSH);
  } else {
    instruction->operation = require_integer_relations(decoder, type);
  }
  instruction->count = take_choice(decoder, "and or xor") + 1;
  read_sources(decoder, type, 2);
  if (instruction->count != COMBINE_NONE)
    read_predicate(decoder);
  instruction->category = type->kind == TYPE_FLOAT ? CATEGORY_FLOAT : CATEGORY_INTEGER;
}

static void decode_setp(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  read_result_pair(decoder, type_named("pred"));
  read_comparison(decoder);
  const Type *type = instruction->source_type;
  bool is_plain =
      !instruction->count && !instruction->flags && decoder->results.items[1] == SINK_REGISTER;
  instruction->compute = compute_predicates;
  if (is_plain && (type->kind != TYPE_FLOAT || type->bits == 32)) {
    instruction->compute =
        type->kind == TYPE_FLOAT ? compute_f32_predicate : compute_integer_predicate;
    decoder->results.count = 1;
  }
}

static void decode_set(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  instruction->type = require_type(decoder, "u32 s32 f32 u16 s16 f16 f16x2 bf16 bf16x2");
  instruction->compute = compute_set;
  read_result(decoder, instruction->type);
  read_comparison(decoder);
}

static void decode_selp(Decoder *decoder) {
  const Type *type = require_type(decoder, VALUES);
  read_result(decoder, type);
  read_sources(decoder, type, 2);
  decoder->instruction->compute = read_predicate(decoder) ? compute_select_negated : compute_select;
}

static void decode_slct(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  const Type *type = require_type(decoder, VALUES);
  instruction->source_type = require_type(decoder, "s32 f32");
  instruction->compute = compute_select_by_sign;
  take_flag(decoder, "ftz", FLAG_FLUSH);
  read_result(decoder, type);
  read_sources(decoder, type, 2);
  read_source(decoder, instruction->source_type);
}

static void decode_testp(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  instruction->operation =
      require_choice(decoder, "finite infinite number notanumber normal subnormal");
  instruction->type = require_type(decoder, "f32 f64");
  instruction->compute = compute_test;
  read_result(decoder, type_named("pred"));
  read_source(decoder, instruction->type);
}

const Opcode compare_opcodes[] = {{"setp", decode_setp, 0, CATEGORY_INTEGER},
                                  {"selp", decode_selp, 0, CATEGORY_INTEGER},
                                  {"set", decode_set, 0, CATEGORY_INTEGER},
                                  {"slct", decode_slct, EQUAL | GREATER, CATEGORY_INTEGER},
                                  {"testp", decode_testp, 0, CATEGORY_FLOAT},
                                  {0}};

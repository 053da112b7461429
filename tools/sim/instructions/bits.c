// Logic, shifts and bit fields.
#include "tools/sim/instructions/decoder.h"

enum { FLAG_CLAMP = FLAG_OWN, FLAG_SHIFT_AMOUNT = FLAG_OWN << 1 };

static inline uint64_t low_bits(uint64_t count) {
  return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static inline uint64_t shift_right(const Type *type, uint64_t a, uint32_t amount) {
  uint64_t fill = a & type->sign ? UINT64_MAX : 0;
  return (amount < 64 ? (integer_extend(type, a) ^ fill) >> amount : 0) ^ fill;
}

static inline uint64_t limited(const Instruction *instruction, uint64_t amount) {
  return instruction->flags & FLAG_CLAMP && (uint32_t)amount >= 32 ? 32 : amount & 31;
}

static inline uint64_t join_words(uint64_t low, uint64_t high) {
  return high << 32 | (uint32_t)low;
}

static uint64_t look_up(uint64_t a, uint64_t b, uint64_t c, uint64_t table) {
  uint64_t result = 0;
  for (int row = 0; row < 8; row++)
    if (table >> row & 1)
      result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

static uint64_t bit_length(uint64_t bits) {
  return bits ? 64 - (uint64_t)__builtin_clzll(bits) : 0;
}

static uint64_t find_highest(const Instruction *instruction, uint64_t a) {
  const Type *type = instruction->type;
  uint64_t length = bit_length((a & type->sign ? ~a : a) & type->mask);
  return length && instruction->flags & FLAG_SHIFT_AMOUNT ? (uint64_t)type->bits - length
                                                          : length - 1;
}

static uint64_t find_nth(uint64_t mask, uint32_t position, int32_t offset) {
  int64_t left = offset < 0 ? -(int64_t)offset : offset;
  if (!offset)
    return position < 32 && mask >> position & 1 ? position : UINT32_MAX;
  for (; position < 32; position += offset > 0 ? 1 : UINT32_MAX)
    if (mask >> position & 1 && !--left)
      return position;
  return UINT32_MAX;
}

static uint64_t reverse(const Type *type, uint64_t a) {
  uint64_t result = 0;
  for (int bit = 0; bit < type->bits; bit++)
    result = result << 1 | (a >> bit & 1);
  return result;
}

static inline uint64_t extract(const Type *type, uint64_t a, uint64_t position, uint64_t length) {
  uint64_t shifted = shift_right(type, a, (uint32_t)position), mask = low_bits(length);
  bool is_negative = type->sign && shifted & (mask ^ mask >> 1);
  return is_negative ? shifted | ~mask : shifted & mask;
}

static uint64_t insert(uint64_t a, uint64_t b, uint64_t position, uint64_t length) {
  return position >= 64 ? b : b ^ ((b ^ a << position) & low_bits(length) << position);
}

// `operation` is 0 for the general form, whose selectors are in c; the others have fixed ones.
static inline uint64_t permute(const Instruction *instruction, uint64_t bytes, uint64_t c) {
  static const uint16_t modes[][4] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  uint64_t selectors = instruction->operation ? modes[instruction->operation - 1][c & 3] : c;
  uint64_t result = 0;
  for (int i = 0; i < 4; i++, selectors >>= 4) {
    uint64_t byte = bytes >> 8 * (selectors & 7) & 0xFF;
    result |= (selectors & 8 ? (byte >> 7) * 0xFF : byte) << 8 * i;
  }
  return result;
}

LANEWISE(compute_and, a &b)
LANEWISE(compute_or, a | b)
LANEWISE(compute_xor, a ^ b)
LANEWISE(compute_not, a ^ type->mask)
LANEWISE(compute_cnot, !(a & type->mask))
LANEWISE(compute_lop3, look_up(a, b, c, d))
LANEWISE(compute_predicate_logic, d >> ((a & 1) << 2 | (b & 1) << 1) & 1)
LANEWISE(compute_shl, (uint32_t)b < 64 ? a << (b & 63) : 0)
LANEWISE(compute_shr, shift_right(type, a, (uint32_t)b))
LANEWISE(compute_shf, instruction->operation ? join_words(a, b) >> limited(instruction, c)
                                             : join_words(a, b) << limited(instruction, c) >> 32)
LANEWISE(compute_popc, __builtin_popcountll(a & type->mask))
LANEWISE(compute_clz, (uint64_t)type->bits - bit_length(a & type->mask))
LANEWISE(compute_bfind, find_highest(instruction, a))
LANEWISE(compute_fns, find_nth(a, (uint32_t)b, (int32_t)c))
LANEWISE(compute_brev, reverse(type, a))
LANEWISE(compute_bfe, extract(type, a, b & 0xFF, c & 0xFF))
LANEWISE(compute_bfi, insert(a, b, c & 0xFF, d & 0xFF))
LANEWISE(compute_szext, extract(type, a, 0, limited(instruction, b)))
LANEWISE(compute_bmsk, low_bits(limited(instruction, b)) << limited(instruction, a))
LANEWISE(compute_prmt, permute(instruction, join_words(a, b), c))

#define WORDS "b32 b64 b16"

// In `operands`, the result comes first; t is the instruction's type and w a 32-bit word.
static const struct {
  const char *name, *types, *operands;
  Compute *compute;
} forms[] = {{"and", WORDS " pred", "ttt", compute_and},
             {"or", WORDS " pred", "ttt", compute_or},
             {"xor", WORDS " pred", "ttt", compute_xor},
             {"not", WORDS " pred", "tt", compute_not},
             {"cnot", WORDS, "tt", compute_cnot},
             {"lop3", "b32", "ttttw", compute_lop3},
             {"shl", WORDS, "ttw", compute_shl},
             {"shr", "u32 s32 u64 s64 u16 s16 " WORDS, "ttw", compute_shr},
             {"shf", "b32", "tttw", compute_shf},
             {"popc", "b32 b64", "wt", compute_popc},
             {"clz", "b32 b64", "wt", compute_clz},
             {"bfind", "u32 s32 u64 s64", "wt", compute_bfind},
             {"fns", "b32", "ttww", compute_fns},
             {"brev", "b32 b64", "tt", compute_brev},
             {"bfe", "u32 s32 u64 s64", "ttww", compute_bfe},
             {"bfi", "b32 b64", "tttww", compute_bfi},
             {"szext", "u32 s32", "ttw", compute_szext},
             {"bmsk", "b32", "tww", compute_bmsk},
             {"prmt", "b32", "tttw", compute_prmt}};

static uint64_t truth_table(const char *opcode, uint64_t a, uint64_t b) {
  if (!strcmp(opcode, "and"))
    return a & b;
  return !strcmp(opcode, "or") ? a | b : a ^ b;
}

// Any source may be written `!p`, so logic on predicates is a truth table: lop3's, of a and b.
static void decode_predicate_logic(Decoder *decoder, int source_count) {
  uint64_t columns[] = {0xF0, 0xCC};
  read_result(decoder, decoder->instruction->type);
  for (int i = 0; i < source_count && i < COUNT_OF(columns); i++)
    columns[i] ^= read_predicate(decoder) ? 0xFF : 0;
  uint64_t a = columns[0], b = columns[1];
  uint64_t table = source_count == 1 ? ~a : truth_table(decoder->text->opcode, a, b);
  while (decoder->sources.count < 3)
    add_source(decoder, ZERO_REGISTER);
  add_source(decoder, constant_register(decoder, REGISTER_CONSTANT, table));
  decoder->instruction->compute = compute_predicate_logic;
}

static void decode_bits(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  const char *name = decoder->text->opcode;
  int row = 0;
  while (strcmp(forms[row].name, name) != 0)
    row++;
  instruction->type = require_type(decoder, forms[row].types);
  if (instruction->type->kind == TYPE_PREDICATE) {
    decode_predicate_logic(decoder, (int)strlen(forms[row].operands) - 1);
    return;
  }
  instruction->compute = forms[row].compute;
  if (word_is_among(name, "shf szext bmsk") && require_choice(decoder, "wrap clamp"))
    instruction->flags |= FLAG_CLAMP;
  if (!strcmp(name, "shf"))
    instruction->operation = require_choice(decoder, "l r");
  else if (!strcmp(name, "prmt"))
    instruction->operation = take_choice(decoder, "f4e b4e rc8 ecl ecr rc16") + 1;
  else if (!strcmp(name, "bfind"))
    take_flag(decoder, "shiftamt", FLAG_SHIFT_AMOUNT);
  for (const char *operand = forms[row].operands; *operand; operand++)
    (operand == forms[row].operands ? read_result : read_source)(
        decoder, *operand == 't' ? instruction->type : type_named("u32"));
}

#define ROW(name) {name, decode_bits, 0, CATEGORY_INTEGER}
const Opcode bit_opcodes[] = {ROW("and"),  ROW("or"),    ROW("xor"),  ROW("not"),  ROW("cnot"),
                              ROW("lop3"), ROW("shl"),   ROW("shr"),  ROW("shf"),  ROW("popc"),
                              ROW("clz"),  ROW("bfind"), ROW("fns"),  ROW("brev"), ROW("bfe"),
                              ROW("bfi"),  ROW("szext"), ROW("bmsk"), ROW("prmt"), {0}};

// mma.sync, dense and sparse, in every shape and type.
#include "tools/sim/instructions/fragment.h"

#include <math.h>

enum {
  FLAG_A_BY_COLUMNS = FLAG_OWN,
  FLAG_B_BY_ROWS = FLAG_OWN << 1,
  FLAG_EMULATED = FLAG_OWN << 2
};

// Its sources are A, B, C and any metadata.
typedef struct Mma {
  Product product;
  int b_start, c_start;
} Mma;

static void compute_mma(Lanes *registers, const Instruction *instruction) {
  const Mma *mma = instruction->detail;
  const Product *product = &mma->product;
  const Arithmetic *arithmetic = &product->arithmetic;
  const int *sources = instruction->sources;
  uint32_t elements[MAX_DEPTH * TILE_COLUMNS];
  uint8_t b_rows[MAX_DEPTH * TILE_COLUMNS];
  Factors a, b;
  Tile tile = {.rows = product->m, .a = &a, .b = &b, .b_rows = product->is_sparse ? b_rows : NULL};
  fragment_read_a(registers, sources, arithmetic, product->m, elements);
  tensor_core_split(arithmetic->a, elements, product->m * arithmetic->depth, false, &a);
  fragment_read_b(registers, sources + mma->b_start, product, elements);
  tensor_core_split(arithmetic->b, elements, product->b_rows * TILE_COLUMNS, false, &b);
  fragment_read_sums(registers, sources + mma->c_start, arithmetic->c, &tile);
  if (product->is_sparse)
    fragment_read_metadata(registers[sources[instruction->source_count - 1]], product, b_rows);
  tensor_core_multiply(arithmetic, &tile);
  fragment_write_sums(registers, instruction->results, arithmetic->d, &tile);
}

// Where 8-bit floats are not native, the assembler widens them for two f16 products, of the low and
// the high half of each register, and adds C last.
static void compute_widened_mma(Lanes *registers, const Instruction *instruction) {
  const Mma *mma = instruction->detail;
  const Product *product = &mma->product;
  Arithmetic arithmetic = product->arithmetic;
  const Type *half = type_named("f16"), *addend = arithmetic.c;
  const int *sources = instruction->sources;
  int depth = arithmetic.depth;
  uint32_t narrow_a[MAX_DEPTH * TILE_COLUMNS], wide_a[MAX_DEPTH * TILE_COLUMNS],
      wide_b[MAX_DEPTH * TILE_COLUMNS];
  uint8_t rows[MAX_DEPTH * TILE_COLUMNS], b_rows[MAX_DEPTH * TILE_COLUMNS];
  fragment_read_a(registers, sources, &arithmetic, TILE_ROWS, narrow_a);
  fragment_read_b(registers, sources + mma->b_start, product, wide_b);
  if (product->is_sparse)
    fragment_read_metadata(registers[sources[instruction->source_count - 1]], product, rows);
  for (int i = 0; i < TILE_ROWS * depth; i++) {
    int k = i % depth, to = i - k + k / 2 % 2 * depth / 2 + k / 4 * 2 + k % 2;
    wide_a[to] =
        (uint32_t)float_encode(half, float_decode(arithmetic.a, narrow_a[i]), ROUND_NEAREST);
    b_rows[to] = product->is_sparse ? rows[i] : (uint8_t)k;
  }
  for (int i = 0; i < product->b_rows * TILE_COLUMNS; i++)
    wide_b[i] = (uint32_t)float_encode(half, float_decode(arithmetic.b, wide_b[i]), ROUND_NEAREST);
  Factors a, b;
  Tile tile = {.rows = TILE_ROWS, .a = &a, .b = &b, .b_rows = b_rows}, c = {.rows = TILE_ROWS};
  tensor_core_split(half, wide_a, TILE_ROWS * depth, false, &a);
  tensor_core_split(half, wide_b, product->b_rows * TILE_COLUMNS, false, &b);
  arithmetic.step = depth / 2;
  tensor_core_multiply(&arithmetic, &tile);
  fragment_read_sums(registers, sources + mma->c_start, addend, &c);
  for (int row = 0; row < TILE_ROWS; row++)
    for (int j = 0; j < TILE_COLUMNS; j++) {
      double sum =
          float_decode(arithmetic.d, tile.sums[row][j]) + float_decode(addend, c.sums[row][j]);
      tile.sums[row][j] = (uint32_t)float_encode(arithmetic.d, sum, ROUND_NEAREST);
    }
  fragment_write_sums(registers, instruction->results, arithmetic.d, &tile);
}

// f64 is a chain of fused multiply-adds.
static void compute_double_mma(Lanes *registers, const Instruction *instruction) {
  const Mma *mma = instruction->detail;
  const int *sources = instruction->sources;
  int halves = mma->product.m / 8;
  Lanes results[4];
  float_set_rounding(instruction->rounding);
  for (int i = 0; i < instruction->result_count; i++)
    for (int lane = 0; lane < WARP_SIZE; lane++) {
      int column = lane % 4 * 2 + i % 2;
      double sum = f64_from_bits(registers[sources[mma->c_start + i]][lane]);
      for (int k = 0; k < mma->product.k; k++)
        sum = fma(f64_from_bits(registers[sources[k / 4 * halves + i / 2]][lane / 4 * 4 + k % 4]),
                  f64_from_bits(registers[sources[mma->b_start + k / 4]][column * 4 + k % 4]), sum);
      results[i][lane] = f64_bits(sum);
    }
  float_set_rounding(ROUND_NEAREST);
  for (int i = 0; i < instruction->result_count; i++)
    memcpy(registers[instruction->results[i]], results[i], sizeof(Lanes));
}

// Volta's m8n8k4 is four products. Each has eight lanes, here its members 0 to 7.
enum { QUADS = 4, MEMBERS = 8, QUAD_DEPTH = 4 };

static int member_lane(int quad, int member) {
  return 4 * quad + member % 4 + member / 4 * 16;
}

static uint32_t packed_element(Lanes *registers, const int *numbers, const Type *type, int lane,
                               int i) {
  return type->bits == 16 ? (uint16_t)(registers[numbers[i / 2]][lane] >> i % 2 * 16)
                          : (uint32_t)registers[numbers[i]][lane];
}

static uint32_t *quad_sum(Tile *tile, const Type *type, int member, int i) {
  if (type->bits == 16)
    return &tile->sums[member][i];
  return &tile->sums[(member & 5) + (i & 2)][(i & 5) + (member & 2)];
}

// From Ampere on, the assembler turns it into ordinary fused multiply-adds.
static void emulate_quad(const Arithmetic *arithmetic, const uint32_t *a, const uint32_t *b,
                         Tile *tile) {
  for (int row = 0; row < MEMBERS; row++)
    for (int column = 0; column < MEMBERS; column++) {
      float sum = 0;
      for (int k = 0; k < QUAD_DEPTH; k++)
        sum = fmaf((float)float_decode(arithmetic->a, a[row * QUAD_DEPTH + k]),
                   (float)float_decode(arithmetic->b, b[k * TILE_COLUMNS + column]), sum);
      sum += (float)float_decode(arithmetic->c, tile->sums[row][column]);
      tile->sums[row][column] = (uint32_t)float_encode(arithmetic->d, sum, ROUND_NEAREST);
    }
}

static void multiply_quad(Lanes *registers, const Instruction *instruction, int quad, Tile *tile) {
  const Mma *mma = instruction->detail;
  const Arithmetic *arithmetic = &mma->product.arithmetic;
  const int *sources = instruction->sources;
  uint32_t a[MEMBERS * QUAD_DEPTH], b[MEMBERS * QUAD_DEPTH];
  for (int member = 0; member < MEMBERS; member++) {
    int lane = member_lane(quad, member), side = member / 4 * 4, k = member % 4;
    for (int i = 0; i < QUAD_DEPTH; i++) {
      a[instruction->flags & FLAG_A_BY_COLUMNS ? (side + i) * QUAD_DEPTH + k
                                               : member * QUAD_DEPTH + i] =
          packed_element(registers, sources, arithmetic->a, lane, i);
      b[instruction->flags & FLAG_B_BY_ROWS ? k * TILE_COLUMNS + side + i
                                            : i * TILE_COLUMNS + member] =
          packed_element(registers, sources + mma->b_start, arithmetic->b, lane, i);
    }
    for (int i = 0; i < MEMBERS; i++)
      *quad_sum(tile, arithmetic->c, member, i) =
          packed_element(registers, sources + mma->c_start, arithmetic->c, lane, i);
  }
  if (instruction->flags & FLAG_EMULATED) {
    emulate_quad(arithmetic, a, b, tile);
    return;
  }
  Factors left, right;
  tensor_core_split(arithmetic->a, a, COUNT_OF(a), false, &left);
  tensor_core_split(arithmetic->b, b, COUNT_OF(b), false, &right);
  tile->a = &left;
  tile->b = &right;
  tensor_core_multiply(arithmetic, tile);
  tile->a = tile->b = NULL;
}

static void compute_quad_mma(Lanes *registers, const Instruction *instruction) {
  const Type *type = ((const Mma *)instruction->detail)->product.arithmetic.d;
  for (int quad = 0; quad < QUADS; quad++) {
    Tile tile = {.rows = MEMBERS};
    multiply_quad(registers, instruction, quad, &tile);
    for (int member = 0; member < MEMBERS; member++)
      for (int i = 0; i < instruction->result_count; i++)
        registers[instruction->results[i]][member_lane(quad, member)] =
            type->bits == 32 ? *quad_sum(&tile, type, member, i)
                             : tile.sums[member][2 * i + 1] << 16 | tile.sums[member][2 * i];
  }
}

static const struct {
  const char *types, *shapes;
  bool is_sparse;
} shapes[] = {{"f16", "m8n8k4", false},
              {"f16 bf16", "m16n8k8 m16n8k16", false},
              {"tf32", "m16n8k4 m16n8k8", false},
              {"s8 u8", "m8n8k16", false},
              {"s8 u8 e4m3 e5m2", "m16n8k16 m16n8k32", false},
              {"s4 u4", "m8n8k32 m16n8k32 m16n8k64", false},
              {"b1", "m8n8k128 m16n8k128 m16n8k256", false},
              {"f64", "m8n8k4 m16n8k4 m16n8k8 m16n8k16", false},
              {"f16 bf16", "m16n8k16 m16n8k32", true},
              {"tf32", "m16n8k8 m16n8k16", true},
              {"s8 u8", "m16n8k32 m16n8k64", true},
              {"e4m3 e5m2", "m16n8k64", true},
              {"s4 u4", "m16n8k64 m16n8k128", true}};

static void check_shape(Decoder *decoder, const Product *product) {
  const char *shape = arena_format(decoder->arena, "m%dn%dk%d", product->m, product->n, product->k);
  for (int i = 0; i < COUNT_OF(shapes); i++)
    if (shapes[i].is_sparse == product->is_sparse && word_is_among(shape, shapes[i].shapes) &&
        word_is_among(product->arithmetic.a->name, shapes[i].types))
      return;
  decode_fail(decoder, "there is no such shape for .%s", product->arithmetic.a->name);
}

static void read_operands(Decoder *decoder, Mma *mma, int copies) {
  Product *product = &mma->product;
  const Arithmetic *arithmetic = &product->arithmetic;
  const Type *types[] = {arithmetic->d, arithmetic->a, arithmetic->b, arithmetic->c};
  int sums = product->m * product->n;
  int sizes[] = {sums, product->m * arithmetic->depth, product->b_rows * product->n, sums};
  for (int i = 0; i < COUNT_OF(types); i++) {
    mma->b_start = mma->c_start;
    mma->c_start = decoder->sources.count;
    (i ? read_source_vector : read_result_vector)(decoder, fragment_register_type(types[i]),
                                                  fragment_registers(types[i], copies * sizes[i]));
  }
  product_read_metadata(decoder, product);
}

static void decode_mma(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  Mma *mma = ARENA_NEW(decoder->arena, Mma);
  Product *product = &mma->product;
  Arithmetic *arithmetic = &product->arithmetic;
  product_take_shape(decoder, product);
  arithmetic->d = require_type(decoder, "f32 f16 s32 f64");
  arithmetic->a = require_type(decoder, FACTOR_TYPES " s4 u4 f64");
  arithmetic->b = require_type(decoder, FACTOR_TYPES " s4 u4 f64");
  arithmetic->c = require_type(decoder, "f32 f16 s32 f64");
  check_shape(decoder, product);
  product_settle_types(decoder, product, false);
  bool is_double = arithmetic->a->bits == 64,
       is_quad = product->m == 8 && arithmetic->a->bits == 16;
  instruction->flags |=
      require_choice(decoder, is_quad ? "row col" : "row") ? FLAG_A_BY_COLUMNS : 0;
  instruction->flags |= require_choice(decoder, is_quad ? "col row" : "col") ? FLAG_B_BY_ROWS : 0;
  instruction->flags |= target_has(decoder->program->gpu, FEATURE_MMA_M16N8K16) ? FLAG_EMULATED : 0;

  if (is_double)
    instruction->compute = compute_double_mma;
  else
    instruction->compute = is_quad ? compute_quad_mma : compute_mma;
  if (arithmetic->a->kind == TYPE_FLOAT && arithmetic->a->bits == 8 &&
      !target_has(decoder->program->gpu, FEATURE_MMA_FP8))
    instruction->compute = compute_widened_mma;
  instruction->count = product->m * product->n * product->k * (is_quad ? QUADS : 1);
  instruction->detail = mma;
  read_operands(decoder, mma, is_quad ? QUADS : 1);
}

const Opcode mma_opcodes[] = {{"mma", decode_mma, 0, CATEGORY_MATRIX}, {0}};

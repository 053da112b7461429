// wmma. The manual leaves its fragments opaque, so the simulator has a layout of its own, on which
// no kernel can rely by luck: the lanes take equal runs of the matrix in turn. A and B run in the
// order in which they are stored, and the sums by rows.
#include "tools/sim/instructions/fragment.h"
#include "tools/sim/machine/hazard.h"
#include "tools/sim/machine/transfer.h"

#include <math.h>

enum { MOST_ELEMENTS = 512, ROW_ALIGNMENT = 16, WIDEST_ALIGNMENT = 32, F16_FACTOR_REGISTERS = 8 };

typedef enum Role { ROLE_A, ROLE_B, ROLE_C, ROLE_D } Role;

typedef struct Fragment {
  Role role;
  const Type *type;
  int rows, columns;
  bool is_by_columns;
  int words, registers; // Of each lane. An f16 factor has its words more than once.
} Fragment;

typedef struct Wmma {
  Product product;
  Fragment fragments[ROLE_D + 1];
} Wmma;

static Fragment describe(const Product *product, Role role, const Type *type, bool is_by_columns) {
  Fragment fragment = {.role = role,
                       .type = type,
                       .rows = role == ROLE_B ? product->k : product->m,
                       .columns = role == ROLE_A ? product->k : product->n,
                       .is_by_columns = is_by_columns};
  fragment.words = fragment_registers(type, fragment.rows * fragment.columns);
  fragment.registers =
      role <= ROLE_B && type_is(type, "f16") ? F16_FACTOR_REGISTERS : fragment.words;
  return fragment;
}

// A lane moves a word at a time, or an element of the sums.
static int unit_bytes(const Fragment *fragment) {
  return fragment->role >= ROLE_C || fragment->type->bits == 64 ? type_bytes(fragment->type) : 4;
}

// Of a fragment's unit, from the start of the matrix.
static uint64_t unit_offset(const Fragment *fragment, int unit, uint64_t stride) {
  int bits = fragment->type->bits, index = unit * unit_bytes(fragment) * 8 / bits;
  int length =
      fragment->role <= ROLE_B && fragment->is_by_columns ? fragment->rows : fragment->columns;
  uint64_t line = (uint64_t)(index / length), within = (uint64_t)(index % length);
  bool swaps = fragment->role >= ROLE_C && fragment->is_by_columns;
  return (swaps ? within * stride + line : line * stride + within) * (uint64_t)bits / 8;
}

static void check_matrix(Warp *warp, const Fragment *fragment, uint64_t stride) {
  const Instruction *instruction = warp->instruction;
  int size = fragment->registers * type_bytes(fragment_register_type(fragment->type));
  bool is_uniform = place_companions(warp, 0) == ALL_LANES;
  for (unsigned lane = 0; lane < WARP_SIZE; lane++)
    is_uniform &=
        (uint32_t)source_value(warp, instruction, instruction->source_count - 1, lane) == stride;
  if (!is_uniform)
    hazard_error(HAZARD_DIVERGENCE, event_now(warp, ALL_LANES), NULL,
                 "the lanes give different addresses or strides");
  place_of(warp, 0, 0, 1, (uint64_t)(size < WIDEST_ALIGNMENT ? size : WIDEST_ALIGNMENT));
  int alignment = size < ROW_ALIGNMENT ? size : ROW_ALIGNMENT;
  if (stride * (uint64_t)fragment->type->bits / 8 % (uint64_t)alignment)
    hazard_error(HAZARD_MISALIGNED, event_now(warp, ALL_LANES), NULL,
                 "a stride of %u elements is not a multiple of %d bytes", (unsigned)stride,
                 alignment);
}

// The stride is the last source. Bytes are counted, but not conflicts, which depend on the layout.
static void execute_transfer(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  const Fragment *fragment = instruction->detail;
  const Type *word = fragment_register_type(fragment->type);
  uint64_t stride = (uint32_t)source_value(warp, instruction, instruction->source_count - 1, 0);
  uint64_t start = address_value(warp, instruction->addresses, 0);
  int size = unit_bytes(fragment), parts = type_bytes(word) / size;
  bool is_store = fragment->role == ROLE_D;
  Place place = {0};
  check_matrix(warp, fragment, stride);
  FOR_EACH_LANE (lane, lanes)
    for (int i = 0; i < fragment->registers; i++) {
      Datum whole = {0}, part = {0};
      if (is_store)
        datum_from_registers(warp, lane, instruction->sources + 1 + i, 1, type_bytes(word), &whole);
      for (int at = 0; at < parts; at++) {
        int unit = ((int)lane * fragment->words + i % fragment->words) * parts + at;
        place =
            place_find(warp, lane, instruction->addresses->space,
                       start + unit_offset(fragment, unit, stride), (uint64_t)size, (uint64_t)size);
        if (is_store) {
          memcpy(part.bytes, whole.bytes + at * size, (size_t)size);
          part.undefined = whole.undefined >> at * size & ((1U << size) - 1);
          transfer_store(warp, lane, &place, size, &part);
        } else {
          transfer_load(warp, LANE_BIT(lane), &place, size, &part);
          memcpy(whole.bytes + at * size, part.bytes, (size_t)size);
          whole.undefined |= part.undefined << at * size;
        }
      }
      if (!is_store)
        datum_to_registers(warp, LANE_BIT(lane), instruction->results + i, 1, word, &whole);
    }
  Counter counter = place.space == SPACE_SHARED ? COUNTER_SHARED_READ : COUNTER_GLOBAL_READ;
  statistics_add(warp->cluster->statistics, counter + is_store,
                 (uint64_t)(WARP_SIZE * fragment->words * type_bytes(word)));
}

// Where an element lies in a warp's registers. For b1, an element is 32 bits along k.
static uint64_t *word_of(Lanes *registers, const int *numbers, const Fragment *fragment, int row,
                         int column, int *shift) {
  int bits = fragment->type->bits, word_bits = bits == 64 ? 64 : 32, scale = bits == 1 ? 32 : 1;
  row *= fragment->role == ROLE_B ? scale : 1;
  column *= fragment->role == ROLE_A ? scale : 1;
  bool swaps = fragment->role <= ROLE_B && fragment->is_by_columns;
  int bit = bits * (swaps ? column * fragment->rows + row : row * fragment->columns + column);
  *shift = bit % word_bits;
  return &registers[numbers[bit / word_bits % fragment->words]][bit / word_bits / fragment->words];
}

static uint64_t element_of(Lanes *registers, const Instruction *instruction, Role role, int row,
                           int column) {
  const Fragment *fragments = ((const Wmma *)instruction->detail)->fragments;
  const int *numbers = instruction->sources;
  for (Role earlier = ROLE_A; earlier < role; earlier++)
    numbers += fragments[earlier].registers;
  int shift;
  const uint64_t *word = word_of(registers, numbers, &fragments[role], row, column, &shift);
  return *word >> shift;
}

// The sums of the 8 by 8 tile that starts at this row and column.
static void multiply_tile(Lanes *registers, const Instruction *instruction, int row, int column,
                          uint64_t *sums) {
  const Product *product = &((const Wmma *)instruction->detail)->product;
  const Arithmetic *arithmetic = &product->arithmetic;
  uint32_t a[MAX_DEPTH * TILE_COLUMNS], b[MAX_DEPTH * TILE_COLUMNS];
  Factors left, right;
  Tile tile = {.rows = TILE_COLUMNS, .a = &left, .b = &right};
  for (int i = 0; i < TILE_COLUMNS; i++) {
    for (int k = 0; k < arithmetic->depth; k++) {
      a[i * arithmetic->depth + k] =
          (uint32_t)element_of(registers, instruction, ROLE_A, row + i, k);
      b[k * TILE_COLUMNS + i] = (uint32_t)element_of(registers, instruction, ROLE_B, k, column + i);
    }
    for (int j = 0; j < TILE_COLUMNS; j++)
      tile.sums[i][j] = (uint32_t)element_of(registers, instruction, ROLE_C, row + i, column + j);
  }
  tensor_core_split(arithmetic->a, a, TILE_COLUMNS * arithmetic->depth, false, &left);
  tensor_core_split(arithmetic->b, b, TILE_COLUMNS * arithmetic->depth, false, &right);
  tensor_core_multiply(arithmetic, &tile);
  for (int i = 0; i < TILE_COLUMNS; i++)
    for (int j = 0; j < TILE_COLUMNS; j++)
      sums[(row + i) * product->n + column + j] = tile.sums[i][j];
}

static uint64_t double_sum(Lanes *registers, const Instruction *instruction, int row, int column,
                           int depth) {
  float_set_rounding(instruction->rounding);
  double sum = f64_from_bits(element_of(registers, instruction, ROLE_C, row, column));
  for (int k = 0; k < depth; k++)
    sum = fma(f64_from_bits(element_of(registers, instruction, ROLE_A, row, k)),
              f64_from_bits(element_of(registers, instruction, ROLE_B, k, column)), sum);
  float_set_rounding(ROUND_NEAREST);
  return f64_bits(sum);
}

static void compute_product(Lanes *registers, const Instruction *instruction) {
  const Wmma *wmma = instruction->detail;
  const Product *product = &wmma->product;
  uint64_t sums[MOST_ELEMENTS] = {0};
  for (int i = 0; i < product->m * product->n; i++) {
    int row = i / product->n, column = i % product->n;
    if (product->arithmetic.d->bits == 64)
      sums[i] = double_sum(registers, instruction, row, column, product->k);
    else if (row % TILE_COLUMNS == 0 && column % TILE_COLUMNS == 0)
      multiply_tile(registers, instruction, row, column, sums);
  }
  for (int i = 0; i < product->m * product->n; i++) {
    int shift;
    uint64_t *word = word_of(registers, instruction->results, &wmma->fragments[ROLE_D],
                             i / product->n, i % product->n, &shift);
    *word = (shift ? *word : 0) | sums[i] << shift;
  }
}

static void check_shape(Decoder *decoder, const Product *product, const Type *type) {
  static const struct {
    const char *shapes, *types;
  } rows[] = {{"m16n16k16 m8n32k16 m32n8k16", "f16 bf16 s8 u8 f32 s32"},
              {"m16n16k8", "tf32 f32"},
              {"m8n8k4", "f64"},
              {"m8n8k32", "s4 u4 s32"},
              {"m8n8k128", "b1 s32"}};
  const char *shape = arena_format(decoder->arena, "m%dn%dk%d", product->m, product->n, product->k);
  for (int i = 0; i < COUNT_OF(rows); i++)
    if (word_is_among(shape, rows[i].shapes) && word_is_among(type->name, rows[i].types))
      return;
  decode_fail(decoder, "there is no such shape for .%s", type->name);
}

#define WMMA_FACTORS "f16 bf16 tf32 f64 s8 u8 s4 u4 b1"
#define WMMA_SUMS "f32 f16 s32 f64"

static Fragment take_fragment(Decoder *decoder, const Product *product, Role role,
                              const Type *type) {
  const char *layouts = "row col";
  if (type->bits < 8)
    layouts = role == ROLE_A ? "row" : "col";
  bool is_by_columns = require_choice(decoder, layouts) || !strcmp(layouts, "col");
  check_shape(decoder, product, type);
  return describe(product, role, type, is_by_columns);
}

static void decode_transfer(Decoder *decoder, const Product *product, bool is_store) {
  Instruction *instruction = decoder->instruction;
  Role role = is_store ? (Role)(ROLE_D + require_choice(decoder, "d"))
                       : (Role)require_choice(decoder, "a b c");
  Fragment fragment = take_fragment(
      decoder, product, role, require_type(decoder, role <= ROLE_B ? WMMA_FACTORS : WMMA_SUMS));
  const Type *word = fragment_register_type(fragment.type);
  Space space = take_space(decoder, "global shared");
  if (!is_store)
    read_result_vector(decoder, word, fragment.registers);
  read_address(decoder, space);
  if (is_store)
    read_source_vector(decoder, word, fragment.registers);
  mark_data(decoder, 1);
  int dense = fragment.is_by_columns ? fragment.rows : fragment.columns;
  if (operands_left(decoder))
    read_source(decoder, type_named("u32"));
  else
    add_source(decoder, constant_register(decoder, REGISTER_CONSTANT, (uint64_t)dense));
  instruction->type = word;
  instruction->category = category_of_space(space);
  instruction->detail = arena_copy(decoder->arena, &fragment, sizeof fragment);
  instruction->execute = execute_transfer;
}

// With f16 factors, only the two types of the sums are spelt.
static void decode_product(Decoder *decoder, Wmma *wmma) {
  Product *product = &wmma->product;
  Arithmetic *arithmetic = &product->arithmetic;
  arithmetic->d = require_type(decoder, WMMA_SUMS);
  arithmetic->a = arithmetic->b = type_named("f16");
  arithmetic->c = require_type(decoder, WMMA_FACTORS " f32");
  if (has_type(decoder)) {
    arithmetic->a = arithmetic->c;
    arithmetic->b = require_type(decoder, WMMA_FACTORS);
    arithmetic->c = require_type(decoder, WMMA_SUMS);
  }
  wmma->fragments[ROLE_A] = take_fragment(decoder, product, ROLE_A, arithmetic->a);
  wmma->fragments[ROLE_B] = take_fragment(decoder, product, ROLE_B, arithmetic->b);
  wmma->fragments[ROLE_C] = describe(product, ROLE_C, arithmetic->c, false);
  wmma->fragments[ROLE_D] = describe(product, ROLE_D, arithmetic->d, false);
  product_settle_types(decoder, product, false);
  if (type_is(arithmetic->a, "tf32")) // It is made of two products of half the depth.
    arithmetic->step = arithmetic->depth / 2;
  read_result_vector(decoder, fragment_register_type(arithmetic->d),
                     wmma->fragments[ROLE_D].registers);
  for (const Fragment *source = wmma->fragments; source < wmma->fragments + ROLE_D; source++)
    read_source_vector(decoder, fragment_register_type(source->type), source->registers);
  decoder->instruction->count = product->m * product->n * product->k;
  decoder->instruction->detail = wmma;
  decoder->instruction->compute = compute_product;
}

static void decode_wmma(Decoder *decoder) {
  enum { LOAD, STORE, MULTIPLY };
  Wmma *wmma = ARENA_NEW(decoder->arena, Wmma);
  int action = require_choice(decoder, "load store mma");
  product_take_shape(decoder, &wmma->product);
  if (wmma->product.is_sparse)
    decode_fail(decoder, "wmma has no sparse form");
  if (action == MULTIPLY)
    decode_product(decoder, wmma);
  else
    decode_transfer(decoder, &wmma->product, action == STORE);
}

const Opcode wmma_opcodes[] = {{"wmma", decode_wmma, 0, CATEGORY_MATRIX}, {0}};

// Gathers matrices from a warp's registers, and scatters the sums back.
#include "tools/sim/instructions/fragment.h"

#include <stdlib.h>

enum { GROUPS = 8, GROUP_LANES = 4, FIRST_VERSION_WITH_ALIGNED = 63 };

static bool read_extent(const char **text, char letter, int *extent) {
  if (**text != letter || (*text)[1] < '1' || (*text)[1] > '9')
    return false;
  char *end;
  long value = strtol(*text + 1, &end, 10);
  *text = end;
  *extent = (int)value;
  return value <= 512;
}

void product_take_shape(Decoder *decoder, Product *product) {
  product->is_sparse = take(decoder, "sp sp::ordered_metadata");
  require(decoder, "sync");
  if (decoder->program->module->version >= FIRST_VERSION_WITH_ALIGNED)
    require(decoder, "aligned");
  const char *shape = take_prefixed(decoder, "m");
  if (!shape || !read_extent(&shape, 'm', &product->m) || !read_extent(&shape, 'n', &product->n) ||
      !read_extent(&shape, 'k', &product->k) || *shape)
    decode_fail(decoder, "expected a shape such as .m16n8k16");
  decoder->instruction->convergence = CONVERGE_WHOLE;
}

static const char *sum_types(const Type *factor) {
  if (factor->kind != TYPE_FLOAT)
    return "s32";
  if (factor->bits == 64)
    return "f64";
  return factor->exponent_bits == 8 ? "f32" : "f16 f32";
}

void product_settle_types(Decoder *decoder, Product *product, bool is_wgmma) {
  Arithmetic *arithmetic = &product->arithmetic;
  const Type *a = arithmetic->a, *b = arithmetic->b;
  bool is_float = a->kind == TYPE_FLOAT;
  if (a->bits != b->bits || is_float != (b->kind == TYPE_FLOAT) || (a->bits > 8 && a != b) ||
      !word_is_among(arithmetic->c->name, sum_types(a)) ||
      !word_is_among(arithmetic->d->name, sum_types(a)))
    decode_fail(decoder, "these types do not go together");
  product->b_rows = product->k;
  if (a->bits == 1) {
    require(decoder, "popc");
    arithmetic->bit_operation = is_wgmma ? BITS_AND : BITS_XOR;
    arithmetic->bit_operation += require_choice(decoder, is_wgmma ? "and" : "xor and");
    arithmetic->a = arithmetic->b = type_named("b32");
    product->b_rows /= 32;
    if (product->is_sparse)
      decode_fail(decoder, "a product of single bits cannot be sparse");
  } else if (!is_float) {
    arithmetic->saturates = take(decoder, "satfinite");
  } else if (a->bits == 64) {
    int rounding = take_choice(decoder, "rn rz rm rp");
    decoder->instruction->rounding = rounding < 0 ? ROUND_NEAREST : (Rounding)rounding;
  }
  arithmetic->depth = product->b_rows >> product->is_sparse;
  tensor_core_model(arithmetic, decoder->program->gpu, is_wgmma);
}

// Four bits of metadata cover 32 stored bits of a wide type, and 16 of a narrow one.
static int chunk_elements(const Type *type) {
  return (type->bits >= 16 ? 32 : 16) / type->bits;
}

// Of each group of four lanes, so many hold its two rows' metadata.
static int metadata_lanes(const Arithmetic *arithmetic) {
  return arithmetic->depth / chunk_elements(arithmetic->a) / 4;
}

void product_read_metadata(Decoder *decoder, Product *product) {
  if (!product->is_sparse)
    return;
  read_source(decoder, type_named("b32"));
  product->selector =
      (int)read_immediate(decoder, 0, GROUP_LANES / metadata_lanes(&product->arithmetic) - 1);
}

// Where in its dense chunk the element `within` of the `stored` ones goes. An index counts quarters
// of the chunk.
static int offset_in_chunk(int stored, int index, int within) {
  if (stored == 1)
    return index / 2;
  return stored == 2 ? index : 2 * index + within % 2;
}

// With wide types a lane has four chunks of each row; with narrow ones, eight of one row.
void fragment_read_metadata(const uint64_t *metadata, const Product *product, uint8_t *b_rows) {
  const Arithmetic *arithmetic = &product->arithmetic;
  int stored = chunk_elements(arithmetic->a), is_wide = arithmetic->a->bits >= 16;
  for (int row = 0; row < TILE_ROWS; row++)
    for (int k = 0; k < arithmetic->depth; k++) {
      int chunk = k / stored, within = k % stored, lower = row / GROUPS;
      int lane = row % GROUPS * GROUP_LANES + product->selector * metadata_lanes(arithmetic) +
                 (is_wide ? chunk / 4 : chunk / 8 * 2 + lower);
      int indices = (int)(metadata[lane] >> 4 * (is_wide ? chunk % 4 + 4 * lower : chunk % 8) & 15);
      int index = indices >> 2 * (2 * within / stored) & 3;
      int offset = offset_in_chunk(stored, index, within);
      *b_rows++ = (uint8_t)(2 * stored * chunk + offset);
    }
}

int fragment_registers(const Type *type, int elements) {
  return elements * type->bits / (type->bits == 64 ? 64 : 32) / WARP_SIZE;
}

const Type *fragment_register_type(const Type *type) {
  return type->bits >= 32 && !type->padding_bits ? type : type_named("b32");
}

// Spreads one register over a matrix whose groups and depths are so far apart.
static inline void spread(const uint64_t *values, int bits, uint32_t *elements, int group_stride,
                          int depth_stride) {
  int count = 32 / bits;
  for (int lane = 0; lane < WARP_SIZE; lane++) {
    uint32_t *first =
        elements + lane / GROUP_LANES * group_stride + lane % GROUP_LANES * count * depth_stride;
    for (int i = 0; i < count; i++)
      first[i * depth_stride] = (uint32_t)values[lane] >> i * bits;
  }
}

static void spread_any(const uint64_t *values, int bits, uint32_t *elements, int group_stride,
                       int depth_stride) {
  if (bits == 16) // The commonest gets a version of its own.
    spread(values, 16, elements, group_stride, depth_stride);
  else
    spread(values, bits, elements, group_stride, depth_stride);
}

void fragment_read_a(Lanes *registers, const int *numbers, const Arithmetic *arithmetic, int rows,
                     uint32_t *elements) {
  int bits = arithmetic->a->bits, depth = arithmetic->depth;
  for (int k = 0; k < depth; k += GROUP_LANES * 32 / bits)
    for (int row = 0; row < rows; row += GROUPS)
      spread_any(registers[*numbers++], bits, elements + row * depth + k, depth, 1);
}

void fragment_read_b(Lanes *registers, const int *numbers, const Product *product,
                     uint32_t *elements) {
  int bits = product->arithmetic.b->bits;
  for (int k = 0; k < product->b_rows; k += GROUP_LANES * 32 / bits)
    spread_any(registers[*numbers++], bits, elements + k * TILE_COLUMNS, 1, TILE_COLUMNS);
}

void fragment_read_sums(Lanes *registers, const int *numbers, const Type *type, Tile *tile) {
  bool is_packed = type->bits == 16;
  for (int row = 0; row < tile->rows; row += GROUPS, numbers += 2 - is_packed) {
    const uint64_t *even = registers[numbers[0]], *odd = registers[numbers[!is_packed]];
    for (int lane = 0; lane < WARP_SIZE; lane++) {
      uint32_t *pair = &tile->sums[row + lane / GROUP_LANES][lane % GROUP_LANES * 2];
      pair[0] = (uint32_t)even[lane];
      pair[1] = (uint32_t)odd[lane] >> 16 * is_packed;
    }
  }
}

void fragment_write_sums(Lanes *registers, const int *numbers, const Type *type, const Tile *tile) {
  bool is_packed = type->bits == 16;
  for (int row = 0; row < tile->rows; row += GROUPS, numbers += 2 - is_packed) {
    uint64_t *even = registers[numbers[0]], *odd = registers[numbers[!is_packed]];
    for (int lane = 0; lane < WARP_SIZE; lane++) {
      const uint32_t *pair = &tile->sums[row + lane / GROUP_LANES][lane % GROUP_LANES * 2];
      odd[lane] = pair[1];
      even[lane] = is_packed ? pair[1] << 16 | pair[0] : pair[0];
    }
  }
}

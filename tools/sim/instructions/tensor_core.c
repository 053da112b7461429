// A tensor core's arithmetic. A tile's 8 columns are the lanes of a host vector.
#include "tools/sim/instructions/tensor_core.h"

#include "tools/sim/machine/kernel.h"

#include <math.h>

// A zero never sets the largest exponent. An infinity or a NaN always does, even times zero.
enum {
  ZERO_EXPONENT = -1000,
  SPECIAL_EXPONENT = 10000,
  LEAST_SPECIAL_SUM = 5000,
  F32_FRACTION = 23
};

// For 16-bit factors: the products in a step, and the fraction bits that aligning keeps.
static const struct {
  const char *family;
  int step, aligned_bits;
} models[] = {
    {"Volta", 4, 23}, {"Turing", 8, 24}, {"Ampere", 8, 24}, {"Ada", 8, 24}, {"Hopper", 16, 25}};

enum { FP8_BITS = 13, F32_BIAS = 127 };

typedef int32_t Integers __attribute__((vector_size(4 * TILE_COLUMNS), aligned(4)));
typedef uint32_t Words __attribute__((vector_size(4 * TILE_COLUMNS), aligned(4)));
typedef float Floats __attribute__((vector_size(4 * TILE_COLUMNS), aligned(4)));

#define CONVERT __builtin_convertvector
#define INLINE static inline __attribute__((always_inline))

void tensor_core_model(Arithmetic *arithmetic, const Target *gpu, bool is_wgmma) {
  int row = 0;
  while (row < COUNT_OF(models) - 1 && strcmp(models[row].family, gpu->family) != 0)
    row++;
  // Where mma has no 8-bit floats of its own, it widens them to f16. Blackwell's keep all their
  // bits.
  bool is_fp8 = arithmetic->a->bits == 8 && (is_wgmma || !strcmp(gpu->family, "Ada"));
  int factor_bits = is_fp8 || arithmetic->a->bits == 32 ? arithmetic->a->bits : 16;
  int step = models[row].step * 16 / factor_bits;
  arithmetic->step = step < arithmetic->depth ? step : arithmetic->depth;
  arithmetic->aligned_bits = is_fp8 ? FP8_BITS : models[row].aligned_bits;
  arithmetic->result_bits = is_fp8 ? FP8_BITS : F32_FRACTION;
}

INLINE Integers choose(Integers condition, Integers yes, Integers no) {
  return (yes & condition) | (no & ~condition);
}

INLINE Integers larger(Integers a, Integers b) {
  return choose(a > b, a, b);
}

INLINE Integers each(int32_t value) {
  return (Integers){0} + value;
}

INLINE bool any(Integers condition) {
  uint64_t parts[4];
  memcpy(parts, &condition, sizeof parts);
  return parts[0] | parts[1] | parts[2] | parts[3];
}

typedef struct Split {
  Floats significand;
  Integers exponent;
} Split;

// An infinity has the significand 1, and a NaN more.
INLINE Split split(const Type *type, Words elements) {
  int32_t one = 1 << type->fraction_bits;
  int32_t all_ones = (int32_t)((type->sign - 1) >> type->padding_bits);
  int32_t first_special = type->range == RANGE_IEEE ? all_ones - one + 1 : all_ones;
  Integers magnitude = (Integers)(elements >> type->padding_bits) & all_ones;
  Integers field = magnitude >> type->fraction_bits;
  Integers whole = (magnitude & (one - 1)) | (one & (field != 0));
  Integers exponent =
      choose(magnitude == 0, each(ZERO_EXPONENT), field - (field == 0) - float_bias(type));
  float unit = f32_from_bits((uint32_t)(F32_BIAS - type->fraction_bits) << F32_FRACTION);
  return (Split){CONVERT(choose((elements & (uint32_t)type->sign) != 0, -whole, whole), Floats) *
                     unit,
                 choose(magnitude >= first_special, each(SPECIAL_EXPONENT), exponent)};
}

VECTORISED static void split_floats(const Type *type, const uint32_t *elements, int count,
                                    uint32_t flip, Factors *factors) {
  const Type format = *type;
  for (int i = 0; i < count; i += TILE_COLUMNS) {
    Split parts = split(&format, *(const Words *)(elements + i) ^ flip);
    *(Floats *)(factors->significand + i) = parts.significand;
    *(Integers *)(factors->exponent + i) = parts.exponent;
  }
}

void tensor_core_split(const Type *type, const uint32_t *elements, int count, bool negates,
                       Factors *factors) {
  if (type->kind == TYPE_FLOAT)
    split_floats(type, elements, count, negates ? (uint32_t)type->sign : 0, factors);
  else
    for (int i = 0; i < count; i++)
      factors->exponent[i] = (int32_t)integer_extend(type, elements[i]);
}

static inline int b_start(const Tile *tile, int a_index, int k) {
  return (tile->b_rows ? tile->b_rows[a_index] : k) * TILE_COLUMNS;
}

static void multiply_integers(const Arithmetic *arithmetic, Tile *tile) {
  for (int row = 0; row < tile->rows; row++) {
    int32_t sums[TILE_COLUMNS] = {0};
    for (int k = 0, at = row * arithmetic->depth; k < arithmetic->depth; k++, at++) {
      int32_t a = tile->a->exponent[at];
      const int32_t *b = tile->b->exponent + b_start(tile, at, k);
      for (int j = 0; j < TILE_COLUMNS; j++)
        sums[j] +=
            !arithmetic->bit_operation
                ? a * b[j]
                : __builtin_popcount(
                      (uint32_t)(arithmetic->bit_operation == BITS_XOR ? a ^ b[j] : a & b[j]));
    }
    for (int j = 0; j < TILE_COLUMNS; j++) {
      int64_t sum = (int64_t)(int32_t)tile->sums[row][j] + sums[j];
      tile->sums[row][j] =
          (uint32_t)(arithmetic->saturates ? integer_saturate(arithmetic->d, sum) : (uint64_t)sum);
    }
  }
}

// Only signs, zeros, infinities and NaNs matter where one of the last two takes part.
static double special_value_of(float significand, int32_t exponent) {
  if (exponent != SPECIAL_EXPONENT)
    return significand;
  return fabsf(significand) == 1 ? significand * INFINITY : NAN;
}

static double special_sum(const Arithmetic *arithmetic, const Tile *tile, int row, int column,
                          int first, double sum) {
  for (int k = first, at = row * arithmetic->depth + first; k < first + arithmetic->step;
       k++, at++) {
    int b_at = b_start(tile, at, k) + column;
    sum += special_value_of(tile->a->significand[at], tile->a->exponent[at]) *
           special_value_of(tile->b->significand[b_at], tile->b->exponent[b_at]);
  }
  return sum;
}

// A row's sums in one step: (products + addend) * 2^(top - aligned_bits).
typedef struct Step {
  Integers products, addend, top;
  Split c;
} Step;

// Rounds any sums, a column at a time.
static void round_slowly(const Arithmetic *arithmetic, Tile *tile, int row, int first,
                         const Step *step) {
  const Type *type = arithmetic->d;
  for (int j = 0; j < TILE_COLUMNS; j++) {
    double sum =
        ldexp((double)step->products[j] + step->addend[j], step->top[j] - arithmetic->aligned_bits);
    if (step->top[j] > LEAST_SPECIAL_SUM)
      sum = special_sum(arithmetic, tile, row, j, first,
                        special_value_of(step->c.significand[j], step->c.exponent[j]));
    bool cuts = type->bits == 32 && fabs(sum) < 0x1p128;
    if (cuts)
      sum = f64_from_bits(f64_bits(sum) & UINT64_MAX << (52 - arithmetic->result_bits));
    uint64_t bits = float_encode(type, sum, cuts ? ROUND_ZERO : ROUND_NEAREST);
    tile->sums[row][j] = bits == type->sign ? 0 : (uint32_t)bits;
  }
}

// Rounds sums to f32, unless one is near the end of some range.
INLINE bool round_quickly(const Arithmetic *arithmetic, const Step *step, uint32_t *sums) {
  Integers total = (Integers)((Words)step->products + (Words)step->addend);
  Integers overflows = (step->products > 1 << 30) | (step->products < -(1 << 30));
  Integers is_extreme = ((step->top < -90) & (total != 0)) | (step->top > 90);
  if (arithmetic->d->bits != 32 || any(overflows | is_extreme))
    return false;
  Integers magnitude = choose(total < 0, -total, total);
  Floats nearest = CONVERT(magnitude, Floats);
  Integers cut = (Integers)nearest + (CONVERT(nearest, Integers) > magnitude); // True is -1.
  Words bits = (Words)cut & UINT32_MAX << (F32_FRACTION - arithmetic->result_bits);
  bits += (Words)(step->top - arithmetic->aligned_bits) << F32_FRACTION;
  *(Words *)sums = (bits | ((Words)total & 1U << 31)) & (Words)(total != 0);
  return true;
}

// value * 2^(field - 127), cut toward zero.
INLINE Integers aligned(Floats value, Integers field) {
  return CONVERT(value * (Floats)((Words)(field & (field > F32_BIAS - 8)) << F32_FRACTION),
                 Integers);
}

// One step of one row: the products from `first` on. No model's can overflow 32 bits together.
INLINE void add_products(const Arithmetic *arithmetic, Tile *tile, int row, int first,
                         bool is_sparse) {
  const Factors *a = tile->a, *b = tile->b;
  int start = row * arithmetic->depth, end = first + arithmetic->step;
  Step step = {.c = split(first ? arithmetic->d : arithmetic->c, *(const Words *)tile->sums[row])};
  Integers top = step.c.exponent, products = {0};
  for (int k = first; k < end; k++) {
    int at = (is_sparse ? tile->b_rows[start + k] : k) * TILE_COLUMNS;
    top = larger(top, a->exponent[start + k] + *(const Integers *)(b->exponent + at));
  }
  Integers lift = arithmetic->aligned_bits + F32_BIAS - top;
  for (int k = first; k < end; k++) {
    int at = (is_sparse ? tile->b_rows[start + k] : k) * TILE_COLUMNS;
    products += aligned(a->significand[start + k] * *(const Floats *)(b->significand + at),
                        a->exponent[start + k] + *(const Integers *)(b->exponent + at) + lift);
  }
  step.top = top;
  step.products = products;
  step.addend = aligned(step.c.significand, step.c.exponent + lift);
  if (!round_quickly(arithmetic, &step, tile->sums[row]))
    round_slowly(arithmetic, tile, row, first, &step);
}

VECTORISED static void multiply_floats(const Arithmetic *arithmetic, Tile *tile) {
  for (int first = 0; first < arithmetic->depth; first += arithmetic->step)
    for (int row = 0; row < tile->rows; row++)
      if (tile->b_rows)
        add_products(arithmetic, tile, row, first, true);
      else
        add_products(arithmetic, tile, row, first, false);
}

void tensor_core_multiply(const Arithmetic *arithmetic, Tile *tile) {
  (arithmetic->d->kind == TYPE_FLOAT ? multiply_floats : multiply_integers)(arithmetic, tile);
}

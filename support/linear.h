// Linear maps over GF(2): the one mechanism behind fragments, layouts and swizzles.
//
// A map is the list of what each input bit becomes, and it takes any other input to the XOR of
// the images of its bits. The accumulator of mma.m16n8k16, for example, spreads over a warp as
//
//     lane bit 0 -> COLUMN(2)    lane bit 2 -> ROW(1)    lane bit 4 -> ROW(4)
//     lane bit 1 -> COLUMN(4)    lane bit 3 -> ROW(2)
//
// so lane 13 = 0b01101 starts at COLUMN(2) ^ ROW(1) ^ ROW(2): row 3, column 2. A swizzle is a map
// from coordinates to byte offsets in which some row bits also flip a bank bit.
#ifndef SUPPORT_LINEAR_H
#define SUPPORT_LINEAR_H

#include <stdbool.h>
#include <stdint.h>

// A position in a tile, or a set of its bits: the row above the column.
typedef uint32_t Coordinate;

#define ROW(row) ((Coordinate)(row) << 16)
#define COLUMN(column) ((Coordinate)(column))
#define ALL_ROWS ROW(0xFFFF)
#define ALL_COLUMNS COLUMN(0xFFFF)

static inline int coordinate_row(Coordinate at) {
  return (int)(at >> 16);
}

static inline int coordinate_column(Coordinate at) {
  return (int)(at & ALL_COLUMNS);
}

static inline Coordinate coordinate_transpose(Coordinate at) {
  return at << 16 | at >> 16;
}

// A row (axis 0) or a column (1).
static inline Coordinate coordinate_on(int axis, int position) {
  return axis ? COLUMN(position) : ROW(position);
}

// The bits of a tile's rows (axis 0) or columns (axis 1).
static inline Coordinate coordinate_axis(int axis) {
  return axis ? ALL_COLUMNS : ALL_ROWS;
}

static inline int bits_log2(uint32_t power_of_two) {
  return __builtin_ctz(power_of_two);
}

static inline int bits_count(uint32_t bits) {
  return __builtin_popcount(bits);
}

static inline uint32_t bits_lowest(uint32_t bits) {
  return bits & -bits;
}

static inline uint32_t bits_highest(uint32_t bits) {
  return bits ? UINT32_C(1) << (31 - __builtin_clz(bits)) : 0;
}

// The least power of two that is at least `number`; 0 for 0.
static inline int bits_ceiling(int number) {
  return number > 1 ? 2 * (int)bits_highest((uint32_t)number - 1) : number;
}

// A count is an odd number of strips, each a power of two wide: 96 is 3 strips of 32.
static inline int strip_width(int count) {
  return (int)bits_lowest((uint32_t)count);
}

static inline int strip_count(int count) {
  return count ? count >> __builtin_ctz((unsigned)count) : 1;
}

// The bits that say in which strip a position below `count` lies.
static inline uint32_t strip_bits(int count) {
  return (uint32_t)(bits_ceiling(count) - strip_width(count));
}

static inline int smaller(int a, int b) {
  return a < b ? a : b;
}

static inline int larger(int a, int b) {
  return a > b ? a : b;
}

static inline int round_up(int number, int unit) {
  return (number + unit - 1) / unit * unit;
}

// Spreads the low bits of `index` over the set bits of `mask`; bits_gather undoes it.
uint32_t bits_spread(uint32_t index, uint32_t mask);
uint32_t bits_gather(uint32_t bits, uint32_t mask);

typedef struct LinearMap {
  int count;
  uint32_t images[32];
} LinearMap;

#define LINEAR_MAP(...)                                                                            \
  {                                                                                                \
    sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t), {                                        \
      __VA_ARGS__                                                                                  \
    }                                                                                              \
  }

void linear_append(LinearMap *map, uint32_t image);
uint32_t linear_apply(const LinearMap *map, uint32_t input);

// x -> outer(inner(x))
LinearMap linear_compose(const LinearMap *outer, const LinearMap *inner);

// x -> map(x) & mask
LinearMap linear_mask(const LinearMap *map, uint32_t mask);

// index -> bits_spread(index, mask)
LinearMap linear_spread(uint32_t mask);

// Every output bit that some input sets.
uint32_t linear_reach(const LinearMap *map);

// The input bits that change nothing.
uint32_t linear_ignored(const LinearMap *map);

// The input bit whose image is `image`, or -1.
int linear_find(const LinearMap *map, uint32_t image);

// The input bits whose images the earlier bits' already span. Each leads a vector of the kernel, so
// of the inputs that have one image, just one has none of these bits.
uint32_t linear_redundant(const LinearMap *map);

// The number of independent images.
int linear_rank(const LinearMap *map);

// It takes each output of `map` to the least input that gives it.
LinearMap linear_inverse(const LinearMap *map);

bool linear_equal(const LinearMap *a, const LinearMap *b);

// All the XORs of some vectors. Zeroed, it holds only 0.
typedef struct LinearSpan {
  uint32_t basis[32]; // By highest bit.
} LinearSpan;

bool linear_span_contains(const LinearSpan *span, uint32_t vector);
void linear_span_add(LinearSpan *span, uint32_t vector);

#endif

// Many tiles of positions are a sum over the bits of each element's own row and column. For the
// column c of a tile of 64,
//
//     iota(64) / 32 * 34 + iota(64) % 32 + 2     is     2 + c0 + 2 c1 + ... + 16 c4 + 34 c5
//
// From this form a pass reads which elements a `take` moves where, and the emitter how far apart
// the addresses of a thread's elements lie.
#ifndef IR_BIT_SUMS_H
#define IR_BIT_SUMS_H

#include "ir/layout.h"

enum { COORDINATE_BITS = 32 };

typedef struct BitSum {
  bool has_offset; // A scalar that is known only at run time comes on top.
  int constant;
  int weights[COORDINATE_BITS]; // What each bit of the coordinate adds.
} BitSum;

// By id, for the i32 scalars and tiles that have this form; null for all others.
const BitSum *const *find_bit_sums(const Kernel *kernel);

// The elements of a tile whose coordinates have these bits in this setting.
typedef struct TilePart {
  Type type;
  Coordinate fixed_bits, setting;
} TilePart;

typedef struct SumRange {
  int least, most;
} SumRange;

// These leave out any offset.
int bit_sum_at(const BitSum *sum, Coordinate at);
SumRange bit_sum_range(const BitSum *sum, TilePart part);

// Whether it lies from 0 up to `end` in all of a tile. False if it is null, or has an offset.
bool bit_sum_is_below(const BitSum *sum, Type type, int end);

// Whether it rises by 1 with each step along one axis of a tile, and by nothing along the other.
bool bit_sum_counts_along(const BitSum *sum, Type type, int axis);

// The sum within a part, in which the fixed bits have no weight.
BitSum bit_sum_within(const BitSum *sum, TilePart part);

// The bits that have a weight.
Coordinate bit_sum_bits(const BitSum *sum);

// Whether each of those bits is, or inverts, one bit of the number that is its own. If so, the
// number is `constant` XOR the sizes of the weights.
bool bit_sum_is_binary(const BitSum *sum);

#endif

// A product can read an aligned part of a loaded tile where that lies, in the tile's own buffer:
//
//     let cached = cache[at +: 64, 0 +: 576]
//     dot(p, cached[0 +: 64, 0 +: 512], dot(q, transpose(cached)))      one load, and no copy
#ifndef BACKENDS_SELECT_PARTS_H
#define BACKENDS_SELECT_PARTS_H

#include "ir/bit_sums.h"

// Whether all its users are dense dots that multiply by it, or by its transposition.
bool is_only_a_factor(const Value *tile);

// If a take is such a part, and only products use it: an equal tile whose take says so. Else null.
Value *build_factor_part(Kernel *kernel, Op *take, const BitSum *const *sums);

static inline bool value_is_factor_part(const Value *tile) {
  return value_is(tile, OP_TAKE) && tile->op->take.is_part;
}

// Splits each dot with a factor that `concat` joins along k into a dot for each piece, if that
// lets two loaded pieces go straight to shared memory. Returns whether there was any.
bool split_joined_factors(Kernel *kernel, const BitSum *const *sums);

#endif

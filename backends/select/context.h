// What a dot's arrangement depends on in the rest of the kernel.
#ifndef BACKENDS_SELECT_CONTEXT_H
#define BACKENDS_SELECT_CONTEXT_H

#include "backends/common/product.h"

// Whether some op reduces along rows of a dot's result, or feeds one into another dot. Both stay
// in registers only if each row lies within one warp.
bool wants_whole_rows(const Kernel *kernel);

// The product whose result a tile is computed from, element by element and in few steps; or null.
const Product *find_source_product(const Value *tile);

#endif

// Steps that the families' arrangements have in common.
#ifndef BACKENDS_COMMON_TILING_H
#define BACKENDS_COMMON_TILING_H

#include "backends/common/product.h"

// Sets the result's layout by repeating the instruction's fragment, first in registers and then
// over warps. Warps divide the longer side, or with `keeps_rows` the rows for as long as they can,
// and the columns only down to `least_columns` each.
void product_tile(Product *product, bool keeps_rows, int least_columns);

// Has each thread hold `depth` positions of a factor at a time. The result's layout must be set.
void product_set_step(Product *product, DotOperand factor, int depth);

#endif

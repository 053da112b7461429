// mma.sync: a warp multiplies fragments that its threads hold in registers.
#ifndef BACKENDS_FAMILIES_MMA_FAMILY_H
#define BACKENDS_FAMILIES_MMA_FAMILY_H

#include "backends/common/product.h"

extern const Family mma_family;

void mma_arrange(Product *product, const DotContext *context);
EmitHook mma_emit_dot;

#endif

// wmma: a warp multiplies blocks of 16 x 16. Which element of a block is in which register is not
// published, so all that goes in or out passes through shared memory.
#ifndef BACKENDS_FAMILIES_WMMA_FAMILY_H
#define BACKENDS_FAMILIES_WMMA_FAMILY_H

#include "backends/common/product.h"

enum { WMMA_SIDE = 16 };

extern const Family wmma_family;

void wmma_arrange(Product *product, const DotContext *context);
EmitHook wmma_emit_dot;
EmitHook wmma_emit_accumulator_move;
Type wmma_accumulator_scratch(const Product *product);

#endif

// Multiply-adds that each thread does on its own, with no tensor cores.
#ifndef BACKENDS_FAMILIES_FMA_FAMILY_H
#define BACKENDS_FAMILIES_FMA_FAMILY_H

#include "backends/common/product.h"

extern const Family fma_family;

void fma_arrange(Product *product, const DotContext *context);
EmitHook fma_emit_dot;

#endif

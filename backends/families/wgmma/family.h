// wgmma: four warps start a product together, on factors in shared memory, and wait for it later.
#ifndef BACKENDS_FAMILIES_WGMMA_FAMILY_H
#define BACKENDS_FAMILIES_WGMMA_FAMILY_H

#include "backends/common/product.h"

extern const Family wgmma_family;

void wgmma_arrange(Product *product, const DotContext *context);
EmitHook wgmma_emit_dot;
EmitHook wgmma_emit_wait;

#endif

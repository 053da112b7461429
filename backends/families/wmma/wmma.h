#ifndef BACKENDS_FAMILIES_WMMA_WMMA_H
#define BACKENDS_FAMILIES_WMMA_WMMA_H

#include "backends/common/product.h"

enum { WMMA_SIDE = 16 };

void wmma_arrange(Product *product, const Arrangement *arrangement);
void wrap_opaque_products(Lowering *lowering);

#endif

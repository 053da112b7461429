#ifndef BACKENDS_FAMILIES_FMA_FMA_H
#define BACKENDS_FAMILIES_FMA_FMA_H

#include "backends/common/product.h"

void fma_arrange(Product *product, const Arrangement *arrangement);

#endif

#ifndef BACKENDS_FAMILIES_MMA_MMA_H
#define BACKENDS_FAMILIES_MMA_MMA_H

#include "backends/common/product.h"

void mma_arrange(Product *product, const Arrangement *arrangement);

#endif

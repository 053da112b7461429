#ifndef BACKENDS_FAMILIES_WGMMA_WGMMA_H
#define BACKENDS_FAMILIES_WGMMA_WGMMA_H

#include "backends/common/product.h"

void wgmma_arrange(Product *product, const Arrangement *arrangement);

#endif
